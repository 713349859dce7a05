//! What a run writes, and where.

use crate::{attest::Statement, base::json, cli::console, model::Report, render};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Attestation,
}

#[derive(Clone, clap::Args)]
pub(crate) struct OutputFlags {
    #[arg(long, default_value = "text")]
    pub(crate) output: Format,
    #[arg(short, long)]
    verbose: bool,
}

impl OutputFlags {
    pub(crate) fn emit(&self, report: &Report) -> anyhow::Result<()> {
        match self.output {
            Format::Text => console::print_styled(&render::text::report(
                report,
                render::text::Options { verbose: self.verbose, width: 100 },
            )),
            Format::Json => console::print(json::pretty(report)),
            Format::Attestation => console::print(Statement::of_report(report)?.to_json()),
        }
    }
}
