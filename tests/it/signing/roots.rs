//! `trusted-root`, against a TUF repository on loopback.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use axum::{
    Router,
    http::{StatusCode, Uri},
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sigstore_trust_root::SigstoreInstance;
use sigstore_tuf::canonical_json::to_canonical_bytes;

use super::{cosign, run};
use crate::support::{Loopback, Workspace};

const LATER: &str = "2099-01-01T00:00:00Z";

struct Key(Ed25519KeyPair);

impl Key {
    fn new() -> Self {
        Self(Ed25519KeyPair::generate().unwrap())
    }

    fn public(&self) -> Value {
        let public = hex::encode(self.0.public_key());
        json!({"keytype": "ed25519", "scheme": "ed25519", "keyval": {"public": public}})
    }

    fn id(&self) -> String {
        sha256(to_canonical_bytes(&self.public()).unwrap())
    }

    /// A root that gives this key every role.
    fn root(&self, version: u32) -> Value {
        let role = json!({"keyids": [self.id()], "threshold": 1});
        json!({
            "_type": "root", "version": version, "expires": LATER, "consistent_snapshot": true,
            "keys": {self.id(): self.public()},
            "roles": {"root": role, "timestamp": role, "snapshot": role, "targets": role},
        })
    }
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn signed(mut role: Value, keys: &[&Key]) -> String {
    role["spec_version"] = "1.0.31".into();
    let bytes = to_canonical_bytes(&role).unwrap();
    let signature = |key: &&Key| json!({"keyid": key.id(), "sig": hex::encode(key.0.sign(&bytes))});
    json!({"signed": role, "signatures": keys.iter().map(signature).collect::<Vec<_>>()})
        .to_string()
}

/// A repository whose keys were replaced after the `root.json` that it leaves in the workspace.
pub(super) struct Repository {
    files: HashMap<String, String>,
    new_key: Key,
}

impl Repository {
    pub(super) fn new(workspace: &Workspace, trusted_root: &str, signing_config: &str) -> Self {
        let (old_key, new_key) = (Key::new(), Key::new());
        workspace.write("root.json", signed(old_key.root(1), &[&old_key]));
        let (mut files, mut targets) = (HashMap::new(), json!({}));
        for (name, text) in
            [("trusted_root.json", trusted_root), ("signing_config.v0.2.json", signing_config)]
        {
            targets[name] = json!({"length": text.len(), "hashes": {"sha256": sha256(text)}});
            files.insert(format!("/targets/{}.{name}", sha256(text)), text.to_owned());
        }
        files.insert("/2.root.json".into(), signed(new_key.root(2), &[&old_key, &new_key]));
        let mut repository = Self { files, new_key };
        repository.publish("/1.targets.json", "targets", LATER, ("targets", targets));
        let snapshot = json!({"targets.json": {"version": 1}});
        repository.publish("/1.snapshot.json", "snapshot", LATER, ("meta", snapshot));
        repository.stamp(LATER);
        repository
    }

    fn stamp(&mut self, expires: &str) {
        let snapshot = json!({"snapshot.json": {"version": 1}});
        self.publish("/timestamp.json", "timestamp", expires, ("meta", snapshot));
    }

    fn publish(&mut self, path: &str, role: &str, expires: &str, (name, member): (&str, Value)) {
        let role = json!({"_type": role, "version": 1, "expires": expires, name: member});
        self.files.insert(path.into(), signed(role, &[&self.new_key]));
    }

    /// As files in a folder, for a client that has no network.
    pub(super) fn write(&self, workspace: &Workspace, folder: &str) {
        self.files
            .iter()
            .for_each(|(path, text)| _ = workspace.write(&format!("{folder}{path}"), text));
    }

    /// It is too busy for its first request where `is_busy`.
    pub(super) fn serve(self, is_busy: bool) -> Loopback {
        let (files, is_busy) = (Arc::new(self.files), Arc::new(AtomicBool::new(is_busy)));
        Loopback::bind().serve(Router::new().fallback(async move |uri: Uri| {
            if is_busy.swap(false, Ordering::Relaxed) {
                return Err(StatusCode::SERVICE_UNAVAILABLE);
            }
            files.get(uri.path()).cloned().ok_or(StatusCode::NOT_FOUND)
        }))
    }
}

pub(super) fn fetch(server: &Loopback) -> String {
    format!("trusted-root --tuf-url {} --tuf-root root.json", server.origin)
}

fn public_material() -> (&'static str, &'static str) {
    let public = SigstoreInstance::PublicGood;
    (public.embedded_trusted_root_json(), public.embedded_signing_config_json())
}

#[test]
fn the_current_root_is_fetched_across_a_rotation_and_a_busy_moment() {
    let (workspace, (root, config)) = (Workspace::new(), public_material());
    let server = Repository::new(&workspace, root, config).serve(true);
    let printed = run(&workspace, &fetch(&server)).exits(0).says("trying again");
    assert_eq!(printed.stdout, root);
    run(&workspace, &format!("{} --out r.json --signing-config-out c.json", fetch(&server)))
        .exits(0);
    assert_eq!([workspace.read("r.json"), workspace.read("c.json")], [root, config]);
}

#[test]
fn a_root_that_tuf_does_not_vouch_for_is_not_written() {
    let (workspace, (root, config)) = (Workspace::new(), public_material());
    let refuses = |root: &str, change: fn(&mut Repository), cause: &str| {
        let mut repository = Repository::new(&workspace, root, config);
        change(&mut repository);
        let server = repository.serve(false);
        workspace.write("kept.json", "as it was");
        run(&workspace, &format!("{} --out kept.json", fetch(&server))).exits(1).says(cause);
        assert_eq!(workspace.read("kept.json"), "as it was");
    };
    let alter = |repository: &mut Repository| {
        let mut files = repository.files.iter_mut();
        let (_, text) = files.find(|(path, _)| path.ends_with(".trusted_root.json")).unwrap();
        *text = text.replace("fulcio", "fulci0");
    };
    let usurp = |Repository { files, new_key }: &mut Repository| {
        files.insert("/2.root.json".into(), signed(new_key.root(2), &[new_key]));
    };
    refuses(root, alter, "integrity check failed");
    refuses(root, usurp, "threshold not met");
    refuses(root, |repository| repository.stamp("2020-01-01T00:00:00Z"), "expired");
    refuses("[]", |_| {}, "upgrade mcpvouch");

    // A mirror is held to the built-in TUF root.
    let server = Repository::new(&workspace, root, config).serve(false);
    let mirrored = run(&workspace, &format!("trusted-root --tuf-url {}", server.origin));
    assert_eq!(mirrored.exits(1).stdout, "");
    workspace.write("root.json", root);
    run(&workspace, &fetch(&server)).exits(1).says("not a repository's signed root.json");
    run(&workspace, &fetch(&server).replace("http:", "ftp:")).exits(1).says("must use HTTPS");
}

#[test]
#[ignore = "needs cosign"]
fn cosign_takes_the_same_root_from_the_same_repository() {
    let (workspace, (root, config)) = (Workspace::new(), public_material());
    let server = Repository::new(&workspace, root, config).serve(false);
    cosign(&workspace, &format!("initialize --mirror {} --root root.json", server.origin)).exits(0);
    let caches = std::fs::read_dir(workspace.path(".sigstore/root")).unwrap().flatten();
    let mut copies = caches.map(|cache| cache.path().join("targets/trusted_root.json"));
    let theirs = copies.find_map(|path| std::fs::read_to_string(path).ok()).unwrap();
    assert_eq!(run(&workspace, &fetch(&server)).exits(0).stdout, theirs);
}
