//! Reading a response's body, whole or as events, within bounds.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use futures_util::{StreamExt, stream::BoxStream};
use reqwest::Response;
use sse_stream::{Sse, SseByteStream};

use super::classify;
use crate::{
    base::limits,
    client::message,
    model::{Exchange, FailureKind, exchange::Failure},
};

/// How much of a body that is not JSON is kept.
const TEXT_BYTES: usize = 4096;

pub(crate) async fn read_body(mut response: Response, limit: usize) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(classify)? {
        if body.len() + chunk.len() > limit {
            return Err(message::too_large(limit));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Stores a body as JSON if it is JSON, whatever its type claims, and else as text.
pub(crate) fn keep_body(body: &[u8], exchange: &mut Exchange) -> Result<(), Failure> {
    exchange.bytes_received = body.len();
    if body.trim_ascii().is_empty() {
        return Ok(());
    }
    exchange.response = message::parse(body)
        .inspect_err(|_| exchange.response_text = Some(excerpt(body, TEXT_BYTES)))?;
    Ok(())
}

/// The start of some bytes, cut between words, so that no secret is cut and left unrecognisable.
pub(crate) fn excerpt(bytes: &[u8], limit: usize) -> String {
    let kept = match bytes.get(..=limit) {
        Some(start) => {
            &start[..start.iter().rposition(|byte| b" \t\n<>\",;".contains(byte)).unwrap_or(0)]
        }
        None => bytes,
    };
    String::from_utf8_lossy(kept).into_owned() + if kept.len() < bytes.len() { "…" } else { "" }
}

/// The events of a `text/event-stream`.
pub(crate) struct Events {
    stream: BoxStream<'static, Result<Sse, sse_stream::Error>>,
    counted: Arc<AtomicUsize>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
struct Broken(Failure);

impl Events {
    pub(crate) fn new(response: Response) -> Self {
        let counted = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&counted);
        let bytes = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| Broken(classify(error)))?;
            if counter.fetch_add(chunk.len(), Relaxed) + chunk.len() > limits::MESSAGE_BYTES {
                return Err(Broken(message::too_large(limits::MESSAGE_BYTES)));
            }
            Ok(chunk)
        });
        Self { stream: Box::pin(SseByteStream::new(bytes)), counted }
    }

    /// The bytes read since the stream began or was last [`Self::reset`]. They are what is bounded.
    pub(crate) fn bytes_read(&self) -> usize {
        self.counted.load(Relaxed)
    }

    /// Starts the count again, for a stream that carries many answers.
    pub(crate) fn reset(&self) {
        self.counted.store(0, Relaxed);
    }

    pub(crate) async fn next(&mut self) -> Result<Option<Sse>, Failure> {
        self.stream.next().await.transpose().map_err(|error| {
            let (kind, message) = match error {
                sse_stream::Error::Body(cause) => match cause.downcast::<Broken>() {
                    Ok(broken) => return broken.0,
                    Err(cause) => (FailureKind::Closed, format!("a broken event stream ({cause})")),
                },
                other => (FailureKind::Malformed, format!("a malformed event stream ({other})")),
            };
            Failure::new(kind, message)
        })
    }
}
