//! Published servers, through this machine's own registries.

use std::{env, fs, process::Command};

use super::*;
use crate::support::installed;

/// A program with npm, uv and the developer's settings for them, and the folder's own store.
fn with_registries(folder: &Workspace, program: &str, line: &str) -> Ran {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = ["node/bin", "uv/bin", "bubblewrap/bin"]
        .map(installed)
        .into_iter()
        .chain(env::split_paths(&inherited));
    let mut command = Command::new(program);
    command.args(line.split_whitespace()).current_dir(folder.path(""));
    command.env("PATH", env::join_paths(path).unwrap()).env("MCPVOUCH_CONFIG", "");
    Ran::of(command.env("MCPVOUCH_STORE", folder.path("store")))
}

fn mcpvouch(folder: &Workspace, line: &str) -> Ran {
    with_registries(folder, crate::support::BINARY, line)
}

#[test]
#[ignore = "needs npm, uv and their registries"]
fn a_server_of_each_registry_is_approved_renewed_and_started_again_from_its_bundle() {
    for (spec, arguments) in [
        ("npm:@modelcontextprotocol/server-filesystem@2026.8.31", "--sandbox-share notes -- notes"),
        ("pypi:mcp-server-time@2026.10.19", ""),
    ] {
        let folder = Workspace::new();
        KEYS.iter().for_each(|(name, pem)| _ = folder.write(name, pem));
        folder.write("notes/a.txt", "A note.");
        // The installers need the network, and the server is given none.
        let server = format!("--package {spec} --sandbox {arguments}");
        for _ in 0..2 {
            mcpvouch(&folder, &format!("approve --rps 0 --key ci.key --bundle b.json {server}"))
                .exits(0);
        }
        fs::remove_dir_all(folder.path("store")).unwrap();
        let verify = format!("verify b.json --key ci.pub --max-fail 0 --live {server}");
        mcpvouch(&folder, &verify).exits(0).says("the same catalog");
    }
}
