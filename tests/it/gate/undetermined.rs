//! What could not be told meets no gate, unless an exemption names it.

use super::*;
use crate::support::{finding, project};

fn with_a_prompt(behaviour: Value) -> Value {
    json!({"prompts": [{"name": "greet", "description": "Greets."}], "behaviour": behaviour})
}

fn report(ci: &Pipeline, name: &str) -> Value {
    serde_json::from_str(&ci.folder.read(&format!("{name}.report.json"))).unwrap()
}

#[test]
fn a_list_that_was_not_read_meets_no_gate_and_is_not_approved() {
    for status in [401, 403, 500] {
        let ci = Pipeline::of(TestServer::http(with_a_prompt(json!({}))));
        ci.attest("whole", "--baseline approved.json --approve");
        ci.server.rewrite(with_a_prompt(json!({"prompts/list": {"status": status}})));
        ci.attest("run", "");
        let report = report(&ci, "run");
        assert_eq!(report["verdict"], "undetermined", "{status}");
        for id in ["catalog.prompts.list", "catalog.text.instructions"] {
            assert_eq!(finding(&report, id)["undetermined"], true, "{status} {id}");
        }
        assert_eq!(finding(&report, "catalog.tools.descriptions")["status"], "pass");
        for gate in
            ["--require catalog.text.instructions", "--max-fail 0", "--min-score 1", "--live"]
        {
            ci.verify(&format!("run.json {gate}")).exits(2).says("could not be told");
        }
        ci.verify("whole.json --live").exits(2).says("could not be read");
        ci.verify("whole.json --reproduce").exits(2);
        ci.run("diff whole.json run.json").exits(2).says("could not be told");
        ci.run("diff approved.json run.json").exits(1).says("could not be read");
        let compared = ci.check("--baseline approved.json --output json").exits(1).json();
        assert_eq!(finding(&compared, "catalog.baseline")["status"], "skip", "nothing was removed");
        ci.check("--baseline new.json --approve").exits(1).says("was not read to its end");
        ci.watch("--baseline new.json --approve").exits(1);
        assert!(!ci.folder.path("new.json").exists());
    }
}

#[test]
fn an_exemption_of_the_list_excuses_that_list_alone() {
    let ci =
        Pipeline::of(TestServer::http(with_a_prompt(json!({"prompts/list": {"status": 403}}))));
    ci.attest("run", "");
    for (check, items, code) in [
        ("catalog.prompts.list", None, 0),
        ("catalog.prompts.list", Some(&["list:prompts/list"][..]), 0),
        ("catalog.prompts.list", Some(&["prompt:greet"][..]), 2),
        ("catalog.text.instructions", None, 2),
        ("catalog.tools.list", None, 2),
    ] {
        ci.exempt("p.json", check, items);
        ci.verify("run.json --policy p.json").exits(code);
    }
    ci.exempt("p.json", "catalog.prompts.list", None);
    ci.edit("p.json", |policy| policy["must_not_fail"] = json!(["catalog.text.instructions"]));
    ci.verify("run.json --policy p.json --require catalog.text.instructions").exits(2);
    ci.check("--policy p.json --baseline approved.json --approve").exits(0);
    ci.verify("run.json --policy p.json --live").exits(0);
    let both =
        json!({"prompts/list": {"status": 403}, "resources/templates/list": {"status": 500}});
    ci.server.rewrite(with_a_prompt(both));
    ci.check("--policy p.json").exits(2).says("catalog.resources.templates");
    ci.verify("run.json --policy p.json --live").exits(2);
}

#[test]
fn no_format_shows_an_undetermined_run_as_clean() {
    let ci =
        Pipeline::of(TestServer::http(with_a_prompt(json!({"prompts/list": {"status": 403}}))));
    ci.check("--report-dir out --save-evidence").exits(1);
    for format in ["sarif", "sarif --sarif-location package.json", "ocsf"] {
        let shown = ci.run(&format!("check --from-evidence out/evidence.json --output {format}"));
        assert!(shown.exits(1).stdout.contains("run.incomplete"), "{format}");
    }
    assert_eq!(ci.run("badge out/report.json").json()["isError"], true);
    ci.run("explain out/report.json").says("catalog.prompts.list");
}

#[test]
fn every_call_turned_away_meets_no_gate_in_any_command() {
    for status in [401, 403, 429] {
        let ci = Pipeline::of(TestServer::http(json!({})));
        ci.attest("then", "");
        ci.server.rewrite(json!({"behaviour": {"echo": {"status": status, "retryAfter": 0}}}));
        ci.attest("now", "");
        let production = project("policies/production.toml");
        ci.verify(&format!("now.sigstore.json --key ci.pub --policy {}", production.display()))
            .exits(2);
        ci.verify("now.json --max-warn 0").exits(2);
        ci.verify("then.json --reproduce").exits(2).says("could not be told");
        ci.folder.write("fleet.toml", format!("[profiles.a]\nendpoint = '{}'\n", ci.server.url()));
        ci.run("fleet --config fleet.toml").exits(1).says("could not be told");
    }
}

#[test]
fn a_list_that_the_server_does_not_have_hides_nothing() {
    for error in [
        json!({"code": -32601, "message": "No."}),
        json!({"code": -32603, "message": "Unknown method"}),
    ] {
        let script = json!({"behaviour": {"resources/templates/list": {"error": error}}});
        let ci = Pipeline::of(TestServer::stdio(script));
        ci.attest("run", "");
        ci.verify("run.json --max-fail 0 --live").exits(0);
    }
}

#[test]
fn tools_that_could_not_be_listed_do_not_meet_the_development_template() {
    let ci = Pipeline::of(TestServer::http(json!({"behaviour": {"tools/list": {"status": 500}}})));
    ci.check(&format!("--policy {}", project("policies/development.toml").display())).exits(2);
}

#[test]
fn a_list_that_needs_its_upstream_is_no_answer_and_no_failure() {
    let error = json!({"code": -32603, "message": "getaddrinfo ENOTFOUND api.example"});
    let ci =
        Pipeline::of(TestServer::stdio(json!({"behaviour": {"tools/list": {"error": error}}})));
    let report = ci.check("--output json").exits(1).json();
    assert_eq!(report["counts"]["fail"], 0);
    let detail = finding(&report, "catalog.tools.list")["detail"].to_string();
    assert!(detail.contains("could not reach its upstream") && !detail.contains("well-formed"));
}

#[test]
fn a_statement_cannot_call_an_undetermined_check_a_pass_or_hide_it_in_an_item() {
    let ci =
        Pipeline::of(TestServer::http(with_a_prompt(json!({"prompts/list": {"status": 403}}))));
    let forged = |id: &str, change: fn(&mut Value)| {
        ci.attest("run", "");
        ci.edit("run.json", |statement| {
            let verdicts = statement["predicate"]["verdicts"].as_array_mut().unwrap();
            change(verdicts.iter_mut().find(|verdict| verdict["id"] == id).unwrap());
        });
        ci.verify("run.json --max-fail 0").exits(1)
    };
    forged("protocol.origin", |it| it["undetermined"] = true.into()).says("cannot be a pass");
    forged("catalog.prompts.list", |it| it["undetermined"] = false.into())
        .says("undetermined item");
}

#[test]
fn an_object_written_as_an_array_or_a_word_as_an_object_is_not_believed() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    let statement: Value = serde_json::from_str(&ci.folder.read("run.json")).unwrap();
    let verdict = &statement["predicate"]["verdicts"][0];
    let positional = |path| {
        let members = statement.pointer(path).unwrap().as_object().unwrap();
        (path, members.values().cloned().collect::<Value>())
    };
    for (path, other_shape) in [
        positional("/predicate/verdicts/0"),
        positional("/predicate/counts"),
        positional("/predicate/plan/pacing"),
        positional("/subject/0"),
        ("/predicate/verdicts/0/status", json!({verdict["status"].as_str().unwrap(): null})),
    ] {
        let mut forged = statement.clone();
        *forged.pointer_mut(path).unwrap() = other_shape;
        ci.folder.write("forged.json", forged.to_string());
        ci.verify("forged.json --max-fail 0").exits(1).says("stands where");
    }
}
