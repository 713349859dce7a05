use serde_json::{Value, json};

use crate::{checks::fixture::Fixture, model::Target};

fn launched(launch: Value) -> Fixture {
    Fixture::stdio()
        .speaking("2025-11-25")
        .with(|evidence| evidence.launch = serde_json::from_value(launch).unwrap())
}

fn serving(mut process: Value) -> Fixture {
    process["era"] = "handshake".into();
    process["answered"] = true.into();
    launched(json!({"processes": [process]}))
}

fn exited() -> Value {
    json!({"how": "exited", "status": "exit status 0", "took_ms": 2.0})
}

fn died() -> Value {
    json!({"how": "died", "status": "exit status 1"})
}

#[test]
fn a_tidy_process_passes() {
    let run = serving(json!({"ending": exited(), "daemons_tracked": true}));
    for id in ["process", "launch_config", "stdout_clean", "alive", "clean_exit", "no_zombie"] {
        assert_eq!(run.verdict(format!("stdio.{id}")), "pass", "{id}");
        let remote = Fixture::http("https://a.example");
        assert_eq!(remote.verdict(format!("stdio.{id}")), "skip", "{id}");
    }
}

#[test]
fn a_failed_start_quotes_the_log_escaped() {
    assert_eq!(launched(json!({"start_error": "not found"})).verdict("stdio.process"), "critical");
    let run = launched(json!({"processes": [{"ending": died(), "stderr_tail": "no \u{1b}KEY\n"}]}));
    assert_eq!(run.verdict("stdio.process"), "critical");
    assert!(run.finding("stdio.process").detail.contains("no <U+001B>KEY"));
}

#[test]
fn the_environment_and_the_log_are_reported() {
    let run = launched(json!({"environment": ["HOME", "PATH"]}));
    assert!(run.finding("stdio.environment").detail.contains("HOME, PATH"));
    let run = serving(json!({"stderr_tail": format!("{}last", "é".repeat(5000))}));
    let log = run.finding("stdio.stderr").detail;
    assert!(log.contains("last") && log.chars().count() < 700);
}

#[test]
fn each_fault_of_a_process_is_charged_to_its_check() {
    let stray = serving(json!({"stray_lines": ["Ready"], "stray_line_count": 1}));
    assert_eq!(stray.verdict("stdio.stdout_clean"), "major");
    assert!(stray.finding("stdio.stdout_clean").detail.contains("\"Ready\""));
    let stayed = serving(json!({"ending": {"how": "signalled", "ignored_sigterm": false}}));
    assert_eq!(stayed.verdict("stdio.clean_exit"), "warn");
    let untidy = serving(json!({"ending": exited(), "left_children": true}));
    assert_eq!(untidy.verdict("stdio.no_zombie"), "warn");
    let dead = serving(json!({"ending": died(), "left_children": true}));
    assert_eq!(["stdio.alive", "stdio.process"].map(|id| dead.verdict(id)), ["critical", "pass"]);
}

/// What `stdio.clean_exit` and `stdio.no_zombie` say of processes that each served an era.
fn shutdown(mut processes: Value) -> [String; 2] {
    for process in processes.as_array_mut().unwrap() {
        process["era"] = "handshake".into();
    }
    let run = launched(json!({"processes": processes}));
    ["stdio.clean_exit", "stdio.no_zombie"].map(|id| match run.finding(id) {
        finding if finding.undetermined => "undetermined".to_owned(),
        finding => finding.status.to_string(),
    })
}

#[test]
fn a_shutdown_that_the_server_hid_is_undetermined_and_one_that_we_could_not_see_is_skipped() {
    let signalled = json!({"how": "signalled", "ignored_sigterm": false});
    let discarded = json!({"how": "discarded"});
    let tidy = json!({"ending": exited(), "daemons_tracked": true});
    let starved = json!({"ending": discarded, "starved": true});
    for (processes, due) in [
        (json!([{"ending": died(), "left_children": true}]), ["undetermined", "undetermined"]),
        (json!([{"ending": signalled}]), ["warn", "undetermined"]),
        (json!([{"ending": signalled, "left_children": true}]), ["warn", "warn"]),
        (json!([{"ending": discarded, "left_children": true}, tidy]), ["pass", "warn"]),
        (json!([{"ending": discarded}]), ["skip", "skip"]),
        (json!([{"ending": exited(), "daemons_tracked": false}]), ["pass", "skip"]),
        (json!([{"ending": exited()}]), ["pass", "pass"]),
        (json!([{"ending": exited(), "daemons_tracked": true, "starved": true}]), ["pass", "skip"]),
        (json!([starved, tidy]), ["skip", "skip"]),
        (json!([starved, {"ending": signalled}]), ["warn", "skip"]),
    ] {
        assert_eq!(shutdown(processes.clone()), due, "{processes}");
    }
}

#[test]
fn dying_of_the_era_probe_is_no_fault() {
    let probed = json!({"ending": died(), "stray_line_count": 1});
    let run = launched(
        json!({"processes": [probed, {"era": "handshake", "answered": true, "ending": exited()}]}),
    );
    for id in ["stdio.process", "stdio.alive", "stdio.stdout_clean"] {
        assert_eq!(run.verdict(id), "pass", "{id}");
    }
}

#[test]
fn a_command_warns_when_it_is_unpinned_piped_or_holds_a_secret() {
    let verdict =
        |line: &str| Fixture::new(Target::stdio(line.split(' '))).verdict("stdio.launch_config");
    for line in [
        "npx -y @scope/server",
        "npx server@latest",
        "npx server@^1.2.3",
        "npx server@1",
        "npx --package=server run@1.0.0",
        "cmd /c NPX.cmd -y server",
        "env A=1 /usr/bin/uvx --python 3.12 server",
        "uvx server>=1.0",
        "uvx server==1.*",
        "pnpm dlx server",
        "uvx --from git+https://git.example/server server",
        "sh -c server|tee",
        "server --api-key abc123",
    ] {
        assert_eq!(verdict(line), "warn", "{line}");
    }
    for line in [
        "npx -y @scope/server@2026.8.31 /data",
        "npx --registry https://npm.example -p server@1.0.0-rc.1 run",
        "npx --no-install server",
        "npx ./server",
        "uvx --python 3.12 server==1.0",
        "uvx --from=server[cli]==1.0 run",
        "uv tool run server@0.6.2",
        "uvx --from git+https://git.example/s@0123456789abcdef0123456789abcdef01234567 s",
        "uv run server.py",
        "sh -c server",
        "node server.js --separator |",
    ] {
        assert_eq!(verdict(line), "pass", "{line}");
    }
}

#[test]
fn a_runner_at_an_exact_version_passes_and_is_told_how_to_pin_the_rest() {
    let run = Fixture::new(Target::stdio(["npx", "-y", "server@1.2.3", "/data"]));
    assert_eq!(run.verdict("stdio.launch_config"), "pass");
    let detail = run.finding("stdio.launch_config").detail;
    assert!(detail.contains("is unpinned"), "{detail}");
    assert!(detail.ends_with("--package npm:server@1.2.3 -- /data"), "{detail}");
}

#[test]
fn a_sandbox_hides_whether_children_are_left() {
    let run = serving(json!({"ending": exited()})).with(|run| run.plan.containment.sandbox = true);
    assert_eq!(run.verdict("stdio.no_zombie"), "skip");
}
