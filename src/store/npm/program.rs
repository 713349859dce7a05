//! Running the user's npm.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use serde_json::Value;

use crate::{
    base::programs,
    store::{StoreError, installer_command},
};

/// Flags outrank every npmrc and variable, so these hold whatever the user has set.
const ALWAYS: &[&str] = &[
    "--json",
    "--ignore-scripts",
    "--no-global",
    "--location=user",
    "--no-dry-run",
    "--no-force",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--no-color",
    "--loglevel=warn",
    // The store may lie in a project, whose workspaces are not ours to change.
    "--no-workspaces",
    // To read a git dependency npm may build it. The second flag is for an npm without the first.
    "--allow-git=none",
    "--git=git-dependencies-are-refused",
];

pub(super) fn find(program: &'static str) -> Result<PathBuf, StoreError> {
    let how_to_get = "install Node.js, which comes with npm";
    programs::find(program).ok_or(StoreError::MissingProgram { program, how_to_get })
}

/// Why npm failed.
#[derive(Debug, Default)]
pub(super) struct Failure {
    /// Such as `E404`.
    pub(super) code: String,
    pub(super) summary: String,
    log: String,
}

impl Failure {
    /// Whether its summary has this word, such as `NAME@VERSION`.
    pub(super) fn mentions(&self, word: &str) -> bool {
        self.summary.split([' ', '\'', '\n']).any(|it| it.trim_end_matches('.') == word)
    }
}

impl From<Failure> for StoreError {
    fn from(Failure { summary, log, .. }: Failure) -> Self {
        Self::Installer { program: "npm", said: if summary.is_empty() { log } else { summary } }
    }
}

pub(super) struct Program(PathBuf);

impl Program {
    pub(super) fn on_path() -> Result<Self, StoreError> {
        find("npm").map(Self)
    }

    /// Runs a command in a folder that has a package.json, and returns its JSON, if it prints any.
    pub(super) fn run(
        &self,
        folder: &Path,
        words: &[&str],
        operands: &[String],
    ) -> Result<Value, Failure> {
        let output = installer_command(&self.0)
            .args(ALWAYS)
            .args(words)
            .args(operands)
            .current_dir(folder)
            .stdin(Stdio::null())
            .output()
            .map_err(|error| Failure { summary: error.to_string(), ..Failure::default() })?;
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        if output.status.success() {
            return Ok(printed);
        }
        let text = |key: &str| printed["error"][key].as_str().unwrap_or_default();
        Err(Failure {
            code: text("code").to_owned(),
            summary: format!("{}\n{}", text("summary"), text("detail")).trim().to_owned(),
            log: format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr).trim()),
        })
    }
}
