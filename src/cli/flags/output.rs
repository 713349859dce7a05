//! What a run writes, and where.

use std::path::PathBuf;

const HEADING: &str = "Output";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Md,
    Json,
    Ndjson,
    Html,
    Sarif,
    Junit,
    Attestation,
    Ocsf,
}

#[derive(Clone, clap::Args)]
pub(crate) struct OutputFlags {
    /// What to write on standard output
    #[arg(long, value_name = "FORMAT", default_value = "text", ignore_case = true, help_heading = HEADING)]
    pub(crate) output: Format,

    /// Also write the report in every format, its attestation and its telemetry into this folder
    #[arg(long, value_name = "DIR", help_heading = HEADING)]
    pub(crate) report_dir: Option<PathBuf>,

    /// Add evidence.json to that folder: the whole redacted record, tool results included
    #[arg(long, help_heading = HEADING)]
    pub(crate) save_evidence: bool,

    /// List every check in the text report, with the requests that showed it
    #[arg(short, long, help_heading = HEADING)]
    pub(crate) verbose: bool,

    /// Add every request to the JSON report
    #[arg(long, help_heading = HEADING)]
    pub(crate) events: bool,

    /// Add to the JSON report how to fix each check that warned or failed
    #[arg(long, help_heading = HEADING)]
    pub(crate) guidance: bool,

    /// Keep request and response bodies in telemetry, redacted and at most 64 KiB each
    #[arg(long, help_heading = HEADING)]
    pub(crate) capture_bodies: bool,

    /// A file in the repository for SARIF to point at, as GitHub needs; passes are then left out
    // Text and not a path: it names a file in a repository, not one on this machine.
    #[arg(long, value_name = "PATH", value_parser = clap::builder::NonEmptyStringValueParser::new(), help_heading = HEADING)]
    pub(crate) sarif_location: Option<String>,

    /// Export the run as spans to this OTLP/HTTP collector
    #[arg(long, value_name = "URL", help_heading = HEADING)]
    pub(crate) otlp_endpoint: Option<String>,

    /// A header for that collector
    #[arg(long, value_name = "NAME: VALUE", help_heading = HEADING)]
    pub(crate) otlp_header: Vec<String>,
}
