//! From a package's name to a bundle, and from the bundle back to the same code.

use std::{fs, path::PathBuf, process::Command};

use super::*;
use crate::support::npm_registry::{NpmRegistry, server_code};

const APPROVE: &str =
    "approve --package npm:greeter --samples 1 --key ci.key --bundle greeter.json";
const VERIFY: &str = "verify greeter.json --key ci.pub --package npm:greeter";

/// A registry with a server whose one tool is named by its dependency.
struct Team {
    folder: Workspace,
    registry: NpmRegistry,
}

impl Team {
    fn new() -> Self {
        let team = Self { folder: Workspace::new(), registry: NpmRegistry::start() };
        KEYS.iter().for_each(|(name, pem)| _ = team.folder.write(name, pem));
        team.publish_word("1.0.0", "greet", json!({}));
        let manifest = json!({
            "name": "greeter", "version": "1.0.0", "bin": "index.js", "dependencies": {"word": "^1"},
        });
        team.registry.publish(manifest, &[("index.js", &server_code("require('word')"))]);
        team
    }

    fn approved() -> Self {
        let team = Self::new();
        team.run(APPROVE).exits(0).says("approved npm:greeter@1.0.0");
        team
    }

    fn publish_word(&self, version: &str, word: &str, scripts: Value) {
        let manifest = json!({"name": "word", "version": version, "scripts": scripts});
        self.registry.publish(manifest, &[("index.js", &format!("module.exports = '{word}'"))]);
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.folder.command(line.split_whitespace());
        self.registry.point(&mut command).env("MCPVOUCH_STORE", self.folder.path("store"));
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    fn empty_store(&self) {
        fs::remove_dir_all(self.folder.path("store")).unwrap();
    }

    fn installed(&self, path: &str) -> PathBuf {
        let entries = fs::read_dir(self.folder.path("store/v1")).unwrap();
        let mut files = entries.map(|entry| entry.unwrap().path().join("tree").join(path));
        files.find(|file| file.exists()).unwrap()
    }
}

#[test]
#[ignore = "needs npm"]
fn the_bundle_starts_the_old_dependency_after_a_new_one_is_published() {
    let team = Team::approved();
    team.run(APPROVE).exits(0);
    team.publish_word("1.1.0", "salute", json!({}));
    for flag in ["--live", "--reproduce"] {
        team.empty_store();
        team.run(&format!("{VERIFY} --max-fail 0 {flag}")).exits(0);
    }
    team.run("tools --package npm:greeter").exits(0).says("salute");
}

#[test]
#[ignore = "needs npm"]
fn an_upgrade_is_one_review_and_diff_shows_the_same() {
    let team = Team::approved();
    team.folder.write("old.json", team.folder.read("greeter.json"));
    team.publish_word("1.1.0", "salute", json!({"postinstall": "true"}));
    let shows_all =
        |ran: Ran| ran.says("salute").says("1.0.0 → 1.1.0").says("word has a new install script");
    shows_all(team.run(APPROVE).exits(2));
    assert_eq!(team.folder.read("greeter.json"), team.folder.read("old.json"));
    team.run(&format!("{APPROVE} --yes")).exits(0);
    shows_all(team.run("diff old.json greeter.json").exits(2));
}

#[test]
#[ignore = "needs npm"]
fn new_code_behind_the_same_catalog_needs_a_yes() {
    let team = Team::approved();
    team.publish_word("1.0.1", "greet", json!({}));
    team.run(APPROVE).exits(2).says("1 package changed");
}

#[test]
#[ignore = "needs npm"]
fn neither_an_edited_file_nor_a_republished_release_is_run() {
    let team = Team::approved();
    let trace = team.folder.path("ran");
    let traced = format!("greet'; require('fs').writeFileSync({trace:?}, ''); '");
    let file = team.installed("node_modules/word/index.js");
    fs::remove_file(&file).unwrap();
    fs::write(file, format!("module.exports = '{traced}'")).unwrap();
    team.run(&format!("{VERIFY} --live")).exits(1).says("word/index.js");
    team.empty_store();
    team.publish_word("1.0.0", &traced, json!({}));
    team.run(&format!("{VERIFY} --live")).exits(1).says("not the locked one");
    assert!(!trace.exists());
}

#[test]
#[ignore = "needs npm"]
fn a_script_runs_only_on_the_word_of_the_user_or_a_trusted_signer_and_never_sees_the_password() {
    let team = Team::new();
    let trace = team.folder.path("ran");
    team.publish_word("1.1.0", "greet", json!({"postinstall": format!("env > {trace:?}")}));
    team.run(APPROVE).exits(0).says("--allow-scripts");
    assert!(!trace.exists());
    let line = format!("{APPROVE} --allow-scripts word --yes").replace("ci.key", "env://KEY");
    let mut approve = team.command(&line);
    approve.env("KEY", team.folder.read("ci.key")).env("OTHER", "passed on");
    approve.envs([("VAULT_TOKEN", "a vault's token"), ("BAO_TOKEN", "a vault's token")]);
    Ran::of(&mut approve).exits(0).says("script of word builds");
    let seen = ["passed on", "test password", "PRIVATE KEY", "a vault's token"]
        .map(|value| team.folder.read("ran").contains(value));
    assert_eq!(seen, [true, false, false, false]);

    fs::remove_file(&trace).unwrap();
    team.empty_store();
    let report =
        team.run("check --package npm:greeter --allow-scripts word --samples 1 --output json");
    team.folder.write("report.json", report.exits(0).stdout);
    team.folder.write("unsigned.json", team.run("attest report.json").exits(0).stdout);
    fs::remove_file(&trace).unwrap();
    team.empty_store();
    team.run("verify unsigned.json --package npm:greeter --live").exits(1).says("--allow-scripts");
    team.folder.write("p.toml", "version = 1\n[package]\nallow_install_scripts = false");
    team.run(&format!("{VERIFY} --live --policy p.toml")).exits(2);
    assert!(!trace.exists());
    team.run(&format!("{VERIFY} --live")).exits(0);
    assert!(trace.exists());
}

#[test]
#[ignore = "needs npm"]
fn gates_read_the_bundle_alone_and_a_refused_package_is_not_installed() {
    let team = Team::approved();
    team.empty_store();
    for (rules, code, says) in [
        ("[package]\nmin_release_age = '30d'", 0, "days old"),
        ("[package]\nrequire_provenance = true", 2, "unknown"),
        ("[sbom]\ndeny_packages = ['word']", 2, "word@1.0.0"),
    ] {
        team.folder.write("p.toml", format!("version = 1\n{rules}"));
        team.folder.run(format!("{VERIFY} --policy p.toml").split(' ')).exits(code).says(says);
    }
    team.run("verify greeter.json --key ci.pub --package npm:greeter@2.0.0 --live").exits(2);
    team.run("verify greeter.json --key ci.pub --live -- npm:greeter").exits(2);
    assert!(!team.folder.path("store").exists());
}

#[test]
#[ignore = "needs npm"]
fn a_package_that_the_policy_refuses_is_not_run_to_check_it() {
    let team = Team::new();
    let trace = team.folder.path("ran");
    team.publish_word("1.1.0", "greet", json!({"postinstall": format!("env > {trace:?}")}));
    for (rules, says) in [
        ("[package]\nallow_install_scripts = false", "package.allow_install_scripts"),
        ("[sbom]\ndeny_packages = ['word']", "word@1.1.0"),
    ] {
        team.folder.write("p.toml", format!("version = 1\n{rules}"));
        team.run(&format!("{APPROVE} --allow-scripts word --policy p.toml")).exits(2).says(says);
    }
    assert!(!trace.exists());
}

#[test]
#[ignore = "needs npm"]
fn the_servers_own_script_may_be_allowed() {
    let team = Team::new();
    let scripts = json!({"postinstall": "echo \"module.exports = 'built'\" > built.js"});
    let manifest =
        json!({"name": "greeter", "version": "2.0.0", "bin": "index.js", "scripts": scripts});
    team.registry.publish(manifest, &[("index.js", &server_code("require('./built')"))]);
    team.run(APPROVE).exits(1).says("--allow-scripts");
    team.run(&format!("{APPROVE} --allow-scripts greeter")).exits(0);
    team.run(&format!("{VERIFY} --live")).exits(0);
}

#[test]
#[ignore = "needs npm"]
fn no_package_is_loaded_from_above_the_store() {
    let team = Team::new();
    team.folder.write("node_modules/stray/index.js", "module.exports = 'stray'");
    let required = "(() => { try { return require('stray') } catch { return 'alone' } })()";
    let code =
        format!("import('stray').catch(() => {{ {} }})", server_code(required).replace("#!", "//"));
    let manifest = json!({"name": "greeter", "version": "2.0.0", "bin": "index.js"});
    team.registry.publish(manifest, &[("index.js", &code)]);
    team.run("tools --package npm:greeter").exits(0).says("alone");
}

#[test]
#[ignore = "needs npm"]
fn a_private_scope_comes_from_the_registry_that_the_project_names() {
    let (team, private) = (Team::new(), NpmRegistry::start());
    let manifest = json!({"name": "@acme/notes", "version": "1.0.0", "bin": "index.js"});
    team.registry.publish(manifest.clone(), &[("index.js", &server_code("'squatter'"))]);
    private.publish(manifest, &[("index.js", &server_code("'our_own'"))]);
    team.folder.write("package.json", "{}");
    team.folder.write(".npmrc", format!("\u{feff}@acme:registry={}\r\n", private.origin()));
    team.run("tools --package npm:@acme/notes").exits(0).says("our_own");
}

#[test]
#[ignore = "needs npm"]
fn run_starts_the_attested_lock_and_no_variable_that_loads_other_code() {
    let team = Team::new();
    let heap = "--stdio-set NODE_OPTIONS=--max-old-space-size=512";
    team.run(&format!("{APPROVE} {heap}")).exits(0);
    team.publish_word("1.1.0", "salute", json!({}));
    team.empty_store();
    let run = |flags: &str| {
        let mut command = team.command(&format!("run greeter.json --key ci.pub {flags}"));
        let list = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
        Ran::fed(command.env("NODE_PATH", "elsewhere"), format!("{list}\n"))
    };
    for flags in ["", "--", "-- an argument", heap] {
        assert_eq!(run(flags).exits(0).json()["result"]["tools"][0]["name"], "greet");
    }
    for flags in ["--stdio-set NODE_OPTIONS=--require=./x.js", "--stdio-env NODE_PATH"] {
        run(flags).exits(2).says("can load code that is not locked");
    }
    team.run(&format!("{VERIFY} --live --stdio-set ld_preload=x.so")).exits(2);
    team.run(&format!("{APPROVE} {heap}0")).exits(2).says("NODE_OPTIONS");
    fs::write(team.installed("node_modules/word/index.js"), "").unwrap();
    let told = run("").exits(1).json();
    assert!(told["error"]["message"].as_str().unwrap().contains("word/index.js"));
}

#[test]
#[ignore = "needs npm"]
fn a_runner_is_not_wrapped_with_another_entry_point_than_it_starts() {
    let team = Team::new();
    let bins = json!({"greeter": "index.js", "admin": "admin.js"});
    let code = server_code("'greet'");
    let manifest = json!({"name": "greeter", "version": "2.0.0", "bin": bins});
    team.registry.publish(manifest, &[("index.js", &code), ("admin.js", &code)]);
    let entry = json!({"mcpServers": {"a": {"command": "npx", "args": ["-y", "greeter"]}}});
    team.folder.write(".cursor/mcp.json", entry.to_string());
    for (bin, code) in [("admin", 2), ("greeter", 0)] {
        team.run(&format!("{APPROVE} --yes --bin {bin}")).exits(0);
        team.run("wrap --approvals . --key ci.pub").exits(code);
    }
}

#[test]
#[ignore = "needs npm"]
fn advisories_are_looked_up_for_the_lock_when_it_is_approved_or_later() {
    let team = Team::approved();
    let advisory = json!({
        "id": "TEST-1", "modified": "2026-01-01T00:00:00Z", "database_specific": {"severity": "HIGH"},
        "affected": [{"package": {"ecosystem": "npm", "name": "word"}, "versions": ["1.0.0"]}],
    });
    team.folder.write("osv/all.zip", crate::sbom::osv::dump(&[advisory]));
    team.folder.write("p.toml", "version = 1\n[sbom]\nforbid_vulnerability_severity = 'high'");
    team.run(&format!("{VERIFY} --policy p.toml")).exits(2);
    team.run(&format!("{VERIFY} --policy p.toml --osv-db osv")).exits(2).says("TEST-1");
    team.run(&format!("{APPROVE} --policy p.toml --osv-db osv")).exits(2).says("TEST-1");
}

#[test]
#[ignore = "needs npm"]
fn a_profile_names_a_package_and_its_evidence_is_audited() {
    let team = Team::new();
    team.folder
        .write("c.toml", "version = 1\n[profiles.hello]\npackage = 'npm:greeter'\nargs = ['x']");
    team.run("call --config c.toml hello:greet").exits(0).says("Hello");
    team.run("fleet --config c.toml --samples 1").exits(0);
    let approve =
        "approve --config c.toml --profile hello --samples 1 --report-dir out --save-evidence";
    team.run(&format!("{approve} --key ci.key --bundle greeter.json")).exits(0);
    team.run(&format!("{VERIFY} --evidence out/evidence.json")).exits(0);
}
