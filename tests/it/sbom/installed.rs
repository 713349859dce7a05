//! Installed folders: `node_modules` and virtual environments.

use std::{collections::BTreeSet, process::Command};

use serde_json::{Value, json};

use super::{component, components, corpus::assert_valid, needs, property, purls};
use crate::support::{Ran, Workspace, installed};

fn package(workspace: &Workspace, folder: &str, manifest: Value) {
    workspace.write(&format!("{folder}/package.json"), format!("\u{feff}{manifest}\r\n"));
}

fn hoisted() -> Workspace {
    let workspace = Workspace::new();
    let app = json!({"name": "app", "version": "1.0.0", "dependencies": {"@s/web": "1", "alias": "npm:util@1"},
        "devDependencies": {"lint": "3"}, "optionalDependencies": {"elsewhere": "1"}});
    package(&workspace, "app", app);
    let web = json!({"name": "@s/web", "version": "1.2.0", "license": "MIT",
        "author": "Ada <ada@mail.example>", "dependencies": {"util": "2"}, "devDependencies": {"lint": "3"}});
    for (folder, manifest) in [
        ("@s/web", web),
        ("@s/web/node_modules/util", json!({"name": "util", "version": "2.0.0"})),
        ("@s/web/test/fixture", json!({"name": "fixture", "version": "0.0.0"})),
        ("alias", json!({"name": "util", "version": "1.0.0", "dependencies": []})),
        ("lint", json!({"name": "lint", "version": "3.0.0", "licenses": [{"type": "ISC"}]})),
    ] {
        package(&workspace, &format!("app/node_modules/{folder}"), manifest);
    }
    workspace
}

#[test]
fn node_modules_gives_packages_edges_scopes_licences_and_suppliers() {
    let workspace = hoisted();
    let record = json!({"lockfileVersion": 3, "packages": {
        "node_modules/@s/web": {"version": "1.2.0", "integrity": format!("sha1-{}=", "A".repeat(27))},
        "node_modules/lint": {"version": "3.0.0", "resolved": "git+https://git.example/lint.git#abc"},
    }});
    workspace.write("app/node_modules/.package-lock.json", record.to_string());
    for path in ["app", "app/node_modules"] {
        let ran = workspace.run(["sbom", path]).exits(0);
        let bom = ran.json();
        let web = component(&bom, "@s/web");
        assert_eq!(components(&bom).len(), 4);
        assert_eq!(needs(&bom, "pkg:npm/%40s/web@1.2.0"), ["pkg:npm/util@2.0.0"]);
        assert_eq!((&web["supplier"]["name"], &web["scope"]), (&json!("Ada"), &json!("required")));
        assert_eq!(web["hashes"][0]["alg"], "SHA-1");
        assert_eq!(property(web, "mcpvouch:evidence"), Some("installed"));
        assert_eq!(property(component(&bom, "util"), "mcpvouch:unverifiable"), Some("no checksum"));
        let lint = component(&bom, "lint");
        assert_eq!(lint["licenses"], json!([{"license": {"id": "ISC"}}]));
        assert_eq!(property(lint, "mcpvouch:source"), Some("git"));
        assert_eq!(lint["scope"], "excluded");
        assert_eq!(bom["compositions"][0]["aggregate"], "complete");
        assert!(!ran.stdout.contains("mail.example"));
    }
    assert_eq!(components(&workspace.run(["sbom", "app", "--omit-dev"]).json()).len(), 3);
}

#[test]
fn a_package_that_is_missing_or_cannot_be_read_makes_it_incomplete() {
    for (text, cause) in [
        ("{", "\"lint\" has no package.json"),
        (r#"{"version": "3.0.0", "dependencies": {"gone": "1"}}"#, "\"gone\" is required"),
    ] {
        let workspace = hoisted();
        workspace.write("app/node_modules/lint/package.json", text);
        let bom = workspace.run(["sbom", "app"]).exits(0).says(cause).json();
        assert_eq!(bom["compositions"][0]["aggregate"], "incomplete");
    }
}

#[test]
fn a_package_cannot_hide_behind_another_name() {
    let workspace = hoisted();
    let record =
        json!({"lockfileVersion": 3, "packages": {"node_modules/sly": {"version": "1.0.0"}}});
    workspace.write("app/node_modules/.package-lock.json", record.to_string());
    package(&workspace, "app/node_modules/sly", json!({"name": "util", "version": "1.0.0"}));
    workspace.run(["sbom", "app"]).exits(0).says("\"sly\" was installed").says("incomplete");
}

#[test]
fn beside_a_lockfile_what_is_installed_only_describes_the_same_release() {
    let workspace = hoisted();
    let lockfile = json!({"lockfileVersion": 3, "packages": {
        "node_modules/@s/web": {"version": "1.2.0"}, "node_modules/lint": {"version": "4.0.0"}}});
    workspace.write("app/package-lock.json", lockfile.to_string());
    let bom = workspace.run(["sbom", "app"]).exits(0).json();
    assert_eq!(purls(&bom), ["pkg:npm/%40s/web@1.2.0", "pkg:npm/lint@4.0.0"]);
    assert_eq!(component(&bom, "@s/web")["licenses"], json!([{"license": {"id": "MIT"}}]));
    assert!(component(&bom, "lint")["licenses"].is_null());
}

#[cfg(unix)]
#[test]
fn pnpms_links_are_followed_even_round_a_cycle() {
    let workspace = Workspace::new();
    package(&workspace, ".", json!({"name": "app", "dependencies": {"a": "1"}}));
    let link = |to: String, from: &str| std::os::unix::fs::symlink(to, workspace.path(from));
    for (name, other) in [("a", "b"), ("b", "a")] {
        let modules = format!("node_modules/.pnpm/{name}@1.0.0/node_modules");
        let manifest = json!({"name": name, "version": "1.0.0", "dependencies": {other: "1"}});
        package(&workspace, &format!("{modules}/{name}"), manifest);
        let target = format!("../../{other}@1.0.0/node_modules/{other}");
        link(target, &format!("{modules}/{other}")).unwrap();
    }
    link(".pnpm/a@1.0.0/node_modules/a".into(), "node_modules/a").unwrap();
    let bom = workspace.run(["sbom", "."]).exits(0).json();
    assert_eq!(purls(&bom), ["pkg:npm/a@1.0.0", "pkg:npm/b@1.0.0"]);
    assert_eq!(needs(&bom, "project"), ["pkg:npm/a@1.0.0"]);
    assert_eq!(needs(&bom, "pkg:npm/a@1.0.0"), ["pkg:npm/b@1.0.0"]);
    assert_eq!(bom["compositions"][0]["aggregate"], "complete");
}

#[test]
fn a_virtual_environment_is_read_in_either_layout() {
    for site in [".venv/lib/python3.12/site-packages", ".venv/Lib/site-packages"] {
        let workspace = Workspace::new();
        workspace.write(".venv/pyvenv.cfg", "include-system-site-packages = false\n");
        let web = "Name: Web_Kit\r\nVersion: 1.2\r\nAuthor-email: Ada <ada@mail.example>\r\n\
            License: Some\r\n        \r\n        terms\r\n\
            Classifier: License :: OSI Approved :: MIT License\r\nRequires-Dist: part[fast]>=1\r\n\
            Requires-Dist: old; extra == 'test'\r\n\r\nRequires-Dist: prose\r\n";
        for (file, text) in [
            ("web_kit-1.2.dist-info/METADATA", web),
            (
                "part-2.dist-info/METADATA",
                "Name: part\nVersion: 2\nRequires-Dist: old; extra == \"fast\"",
            ),
            ("part-2.dist-info/direct_url.json", r#"{"url": "file:///src/part", "dir_info": {}}"#),
            ("old-3.egg-info/PKG-INFO", "Name: old\nVersion: 3\nLicense: UNKNOWN\n"),
        ] {
            workspace.write(&format!("{site}/{file}"), text);
        }
        for path in [".", ".venv", site] {
            let bom = workspace.run(["sbom", path]).exits(0).json();
            assert_eq!(needs(&bom, "project"), ["pkg:pypi/web-kit@1.2"]);
            assert_eq!(needs(&bom, "pkg:pypi/web-kit@1.2"), ["pkg:generic/part@2"]);
            assert_eq!(needs(&bom, "pkg:generic/part@2"), ["pkg:pypi/old@3"]);
            let web = component(&bom, "web-kit");
            assert_eq!(web["licenses"], json!([{"license": {"name": "MIT License"}}]));
            assert_eq!(web["supplier"]["name"], "Ada");
            assert_eq!(bom["compositions"][0]["aggregate"], "complete");
        }
        workspace.write(".venv/pyvenv.cfg", "include-system-site-packages = true\n");
        workspace.write(&format!("{site}/cut-1.dist-info/RECORD"), "");
        workspace.run(["sbom", "."]).exits(0).says("system's packages").says("has no metadata");
    }
}

fn releases(bom: &Value) -> BTreeSet<String> {
    components(bom).iter().map(|it| format!("{} {}", it["name"], it["version"])).collect()
}

#[test]
#[ignore = "needs scripts/interop --data"]
fn real_node_modules_give_what_npm_ls_lists() {
    fn collect(tree: &Value, listed: &mut BTreeSet<String>) {
        for package in tree["dependencies"].as_object().into_iter().flat_map(|it| it.values()) {
            if package["version"].is_string() {
                listed.insert(format!("{} {}", package["name"], package["version"]));
            }
            collect(package, listed);
        }
    }
    let mut boms = Vec::new();
    for folder in ["servers", "clients", "readers"].map(installed) {
        let mut npm = Command::new("npm");
        npm.args(["ls", "--all", "--long", "--json", "--offline"]).current_dir(&folder);
        let mut listed = BTreeSet::new();
        collect(&Ran::of(&mut npm).json(), &mut listed);
        let modules = folder.join("node_modules");
        let bom = Workspace::new().run(["sbom".as_ref(), modules.as_os_str()]).exits(0).json();
        assert_eq!(releases(&bom), listed, "{}", folder.display());
        assert_eq!(bom["compositions"][0]["aggregate"], "complete");
        boms.push(bom);
    }
    assert_valid(&boms);
}

#[test]
#[ignore = "needs scripts/interop --data"]
fn real_environments_give_what_pip_lists() {
    let mut boms = Vec::new();
    for folder in ["pyservers", "pyclient1", "pyreaders"].map(installed) {
        let mut pip = Command::new(folder.join("bin/python"));
        pip.args(["-m", "pip", "list", "--format", "json", "--disable-pip-version-check"]);
        let listed = Ran::of(&mut pip).exits(0).json();
        let release = |it: &Value| {
            let name = it["name"].to_string().to_lowercase().replace(['_', '.'], "-");
            format!("{name} {}", it["version"])
        };
        let bom = Workspace::new().run(["sbom".as_ref(), folder.as_os_str()]).exits(0).json();
        assert_eq!(releases(&bom), listed.as_array().unwrap().iter().map(release).collect());
        assert_eq!(bom["compositions"][0]["aggregate"], "complete");
        boms.push(bom);
    }
    assert_valid(&boms);
}
