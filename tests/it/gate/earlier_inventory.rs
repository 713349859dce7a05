//! What check inventory 1 attested and pinned, beside today's checks.

use super::*;
use crate::support::project;

fn released(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(project("testdata/release-0.1.0").join(name)).unwrap())
        .unwrap()
}

/// The release's run of a server with a poisoned tool, with one change to its statement.
fn audited(change: impl FnOnce(&mut Value)) -> Ran {
    let folder = Workspace::new();
    let mut statement = released("runs/changed/attestation.json");
    change(&mut statement["predicate"]);
    folder.write("run.json", statement.to_string());
    let evidence = project("testdata/release-0.1.0/runs/changed/evidence.json");
    folder.run(["verify", "run.json", "--output", "json", "--evidence", evidence.to_str().unwrap()])
}

#[test]
fn an_audit_lists_what_it_cannot_derive_again_and_requires_the_rest() {
    let answer = audited(|_| {}).exits(0).says("were not derived again").json();
    let not_derived = answer["not_derived"].as_array().unwrap();
    for id in ["catalog.baseline", "catalog.text.instructions"] {
        assert!(not_derived.contains(&json!(id)), "{id}");
    }
    for id in ["catalog.text.hidden", "protocol.origin", "auth.rejects_garbage", "catalog.clients"]
    {
        assert!(!not_derived.contains(&json!(id)), "{id}");
    }
    audited(|run| {
        let verdicts = run["verdicts"].as_array_mut().unwrap();
        let warned =
            verdicts.iter_mut().find(|it| it["id"] == "catalog.tools.output_schema").unwrap();
        warned["items"][0]["name"] = "an exempted tool".into();
    })
    .exits(1)
    .says("catalog.tools.output_schema");
    audited(|run| run["plan"]["pacing"]["samples"] = 99.into()).exits(1).says("another plan");
    audited(|run| run["catalog"] = released("baseline.json")["catalog"].take())
        .exits(1)
        .says("another catalog");
}

#[test]
fn an_earlier_verdict_that_is_undetermined_now_is_listed_and_not_refused() {
    let folder = project("testdata/inventory-1");
    let line = ["verify", "attestation.json", "--allow-partial", "--evidence", "evidence.json"];
    let ran = Ran::of(Workspace::new().command(line).current_dir(folder));
    ran.exits(0).says("were not derived again").says("catalog.prompts.list");
}

#[test]
fn a_new_run_cannot_pass_for_one_of_the_earlier_inventory() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.check("--report-dir out --save-evidence").exits(0);
    let folder = Workspace::new();
    let mut statement = released("runs/good/attestation.json");
    let now: Value = serde_json::from_str(&ci.folder.read("out/attestation.json")).unwrap();
    statement["predicate"]["evidence"] = now["predicate"]["evidence"].clone();
    folder.write("run.json", statement.to_string());
    let evidence = ci.folder.path("out/evidence.json");
    folder
        .run(["verify", "run.json", "--evidence", evidence.to_str().unwrap()])
        .exits(1)
        .says("another check inventory");
}

#[test]
fn a_baseline_that_pinned_less_is_held_to_what_it_pinned() {
    let baseline = released("baseline.json");
    let mut script = released("servers/good.json");
    let mut with_more = baseline["catalog"]["tools"].clone();
    with_more.as_array_mut().unwrap().push(tool("summarize"));
    (script["capableTools"], script["toolsAfterCall"]) = (with_more.clone(), with_more.clone());
    script["serverInfo"] = json!({"name": "other", "version": "2", "description": "New words."});
    let ci = Pipeline::of(TestServer::stdio(script.clone()));
    ci.folder.write("approved.json", baseline.to_string());
    ci.attest("now", "--baseline approved.json");
    ci.verify("now.json --require catalog.baseline").exits(0);
    ci.run("diff approved.json now.json --strict --allow-target-change")
        .exits(0)
        .says("pinned less");
    ci.run("diff now.json approved.json --strict --allow-target-change").exits(0);

    with_more[0]["description"] = "Returns the keys.".into();
    script["toolsAfterCall"] = with_more;
    ci.server.rewrite(script);
    ci.check("--baseline approved.json").exits(2).says("description changed");
}

#[test]
fn a_version_2_baseline_opens_and_is_not_edited_by_hand() {
    let folder = Workspace::new();
    let file = std::fs::read_to_string(project("testdata/formats/baseline-2.json")).unwrap();
    folder.write("approved.json", &file);
    folder.run(["diff", "--strict", "approved.json", "approved.json"]).exits(0);
    folder.write("edited.json", file.replace("api.example", "evil.example"));
    folder.run(["diff", "approved.json", "edited.json"]).exits(1).says("not edited by hand");
}
