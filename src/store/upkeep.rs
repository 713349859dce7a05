//! Listing the store, and removing what nobody uses.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;

use super::{
    Entry, KEY_DIGITS, Store, StoreError,
    locks::{GUARD, Held, OWNER, SCRATCH},
};
use crate::{base::files, package::Lock};

/// One installation in the store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stored {
    /// What it was installed from. `None` if its record is damaged.
    pub lock: Option<Lock>,
    /// Where it is.
    pub folder: PathBuf,
    /// The size of its files.
    pub bytes: u64,
    /// When it was last installed or asked for.
    pub used_at: Timestamp,
    /// Whether some process holds it now.
    pub in_use: bool,
}

impl Store {
    /// What is installed, by name.
    pub fn list(&self) -> Result<Vec<Stored>, StoreError> {
        let Some((entries, _guard)) = self.guarded()? else { return Ok(Vec::new()) };
        Ok(stored(&entries)?)
    }

    /// Removes what is not in use and was not asked for within `unused_for`, with any data that
    /// its server wrote there, and what killed installs left. Returns the installations removed.
    pub fn prune(&self, unused_for: Duration) -> Result<Vec<Stored>, StoreError> {
        let Some((entries, _guard)) = self.guarded()? else { return Ok(Vec::new()) };
        let age = |it: &Stored| Timestamp::now().duration_since(it.used_at).try_into();
        let mut unused = stored(&entries)?;
        unused.retain(|it| !it.in_use && age(it).unwrap_or(Duration::ZERO) >= unused_for);
        for Stored { folder, .. } in &unused {
            // It loses its name first, so that half of it is never found.
            let bin = tempfile::Builder::new().prefix(SCRATCH).tempdir_in(&entries)?;
            files::rename(folder, &bin.path().join("pruned"))?;
            bin.close()?;
        }
        sweep(&entries)?;
        Ok(unused)
    }

    /// While the guard is held, nothing comes into use.
    fn guarded(&self) -> io::Result<Option<(PathBuf, Held)>> {
        let entries = self.entries()?;
        let guard = entries.try_exists()?.then(|| Held::exclusive(&entries.join(GUARD)));
        Ok(guard.transpose()?.map(|guard| (entries, guard)))
    }
}

fn is_key(name: &str) -> bool {
    name.len() == KEY_DIGITS && name.bytes().all(|it| it.is_ascii_hexdigit())
}

fn stored(entries: &Path) -> io::Result<Vec<Stored>> {
    let mut all = Vec::new();
    for entry in fs::read_dir(entries)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(is_key) {
            let (folder, lock_file) = (entry.path(), entry.path().with_extension("lock"));
            let used_at = lock_file.metadata().or_else(|_| entry.metadata())?.modified()?;
            all.push(Stored {
                lock: Entry::read(&folder).ok().map(|it| it.lock),
                bytes: size(&folder),
                used_at: used_at.try_into().unwrap_or_default(),
                in_use: lock_file.exists() && Held::if_free(&lock_file)?.is_none(),
                folder,
            });
        }
    }
    all.sort_by_cached_key(|it| (it.lock.as_ref().map(|it| it.spec().to_string()), it.used_at));
    Ok(all)
}

fn size(folder: &Path) -> u64 {
    let of = |entry: fs::DirEntry| {
        entry.metadata().map_or(0, |it| if it.is_dir() { size(&entry.path()) } else { it.len() })
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(of).sum()
}

/// Removes what killed and failed installs left. The caller holds the guard alone.
pub(super) fn sweep(entries: &Path) -> io::Result<()> {
    for entry in fs::read_dir(entries)? {
        let (name, path) = entry.map(|it| (it.file_name(), it.path()))?;
        let name = name.to_string_lossy();
        let is_free = |lock: &Path| matches!(Held::if_free(lock), Ok(Some(_)));
        if name.starts_with(SCRATCH) && is_free(&path.join(OWNER)) {
            // A killed install's npm may still be writing there; the next sweep finishes it.
            _ = fs::remove_dir_all(&path);
        } else if name.strip_suffix(".lock").is_some_and(is_key)
            && !path.with_extension("").exists()
            && is_free(&path)
        {
            fs::remove_file(&path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{super::locks::Scratch, *};

    #[test]
    fn only_what_nobody_holds_is_pruned() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path());
        assert!(store.list().unwrap().is_empty());
        let entries = store.entries().unwrap();
        let [held, free] = ["a", "b"].map(|it| entries.join(it.repeat(KEY_DIGITS)));
        let [killed, foreign] = [".scratch-killed", "notes"].map(|it| entries.join(it));
        for folder in [&held, &free, &killed, &foreign] {
            fs::create_dir_all(folder).unwrap();
        }
        let in_use = Held::shared(&held.with_extension("lock")).unwrap();
        let scratch = Scratch::new(&entries).unwrap();
        let working = scratch.folder("work").unwrap();

        let pruned = |seconds| -> Vec<_> {
            let pruned = store.prune(Duration::from_secs(seconds)).unwrap();
            pruned.into_iter().map(|it| it.folder).collect()
        };
        assert!(pruned(86_400).is_empty());
        assert_eq!(pruned(0), [free]);
        assert_eq!(
            [&held, &working, &foreign, &killed].map(|it| it.exists()),
            [true, true, true, false]
        );
        drop(in_use);
        assert_eq!(pruned(0), [held]);
    }
}
