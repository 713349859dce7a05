//! What a sandbox lets through: allowed hosts, folders to write in, packages and signals.

use std::{
    env,
    fs::{self, File},
    os::unix::fs::symlink,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use mcpvouch::{client::Server, probe::Run};
use serde_json::{Value, json};

use super::outcome;
use crate::{
    support::{
        Ran, Workspace, finding, installed,
        npm_registry::{NpmRegistry, server_code},
        python_index::{PythonIndex, Release},
    },
    test_server::{TestServer, program, tool},
};

/// Puts this folder first on the command's PATH.
fn finding_first<'c>(folder: &Path, command: &'c mut Command) -> &'c mut Command {
    let path = command.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap();
    let path = env::join_paths([folder.to_owned()].into_iter().chain(env::split_paths(path)));
    command.env("PATH", path.unwrap())
}

fn run(command: &mut Command) -> Ran {
    Ran::of(finding_first(&installed("bubblewrap/bin"), command))
}

/// The scripted server, after the words of `line`.
fn scripted(workspace: &Workspace, line: &str, script: &Value) -> Ran {
    let server = ["--", &program(), "scripted", "stdio", &script.to_string()];
    run(workspace.command(line.split(' ')).args(server))
}

/// A shell script, in which `serve` is the scripted server.
fn shell(workspace: &Workspace, line: &str, script: &str) -> Command {
    let script = format!(r#"serve() {{ "$0" scripted stdio {{}}; }}; {script}"#);
    let mut command = workspace.command(line.split(' '));
    command.args(["--sandbox-share", &program(), "--", "sh", "-c", &script, &program()]);
    command
}

/// A server on loopback, with its `HOST:PORT`.
fn upstream() -> (TestServer, String) {
    let server = TestServer::http(json!({"routes": {"/data": {"body": "hello"}}}));
    let authority = server.url().split('/').nth(2).unwrap().to_owned();
    (server, authority)
}

fn fetch(authority: &str) -> Value {
    json!({"fetch": format!("http://{authority}/data")})
}

#[test]
#[ignore = "needs bubblewrap, which scripts/interop installs"]
fn a_sandboxed_server_reaches_only_the_allowed_hosts() {
    let ((allowed, at), (other, elsewhere)) = (upstream(), upstream());
    let port: u16 = elsewhere.rsplit(':').next().unwrap().parse().unwrap();
    let script = json!({"tools": (["allowed", "other", "direct"].map(tool)), "behaviour": {
        "allowed": fetch(&at), "other": fetch(&elsewhere), "direct": {"connect": port},
    }});
    let check = |flags: &str| {
        let line = format!("check --output json --samples 1 --sandbox {flags}");
        scripted(&Workspace::new(), &line, &script)
    };

    let report = check("--watch-egress").exits(0).json();
    assert_eq!(outcome(&report, "execution.tools"), json!(["warn", "allowed", "other", "direct"]));
    assert_eq!(outcome(&report, "egress.hosts"), json!(["info", "127.0.0.1"]));
    let report = check(&format!("--allow-egress {at} --fault-upstream")).json();
    assert_eq!(outcome(&report, "resilience.upstream_down"), json!(["pass"]));
    assert!(allowed.requests().is_empty());

    let report = check(&format!("--allow-egress {at}")).exits(2).json();
    assert_eq!(outcome(&report, "execution.tools"), json!(["warn", "other", "direct"]));
    let items = finding(&report, "egress.undeclared_host")["items"].as_array().unwrap();
    assert_eq!(items.len(), 1);
    assert!(items[0].to_string().contains(&format!("port {port}, which the sandbox refused")));
    assert!(!allowed.requests().is_empty() && other.requests().is_empty());
}

#[test]
#[ignore = "needs bubblewrap, which scripts/interop installs"]
fn a_server_that_keeps_to_its_hosts_is_judged_as_it_is_outside() {
    let ((_upstream, at), workspace) = (upstream(), Workspace::new());
    let script = json!({"tools": [tool("get")], "behaviour": {"get": fetch(&at)}});
    let line = format!("check --output json --samples 1 --allow-egress {at}");
    let [outside, inside] = [line.clone(), format!("{line} --sandbox")]
        .map(|line| scripted(&workspace, &line, &script).exits(0).json());
    for id in ["supply.buildinfo", "supply.provenance", "execution.tools", "egress.undeclared_host"]
    {
        assert_eq!(outcome(&inside, id), outcome(&outside, id), "{id}");
    }
    assert_eq!(outcome(&inside, "egress.undeclared_host"), json!(["pass"]));
    assert!(inside["plan"]["containment"].get("writable_paths").is_none());

    let call = |flags: &str| scripted(&workspace, &format!("call get --sandbox {flags}"), &script);
    call(&format!("--allow-egress {at}")).exits(0).says("hello");
    call("--allow-egress a.example").exits(2).says(&format!("kept the server from {at}"));
    call("--allow-egress https://a.example").exits(1).says("is no host");
}

#[tokio::test]
async fn the_library_alone_cannot_hold_a_sandbox_to_its_hosts() {
    let server = TestServer::stdio(json!({}));
    let mut run = Run::new(Server::stdio(server.command()));
    run.plan_mut().containment.sandbox = true;
    run.plan_mut().containment.allow_egress.push("a.example".into());
    let evidence = serde_json::to_value(run.observe().await).unwrap();
    assert!(evidence["blocked"]["reason"].as_str().unwrap().contains("not that command"));
    assert!(server.pids().is_empty());
}

#[test]
#[ignore = "needs bubblewrap, which scripts/interop installs"]
fn a_server_writes_in_its_folders_and_nowhere_else() {
    let workspace = Workspace::new();
    let visible = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    workspace.write("project/data/kept", "");
    symlink("project/data", workspace.path("link")).unwrap();
    let folders = json!(["link", visible.path()]);
    workspace.write("own.toml", format!("[defaults]\nsandbox = true\nsandbox-write = {folders}"));
    let script = format!("touch link/a project/b c {:?}; serve", visible.path().join("d"));
    let line = "connect --output json --config own.toml --sandbox-share project";
    let report = run(&mut shell(&workspace, line, &script)).exits(0).json();
    assert_eq!(report["plan"]["containment"]["writable_paths"], folders);
    let written = ["project/data/a", "project/b", "c"].map(|name| workspace.path(name).exists());
    assert_eq!(written, [true, false, false]);
    assert!(visible.path().join("d").exists());
}

#[test]
#[ignore = "needs bubblewrap, which scripts/interop installs"]
fn no_server_may_write_where_trust_is_kept() {
    let workspace = Workspace::new();
    for file in
        [".cache/mcpvouch/store/v1/a", ".local/a", "dotfiles/own.toml", "team/team.toml", "data/a"]
    {
        workspace.write(file, "");
    }
    fs::create_dir_all(workspace.path(".config/mcpvouch/more")).unwrap();
    symlink("../../dotfiles/own.toml", workspace.path(".config/mcpvouch/config.toml")).unwrap();
    symlink(".cache", workspace.path("innocent")).unwrap();
    // As a server could have left it.
    symlink("../team", workspace.path("data/planted")).unwrap();
    for (flags, refusal) in [
        ("innocent", "holds the package store"),
        (".cache/mcpvouch/store/v1", "lies in the package store"),
        (".local", "holds the token store"),
        (".config/mcpvouch/more", "lies in mcpvouch's configuration"),
        ("dotfiles", "holds mcpvouch's configuration"),
        ("team --config team/team.toml", "holds mcpvouch's configuration"),
        ("/", "holds"),
        ("absent", "make it first"),
        ("data/a", "not a folder"),
        ("data --sandbox-share data/planted", "where the server may write"),
        ("data --sandbox-write data/planted", "where the server may write"),
    ] {
        let line = format!("connect --sandbox --sandbox-write {flags}");
        scripted(&workspace, &line, &json!({})).exits(1).says(refusal);
    }
    scripted(&workspace, "connect --sandbox-write data", &json!({}))
        .exits(1)
        .says("needs --sandbox");
}

#[test]
#[ignore = "needs bubblewrap, which scripts/interop installs"]
fn the_loaders_variables_reach_the_server_and_not_bubblewrap() {
    let workspace = Workspace::new();
    workspace.write("out/libcap.so.2", "no library");
    let line = "connect --sandbox --sandbox-write out --stdio-set LD_PRELOAD=out/libcap.so.2";
    let script = r#"echo "$LD_PRELOAD" > out/seen; tr '\0' ' ' < /proc/1/environ > out/its; serve"#;
    run(&mut shell(&workspace, line, script)).exits(0);
    assert_eq!(workspace.read("out/seen"), "out/libcap.so.2\n");
    assert!(!workspace.read("out/its").contains("LD_PRELOAD"));
}

#[test]
#[ignore = "needs bubblewrap, which scripts/interop installs"]
fn the_end_of_input_and_a_signal_reach_the_server_and_nothing_is_left() {
    let workspace = Workspace::new();
    let lock = workspace.write("out/lock", "");
    let script = "exec 9< out/lock; flock -s 9; setsid sleep 60 > /dev/null 2>&1 & \
        trap 'echo signal >> out/log; exit' TERM; serve; echo end >> out/log; sleep 60 & wait";
    let line = "check --phases resilience --protocol-version 2025-11-25 --sandbox --sandbox-write out --watch-egress";
    run(&mut shell(&workspace, line, script)).exits(0);
    assert!(workspace.read("out/log").ends_with("end\nsignal\n"));
    let (lock, started) = (File::open(lock).unwrap(), Instant::now());
    while lock.try_lock().is_err() {
        assert!(started.elapsed() < Duration::from_secs(10), "a process still holds the lock");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Puts an interpreter in the home folder, which the sandbox hides, and returns its `bin`.
fn install_at_home(workspace: &Workspace, interpreter: &Path, name: &str) -> std::path::PathBuf {
    let (real, bin) = (interpreter.canonicalize().unwrap(), workspace.path("runtime/bin"));
    fs::create_dir_all(&bin).unwrap();
    fs::copy(&real, bin.join(name)).unwrap();
    symlink(real.ancestors().nth(2).unwrap().join("lib"), workspace.path("runtime/lib")).unwrap();
    bin
}

fn package_command(workspace: &Workspace, spec: &str, allowed: &str) -> Command {
    workspace.write("out/kept", "");
    let line =
        format!("tools --package {spec} --sandbox --sandbox-write out --allow-egress {allowed}");
    workspace.command(line.split(' '))
}

#[test]
#[ignore = "needs bubblewrap and npm, which scripts/interop installs"]
fn an_npm_package_runs_with_a_hidden_node() {
    let ((_upstream, at), workspace, registry) =
        (upstream(), Workspace::new(), NpmRegistry::start());
    let prelude = format!(
        "const fs = require('fs'); fs.writeFileSync('out/program', process.execPath);\n\
         try {{ fs.writeFileSync(__dirname + '/planted.js', '') }} catch {{}}\n\
         fetch('http://{at}/data').then((reply) => reply.text()).then((word) => {{\n"
    );
    let code =
        server_code("word + '_tool'").replacen("const tool", &format!("{prelude}const tool"), 1);
    let manifest = json!({"name": "greeter", "version": "1.0.0", "bin": "index.js"});
    registry.publish(manifest, &[("index.js", &format!("{code}}});"))]);
    let bin = install_at_home(&workspace, &installed("node/bin/node"), "node");
    // The second start would find a planted file.
    for _ in 0..2 {
        let mut command = package_command(&workspace, "npm:greeter", &at);
        run(finding_first(&bin, registry.point(&mut command))).exits(0).says("hello_tool");
    }
    assert!(workspace.read("out/program").ends_with("runtime/bin/node"));
}

#[test]
#[ignore = "needs bubblewrap and uv, which scripts/interop installs"]
fn a_pypi_package_runs_with_a_hidden_python() {
    let ((_upstream, at), workspace, index) = (upstream(), Workspace::new(), PythonIndex::start());
    let code = format!(
        "import os, sys, urllib.request\n\
         with open('out/program', 'w') as file: file.write(os.path.realpath(sys.executable))\n\
         TOOL = urllib.request.urlopen('http://{at}/data').read().decode() + '_tool'"
    );
    index.publish(&Release::server("small", "1.0", &code));
    let python = Ran::of(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]));
    let bin = install_at_home(&workspace, python.exits(0).stdout.trim().as_ref(), "python3");
    let mut command = package_command(&workspace, "pypi:small", &at);
    run(finding_first(&bin, command.envs(index.variables()))).exits(0).says("hello_tool");
    assert!(workspace.read("out/program").ends_with("runtime/bin/python3"));
}
