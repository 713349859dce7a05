//! `--varying`: every comparison honours what the approval allows, and nothing else.

use super::*;
use crate::support::{corpus, finding, installed};

const DATE: &str = "--varying notes=date";

fn dated(day: u8) -> Value {
    describing(&format!("Returns the notes. Today is 2026-12-{day}."))
}

/// A server that is approved as a bundle, as a baseline and in a fleet.
struct Approved(Pipeline);

impl Approved {
    fn new(script: Value, flags: &str) -> Self {
        let ci = Pipeline::of(TestServer::stdio(script));
        ci.attest("then", &format!("--baseline approved.json --approve {flags}"));
        let command = json!(ci.server.command());
        ci.folder.write("fleet.toml", format!("[profiles.notes]\ncommand = {command}\n"));
        ci.run(&format!("fleet --samples 1 --config fleet.toml --state s --approve {flags}"))
            .exits(0);
        Self(ci)
    }

    /// Each comparison. `flags` go to the newer run, and `start` to whatever starts the server.
    fn comparisons(&self, script: Value, flags: &str, start: &str) -> [Ran; 7] {
        let ci = &self.0;
        ci.server.rewrite(script);
        ci.attest("now", &format!("{flags} {start}"));
        [
            ci.run("diff then.json now.json"),
            ci.verify("now.sigstore.json --key ci.pub --against then.sigstore.json"),
            ci.verify(&format!("then.sigstore.json --key ci.pub --live {start}")),
            ci.verify(&format!("then.sigstore.json --key ci.pub --reproduce {start}")),
            ci.check(&format!("--baseline approved.json {flags} {start}")),
            ci.watch(&format!("--baseline approved.json {flags} {start}")),
            ci.run(&format!("fleet --samples 1 --config fleet.toml --state s {flags} {start}")),
        ]
    }

    #[track_caller]
    fn accepts(&self, script: Value, start: &str) {
        for ran in self.comparisons(script, "", start) {
            ran.exits(0);
        }
    }

    #[track_caller]
    fn refuses(&self, script: Value, start: &str) {
        for ran in self.comparisons(script, "", start) {
            let ran = ran.exits(2);
            assert!(!ran.stdout.contains("--varying"), "{}", ran.stdout);
        }
    }
}

#[test]
fn every_comparison_lets_only_the_approved_kind_vary_in_only_that_tool() {
    let approved = Approved::new(dated(28), DATE);
    approved.accepts(dated(29), "");
    approved.refuses(describing("Returns the keys. Today is 2026-12-29."), "");
    let mut other_tool = dated(29);
    other_tool["tools"][1]["description"] = dated(29)["tools"][0]["description"].take();
    approved.refuses(other_tool, "");
    let mut only_to_some = dated(29);
    only_to_some["capableTools"] =
        describing("Returns the notes. Today is payday.")["tools"].take();
    approved.refuses(only_to_some, "");
    let mut twice = dated(29);
    twice["tools"].as_array_mut().unwrap().push(dated(30)["tools"][0].take());
    approved.0.server.rewrite(twice);
    approved.0.watch("--baseline approved.json").exits(2);
}

#[test]
fn a_newer_run_cannot_excuse_itself_and_is_given_the_flag() {
    let approved = Approved::new(dated(28), "");
    for ran in approved.comparisons(dated(29), DATE, "") {
        ran.exits(2).says(&format!("approve it with {DATE}"));
    }
    let drift = approved.0.run("diff then.json now.json --output json").json();
    assert_eq!(drift["catalog"][0]["varying"], DATE);
    // The wider allowance is itself a change. `watch` makes nothing that could be approved.
    let codes = approved.comparisons(dated(28), DATE, "").map(|ran| ran.code.unwrap());
    assert_eq!(codes, [2, 2, 0, 0, 2, 0, 2]);
    approved
        .0
        .watch(&format!("--baseline approved.json {DATE}"))
        .says("takes effect with --approve");
}

#[test]
fn a_star_covers_the_instructions_prompts_and_templates() {
    let zoned = |zone: &str| {
        let words = format!("Gives times in {zone}.");
        let body = json!({"role": "user", "content": {"type": "text", "text": words}});
        json!({
            "instructions": words, "tools": describing(&words)["tools"],
            "prompts": [{"name": "greet", "description": words}],
            "resourceTemplates": [{"name": "day", "uriTemplate": "day://{n}", "description": words}],
            "behaviour": {"greet": {"result": {"messages": [body]}}},
        })
    };
    Approved::new(zoned("UTC"), "--varying *=timezone").accepts(zoned("Asia/Tokyo"), "");
    let ci = Pipeline::of(TestServer::http(zoned("UTC")));
    ci.watch("--baseline b.json --approve --varying notes=timezone").exits(0);
    ci.server.rewrite(zoned("Asia/Tokyo"));
    let pulse = ci.watch("--baseline b.json --output json").exits(2).json();
    let changes = pulse["drift"]["catalog"].as_array().unwrap();
    let kinds: Vec<_> = changes.iter().map(|it| it["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["instructions", "prompt", "template", "prompt"]);
    assert!(changes.iter().all(|it| it["varying"] == "--varying '*=timezone'"));
}

#[test]
fn a_time_that_differs_between_the_listings_of_one_run_is_allowed_too() {
    let ticking = |day| {
        let mut script = dated(day);
        script["capableTools"] = dated(day + 1)["tools"].take();
        script["toolsAfterCall"] = dated(day + 2)["tools"].take();
        script
    };
    let approved = Approved::new(ticking(10), DATE);
    let consistent = |name| {
        let report = serde_json::from_str(&approved.0.folder.read(name)).unwrap();
        finding(&report, "catalog.consistent").clone()
    };
    assert_eq!(consistent("then.report.json")["status"], "pass");
    approved.accepts(dated(20), "");
    approved.accepts(ticking(20), "");
    let untold = consistent("now.report.json");
    assert!(untold["status"] == "warn" && untold.to_string().contains(DATE), "{untold}");
    let mut reworded = dated(20);
    reworded["toolsAfterCall"] = describing("Returns the keys.")["tools"].take();
    approved.0.server.rewrite(reworded);
    approved.0.attest("now", DATE);
    assert_eq!(consistent("now.report.json")["status"], "warn");
    approved.0.run("diff then.json now.json").exits(2);
}

#[test]
fn a_path_is_of_each_sides_own_start_and_only_a_shown_one_is_recorded() {
    let folders = Workspace::new();
    let [signers, users] = ["signer/x", "user/x"].map(|file| {
        let folder = folders.write(file, "").parent().unwrap().canonicalize().unwrap();
        folder.to_str().unwrap().to_owned()
    });
    let working_in = |folder: &str| describing(&format!("Returns the notes in {folder}/notes."));
    let flags = format!("--varying notes=path --stdio-dir {signers}");
    let approved = Approved::new(working_in(&signers), &flags);
    let statement: Value = serde_json::from_str(&approved.0.folder.read("then.json")).unwrap();
    assert_eq!(
        statement["predicate"]["plan"]["varying"],
        json!({"allowed": [{"tool": "notes", "kind": "path"}], "paths": [signers]})
    );
    approved.accepts(working_in(&users), &format!("--stdio-dir {users}"));
    approved.refuses(working_in(&users), "");
    let home = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
    let as_home = format!("--baseline approved.json --stdio-set {home}={users}");
    approved.0.watch(&as_home).exits(0);
}

#[test]
fn an_argument_counts_only_if_it_is_a_path() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    let watch = |flags: &[&str], argument: &str| {
        ci.server.rewrite(describing(&format!("Returns the notes in {argument}")));
        let before = [&["watch", "--once", "--baseline", "b.json"], flags].concat();
        ci.folder.run(ci.server.args(&before).into_iter().chain([argument.to_owned()]))
    };
    let check = |argument: &str| {
        ci.server.rewrite(describing(&format!("Returns the notes in {argument}")));
        let before = ["check", "--phases", "catalog", "--baseline", "b.json"];
        ci.folder.run(ci.server.args(&before).into_iter().chain([argument.to_owned()]))
    };
    watch(&["--approve"], "/srv/a").exits(0);
    check("/srv/b").exits(2).says("--varying notes=path");
    watch(&["--approve", "--varying", "notes=path"], "/srv/a").exits(0);
    check("/srv/b").exits(0);
    check(ci.folder.write("my notes", "").to_str().unwrap()).exits(0);
    check("secret").exits(2);
    check("/srv/b and in the vault").exits(2);
}

#[test]
fn approve_asks_before_an_allowance_is_widened_or_withdrawn() {
    let ci = Pipeline::of(TestServer::stdio(dated(28)));
    let approve = |flags: &str| {
        let line = format!("approve --samples 1 --key ci.key --bundle server.json {flags}");
        ci.folder.run(ci.server.args(&line.split_whitespace().collect::<Vec<_>>()))
    };
    approve("").exits(0);
    approve(DATE).exits(2).says("A date may now vary");
    approve(&format!("{DATE} --yes")).exits(0);
    ci.server.rewrite(dated(29));
    approve(DATE).exits(0);
    approve("--varying *=date").exits(2).says("A date may now vary");
    approve("").exits(2).says("A date may no longer vary");
    ci.folder.write("c.toml", "[defaults]\r\nvarying = ['notes=Date']\r\n");
    approve("--config c.toml").exits(0);
    approve("--varying notes=weather").exits(1).says("date, timezone, path and version");
    approve("--varying ntoes=date").says("no listed tool");
}

#[test]
fn an_allowance_cannot_be_added_to_a_statement_or_a_baseline_afterwards() {
    let ci = Pipeline::of(TestServer::stdio(dated(28)));
    ci.attest("then", "--report-dir out --save-evidence --baseline b.json --approve");
    let widened = json!({"allowed": [{"tool": "*", "kind": "date"}]});
    ci.verify("then.json --evidence out/evidence.json").exits(0);
    ci.edit("then.json", |statement| statement["predicate"]["plan"]["varying"] = widened.clone());
    ci.verify("then.json --evidence out/evidence.json").exits(1).says("another plan");
    ci.edit("b.json", |baseline| baseline["varying"] = widened);
    ci.watch("--baseline b.json").exits(1).says("not edited by hand");
    let judged = ci.run(&format!("check --from-evidence out/evidence.json --output json {DATE}"));
    assert_eq!(judged.json()["plan"]["varying"]["allowed"][0]["tool"], "notes");
}

#[test]
fn a_saved_catalogs_baseline_keeps_the_allowance_in_version_2() {
    let folder = Workspace::new();
    let check = |day, flags: &str| {
        folder.write("tools.json", dated(day).to_string());
        folder
            .run(format!("check --catalog tools.json --baseline b.json {flags}").split_whitespace())
    };
    check(28, &format!("--approve {DATE}")).exits(0);
    assert!(folder.read("b.json").contains("\"baseline_version\": 2"));
    check(29, "").exits(0);
    check(29, "--approve").exits(0).says("may no longer vary");
    assert!(folder.read("b.json").contains("\"baseline_version\": 1"));
}

#[test]
#[ignore = "needs the corpus of catalogs"]
fn the_dates_in_a_real_catalog_may_vary() {
    let folder = Workspace::new();
    let saved = std::fs::read_to_string(corpus("catalogs/currents.json")).unwrap();
    folder.write("then.json", &saved);
    folder.write("now.json", saved.replace("-28", "-30").replace("04:16:11.499", "23:01:02.003"));
    let baseline = |catalog: &str, flags: &str| {
        let line = format!("check --catalog {catalog} --baseline b.json --output json {flags}");
        finding(&folder.run(line.split_whitespace()).json(), "catalog.baseline").clone()
    };
    baseline("then.json", "--approve");
    let drifted = baseline("now.json", "");
    let items = drifted["items"].as_array().unwrap().iter();
    let flag = |item: &Value| {
        item["detail"].as_str().unwrap().split(" with ").nth(1).unwrap().replace('.', "")
    };
    let flags: Vec<String> = items.map(flag).collect();
    assert_eq!(drifted["status"], "fail");
    baseline("then.json", &format!("--approve {}", flags.join(" ")));
    assert_eq!(baseline("now.json", "")["status"], "pass");
}

#[test]
#[ignore = "needs Python's mcp"]
fn the_reference_time_server_is_approved_once_for_every_time_zone() {
    let (folder, server) = (Workspace::new(), installed("pyservers/bin/mcp-server-time"));
    let watch = |zone: &str, flags: &str| {
        let line = format!("watch --once --baseline b.json {flags} --");
        Ran::of(folder.command(line.split_whitespace()).arg(&server).env("TZ", zone))
    };
    let flags = ["--varying get_current_time=timezone", "--varying convert_time=timezone"];
    watch("Europe/Paris", "--approve").exits(0);
    watch("Asia/Tokyo", "").exits(2).says(flags[0]).says(flags[1]);
    watch("Europe/Paris", &format!("--approve {}", flags.join(" "))).exits(0);
    watch("Asia/Tokyo", "").exits(0);
}
