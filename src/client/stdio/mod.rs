//! The stdio transport: a child process, from its start to the end of its last descendant.

mod launch;
mod streams;
mod tree;

use std::{
    collections::VecDeque,
    io,
    process::ExitStatus,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

pub(crate) use launch::Launch;
use serde_json::Value;
use tokio::{
    sync::{mpsc, watch},
    task::JoinHandle,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tree::ProcessTree;

use super::{inbox::Inbox, recorder::millis, redact::Redactor};
use crate::{
    base::sync::lock,
    model::{
        Era, Exchange, FailureKind,
        connection::{ProcessEnd, ProcessRecord},
        exchange::Failure,
    },
};

/// How long a server may take to exit after its stdin closes, and then after SIGTERM.
const OBSERVE_WAITS: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(2));
const DISCARD_WAITS: (Duration, Duration) =
    (Duration::from_millis(200), Duration::from_millis(500));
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
    shared.inbox.close(Failure::new(FailureKind::Closed, "the end"));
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

    /// Closes stdin, waits, signals what stays, and returns when nothing is left.
    pub(super) async fn stop(&self, how: Shutdown) {
        self.stop.send_replace(Some(how));
        self.finished.cancelled().await;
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

struct Supervisor {
    shared: Arc<Shared>,
    tree: Arc<Mutex<ProcessTree>>,
    writer: JoinHandle<()>,
    reader: JoinHandle<bool>,
    drainer: JoinHandle<()>,
}

impl Supervisor {
    async fn run(mut self, mut stop_requests: watch::Receiver<Option<Shutdown>>) {
        let stop =
            async move { stop_requests.wait_for(Option::is_some).await.map_or(None, |how| *how) };
        let ending = tokio::select! {
            biased;
            status = ProcessTree::child_exit(&self.tree) => ProcessEnd::Died { status: describe(status) },
            reached_end = &mut self.reader => self.lost_stdout(reached_end.unwrap_or(true)).await,
            how = stop => self.shut_down(how.unwrap_or(Shutdown::Discard)).await,
        };
        let left_children =
            matches!(ending, ProcessEnd::Exited { .. }) && self.children_stay().await;
        lock(&self.tree).kill();
        _ = ProcessTree::child_exit(&self.tree).await;
        // What it wrote before it ended is still in the pipes.
        let drain = async {
            if !self.reader.is_finished() {
                _ = (&mut self.reader).await;
            }
            _ = (&mut self.drainer).await;
        };
        _ = timeout(Duration::from_secs(1), drain).await;
        let why = match &ending {
            ProcessEnd::Died { status } => format!("the end of the process ({status})"),
            _ => "the end of the process".to_owned(),
        };
        let mut record = lock(&self.shared.record);
        (record.ending, record.left_children) = (Some(ending), left_children);
        self.shared.inbox.close(Failure::new(FailureKind::Closed, why));
        self.writer.abort();
        self.reader.abort();
        self.drainer.abort();
    }

    async fn lost_stdout(&mut self, reached_end: bool) -> ProcessEnd {
        if !reached_end {
            return ProcessEnd::Discarded;
        }
        let status = timeout(Duration::from_secs(1), ProcessTree::child_exit(&self.tree)).await;
        let status = status.map_or_else(|_| "it closed its stdout".to_owned(), describe);
        ProcessEnd::Died { status }
    }

    async fn shut_down(&mut self, how: Shutdown) -> ProcessEnd {
        let (after_close, after_signal) =
            if how == Shutdown::Observe { OBSERVE_WAITS } else { DISCARD_WAITS };
        // Notes its descendants while they still have their parents.
        lock(&self.tree).is_alive();
        self.writer.abort();
        let closed = Instant::now();
        let exit = || ProcessTree::child_exit(&self.tree);
        let ending = match timeout(after_close, exit()).await {
            Ok(status) => {
                ProcessEnd::Exited { status: describe(status), took_ms: millis(closed.elapsed()) }
            }
            Err(_) => {
                lock(&self.tree).terminate();
                let ignored_sigterm = timeout(after_signal, exit()).await.is_err();
                ProcessEnd::Signalled { ignored_sigterm }
            }
        };
        if how == Shutdown::Observe { ending } else { ProcessEnd::Discarded }
    }

    /// Children get a moment to follow their parent out.
    async fn children_stay(&self) -> bool {
        for _ in 0..40 {
            if !lock(&self.tree).is_alive() {
                return false;
            }
            sleep(Duration::from_millis(25)).await;
        }
        true
    }
}

fn describe(status: io::Result<ExitStatus>) -> String {
    status.map_or_else(|error| error.to_string(), |status| status.to_string())
}
