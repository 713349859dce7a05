//! The three tasks that serve a child's standard streams.

use std::{
    borrow::Cow,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStderr, ChildStdin},
    sync::mpsc,
};

use super::Shared;
use crate::{
    base::{limits, sync::lock},
    client::{
        http::excerpt,
        message::{self, MessageKind},
    },
    model::FailureKind,
};

const STRAY_LINES: usize = 5;
const STRAY_LINE_BYTES: usize = 512;
/// More than is shown, so that a secret at the cut is redacted whole first.
pub(super) const STDERR_BYTES: usize = 64 * 1024;

pub(super) async fn write_stdin(mut stdin: ChildStdin, mut lines: mpsc::Receiver<String>) {
    while let Some(line) = lines.recv().await {
        if stdin.write_all((line + "\n").as_bytes()).await.is_err() {
            break;
        }
    }
}

/// Returns whether the stream ended, rather than grew past the limit.
pub(super) async fn read_stdout(stdout: impl AsyncRead + Unpin, shared: Arc<Shared>) -> bool {
    let mut stdout = BufReader::with_capacity(64 * 1024, stdout);
    loop {
        let mut line = Vec::new();
        let mut bounded = (&mut stdout).take(limits::MESSAGE_BYTES as u64 + 1);
        match bounded.read_until(b'\n', &mut line).await {
            Ok(0) | Err(_) => return true,
            Ok(length) if length > limits::MESSAGE_BYTES => {
                shared.inbox.close(message::too_large(limits::MESSAGE_BYTES));
                return false;
            }
            Ok(_) => take_line(&line, &shared),
        }
        // A server that floods us must not starve the timers.
        tokio::task::coop::consume_budget().await;
    }
}

fn take_line(whole: &[u8], shared: &Shared) {
    let line = whole.trim_ascii();
    let parsed = message::parse(line);
    // Noted here, since a batch or a request may be the very next line.
    if let Ok(said) = &parsed {
        let messages = said.as_array().map_or(std::slice::from_ref(said), Vec::as_slice);
        shared.may_batch.fetch_or(messages.iter().any(message::agrees_to_batches), Relaxed);
        shared.is_stateless.fetch_or(said["result"]["supportedVersions"].is_array(), Relaxed);
    }
    match (parsed.as_ref().map(MessageKind::new), &parsed) {
        (Ok(MessageKind::Response), _) => {
            lock(&shared.record).answered = true;
            _ = parsed.map(|response| shared.inbox.deliver(response, line.len()));
        }
        // The stateless era forbids a client to send responses.
        (Ok(MessageKind::Request), Ok(request)) if shared.is_stateless.load(Relaxed) => {
            let method = request["method"].as_str().unwrap_or_default().as_bytes();
            lock(&shared.record)
                .forbidden_request
                .get_or_insert_with(|| excerpt(method, STRAY_LINE_BYTES));
        }
        (Ok(MessageKind::Request), Ok(request)) => {
            _ = shared.stdin.try_send(message::answer(request).to_string())
        }
        (Ok(MessageKind::Notification), _) => {}
        (_, Ok(Value::Array(batch)))
            if shared.may_batch.load(Relaxed) && message::is_batch(batch) =>
        {
            for member in batch {
                take_line(member.to_string().as_bytes(), shared);
            }
        }
        (Err(failure), _) if failure.kind == FailureKind::TooLarge || is_damaged_response(line) => {
            shared.inbox.fail_waiting(failure)
        }
        // Half a message with no line end means that the process died, which is reported instead.
        _ if line.is_empty() || (line.starts_with(b"{") && !whole.ends_with(b"\n")) => {}
        _ => {
            let mut record = lock(&shared.record);
            record.stray_line_count += 1;
            if record.stray_lines.len() < STRAY_LINES {
                record.stray_lines.push(excerpt(line, STRAY_LINE_BYTES));
            }
        }
    }
}

/// A response that would be whole but for bytes that are not UTF-8. Its request can fail at once.
fn is_damaged_response(line: &[u8]) -> bool {
    let Cow::Owned(mended) = String::from_utf8_lossy(line) else { return false };
    message::parse(mended.as_bytes())
        .is_ok_and(|message| MessageKind::new(&message) == MessageKind::Response)
}

/// A full pipe would block the server, so stderr is always drained, into a bounded tail.
pub(super) async fn drain_stderr(mut stderr: ChildStderr, shared: Arc<Shared>) {
    let mut chunk = vec![0; 16 * 1024];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        let mut tail = lock(&shared.stderr);
        tail.extend(&chunk[..length]);
        shared.stderr_total.fetch_add(length, Relaxed);
        let excess = tail.len().saturating_sub(STDERR_BYTES);
        tail.drain(..excess);
    }
}
