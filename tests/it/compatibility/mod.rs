//! Release 0.1.0, pinned: what it wrote, accepted and exported must keep working.
//!
//! testdata/release-0.1.0 was made by that release's binary, and is never written again.

mod command_line;
mod configuration;
mod environment;
mod formats;
mod json_fields;
mod library;
mod rust_api;
mod stored_files;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use crate::{
    support::{Ran, Workspace, project},
    test_server::{TestServer, program},
};

/// The commands that start the servers of the stored runs.
const GOOD_SERVER: &str = "test-server scripted stdio servers/good.json";
const CHANGED_SERVER: &str = "test-server scripted stdio servers/changed.json";

fn stored_path(name: &str) -> PathBuf {
    project("testdata/release-0.1.0").join(name)
}

fn stored(name: &str) -> Vec<u8> {
    fs::read(stored_path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn stored_json(name: &str) -> Value {
    serde_json::from_slice(&stored(name)).unwrap()
}

/// A server that is its own authorization server, and takes the token of `tokens.json`.
fn oauth_server() -> TestServer {
    TestServer::http(stored_json("servers/oauth.json"))
}

/// A workspace that holds a copy of the release's files.
fn with_stored_files() -> Workspace {
    fn copy(from: &Path, to: &Path) {
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let to = to.join(entry.file_name());
            if entry.path().is_dir() {
                copy(&entry.path(), &to);
            } else {
                fs::copy(entry.path(), to).unwrap();
            }
        }
    }
    let workspace = Workspace::new();
    copy(&stored_path(""), &workspace.path(""));
    workspace
}

/// `mcpvouch` with the words of this line. The stored files name `test-server` with no folder, so
/// it is put on `PATH`.
fn command(workspace: &Workspace, line: &str) -> Command {
    let examples = Path::new(&program()).parent().unwrap().to_owned();
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([examples].into_iter().chain(env::split_paths(&inherited)));
    let mut command = workspace.command(line.split_whitespace());
    command.env("PATH", path.unwrap());
    command
}

fn run(workspace: &Workspace, line: &str) -> Ran {
    Ran::of(&mut command(workspace, line))
}

/// Asserts that `now` holds all that `then` does. An object may have gained members.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                let Some(now) = now.get(key) else { panic!("{path}.{key} is gone") };
                assert_keeps(now, then, &format!("{path}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, (now, then)) in now.iter().zip(then).enumerate() {
                assert_keeps(now, then, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}
