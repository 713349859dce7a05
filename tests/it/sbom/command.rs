//! The document, and the refusals.

use serde_json::json;

use super::{component, components, property, purls};
use crate::support::{Ran, Workspace, project};

fn with_sample(workspace: &Workspace, sample: &str, folder: &str) {
    let name = sample.rsplit('/').next().unwrap();
    let bytes = std::fs::read(project("testdata/lockfiles").join(sample)).unwrap();
    workspace.write(&format!("{folder}/{name}"), bytes);
}

#[test]
fn components_carry_their_hash_licence_origin_and_marks() {
    let workspace = Workspace::new();
    with_sample(&workspace, "npm3/package-lock.json", "app");
    let bom = workspace.run(["sbom", "app"]).exits(0).json();
    let web = component(&bom, "@s/web");
    assert_eq!(web["hashes"][0]["content"].as_str().unwrap().len(), 128);
    assert_eq!(web["licenses"], json!([{"license": {"id": "MIT"}}]));
    assert_eq!(property(web, "mcpvouch:lockfile"), Some("package-lock.json"));
    assert_eq!(property(web, "mcpvouch:evidence"), Some("lockfile"));
    assert_eq!(components(&bom)[4]["licenses"], json!([{"expression": "(MIT OR ISC)"}]));
    assert_eq!(property(component(&bom, "fork"), "mcpvouch:unverifiable"), Some("git source"));
    assert_eq!(property(component(&bom, "lint"), "cdx:npm:package:development"), Some("true"));
    assert_eq!(bom["compositions"][0]["aggregate"], "complete");

    let shipped = workspace.run(["sbom", "app/package-lock.json", "--omit-dev"]).exits(0);
    assert!(!shipped.stdout.contains("lint"));
    assert_eq!(components(&shipped.json()).len(), 4);
}

#[test]
fn the_same_input_gives_the_same_bytes_in_any_folder() {
    let workspace = Workspace::new();
    for folder in ["one", "deeper/two"] {
        with_sample(&workspace, "npm3/package-lock.json", folder);
        with_sample(&workspace, "requirements/requirements.txt", folder);
    }
    let run = |folder, epoch| {
        Ran::of(workspace.command(["sbom", folder]).env("SOURCE_DATE_EPOCH", epoch))
    };
    let first = run("one", "86400").exits(0);
    assert_eq!(first.stdout, run("deeper/two", "86400").stdout);
    assert_eq!(first.stdout.replace("1970-01-02", "1970-01-01"), run("one", "0").stdout);
    assert_eq!(components(&first.json()).len(), 9);
    assert_ne!(
        first.json()["serialNumber"],
        run("one/requirements.txt", "0").json()["serialNumber"]
    );
    run("one", "yesterday").exits(1).says("SOURCE_DATE_EPOCH");
}

#[test]
fn what_is_not_read_is_warned_of_and_marked() {
    let workspace = Workspace::new();
    workspace.write("requirements.txt", "a==1\n-r more/requirements.txt\n");
    workspace.write("more/requirements.txt", "b==1\n");
    workspace.write("pdm.lock", "");
    let bom = workspace.run(["sbom", "."]).exits(0).says("not followed").says("pdm.lock").json();
    assert_eq!(components(&bom).len(), 1);
    assert_eq!(bom["compositions"][0]["aggregate"], "incomplete");
}

#[test]
fn an_input_with_nothing_to_list_exits_1_and_writes_nothing() {
    let workspace = Workspace::new();
    workspace.write("none/README", "");
    workspace.write("script", "#!/bin/sh\n");
    workspace.write("universal", [0xca, 0xfe, 0xba, 0xbe]);
    workspace.write("blank/requirements.txt", "# nothing yet\n");
    with_sample(&workspace, "go/go.mod", "half");
    workspace.write("half/package-lock.json", r#"{"lockfileVersion": 3, "packages": {"#);
    for (path, cause) in [
        ("none", "no lockfile"),
        ("script", "no build info"),
        ("universal", "lipo"),
        ("blank", "--allow-empty"),
        ("half", "cut short"),
        ("no-such-program", "on PATH"),
    ] {
        workspace.run(["sbom", path, "--out", "bom.json"]).exits(1).says(cause);
        assert!(!workspace.path("bom.json").exists());
    }
    assert!(
        components(&workspace.run(["sbom", "blank", "--allow-empty"]).exits(0).json()).is_empty()
    );
}

#[test]
fn standard_input_is_read_as_the_same_file_alone_would_be() {
    for sample in [
        "npm1/package-lock.json",
        "npm3/package-lock.json",
        "pnpm5/pnpm-lock.yaml",
        "pnpm9/pnpm-lock.yaml",
        "yarn1/yarn.lock",
        "yarn8/yarn.lock",
        "bun/bun.lock",
        "uv/uv.lock",
        "poetry1/poetry.lock",
        "poetry2/poetry.lock",
        "pipenv/Pipfile.lock",
        "pylock/pylock.toml",
        "requirements/requirements.txt",
        "cargo1/Cargo.lock",
        "cargo4/Cargo.lock",
        "go/go.mod",
    ] {
        let workspace = Workspace::new();
        with_sample(&workspace, sample, "alone");
        workspace.write("package.json", r#"{"name": "unrelated"}"#);
        let text = std::fs::read_to_string(project("testdata/lockfiles").join(sample)).unwrap();
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let piped = Ran::fed(&mut workspace.command(["sbom", "-"]), saved).exits(0).json();
        let named = workspace.run(["sbom", "alone"]).exits(0).json();
        assert_eq!(piped["serialNumber"], named["serialNumber"], "{sample}");
    }
    for (text, cause) in [("", "empty"), ("some\nwords\n", "no lockfile"), ("{\"a", "cut short")] {
        Ran::fed(&mut Workspace::new().command(["sbom", "-"]), text).exits(1).says(cause);
    }
}

#[test]
fn a_pipfile_lock_gives_sources_and_scopes_and_says_what_is_unknown() {
    let workspace = Workspace::new();
    with_sample(&workspace, "pipenv/Pipfile.lock", "app");
    let bom = workspace.run(["sbom", "app", "--author", "Acme"]).exits(0).json();
    let fork = "pkg:pypi/fork?vcs_url=https:%2F%2Fgit.example%2Ffork.git%40abc123";
    let expected =
        [fork, "pkg:pypi/lint@3.0.0", "pkg:pypi/native-part@2.0", "pkg:pypi/web-kit@1.2.0"];
    assert_eq!(purls(&bom), expected);
    let scopes: Vec<_> = components(&bom).iter().map(|it| &it["scope"]).collect();
    assert_eq!(scopes, ["required", "excluded", "optional", "required"]);
    assert_eq!(bom["metadata"]["authors"], json!([{"name": "Acme"}]));
    assert_eq!(property(&bom["metadata"], "mcpvouch:unknown"), Some("dependency relationships"));
    assert_eq!(bom["compositions"][0]["aggregate"], "complete");
}

#[test]
fn a_private_project_has_no_purl_and_does_not_drift_from_one_that_had() {
    for (sample, manifest, private) in [
        ("npm3/package-lock.json", "package.json", r#"{"name": "app", "private": true}"#),
        ("cargo4/Cargo.lock", "Cargo.toml", "[package]\nname = 'app'\npublish = false"),
        ("uv/uv.lock", "pyproject.toml", "[project]\nclassifiers = ['Private :: Do Not Upload']"),
    ] {
        let workspace = Workspace::new();
        with_sample(&workspace, sample, "app");
        let root = |out| {
            let ran = workspace.run(["sbom", "app"]).exits(0);
            workspace.write(out, &ran.stdout);
            ran.json()["metadata"]["component"].take()
        };
        assert!(root("old.json")["purl"].is_string());
        workspace.write(&format!("app/{manifest}"), private);
        assert!(root("new.json")["purl"].is_null(), "{sample}");
        workspace.run(["diff", "old.json", "new.json", "--strict"]).exits(0);
    }
}

#[test]
fn a_glob_that_excludes_nothing_is_warned_of() {
    let workspace = Workspace::new();
    with_sample(&workspace, "npm3/package-lock.json", "app");
    let args = "sbom app --osv-db absent.zip --osv-exclude @s/* --osv-exclude @z/*";
    let ran = workspace.run(args.split(' ')).says("\"@z/*\" matches no package");
    assert!(!ran.stderr.contains("@s/*"));
}
