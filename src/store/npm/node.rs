//! The Node that runs the server.

use std::{
    fmt,
    path::PathBuf,
    process::{Command, Stdio},
    sync::OnceLock,
};

use serde::Deserialize;

use super::{StoreError, program};

/// Node is asked, since it may be a version manager's shim, or built for another processor.
const DESCRIBE: &str = "process.report.excludeNetwork = true; JSON.stringify({ \
    program: process.execPath, abi: process.versions.modules, \
    platform: { os: process.platform, cpu: process.arch, libc: process.platform !== 'linux' ? '' \
    : process.report.getReport().header.glibcVersionRuntime ? 'glibc' : 'musl' } })";

#[derive(Deserialize)]
pub(super) struct Node {
    pub(super) program: PathBuf,
    pub(super) abi: String,
    pub(super) platform: Platform,
}

/// In the words of package.json. Only Linux has a `libc`.
#[derive(Deserialize)]
pub(super) struct Platform {
    pub(super) os: String,
    pub(super) cpu: String,
    pub(super) libc: String,
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {} {}", self.os, self.cpu, self.libc).trim_end())
    }
}

impl Node {
    pub(super) fn on_path() -> Result<&'static Self, StoreError> {
        static FOUND: OnceLock<Node> = OnceLock::new();
        if let Some(node) = FOUND.get() {
            return Ok(node);
        }
        let output = Command::new(program::find("node")?)
            .args(["--print", DESCRIBE])
            .env_remove("NODE_OPTIONS")
            .env_remove("NODE_EXTRA_CA_CERTS")
            .stdin(Stdio::null())
            .output();
        let failed = |said| StoreError::Installer { program: "node", said };
        let output = output.map_err(|error| failed(error.to_string()))?;
        let node = serde_json::from_slice(&output.stdout).map_err(|_| {
            let said = String::from_utf8_lossy(&output.stderr);
            failed(format!("it did not name its platform ({}) {}", output.status, said.trim()))
        })?;
        Ok(FOUND.get_or_init(|| node))
    }
}
