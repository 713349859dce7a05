use std::process::Command;

use super::{hostile_script, reported};
use crate::{
    support::{Ran, installed, project},
    test_server::TestServer,
};

#[test]
#[ignore = "needs Chromium, and the Playwright that scripts/interop installs"]
fn the_page_of_a_hostile_server_works_in_chromium() {
    let mut script = hostile_script();
    script["faults"] = serde_json::json!(["accepts_any_origin"]);
    let workspace = reported(&TestServer::http(script), &["--capture-bodies"]);
    let mut node = Command::new(installed("node/bin/node"));
    node.arg(project("tests/it/reports/browser.cjs")).arg(workspace.path("out/report.html"));
    Ran::of(node.env("NODE_PATH", installed("readers/node_modules")))
        .exits(0)
        .says("the page works");
}
