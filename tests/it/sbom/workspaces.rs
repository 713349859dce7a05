//! One member of a monorepo. In each, `api` needs the member `core`, which needs `util`; `api`
//! develops with `lint`, `core` develops with `bench`, and `site` needs `view`.

use serde_json::{Value, json};

use super::components;
use crate::support::{Ran, Workspace};

const OUTSIDE: [&str; 4] = ["bench", "lint", "util", "view"];

fn members() -> [(&'static str, Value); 3] {
    [
        (
            "api",
            json!({"name": "api", "version": "1.0.0", "dependencies": {"core": "*"}, "devDependencies": {"lint": "1"}}),
        ),
        (
            "core",
            json!({"name": "core", "version": "1.0.0", "dependencies": {"util": "1"}, "devDependencies": {"bench": "1"}}),
        ),
        (
            "site",
            json!({"name": "site", "version": "1.0.0", "private": true, "dependencies": {"view": "1"}}),
        ),
    ]
}

fn npm() -> String {
    let mut packages = json!({"": {"name": "top"}});
    for (name, manifest) in members() {
        let folder = format!("packages/{name}");
        packages[format!("node_modules/{name}")] = json!({"link": true, "resolved": folder});
        packages[folder] = manifest;
    }
    for name in OUTSIDE {
        packages[format!("node_modules/{name}")] = json!({"version": "1.0.0"});
    }
    json!({"lockfileVersion": 3, "packages": packages}).to_string()
}

fn bun() -> String {
    let (mut workspaces, mut packages) = (json!({"": {"name": "top"}}), json!({}));
    for (name, manifest) in members() {
        workspaces[format!("packages/{name}")] = manifest;
        packages[name] = json!([format!("{name}@workspace:packages/{name}")]);
    }
    for name in OUTSIDE {
        packages[name] = json!([format!("{name}@1.0.0"), "", {}, ""]);
    }
    json!({"lockfileVersion": 1, "workspaces": workspaces, "packages": packages}).to_string()
}

fn pnpm() -> String {
    let each = |value| OUTSIDE.map(|name| format!("  {name}@1.0.0: {value}\n")).concat();
    format!(
        "lockfileVersion: '9.0'\nimporters:\n  .: {{}}
  packages/api: {{dependencies: {{core: {{version: 'link:../core'}}}}, devDependencies: {{lint: {{version: 1.0.0}}}}}}
  packages/core: {{dependencies: {{util: {{version: 1.0.0}}}}, devDependencies: {{bench: {{version: 1.0.0}}}}}}
  packages/site: {{dependencies: {{view: {{version: 1.0.0}}}}}}
packages:\n{}snapshots:\n{}",
        each("{resolution: {}}"),
        each("{}")
    )
}

fn yarn() -> String {
    let entry = |id: &str, needs: &str| {
        format!(
            "'{id}': {{version: 1.0.0, resolution: '{id}', linkType: hard, dependencies: {{{needs}}}}}\n"
        )
    };
    [
        "__metadata:\n  version: 8\n".to_owned(),
        entry("top@workspace:.", ""),
        entry("api@workspace:packages/api", "core: 'workspace:packages/core', lint: 'npm:1.0.0'"),
        entry("core@workspace:packages/core", "util: 'npm:1.0.0', bench: 'npm:1.0.0'"),
        entry("site@workspace:packages/site", "view: 'npm:1.0.0'"),
        OUTSIDE.map(|name| entry(&format!("{name}@npm:1.0.0"), "")).concat(),
    ]
    .concat()
}

fn toml_package(name: &str, rest: &str) -> String {
    format!("[[package]]\nname = '{name}'\nversion = '1.0.0'\n{rest}\n")
}

fn uv() -> String {
    let member = |name: &str, needs: &str, dev: &str| {
        let source = format!("source = {{ editable = 'packages/{name}' }}");
        let dev = format!("dev-dependencies = {{ dev = [{dev}] }}");
        toml_package(name, &format!("{source}\ndependencies = [{{ name = '{needs}' }}]\n{dev}"))
    };
    [
        "version = 1\n[manifest]\nmembers = ['api', 'core', 'site']\n".to_owned(),
        member("api", "core", "{ name = 'lint' }"),
        member("core", "util", "{ name = 'bench' }"),
        member("site", "view", ""),
        OUTSIDE.map(|it| toml_package(it, "source = { registry = 'https://i.example' }")).concat(),
    ]
    .concat()
}

fn monorepo(lockfile: &str, text: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write(lockfile, text);
    workspace.write("package.json", r#"{"name": "top"}"#);
    for (name, manifest) in members() {
        workspace.write(&format!("packages/{name}/package.json"), manifest.to_string());
    }
    workspace
}

fn names(ran: Ran) -> Vec<String> {
    let bom = ran.exits(0).json();
    components(&bom).iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_member_has_what_it_needs_and_nothing_of_the_others() {
    for (lockfile, text) in [
        ("package-lock.json", npm()),
        ("bun.lock", bun()),
        ("pnpm-lock.yaml", pnpm()),
        ("yarn.lock", yarn()),
        ("uv.lock", uv()),
    ] {
        let workspace = monorepo(lockfile, &text);
        let run = |member| workspace.run(["sbom", ".", "--workspace", member]);
        assert_eq!(names(run("api")), ["core", "lint", "util"], "{lockfile}");
        assert_eq!(names(run("./packages/site/")), ["view"], "{lockfile}");
        assert_eq!(run("api").json()["metadata"]["component"]["name"], "api");
        assert!(run("site").json()["metadata"]["component"]["purl"].is_null());
        let shipped = workspace.run(["sbom", lockfile, "--workspace", "api", "--omit-dev"]);
        assert_eq!(names(shipped), ["core", "util"], "{lockfile}");
        let mut piped = workspace.command(["sbom", "-", "--workspace", "core"]);
        assert_eq!(names(Ran::fed(&mut piped, &text)), ["bench", "util"], "{lockfile}");
        run("util").exits(1).says("no workspace member \"util\"").says("\"site\"");
    }
}

#[test]
fn a_crate_is_a_member_and_inherits_that_it_is_not_published() {
    let workspace = Workspace::new();
    let registry = "source = 'registry+https://i.example'";
    let lockfile = [
        "version = 4\n".to_owned(),
        toml_package("api", "dependencies = ['util']"),
        toml_package("site", "dependencies = ['view']"),
        toml_package("util", registry),
        toml_package("view", registry),
    ];
    workspace.write("Cargo.lock", lockfile.concat());
    workspace.write("Cargo.toml", "[workspace]\nmembers = ['crates/*']\npackage.publish = false");
    workspace.write("crates/a/Cargo.toml", "[package]\nname = 'api'");
    workspace.write("crates/s/Cargo.toml", "[package]\nname = 'site'\npublish.workspace = true");
    let run = |member| workspace.run(["sbom", ".", "--workspace", member]);
    assert_eq!(names(run("api")), ["util"]);
    assert_eq!(run("api").json()["metadata"]["component"]["purl"], "pkg:cargo/api@1.0.0");
    assert!(run("site").json()["metadata"]["component"]["purl"].is_null());
}

#[test]
fn a_lockfile_that_shows_no_members_is_refused() {
    let workspace = monorepo("yarn.lock", "# yarn lockfile v1\n");
    workspace.run(["sbom", ".", "--workspace", "api"]).exits(1).says("shows no workspace members");
}
