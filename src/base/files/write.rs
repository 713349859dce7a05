//! Writes that are whole or absent.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
    thread,
    time::Duration,
};

use super::about;

/// Who may read a file that we write.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    /// What the umask allows.
    #[cfg(feature = "cli")]
    Shared,
    /// Mode 0600.
    OwnerOnly,
    /// Mode 0700.
    #[cfg(feature = "cli")]
    OwnersProgram,
}

/// Replaces `path` with `bytes` atomically, by renaming a temporary file.
pub(crate) fn write(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    let replace = || {
        let behind_links = match fs::metadata(path) {
            // A rename would put a file in the place of /dev/stdout or a named pipe.
            Ok(existing) if !existing.is_file() => return fs::write(path, bytes),
            Ok(_) => &fs::canonicalize(path)?,
            Err(_) => path,
        };
        put_in_place(staged(behind_links, bytes, access)?, behind_links)
    };
    replace().map_err(|error| about("write", path, &error))
}

/// Like [`write`], but fails with `AlreadyExists` rather than replace a file.
#[cfg(feature = "cli")]
pub(crate) fn create(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    staged(path, bytes, access)
        .and_then(|file| Ok(file.persist_noclobber(path).map(drop)?))
        .map_err(|error| about("create", path, &error))
}

/// Like [`write`], for someone else's file: it keeps its permissions and its owner, and is left
/// alone unless it still holds `expected`. The error does not name the file.
#[cfg(feature = "cli")]
pub(crate) fn replace(path: &Path, expected: &[u8], bytes: &[u8]) -> io::Result<()> {
    let behind_links = fs::canonicalize(path)?;
    let existing = fs::metadata(&behind_links)?;
    if !existing.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let file = staged(&behind_links, bytes, Access::OwnerOnly)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let (owner, new) = ((existing.uid(), existing.gid()), file.as_file().metadata()?);
        if owner != (new.uid(), new.gid()) {
            fchown(file.as_file(), Some(owner.0), Some(owner.1))?;
        }
    }
    file.as_file().set_permissions(existing.permissions())?;
    if fs::read(&behind_links)? != expected {
        return Err(io::Error::other(
            "it changed in the meantime; close the editor, and try again",
        ));
    }
    put_in_place(file, &behind_links)
}

/// On Windows a virus scanner or an indexer holds a new file for a moment, so it tries again.
pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const SHARING_VIOLATION: i32 = 32;
    let is_held = |error: &io::Error| {
        error.kind() == io::ErrorKind::PermissionDenied
            || error.raw_os_error() == Some(SHARING_VIOLATION)
    };
    // A folder that is in the way stays there.
    patiently(|| fs::rename(from, to), |error| cfg!(windows) && is_held(error) && !to.is_dir())
}

/// Gives up after some two and a half seconds.
fn patiently(
    mut attempt: impl FnMut() -> io::Result<()>,
    may_pass: impl Fn(&io::Error) -> bool,
) -> io::Result<()> {
    for doublings in 0..8 {
        match attempt() {
            Err(error) if may_pass(&error) => thread::sleep(Duration::from_millis(10 << doublings)),
            outcome => return outcome,
        }
    }
    attempt()
}

/// Not by tempfile's `persist`, which on Windows cannot replace a file that someone is reading.
fn put_in_place(file: tempfile::NamedTempFile, path: &Path) -> io::Result<()> {
    let mut staging = file.into_temp_path();
    rename(&staging, path).map(|()| staging.disable_cleanup(true))
}

fn staged(path: &Path, bytes: &[u8], access: Access) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        match access {
            #[cfg(feature = "cli")]
            Access::Shared => 0o666,
            Access::OwnerOnly => 0o600,
            #[cfg(feature = "cli")]
            Access::OwnersProgram => 0o700,
        },
    );
    #[cfg(not(unix))]
    let _ = access;
    let mut file = tempfile::Builder::new()
        .make_in(folder.unwrap_or(Path::new(".")), |staging| options.open(staging))?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failure_that_may_pass_is_tried_again() {
        let tried = |failures: &[io::ErrorKind]| {
            let mut failures = failures.iter();
            let attempt = || failures.next().map_or(Ok(()), |kind| Err((*kind).into()));
            patiently(attempt, |it| it.kind() == io::ErrorKind::ResourceBusy)
                .map_err(|it| it.kind())
        };
        let (busy, missing) = (io::ErrorKind::ResourceBusy, io::ErrorKind::NotFound);
        assert_eq!(tried(&[busy, busy]), Ok(()));
        assert_eq!(tried(&[busy, missing]), Err(missing));
    }
}
