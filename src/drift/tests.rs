use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::{
    attest::{Believed, fixture},
    catalog::Catalog,
    checks::registry,
    model::{Blocked, Item, Layer, Report, Target},
};

pub(crate) const STRICT: Options = Options { strict: true, allow_target_change: false };
const VERDICTS: [&str; 7] = ["pass", "info", "skip", "warn", "minor", "major", "critical"];

fn any_catalog(random: &mut Rng) -> Catalog {
    let tools = (0..random.usize(..4)).map(|_| {
        json!({
            "name": format!("t{}", random.u8(..3)),
            "description": format!("Reads {} notes.", random.u8(..3)),
            "annotations": {"readOnlyHint": random.u8(..4) > 0},
        })
    });
    Catalog::new(None, tools.collect(), vec![], vec![])
}

/// A run with a few odd verdicts and items, which is sometimes partial or incomplete.
pub(crate) fn any_run(random: &mut Rng) -> Believed {
    fixture::believed(|run| {
        if random.u8(..5) == 0 {
            run.plan.phases.pop();
        }
        for _ in 0..random.usize(..8) {
            let check = random.choice(registry::all()).unwrap();
            let is_made = run.plan.includes(check.phase);
            let finding = fixture::set(run, check.id, random.choice(VERDICTS).unwrap());
            let (status, severity) = (finding.status, finding.severity);
            let item = |n| Item { status, severity, ..Item::info("tool", &format!("t{n}"), "") };
            finding.items = (0..random.u8(..3)).filter(|_| is_made).map(item).collect();
        }
        run.catalog = Some(any_catalog(random));
        run.legacy_catalog = random.bool().then(|| any_catalog(random));
        run.blocked = (random.u8(..12) == 0).then(|| Blocked::new(Layer::Run, "stopped", ""));
    })
}

fn run(change: impl FnOnce(&mut Report)) -> Snapshot {
    fixture::believed(change).into()
}

pub(crate) fn serving(tools: Value) -> Snapshot {
    let tools = serde_json::from_value(tools).unwrap();
    run(|run| run.catalog = Some(Catalog::new(None, tools, vec![], vec![])))
}

/// Whether it drifted, plainly and under `--strict`.
fn drifted(old: &Snapshot, new: &Snapshot) -> [bool; 2] {
    [Options::default(), STRICT].map(|options| compare(old, new, options).unwrap().drifted())
}

#[test]
fn nothing_drifts_from_itself_in_any_of_its_files() {
    let mut random = Rng::with_seed(2);
    for run in (0..40).map(|_| any_run(&mut random)).filter(|run| run.blocked().is_none()) {
        let statement = Snapshot::parse(run.to_json().as_bytes()).unwrap();
        let run = Snapshot::from(run);
        let baseline = Snapshot::parse(run.to_baseline_json().unwrap().as_bytes()).unwrap();
        for same in [&run, &statement, &baseline] {
            let drift = compare(same, &run, STRICT).unwrap();
            assert!(drift.is_empty() && !drift.drifted(), "{drift:#?}");
        }
    }
}

#[test]
fn each_movement_of_a_verdict_fails_when_it_should() {
    for (old, new, movement, fails) in [
        ("pass", "warn", Some(Movement::Worse), [true, true]),
        ("info", "warn", Some(Movement::Worse), [true, true]),
        ("warn", "minor", Some(Movement::Worse), [true, true]),
        ("pass", "info", None, [false, false]),
        ("major", "warn", Some(Movement::Better), [false, false]),
        ("minor", "major", Some(Movement::HigherSeverity), [false, true]),
        ("major", "minor", Some(Movement::LowerSeverity), [false, false]),
        ("skip", "minor", Some(Movement::NewlyMeasured), [false, true]),
        ("skip", "warn", Some(Movement::NewlyMeasured), [false, false]),
        ("pass", "skip", Some(Movement::NoLongerMeasured), [false, true]),
    ] {
        let [before, after] =
            [old, new].map(|verdict| run(|run| _ = fixture::set(run, "protocol.ping", verdict)));
        let drift = compare(&before, &after, STRICT).unwrap();
        assert_eq!(drift.verdicts.first().map(|change| change.change), movement, "{old} {new}");
        assert_eq!(drifted(&before, &after), fails, "{old} {new}");
    }
}

#[test]
fn a_new_failing_item_fails_even_where_the_check_already_did() {
    let failing = |name: &str| {
        let item = Item::fail(Severity::Major, "tool", name, "");
        run(|run| fixture::set(run, "protocol.ping", "major").items = vec![item])
    };
    let drift = compare(&failing("a"), &failing("b"), Options::default()).unwrap();
    assert!(drift.drifted());
    assert_eq!(drift.verdicts[0].items, ["tool b"]);
}

#[test]
fn a_minor_change_fails_only_under_strict_and_a_lost_catalog_never_passes() {
    let old = serving(json!([{"name": "a"}]));
    assert_eq!(drifted(&old, &serving(json!([{"name": "a", "title": "A"}]))), [false, true]);
    assert_eq!(drifted(&old, &serving(json!([]))), [true, true]);
    let unlisted = run(|run| run.catalog = None);
    assert!(matches!(
        compare(&old, &unlisted, Options::default()),
        Err(Incomparable::CatalogNotListed)
    ));
    assert!(compare(&old, &unlisted, STRICT).unwrap().drifted());
}

#[test]
fn scores_compare_only_under_one_inventory() {
    let (old, options) = (run(|_| {}), Options::default());
    let delta = |id| {
        let new = run(|run| _ = fixture::set(run, id, "warn"));
        compare(&old, &new, options).unwrap().score.map(|score| score.delta)
    };
    assert!(delta("protocol.ping").unwrap() < 0.0);
    assert_eq!(delta("protocol.newer"), None);
}

#[test]
fn other_targets_and_incomplete_runs_are_not_compared() {
    let (old, other) = (run(|_| {}), run(|run| run.target = Target::stdio(["other"])));
    assert!(matches!(compare(&old, &other, STRICT), Err(Incomparable::Targets(..))));
    assert!(compare(&old, &other, Options { allow_target_change: true, ..STRICT }).is_ok());
    let blocked = run(|run| run.blocked = Some(Blocked::new(Layer::Tcp, "refused", "")));
    assert!(matches!(compare(&blocked, &old, STRICT), Err(Incomparable::Incomplete("older", _))));
    assert!(blocked.into_baseline().is_err());
}

#[test]
fn a_warning_that_a_later_inventory_may_have_brought_is_no_drift_and_a_failure_is() {
    let earlier = run(fixture::as_of_first_inventory);
    let now = |id, verdict| run(|run| _ = fixture::set(run, id, verdict));
    assert_eq!(drifted(&earlier, &now("catalog.tools.title", "warn")), [false, false]);
    assert_eq!(drifted(&earlier, &now("catalog.tools.descriptions", "minor")), [true, true]);
    assert_eq!(drifted(&earlier, &now("protocol.origin", "warn")), [true, true]);
}

#[test]
fn a_shutdown_that_a_busy_machine_left_unjudged_is_no_drift() {
    let skipping = |id| run(|run| _ = fixture::set(run, id, "skip"));
    assert_eq!(drifted(&run(|_| {}), &skipping("stdio.clean_exit")), [false, false]);
    assert_eq!(drifted(&run(|_| {}), &skipping("protocol.origin")), [false, true]);
}

#[test]
fn a_check_that_can_no_longer_be_told_is_drift_if_it_can_fail() {
    let untold = |id| run(|run| _ = fixture::set(run, id, "undetermined"));
    assert_eq!(drifted(&run(|_| {}), &untold("protocol.origin")), [true, true]);
    assert_eq!(drifted(&run(|_| {}), &untold("protocol.get_stream")), [false, true]);
    assert_eq!(drifted(&untold("protocol.origin"), &untold("protocol.origin")), [false, false]);
}

#[test]
fn a_version_1_baseline_opens_and_an_edited_or_later_one_does_not() {
    let file = include_str!("../../testdata/formats/baseline-1.json");
    let parse = |text: &str| Snapshot::parse(text.as_bytes());
    let windows = format!("\u{FEFF}{}", file.replace('\n', "\r\n"));
    assert_eq!(drifted(&parse(&windows).unwrap(), &run(|_| {})), [false, false]);
    let refusal = |from, to| parse(&file.replace(from, to)).unwrap_err().to_string();
    assert!(refusal("the notes", "the keys").contains("digest"));
    assert!(refusal("_version\": 1", "_version\": 3").contains("upgrade"));
}

mod boms {
    use super::*;
    use crate::{drift::PackageMovement::*, sbom::SavedBom};

    /// A CycloneDX document with these members.
    fn saved(mut document: Value) -> SavedBom {
        document["bomFormat"] = "CycloneDX".into();
        SavedBom::parse(document.to_string().as_bytes()).unwrap()
    }

    fn compare_saved(old: &SavedBom, new: &SavedBom, strict: bool) -> BomDrift {
        compare_boms(old, new, Options { strict, ..Options::default() })
    }

    /// From `name@version#hash` words.
    fn bom(packages: &str) -> SavedBom {
        let component = |package: &str| {
            let (package, hash) = package.split_once('#').unwrap_or((package, ""));
            let (name, version) = package.split_once('@').unwrap();
            let hashes = (!hash.is_empty()).then(|| json!({"alg": "SHA-256", "content": hash}));
            json!({
                "name": name, "version": version, "purl": format!("pkg:npm/{package}"),
                "hashes": Vec::from_iter(hashes),
            })
        };
        let components: Vec<Value> = packages.split_whitespace().map(component).collect();
        saved(json!({ "components": components}))
    }

    #[test]
    fn only_another_hash_at_the_same_version_fails() {
        for (old, new, due) in [
            ("a@1.0.0#aa", "a@1.0.0#AA", vec![]),
            ("a@1.0.0#aa a@1.0.0#bb", "a@1.0.0#bb a@1.0.0#aa", vec![]),
            ("a@1.0.0", "a@1.0.0#aa", vec![]),
            ("a@1.0.0#aa", "a@1.0.0#bb", vec![HashChanged]),
            ("a@1.0.0#aa", "a@1.0.0#aa a@1.0.0#bb", vec![HashChanged]),
            ("a@1.0.0#aa", "a@1.0.0", vec![HashRemoved]),
            ("a@1.9.0#aa", "a@1.10.0#bb", vec![Upgraded]),
            ("a@1.0.0 a@3.0.0", "a@1.0.0 a@2.0.0", vec![Downgraded]),
            ("a@main", "a@next", vec![Changed]),
            ("a@1.0.0", "b@1.0.0", vec![Added, Removed]),
        ] {
            let drift = compare_saved(&bom(old), &bom(new), false);
            let found: Vec<_> = drift.packages.iter().map(|package| package.change).collect();
            assert_eq!((&found, drift.drifted), (&due, due == [HashChanged]), "{old} to {new}");
            assert_eq!(compare_saved(&bom(old), &bom(new), true).drifted, !due.is_empty());
        }
    }

    #[test]
    fn one_version_may_change_its_source_or_its_files() {
        let changes = |old: &str, new: &str| {
            let [old, new] = [old, new].map(|requirement| {
                let folder = tempfile::tempdir().unwrap();
                let hashes =
                    |digit: char| format!(" --hash=sha256:{}", digit.to_string().repeat(64));
                let (pin, digits) = requirement.split_once('+').unwrap_or((requirement, ""));
                let line = format!("{pin}{}", digits.chars().map(hashes).collect::<String>());
                std::fs::write(folder.path().join("requirements.txt"), line).unwrap();
                let bom = crate::sbom::Bom::from_path(folder.path(), Default::default()).unwrap();
                SavedBom::parse(bom.to_cyclonedx(std::time::UNIX_EPOCH).as_bytes()).unwrap()
            });
            compare_saved(&old, &new, false).packages.iter().map(|it| it.change).collect::<Vec<_>>()
        };
        assert_eq!(changes("a==1+12", "a==1+21"), []);
        assert_eq!(changes("a==1+12", "a==1+34"), [HashChanged]);
        assert_eq!(changes("a==1+12", "a==1+123"), [Changed]);
        assert_eq!(changes("a==1+1", "a==1+12"), [Changed]);
        assert_eq!(changes("a==1+12", "a==1"), [HashRemoved]);
        assert_eq!(
            changes("a @ https://a.example/1.zip", "a @ https://b.example/1.zip"),
            [Changed]
        );
    }

    #[test]
    fn another_build_of_the_program_fails_only_when_strict() {
        let [old, new] = ["aa", "bb"].map(|hash| {
            let hashes = [json!({"alg": "SHA-256", "content": hash})];
            let program =
                json!({"name": "a", "version": "1", "purl": "pkg:cargo/a@1", "hashes": hashes});
            saved(json!({ "metadata": {"component": program}}))
        });
        assert_eq!(
            [false, true].map(|strict| compare_saved(&old, &new, strict).drifted),
            [false, true]
        );
        assert!(!compare_saved(&old, &old, true).drifted);
    }

    #[test]
    fn wheels_in_place_of_a_source_archive_are_other_contents() {
        let with = |hashes: Value, properties: Value| {
            let package =
                json!({"name": "a", "version": "1", "hashes": hashes, "properties": properties});
            saved(json!({ "components": [package]}))
        };
        let source = json!([{"alg": "SHA-256", "content": "aa"}]);
        let wheel = json!([{"name": "mcpvouch:artifact-hash", "value": "SHA-256:bb"}]);
        let change =
            |new| compare_saved(&with(source.clone(), json!([])), &new, false).packages[0].change;
        assert_eq!(change(with(json!([]), wheel.clone())), HashChanged);
        assert_eq!(change(with(source.clone(), wheel)), Changed);
    }
}
