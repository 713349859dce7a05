//! Running uv.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use tempfile::NamedTempFile;

use super::{StoreError, failure::Failure, settings};
use crate::base::programs;

const MISSING: StoreError = StoreError::MissingProgram {
    program: "uv",
    how_to_get: "install it, as with `pipx install uv` or `brew install uv`",
};

/// The user's uv, with only those of their settings that are safe.
pub(super) struct Session {
    program: PathBuf,
    /// Only its owner can read it, since an index's URL may hold a password.
    settings: NamedTempFile,
    scratch: Option<PathBuf>,
}

impl Session {
    /// A session that touches packages needs a scratch folder, for a cache of its own: uv does not
    /// hash again what it has unpacked into the user's.
    pub(super) fn new(scratch: Option<&Path>) -> Result<Self, StoreError> {
        let program = std::path::absolute(programs::find("uv").ok_or(MISSING)?)?;
        let settings = input(&settings::kept()?, ".toml")?;
        Ok(Self { program, settings, scratch: scratch.map(Path::to_owned) })
    }

    /// uv with these words, which are separated by spaces.
    pub(super) fn command(&self, words: &str) -> Command {
        let mut command = crate::store::installer_command(&self.program);
        for (name, _) in env::vars_os() {
            if settings::is_withheld(&name.to_string_lossy()) {
                command.env_remove(name);
            }
        }
        command.args(["--color", "never", "--no-progress"]);
        command.arg("--config-file").arg(self.settings.path()).env("UV_NO_WRAP", "1");
        command.args(words.split(' '));
        if let Some(scratch) = &self.scratch {
            command.env_remove("UV_NO_CACHE").env("UV_CACHE_DIR", scratch.join("cache"));
            command.current_dir(scratch);
        }
        command
    }
}

/// A file for uv to read.
pub(super) fn input(text: &str, suffix: &str) -> io::Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().suffix(suffix).tempfile()?;
    file.write_all(text.as_bytes()).map(|()| file)
}

/// What it wrote to stdout.
pub(super) fn run(command: &mut Command) -> Result<String, Failure> {
    let output = command.stdin(Stdio::null()).output().map_err(|it| Failure(it.to_string()))?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        "" => Err(Failure(output.status.to_string())),
        // Warnings about other things come first, and would crowd out the reason.
        said => Err(Failure(said[said.find("error:").unwrap_or(0)..].to_owned())),
    }
}
