//! Reads with a size limit, and atomic writes.

#[cfg(feature = "client")]
mod write;

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::Path,
};
#[cfg(feature = "client")]
pub(crate) use write::*;

/// Reads a file of at most `limit` bytes. The error names the file.
pub(crate) fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    File::open(path)
        .and_then(|file| read_file(file, limit))
        .map_err(|error| about("read", path, &error))
}

/// Like [`read_from`], into a buffer of the size that the file states.
pub(crate) fn read_file(file: File, limit: usize) -> io::Result<Vec<u8>> {
    let stated = file.metadata().map_or(0, |about| about.len().min(limit as u64));
    read_into(Vec::with_capacity(stated as usize), file, limit)
}

/// Reads at most `limit` bytes, so that an endless source is an error and not a hang.
pub(crate) fn read_from(reader: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    read_into(Vec::new(), reader, limit)
}

fn read_into(mut bytes: Vec<u8>, reader: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    reader.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        let limit = super::words::size(limit);
        let message =
            format!("it is larger than the limit of {limit}; check that it is the right file");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

/// An absolute path that does not go through the working folder to leave it by `..`. Links after
/// the last `..` are kept, since their owner may point them elsewhere later.
#[cfg(feature = "client")]
pub(crate) fn lasting_path(path: &Path) -> io::Result<std::path::PathBuf> {
    let absolute = std::path::absolute(path)?;
    let Some(detour) = absolute.ancestors().find(|it| it.ends_with("..")) else {
        return Ok(absolute);
    };
    let rest = absolute.strip_prefix(detour).map_err(io::Error::other)?;
    Ok(detour.canonicalize().map_err(|error| about("find", path, &error))?.join(rest))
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

fn about(verb: &str, path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::fs;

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
    fn a_file_that_changed_since_it_was_read_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        fs::write(&path, "theirs").unwrap();
        let refused = replace(&path, b"as read", b"ours").unwrap_err();
        assert!(refused.to_string().contains("changed in the meantime"));
        assert_eq!(fs::read(&path).unwrap(), b"theirs");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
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
