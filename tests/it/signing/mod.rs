//! Statements and signatures, through the real binary.

mod authority;
mod commands;
mod conformance;
mod cosign;
mod keyless;
mod kyverno;
mod pipeline;
#[cfg(unix)]
mod plugin;
mod provenance;
mod roots;
mod timestamps;
mod unlogged;
mod vault;
mod vault_faults;

use std::{process::Command, sync::LazyLock};

use serde_json::{Value, json};

use crate::{
    support::{Ran, Workspace, installed},
    test_server::TestServer,
};

const PREDICATE_TYPE: &str = "urn:mcpvouch:evaluation:v1";

/// A workspace with `report.json` of a real run, `server.tar`, and `statement.json` about both.
fn attested() -> Workspace {
    static REPORT: LazyLock<String> = LazyLock::new(|| {
        let server = TestServer::stdio(json!({}));
        let check = server.args(&["check", "--output", "json", "--exit-zero", "--samples", "1"]);
        Workspace::new().run(check).exits(0).stdout
    });
    let workspace = Workspace::new();
    workspace.write("report.json", &*REPORT);
    workspace.write("server.tar", "the deployed bytes");
    let statement = run(&workspace, "attest report.json --artifact server.tar").exits(0).stdout;
    workspace.write("statement.json", statement);
    workspace
}

/// Runs `mcpvouch` with a line of words.
fn run(workspace: &Workspace, line: &str) -> Ran {
    workspace.run(line.split_whitespace())
}

fn json_file(workspace: &Workspace, name: &str) -> Value {
    serde_json::from_str(&workspace.read(name)).unwrap()
}

/// Runs cosign with a line of words, which must name a local root wherever cosign would fetch one.
pub(crate) fn cosign(workspace: &Workspace, line: &str) -> Ran {
    Ran::of(&mut cosign_command(workspace, line))
}

fn cosign_command(workspace: &Workspace, line: &str) -> Command {
    let mut command = Command::new(installed("cosign/bin/cosign"));
    command.args(line.split_whitespace()).current_dir(workspace.path("")).env_clear();
    command.env("HOME", workspace.path("")).env("COSIGN_PASSWORD", "test password");
    command
}
