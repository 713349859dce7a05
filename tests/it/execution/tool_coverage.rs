//! How many tools were seen to work: in the statement, at the gate and in an audit.

use serde_json::{Value, json};

use super::annotated;
use crate::{
    support::{Ran, Workspace},
    test_server::{TestServer, tool},
};

const STATEMENT: &str = "out/attestation.json";

/// A run in which one of three tools works.
fn attested() -> Workspace {
    let server = TestServer::stdio(json!({
        "tools": [tool("good"), tool("offline"), annotated("wipe", json!({"destructiveHint": true}))],
        "behaviour": {"offline": {"toolError": "fetch failed"}},
    }));
    let folder = Workspace::new();
    let check = server.args(&["check", "--report-dir", "out", "--save-evidence"]);
    folder.run(check).exits(0).says("1 of 3 tools seen to work (2 called)");
    folder
}

fn verify(folder: &Workspace, flags: &str) -> Ran {
    folder.run(["verify", STATEMENT].into_iter().chain(flags.split(' ')))
}

fn claiming(folder: &Workspace, coverage: Value) {
    let mut statement: Value = serde_json::from_str(&folder.read(STATEMENT)).unwrap();
    statement["predicate"]["toolCoverage"] = coverage;
    statement["predicate"].as_object_mut().unwrap().retain(|_, member| !member.is_null());
    folder.write(STATEMENT, statement.to_string());
}

#[test]
fn a_flag_or_a_policy_can_require_a_share_of_working_tools() {
    let folder = attested();
    for (percent, code) in [("33", 0), ("34", 2), ("0.3", 1), ("101", 1)] {
        verify(&folder, &format!("--min-tool-coverage {percent}")).exits(code);
        folder.write("policy.toml", format!("version = 1\nmin_tool_coverage = {percent}"));
        verify(&folder, "--policy policy.toml").exits(code);
    }
    claiming(&folder, Value::Null);
    verify(&folder, "--max-fail 0").exits(0);
    verify(&folder, "--min-tool-coverage 0").exits(2).says("does not say");
}

#[test]
fn the_count_of_working_tools_is_audited() {
    let folder = attested();
    verify(&folder, "--evidence out/evidence.json").exits(0);
    claiming(&folder, json!({"listed": 3, "called": 2, "worked": 2}));
    verify(&folder, "--evidence out/evidence.json").exits(1).says("count of working tools");
    claiming(&folder, json!({"listed": 3, "called": 2, "worked": 3}));
    verify(&folder, "--max-fail 0").exits(1).says("toolCoverage");
}
