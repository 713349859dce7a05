//! Asking npm what a name means now.

use std::{fs, path::Path};

use jiff::Timestamp;
use serde_json::json;
use url::Url;

use super::{
    Resolved, StoreError, Wanted, entry_point,
    package_lock::{PackageLock, is_from_registry},
    program::{Failure, Program},
    release,
    tarball::Downloads,
};
use crate::{
    base::parallel,
    package::{LOCK_VERSION, Lock, Locked, Registry},
};

/// npm's usual tree, whole and fresh, whatever the user's settings would leave out.
const LOCK_ONLY: &[&str] = &[
    "install",
    "--package-lock-only",
    "--package-lock",
    "--save",
    "--lockfile-version=3",
    "--install-strategy=hoisted",
    "--include=optional",
    "--include=peer",
    "--no-legacy-peer-deps",
    "--no-omit-lockfile-registry-resolved",
    "--no-prefer-offline",
    "--prefer-online",
];

pub(super) fn resolve(wanted: &Wanted, scratch: &Path) -> Result<Resolved, StoreError> {
    let (npm, name) = (Program::on_path()?, wanted.spec.name.as_str());
    let version = wanted.spec.version.as_deref().unwrap_or("latest");
    if !is_from_registry(version) {
        return Err(StoreError::UnknownPackage(format!("{name}@{version}")));
    }
    super::project::create(scratch, &json!({"dependencies": {name: version}}).to_string())?;
    let (ran, registry) =
        parallel::join(|| npm.run(scratch, LOCK_ONLY, &[]), || registry(&npm, name, scratch));
    ran.map_err(|failure| explain(failure, name, version))?;
    let found: PackageLock = serde_json::from_slice(&fs::read(scratch.join("package-lock.json"))?)
        .map_err(|error| StoreError::Installer {
            program: "npm",
            said: format!("its package-lock.json cannot be read ({error}); use npm 9 or later"),
        })?;
    let mut allow_scripts = wanted.allow_scripts.clone();
    allow_scripts.sort();
    allow_scripts.dedup();
    let packages = found.packages(name)?;
    let choose = |asked| entry_point::choose(name, found.bins(name), asked);
    let bin = choose(wanted.bin.as_deref())?;
    let mut lock = Lock {
        lock_version: LOCK_VERSION,
        registry: Registry::Npm,
        packages,
        bin_is_named: !choose(None).is_ok_and(|usual| usual == bin),
        bin,
        allow_scripts,
    };
    let root = lock.root().clone();
    let (hashed, published_at) = parallel::join(
        || add_hashes(&npm, &mut lock.packages, scratch),
        || published_at(&npm, &root, scratch),
    );
    hashed.map(|()| Resolved { lock, published_at, registry })
}

fn explain(failure: Failure, name: &str, version: &str) -> StoreError {
    let asked = format!("{name}@{version}");
    let is_about_server = failure.mentions(&asked);
    // npm's own words say more where its settings hide recent releases.
    let is_too_new = failure.summary.contains("with a date before");
    let refuse = |why: &str| StoreError::Unpinnable { package: name.into(), why: why.into() };
    match failure.code.as_str() {
        "E404" | "ETARGET" if is_about_server && !is_too_new => StoreError::UnknownPackage(asked),
        "EALLOWGIT" => refuse("needs a package from git"),
        "ENOENT" if failure.summary.contains("git") => refuse("needs a package from git"),
        _ => failure.into(),
    }
}

/// Downloads for the hashes that the registry does not state: the SHA-256 of the server's own
/// package, and the SHA-512 of one that has only a SHA-1, which npm holds the download to.
fn add_hashes(npm: &Program, packages: &mut [Locked], scratch: &Path) -> Result<(), StoreError> {
    let is_weak = |at: &usize| packages[*at].archives.iter().any(|it| it.sha512.is_none());
    let places: Vec<usize> = (0..packages.len()).filter(|at| *at == 0 || is_weak(at)).collect();
    let lacking: Vec<&Locked> = places.iter().map(|at| &packages[*at]).collect();
    // A shrinkwrap wrote some of these words, and they are about to reach npm.
    let is_release = |it: &Locked| {
        Registry::Npm.allows_name(&it.name) && it.version.parse::<semver::Version>().is_ok()
    };
    if let Some(odd) = lacking.iter().find(|it| !is_release(it)) {
        let why = "is no release of a registry".to_owned();
        return Err(StoreError::Unpinnable { package: release(odd), why });
    }
    let downloads = Downloads::fetch(npm, &lacking, scratch)?;
    for at in places {
        let tarball = downloads.verified(&packages[at])?;
        for archive in &mut packages[at].archives {
            archive.sha512 = Some(tarball.sha512());
            archive.sha256 = (at == 0).then(|| tarball.sha256());
        }
    }
    Ok(())
}

fn published_at(npm: &Program, package: &Locked, scratch: &Path) -> Option<Timestamp> {
    let times = npm.run(scratch, &["view"], &[release(package), "time".to_owned()]).ok()?;
    times.get(0).unwrap_or(&times)[&package.version].as_str()?.parse().ok()
}

fn registry(npm: &Program, name: &str, scratch: &Path) -> Option<Url> {
    let settings = npm.run(scratch, &["config", "list"], &[]).ok()?;
    let scoped = name.split_once('/').and_then(|(it, _)| settings.get(format!("{it}:registry")));
    let text = scoped.unwrap_or(&settings["registry"]).as_str()?;
    let mut url: Url = format!("{}/", text.trim_end_matches('/')).parse().ok()?;
    // npm prints stars for a password.
    if url.password() == Some("***") {
        url.set_password(None).and(url.set_username("")).ok()?;
    }
    Some(url)
}
