//! Published servers, through this machine's own registries.

use std::{collections::BTreeSet, env, fs, process::Command};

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
    command.env("PATH", env::join_paths(path).unwrap());
    command.env("MCPVOUCH_CONFIG", folder.write("config.toml", "version = 1"));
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

/// `name@version` of each package that the ecosystem's own program finds in the only installation.
fn listed_in_store(folder: &Workspace, spec: &str) -> BTreeSet<String> {
    let entries = fs::read_dir(folder.path("store/v1")).unwrap();
    let mut trees = entries.map(|entry| entry.unwrap().path().join("tree"));
    let tree = trees.find(|tree| tree.exists()).unwrap().display().to_string();
    if spec.starts_with("pypi:") {
        let line = format!("pip list --format json --python {tree}/bin/python");
        let listed = with_registries(folder, "uv", &line).exits(0).json();
        return listed.as_array().unwrap().iter().map(release).collect();
    }
    let line = format!("ls --all --long --json --prefix {tree}");
    let (mut listed, mut open) =
        (BTreeSet::new(), vec![with_registries(folder, "npm", &line).json()]);
    while let Some(package) = open.pop() {
        let needed = package["dependencies"].as_object().into_iter().flat_map(|it| it.values());
        for needed in needed.filter(|it| it["version"].is_string()) {
            listed.insert(release(needed));
            open.push(needed.clone());
        }
    }
    listed
}

fn release(package: &Value) -> String {
    let group = package["group"].as_str().map(|group| format!("{group}/")).unwrap_or_default();
    let [name, version] = ["name", "version"].map(|key| package[key].as_str().unwrap());
    format!("{group}{name}@{version}")
}

#[test]
#[ignore = "needs npm, uv and their registries"]
fn the_carried_bom_lists_what_npm_and_uv_find_in_the_store() {
    for spec in [
        "npm:@modelcontextprotocol/server-everything@2026.8.31",
        "npm:@modelcontextprotocol/server-memory@2026.8.31",
        "npm:@brave/brave-search-mcp-server@2.1.4",
        "npm:@hubspot/mcp-server@0.4.0",
        "npm:@notionhq/notion-mcp-server@2.5.2",
        "npm:@shortcut/mcp@0.25.0",
        "pypi:mcp-server-git@2026.10.19",
        "pypi:mcp-server-fetch@2026.10.24",
        "pypi:mcp-server-time@2026.10.19",
        "pypi:redis-mcp-server@0.5.1",
    ] {
        let folder = Workspace::new();
        // The server need not answer: even an incomplete run records its package.
        let check =
            format!("check --package {spec} --sandbox --startup-timeout 100ms --output json");
        let bom = mcpvouch(&folder, &check).json()["package"]["bom"].take();
        let components = bom["components"].as_array().unwrap().iter();
        let all = components.chain([&bom["metadata"]["component"]]);
        let required = all.clone().filter(|it| it["scope"] != "optional").map(release);
        let listed = listed_in_store(&folder, spec);
        // The BOM is of every platform, so only it may list one that is optional.
        assert_eq!(&required.collect::<BTreeSet<_>>() - &listed, BTreeSet::new(), "{spec}");
        assert_eq!(&listed - &all.map(release).collect(), BTreeSet::new(), "{spec}");
    }
}
