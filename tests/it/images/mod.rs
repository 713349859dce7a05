//! Images: starting one, keeping bundles beside it, and gating it.
#![cfg(unix)]

mod engine;
mod gate;
pub(crate) mod real;
mod registry;

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use mcpvouch::image::Platform;
use serde_json::{Value, json};

use crate::{
    support::{Ran, Workspace, oci_registry::Registry},
    test_server::{self, tool},
};

/// Stands in for docker. An image is the test server, with the script that is named after its digest.
const ENGINE: &str = r#"#!/bin/sh
here=${0%/*}
echo "$*" >>"$here/engine.log"
for word; do case $word in *@sha256:*) digest=${word#*@} ;; esac; done
case $1 in
  image) test -e "$here/$digest.pulled" ;;
  pull) test -e "$here/$digest.json" && : >"$here/$digest.pulled" || { echo "manifest unknown" >&2; exit 1; } ;;
  run) env >"$here/engine.env"; exec "$here/test-server" scripted stdio "$here/$digest.json" ;;
esac
"#;

/// A registry, an engine, and a folder with the keys `ci` and `other`.
pub(crate) struct Cluster {
    pub(crate) folder: Workspace,
    pub(crate) registry: Registry,
}

impl Cluster {
    pub(crate) fn new(lists_referrers: bool) -> Self {
        let folder = crate::gate::with_keys();
        executable(&folder, "docker", ENGINE);
        std::os::unix::fs::symlink(test_server::program(), folder.path("test-server")).unwrap();
        Self { folder, registry: Registry::start(lists_referrers) }
    }

    /// An image for this machine, under a tag.
    pub(crate) fn push(&self, tag: &str, script: Value) -> Value {
        let image = self.build(tag, &Platform::host().architecture, script);
        self.registry.tag(tag, &image);
        image
    }

    fn build(&self, label: &str, architecture: &str, script: Value) -> Value {
        let image = self.registry.image(label, architecture, &[]);
        self.behave(&image, script);
        image
    }

    /// What the image does from now on.
    pub(crate) fn behave(&self, image: &Value, script: Value) {
        self.folder.write(&format!("{}.json", digest(image)), script.to_string());
    }

    /// `NAME@sha256:HEX`.
    pub(crate) fn pinned(&self, image: &Value) -> String {
        self.registry.name(&format!("@{}", digest(image)))
    }

    /// `REPO` in the line is the repository's name.
    fn command(&self, line: &str) -> Command {
        let mut command =
            self.folder.command(line.replace("REPO", &self.registry.name("")).split_whitespace());
        command.env("MCPVOUCH_ENGINE", self.folder.path("docker"));
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// Checks with these flags, and writes the statement to `NAME.json`.
    #[track_caller]
    fn attest(&self, name: &str, flags: &str) -> Value {
        let report =
            self.run(&format!("check --samples 1 --output json --exit-zero {flags}")).exits(0);
        self.folder.write("report.json", report.stdout);
        let statement = self.run("attest report.json").exits(0);
        self.folder.write(&format!("{name}.json"), &statement.stdout);
        statement.json()
    }

    /// Signs `NAME.json` into `NAME.KEY.json`, and attaches that.
    #[track_caller]
    fn attach(&self, name: &str, key: &str, tag: &str) -> String {
        let bundle = format!("{name}.{key}.json");
        self.run(&format!(
            "sign {name}.json --key {key}.key --bundle {bundle} --attach REPO:{tag}"
        ))
        .exits(0);
        self.folder.read(&bundle)
    }

    #[track_caller]
    fn approve(&self, tag: &str) {
        self.run(&format!("approve --samples 1 --image REPO:{tag} --key ci.key --attach")).exits(0);
    }

    fn gate(&self, tag: &str) -> Ran {
        self.run(&format!("verify oci://REPO:{tag} --key ci.pub --max-fail 0"))
    }

    fn engine_log(&self) -> String {
        fs::read_to_string(self.folder.path("engine.log")).unwrap_or_default()
    }
}

fn executable(folder: &Workspace, name: &str, script: &str) {
    fs::set_permissions(folder.write(name, script), fs::Permissions::from_mode(0o755)).unwrap();
}

fn digest(descriptor: &Value) -> &str {
    descriptor["digest"].as_str().unwrap()
}

/// Two tools with one name fail a check.
fn faulty() -> Value {
    json!({"tools": [tool("twin"), tool("twin")]})
}
