//! How long a request spent resolving and connecting.

use std::{
    cell::RefCell,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use tower::Service;

#[derive(Default)]
pub(super) struct ConnectTimes {
    pub(super) dns: Option<Duration>,
    /// Resolving, TCP and TLS together. Absent when a pooled connection served the request.
    pub(super) whole: Option<Duration>,
}

tokio::task_local! {
    static TIMES: RefCell<ConnectTimes>;
}

/// Runs a request and collects the times of the connection that it opens, if it opens one.
pub(super) async fn timed<T>(request: impl Future<Output = T>) -> (T, ConnectTimes) {
    TIMES.scope(RefCell::default(), async { (request.await, TIMES.with(RefCell::take)) }).await
}

/// A connection that finishes in the background, after its request took another, notes nothing.
pub(super) fn note(change: impl FnOnce(&mut ConnectTimes)) {
    _ = TIMES.try_with(|times| change(&mut times.borrow_mut()));
}

#[derive(Clone)]
pub(super) struct TimedConnector<S>(pub(super) S);

impl<S: Service<R, Future: Send + 'static>, R> Service<R> for TimedConnector<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, destination: R) -> Self::Future {
        let (started, connecting) = (Instant::now(), self.0.call(destination));
        Box::pin(async move {
            let connection = connecting.await;
            note(|times| times.whole = Some(started.elapsed()));
            connection
        })
    }
}
