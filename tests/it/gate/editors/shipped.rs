//! Our own npm packages, wheel and archive, on a machine with no Rust.
#![cfg(target_os = "linux")]

use std::{env::consts::ARCH, path::Path};

use super::*;
use crate::support::{BINARY, installed, project};

impl Laptop {
    /// A line for a shell that has Node, uv and the system's programs, and no network.
    fn shell(&self, line: &str) -> Ran {
        let [node, uv] = ["node/bin", "uv/bin"].map(|it| installed(it).display().to_string());
        let mut shell = Command::new("unshare");
        shell.args(["--map-root-user", "--net", "sh", "-ec", line]).env_clear();
        shell.current_dir(self.home.path("work")).env("HOME", self.home.path(""));
        shell.env("PATH", format!("{node}:{uv}:/usr/bin:/usr/sbin:/bin"));
        shell.env("PYTHON", installed("wheel/bin/python")).env("UV_OFFLINE", "1");
        Ran::of(shell.env("npm_config_offline", "true").env("npm_config_yes", "true"))
    }
}

#[test]
#[ignore = "needs npm, wheel and uv"]
fn each_package_runs_the_demo_and_what_a_runner_wrapped_outlives_its_cache() {
    let (laptop, server) = (Laptop::new(), TestServer::stdio(json!({})));
    let pack = format!("'{}' ../dist", project("scripts/package").display());
    laptop.shell(&format!("{pack}; {pack} {ARCH}-unknown-linux-gnu '{BINARY}'")).exits(0);

    for (install, program) in [
        ("npm install --prefix npm ../dist/*.tgz", "npm/node_modules/.bin/mcpvouch"),
        (
            "$PYTHON -m venv venv; venv/bin/pip install --no-index ../dist/*.whl",
            "venv/bin/mcpvouch",
        ),
        ("tar xzf ../dist/*.tar.gz", "./mcpvouch-v*/mcpvouch"),
    ] {
        let demo = format!("! command -v cargo; {install}; ip link set lo up; {program} demo");
        laptop.shell(&demo).exits(0).says("gates met");
        laptop.shell(&format!("{program} check -- {program} demo --serve --faulty")).exits(2);
    }
    let without_binary = "rm -r npm/node_modules/@mcpvouch; npm/node_modules/.bin/mcpvouch demo";
    laptop.shell(without_binary).exits(1).says("optional dependencies");

    laptop.approve("notes", &server, "");
    for runner in [
        "npx $(printf ' --package %s' ../dist/*.tgz) --",
        "uvx --python $PYTHON --from ../dist/*.whl",
    ] {
        laptop.configure(CURSOR, json!({"notes": entry_of(&server)}));
        let copy = laptop.home.path(".local/share/mcpvouch/bin/mcpvouch");
        laptop.shell(&format!("{runner} mcpvouch {WRAP} --dry-run")).exits(0);
        assert!(!copy.exists());
        laptop
            .shell(&format!("{runner} mcpvouch {WRAP}; rm -rf ~/.npm ~/.cache"))
            .exits(0)
            .says("a copy");
        assert_eq!(Path::new(laptop.entry("notes")["command"].as_str().unwrap()), copy);
        laptop.tools_through("notes").exits(0).says("echo");
        fs::remove_file(copy).unwrap();
    }

    let settings = "export npm_config_prefix=~/global UV_PYTHON=$PYTHON";
    let programs = "~/global/bin/mcpvouch ~/.local/bin/mcpvouch ./mcpvouch-v*/mcpvouch";
    let script = crate::product::readme::Readme::read().installs;
    let each_runs = format!("for program in {programs}; do $program --version; done");
    laptop.shell(&format!("cd ../dist; {settings}\n{script}{each_runs}")).exits(0);
}
