//! What a bill of materials is made from.

use std::{fs, time::SystemTime};

use jiff::Timestamp;

use super::{assert_escaped, split};
use crate::{
    drift, render,
    sbom::{Bom, Scope, image::fixture, osv::Advisory, saved::SavedBom},
};

/// Each lockfile, with the file that its reader looks for beside it.
const LOCKFILES: [(&str, &str); 10] = [
    ("package-lock.json", "package.json"),
    ("pnpm-lock.yaml", "package.json"),
    ("yarn.lock", "package.json"),
    ("bun.lock", "package.json"),
    ("uv.lock", "pyproject.toml"),
    ("poetry.lock", "pyproject.toml"),
    ("pylock.toml", "pyproject.toml"),
    ("requirements.txt", "pyproject.toml"),
    ("Cargo.lock", "Cargo.toml"),
    ("go.mod", "go.sum"),
];

/// `0` to `9`: one of [`LOCKFILES`] and its neighbour, whose BOM must read back. `b`: two BOMs.
pub fn lockfile(input: &[u8]) -> bool {
    let (mode, [first, second, _]) = split(input);
    if mode == b'b' {
        let (Ok(old), Ok(new)) = (SavedBom::parse(first), SavedBom::parse(second)) else {
            return false;
        };
        let options = drift::Options { strict: true, ..Default::default() };
        let drift = drift::compare_boms(&old, &new, options);
        assert_escaped(&render::review::Outline::from(&drift).text(80));
        return true;
    }
    let (name, neighbour) = LOCKFILES[usize::from(mode.wrapping_sub(b'0')) % LOCKFILES.len()];
    bom_of(&[(name, first), (neighbour, second)]).inspect(reads_back).is_some()
}

/// An executable. It has no mode, and may hold NUL bytes.
pub fn binary(input: &[u8]) -> bool {
    bom_of(&[("program", input)]).inspect(reads_back).is_some()
}

/// The files of an image that have a reader of their own.
const IMAGE_FILES: [&str; 8] = [
    "var/lib/dpkg/status",
    "lib/apk/db/installed",
    "var/lib/rpm/rpmdb.sqlite",
    "var/lib/rpm/Packages.db",
    "var/lib/rpm/Packages",
    "etc/os-release",
    "app/node_modules/a/package.json",
    "site-packages/a-1.dist-info/METADATA",
];

/// `a`: an image archive. `l`: a layer. `0` to `7`: one of [`IMAGE_FILES`]. Each may hold NUL bytes.
pub fn image(input: &[u8]) -> bool {
    let bom = match input.split_first().unwrap_or((&0, &[])) {
        (b'a', archive) => {
            let file = tempfile::NamedTempFile::new().expect("a scratch file");
            fs::write(&file, archive).expect("a scratch file");
            Bom::from_image_archive(file.path(), None)
        }
        (b'l', layer) => fixture::bom(&[layer.to_vec()]),
        (mode, bytes) => {
            let path = IMAGE_FILES[usize::from(mode.wrapping_sub(b'0')) % IMAGE_FILES.len()];
            fixture::bom(&[fixture::Tar::default().file(path, bytes).0])
        }
    };
    bom.inspect_err(|error| assert_escaped(&error.to_string()))
        .inspect(reads_back)
        .is_ok_and(|bom| bom.is_complete())
}

/// An OSV record, then the requirements to look up in it.
pub fn advisory(input: &[u8]) -> bool {
    let (_, [record, requirements, _]) = split(input);
    let Ok(advisory) = serde_json::from_slice::<Advisory>(record) else { return false };
    let Some(mut bom) = bom_of(&[("requirements.txt", requirements)]) else { return false };
    let selection = bom.select_for_lookup(&[]);
    let affected =
        (0..selection.queries.len()).filter(|&at| advisory.affects(&selection.queries[at]));
    let affected = affected.collect();
    bom.add_lookup("fuzz".to_owned(), Timestamp::UNIX_EPOCH, selection, vec![(advisory, affected)]);
    reads_back(&bom);
    true
}

/// Of the first of these files, with the others beside it.
fn bom_of(files: &[(&str, &[u8])]) -> Option<Bom> {
    let folder = tempfile::tempdir().expect("a scratch folder");
    for (name, bytes) in files.iter().filter(|(_, bytes)| !bytes.is_empty()) {
        fs::write(folder.path().join(name), bytes).expect("a scratch file");
    }
    Bom::from_path(&folder.path().join(files[0].0), Scope::All).ok()
}

fn reads_back(bom: &Bom) {
    bom.warnings().for_each(assert_escaped);
    SavedBom::parse(bom.to_cyclonedx(SystemTime::UNIX_EPOCH).as_bytes())
        .expect("our own BOM reads back");
}
