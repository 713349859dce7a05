//! A file of every stored format, opened by the command that a user would give it to.

use std::collections::BTreeSet;

use mcpvouch::model::Evidence;
use serde_json::{Value, json};

use super::{
    CHANGED_SERVER, GOOD_SERVER, assert_keeps, command, oauth_server, run, stored, stored_json,
    with_stored_files,
};
use crate::support::{Ran, finding};

/// The folders of `runs` that hold evidence and its statement.
const ATTESTED_RUNS: [&str; 8] = [
    "good",
    "changed",
    "oauth",
    "client-credentials",
    "http-sse",
    "resumed-stream",
    "silent",
    "incomplete",
];
const FLEET_SERVERS: [&str; 2] = ["notes", "other-notes.93fe4b4fe52b104f"];

#[test]
fn evidence_is_written_back_byte_for_byte() {
    let mut labels = BTreeSet::new();
    for name in ATTESTED_RUNS.into_iter().chain(["catalog"]) {
        let file = format!("runs/{name}/evidence.json");
        let bytes = stored(&file);
        assert!(Evidence::parse(&bytes).unwrap().to_bytes() == bytes, "{file}");
        let exchanges = stored_json(&file)["exchanges"].take();
        labels.extend(exchanges.as_array().unwrap().iter().map(|it| it["label"].to_string()));
    }
    assert_eq!(labels.len(), 60, "every label that the release writes into evidence");
}

#[test]
fn evidence_bears_its_statement_out() {
    let workspace = with_stored_files();
    for name in ATTESTED_RUNS {
        let line = format!(
            "verify runs/{name}/attestation.json --evidence runs/{name}/evidence.json --allow-partial --output json"
        );
        let answer = run(&workspace, &line).exits(0).json();
        assert_eq!(answer["believed"], true, "{name}");
    }
    run(&workspace, "verify runs/good/attestation.json --evidence runs/oauth/evidence.json")
        .exits(1);
}

#[test]
fn evidence_gives_the_same_verdicts() {
    let workspace = with_stored_files();
    for name in ATTESTED_RUNS {
        let line = format!("check --from-evidence runs/{name}/evidence.json --output attestation");
        let now = run(&workspace, &line).json()["predicate"].take();
        let then = stored_json(&format!("runs/{name}/attestation.json"))["predicate"].take();
        for verdict in then["verdicts"].as_array().unwrap() {
            let same =
                now["verdicts"].as_array().unwrap().iter().find(|it| it["id"] == verdict["id"]);
            assert_eq!(same, Some(verdict), "{name}");
        }
        for member in ["target", "ranAt", "plan", "catalog", "evidence", "blocked"] {
            assert_keeps(&now[member], &then[member], &format!("{name}: {member}"));
        }
    }
}

#[test]
fn evidence_of_a_saved_catalog_gives_the_same_findings() {
    let line = "check --from-evidence runs/catalog/evidence.json --output json";
    let now = run(&with_stored_files(), line).exits(2).json();
    for then in stored_json("runs/catalog/report.json")["findings"].as_array().unwrap() {
        let now = finding(&now, then["id"].as_str().unwrap());
        for member in ["title", "status", "severity"] {
            assert_eq!(now[member], then[member], "{}", then["id"]);
        }
    }
}

#[test]
fn a_report_gives_its_statement_and_opens_in_every_reader() {
    let workspace = with_stored_files();
    let fleet = FLEET_SERVERS.map(|name| format!("fleet/servers/{name}"));
    for folder in ["runs/good", "runs/changed", &fleet[0], &fleet[1]] {
        let statement = run(&workspace, &format!("attest {folder}/report.json")).exits(0).json();
        assert_eq!(statement, stored_json(&format!("{folder}/attestation.json")));
        run(&workspace, &format!("diff --strict {folder}/attestation.json {folder}/report.json"))
            .exits(0);
    }
    run(&workspace, "badge runs/good/report.json").exits(0).says("100");
    run(&workspace, "explain runs/changed/report.json").says("catalog.text.instructions");
    run(&workspace, "overlap runs/good/report.json runs/catalog/report.json").exits(2).says("echo");
}

#[test]
fn a_bundle_and_a_blob_bundle_are_believed_and_gated() {
    let workspace = with_stored_files();
    let gates = "--max-fail 0 --artifact artifact.txt --sbom bom.cdx.json --key throwaway.pub";
    for signed in [
        "runs/good/bundle.sigstore.json",
        "runs/good/attestation.json --bundle runs/good/bundle.sigstore.json",
        "runs/good/attestation.json --bundle runs/good/blob.sigstore.json",
    ] {
        run(&workspace, &format!("verify {signed} {gates} -- {GOOD_SERVER}")).exits(0);
        run(&workspace, &format!("verify {signed} {gates} -- {CHANGED_SERVER}")).exits(2);
    }
    for (file, bundle) in [("artifact.txt", "bundle"), ("runs/good/attestation.json", "blob")] {
        let trust = format!("--bundle runs/good/{bundle}.sigstore.json --key throwaway.pub");
        run(&workspace, &format!("verify-artifact {file} {trust}")).exits(0);
        run(&workspace, &format!("verify-artifact baseline.json {trust}")).exits(1);
    }
}

#[test]
fn a_statement_is_compared_with_the_running_server() {
    let workspace = with_stored_files();
    let line = format!(
        "verify fleet/servers/notes/attestation.json --allow-partial --live --reproduce -- {GOOD_SERVER}"
    );
    run(&workspace, &line).exits(0);
    workspace.write("servers/good.json", stored("servers/changed.json"));
    run(&workspace, &line).exits(2);
}

#[test]
fn a_private_key_still_signs() {
    let workspace = with_stored_files();
    run(&workspace, "sign runs/oauth/attestation.json --key throwaway.key --bundle new.json")
        .exits(0);
    run(&workspace, "verify new.json --key throwaway.pub").exits(0);
}

#[test]
fn a_baseline_tells_drift() {
    let workspace = with_stored_files();
    let check = "check --phases catalog --output json --baseline baseline.json";
    for (server, status) in [(GOOD_SERVER, "pass"), (CHANGED_SERVER, "fail")] {
        let report = run(&workspace, &format!("{check} -- {server}")).json();
        assert_eq!(finding(&report, "catalog.baseline")["status"], status);
    }
    run(&workspace, &format!("watch --once --baseline baseline.json -- {GOOD_SERVER}")).exits(0);
    run(&workspace, "diff --strict baseline.json runs/good/report.json").exits(0);
}

#[test]
fn the_policy_templates_gate_as_they_did() {
    let workspace = with_stored_files();
    for policy in [
        "policies/development.toml",
        "policies/production.toml",
        "policies/read-only.toml",
        "config/init/policy.toml",
    ] {
        run(&workspace, &format!("policy validate {policy}")).exits(0);
        // The runs are new, since two of the templates have a `max_age`.
        let check = format!("check --policy {policy} --output attestation");
        let statement = run(&workspace, &format!("{check} -- {GOOD_SERVER}")).exits(0).stdout;
        workspace.write("new.json", statement);
        run(&workspace, &format!("verify new.json --policy {policy}")).exits(0);
        run(&workspace, &format!("verify runs/changed/attestation.json --policy {policy}"))
            .exits(2);
    }
}

#[test]
fn the_starter_configurations_are_valid() {
    let workspace = with_stored_files();
    for file in ["config/starter.toml", "config/init/mcpvouch.toml", "config/discovered.toml"] {
        run(&workspace, &format!("config validate {file}")).exits(0);
        run(&workspace, &format!("connect --config {file} -- {GOOD_SERVER}")).exits(0);
    }
}

#[test]
fn a_token_store_signs_in_until_logout() {
    let (workspace, server) = (with_stored_files(), oauth_server());
    // The sign-in belongs to a port that is long closed, so it is moved to this server's.
    let issuer = stored_json("tokens.json")["sign_ins"][0]["issuer"].take();
    let origin = server.url().strip_suffix("/mcp").unwrap();
    let store = workspace.read("tokens.json").replace(issuer.as_str().unwrap(), origin);
    workspace.write("tokens.json", store);
    // A store that others can read is refused, and git does not keep a file's mode.
    #[cfg(unix)]
    std::fs::set_permissions(
        workspace.path("tokens.json"),
        std::os::unix::fs::PermissionsExt::from_mode(0o600),
    )
    .unwrap();
    let with_store = |verb: &str| {
        let line = format!("{verb} {}", server.url());
        Ran::of(command(&workspace, &line).env("MCPVOUCH_TOKEN_STORE", "tokens.json"))
    };
    let report = with_store("connect --output json").exits(0).json();
    assert_eq!(report["plan"]["credentials"]["mode"], "authorization-code");
    with_store("logout").exits(0);
    with_store("connect").exits(1);
}

#[test]
fn a_bom_is_compared_and_gated() {
    let workspace = with_stored_files();
    let drift = run(&workspace, "diff older-bom.cdx.json bom.cdx.json --output json").json();
    let upgrade = json!({"change": "upgraded", "name": "@s/web", "old": "0.0.1", "new": "1.2.0"});
    let packages = drift["packages"].as_array().unwrap();
    assert_keeps(packages.iter().find(|it| it["name"] == "@s/web").unwrap(), &upgrade, "");
    for (severity, code) in [("critical", 0), ("high", 2)] {
        let policy = format!("version = 1\n[sbom]\nforbid_vulnerability_severity = '{severity}'\n");
        workspace.write("p.toml", policy);
        run(&workspace, "verify runs/good/attestation.json --sbom bom.cdx.json --policy p.toml")
            .exits(code);
    }
}

#[test]
fn fleet_state_is_summarized_and_its_attestations_are_believed() {
    let workspace = with_stored_files();
    let summary = run(&workspace, "fleet --state fleet --summarize --output json").exits(0).json();
    assert_keeps(&summary, &stored_json("fleet/summary.json"), "summary");
    for name in FLEET_SERVERS {
        let bundle = format!("fleet/servers/{name}/attestation.sigstore.json");
        run(
            &workspace,
            &format!("verify {bundle} --key throwaway.pub --allow-partial --max-fail 0"),
        )
        .exits(0);
    }
}

#[test]
fn fleet_state_holds_each_server_to_its_approved_run() {
    let workspace = with_stored_files();
    let fleet = "fleet --config fleet.toml --state fleet --output json";
    run(&workspace, fleet).exits(0);
    // Each server now lists the other's tools, which only the stored approval can tell.
    let mut good = stored_json("servers/good.json");
    let mut other = stored_json("servers/other.json");
    std::mem::swap(&mut good["tools"], &mut other["tools"]);
    workspace.write("servers/good.json", good.to_string());
    workspace.write("servers/other.json", other.to_string());
    let summary: Value = run(&workspace, &format!("{fleet} --strict")).exits(2).json();
    assert_eq!(summary["totals"]["drifted"], 2);
    for name in FLEET_SERVERS {
        let approved = format!("fleet/servers/{name}/approved.json");
        assert_eq!(workspace.read(&approved).as_bytes(), stored(&approved));
    }
}
