//! The check beside the real clients, which `scripts/interop` installs.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use super::variations::{self, Case, OLD};
use crate::model::Finding;

const CLIENTS: [&str; 4] = ["TypeScript 1", "TypeScript 2", "Python 1", "Python 2"];

/// For each case: null, or the method that the client refused and why.
fn real_verdicts(client: &str, cases: &[&Case]) -> Vec<Value> {
    let installed =
        PathBuf::from(std::env::var_os("MCPVOUCH_INTEROP").expect("run scripts/interop"));
    let drivers = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/sdk-clients");
    // Node looks for packages beside the script.
    let folder = tempfile::tempdir_in(installed.join("clients")).unwrap();
    let (script, input) = (folder.path().join("driver.mjs"), folder.path().join("cases.jsonl"));
    fs::copy(drivers.join("typescript.mjs"), &script).unwrap();
    let lines: Vec<String> =
        cases.iter().map(|case| serde_json::to_string(case).unwrap()).collect();
    fs::write(&input, lines.join("\n")).unwrap();
    let (language, major) = client.split_once(' ').unwrap();
    let (program, script) = match language {
        "Python" => (format!("pyclient{major}/bin/python"), drivers.join("python.py")),
        _ => ("node/bin/node".to_owned(), script),
    };
    let mut command = Command::new(installed.join(program));
    let ran =
        command.arg(script).arg(major).stdin(fs::File::open(input).unwrap()).output().unwrap();
    let verdicts = serde_json::Deserializer::from_slice(&ran.stdout).into_iter();
    let verdicts: Vec<Value> = verdicts.map(Result::unwrap).collect();
    assert_eq!(verdicts.len(), cases.len(), "{client}: {}", String::from_utf8_lossy(&ran.stderr));
    verdicts
}

/// The method at which the finding says that this client stops.
fn our_verdict(finding: &Finding, case: &Case, client: &str) -> Option<&'static str> {
    let says = |opening: &str| {
        let sentences = finding.items.iter().flat_map(|item| item.detail.split(opening).skip(1));
        sentences.filter_map(|rest| rest.split_once(':')).any(|(names, _)| names.contains(client))
    };
    if says("The whole list is refused by") || says("The tool is left out by") {
        Some(case.steps[1].method)
    } else if says("No call can succeed in") {
        Some("tools/call")
    } else {
        says("The result is refused by").then(|| case.steps[case.steps.len() - 1].method)
    }
}

#[test]
#[ignore = "needs the official SDKs' clients"]
fn each_official_client_refuses_exactly_what_the_check_says_of_it() {
    let cases = variations::all();
    let lists = cases.iter().filter(|case| case.is_list()).count();
    assert!(lists >= 500, "{lists} lists");
    let speaks = |client: &str, case: &Case| case.revision == OLD || client.ends_with('2');
    let (findings, verdicts) = std::thread::scope(|scope| {
        let cases = &cases;
        let running = CLIENTS.map(|client| {
            let spoken: Vec<&Case> = cases.iter().filter(|case| speaks(client, case)).collect();
            scope.spawn(move || real_verdicts(client, &spoken))
        });
        let findings: Vec<Finding> =
            cases.iter().map(|case| case.evidence().finding("catalog.clients")).collect();
        (findings, running.map(|client| client.join().unwrap()))
    });
    let mut disagreements = Vec::new();
    for (client, verdicts) in CLIENTS.into_iter().zip(verdicts) {
        let refused = verdicts.iter().filter(|verdict| !verdict.is_null()).count();
        assert!(refused >= 500 && verdicts.len() - refused >= 500, "{client} refused {refused}");
        let spoken = cases.iter().zip(&findings).filter(|(case, _)| speaks(client, case));
        for ((case, finding), real) in spoken.zip(verdicts) {
            let ours = our_verdict(finding, case, client);
            if ours != real["method"].as_str() {
                let Case { revision, about, .. } = case;
                disagreements.push(format!("{client}, {revision} {about}: {real}, not {ours:?}"));
            }
        }
    }
    let total = cases.len();
    assert!(
        disagreements.is_empty(),
        "of {total} cases, {lists} lists:\n{}",
        disagreements.join("\n")
    );
}
