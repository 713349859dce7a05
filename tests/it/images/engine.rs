//! What an engine is asked to start, and what the statement then says.

use std::{
    process::Stdio,
    thread::sleep,
    time::{Duration, Instant},
};

use super::*;
use crate::support::finding;

fn runs(cluster: &Cluster) -> Vec<String> {
    cluster.engine_log().lines().filter(|it| it.starts_with("run ")).map(str::to_owned).collect()
}

#[test]
fn a_tag_is_started_by_its_digest_which_is_an_observed_subject() {
    let cluster = Cluster::new(true);
    let image = cluster.push("1", json!({}));
    cluster.folder.write("chart.tgz", "chart");
    let statement = cluster
        .attest("run", "--image REPO:1 --artifact chart.tgz -- --stdio --token=hunter2hunter2");

    let subjects = statement["subject"].as_array().unwrap();
    assert_eq!(subjects[0]["name"], format!("oci:{}", cluster.registry.name("")));
    assert_eq!(subjects[1]["digest"]["sha256"], digest(&image)["sha256:".len()..]);
    let observed = Vec::from_iter(subjects[1..].iter().map(|it| &it["annotations"]["observed"]));
    assert_eq!(observed, [true, false]);
    assert_eq!(
        statement["predicate"]["image"]["arguments"],
        json!(["--stdio", "--token=REDACTED"])
    );
    assert!(!cluster.folder.read("report.json").contains("hunter2"));

    let (runs, ending) =
        (runs(&cluster), format!("{} --stdio --token=hunter2hunter2", cluster.pinned(&image)));
    assert!(!runs.is_empty() && runs.iter().all(|it| it.ends_with(&ending)), "{runs:?}");
    assert_eq!(cluster.engine_log().matches("pull ").count(), 1);
}

#[test]
fn a_secret_stays_off_the_engines_command_line_and_no_variable_steers_the_engine() {
    let cluster = Cluster::new(true);
    cluster.push("1", json!({}));
    let flags = "--stdio-env NOTES_TOKEN --stdio-set STORAGE_URL=hunter2 --stdio-set DOCKER_HOST=tcp://a.example --stdio-set LD_PRELOAD=/a.so";
    let mut check =
        cluster.command(&format!("check --samples 1 --output json --image REPO:1 {flags}"));
    let report = Ran::of(check.env("NOTES_TOKEN", "hunter2hunter2")).exits(0).json();

    let (line, environment) = (runs(&cluster).remove(0), cluster.folder.read("engine.env"));
    assert!(line.contains("--env=NOTES_TOKEN ") && !line.contains("hunter2"), "{line}");
    assert!(line.contains("--env=DOCKER_HOST=tcp://a.example --env=LD_PRELOAD=/a.so"), "{line}");
    assert!(environment.contains("NOTES_TOKEN=hunter2hunter2"));
    assert!(!environment.contains("DOCKER_HOST") && !environment.contains("LD_PRELOAD"));
    let given = &finding(&report, "stdio.environment")["detail"];
    assert_eq!(given, "It was given DOCKER_HOST, LD_PRELOAD, NOTES_TOKEN, STORAGE_URL.");
    cluster.run("check --image REPO:1 --stdio-set MCP*=1").exits(1).says("no variable's name");
}

#[test]
fn a_container_is_confined_as_asked_or_not_started() {
    let cluster = Cluster::new(true);
    cluster.push("1", json!({}));
    for file in ["in/a", "out/a", "a,b/a"] {
        cluster.folder.write(file, "");
    }
    for (flags, why) in [
        ("--sandbox --allow-egress a.example", "cannot be watched"),
        ("--sandbox-write .", "give the server a folder of its own"),
        ("--sandbox-share a,b", "comma"),
        ("--stdio-dir in", "own working folder"),
        ("https://mcp.example/mcp", "not both"),
    ] {
        cluster.run(&format!("check --image REPO:1 {flags}")).exits(1).says(why);
    }
    assert_eq!(runs(&cluster), [""; 0]);

    cluster.run("tools --image REPO:1 --sandbox --sandbox-share in --sandbox-write out").exits(0);
    let line = runs(&cluster).remove(0);
    assert!(line.contains("--network=none --read-only"), "{line}");
    assert!(line.contains("/in,readonly --mount=") && !line.contains("/out,readonly"), "{line}");
}

#[test]
fn a_container_is_removed_when_its_server_stays_and_when_we_are_killed() {
    let cluster = Cluster::new(true);
    cluster.push("1", json!({"faults": ["stays_after_eof"]}));
    let all_removed = || {
        let names = runs(&cluster);
        let mut names = names.iter().filter_map(|it| it.split("--name=").nth(1)?.split(' ').next());
        names.all(|name| cluster.engine_log().contains(&format!("rm --force {name}")))
    };
    cluster.run("tools --image REPO:1").exits(0);
    assert!(all_removed(), "{}", cluster.engine_log());

    let wait_until = |holds: &dyn Fn() -> bool| {
        let began = Instant::now();
        while !holds() {
            assert!(began.elapsed() < Duration::from_secs(60), "{}", cluster.engine_log());
            sleep(Duration::from_millis(20));
        }
    };
    let before = runs(&cluster).len();
    let mut check = cluster.command("check --image REPO:1");
    let mut check = check.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(&|| runs(&cluster).len() > before);
    check.kill().unwrap();
    check.wait().unwrap();
    wait_until(&all_removed);
}

#[test]
fn what_cannot_be_started_is_no_answer_and_names_the_cause() {
    let cluster = Cluster::new(true);
    cluster.registry.tag("unpullable", &cluster.registry.image("x", "amd64", &[]));
    cluster
        .run("check --image REPO:unpullable")
        .exits(1)
        .says("could not pull")
        .says("manifest unknown");
    cluster.run("check --image REPO:absent").exits(1).says("the image was pushed");
    cluster
        .run("check --image REPO:unpullable --platform linux/s390x")
        .exits(1)
        .says("not linux/s390x");
    cluster.run("check --platform linux/amd64 -- true").exits(1).says("goes with --image");
    let mut check = cluster.command("check --image REPO:unpullable");
    Ran::of(check.env_remove("MCPVOUCH_ENGINE").env("PATH", ""))
        .exits(1)
        .says("install podman or docker");
}

#[test]
fn a_profile_and_call_take_an_image() {
    let cluster = Cluster::new(true);
    let image = cluster.push("1", json!({}));
    let name = cluster.registry.name(":1");
    cluster.folder.write(
        "c.toml",
        format!("version = 1\n[profiles.notes]\nimage = '{name}'\nargs = ['-v']\n"),
    );
    cluster.run("--config c.toml tools --profile notes").exits(0).says("echo");
    assert!(runs(&cluster)[0].ends_with(&format!("{} -v", cluster.pinned(&image))));
    cluster.run("call echo --image REPO:1 --arg text=hi").exits(0);
}

#[test]
fn the_guard_starts_the_approved_digest_wherever_the_tag_has_gone() {
    let cluster = Cluster::new(true);
    let approved = cluster.push("1", json!({}));
    cluster
        .run("approve --samples 1 --image REPO:1 --key ci.key --bundle b.json --attach")
        .exits(0);
    let opening = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
        "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "e", "version": "1"}}});
    let guard = |words: &str| {
        let mut command = cluster.command(&format!("run --key ci.pub --max-fail 0 {words}"));
        Ran::fed(&mut command, format!("{opening}\n"))
    };
    guard("oci://REPO:1").exits(0).says("serverInfo");

    cluster.registry.tag("1", &cluster.push("2", json!({})));
    guard("b.json -- mine").exits(0).says("serverInfo");
    assert!(
        runs(&cluster).pop().unwrap().ends_with(&format!("{} mine", cluster.pinned(&approved)))
    );

    let started = runs(&cluster).len();
    guard("oci://REPO:1").exits(1).says("no bundle");
    guard("b.json --image REPO:1").exits(2);
    guard("b.json --stdio-set NODE_OPTIONS=--require=/a.js").exits(2).says("NODE_OPTIONS");
    assert_eq!(runs(&cluster).len(), started);
}

#[test]
fn a_new_digest_needs_a_yes_and_a_refused_run_is_not_attached() {
    let cluster = Cluster::new(true);
    let approve = |tag: &str| {
        cluster.run(&format!(
            "approve --samples 1 --image REPO:{tag} --key ci.key --bundle b.json --attach"
        ))
    };
    cluster.push("1", json!({}));
    approve("1").exits(0);
    let (kept, newer) = (cluster.folder.read("b.json"), cluster.push("2", json!({})));
    approve("2").exits(2).says(&digest(&newer)[..20]);
    cluster.push("3", faulty());
    approve("3").exits(2);
    cluster.registry.contents().fault = Some(("uploads".into(), 403));
    approve("1").exits(1).says("403");
    assert_eq!(
        (cluster.registry.contents().referrer_count(), cluster.folder.read("b.json")),
        (1, kept)
    );
    cluster.run("approve --key ci.key --attach -- true").exits(1).says("--attach needs");
}

#[test]
fn a_statement_cannot_claim_more_of_an_image_than_its_run_did() {
    let cluster = Cluster::new(true);
    cluster.push("1", json!({}));
    cluster.folder.write("chart.tgz", "chart");
    let statement = cluster.attest("run", "--image REPO:1 --artifact chart.tgz");
    cluster.run("verify run.json").exits(0);
    for (pointer, forged, why) in [
        ("/subject/2/annotations/observed", json!(true), "neither its package nor its image"),
        ("/predicate/image/digest", json!("0".repeat(64)), "subjects are not its image"),
        ("/predicate/image/name", json!("--privileged"), "not an image's name"),
        ("/predicate/image/name", json!("r.example/other"), "target is not its image"),
        ("/predicate/image/platform/os", json!("linux --privileged"), "no platform"),
        ("/predicate/image", Value::Null, "neither its package nor its image"),
    ] {
        let mut statement = statement.clone();
        *statement.pointer_mut(pointer).unwrap() = forged;
        cluster.folder.write("forged.json", statement.to_string());
        cluster.run("verify forged.json").exits(1).says(why);
    }
}
