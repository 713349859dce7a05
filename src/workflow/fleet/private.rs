//! Files that others have put in a state folder, and that must not be published with it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::base::{escape, files, limits, words};

const DEEPEST_FOLDER: usize = 4;
const NAMED: usize = 3;

/// A warning for each kind that is there.
pub(super) fn warnings(root: &Path) -> Vec<String> {
    let mut found = Vec::new();
    search(root, root, 0, &mut found);
    found.sort();
    let warning = |alike: &[(&str, PathBuf)]| {
        let paths =
            alike.iter().map(|(_, path)| escape::line(&path.to_string_lossy()).into_owned());
        let (root, holds, paths) = (root.display(), alike[0].0, words::first_of(paths, NAMED));
        format!("do not publish {root} while it holds {holds}: {paths}")
    };
    found.chunk_by(|a, b| a.0 == b.0).map(warning).collect()
}

fn search(root: &Path, folder: &Path, depth: usize, found: &mut Vec<(&'static str, PathBuf)>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let relative = path.strip_prefix(root).unwrap_or(&path).to_owned();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if depth < DEEPEST_FOLDER
                && entry.file_name() != "node_modules"
                && entry.file_name() != ".git"
            {
                search(root, &path, depth + 1, found);
            }
        } else if path.is_file() {
            found.extend(secret_in(&path).map(|holds| (holds, relative)));
        }
    }
}

fn secret_in(path: &Path) -> Option<&'static str> {
    let holds = |most, needle: &str| {
        files::read(path, most).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(needle))
    };
    match path.file_name()?.to_str()? {
        "evidence.json" => Some("what tools returned"),
        "telemetry.ndjson" => {
            holds(limits::EVIDENCE_BYTES, "\"response_body\":").then_some("captured bodies")
        }
        ".env" | "tokens.json" => Some("credentials"),
        // A report may quote anything that a server says.
        name if [".json", ".html", ".md", ".txt", ".har", ".sarif", ".xml"]
            .iter()
            .any(|it| name.ends_with(it)) =>
        {
            None
        }
        _ => holds(limits::SETTINGS_BYTES, "PRIVATE KEY-----").then_some("a private key"),
    }
}
