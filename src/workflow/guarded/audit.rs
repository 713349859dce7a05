//! The audit log: one JSON object a line. docs/formats.md has the format.

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{attest::Believed, client::relay::End, guard::Event, render};

const SCHEMA_VERSION: u32 = 1;
/// A server can write junk without end, and must not fill the disk by it.
const MOST_DROPPED: usize = 1_000;

/// The default writes nothing.
#[derive(Clone, Default)]
pub(crate) struct AuditLog {
    file: Option<Arc<File>>,
    /// Tells apart the sessions that share a file.
    session: String,
    dropped: Arc<AtomicUsize>,
}

impl AuditLog {
    pub(crate) fn append_to(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = Some(Arc::new(options.create(true).append(true).open(path)?));
        Ok(Self { file, session: format!("{:016x}", fastrand::u64(..)), ..Self::default() })
    }

    pub(super) fn verified(&self, statement: &Believed) -> io::Result<()> {
        let package = statement
            .package()
            .map(|it| json!({"name": it.lock.spec().to_string(), "lock": it.lock.digest()}));
        self.write(json!({
            "event": "verified",
            "target": statement.target_id(),
            "signer": statement.signer(),
            "signers": statement.signers(),
            "ran_at": statement.ran_at(),
            "catalog": statement.catalog().map(|catalog| catalog.digest()),
            "package": package,
            "image": statement.image().map(|image| image.reference()),
        }))
    }

    pub(crate) fn not_started(&self, reason: &str) -> io::Result<()> {
        self.write(json!({"event": "not_started", "reason": reason}))
    }

    pub(super) fn event(&self, event: &Event) -> io::Result<()> {
        let is_junk = matches!(event, Event::Dropped { .. });
        if self.file.is_none() || is_junk && self.dropped.fetch_add(1, Relaxed) >= MOST_DROPPED {
            return Ok(());
        }
        self.write(json!(event))
    }

    pub(super) fn ended(&self, end: &End) -> io::Result<()> {
        let reason = match end {
            End::Closed => "closed",
            End::Signal(_) => "signal",
            End::Drift => "drift",
            End::Failed(_) => "failed",
        };
        self.write(json!({"event": "ended", "reason": reason}))
    }

    /// One write for each line, so that those of two processes do not mix.
    pub(super) fn write(&self, mut fields: Value) -> io::Result<()> {
        let Some(mut file) = self.file.as_deref() else { return Ok(()) };
        fields["time"] = json!(Timestamp::now());
        (fields["session"], fields["schema_version"]) =
            (json!(self.session), SCHEMA_VERSION.into());
        file.write_all(render::json::line(&fields).as_bytes())
            .map_err(|error| io::Error::other(format!("the audit log cannot be written: {error}")))
    }
}
