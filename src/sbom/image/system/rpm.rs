//! RPM's database: in any of its three formats, a header for each package.

use std::{borrow::Cow, collections::HashMap};

use super::{DAMAGED, Installed, Reader, berkeley, big_endian, lines, ndb, sqlite};
use crate::sbom::{
    Ecosystem,
    image::{
        limits::{PATH_BYTES, RPM_DATABASE_BYTES},
        tree::Entry,
    },
};

const FOLDERS: [&str; 3] = ["var/lib/rpm", "usr/lib/sysimage/rpm", "usr/share/rpm"];

const FOLDERS_IN_A_PACKAGE: usize = 1_000_000;

// The tags of rpmtag.h.
const NAME: usize = 1000;
const VERSION: usize = 1001;
const RELEASE: usize = 1002;
const EPOCH: usize = 1003;
const VENDOR: usize = 1011;
const LICENSE: usize = 1014;
const ARCH: usize = 1022;
const SOURCE_RPM: usize = 1044;
const PROVIDE_NAMES: usize = 1047;
const REQUIRE_NAMES: usize = 1049;
const DIR_INDEXES: usize = 1116;
const BASE_NAMES: usize = 1117;
const DIR_NAMES: usize = 1118;

pub(super) fn read(reader: &mut Reader<'_>) -> Vec<Installed> {
    let mut all = Vec::new();
    for folder in FOLDERS {
        for name in ["rpmdb.sqlite", "Packages.db", "Packages"] {
            let Some(file) = reader.open(&format!("{folder}/{name}")) else { continue };
            let beside = |end: &str| file.parent().get(&format!("{}{end}", file.name()));
            let log = beside("-wal")
                .and_then(|it| it.bytes_within(RPM_DATABASE_BYTES))
                .unwrap_or_default();
            let Some(bytes) = file.bytes_within(RPM_DATABASE_BYTES).filter(|it| !it.is_empty())
            else {
                continue;
            };
            let headers = match name {
                "rpmdb.sqlite" => sqlite::headers(bytes, log),
                "Packages.db" => ndb::headers(bytes),
                _ => berkeley::headers(bytes),
            };
            // SQLite would first undo the change that a journal is left from.
            let is_unfinished =
                beside("-journal").and_then(Entry::file).is_some_and(|it| it.size > 0);
            let mut is_sound = headers.is_some() && !is_unfinished;
            for header in headers.iter().flatten() {
                let package = Header::parse(header).and_then(|header| header.package(reader));
                is_sound &= package.is_some();
                // A trusted key is stored as if it were a package.
                all.extend(
                    package.filter(|it| it.name != "gpg-pubkey" || !it.architecture.is_empty()),
                );
            }
            if !is_sound {
                reader.findings.gap(DAMAGED, &file.path());
            }
        }
    }
    add_source_epochs(&mut all);
    all
}

/// A source's file name has no epoch, and a subpackage with a version of its own may have
/// another, so it is taken from one that shares the source's version.
fn add_source_epochs(all: &mut [Installed]) {
    let epoch_of = |it: &Installed| {
        let (epoch, rest) = it.version.split_once(':')?;
        (rest == it.source.1).then(|| (it.upstream.clone(), epoch.to_owned()))
    };
    let epochs: HashMap<String, String> = all.iter().filter_map(epoch_of).collect();
    for package in all {
        if let Some(epoch) = epochs.get(&package.upstream) {
            package.source.1 = format!("{epoch}:{}", package.source.1);
        }
    }
}

/// For each tag, how many values it has and the data from its first.
struct Header<'h>(HashMap<usize, (usize, &'h [u8])>);

impl<'h> Header<'h> {
    fn parse(bytes: &'h [u8]) -> Option<Self> {
        let (tags, size) = (big_endian(bytes, 0)?, big_endian(bytes, 4)?);
        let (index, data) = bytes.get(8..)?.split_at_checked(tags.checked_mul(16)?)?;
        let data = data.get(..size)?;
        // As in RPM, a tag that was added at install replaces the packaged one.
        let tags = index.chunks(16).map(|entry| {
            let values = (big_endian(entry, 12)?, data.get(big_endian(entry, 8)?..)?);
            Some((big_endian(entry, 0)?, values))
        });
        tags.collect::<Option<_>>().map(Self)
    }

    fn texts(&self, tag: usize) -> impl Iterator<Item = Cow<'h, str>> + use<'h> {
        let (count, data) = self.0.get(&tag).copied().unwrap_or_default();
        data.split(|&byte| byte == 0).take(count).map(String::from_utf8_lossy)
    }

    fn text(&self, tag: usize) -> String {
        self.texts(tag).next().unwrap_or_default().into_owned()
    }

    fn numbers(&self, tag: usize) -> impl Iterator<Item = usize> + use<'h> {
        let (count, data) = self.0.get(&tag).copied().unwrap_or_default();
        data.chunks(4).take(count).filter_map(|it| big_endian(it, 0))
    }

    fn package(&self, reader: &mut Reader<'_>) -> Option<Installed> {
        let name = Some(self.text(NAME)).filter(|it| !it.is_empty())?;
        let epoch = self.numbers(EPOCH).next().map(|it| format!("{it}:")).unwrap_or_default();
        let names = |tag| lines(self.texts(tag));
        let upstream = self.text(SOURCE_RPM);
        let package = Installed {
            name,
            version: format!("{epoch}{}-{}", self.text(VERSION), self.text(RELEASE)),
            architecture: self.text(ARCH),
            source: source(&upstream).unwrap_or_default(),
            upstream,
            license: self.text(LICENSE),
            maintainer: self.text(VENDOR),
            provides: names(PROVIDE_NAMES),
            needs: names(REQUIRE_NAMES),
        };
        let owner = reader.owner(Ecosystem::Rpm, &package);
        let folders: Vec<Cow<'_, str>> = self.texts(DIR_NAMES).take(FOLDERS_IN_A_PACKAGE).collect();
        for (file, folder) in self.texts(BASE_NAMES).zip(self.numbers(DIR_INDEXES)) {
            let folder = folders.get(folder).filter(|it| it.len() <= PATH_BYTES)?;
            reader.own(owner, &format!("{folder}{file}"));
        }
        Some(package)
    }
}

/// The name and version in `NAME-VERSION-RELEASE.src.rpm`.
fn source(file: &str) -> Option<(String, String)> {
    let (stem, _) = file.strip_suffix(".rpm")?.rsplit_once('.')?;
    let (at, _) = stem.rmatch_indices('-').nth(1)?;
    Some((stem[..at].to_owned(), stem[at + 1..].to_owned()))
}
