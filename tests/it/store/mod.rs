//! The store, through the library. npm takes its registry from the environment, so the library is
//! called in a child: the `locked_package` example.

mod npm;
mod upkeep;

use std::{fs, path::PathBuf, process::Command};

use serde_json::{Value, json};

use crate::{
    support::{
        Ran, Workspace,
        npm_registry::{NpmRegistry, server_code},
    },
    test_server::example,
};

struct Machine {
    folder: Workspace,
    registry: NpmRegistry,
}

impl Machine {
    fn new() -> Self {
        Self { folder: Workspace::new(), registry: NpmRegistry::start() }
    }

    /// Publishes `server`, whose tool's name is this expression, with more in its package.json.
    fn publish_server(&self, tool_name: &str, more: Value, files: &[(&str, &str)]) -> Vec<u8> {
        let mut manifest = manifest("server", "1.0.0", more);
        manifest["bin"] = json!({"server": "cli.js"});
        self.registry.publish(manifest, &[&[("cli.js", &*server_code(tool_name))], files].concat())
    }

    /// Publishes a package that exports `NAME_VERSION`.
    fn publish(&self, name: &str, version: &str, more: Value) -> Vec<u8> {
        let code = format!("module.exports = '{name}_{version}'");
        self.registry.publish(manifest(name, version, more), &[("index.js", &code)])
    }

    fn example(&self, line: &str) -> Command {
        let mut command = Command::new(example("locked_package"));
        command.args(line.split(' ')).current_dir(self.folder.path(""));
        self.registry.point(&mut command).env("MCPVOUCH_STORE", self.folder.path("store"));
        command
    }

    /// Resolves into lock.json.
    fn lock(&self, words: &str) -> Value {
        let ran = Ran::of(&mut self.example(&format!("lock {words}"))).exits(0);
        self.folder.write("lock.json", &ran.stdout);
        ran.json()
    }

    fn start(&self) -> Ran {
        Ran::of(&mut self.example("start lock.json"))
    }

    fn store(&self, action: &str) -> Vec<Value> {
        let mut command = self.folder.command(["store", action, "--output", "json"]);
        let ran = Ran::of(command.env("MCPVOUCH_STORE", self.folder.path("store"))).exits(0);
        ran.json()["packages"].as_array().unwrap().clone()
    }

    /// A path in `node_modules` of the only installation.
    fn installed(&self, path: &str) -> PathBuf {
        let [only] = &self.store("list")[..] else { panic!("not one installation") };
        PathBuf::from(only["folder"].as_str().unwrap()).join("tree/node_modules").join(path)
    }

    /// The folders of the store, whole or not.
    fn folders(&self) -> usize {
        let entries = fs::read_dir(self.folder.path("store/v1")).unwrap();
        entries.filter(|it| it.as_ref().unwrap().path().is_dir()).count()
    }
}

fn manifest(name: &str, version: &str, mut more: Value) -> Value {
    (more["name"], more["version"]) = (name.into(), version.into());
    more
}
