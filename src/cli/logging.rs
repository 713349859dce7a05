//! Diagnostics on stderr.

#[derive(clap::Args)]
pub(super) struct LoggingFlags {}

impl LoggingFlags {
    pub(super) fn install(&self) {
        tracing_subscriber::fmt()
            .without_time()
            .with_target(false)
            .with_writer(std::io::stderr)
            .init();
    }
}
