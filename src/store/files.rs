//! The digests of an installed tree.

use std::{
    collections::BTreeMap,
    fs::{self, FileType},
    io,
    ops::Bound,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::StoreError;
use crate::base::{digest::Digest, parallel};

/// The endings of files that a server may write beside its code, since neither Node nor Python
/// takes them for code.
const DATA: &[&str] = &[
    "bak", "cache", "csv", "dat", "db", "duckdb", "gif", "jpeg", "jpg", "json", "jsonl", "lock",
    "log", "md", "ndjson", "pdf", "pid", "png", "sqlite", "sqlite3", "tmp", "toml", "tsv", "txt",
    "wal", "webp", "xml", "yaml", "yml",
];

/// By path, with `/` on every platform.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Manifest(BTreeMap<String, Content>);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Sha256(Digest),
    Link(PathBuf),
}

/// Anything in a tree but a folder.
struct Found {
    name: String,
    path: PathBuf,
    kind: FileType,
}

impl Found {
    fn all(tree: &Path) -> io::Result<Vec<Self>> {
        let (mut all, mut folders) = (Vec::new(), vec![(String::new(), tree.to_owned())]);
        while let Some((prefix, folder)) = folders.pop() {
            // A running server may remove a folder of its own meanwhile.
            let entries = match fs::read_dir(folder) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                entries => entries?,
            };
            for entry in entries {
                let entry = entry?;
                let name = format!("{prefix}{}", entry.file_name().display());
                match (entry.path(), entry.file_type()?) {
                    (path, kind) if kind.is_dir() => folders.push((name + "/", path)),
                    (path, kind) => all.push(Self { name, path, kind }),
                }
            }
        }
        Ok(all)
    }

    fn content(&self) -> io::Result<Content> {
        if self.kind.is_file() {
            Digest::from_reader(fs::File::open(&self.path)?).map(Content::Sha256)
        } else {
            fs::read_link(&self.path).map(Content::Link)
        }
    }
}

impl Manifest {
    pub(super) fn of(tree: &Path) -> io::Result<Self> {
        let hashed = parallel::map(&Found::all(tree)?, |it| Ok((it.name.clone(), it.content()?)));
        hashed.into_iter().collect::<io::Result<_>>().map(Self)
    }

    pub(super) fn verify(&self, tree: &Path) -> Result<(), StoreError> {
        let found = Found::all(tree)?;
        let is_sound = parallel::map(&found, |it| match self.0.get(&it.name) {
            Some(installed) => it.content().is_ok_and(|content| content == *installed),
            None => it.kind.is_file() && self.is_data(&it.name),
        });
        let names: std::collections::HashSet<&String> = found.iter().map(|it| &it.name).collect();
        let unsound = found.iter().zip(is_sound).filter(|(_, is)| !is).map(|(it, _)| &it.name);
        let removed = self.0.keys().filter(|name| !names.contains(name));
        unsound.chain(removed).min().map_or(Ok(()), |name| Err(StoreError::Altered(name.clone())))
    }

    /// Whether a file that was added can change nothing of what is loaded.
    fn is_data(&self, name: &str) -> bool {
        // Some file systems ignore case.
        let lower = name.to_ascii_lowercase();
        let file = lower.rsplit('/').next().unwrap_or_default();
        // The Finder leaves one in each folder that it shows.
        if file == ".ds_store" {
            return true;
        }
        // SQLite's side files and rotated logs add to the ending.
        let plain = ["-wal", "-shm", "-journal"].iter().find_map(|it| file.strip_suffix(it));
        let is_count = |it: &&str| it.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        let ending = plain.unwrap_or(file).split('.').skip(1).filter(|it| !is_count(it)).last();
        // Node tries `x`, `x.js`, `x.json`, `x.node` and the folder `x`, in that order.
        let mut hidden = vec![format!("{lower}.")];
        if let Some(stem) = lower.strip_suffix(".json") {
            hidden.extend([".node", "/index.", "/package.json"].map(|end| format!("{stem}{end}")));
        }
        let is_code = |prefix: &String| {
            self.0.keys().any(|it| {
                it.as_bytes()
                    .get(..prefix.len())
                    .is_some_and(|it| it.eq_ignore_ascii_case(prefix.as_bytes()))
                    && Path::new(it)
                        .extension()
                        .is_some_and(|it| it == "js" || it == "json" || it == "node")
            })
        };
        ending.is_some_and(|it| DATA.contains(&it))
            && file != "package.json"
            && !lower.contains("-info/")
            && package_folder(name, &lower).is_none_or(|folder| self.has_under(folder))
            && !hidden.iter().any(is_code)
    }

    fn has_under(&self, folder: &str) -> bool {
        let mut after = self.0.range::<str, _>((Bound::Included(folder), Bound::Unbounded));
        folder.ends_with('/') && after.next().is_some_and(|(name, _)| name.starts_with(folder))
    }
}

/// As much of a path as names a package in `node_modules`, where a new one would hide another.
fn package_folder<'n>(name: &'n str, lower: &str) -> Option<&'n str> {
    let start = lower.rfind("node_modules/")? + "node_modules/".len();
    let rest = &name[start..];
    // No package's name starts with a dot, and `.cache` is where many keep data.
    let words = if rest.starts_with('@') { 2 } else { 1 };
    let length: usize = rest.split_inclusive('/').take(words).map(str::len).sum();
    (!rest.starts_with(".cache/")).then(|| &name[..start + length])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(tree: &Path, name: &str) {
        fs::create_dir_all(tree.join(name).parent().unwrap()).unwrap();
        fs::write(tree.join(name), name).unwrap();
    }

    /// The file that is blamed after this change.
    fn blamed(change: impl FnOnce(&Path)) -> Option<String> {
        let tree = tempfile::tempdir().unwrap();
        for name in ["a/index.js", "a/lib/index.js", "a/x.log.js", "a/addon.node", "@s/b/index.js"]
        {
            write(tree.path(), &format!("node_modules/{name}"));
        }
        let manifest = Manifest::of(tree.path()).unwrap();
        change(&tree.path().join("node_modules"));
        match manifest.verify(tree.path()) {
            Err(StoreError::Altered(name)) => Some(name["node_modules/".len()..].to_owned()),
            other => other.map(|()| None).unwrap(),
        }
    }

    #[test]
    fn an_edited_or_removed_file_is_named() {
        let name = "a/index.js";
        assert_eq!(blamed(|at| fs::write(at.join(name), "").unwrap()).unwrap(), name);
        assert_eq!(blamed(|at| fs::remove_file(at.join(name)).unwrap()).unwrap(), name);
    }

    #[test]
    fn a_server_may_write_data_beside_its_code() {
        for name in [
            "a/memory.jsonl",
            "a/lib/memory.json",
            "a/logs/server.log.2026-01-02",
            "@s/b/notes.db-wal",
            ".cache/a/state.json",
            ".DS_Store",
        ] {
            assert_eq!(blamed(|at| write(at, name)), None);
        }
    }

    #[test]
    fn an_added_file_that_could_be_loaded_is_named() {
        for name in [
            "a/plugin.js",
            "a/index",
            "a/.env",
            "a/lib.json",
            "a/LIB.json",
            "a/addon.json",
            "a/x.log",
            "a/lib/package.json",
            "a/node_modules/@s/b/index.json",
            "a/node_modules/c.json",
            "@s/c/index.json",
            "a/libc.so.6",
            "a/start.pth",
            "a/__pycache__/a.cpython-313.pyc",
            "a/a.dist-info/entry_points.txt",
        ] {
            assert_eq!(blamed(|at| write(at, name)).as_deref(), Some(name));
        }
    }

    #[test]
    #[cfg(unix)]
    fn an_added_link_is_never_data() {
        let link = |at: &Path| std::os::unix::fs::symlink("/", at.join("a/a.log")).unwrap();
        assert_eq!(blamed(link).unwrap(), "a/a.log");
    }
}
