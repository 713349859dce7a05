//! Real lockfiles, the CycloneDX schema, and other tools as readers.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use super::{components, property};
use crate::support::{Ran, Workspace, corpus, installed};

fn folders() -> Vec<PathBuf> {
    let entries = fs::read_dir(corpus("lockfiles")).unwrap();
    let mut folders: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    folders.sort();
    assert!(folders.len() >= 24);
    folders
}

fn bom_of(path: &Path) -> Ran {
    Workspace::new().run(["sbom".as_ref(), path.as_os_str()]).exits(0)
}

fn schema(name: &str) -> Value {
    serde_json::from_slice(&fs::read(corpus("schemas").join(name)).unwrap()).unwrap()
}

struct LocalSchemas;

impl jsonschema::Retrieve for LocalSchemas {
    fn retrieve(
        &self,
        uri: &jsonschema::Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        Ok(schema(uri.as_str().rsplit('/').next().unwrap()))
    }
}

pub(super) fn assert_valid(boms: &[Value]) {
    let options = jsonschema::options().with_retriever(LocalSchemas).should_validate_formats(true);
    let validator = options.build(&schema("bom-1.6.schema.json")).unwrap();
    for bom in boms {
        if let Err(error) = validator.validate(bom) {
            panic!("at {}: {:.300}", error.instance_path(), error.to_string());
        }
    }
}

/// Every reference is to a component, and the project leads to all of them.
fn assert_sound_graph(bom: &Value) {
    let reference = |it: &Value| it.as_str().unwrap().to_owned();
    let root = reference(&bom["metadata"]["component"]["bom-ref"]);
    let mut listed: BTreeSet<String> =
        components(bom).iter().map(|it| reference(&it["bom-ref"])).collect();
    listed.insert(root.clone());
    assert_eq!(listed.len(), components(bom).len() + 1);
    let needs: HashMap<String, &Vec<Value>> = (bom["dependencies"].as_array().unwrap().iter())
        .map(|it| (reference(&it["ref"]), it["dependsOn"].as_array().unwrap()))
        .collect();
    assert_eq!(needs.len(), listed.len());
    let (mut reached, mut pending) = (BTreeSet::new(), vec![root]);
    while let Some(next) = pending.pop() {
        if reached.insert(next.clone()) {
            pending.extend(needs[&next].iter().map(reference));
        }
    }
    assert!(reached == listed);
}

fn registry_packages(bom: &Value) -> impl Iterator<Item = &Value> {
    let is_registry = |it: &&Value| property(it, "mcpvouch:source").is_none();
    components(bom).iter().filter(is_registry).filter(|it| it["version"].is_string())
}

#[test]
#[ignore = "needs scripts/interop --data"]
fn the_corpus_gives_exactly_its_registry_packages_in_valid_documents() {
    let (mut boms, mut wrong) = (Vec::new(), Vec::new());
    for folder in folders() {
        let bom = bom_of(&folder).json();
        let line = |it: &Value| {
            format!("{} {}", it["name"].as_str().unwrap(), it["version"].as_str().unwrap())
        };
        let found: BTreeSet<String> = registry_packages(&bom).map(line).collect();
        let expected = fs::read_to_string(folder.join("expected.txt")).unwrap();
        let expected: BTreeSet<String> = expected.lines().map(str::to_owned).collect();
        if found != expected {
            let (missed, extra): (Vec<_>, Vec<_>) =
                (expected.difference(&found).collect(), found.difference(&expected).collect());
            wrong.push(format!("{}: missed {missed:?}, extra {extra:?}", folder.display()));
        }
        assert_sound_graph(&bom);
        boms.push(bom);
    }
    assert!(wrong.is_empty(), "{:.4000}", wrong.join("\n"));
    assert_valid(&boms);
}

#[test]
#[ignore = "needs scripts/interop --data"]
fn every_licence_id_that_we_write_is_in_the_corpus_schema() {
    let licensed = spdx::identifiers::LICENSES.iter().enumerate().map(|(at, license)| {
        (format!("node_modules/p{at}"), json!({"version": "1.0.0", "license": license.name}))
    });
    let workspace = Workspace::new();
    let packages: serde_json::Map<String, Value> = licensed.collect();
    let lockfile = json!({"lockfileVersion": 3, "packages": packages}).to_string();
    assert_valid(&[bom_of(&workspace.write("package-lock.json", lockfile)).json()]);
}

#[test]
#[ignore = "needs scripts/interop --data"]
fn syft_and_osv_scanner_read_every_registry_package_of_the_corpus() {
    let workspace = Workspace::new();
    let run = |program: &str, args: &[&str]| {
        let mut command = Command::new(installed("scanners/bin").join(program));
        command.args(args).current_dir(workspace.path("")).env("HOME", workspace.path(""));
        Ran::of(command.env("SYFT_CHECK_FOR_APP_UPDATE", "false"))
    };
    for folder in folders() {
        let ours = bom_of(&folder);
        workspace.write("bom.cdx.json", &ours.stdout);
        let bom = ours.json();
        let purls: BTreeSet<&str> =
            registry_packages(&bom).map(|it| it["purl"].as_str().unwrap()).collect();

        let syft = run("syft", &["convert", "bom.cdx.json", "--output", "purls"]).exits(0);
        let read: BTreeSet<&str> = syft.stdout.lines().collect();
        assert!(purls.is_subset(&read), "syft, {}", folder.display());

        // With no local database it exits 127, after listing what it read.
        let args = "scan source --offline --all-packages --format json --lockfile bom.cdx.json";
        let scanner = run("osv-scanner", &args.split(' ').collect::<Vec<_>>());
        let read = scanner.json()["results"][0]["packages"].as_array().map_or(0, Vec::len);
        assert!(read >= purls.len(), "osv-scanner read {read} of {}", folder.display());
    }
}
