//! A virtual environment that can be moved.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::{
    StoreError,
    failure::Failure,
    metadata::Distribution,
    python::Python,
    uv::{self, Session},
};
use crate::package::{Archive, Locked, Registry};

pub(super) const SCRIPTS: &str = if cfg!(windows) { "Scripts" } else { "bin" };

pub(super) struct Environment(PathBuf);

impl Environment {
    pub(super) fn at(folder: &Path) -> Self {
        Self(folder.to_owned())
    }

    pub(super) fn create(uv: &Session, python: &Python, folder: &Path) -> Result<Self, Failure> {
        let mut command = uv.command("venv --no-project --relocatable --python");
        uv::run(command.arg(&python.0).arg(folder)).map(|_| Self::at(folder))
    }

    /// Installs exactly these, each where its marker holds.
    pub(super) fn install(
        &self,
        uv: &Session,
        packages: &[Locked],
        may_build: &[String],
    ) -> Result<(), Failure> {
        let lines = packages.iter().map(|it| requirement(it, may_build.contains(&it.name)));
        let mut flags = vec!["--require-hashes"];
        for package in packages.iter().filter(|it| !may_build.contains(&it.name)) {
            flags.extend(["--only-binary", &package.name]);
        }
        self.sync(uv, &lines.collect::<String>(), &flags)
    }

    /// Do this once: uv asks the environment's interpreter about itself, which would then run
    /// the packages' `.pth` files.
    pub(super) fn sync(&self, uv: &Session, lines: &str, flags: &[&str]) -> Result<(), Failure> {
        let requirements = uv::input(lines, ".txt").map_err(|it| Failure(it.to_string()))?;
        let mut command = uv.command("pip sync --link-mode copy --python");
        uv::run(command.arg(self.interpreter()).args(flags).arg(requirements.path())).map(drop)
    }

    pub(super) fn site_packages(&self) -> io::Result<PathBuf> {
        if cfg!(windows) {
            return Ok(self.0.join("Lib").join("site-packages"));
        }
        let versions = fs::read_dir(self.0.join("lib"))?.flatten();
        let mut folders = versions.map(|it| it.path().join("site-packages"));
        folders.find(|it| it.is_dir()).ok_or_else(|| io::Error::other("uv made no site-packages"))
    }

    pub(super) fn distribution(&self, name: &str) -> Result<Distribution, StoreError> {
        for entry in fs::read_dir(self.site_packages()?)?.flatten() {
            let folder = entry.file_name().to_string_lossy().into_owned();
            let stem = folder.strip_suffix(".dist-info").and_then(|it| it.rsplit_once('-'));
            if stem.is_some_and(|(stem, _)| Registry::Pypi.ecosystem().normal_name(stem) == name) {
                let read = |file| {
                    fs::read(entry.path().join(file))
                        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                };
                return Ok(Distribution::parse(&read("METADATA")?, &read("RECORD")?));
            }
        }
        Err(StoreError::Installer { program: "uv", said: format!("it did not install {name}") })
    }

    /// The words that start a script. Python then searches the script's folder, not the working one.
    pub(super) fn command(&self, script: &str) -> Vec<String> {
        let script = self.0.join(SCRIPTS).join(script);
        let mut head = Vec::new();
        // If it cannot be read, hashing the tree says so.
        _ = File::open(&script).and_then(|file| file.take(32).read_to_end(&mut head));
        // uv starts each Python script so. Any other is a program that the wheel carries.
        let is_python = head.starts_with(b"#!/bin/sh\n'''exec'");
        let words = is_python.then(|| self.interpreter()).into_iter().chain([script]);
        words.map(|it| it.display().to_string()).collect()
    }

    /// Where the interpreter and its standard library really are.
    pub(super) fn base_folders(&self) -> Vec<PathBuf> {
        let linked = fs::read_link(self.interpreter()).ok();
        let real = self.interpreter().canonicalize().ok();
        let prefix = real.as_ref().and_then(|it| it.parent()?.parent());
        // Not all of the prefix, which may be the user's `~/.local`.
        let libraries = prefix.into_iter().flat_map(|it| [it.join("lib"), it.join("lib64")]);
        linked.into_iter().chain(libraries).filter(|it| it.exists()).collect()
    }

    fn interpreter(&self) -> PathBuf {
        self.0.join(SCRIPTS).join("python").with_extension(std::env::consts::EXE_EXTENSION)
    }
}

/// One line of a requirements file. Source that may not be built is not even offered.
fn requirement(package: &Locked, may_build: bool) -> String {
    let is_offered = |it: &&Archive| it.is_wheel() || may_build || package.has_install_script;
    let digests = package.archives.iter().filter(is_offered).filter_map(|it| it.sha256.as_ref());
    let hashes: String = digests.map(|digest| format!(" --hash=sha256:{digest}")).collect();
    let marker = package.marker().map(|marker| format!(" ; {marker}")).unwrap_or_default();
    format!("{}=={}{marker}{hashes}\n", package.name, package.version)
}
