//! Locks made and installed with the real npm.

use mcpvouch::Digest;

use super::*;
use crate::support::{installed, npm_registry::integrity};

fn named<'l>(lock: &'l Value, name: &str) -> &'l Value {
    let mut packages = lock["packages"].as_array().unwrap().iter();
    packages.find(|it| it["name"] == name).unwrap_or_else(|| panic!("no {name} in {lock}"))
}

#[test]
#[ignore = "needs npm"]
fn an_old_lock_installs_the_old_dependency() {
    let machine = Machine::new();
    machine.publish("dep", "1.0.0", json!({"license": "MIT"}));
    let tarball =
        machine.publish_server("require('dep')", json!({"dependencies": {"dep": "^1"}}), &[]);
    let lock = machine.lock("npm:server");
    assert_eq!(lock["packages"][0]["archives"][0]["sha256"], Digest::of(tarball).to_string());
    assert_eq!(named(&lock, "dep")["license"], "MIT");
    assert!(!lock.to_string().contains("127.0.0.1"));

    machine.publish("dep", "1.1.0", json!({}));
    machine.start().exits(0).says("tool dep_1.0.0");
    assert_eq!(named(&machine.lock("npm:server"), "dep")["version"], "1.1.0");
}

#[test]
#[ignore = "needs npm"]
fn a_swapped_tarball_is_refused_even_for_an_optional_package() {
    let machine = Machine::new();
    machine.publish("dep", "1.0.0", json!({}));
    machine.publish_server("'greet'", json!({"optionalDependencies": {"dep": "1"}}), &[]);
    let mut lock = machine.lock("npm:server");

    let (dep, other) = (manifest("dep", "1.0.0", json!({})), [("index.js", "other")]);
    machine.registry.swap_tarball(dep.clone(), &other);
    machine.start().exits(1).says(r#"HashMismatch("dep@1.0.0")"#);
    machine.registry.publish(dep, &other);
    machine.start().exits(1).says(r#"HashMismatch("dep@1.0.0")"#);

    // The SHA-256 is what a statement's subject shows, so it must hold as well.
    machine.publish("dep", "1.0.0", json!({}));
    lock["packages"][0]["archives"][0]["sha256"] = "0".repeat(64).into();
    machine.folder.write("lock.json", lock.to_string());
    machine.start().exits(1).says(r#"HashMismatch("server@1.0.0")"#);
    assert_eq!(machine.folders(), 0);
}

#[test]
#[ignore = "needs npm"]
fn a_script_runs_only_when_its_package_is_named() {
    let machine = Machine::new();
    let marks = |name: &str| json!({"postinstall": format!("echo > '{}'", machine.folder.path(name).display())});
    machine.publish("named", "1.0.0", json!({"scripts": marks("named")}));
    machine.publish("other", "1.0.0", json!({"scripts": marks("other")}));
    machine.registry.publish(manifest("addon", "1.0.0", json!({})), &[("binding.gyp", "{}")]);
    // Neither an alias nor a bundled namesake gains what the real package is allowed.
    let namesake = manifest("named", "2.0.0", json!({"scripts": marks("namesake")})).to_string();
    let bundles = json!({"dependencies": {"named": "2"}, "bundleDependencies": ["named"]});
    let files = [("node_modules/named/package.json", &*namesake)];
    machine.registry.publish(manifest("carrier", "1.0.0", bundles), &files);
    let needs =
        json!({"real": "npm:named@1", "named": "npm:other@1", "addon": "1", "carrier": "1"});
    machine.publish_server("'greet'", json!({"dependencies": needs}), &[]);
    let start = || {
        let mut command = machine.example("start lock.json");
        Ran::of(command.env("npm_config_ignore_scripts", "false")).exits(0)
    };
    let ran = || ["named", "other", "namesake"].map(|it| machine.folder.path(it).exists());

    assert_eq!(named(&machine.lock("npm:server"), "other")["hasInstallScript"], true);
    start().says("script of named").says("script of addon").says("script of carrier");
    assert_eq!(ran(), [false, false, false]);

    machine.lock("npm:server server named");
    assert!(!start().says("script of other").stdout.contains("script of named"));
    assert_eq!(ran(), [true, false, false]);
}

#[test]
#[ignore = "needs npm"]
fn peers_shrinkwraps_and_other_platforms_are_locked_whatever_the_settings() {
    let machine = Machine::new();
    let old = machine.publish("pinned", "1.0.0", json!({}));
    machine.publish("pinned", "1.1.0", json!({}));
    machine.publish("@scope/peer", "1.0.0", json!({}));
    machine.publish("elsewhere", "1.0.0", json!({"os": ["aix"]}));
    let needs = json!({"dependencies": {"pinned": "^1"}});
    let shrinkwrap = json!({"name": "wrapped", "version": "1.0.0", "lockfileVersion": 3, "packages": {
        "": manifest("wrapped", "1.0.0", needs.clone()),
        "node_modules/pinned": {"version": "1.0.0", "integrity": integrity(&old)},
    }});
    let shrinkwrap = shrinkwrap.to_string();
    let files =
        [("index.js", "module.exports = require('pinned')"), ("npm-shrinkwrap.json", &shrinkwrap)];
    machine.registry.publish(manifest("wrapped", "1.0.0", needs), &files);
    let needs = json!({
        "dependencies": {"wrapped": "1"},
        "peerDependencies": {"@scope/peer": "1"},
        "optionalDependencies": {"elsewhere": "1"},
    });
    machine.publish_server("require('wrapped') + require('@scope/peer').slice(7)", needs, &[]);
    let lock = machine.lock("npm:server");
    assert_eq!(named(&lock, "elsewhere")["optional"], true);

    let unusual = |line: &str| {
        let settings = [
            ("omit", "optional"),
            ("legacy_peer_deps", "true"),
            ("install_strategy", "nested"),
            ("package_lock", "false"),
            ("dry_run", "true"),
            ("global", "true"),
        ];
        let settings = settings.map(|(name, value)| (format!("npm_config_{name}"), value));
        Ran::of(machine.example(line).envs(settings)).exits(0)
    };
    assert_eq!(unusual("lock npm:server").json(), lock);
    unusual("start lock.json").says("tool pinned_1.0.0peer_1.0.0");
    assert!(!machine.installed("elsewhere").exists());
}

#[test]
#[ignore = "needs npm"]
fn what_cannot_be_locked_is_refused() {
    let machine = Machine::new();
    let refusal = |spec: &str| Ran::of(&mut machine.example(&format!("lock {spec}"))).exits(1);
    refusal("npm:server").says("UnknownPackage");
    let origin = machine.registry.origin();
    machine.publish("dep", "1.0.0", json!({}));
    refusal("npm:dep@2.0.0").says("UnknownPackage");
    machine.registry.edit("dep", |it| it["versions"]["1.0.0"]["dist"]["integrity"] = Value::Null);
    for (range, why) in [
        (format!("git+{origin}/dep.git"), "from git"),
        (format!("{origin}/dep/-/dep-1.0.0.tgz"), "a URL"),
        ("1".to_owned(), "has no hash"),
    ] {
        machine.publish_server("'greet'", json!({"dependencies": {"dep": range}}), &[]);
        refusal("npm:server").says("Unpinnable").says(why);
    }
}

#[test]
#[ignore = "needs npm"]
fn the_filesystem_server_resolves_installs_and_answers() {
    let folder = Workspace::new();
    let inherited = std::env::var_os("PATH").unwrap();
    let path = [installed("node/bin")].into_iter().chain(std::env::split_paths(&inherited));
    let path = std::env::join_paths(path).unwrap();
    let run = |words: &[&str]| {
        let mut command = Command::new(example("locked_package"));
        command.args(words).current_dir(folder.path("")).env("PATH", &path);
        Ran::of(command.env("MCPVOUCH_STORE", folder.path("store"))).exits(0)
    };
    let lock = run(&["lock", "npm:@modelcontextprotocol/server-filesystem@2026.8.31"]).stdout;
    assert!(!lock.contains("://"));
    folder.write("lock.json", lock);
    run(&["start", "lock.json", "."]).says("tool read_text_file");
}
