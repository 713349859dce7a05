//! The stdio transport: a child process, from its start to the end of its last descendant.

#[cfg(target_os = "linux")]
mod descendants;
mod launch;
#[cfg(target_os = "linux")]
mod mark;
mod patience;
#[cfg(target_os = "linux")]
mod procfs;
mod streams;
mod supervisor;
mod tree;
#[cfg(unix)]
mod watchdog;

use std::{
    collections::VecDeque,
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

pub(crate) use launch::Launch;
use serde_json::Value;
use supervisor::Supervisor;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;
pub(crate) use tree::ProcessTree;

use super::{inbox::Inbox, redact::Redactor};
use crate::{
    base::sync::lock,
    model::{Era, Exchange, connection::ProcessRecord, exchange::Failure},
};

const STDERR_TAIL_CHARS: usize = 2_000;

/// How a process is to be ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shutdown {
    /// Wait, and record how it shuts down.
    Observe,
    Discard,
}

pub(crate) struct Process {
    shared: Arc<Shared>,
    tree: Arc<Mutex<ProcessTree>>,
    stop: watch::Sender<Option<Shutdown>>,
    finished: CancellationToken,
}

struct Shared {
    inbox: Inbox,
    stdin: mpsc::Sender<String>,
    record: Mutex<ProcessRecord>,
    stderr: Mutex<VecDeque<u8>>,
    /// How many bytes came on stderr, of which only the last are kept.
    stderr_total: AtomicUsize,
    /// Whether it agreed to the revision that has batches.
    may_batch: AtomicBool,
    /// Whether it answered `server/discover`.
    is_stateless: AtomicBool,
}

impl Shared {
    fn new(stdin: mpsc::Sender<String>) -> Arc<Self> {
        let (inbox, record, stderr, stderr_total, may_batch, is_stateless) = Default::default();
        Arc::new(Self { inbox, stdin, record, stderr, stderr_total, may_batch, is_stateless })
    }
}

/// Reads these bytes as a child's stdout, and returns the answer to the request with id 1.
#[cfg(any(fuzzing, all(test, feature = "cli")))]
pub(crate) async fn replay(stdout: &[u8]) -> Result<Value, Failure> {
    let shared = Shared::new(mpsc::channel(1).0);
    let ticket = shared.inbox.expect(&1.into())?;
    streams::read_stdout(stdout, Arc::clone(&shared)).await;
    shared.inbox.close(Failure::new(crate::model::FailureKind::Closed, "the end"));
    ticket.answer().await.map(|(response, _)| response)
}

impl Process {
    pub(super) fn start(launch: &Launch) -> io::Result<Self> {
        let mut tree = launch.spawn()?;
        let child = &mut tree.child;
        let pipes = (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(io::Error::other("the process has no standard streams"));
        };
        let (sender, lines) = mpsc::channel(256);
        let shared = Shared::new(sender);
        lock(&shared.record).daemons_tracked = Some(tree.tracks_daemons);
        let tree = Arc::new(Mutex::new(tree));
        let supervisor = Supervisor {
            shared: Arc::clone(&shared),
            tree: Arc::clone(&tree),
            writer: tokio::spawn(streams::write_stdin(stdin, lines)),
            reader: tokio::spawn(streams::read_stdout(stdout, Arc::clone(&shared))),
            drainer: tokio::spawn(streams::drain_stderr(stderr, Arc::clone(&shared))),
        };
        let (stop, stop_requests) = watch::channel(None);
        let finished = CancellationToken::new();
        let on_exit = finished.clone().drop_guard();
        tokio::spawn(async move {
            supervisor.run(stop_requests).await;
            drop(on_exit);
        });
        Ok(Self { shared, tree, stop, finished })
    }

    pub(super) async fn round_trip(
        &self,
        message: Value,
        exchange: &mut Exchange,
    ) -> Result<(), Failure> {
        let line = message.to_string();
        exchange.bytes_sent = line.len();
        exchange.request = message;
        let ticket = self.shared.inbox.sending(exchange.request.get("id"))?;
        // If the pipe is closed, the supervisor fails the ticket with the reason.
        _ = self.shared.stdin.send(line).await;
        if let Some(ticket) = ticket {
            (exchange.response, exchange.bytes_received) = ticket.answer().await?;
        }
        Ok(())
    }

    /// Gives what it prints on stderr from now on, not yet redacted.
    pub(super) fn watch_stderr(&self) -> impl FnOnce() -> String + use<> {
        let (shared, before) = (Arc::clone(&self.shared), self.shared.stderr_total.load(Relaxed));
        move || {
            let mut tail = lock(&shared.stderr);
            let start = tail.len().saturating_sub(shared.stderr_total.load(Relaxed) - before);
            String::from_utf8_lossy(&tail.make_contiguous()[start..]).into_owned()
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.shared.inbox.is_closed()
    }

    pub(super) fn serves(&self, era: Era) {
        lock(&self.shared.record).era = Some(era);
    }

    /// Closes stdin, waits, signals what stays, and returns when it has ended. Its daemons may be
    /// left for [`Self::end_daemons`].
    pub(super) async fn stop(&self, how: Shutdown) {
        self.stop.send_replace(Some(how));
        self.finished.cancelled().await;
    }

    /// Ends all that is left of it, once every process of the run has stopped.
    pub(super) async fn end_daemons(&self, how: Shutdown) {
        if how == Shutdown::Observe {
            supervisor::note_children(&self.tree, &self.shared).await;
        }
        lock(&self.tree).kill();
    }

    /// What was seen of it so far, redacted.
    pub(super) fn record(&self, redactor: &Redactor) -> ProcessRecord {
        let record = lock(&self.shared.record).clone();
        let stderr = redactor
            .text(String::from_utf8_lossy(lock(&self.shared.stderr).make_contiguous()).trim());
        let start = stderr.char_indices().nth_back(STDERR_TAIL_CHARS).map_or(0, |(index, _)| index);
        ProcessRecord {
            stray_lines: record.stray_lines.iter().map(|line| redactor.text(line)).collect(),
            forbidden_request: record.forbidden_request.as_deref().map(|it| redactor.text(it)),
            stderr_tail: stderr[start..].to_owned(),
            ..record
        }
    }
}

impl Drop for Process {
    /// The runtime may be gone before the supervisor runs again.
    fn drop(&mut self) {
        lock(&self.tree).kill();
    }
}
