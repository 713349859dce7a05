//! `watch`: a small pulse that compares a server's catalog with the approved one.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{
    Answer, console,
    flags::{self, connection::ConnectionFlags, target::TargetFlags},
    running,
};
use crate::{
    base::escape,
    drift::{self, Drift, Snapshot},
    model::{Evidence, Phase, Status, TargetId, baseline::Baseline},
    render::{
        self,
        text::sheet::{DIM, colour, paint},
    },
};

/// Compare a server's catalog with the approved one, again and again; no tool is called
#[derive(clap::Args)]
#[command(
    after_help = "A long watch goes on through drift and outages. When it is stopped it exits 2 if the last
catalog that it saw had drifted, else 1 if the last pulse had no answer, else 0.

Examples:
  mcpvouch watch https://mcp.example/mcp --baseline baseline.json --approve --once
  mcpvouch watch https://mcp.example/mcp --baseline baseline.json --once
  mcpvouch watch --profile docs --baseline server.sigstore.json --interval 5m --output ndjson"
)]
pub(super) struct Args {
    #[command(flatten)]
    target: TargetFlags,
    /// The approved catalog: a baseline, a report or a statement [default: the first pulse]
    #[arg(long, value_name = "FILE", required_if_eq("once", "true"))]
    baseline: Option<PathBuf>,
    /// Write the first catalog that is seen to the baseline file; later changes are still drift
    #[arg(long, requires = "baseline")]
    approve: bool,
    /// The time between pulses
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = flags::duration)]
    interval: Duration,
    /// Make one pulse and exit: 0 for no drift, 2 for drift, 1 for no answer
    #[arg(long)]
    once: bool,
    /// Count minor changes as drift too
    #[arg(long)]
    strict: bool,
    /// The format: a line for each pulse
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    connection: ConnectionFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    #[value(alias = "json")]
    Ndjson,
}

enum Pulse {
    Approved,
    Compared(Drift),
    Unreachable(anyhow::Error),
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let approved = match &args.baseline {
        Some(path) if args.approve => Snapshot::may_replace(path).map(|()| None)?,
        Some(path) => Some(Snapshot::load_baseline(path)?),
        None => None,
    };
    super::block_on(watch(&args, approved))
}

async fn watch(args: &Args, mut approved: Option<Snapshot>) -> anyhow::Result<Answer> {
    let stop = CancellationToken::new();
    running::cancel_on_signal(stop.clone())?;
    let (mut has_drifted, mut has_answer) = (false, false);
    let mut last_changes = String::new();
    while !stop.is_cancelled() {
        let mut run = args.connection.run(args.target.server()?)?.phases(&[Phase::Catalog]);
        run.interrupt = stop.clone();
        let evidence = run.observe().await;
        if stop.is_cancelled() {
            break;
        }
        let pulse = match (served(&evidence), &approved) {
            (Err(error), _) => Pulse::Unreachable(error),
            (Ok(now), Some(then)) => Pulse::Compared(drift::compare(then, &now, drift::Options { strict: args.strict, ..Default::default() })
                .map_err(|_| anyhow::anyhow!("the baseline is of another server; name that one, or write a new baseline with --approve"))?),
            (Ok(now), None) => {
                args.baseline.iter().try_for_each(|path| now.save_baseline(path))?;
                approved = Some(now);
                Pulse::Approved
            }
        };
        has_answer = !matches!(pulse, Pulse::Unreachable(_));
        if let Pulse::Compared(drift) = &pulse {
            has_drifted = drift.drifted();
        }
        let is_heard = announce(&pulse, &evidence, args.output, &mut last_changes)?;
        if args.once || !is_heard {
            break;
        }
        stop.run_until_cancelled(tokio::time::sleep(args.interval)).await;
    }
    Ok(if has_drifted || has_answer { Answer::yes_if(!has_drifted) } else { Answer::None })
}

/// A list that broke off is no answer. Taken as it is, it would look like removed tools.
fn served(evidence: &Evidence) -> anyhow::Result<Snapshot> {
    running::require_answer(evidence)?;
    let listings = evidence.listings();
    evidence.catalog_gap(&listings).map_or(Ok(()), Err)?;
    let catalogs = Baseline::from_listings(&listings).context("nothing was listed")?;
    Ok(Snapshot::from_catalogs(TargetId::from(&evidence.target), catalogs))
}

/// Returns whether anyone still reads.
fn announce(
    pulse: &Pulse,
    evidence: &Evidence,
    format: Format,
    last_changes: &mut String,
) -> anyhow::Result<bool> {
    let (event, tone, detail, drift) = match pulse {
        Pulse::Approved => {
            ("approved", Status::Pass, "this catalog is now the baseline".to_owned(), None)
        }
        Pulse::Unreachable(error) => ("unreachable", Status::Warn, format!("{error:#}"), None),
        Pulse::Compared(drift) if drift.drifted() => {
            ("drifted", Status::Fail, drift.summary(), Some(drift))
        }
        Pulse::Compared(drift) if drift.is_empty() => {
            ("unchanged", Status::Pass, drift.summary(), None)
        }
        Pulse::Compared(drift) => ("changed", Status::Info, drift.summary(), Some(drift)),
    };
    let time = format!("{:.0}", evidence.started_at);
    let text = match format {
        Format::Ndjson => {
            let target = TargetId::from(&evidence.target);
            render::json::line(
                &json!({"schema_version": 1, "event": event, "time": time, "trace_id": evidence.trace_id, "target": target, "detail": detail, "drift": drift}),
            )
        }
        Format::Text => {
            // A change that stands is named on every pulse, and spelled out once.
            let changes = drift.map(render::drift::changes).unwrap_or_default();
            let news = if *last_changes == changes { "" } else { &changes };
            let text = format!(
                "{} {} {}\n{news}",
                paint(DIM, time),
                paint(colour(tone).bold(), format!("{event:<11}")),
                escape::line(&detail)
            );
            *last_changes = changes;
            text
        }
    };
    console::stream(&text)
}
