use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;

use super::{Answer, console, flags::TextOrJson};
use crate::{
    base::{limits, words::count},
    drift::Snapshot,
    model::baseline::Baseline,
    overlap::{self, NamedCatalogs},
    render,
};

/// Find clashes between servers, from their saved reports
///
/// Exits 2 when tool names collide, ignoring case, hyphens and underscores, or when one server's
/// text sets rules for a tool that another owns. It contacts nothing and checks no signature.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch overlap mail.json files.json
  mcpvouch overlap reports/*.json --output json")]
pub(super) struct Args {
    /// Two or more JSON reports, statements, bundles or baselines, one for each server
    #[arg(value_name = "REPORT", required = true, num_args = 2..)]
    reports: Vec<PathBuf>,
    /// The format
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: TextOrJson,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let mut saved: Vec<(String, Baseline)> = Vec::new();
    for path in &args.reports {
        let name = path.display().to_string();
        anyhow::ensure!(
            saved.iter().all(|(known, _)| *known != name),
            "{name} is named twice; name each server once"
        );
        saved.push((name, catalogs(path)?));
    }
    let servers: Vec<NamedCatalogs<'_>> = saved
        .iter()
        .map(|(name, listed)| NamedCatalogs {
            name,
            catalogs: std::iter::once(&listed.catalog).chain(&listed.legacy_catalog).collect(),
        })
        .collect();
    let overlaps = overlap::find(&servers);
    console::print(match args.output {
        TextOrJson::Json => {
            let names: Vec<&str> = servers.iter().map(|server| server.name).collect();
            render::json::document(
                &json!({"schema_version": 1, "servers": names, "overlaps": overlaps}),
            )
        }
        TextOrJson::Text if overlaps.is_empty() => {
            format!("No overlap among {} servers.\n", servers.len())
        }
        TextOrJson::Text => {
            let lines: String = overlaps.iter().map(|overlap| format!("  {overlap}\n")).collect();
            format!(
                "{} among {} servers:\n{lines}",
                count(overlaps.len(), "overlap"),
                servers.len()
            )
        }
    })?;
    Ok(Answer::yes_if(overlaps.is_empty()))
}

fn catalogs(path: &Path) -> anyhow::Result<Baseline> {
    let bytes = console::read(Some(path), limits::DOCUMENT_BYTES)?;
    let cannot = || format!("cannot compare {}", path.display());
    let snapshot =
        Snapshot::parse(&bytes).and_then(Snapshot::into_baseline).with_context(cannot)?;
    snapshot.catalogs.with_context(cannot)
}
