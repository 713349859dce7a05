//! The signals that ask a program to end.

use std::io;

/// From now on, Ctrl-C and its like do not end the process: `react` is called with the signal's
/// number. It needs a running Tokio runtime.
pub(crate) fn on_termination(react: impl Fn(i32) + Clone + Send + 'static) -> io::Result<()> {
    #[cfg(unix)]
    let listeners = {
        use tokio::signal::unix::{SignalKind as Kind, signal};
        [Kind::interrupt(), Kind::terminate(), Kind::hangup(), Kind::quit()]
            .map(|kind| (kind.as_raw_value(), signal(kind)))
    };
    #[cfg(windows)]
    let listeners = [(2, tokio::signal::windows::ctrl_c())];
    for (number, listener) in listeners {
        let (mut listener, react) = (listener?, react.clone());
        tokio::spawn(async move {
            listener.recv().await;
            react(number);
        });
    }
    Ok(())
}
