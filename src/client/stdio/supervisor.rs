//! The task that sees a child to its end, and records how it ended.

use std::{
    io,
    process::ExitStatus,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use tokio::{
    sync::watch,
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::{
    Shared, Shutdown,
    patience::{self, Waited},
    tree::ProcessTree,
};
use crate::{
    base::sync::lock,
    client::recorder::millis,
    model::{FailureKind, connection::ProcessEnd, exchange::Failure},
};

/// How long a server may take to exit after its stdin closes, and then after SIGTERM.
const OBSERVE_WAITS: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(2));
const DISCARD_WAITS: (Duration, Duration) =
    (Duration::from_millis(200), Duration::from_millis(500));
/// How long children may take to follow their parent out.
const CHILDREN_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Supervisor {
    pub(super) shared: Arc<Shared>,
    pub(super) tree: Arc<Mutex<ProcessTree>>,
    pub(super) writer: JoinHandle<()>,
    pub(super) reader: JoinHandle<bool>,
    pub(super) drainer: JoinHandle<()>,
}

impl Supervisor {
    pub(super) async fn run(mut self, mut stop_requests: watch::Receiver<Option<Shutdown>>) {
        let stop =
            async move { stop_requests.wait_for(Option::is_some).await.map_or(None, |how| *how) };
        let (ending, spares_daemons) = tokio::select! {
            biased;
            status = ProcessTree::child_exit(&self.tree) => (ProcessEnd::Died { status: describe(status) }, false),
            reached_end = &mut self.reader => (self.lost_stdout(reached_end.unwrap_or(true)).await, false),
            how = stop => self.shut_down(how.unwrap_or(Shutdown::Discard)).await,
        };
        match spares_daemons {
            true => lock(&self.tree).kill_group(),
            false => lock(&self.tree).kill(),
        }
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
        lock(&self.shared.record).ending = Some(ending);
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

    /// Also says whether to leave its daemons until the run ends. One that had its chance to tidy up
    /// answers for them, and the run's other processes may be using them.
    async fn shut_down(&mut self, how: Shutdown) -> (ProcessEnd, bool) {
        // Notes its descendants while they still have their parents.
        lock(&self.tree).is_alive();
        self.writer.abort();
        match how {
            Shutdown::Observe => self.observe().await,
            Shutdown::Discard => (ProcessEnd::Discarded, self.discard().await),
        }
    }

    async fn observe(&self) -> (ProcessEnd, bool) {
        let ((after_close, after_signal), closed) = (OBSERVE_WAITS, Instant::now());
        let exit = |allowance| {
            let exit = ProcessTree::child_exit(&self.tree);
            patience::wait(allowance, exit, || lock(&self.tree).activity())
        };
        match exit(after_close).await {
            Waited::Done(status) => {
                let took_ms = millis(closed.elapsed());
                note_children(&self.tree, &self.shared).await;
                (ProcessEnd::Exited { status: describe(status), took_ms }, false)
            }
            Waited::Overdue => {
                lock(&self.tree).terminate();
                let waited = exit(after_signal).await;
                let ignored_sigterm = matches!(waited, Waited::Overdue);
                (ProcessEnd::Signalled { ignored_sigterm }, matches!(waited, Waited::Done(_)))
            }
            Waited::Starved => {
                lock(&self.shared.record).starved = true;
                (ProcessEnd::Discarded, false)
            }
        }
    }

    /// Whether it ended by itself.
    async fn discard(&self) -> bool {
        let (after_close, after_signal) = DISCARD_WAITS;
        let has_exited = timeout(after_close, ProcessTree::child_exit(&self.tree)).await.is_ok();
        if !has_exited {
            lock(&self.tree).terminate();
            _ = timeout(after_signal, ProcessTree::child_exit(&self.tree)).await;
        }
        has_exited
    }
}

/// Records whether anything outlives a child that has ended.
pub(super) async fn note_children(tree: &Mutex<ProcessTree>, shared: &Shared) {
    if !lock(tree).is_alive() {
        return;
    }
    let gone = async {
        while lock(tree).is_alive() {
            sleep(Duration::from_millis(25)).await;
        }
    };
    match patience::wait(CHILDREN_WAIT, gone, || lock(tree).activity()).await {
        Waited::Done(()) => {}
        Waited::Overdue => lock(&shared.record).left_children = true,
        Waited::Starved => lock(&shared.record).starved = true,
    }
}

fn describe(status: io::Result<ExitStatus>) -> String {
    status.map_or_else(|error| error.to_string(), |status| status.to_string())
}
