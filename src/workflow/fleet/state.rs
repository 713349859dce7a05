//! The state folder. Every file is replaced whole, so a run that is killed leaves it readable.
//!
//! ```text
//! servers/NAME/{report,attestation,attestation.sigstore,policy,approved,provisional}.json
//! servers/NAME/{report.html,unseen}
//! servers/NAME/approvals/N{,.sigstore}.json
//! shards/I-of-N.json
//! summary.json, index.html
//! ```

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    private,
    shard::Shard,
    summary::{ServerOutcome, Summary},
};
use crate::{
    Digest,
    base::{
        files::{self, Access},
        limits, windows,
    },
    profiles::draft::profile_name,
    render,
    workflow::outputs::create_folder,
};

const STATE_VERSION: u64 = 1;
const OVERVIEW: &str = "index.html";

#[derive(Clone)]
pub(crate) struct StateFolder(PathBuf);

/// What one shard found, written when it has finished.
#[derive(Serialize, Deserialize)]
pub(super) struct ShardRecord {
    fleet_state_version: u64,
    pub(super) shard: Shard,
    pub(super) finished_at: Timestamp,
    pub(super) servers: Vec<ServerOutcome>,
}

/// A profile's folder name. Any but a plain lower-case name is sanitized and given a hash, to
/// prevent path traversal and collisions, even on a case-insensitive file system.
pub(super) fn folder_name(profile: &str) -> String {
    let plain = profile_name(profile).to_ascii_lowercase();
    if cfg!(windows) && windows::is_device(&plain) {
        format!("{:.16}.{plain}", Digest::of(profile).to_string())
    } else if plain == profile {
        plain
    } else {
        format!("{plain}.{:.16}", Digest::of(profile).to_string())
    }
}

impl StateFolder {
    pub(crate) fn new(folder: &Path) -> Self {
        Self(folder.to_owned())
    }

    fn server_file(&self, profile: &str, file: &str) -> PathBuf {
        self.0.join("servers").join(folder_name(profile)).join(file)
    }

    fn shard_file(&self, shard: Shard) -> PathBuf {
        self.0.join("shards").join(format!("{}-of-{}.json", shard.index, shard.count))
    }

    pub(super) fn forget(&self, shard: Shard) -> anyhow::Result<()> {
        let record = self.shard_file(shard);
        create_parent(&record)?;
        remove(&record)
    }

    /// With no contents, an earlier run's file is removed.
    pub(super) fn keep(
        &self,
        profile: &str,
        file: &str,
        contents: Option<&str>,
    ) -> anyhow::Result<()> {
        self.keep_bytes(profile, file, contents.map(str::as_bytes))
    }

    pub(super) fn keep_bytes(
        &self,
        profile: &str,
        file: &str,
        contents: Option<&[u8]>,
    ) -> anyhow::Result<()> {
        let path = self.server_file(profile, file);
        contents.map_or_else(|| remove(&path), |contents| write(&path, contents))
    }

    pub(super) fn read(&self, profile: &str, file: &str) -> anyhow::Result<Option<Vec<u8>>> {
        match files::read(&self.server_file(profile, file), limits::DOCUMENT_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(bytes?)),
        }
    }

    /// What one of a server's folders holds. Nothing, where there is no such folder.
    pub(super) fn file_names(&self, profile: &str, folder: &str) -> anyhow::Result<Vec<String>> {
        let path = self.server_file(profile, folder);
        let name =
            |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
        match fs::read_dir(&path).and_then(|entries| entries.map(name).collect()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            names => names.with_context(|| format!("cannot read {}", path.display())),
        }
    }

    pub(super) fn finish(
        &self,
        shard: Shard,
        servers: Vec<ServerOutcome>,
    ) -> anyhow::Result<Vec<ServerOutcome>> {
        let record = ShardRecord {
            fleet_state_version: STATE_VERSION,
            shard,
            finished_at: Timestamp::now(),
            servers,
        };
        write(&self.shard_file(shard), &serde_json::to_vec(&record)?)?;
        Ok(record.servers)
    }

    /// The records that can be read. One that cannot is as good as missing.
    pub(super) fn shard_records(&self) -> anyhow::Result<Vec<ShardRecord>> {
        let folder = self.0.join("shards");
        let entries = fs::read_dir(&folder).with_context(|| {
            format!("cannot read {}; run the shards with this folder first", folder.display())
        })?;
        let paths = entries
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"));
        let records = paths.filter_map(|path| {
            read_record(&path)
                .inspect_err(|error| tracing::warn!("{} is left out: {error:#}", path.display()))
                .ok()
        });
        Ok(records.collect())
    }

    pub(super) fn keep_overview(&self, summary: &Summary, page: &str) -> anyhow::Result<()> {
        write(&self.0.join("summary.json"), render::json::document(summary).as_bytes())?;
        write(&self.0.join(OVERVIEW), page.as_bytes())
    }

    pub(super) fn has_overview(&self) -> bool {
        self.0.join(OVERVIEW).is_file()
    }

    pub(super) fn holds(&self, profile: &str, file: &str) -> bool {
        self.server_file(profile, file).is_file()
    }

    pub(super) fn private_files(&self) -> Vec<String> {
        private::warnings(&self.0)
    }
}

fn read_record(path: &Path) -> anyhow::Result<ShardRecord> {
    #[derive(Deserialize)]
    struct Header {
        fleet_state_version: u64,
    }
    let bytes = files::read(path, limits::EVIDENCE_BYTES)?;
    let text = files::text(&bytes)?;
    let Header { fleet_state_version: version } = serde_json::from_str(&text)?;
    ensure!(version == STATE_VERSION, "its version is {version}; upgrade mcpvouch");
    Ok(serde_json::from_str(&text)?)
}

fn create_parent(path: &Path) -> anyhow::Result<()> {
    create_folder(path.parent().unwrap_or(Path::new(".")))
}

fn write(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    create_parent(path)?;
    Ok(files::write(path, bytes, Access::Shared)?)
}

fn remove(path: &Path) -> anyhow::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", path.display())),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_name_gets_a_plain_folder_of_its_own() {
        let long = "x".repeat(400);
        let names = [
            "docs", "Docs", "..", ".", "../docs", "/etc", r"a\b", "a/b", "a-b", "é", "server",
            "aux", "AUX", &long,
        ];
        let folders: HashSet<String> = names.iter().map(|name| folder_name(name)).collect();
        assert_eq!(folders.len(), names.len());
        assert!(folders.contains("docs"));
        for folder in folders {
            assert!(!cfg!(windows) || !windows::is_device(&folder), "{folder}");
            assert!(
                !folder.starts_with('.') && !folder.contains(['/', '\\']) && folder.len() < 100,
                "{folder}"
            );
        }
    }
}
