//! Relaying to a child process, and seeing it to its end.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::Context;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{End, Relay, write_line};
use crate::{
    base::sync::lock,
    client::{connector::Connector, stdio::ProcessTree},
};

/// How long a server may take to exit after its input or output closes, and then after a signal.
const GRACE: Duration = Duration::from_secs(2);
/// How long the client may take to read what the server wrote last.
const DRAIN: Duration = Duration::from_secs(5);
const STDERR_LINE_BYTES: u64 = 16 * 1024;

/// A pipe of tokio's, as one that blocks.
macro_rules! blocking {
    ($pipe:expr) => {{
        let pipe = $pipe.take().context("the process has no standard streams")?;
        File::from(cfg_select! {
            unix => pipe.into_owned_fd(),
            windows => pipe.into_owned_handle(),
        }?)
    }};
}

pub(super) async fn relay(relay: &Arc<Relay>, connector: &Connector) -> anyhow::Result<()> {
    let started = connector.confined_launch().and_then(|launch| launch.spawn());
    let mut tree = started.context("the server was not started")?;
    let (mut stdin, stdout) = (blocking!(tree.child.stdin()), blocking!(tree.child.stdout()));
    let stderr = blocking!(tree.child.stderr());
    let tree = Mutex::new(tree);

    // A server that has closed its input is noticed when it ends.
    relay.read_client(move |line| _ = write_line(&mut stdin, line));
    let output_closed = on_thread(relay, move |relay| {
        relay.each_line(BufReader::new(stdout), "server", |line| relay.server_sent(line));
    });
    let errors_closed = on_thread(relay, move |relay| _ = pass_on_errors(relay, stderr));

    let should_have_exited = async {
        tokio::select! {
            () = relay.client_is_done() => {}
            () = output_closed.cancelled() => {}
        }
        sleep(GRACE).await;
    };
    let status = tokio::select! {
        status = ProcessTree::child_exit(&tree) => Some(status?),
        () = relay.ended.cancelled() => None,
        () = should_have_exited => None,
    };
    let had_client = !relay.input_closed.is_cancelled();
    if status.is_none() {
        match relay.end.get() {
            Some(End::Signal(number)) => lock(&tree).signal(*number),
            _ => lock(&tree).terminate(),
        }
        _ = timeout(GRACE, ProcessTree::child_exit(&tree)).await;
    }
    lock(&tree).kill();
    _ = ProcessTree::child_exit(&tree).await;
    let drained = async { tokio::join!(output_closed.cancelled(), errors_closed.cancelled()) };
    _ = timeout(DRAIN, drained).await;
    relay.end(match status {
        Some(status) if !status.success() => End::Failed(format!("the server ended ({status})")),
        None if had_client => End::Failed("the server closed its output".to_owned()),
        _ => End::Closed,
    });
    Ok(())
}

/// The token is cancelled when `work` has ended.
fn on_thread(relay: &Arc<Relay>, work: impl FnOnce(&Relay) + Send + 'static) -> CancellationToken {
    let (relay, done) = (Arc::clone(relay), CancellationToken::new());
    let on_end = done.clone().drop_guard();
    std::thread::spawn(move || {
        work(&relay);
        drop(on_end);
    });
    done
}

fn pass_on_errors(relay: &Relay, stderr: File) -> io::Result<()> {
    let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
    while (&mut stderr).take(STDERR_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        relay.listener.server_said(String::from_utf8_lossy(&line).trim_end());
        line.clear();
    }
    Ok(())
}
