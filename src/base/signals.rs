//! The signals that ask a program to end.

use std::io;

/// From now on, Ctrl-C and its like do not end the process: `react` is called with the signal's
/// number. It needs a running Tokio runtime.
pub(crate) fn on_termination(react: impl Fn(i32) + Clone + Send + 'static) -> io::Result<()> {
    // On Windows each listener has a type of its own.
    macro_rules! listen {
        ($number:expr, $listener:expr) => {
            let (number, mut listener, react) = ($number, $listener?, react.clone());
            tokio::spawn(async move {
                listener.recv().await;
                react(number);
            });
        };
    }
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind as Kind, signal};
        for kind in [Kind::interrupt(), Kind::terminate(), Kind::hangup(), Kind::quit()] {
            listen!(kind.as_raw_value(), signal(kind));
        }
    }
    // Each has the number of the signal that is most like it.
    #[cfg(windows)]
    {
        use tokio::signal::windows;
        listen!(1, windows::ctrl_close());
        listen!(2, windows::ctrl_c());
        listen!(3, windows::ctrl_break());
        listen!(15, windows::ctrl_shutdown());
    }
    Ok(())
}
