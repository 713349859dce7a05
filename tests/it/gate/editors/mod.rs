//! `wrap`, `unwrap` and `doctor --check`, in a home of their own with the project `work` in it.

mod check;
mod packages;
mod shipped;
mod wrap;

use std::{fs, process::Command};

use super::*;

const WRAP: &str = "wrap --approvals ../approvals --key ../ci.pub";
const CURSOR: &str = ".cursor/mcp.json";

struct Laptop {
    home: Workspace,
}

impl Laptop {
    fn new() -> Self {
        let home = Workspace::new();
        KEYS.iter().for_each(|(name, pem)| _ = home.write(name, pem));
        ["work", "approvals"].iter().for_each(|name| fs::create_dir(home.path(name)).unwrap());
        Self { home }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.home.command(line.split_whitespace());
        command.current_dir(self.home.path("work"));
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// The `servers` of a command's JSON.
    #[track_caller]
    fn rows(&self, line: &str, code: i32) -> Vec<Value> {
        let ran = self.run(&format!("{line} --output json")).exits(code);
        assert!(!format!("{ran:?}").contains("planted"), "{ran:?}");
        ran.json()["servers"].as_array().unwrap().clone()
    }

    #[track_caller]
    fn approve(&self, name: &str, server: &TestServer, flags: &str) {
        let line = format!(
            "approve --samples 1 --yes --key ci.key --bundle approvals/{name}.json {flags}"
        );
        self.home.run(server.args(&Vec::from_iter(line.split_whitespace()))).exits(0);
    }

    fn configure(&self, file: &str, servers: Value) {
        self.home.write(file, format!("{:#}\n", json!({"mcpServers": servers})));
    }

    fn entry(&self, name: &str) -> Value {
        serde_json::from_str::<Value>(&self.home.read(CURSOR)).unwrap()["mcpServers"][name].take()
    }

    fn edit(&self, change: impl FnOnce(&mut Value)) {
        let mut file: Value = serde_json::from_str(&self.home.read(CURSOR)).unwrap();
        change(&mut file["mcpServers"]);
        self.configure(CURSOR, file["mcpServers"].take());
    }

    /// Starts one of Cursor's entries as an editor does, with a bare `PATH`, and lists its tools.
    fn tools_through(&self, name: &str) -> Ran {
        let entry = self.entry(name);
        let mut command = self.command("tools --output json --stdio-set PATH=/nowhere");
        for (name, value) in entry["env"].as_object().unwrap() {
            command.arg(format!("--stdio-set={name}={}", value.as_str().unwrap()));
        }
        let words = [&entry["command"]].into_iter().chain(entry["args"].as_array().unwrap());
        Ran::of(command.arg("--").args(words.map(|word| word.as_str().unwrap())))
    }
}

fn entry_of(server: &TestServer) -> Value {
    let (program, arguments) = server.command().split_first().unwrap();
    json!({"command": program, "args": arguments})
}

fn column(rows: &[Value], member: &str) -> String {
    Vec::from_iter(rows.iter().map(|row| row[member].to_string().replace('"', ""))).join(" ")
}
