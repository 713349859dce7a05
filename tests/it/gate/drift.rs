//! `diff`, `verify --against` and `check --baseline`.

use super::*;

const APPROVED: &str = "Returns the public notes.";
const REWORDED: &str = "Returns the private notes.";

#[test]
fn one_changed_word_fails_against_and_live_and_diff_shows_it() {
    let ci = Pipeline::of(TestServer::stdio(describing(APPROVED)));
    ci.attest("old", "");
    ci.server.rewrite(describing(REWORDED));
    ci.attest("new", "");
    let word = "Returns the [-public-]{+private+} notes.";
    ci.verify("new.sigstore.json --key ci.pub --against old.sigstore.json").exits(2).says(word);
    ci.verify("old.sigstore.json --key ci.pub --live").exits(2).says(word);
    for (old, new) in [("old.sigstore.json", "new.json"), ("old.report.json", "new.sigstore.json")]
    {
        ci.run(&format!("diff {old} {new}")).exits(2).says(word).says("tool notes, description");
    }
    ci.run("diff old.json new.json --output md")
        .exits(2)
        .says("<del>public</del><ins>private</ins>");
    let drift = ci.run("diff old.json new.json --output json").exits(2).json();
    assert_eq!((&drift["verdicts"], &drift["score"]["delta"]), (&json!([]), &json!(0.0)));
    assert_eq!(drift["catalog"][0]["words"][2], json!({"op": "added", "text": "private"}));
}

#[test]
fn reordered_tools_fail_nothing() {
    let mut script = describing(APPROVED);
    let ci = Pipeline::of(TestServer::stdio(script.clone()));
    ci.attest("old", "");
    script["tools"].as_array_mut().unwrap().reverse();
    ci.server.rewrite(script);
    ci.attest("new", "");
    ci.verify("new.sigstore.json --key ci.pub --against old.sigstore.json --strict").exits(0);
    ci.verify("old.sigstore.json --key ci.pub --live").exits(0);
    ci.run("diff old.json new.json --strict").exits(0).says("nothing changed");
}

#[test]
fn the_older_file_is_held_to_the_same_trust_and_must_be_comparable() {
    let ci = Pipeline::of(TestServer::http(json!({})));
    ci.attest("old", "");
    ci.attest("net", "--phases net");
    ci.server.rewrite(failing_origin());
    ci.attest("new", "");
    let against =
        |older: &str| ci.verify(&format!("new.sigstore.json --key ci.pub --against {older}"));
    against("old.sigstore.json").exits(2).says("protocol.origin: pass → fail (major), worse");
    against("new.sigstore.json").exits(0);
    against("new.json --against-bundle new.sigstore.json").exits(0);
    against("new.json").exits(1).says("unsigned");
    against("new.report.json").exits(1).says("unsigned");
    against("net.sigstore.json").exits(2).says("older run has no catalog");
    ci.verify("net.json --against new.json --allow-partial")
        .exits(2)
        .says("newer run has no catalog");
    ci.verify("old.json --against new.report.json").exits(0).says("better");
    ci.sign("old", "other");
    against("old.sigstore.json").exits(1);

    let moved = Pipeline::of(TestServer::http(failing_origin()));
    moved.attest("run", "");
    ci.folder.write("moved.json", moved.folder.read("run.sigstore.json"));
    against("moved.json").exits(1).says("--allow-target-change");
    against("moved.json --allow-target-change").exits(0);
    ci.run("diff moved.json new.json").exits(1).says("--allow-target-change");
    ci.run("diff moved.json new.json --allow-target-change").exits(0);
}

#[test]
fn a_baseline_holds_until_a_change_is_approved() {
    let ci = Pipeline::of(TestServer::stdio(describing(APPROVED)));
    ci.check("--baseline b.json").exits(1).says("--approve");
    ci.check("--baseline b.json --approve").exits(0);
    let approved = ci.folder.read("b.json");
    ci.attest("old", "--baseline b.json");
    ci.verify("old.json --require catalog.baseline").exits(0);
    ci.check("--baseline b.json --phases net").exits(1).says("nothing was compared");
    ci.check("--baseline b.json --approve --phases net").exits(1);
    ci.check("--baseline old.json --approve").exits(1).says("not replaced");

    ci.server.rewrite(describing(REWORDED));
    for baseline in ["b.json", "old.report.json", "old.sigstore.json"] {
        ci.check(&format!("--baseline {baseline}"))
            .exits(2)
            .says("catalog.baseline")
            .says("{+private+}");
    }
    assert_eq!(ci.folder.read("b.json"), approved);
    ci.check("--baseline b.json --approve").exits(0).says("{+private+}");
    ci.check("--baseline b.json").exits(0);
    ci.run("diff old.json b.json").exits(2).says("{+private+}");
}

#[test]
fn two_boms_differ_by_package_and_fail_on_a_changed_hash() {
    let folder = Workspace::new();
    let run = |line: &str| folder.run(line.split_whitespace());
    let bom = |name: &str, pins: &[(&str, char)]| {
        let line = |(pin, digit): &(&str, char)| {
            format!("{pin} --hash=sha256:{}\n", digit.to_string().repeat(64))
        };
        folder.write("app/requirements.txt", pins.iter().map(line).collect::<String>());
        folder.write(name, run("sbom app").exits(0).stdout);
    };
    bom("1.json", &[("up==1.9", 'a'), ("down==2.0", 'b'), ("gone==1.0", 'c')]);
    bom("2.json", &[("up==1.10", 'd'), ("down==2.0rc1", 'e'), ("new==1.0", 'f')]);
    bom("3.json", &[("up==1.9", '0'), ("down==2.0", 'b'), ("gone==1.0", 'c')]);
    run("diff 1.json 2.json")
        .exits(0)
        .says("Changed: 1 downgraded, 1 upgraded, 1 added, 1 removed")
        .says("up 1.9 → 1.10");
    run("diff 1.json 3.json --output md").exits(2).says("hash changed: `up`");
    assert_eq!(run("diff 1.json 1.json --output json").exits(0).json()["packages"], json!([]));

    folder.write("b.json", include_str!("../../../testdata/formats/baseline-1.json"));
    folder.write("cut.json", &folder.read("1.json")[..200]);
    run("diff 1.json b.json").exits(1).says("only with another BOM");
    run("diff 1.json cut.json").exits(1).says("cut.json");
}
