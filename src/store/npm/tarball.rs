//! Downloading tarballs through npm, holding them to the lock, and unpacking them.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Read},
    path::{Component, Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use sha2::{Digest as _, Sha512};

use super::{StoreError, program::Program, release};
use crate::{
    base::{digest::Digest, windows},
    package::{Archive, Locked},
};

/// `npm pack` downloads one tarball at a time, so several run at once.
const MOST_PROCESSES: usize = 8;
/// Fewer tarballs are not worth a start of npm.
const LEAST_PER_BATCH: usize = 12;
/// Windows limits a command line to 8,191 characters.
const MOST_PER_BATCH: usize = 50;

/// Each release's file, which is not yet verified.
pub(super) struct Downloads(BTreeMap<String, PathBuf>);

impl Downloads {
    pub(super) fn fetch(
        npm: &Program,
        packages: &[&Locked],
        scratch: &Path,
    ) -> Result<Self, StoreError> {
        let batches = batches(packages);
        let folder = |at: usize| scratch.join(format!("tarballs-{at}"));
        let files = batches.iter().enumerate().flat_map(|(at, batch)| {
            batch.iter().map(move |(file, it)| (release(it), folder(at).join(file)))
        });
        let files: BTreeMap<_, _> = files.collect();
        let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = || loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(batch) = batches.get(at) else { return Ok::<_, StoreError>(()) };
            pack(npm, batch, &folder(at))?;
            let done = done.fetch_add(batch.len(), Ordering::Relaxed) + batch.len();
            if batches.len() > 1 {
                tracing::info!("Downloaded {done} of {} packages", files.len());
            }
        };
        thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let others: Vec<_> = (1..batches.len().min(MOST_PROCESSES)).filter_map(spawn).collect();
            work()?;
            let resume = |cause| std::panic::resume_unwind(cause);
            others.into_iter().try_for_each(|other| other.join().unwrap_or_else(resume))
        })?;
        Ok(Self(files))
    }

    /// A package's tarball, if it has every hash that the package states.
    pub(super) fn verified(&self, package: &Locked) -> Result<Tarball, StoreError> {
        let mismatch = || StoreError::HashMismatch(release(package));
        let bytes = match self.0.get(&release(package)).map(fs::read).ok_or_else(mismatch)? {
            // npm names the file for the release that the registry says it served.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(mismatch()),
            read => read?,
        };
        let tarball = Tarball(bytes);
        let holds = |locked: &Archive| {
            locked.sha512.as_ref().is_none_or(|it| *it == tarball.sha512())
                && locked.sha256.is_none_or(|it| it == tarball.sha256())
        };
        if package.archives.iter().all(holds) { Ok(tarball) } else { Err(mismatch()) }
    }
}

/// Releases by the name that npm gives their file.
type Batch<'l> = BTreeMap<String, &'l Locked>;

fn batches<'l>(packages: &[&'l Locked]) -> Vec<Batch<'l>> {
    let releases: BTreeMap<_, _> = packages.iter().map(|it| (release(it), *it)).collect();
    let size = releases.len().div_ceil(MOST_PROCESSES).clamp(LEAST_PER_BATCH, MOST_PER_BATCH);
    let mut batches: Vec<Batch<'_>> = Vec::new();
    for package in releases.into_values() {
        let name = package.name.trim_start_matches('@').replace('/', "-");
        let file = format!("{name}-{}.tgz", package.version);
        // `@a/b` and `a-b` get one name.
        let has_room = |batch: &&mut Batch<'_>| {
            batch.len() < size && !batch.keys().any(|it| it.eq_ignore_ascii_case(&file))
        };
        match batches.iter_mut().find(has_room) {
            Some(batch) => _ = batch.insert(file, package),
            None => batches.push([(file, package)].into()),
        }
    }
    batches
}

fn pack(npm: &Program, batch: &Batch<'_>, folder: &Path) -> Result<(), StoreError> {
    fs::create_dir(folder)?;
    super::project::create(folder, "{}")?;
    let releases: Vec<String> = batch.values().map(|it| release(it)).collect();
    let Err(failure) = npm.run(folder, &["pack", "--pack-destination=."], &releases) else {
        return Ok(());
    };
    // npm names a corrupt tarball by the hash that it wanted.
    let is_wanted = |archive: &Archive| {
        let hash = archive.sha512.as_ref().and_then(|it| hex::decode(it).ok());
        hash.is_some_and(|it| failure.mentions(&format!("sha512-{}", BASE64_STANDARD.encode(it))))
    };
    let is_meant =
        |it: &Locked| failure.mentions(&release(it)) || it.archives.iter().any(is_wanted);
    let meant = batch.values().find(|it| is_meant(it)).map(|it| release(it));
    Err(match (failure.code.as_str(), meant) {
        ("EINTEGRITY", meant) => {
            StoreError::HashMismatch(meant.unwrap_or_else(|| releases.join(" or ")))
        }
        ("E404", Some(release)) => StoreError::UnknownPackage(release),
        _ => failure.into(),
    })
}

pub(super) struct Tarball(Vec<u8>);

impl Tarball {
    pub(super) fn sha256(&self) -> Digest {
        Digest::of(&self.0)
    }

    pub(super) fn sha512(&self) -> String {
        hex::encode(Sha512::digest(&self.0))
    }

    /// As npm does, it drops the top folder, whatever its name, and all but plain files.
    pub(super) fn unpack(&self, folder: &Path) -> io::Result<()> {
        let reader: Box<dyn Read> = match self.0.as_slice() {
            bytes @ [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(bytes)),
            bytes => Box::new(bytes),
        };
        fs::create_dir_all(folder)?;
        for entry in tar::Archive::new(reader).entries()? {
            let mut entry = entry?;
            let (kind, name) = (entry.header().entry_type(), entry.path()?.into_owned());
            let mut parts = name.components();
            parts.next();
            let inner = parts.as_path();
            let is_folder = entry.path_bytes().ends_with(b"/");
            if !(kind.is_file() || kind.is_contiguous()) || is_folder || inner == Path::new("") {
                continue;
            }
            if !is_inside(inner) {
                return Err(io::Error::other(format!("{} leaves its folder", name.display())));
            }
            let path = match cfg!(windows).then(|| windows::storable(inner)) {
                None => folder.join(inner),
                Some(Some(inner)) => folder.join(inner),
                Some(None) => {
                    let why = format!("Windows cannot have a file named {}", name.display());
                    return Err(io::Error::other(why));
                }
            };
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let mut options = fs::File::options();
            #[cfg(unix)]
            {
                let is_program = entry.header().mode().is_ok_and(|mode| mode & 0o111 != 0);
                let mode = if is_program { 0o755 } else { 0o644 };
                std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
            }
            io::copy(&mut entry, &mut options.write(true).create(true).truncate(true).open(path)?)?;
        }
        Ok(())
    }
}

/// Whether joining it to a folder gives a path in that folder.
pub(super) fn is_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

#[cfg(test)]
mod tests {
    use tar::EntryType;

    use super::*;

    fn tarball(entries: &[(&str, EntryType)]) -> Tarball {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, kind) in entries {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(*kind);
            header.set_link_name("../..").unwrap();
            header.set_size(0);
            header.set_cksum();
            archive.append(&header, io::empty()).unwrap();
        }
        Tarball(archive.into_inner().unwrap())
    }

    #[test]
    fn nothing_is_unpacked_outside_the_packages_folder() {
        let top = tempfile::tempdir().unwrap();
        let folder = top.path().join("a/b");
        let through_link = [("x/link", EntryType::Symlink), ("x/link/file", EntryType::Regular)];
        tarball(&through_link).unpack(&folder).unwrap();
        assert!(folder.join("link/file").is_file());
        assert!(tarball(&[("x/../../file", EntryType::Regular)]).unpack(&folder).is_err());
        assert!(!top.path().join("file").exists());
    }

    #[test]
    fn releases_whose_files_have_one_name_are_downloaded_apart() {
        let named = |name: &str| Locked {
            name: name.to_owned(),
            version: "1.0.0".to_owned(),
            ..Locked::default()
        };
        let packages = ["@a/b", "a-b", "c", "c"].map(named);
        let sizes: Vec<_> = batches(&packages.each_ref()).iter().map(Batch::len).collect();
        assert_eq!(sizes, [2, 1]);
    }
}
