//! The official clients and the Inspector, on server-everything, with and without the guard.

use super::*;
use crate::support::{BINARY, Daemon, installed, project};

fn path(name: &str) -> String {
    installed(name).display().to_string()
}

fn everything() -> String {
    path("servers/node_modules/@modelcontextprotocol/server-everything/dist/index.js")
}

/// The words that start the guard of this server.
fn approved(folder: &Workspace, server: &[&str]) -> Vec<String> {
    KEYS.iter().for_each(|(name, pem)| _ = folder.write(name, pem));
    folder.write("p.toml", "version = 1\nmax_fail = 2");
    let approve =
        "approve --policy p.toml --samples 1 --deny trigger-* --key ci.key --bundle b.json";
    folder.run(approve.split(' ').chain(server.iter().copied())).exits(0);
    let [bundle, key] = ["b.json", "ci.pub"].map(|it| folder.path(it).display().to_string());
    [BINARY, "run", &bundle, "--key", &key, "--on-drift", "refuse"].map(String::from).to_vec()
}

/// Each client's command, to which the server's is added.
fn clients(folder: &Workspace) -> Vec<Vec<String>> {
    let typescript = std::fs::read(project("testdata/sdk-clients/tour.mjs")).unwrap();
    let typescript = folder.write("tour.mjs", typescript).display().to_string();
    #[cfg(unix)]
    std::os::unix::fs::symlink(installed("clients/node_modules"), folder.path("node_modules"))
        .unwrap();
    let python = project("testdata/sdk-clients/tour.py").display().to_string();
    vec![
        vec![path("node/bin/node"), typescript.clone(), "1".into()],
        vec![path("node/bin/node"), typescript, "2".into()],
        vec![path("pyclient1/bin/python"), python.clone()],
        vec![path("pyclient2/bin/python"), python],
    ]
}

fn tour(client: &[String], server: &[String]) -> Value {
    let ran = Ran::of(Command::new(&client[0]).args(&client[1..]).args(server)).exits(0);
    ran.says("from the model").says("Ada").says("\"progress\"").json()
}

#[test]
#[ignore = "needs the official clients and the reference servers"]
fn the_official_clients_see_the_same_through_the_guard_over_stdio_and_http() {
    let (local, remote, node) = (Workspace::new(), Workspace::new(), path("node/bin/node"));
    let mut listen = Command::new(&node);
    listen
        .arg("--import")
        .arg(project("testdata/servers/loopback.mjs"))
        .args([&everything(), "streamableHttp"]);
    let (_server, port) = Daemon::start(&mut listen, "port ");
    let url = format!("http://127.0.0.1:{}/mcp", &port["port ".len()..]);
    let guards = [approved(&local, &["--", &node, &everything()]), approved(&remote, &[&url])];
    for client in clients(&local) {
        let direct = tour(&client, &[node.clone(), everything()]);
        guards.iter().for_each(|guard| assert_eq!(tour(&client, guard), direct, "{client:?}"));
    }
}

#[test]
#[ignore = "needs the Inspector and the reference servers"]
fn the_inspector_sees_the_same_through_the_guard() {
    let (folder, node) = (Workspace::new(), path("node/bin/node"));
    let guard = approved(&folder, &["--", &node, &everything()]);
    let inspect = |server: &[String], method: &str| {
        let settings = json!({"mcpServers": {"it": {"command": server[0], "args": server[1..]}}});
        let mut inspector = Command::new(&node);
        inspector
            .arg(installed("inspector/node_modules/.bin/mcp-inspector"))
            .env("HOME", folder.path(""));
        inspector
            .args(["--cli", "--server", "it", "--config"])
            .arg(folder.write("mcp.json", settings.to_string()));
        Ran::of(inspector.arg("--method").args(method.split(' '))).exits(0).json()
    };
    for method in
        ["tools/list", "prompts/list", "tools/call --tool-name echo --tool-arg message=hello"]
    {
        assert_eq!(inspect(&guard, method), inspect(&[node.clone(), everything()], method));
    }
}
