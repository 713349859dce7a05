//! The document, and the refusals.

use serde_json::json;

use super::{component, components, property};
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
    workspace.write("Pipfile.lock", "{}");
    let bom =
        workspace.run(["sbom", "."]).exits(0).says("not followed").says("Pipfile.lock").json();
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
