//! Which of a package's programs is the server, and the words that start it.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Read},
    path::Path,
};

use serde_json::Value;

use super::StoreError;

/// Node would otherwise load what is not locked from NODE_PATH and the home folder.
const NO_GLOBAL_MODULES: &str = "--no-global-search-paths";

/// In the tree. It slows a start, so it is loaded only where there are packages above the store.
pub(super) const FENCE: &str = "fence.cjs";

/// Each program's file, by its name.
pub(super) type Bins = BTreeMap<String, String>;

fn last_word(name: &str) -> &str {
    name.rsplit(['/', '\\', ':']).next().unwrap_or(name)
}

/// Reads package.json's `bin`.
pub(super) fn bins(package: &str, bin: &Value) -> Bins {
    let pair = |name: &str, file: &Value| {
        let file = file.as_str()?.replace('\\', "/");
        let parts: Vec<_> = file.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        Some((last_word(name).to_owned(), parts.join("/")))
    };
    match bin {
        Value::Object(bins) => bins.iter().filter_map(|(name, file)| pair(name, file)).collect(),
        Value::Array(files) => files.iter().filter_map(|it| pair(it.as_str()?, it)).collect(),
        file => pair(package, file).into_iter().collect(),
    }
}

/// The one that was asked for, or else npx's choice: the only file, or the package's namesake.
pub(super) fn choose(package: &str, bins: Bins, asked: Option<&str>) -> Result<String, StoreError> {
    let Some((first, file)) = bins.first_key_value() else {
        return Err(StoreError::NoEntryPoint(package.to_owned()));
    };
    let only = bins.values().all(|it| it == file).then_some(first.as_str());
    let namesake = Some(last_word(package)).filter(|it| bins.contains_key(*it));
    match asked.or(namesake).or(only).filter(|it| bins.contains_key(*it)) {
        Some(name) => Ok(name.to_owned()),
        None => Err(StoreError::WhichEntryPoint(bins.into_keys().collect())),
    }
}

pub(super) fn words(node: &Path, tree: &Path, file: &str) -> Result<Vec<String>, StoreError> {
    let (path, mut head) = (tree.join(file), Vec::new());
    fs::File::open(&path)
        .and_then(|it| it.take(512).read_to_end(&mut head))
        .map_err(|_| StoreError::Altered(file.to_owned()))?;
    let text = |path: &Path| {
        let unreadable = || io::Error::other(format!("{} is not UTF-8", path.display()));
        path.to_str().map(str::to_owned).ok_or_else(unreadable)
    };
    Ok(match node_flags(&head) {
        Some(flags) => {
            let mut words = vec![text(node)?, NO_GLOBAL_MODULES.into()];
            if tree.canonicalize()?.ancestors().skip(1).any(|it| it.join("node_modules").exists()) {
                words.extend(["--require".to_owned(), text(&tree.join(FENCE))?]);
            }
            [words, flags, vec![text(&path)?]].concat()
        }
        None => vec![text(&path)?],
    })
}

/// The flags that a file asks of Node. `None` for a native program or another interpreter's script.
fn node_flags(head: &[u8]) -> Option<Vec<String>> {
    let Some(script) = head.strip_prefix(b"#!") else {
        // The headers of ELF, Mach-O and PE all hold a zero byte.
        return (!head.contains(&0)).then(Vec::new);
    };
    let script = String::from_utf8_lossy(script);
    let mut words = script.lines().next()?.split_whitespace();
    words.find(|word| matches!(last_word(word), "node" | "nodejs"))?;
    Some(words.map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_entry_point_is_the_one_that_npx_would_start() {
        let chosen = |bin: Value, asked| choose("@scope/a", bins("@scope/a", &bin), asked);
        assert_eq!(chosen(json!("cli.js"), None).unwrap(), "a");
        assert_eq!(chosen(json!({"c": "./cli.js", "b": "cli.js"}), None).unwrap(), "b");
        assert_eq!(chosen(json!({"b": "b.js", "a": "a.js"}), None).unwrap(), "a");
        assert_eq!(chosen(json!({"b": "b.js", "a": "a.js"}), Some("b")).unwrap(), "b");
        for asked in [None, Some("d")] {
            let refusal = chosen(json!({"b": "b.js", "c": "c.js"}), asked);
            assert!(matches!(refusal, Err(StoreError::WhichEntryPoint(all)) if all == ["b", "c"]));
        }
        assert!(matches!(chosen(json!(null), None), Err(StoreError::NoEntryPoint(_))));
    }

    #[test]
    fn only_javascript_is_handed_to_node() {
        assert_eq!(node_flags(b"#!/usr/bin/env node\r\nrun()"), Some(vec![]));
        assert_eq!(node_flags(b"run()"), Some(vec![]));
        assert_eq!(node_flags(b"#!/usr/bin/env -S node --expose-gc\n").unwrap(), ["--expose-gc"]);
        assert_eq!(node_flags(b"#!/bin/sh\nexec node cli.js"), None);
        assert_eq!(node_flags(b"\x7fELF\x02\x01\x01\0"), None);
    }
}
