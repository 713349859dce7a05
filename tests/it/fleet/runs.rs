//! `fleet`.

use std::{fs, process::Stdio, time::Duration};

use serde_json::{Map, Value, json};

use super::{at, configured, described};
use crate::{
    support::{Ran, Workspace, project},
    test_server::{TestServer, closed_port},
};

fn args(more: &[&str]) -> Vec<String> {
    let usual =
        ["fleet", "--config", "c.json", "--output", "json", "--phases", "handshake,catalog"];
    usual.iter().chain(more).map(ToString::to_string).collect()
}

fn statuses(summary: &Value) -> Vec<String> {
    let row = |server: &Value| {
        format!("{} {}", server["name"].as_str().unwrap(), server["status"].as_str().unwrap())
    };
    summary["servers"].as_array().unwrap().iter().map(row).collect()
}

fn many(server: &TestServer, count: usize) -> Workspace {
    configured(
        (0..count).map(|n| (format!("server-{n}"), at(server))).collect::<Map<_, _>>().into(),
    )
}

#[test]
fn one_servers_trouble_stops_no_other_and_a_refusal_outranks_no_answer() {
    let (good, bad) =
        (TestServer::http(json!({})), TestServer::http(json!({"tools": [{"name": "echo"}]})));
    let gone = json!({"endpoint": format!("http://127.0.0.1:{}/", closed_port())});
    let unset = json!({"endpoint": good.url(), "settings": {"token-env": "UNSET"}});
    let summary =
        configured(json!({"bad": at(&bad), "gone": gone, "good": at(&good), "unset": unset}))
            .run(args(&[]))
            .exits(2)
            .json();
    assert_eq!(
        statuses(&summary),
        ["bad failed", "gone unreachable", "good passed", "unset error"]
    );
    assert_eq!(summary["overlaps"][0]["servers"], json!(["bad", "good"]));
    configured(json!({"gone": gone, "good": at(&good)})).run(args(&[])).exits(1);
    configured(json!({"good": at(&good)}))
        .run(["fleet", "--config", "c.json"])
        .exits(0)
        .says("1 passed");
}

#[test]
fn each_server_gets_its_own_credentials_and_policy() {
    let (locked, open) =
        (TestServer::http(json!({"bearer": "own-token-1"})), TestServer::http(json!({})));
    let workspace = configured(json!({
        "locked": {"endpoint": locked.url(), "settings": {"token-env": "OWN"}},
        "open": {"endpoint": open.url(), "settings": {"policy": "p.toml"}},
    }));
    workspace.write(
        "p.toml",
        "version = 1\nrequire_phases = ['catalog']\n[catalog]\ndeny_tools = ['echo']\n",
    );
    let summary = Ran::of(
        workspace
            .command(args(&[]))
            .env("OWN", "own-token-1")
            .env("MCPVOUCH_TOKEN", "ambient-token"),
    )
    .exits(2)
    .json();
    assert_eq!(statuses(&summary), ["locked passed", "open failed"]);
    assert!(open.requests().iter().all(|request| request["headers"]["authorization"].is_null()));
    workspace.run(args(&["--token", "for-everyone"])).exits(1).says("would go to every server");
}

#[test]
fn drift_is_reported_on_every_run_until_it_is_approved() {
    let server = TestServer::http(described("Finds a bird."));
    let workspace = configured(json!({"a": at(&server)}));
    let run = |more: &[&str]| workspace.run(args(&[&["--state", "s"], more].concat()));
    run(&["--approve"]).exits(0);
    server.rewrite(described("Finds a fish."));
    for _ in 0..2 {
        assert_eq!(statuses(&run(&[]).exits(2).json()), ["a drifted"]);
    }
    workspace
        .run(["diff", "s/servers/a/approved.json", "s/servers/a/attestation.json"])
        .exits(2)
        .says("fish");
    assert!(workspace.read("s/index.html").contains("servers/a/report.html"));
    run(&["--approve", "--profile", "a"]).exits(0);
    run(&[]).exits(0);
    workspace.write("s/servers/a/approved.json", "{");
    run(&[]).exits(1).says("approved.json cannot be read");
}

#[test]
fn attestations_are_signed_given_a_key_and_no_stale_signature_stays() {
    let server = TestServer::http(json!({}));
    let workspace = configured(json!({"a": at(&server)}));
    workspace.run(["keygen", "--out", "ci"]).exits(0);
    workspace.run(args(&["--state", "s", "--key", "ci.key"])).exits(0);
    let bundle = "s/servers/a/attestation.sigstore.json";
    workspace
        .run([
            "verify",
            bundle,
            "--key",
            "ci.pub",
            "--allow-partial",
            "--max-fail",
            "0",
            "--endpoint",
            server.url(),
        ])
        .exits(0);
    workspace.run(args(&["--state", "s"])).exits(0);
    assert!(!workspace.path(bundle).exists());
}

#[test]
fn four_shards_give_the_summary_of_one_run_and_a_missing_one_is_no_answer() {
    let server = TestServer::http(json!({}));
    let workspace = many(&server, 12);
    let whole = workspace.run(args(&["--state", "one"])).exits(0).stdout;
    let start = |index| {
        workspace
            .command(args(&["--state", "four", "--shard", &format!("{index}/4")]))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut shard in [0, 1, 2, 3].map(start) {
        assert!(shard.wait().unwrap().success());
    }
    let summarize = |more: &[&str]| {
        workspace
            .run([&["fleet", "--state", "four", "--summarize", "--output", "json"], more].concat())
    };
    assert_eq!(summarize(&[]).exits(0).stdout, whole);
    assert_eq!(workspace.read("four/summary.json"), workspace.read("one/summary.json"));
    assert_eq!(
        summarize(&["--max-age", "1ms"]).exits(1).json()["missing_shards"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    fs::remove_file(workspace.path("four/shards/2-of-4.json")).unwrap();
    assert_eq!(summarize(&[]).exits(1).json()["missing_shards"], json!(["2/4"]));
}

#[test]
fn a_fleet_killed_at_any_moment_leaves_state_that_opens_whole() {
    let server = TestServer::http(json!({}));
    let workspace = many(&server, 12);
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..8 {
        let mut fleet = workspace
            .command(args(&["--state", "s", "--approve"]))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(random.u64(20..400)));
        fleet.kill().unwrap();
        fleet.wait().unwrap();
        for folder in fs::read_dir(workspace.path("s/servers")).into_iter().flatten() {
            let files =
                fs::read_dir(folder.unwrap().path()).unwrap().map(|file| file.unwrap().path());
            for file in files.filter(|file| file.extension().is_some_and(|it| it == "json")) {
                serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap();
            }
        }
    }
    assert_eq!(workspace.run(args(&["--state", "s"])).exits(0).json()["totals"]["passed"], 12);
}

#[test]
fn a_name_cannot_lead_outside_the_state_folder() {
    let server = TestServer::http(json!({}));
    let workspace =
        configured(json!({"../../out": at(&server), "..": at(&server), "<b>": at(&server)}));
    workspace.run(args(&["--state", "deep/s"])).exits(0);
    let count = |folder| fs::read_dir(workspace.path(folder)).unwrap().count();
    assert_eq!([count(""), count("deep"), count("deep/s"), count("deep/s/servers")], [2, 1, 4, 3]);
    assert!(workspace.read("deep/s/index.html").contains("&lt;b&gt;"));
}

#[test]
fn profiles_on_one_host_share_the_lowest_rate() {
    let server = TestServer::http(json!({}));
    let workspace = configured(
        json!({"a": {"endpoint": server.url(), "settings": {"rps": 200}}, "b": at(&server)}),
    );
    workspace.run(args(&["--state", "s"])).exits(0);
    let report: Value = serde_json::from_str(&workspace.read("s/servers/b/report.json")).unwrap();
    assert_eq!(report["plan"]["pacing"]["rps"], 200.0);
}

#[test]
fn version_1_state_opens() {
    let workspace = Workspace::new();
    workspace.write(
        "s/shards/0-of-1.json",
        fs::read(project("testdata/formats/fleet-shard-1.json")).unwrap(),
    );
    let summary =
        workspace.run(["fleet", "--state", "s", "--summarize", "--output", "json"]).exits(2).json();
    assert_eq!(statuses(&summary), ["faulty failed", "good passed"]);
    assert_eq!(summary["overlaps"].as_array().unwrap().len(), 2);
}
