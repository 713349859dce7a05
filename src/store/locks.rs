//! The file locks by which processes share the store. The system frees a killed process's locks.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

pub(super) const SCRATCH: &str = ".scratch-";
/// In a scratch folder, held for as long as it is worked in.
pub(super) const OWNER: &str = "owner.lock";
/// Shared to take any other lock, and exclusive to remove one, so none is removed as it is taken.
pub(super) const GUARD: &str = "store.lock";

#[derive(Debug)]
pub(super) struct Held(File);

impl Held {
    fn open(path: &Path) -> io::Result<File> {
        // A store that was filled beforehand may be read-only.
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(path);
        opened.or_else(|error| File::open(path).map_err(|_| error))
    }

    pub(super) fn shared(path: &Path) -> io::Result<Self> {
        Self::open(path).and_then(|file| file.lock_shared().map(|()| Self(file)))
    }

    pub(super) fn exclusive(path: &Path) -> io::Result<Self> {
        Self::open(path).and_then(|file| file.lock().map(|()| Self(file)))
    }

    /// `None` if anyone holds it.
    pub(super) fn if_free(path: &Path) -> io::Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Records the time of use, where the store can be written.
    pub(super) fn touch(&self) {
        _ = self.0.set_modified(SystemTime::now());
    }
}

impl Drop for Held {
    /// Closing is not enough while another thread's new child still has a copy of the file.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

/// A folder to work in. It is removed when dropped, or by the next sweep after a kill.
pub(super) struct Scratch {
    _owner: Held,
    folder: tempfile::TempDir,
}

impl Scratch {
    pub(super) fn new(entries: &Path) -> io::Result<Self> {
        let _guard = Held::shared(&entries.join(GUARD))?;
        let folder = tempfile::Builder::new().prefix(SCRATCH).tempdir_in(entries)?;
        Ok(Self { _owner: Held::exclusive(&folder.path().join(OWNER))?, folder })
    }

    /// A new, empty folder in it.
    pub(super) fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.folder.path().join(name);
        fs::create_dir(&path).map(|()| path)
    }
}
