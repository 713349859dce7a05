//! Servers that run beside a test, until they are dropped.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use tokio::{net::TcpListener, runtime};

/// A process that says on stdout when it is ready.
pub(crate) struct Daemon(Child);

impl Daemon {
    /// Waits for the first line that starts with `prefix`, and returns that too. The process's
    /// stdin is a pipe, by which it can tell that the test has gone.
    #[track_caller]
    pub(crate) fn start(command: &mut Command, prefix: &str) -> (Self, String) {
        let mut daemon =
            Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let mut lines =
            BufReader::new(daemon.0.stdout.take().unwrap()).lines().map_while(Result::ok);
        let Some(ready) = lines.find(|line| line.starts_with(prefix)) else {
            panic!("{:?} did not start", command.get_program());
        };
        std::thread::spawn(|| lines.count());
        (daemon, ready)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// An HTTP server on a loopback port, on a thread of its own.
pub(crate) struct Loopback {
    pub(crate) origin: String,
    runtime: runtime::Runtime,
    listener: Option<TcpListener>,
}

impl Loopback {
    /// Takes a port first, since routes may need to know their origin.
    pub(crate) fn bind() -> Self {
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        Self { origin, runtime, listener: Some(listener) }
    }

    pub(crate) fn serve(mut self, routes: axum::Router) -> Self {
        self.runtime.spawn(axum::serve(self.listener.take().unwrap(), routes).into_future());
        self
    }
}
