//! Output formats, the commands that read a saved report, and the terminal.

mod browser;
mod commands;
mod outcome;
mod outputs;
mod readers;
mod serve;
mod services;
#[cfg(unix)]
mod terminal;

use serde_json::{Value, json};

use crate::{
    support::Workspace,
    test_server::{TestServer, tool},
};

/// Markup and controls of every format, with `probe` wherever it would take effect.
const HOSTILE: &str = "<script>probe()</script><img src=x onerror=probe()> \" ' & \
    [probe](https://probe.example) ![i](x) **probe** | `` @probe www.probe.example \
    \x1b[2J\x1b]0;probe\x07 \u{9b}31m \0 ]]> \u{202e} \u{ffff}\r\n# probe\n\n</details>";

/// A server with one major failure, `protocol.origin`.
fn faulty() -> TestServer {
    TestServer::http(json!({"faults": ["accepts_any_origin"]}))
}

fn hostile_script() -> Value {
    let mut named = tool(HOSTILE);
    named["description"] = HOSTILE.into();
    json!({
        "serverInfo": {"name": HOSTILE, "version": HOSTILE},
        "instructions": HOSTILE,
        "tools": [named, tool("plain"), {"name": "bare", "inputSchema": {"type": "object"}}],
        "behaviour": {HOSTILE: {"error": {"code": -32603, "message": HOSTILE}}, "plain": {"text": HOSTILE}},
    })
}

/// Checks a server into `out/`, whatever the verdict.
fn reported(server: &TestServer, flags: &[&str]) -> Workspace {
    let workspace = Workspace::new();
    let args = [&["check", "--exit-zero", "--report-dir", "out"], flags].concat();
    workspace.run(server.args(&args)).exits(0);
    workspace
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn parsed_lines(text: &str) -> Vec<Value> {
    text.lines().map(parsed).collect()
}
