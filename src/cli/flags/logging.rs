//! What is written on standard error, and how.

use tracing::Level;

use crate::{
    cli::settings::combine,
    terminal::logging::{self, LogFormat},
};

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Diagnostics")]
pub(crate) struct LoggingFlags {
    /// The least important messages to write on stderr [default: info]
    #[arg(long, global = true, env = "MCPVOUCH_LOG_LEVEL", value_name = "LEVEL")]
    #[arg(value_parser = ["error", "warn", "info", "debug"], ignore_case = true, hide_env_values = true)]
    log_level: Option<String>,
    /// How to write them; each JSON line carries the run's trace id [default: human]
    #[arg(long, global = true, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
    /// Use no colour, as when NO_COLOR is set
    #[arg(long, global = true)]
    no_color: bool,
}
combine!(LoggingFlags; log_level, log_format, no_color);

impl LoggingFlags {
    pub(crate) fn install(&self) {
        if self.no_color {
            anstream::ColorChoice::Never.write_global();
        }
        let level = self.log_level.as_ref().and_then(|name| name.parse().ok());
        logging::install(level.unwrap_or(Level::INFO), self.log_format.unwrap_or_default());
    }
}
