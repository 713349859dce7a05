//! The README's commands, as they are written.

use std::{env, fs, path::Path, process::Command};

use regex::Regex;
use serde_json::{Value, json};

use super::manual::blocks;
use crate::{
    images::real::set_up_podman,
    support::{BINARY, Ran, Workspace, installed, project},
};

/// Every shell block is in one of these, so none goes untested.
#[derive(Default)]
pub(crate) struct Readme {
    /// Of our own packages, which `gate::editors::shipped` builds and then runs this on.
    pub(crate) installs: String,
    builds: String,
    uses: String,
}

impl Readme {
    pub(crate) fn read() -> Self {
        let mut readme = Self::default();
        for block in blocks("README.md") {
            let kind = match block.split(' ').next().unwrap() {
                "npm" => &mut readme.installs,
                "cargo" => &mut readme.builds,
                _ => &mut readme.uses,
            };
            kind.push_str(&block);
        }
        readme
    }
}

/// Each would build the project again, so it is held to the script that runs it in CI.
#[test]
fn its_cargo_commands_are_those_that_ci_runs() {
    let has = |file: &str, pattern: &str| {
        let text = fs::read_to_string(project(file)).unwrap();
        assert!(
            Regex::new(&format!("(?m)^[^#\n]*{pattern}")).unwrap().is_match(&text),
            "{pattern}"
        );
    };
    let builds = Readme::read().builds;
    let commands = Vec::from_iter(builds.lines().map(|it| it.split('#').next().unwrap().trim()));
    assert_eq!(
        commands,
        ["cargo run --release -- demo", "cargo test", "cargo install --locked --path ."]
    );
    has("Cargo.toml", r#"default-run = "mcpvouch""#);
    has("scripts/install-test", "bin/mcpvouch demo");
    has(".ci/run", "cargo test( --locked)?$");
    has(".ci/run", "scripts/install-test");
    has("scripts/install-test", "cargo install --locked ");
    has("scripts/install-test", "install_and_demo archive --path ");
}

/// Makes `registry.example` a registry on loopback that holds the README's image: Node, and the
/// reference server for notes.
const REGISTRY: &str = r#"
ip link set lo up
echo '127.0.0.1 localhost registry.example' >hosts && mount --bind hosts /etc/hosts
docker-registry serve registry.yaml >registry.log 2>&1 &
node=$(command -v node)
cp --parents --dereference $(ldd "$node" | grep -o '/[^ ]*') "$node" fetched
tar -c -C fetched . | gzip -1 >layer.tgz
crane append --oci-empty-base -f layer.tgz -t registry.example/team/bare
crane mutate registry.example/team/bare --set-platform "$PLATFORM" -t registry.example/team/notes:1.2 \
  --entrypoint "$node,/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
mkdir work && cd work
"#;

/// Puts the packages into the home's npm cache, from this machine's registry, and runs none of them.
fn fetch(home: &Workspace, packages: &[&str]) {
    let npm = || {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = [installed("node/bin")].into_iter().chain(env::split_paths(&inherited));
        let mut npm = Command::new("npm");
        npm.env("PATH", env::join_paths(path).unwrap()).env("npm_config_cache", home.path(".npm"));
        npm.current_dir(home.path(""));
        npm
    };
    let install = "install --ignore-scripts --no-audit --no-fund --prefix fetched";
    Ran::of(npm().args(install.split(' ')).args(packages)).exits(0);
    // mcpvouch downloads with `npm pack`, whose form of the metadata is cached apart.
    let lock: Value = serde_json::from_str(&home.read("fetched/package-lock.json")).unwrap();
    let releases = lock["packages"].as_object().unwrap().iter().filter_map(|(path, package)| {
        Some(format!("{}@{}", path.rsplit_once("node_modules/")?.1, package["version"].as_str()?))
    });
    Ran::of(npm().args(["cache", "add", "--ignore-scripts"]).args(releases)).exits(0);
    let registry = Ran::of(npm().args(["config", "get", "registry"])).exits(0).stdout;
    home.write(".npmrc", format!("offline=true\nignore-scripts=true\nregistry={registry}"));
}

/// The commands run in namespaces of their own, so the servers have no network and nothing outlives
/// the test.
#[test]
#[ignore = "needs npm and its registry, podman, crane and docker-registry"]
fn it_approves_a_package_guards_an_editor_and_gates_an_image() {
    let (home, script) = (Workspace::new(), Readme::read().uses);
    let package = Regex::new(r"@modelcontextprotocol/\S+").unwrap();
    fetch(&home, &Vec::from_iter(package.find_iter(&script).map(|it| it.as_str())));
    let files = json!([
        "-y",
        "@modelcontextprotocol/server-filesystem",
        home.path("work/notes").to_str().unwrap()
    ]);
    let servers = json!({"mcpServers": {"files": {"command": "npx", "args": files}}});
    home.write(".cursor/mcp.json", servers.to_string());

    let tls = rcgen::generate_simple_self_signed(["registry.example".to_owned()]).unwrap();
    let certificate = home.write("registry.pem", tls.cert.pem());
    let key = home.write("registry.key", tls.signing_key.serialize_pem());
    let http = json!({"addr": "127.0.0.1:443", "tls": {"certificate": certificate, "key": key}});
    let storage = json!({"filesystem": {"rootdirectory": home.path("registry")}});
    home.write(
        "registry.yaml",
        json!({"version": "0.1", "storage": storage, "http": http}).to_string(),
    );

    let [node, containers] = ["node/bin", "containers/bin"].map(installed);
    let ours = Path::new(BINARY).parent().unwrap();
    let path = [ours, &node, &containers]
        .into_iter()
        .chain(["/usr/bin", "/usr/sbin", "/bin"].map(Path::new));
    let mut shell = Command::new("unshare");
    shell.args([
        "--net",
        "--pid",
        "--mount-proc",
        "--kill-child",
        "bash",
        "-euo",
        "pipefail",
        "-c",
    ]);
    shell.arg(format!("{REGISTRY}{script}")).current_dir(home.path("")).env_clear();
    shell.env("PATH", env::join_paths(path).unwrap()).env("HOME", home.path(""));
    shell.env("SSL_CERT_FILE", certificate).envs(set_up_podman(&home));
    shell.env("PLATFORM", mcpvouch::image::Platform::host().to_string());
    let ran = Ran::of(shell.env("MCPVOUCH_KEY_PASSWORD", "a password")).exits(0);

    let ran = ran.says("1 ok, 1 guarded").says("Deploy    registry.example/team/notes@sha256:");
    ran.says("attached the bundle to registry.example/team/notes@sha256:");
    assert!(home.read(".cursor/mcp.json").contains("approvals/files.json"));
    assert!(home.read("work/bom.cdx.json").contains("pkg:npm/%40modelcontextprotocol/sdk@"));
}
