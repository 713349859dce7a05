//! Reads with a size limit, and atomic writes.

use std::{
    borrow::Cow,
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

/// Reads a file of at most `limit` bytes. The error names the file.
pub(crate) fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    File::open(path)
        .and_then(|file| read_from(file, limit))
        .map_err(|error| about("read", path, &error))
}

/// Reads at most `limit` bytes, so that an endless source is an error and not a hang.
pub(crate) fn read_from(reader: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        let limit = super::words::size(limit);
        let message =
            format!("it is larger than the limit of {limit}; check that it is the right file");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

#[derive(Debug, thiserror::Error)]
#[error("it is not UTF-8 text; save it as UTF-8")]
pub(crate) struct NotText;

/// The text of a file: UTF-8, or what its byte-order mark says.
pub(crate) fn text(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (_, _, true) => Err(NotText),
    }
}

/// Who may read a file that we write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// What the umask allows.
    Shared,
    /// Mode 0600.
    OwnerOnly,
}

/// Replaces `path` with `bytes` atomically, by renaming a temporary file.
pub(crate) fn write(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    let replace = || match fs::metadata(path) {
        // A rename would put a file in the place of /dev/stdout or a named pipe.
        Ok(existing) if !existing.is_file() => fs::write(path, bytes),
        Ok(_) => {
            let behind_links = fs::canonicalize(path)?;
            staged(&behind_links, bytes, access)?.persist(&behind_links)?;
            Ok(())
        }
        Err(_) => {
            staged(path, bytes, access)?.persist(path)?;
            Ok(())
        }
    };
    replace().map_err(|error| about("write", path, &error))
}

/// Like [`write`], but fails with `AlreadyExists` rather than replace a file.
pub(crate) fn create(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    staged(path, bytes, access)
        .and_then(|file| Ok(file.persist_noclobber(path).map(drop)?))
        .map_err(|error| about("create", path, &error))
}

fn staged(path: &Path, bytes: &[u8], access: Access) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        match access {
            Access::Shared => 0o666,
            Access::OwnerOnly => 0o600,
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

fn about(verb: &str, path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_source_is_refused() {
        let error = read_from(io::repeat(b'x'), 2048).unwrap_err();
        assert!(error.to_string().contains("limit of 2 KiB"), "{error}");
    }

    #[test]
    fn a_byte_order_mark_picks_the_encoding() {
        assert_eq!(text(b"\xef\xbb\xbfhi").unwrap(), "hi");
        assert_eq!(text(b"\xff\xfeh\0i\0").unwrap(), "hi");
        assert!(text(b"h\xe9").is_err());
    }

    #[test]
    fn create_keeps_an_existing_file_and_write_replaces_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        create(&path, b"one", Access::Shared).unwrap();
        let refused = create(&path, b"two", Access::Shared).unwrap_err();
        assert_eq!(refused.kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read(&path).unwrap(), b"one");
        write(&path, b"three", Access::OwnerOnly).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"three");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
