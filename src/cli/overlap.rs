use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;

use super::{Answer, console, diff::cannot_compare, flags::TextOrJson};
use crate::{
    base::words::count,
    drift::Snapshot,
    model::{TargetId, baseline::Baseline},
    overlap,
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
    let mut saved: Vec<(String, (Option<TargetId>, Baseline))> = Vec::new();
    for path in &args.reports {
        let name = path.display().to_string();
        anyhow::ensure!(
            saved.iter().all(|(known, _)| *known != name),
            "{name} is named twice; name each server once"
        );
        saved.push((name, read(path)?));
    }
    let overlaps = overlap::find(saved.iter().map(|(name, (target, listed))| {
        (
            name.as_str(),
            target.as_ref(),
            std::iter::once(&listed.catalog).chain(&listed.legacy_catalog),
        )
    }));
    let names: Vec<&String> = saved.iter().map(|(name, _)| name).collect();
    let among = format!("among {} servers", names.len());
    match args.output {
        TextOrJson::Json => console::print_json(
            &json!({"schema_version": 1, "servers": names, "overlaps": overlaps}),
        ),
        TextOrJson::Text if overlaps.is_empty() => console::print(format!("No overlap {among}.\n")),
        TextOrJson::Text => {
            let lines: String = overlaps.iter().map(|overlap| format!("  {overlap}\n")).collect();
            console::print(format!("{} {among}:\n{lines}", count(overlaps.len(), "overlap")))
        }
    }?;
    Ok(Answer::yes_if(overlaps.is_empty()))
}

fn read(path: &Path) -> anyhow::Result<(Option<TargetId>, Baseline)> {
    let snapshot =
        Snapshot::parse(&console::read_document(path)?).and_then(Snapshot::into_baseline);
    let cannot = || cannot_compare(path);
    let Snapshot { target, catalogs, .. } = snapshot.with_context(cannot)?;
    Ok((target, catalogs.with_context(cannot)?))
}
