//! What a run writes, and where.

use std::path::PathBuf;

use clap::builder::PossibleValue;

use super::TextOrJson;
use crate::{
    cli::settings::combine,
    workflow::outputs::{Format, Outputs},
};

impl clap::ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        use Format::*;
        &[Text, Md, Json, Ndjson, Html, Sarif, Junit, Attestation, Ocsf]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(format!("{self:?}").to_lowercase()))
    }
}

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct OutputFlags {
    /// What to write on standard output [default: text]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub(crate) output: Option<Format>,
    /// Also write the report in every format, its attestation and its telemetry into this folder
    #[arg(long, value_name = "DIR")]
    pub(crate) report_dir: Option<PathBuf>,
    /// Add evidence.json to that folder: the whole redacted record, tool results included
    #[arg(long)]
    pub(crate) save_evidence: bool,
    /// List every check in the text report, with the requests that showed it
    #[arg(short, long)]
    pub(crate) verbose: bool,
    /// Add every request to the JSON report
    #[arg(long)]
    pub(crate) events: bool,
    /// Add to the JSON report how to fix each check that warned or failed
    #[arg(long)]
    pub(crate) guidance: bool,
    /// Keep request and response bodies in telemetry, redacted and at most 64 KiB each
    #[arg(long)]
    pub(crate) capture_bodies: bool,
    /// A file in the repository for SARIF to point at, as GitHub needs; passes are then left out
    // Text and not a path: it names a file in a repository, not one on this machine.
    #[arg(long, value_name = "PATH", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) sarif_location: Option<String>,
    /// Export the run as spans to this OTLP/HTTP collector
    #[arg(long, value_name = "URL")]
    pub(crate) otlp_endpoint: Option<String>,
    /// A header for that collector
    #[arg(long, value_name = "NAME: VALUE")]
    pub(crate) otlp_header: Vec<String>,
}
combine!(OutputFlags; output, report_dir, save_evidence, verbose, events, guidance, capture_bodies, sarif_location, otlp_endpoint, otlp_header);

impl OutputFlags {
    pub(crate) fn outputs(&self) -> Outputs {
        Outputs {
            events: self.events,
            guidance: self.guidance,
            capture_bodies: self.capture_bodies,
            save_evidence: self.save_evidence,
            sarif_location: self.sarif_location.clone(),
            ..Default::default()
        }
    }

    /// For a command with fewer formats, which ignores a configured one that it lacks.
    pub(crate) fn text_or_json(&self) -> TextOrJson {
        if self.output == Some(Format::Json) { TextOrJson::Json } else { TextOrJson::Text }
    }
}
