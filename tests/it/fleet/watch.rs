use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::{Value, json};

use super::described;
use crate::{support::Workspace, test_server::TestServer};

fn broken() -> Value {
    json!({"behaviour": {"tools/list": {"status": 503}}})
}

#[test]
fn one_pulse_gives_the_exit_status_and_calls_nothing() {
    let (server, workspace) = (TestServer::http(described("Finds a bird.")), Workspace::new());
    let pulse = |more: &[&str]| {
        workspace.run(server.args(&[&["watch", "--once", "--baseline", "b.json"], more].concat()))
    };
    pulse(&[]).exits(1).says("--approve");
    pulse(&["--approve"]).exits(0).says("approved");
    pulse(&[]).exits(0).says("unchanged");
    server.rewrite(described("Finds a fish."));
    pulse(&[]).exits(2).says("fish");
    server.rewrite(broken());
    pulse(&[]).exits(1).says("unreachable");
    pulse(&["--approve"]).exits(1);
    server.rewrite(described("Finds a bird."));
    pulse(&[]).exits(0);
    assert!(server.calls("lookup").is_empty());
}

#[test]
fn a_long_watch_outlasts_an_outage_and_ends_with_its_reader() {
    let (server, workspace) = (TestServer::http(described("Finds a bird.")), Workspace::new());
    let mut command =
        workspace.command(server.args(&["watch", "--interval", "10ms", "--output", "ndjson"]));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut wait_for = |event: &str| {
        let mut events = lines
            .by_ref()
            .take(2000)
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        events.find(|line| line["event"] == event).unwrap()
    };
    wait_for("unchanged");
    server.rewrite(broken());
    wait_for("unreachable");
    server.rewrite(described("Finds a fish."));
    assert_eq!(wait_for("drifted")["drift"]["catalog"][0]["name"], "lookup");
    drop(lines);
    assert_eq!(child.wait().unwrap().code(), Some(2));
}
