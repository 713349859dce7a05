//! JavaScript that no installed package accounts for. A bundler leaves a server so, with its
//! packages inside it, and that cannot be told from a script that needs none.

use std::collections::HashMap;

use super::{
    findings::{Findings, Owner},
    layer::Content,
    tree::{Entry, Tree},
};
use crate::sbom::installed::node::MODULES;

const RUNTIMES: [&str; 4] = ["node", "nodejs", "bun", "deno"];
/// Folders of what is sent to a browser, or is never run.
const NOT_RUN: [&str; 7] = ["assets", "public", "static", "doc", "docs", ".cache", ".git"];

/// Whether a file's first line has one of the runtimes run it.
pub(super) fn starts(start: &[u8]) -> bool {
    let line = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut words = line.split(|byte| b"/ \t\r".contains(byte));
    line.starts_with(b"#!") && words.any(|word| RUNTIMES.iter().any(|it| it.as_bytes() == word))
}

pub(super) fn is_script(entry: Entry<'_>) -> bool {
    let has_ending = [".js", ".cjs", ".mjs"].iter().any(|end| entry.name().ends_with(end));
    (has_ending && entry.file().is_some()) || matches!(entry.content(), Some(Content::Script))
}

/// `scripts` lie in no `node_modules`.
pub(super) fn note(tree: &Tree, scripts: &[Entry<'_>], findings: &mut Findings) {
    // A wheel may have a Node of its own, for its own scripts.
    let is_runtime = |entry: Entry<'_>| {
        RUNTIMES.contains(&entry.name())
            && matches!(entry.content(), Some(Content::Program(_)))
            && findings.owner(entry) != Some(Owner::Python)
    };
    if !tree.top().walk().any(is_runtime) {
        return;
    }
    let mut known = HashMap::new();
    for &script in scripts {
        let is_accounted_for = |folder: Entry<'_>| {
            *known.entry(folder.at).or_insert_with(|| has_packages(folder) || is_no_server(folder))
        };
        if findings.owner(script).is_none() && !script.parent().ancestors().any(is_accounted_for) {
            let reason = "JavaScript has no installed packages, and may have them bundled in";
            findings.gap(reason, &script.path());
        }
    }
}

fn has_packages(folder: Entry<'_>) -> bool {
    let is_package = |it: Entry<'_>| it.get("package.json").is_some();
    folder
        .get(MODULES)
        .into_iter()
        .flat_map(Entry::children)
        .any(|it| is_package(it) || (it.name().starts_with('@') && it.children().any(is_package)))
}

/// Also the tools in the official images of Node, Python and Go, and a user's own.
fn is_no_server(folder: Entry<'_>) -> bool {
    let (name, above) = (folder.name(), folder.parent());
    let is_in_home = above.name() == "root" || above.parent().name() == "home";
    NOT_RUN.contains(&name)
        || (name.starts_with('.') && is_in_home)
        || (name.starts_with("yarn-v") && above.name() == "opt")
        || (name.starts_with("python3") && above.name() == "lib")
        || (name == "go" && above.name() == "local")
}
