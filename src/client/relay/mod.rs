//! Carrying raw messages between our own standard streams and a server, through a guard.
//!
//! Each direction has a thread that blocks, which adds less to a call than a task would.

mod child;
#[cfg(unix)]
mod hang_up;
mod remote;
mod streams;

use std::{
    io::{self, BufRead, Read, Write},
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::connector::Connector;
use crate::{
    base::{limits, signals, sync::lock, words},
    guard::{Event, Guard, Step},
};

/// How long the requests of a client that has closed our input may still take.
const LAST_ANSWERS: Duration = Duration::from_secs(30);
/// A line buffer that has grown past this is given back.
const KEPT_BUFFER: usize = 1 << 20;

/// Why a session ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum End {
    /// The client or the server closed it in good order.
    Closed,
    /// We were sent the signal with this number.
    Signal(i32),
    Drift,
    Failed(String),
}

/// Hears all that a session reports. An `Err` ends it, so that nothing goes unrecorded.
pub(crate) trait Listener: Send + Sync {
    fn event(&self, event: &Event) -> io::Result<()>;

    /// Some of the server's standard error.
    fn server_said(&self, text: &str);
}

pub(crate) struct Relay {
    guard: Mutex<Guard>,
    listener: Arc<dyn Listener>,
    input_closed: CancellationToken,
    /// How many of the server's messages are on their way to the client.
    deliveries: AtomicUsize,
    end: OnceLock<End>,
    ended: CancellationToken,
}

impl Relay {
    pub(crate) fn new(guard: Guard, listener: Arc<dyn Listener>) -> Arc<Self> {
        let (input_closed, deliveries, end, ended) = Default::default();
        Arc::new(Self { guard: Mutex::new(guard), listener, input_closed, deliveries, end, ended })
    }

    /// Serves the client until the session ends. After an `Err`, nothing was read from it.
    pub(crate) async fn run(self: &Arc<Self>, connector: &Arc<Connector>) -> anyhow::Result<End> {
        self.listen_for_signals()?;
        match connector.server.url() {
            Some(url) => remote::relay(self, connector, url).await?,
            None => child::relay(self, connector).await?,
        }
        if self.is_delivering() {
            self.end(End::Failed("the client did not read the last answer".to_owned()));
        }
        let unanswered = lock(&self.guard).finish(Timestamp::now());
        self.report(&unanswered);
        Ok(self.end.get_or_init(|| End::Closed).clone())
    }

    /// The first reason stands.
    fn end(&self, why: End) {
        _ = self.end.set(why);
        self.ended.cancel();
    }

    fn listen_for_signals(self: &Arc<Self>) -> io::Result<()> {
        let relay = Arc::clone(self);
        signals::on_termination(move |number| relay.end(End::Signal(number)))
    }

    /// Gives `send` each message that the guard lets through, until our input ends.
    fn read_client(self: &Arc<Self>, mut send: impl FnMut(String) + Send + 'static) {
        let relay = Arc::clone(self);
        std::thread::spawn(move || {
            relay.each_line(io::stdin().lock(), "client", |line| {
                let step = lock(&relay.guard).client_sent(line, Timestamp::now());
                relay.carry_out(step).into_iter().for_each(&mut send);
            });
            drop(send);
            relay.input_closed.cancel();
        });
        #[cfg(unix)]
        self.watch_for_hang_up();
    }

    /// While a server does not read, our reader waits for it, and would never see the client go.
    #[cfg(unix)]
    fn watch_for_hang_up(self: &Arc<Self>) {
        let relay = Arc::clone(self);
        std::thread::spawn(move || {
            if hang_up::wait(io::stdin()) {
                std::thread::sleep(LAST_ANSWERS);
                if !relay.input_closed.is_cancelled() {
                    relay.end(End::Closed);
                }
            }
        });
    }

    fn server_sent(&self, bytes: &[u8]) {
        self.deliveries.fetch_add(1, SeqCst);
        let step = lock(&self.guard).server_sent(bytes, Timestamp::now());
        self.carry_out(step);
        self.deliveries.fetch_sub(1, SeqCst);
    }

    fn is_delivering(&self) -> bool {
        self.deliveries.load(SeqCst) > 0
    }

    /// Returns what is for the server. The guard is not locked meanwhile, since a write may block.
    fn carry_out(&self, step: Step) -> Vec<String> {
        if !self.report(&step.events) {
            return Vec::new();
        }
        let mut lines = step.to_client.into_iter();
        let written = lines.try_for_each(|line| write_line(io::stdout().lock(), line));
        if step.ends_session {
            self.end(End::Drift);
        } else if written.is_err() {
            self.end(End::Closed);
        }
        step.to_server
    }

    fn report(&self, events: &[Event]) -> bool {
        let reported = events.iter().try_for_each(|event| self.listener.event(event));
        reported.map_err(|error| self.end(End::Failed(error.to_string()))).is_ok()
    }

    fn each_line(&self, mut input: impl BufRead, whose: &str, mut take: impl FnMut(&[u8])) {
        let mut line = Vec::new();
        loop {
            match (&mut input).take(limits::MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line) {
                Ok(0) | Err(_) => return,
                Ok(length) if length > limits::MESSAGE_BYTES => {
                    let limit = words::size(limits::MESSAGE_BYTES);
                    return self
                        .end(End::Failed(format!("the {whose} sent a line of over {limit}")));
                }
                Ok(_) => take(&line),
            }
            line.clear();
            line.shrink_to(KEPT_BUFFER);
        }
    }

    /// Returns once the client has closed our input and has its answers, or has waited long enough.
    async fn client_is_done(&self) {
        self.input_closed.cancelled().await;
        let answered = async {
            while lock(&self.guard).is_busy() || self.is_delivering() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        _ = tokio::time::timeout(LAST_ANSWERS, answered).await;
    }
}

/// In one write, so that the reader wakes once.
pub(crate) fn write_line(mut output: impl Write, mut line: String) -> io::Result<()> {
    line.push('\n');
    output.write_all(line.as_bytes()).and_then(|()| output.flush())
}
