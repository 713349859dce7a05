//! The members of a tar stream, as Go's `archive/tar` reads them, since the engines use that.
//!
//! The `tar` crate only decodes each header. Its own iterator takes the first of two PAX paths and
//! skips data after a folder, where Go does neither, so a layer could show it other files. It also
//! reads a long name of any size into memory.

use std::io::{self, BufRead, Read};

use super::limits;
use crate::base::escape;

const BLOCK: u64 = 512;
const EXTENSION_BYTES: u64 = 1024 * 1024;
const EXTENSIONS: usize = 8;

pub(super) struct Member {
    /// From the root, with no `.`, `..` or empty part.
    pub(super) path: String,
    pub(super) kind: Kind,
    /// Of the data that follows its header.
    pub(super) size: u64,
}

#[derive(PartialEq, Eq)]
pub(super) enum Kind {
    File,
    Folder,
    Symlink(String),
    HardLink(String),
    /// A device, a pipe, or a comment on the archive.
    Other,
}

/// What the headers before a member say of it.
#[derive(Default)]
struct Extended {
    path: Option<Vec<u8>>,
    link: Option<Vec<u8>>,
    size: Option<u64>,
    is_sparse: bool,
}

impl Member {
    /// Reads up to the next member's data. `None` at the end.
    pub(super) fn next(stream: &mut impl BufRead) -> io::Result<Option<Self>> {
        let (mut pax, mut gnu) = (Extended::default(), Extended::default());
        for _ in 0..EXTENSIONS {
            let Some(header) = header(stream)? else { return Ok(None) };
            let mut long_name = || {
                let mut name = extension(stream, &header)?;
                name.truncate(name.iter().position(|&byte| byte == 0).unwrap_or(name.len()));
                io::Result::Ok(Some(name).filter(|it| !it.is_empty()))
            };
            match header.as_bytes()[156] {
                b'L' => gnu.path = long_name()?,
                b'K' => gnu.link = long_name()?,
                b'x' => {
                    let records = parse_pax(&extension(stream, &header)?);
                    pax = records.ok_or_else(|| invalid("a PAX header is malformed"))?;
                }
                flag => {
                    let (path, link) = (gnu.path.or(pax.path), gnu.link.or(pax.link));
                    let extended = Extended { path, link, ..pax };
                    let extended = if flag == b'g' { Extended::default() } else { extended };
                    return Self::new(&header, flag, extended).map(Some);
                }
            }
        }
        Err(invalid("a member has too many extended headers"))
    }

    fn new(header: &tar::Header, flag: u8, extended: Extended) -> io::Result<Self> {
        let path = extended.path.unwrap_or_else(|| header.path_bytes().into_owned());
        let link = extended.link.or_else(|| Some(header.link_name_bytes()?.into_owned()));
        let link = link.unwrap_or_default();
        if path.len().max(link.len()) > limits::PATH_BYTES {
            return Err(limits::exceeded(format!("{} bytes in a path", limits::PATH_BYTES)));
        }
        let (path, link) = (name(&path), name(&link));
        let unsupported = |what| io::Error::other(format!("{} is {what}", escape::quote(&path)));
        let kind = match flag {
            _ if flag == b'S' || extended.is_sparse => {
                return Err(unsupported("a sparse file, which is not read; store it in full"));
            }
            0 if path.ends_with('/') => Kind::Folder,
            0 | b'0' | b'7' => Kind::File,
            b'1' => Kind::HardLink(clean(&link)),
            b'2' => Kind::Symlink(link),
            b'5' => Kind::Folder,
            b'3' | b'4' | b'6' | b'g' => Kind::Other,
            _ => return Err(unsupported("a kind of tar member that is not known")),
        };
        let size = match extended.size {
            _ if kind != Kind::File && flag != b'g' => 0,
            Some(size) => size,
            None => stated_size(header)?,
        };
        Ok(Self { path: clean(&path), kind, size })
    }

    pub(super) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Between its data and the next header.
    pub(super) fn padding(&self) -> u64 {
        padding(self.size)
    }
}

fn padding(size: u64) -> u64 {
    (BLOCK - size % BLOCK) % BLOCK
}

fn stated_size(header: &tar::Header) -> io::Result<u64> {
    let is_blank = header.as_old().size.iter().all(|byte| matches!(byte, 0 | b' '));
    if is_blank { Ok(0) } else { header.entry_size().map_err(|_| invalid("a size is no number")) }
}

fn header(stream: &mut impl BufRead) -> io::Result<Option<tar::Header>> {
    if stream.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut header = tar::Header::new_old();
    read_exactly(stream, header.as_mut_bytes())?;
    let bytes = header.as_bytes();
    if bytes == &[0; BLOCK as usize] {
        return Ok(None);
    }
    // The checksum counts its own field as spaces.
    let sum = |bytes: &[u8]| bytes.iter().map(|&byte| u32::from(byte)).sum::<u32>();
    if header.cksum().ok() != Some(sum(bytes) - sum(&bytes[148..156]) + sum(&[b' '; 8])) {
        return Err(invalid("a header has the wrong checksum"));
    }
    Ok(Some(header))
}

fn extension(stream: &mut impl BufRead, header: &tar::Header) -> io::Result<Vec<u8>> {
    let size = stated_size(header)?;
    if size > EXTENSION_BYTES {
        return Err(limits::exceeded("1 MiB in a tar header"));
    }
    let mut bytes = vec![0; size as usize];
    read_exactly(stream, &mut bytes)?;
    skip_exactly(stream, padding(size))?;
    Ok(bytes)
}

/// Each record is `LENGTH KEY=VALUE\n`, and its value may hold line feeds.
fn parse_pax(mut rest: &[u8]) -> Option<Extended> {
    let mut extended = Extended::default();
    while !rest.is_empty() {
        let space = rest.iter().position(|&byte| byte == b' ')?;
        let length: usize = str::from_utf8(&rest[..space]).ok()?.parse().ok()?;
        let record = rest.get(space + 1..length)?.strip_suffix(b"\n")?;
        let (key, value) = record.split_at(record.iter().position(|&byte| byte == b'=')?);
        let value = Some(&value[1..]).filter(|it| !it.is_empty());
        match (key, value) {
            (b"path", _) => extended.path = value.map(Vec::from),
            (b"linkpath", _) => extended.link = value.map(Vec::from),
            (b"size", None) => extended.size = None,
            (b"size", Some(size)) => extended.size = Some(str::from_utf8(size).ok()?.parse().ok()?),
            _ => extended.is_sparse |= key.starts_with(b"GNU.sparse."),
        }
        rest = &rest[length..];
    }
    let has_nul = [&extended.path, &extended.link].into_iter().flatten().any(|it| it.contains(&0));
    (!has_nul).then_some(extended)
}

/// A byte that is not UTF-8 becomes a NUL and its digits, so that two names stay two.
fn name(bytes: &[u8]) -> String {
    let mut name = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        name.push_str(chunk.valid());
        name.extend(chunk.invalid().iter().map(|byte| format!("\0{byte:02x}")));
    }
    name
}

pub(super) fn clean(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Skips as much of `count` as there is, and returns how much that was.
pub(super) fn skip(stream: &mut impl BufRead, count: u64) -> io::Result<u64> {
    let mut left = count;
    while left > 0 {
        let step = left.min(stream.fill_buf()?.len() as u64);
        if step == 0 {
            break;
        }
        stream.consume(step as usize);
        left -= step;
    }
    Ok(count - left)
}

pub(super) fn skip_exactly(stream: &mut impl BufRead, count: u64) -> io::Result<()> {
    if skip(stream, count)? < count { Err(truncated()) } else { Ok(()) }
}

pub(super) fn read_exactly(stream: &mut impl Read, buffer: &mut [u8]) -> io::Result<()> {
    let is_cut = |error: &io::Error| error.kind() == io::ErrorKind::UnexpectedEof;
    stream.read_exact(buffer).map_err(|error| if is_cut(&error) { truncated() } else { error })
}

pub(super) fn truncated() -> io::Error {
    io::Error::other("it is truncated: it ends inside a member")
}

fn invalid(cause: &str) -> io::Error {
    io::Error::other(format!("it is damaged, or is no tar (plain, gzip or zstd): {cause}"))
}
