//! Streaming layers: each member's name, and the little of its content that matters.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    io::{self, BufRead, BufReader, Read},
    num::NonZero,
    panic,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    thread,
};

use sha2::{Digest as _, Sha256};

use super::{
    compression::{self, BUFFER_BYTES, Compression},
    limits::{self, Meter},
    member::{self, Kind, Member},
    programs::Program,
    scripts,
};
use crate::{
    base::{digest::Digest, escape},
    image::{blobs::Blobs, manifest::Descriptor},
    sbom::binary::BINARY_BYTES,
};

/// Each may hold a whole program in memory.
const THREADS: usize = 4;
/// Writers pad an archive's end, by far less than this.
const TRAILING_BYTES: u64 = 16 * 1024 * 1024;
/// Enough to tell a program, or a JAR by its first member.
const SNIFFED_BYTES: usize = 64;

/// The files that readers are likely to ask for. Any other costs a second pass over its layer.
const KEPT_NAMES: [&str; 17] = [
    ".package-lock.json",
    "METADATA",
    "PKG-INFO",
    "Packages",
    "Packages.db",
    "RECORD",
    "direct_url.json",
    "installed",
    "lock.yaml",
    "node_version.h",
    "os-release",
    "package.json",
    "patchlevel.h",
    "rpmdb.sqlite",
    "rpmdb.sqlite-wal",
    "status",
    "top_level.txt",
];

pub(super) struct Layer<'m> {
    pub(super) blob: &'m Descriptor,
    pub(super) diff_id: &'m str,
}

/// The place of a file's content: its layer, and its member in that. Hard links share one.
pub(super) type FileId = (usize, usize);

pub(super) enum Content {
    Bytes(Vec<u8>),
    Program(Program),
    JavaArchive,
    /// Its first line has Node or the like run it.
    Script,
}

#[derive(Default)]
pub(super) struct Scanned {
    pub(super) members: Vec<Member>,
    pub(super) contents: Vec<(FileId, Content)>,
}

/// Every layer, in order.
pub(super) fn read_all(layers: &[Layer<'_>], blobs: &dyn Blobs) -> io::Result<Vec<Scanned>> {
    Pass::new(layers, blobs, None).read((0..layers.len()).collect())
}

/// The bytes of files that the first pass did not keep.
pub(super) fn read_again(
    layers: &[Layer<'_>],
    blobs: &dyn Blobs,
    wanted: &BTreeSet<FileId>,
) -> io::Result<Vec<(FileId, Content)>> {
    let holders: BTreeSet<usize> = wanted.iter().map(|&(layer, _)| layer).collect();
    let scanned = Pass::new(layers, blobs, Some(wanted)).read(holders.into_iter().collect())?;
    Ok(scanned.into_iter().flat_map(|layer| layer.contents).collect())
}

struct Pass<'p> {
    layers: &'p [Layer<'p>],
    blobs: &'p dyn Blobs,
    only: Option<&'p BTreeSet<FileId>>,
    has_failed: AtomicBool,
    /// As the headers state them, which refuses a huge file before it is read.
    stated_bytes: Meter,
    bytes: Meter,
    entries: Meter,
    name_bytes: Meter,
    kept_bytes: Meter,
    packages: Meter,
}

impl<'p> Pass<'p> {
    fn new(
        layers: &'p [Layer<'p>],
        blobs: &'p dyn Blobs,
        only: Option<&'p BTreeSet<FileId>>,
    ) -> Self {
        Self {
            layers,
            blobs,
            only,
            has_failed: AtomicBool::new(false),
            stated_bytes: limits::BYTES.meter(),
            bytes: limits::BYTES.meter(),
            entries: limits::ENTRIES.meter(),
            name_bytes: limits::NAME_BYTES.meter(),
            kept_bytes: limits::KEPT_BYTES.meter(),
            packages: limits::PACKAGES.meter(),
        }
    }

    /// Reads layers side by side, the largest first. The first failure stops the others.
    fn read(&self, mut queue: Vec<usize>) -> io::Result<Vec<Scanned>> {
        queue.sort_by_key(|&at| Reverse(self.layers[at].blob.size));
        let next = AtomicUsize::new(0);
        let work = || {
            let mut done = Vec::new();
            while let Some(&at) = queue.get(next.fetch_add(1, Ordering::Relaxed))
                && !self.has_failed.load(Ordering::Relaxed)
            {
                match self.read_layer(at) {
                    Ok(scanned) => done.push((at, scanned)),
                    Err(_) if self.has_failed.swap(true, Ordering::Relaxed) => break,
                    Err(error) => {
                        let cause = format!("layer {} of {}: {error}", at + 1, self.layers.len());
                        return Err(io::Error::other(cause));
                    }
                }
            }
            Ok(done)
        };
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let mut all = thread::scope(|scope| {
            let helpers: Vec<_> = (1..cores.min(THREADS).min(queue.len()))
                .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
                .collect();
            let mut all = work()?;
            for helper in helpers {
                all.extend(helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?);
            }
            io::Result::Ok(all)
        })?;
        all.sort_by_key(|&(at, _)| at);
        Ok(all.into_iter().map(|(_, scanned)| scanned).collect())
    }

    fn read_layer(&self, at: usize) -> io::Result<Scanned> {
        let mut blob = self.blobs.blob(self.layers[at].blob)?;
        let scanned = self.decode(at, &mut blob);
        let is_refused = |error: &io::Error| error.kind() == io::ErrorKind::FileTooLarge;
        // Its digest is checked at its end, and a wrong one explains any other fault.
        if !scanned.as_ref().is_err_and(is_refused) {
            io::copy(&mut Metered { stream: blob, pass: self, hasher: None }, &mut io::sink())?;
        }
        scanned
    }

    fn decode(&self, at: usize, blob: impl Read + Send) -> io::Result<Scanned> {
        let Layer { blob: descriptor, diff_id } = self.layers[at];
        let (compression, stream) = compression::decode(blob)?;
        let hasher = (compression != Compression::None).then(Sha256::new);
        let metered = Metered { stream, pass: self, hasher };
        let mut stream = BufReader::with_capacity(BUFFER_BYTES, metered);
        let scanned = self.scan(at, &mut stream)?;
        if member::skip(&mut stream, TRAILING_BYTES + 1)? > TRAILING_BYTES {
            return Err(limits::exceeded("16 MiB after a layer's last member"));
        }
        // An engine that has a layer by this digest uses that, and never fetches the blob.
        let found = match stream.into_inner().hasher {
            Some(hasher) => format!("{:?}", Digest::finish(hasher)),
            None => descriptor.digest.clone(),
        };
        if found != diff_id {
            return Err(io::Error::other(format!(
                "it has the wrong digest: unpacked it is {found}, and the configuration says {}",
                escape::excerpt(diff_id, 80)
            )));
        }
        Ok(scanned)
    }

    fn scan(&self, at: usize, stream: &mut impl BufRead) -> io::Result<Scanned> {
        let mut scanned = Scanned::default();
        let mut buffer = Vec::new();
        while let Some(member) = Member::next(stream)? {
            let link = match &member.kind {
                Kind::Symlink(target) | Kind::HardLink(target) => target.len(),
                _ => 0,
            };
            self.entries.add(1)?;
            self.name_bytes.add((member.path.len() + link) as u64)?;
            self.stated_bytes.add(member.size)?;
            let id = (at, scanned.members.len());
            let mut data = stream.by_ref().take(member.size);
            if member.kind == Kind::File && self.only.is_none_or(|only| only.contains(&id)) {
                let content = self.content(&member, &mut data, &mut buffer)?;
                scanned.contents.extend(content.map(|content| (id, content)));
            }
            let left = data.limit();
            member::skip_exactly(stream, left)?;
            member::skip(stream, member.padding())?;
            scanned.members.push(member);
        }
        Ok(scanned)
    }

    fn content(
        &self,
        member: &Member,
        data: &mut impl Read,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Option<Content>> {
        let mut start = [0; SNIFFED_BYTES];
        let start = &mut start[..member.size.min(SNIFFED_BYTES as u64) as usize];
        member::read_exactly(data, start)?;
        let mut read_whole = |whole: &mut Vec<u8>| {
            whole.clear();
            whole.reserve_exact(member.size as usize);
            whole.extend_from_slice(start);
            data.read_to_end(whole)
        };
        Ok(if Program::starts(start) {
            if member.size > BINARY_BYTES as u64 {
                return Ok(Some(Content::Program(Program::TooLarge)));
            }
            read_whole(buffer)?;
            let program = Program::read(buffer);
            self.packages.add(program.package_count() as u64)?;
            Some(Content::Program(program))
        } else if start.starts_with(b"PK\x03\x04") && start.get(30..39) == Some(b"META-INF/") {
            Some(Content::JavaArchive)
        } else if self.only.is_some() || self.keeps(member) {
            let mut bytes = Vec::new();
            read_whole(&mut bytes)?;
            Some(Content::Bytes(bytes))
        } else {
            scripts::starts(start).then_some(Content::Script)
        })
    }

    fn keeps(&self, member: &Member) -> bool {
        let (path, name) = (&member.path, member.name());
        let is_likely = KEPT_NAMES.contains(&name)
            || name.ends_with(".egg-info")
            || (name.ends_with(".list") && path.starts_with("var/lib/dpkg/info/"))
            || path.starts_with("var/lib/dpkg/status.d/");
        is_likely
            && member.size <= limits::RPM_DATABASE_BYTES
            && self.kept_bytes.add(member.size).is_ok()
    }
}

/// Counts and hashes a stream, and ends it once another layer has failed.
struct Metered<'p, R> {
    stream: R,
    pass: &'p Pass<'p>,
    hasher: Option<Sha256>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.pass.has_failed.load(Ordering::Relaxed) {
            return Err(io::Error::other("another layer has failed"));
        }
        let count = self.stream.read(buffer)?;
        self.pass.bytes.add(count as u64)?;
        self.hasher.iter_mut().for_each(|hasher| hasher.update(&buffer[..count]));
        Ok(count)
    }
}
