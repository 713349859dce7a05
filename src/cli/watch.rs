//! `watch`: a server's catalog beside the approved one, again and again.

use std::{path::PathBuf, time::Duration};

use anyhow::ensure;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{
    Answer, console,
    flags::{self, ConnectionFlags, TargetFlags, criteria},
    hints, runtime,
    settings::{Configured, combine},
};
use crate::{
    base::escape,
    drift::Review,
    model::{Blocked, Evidence, Phase, Status, TargetId},
    render::{
        self,
        review::Outline,
        text::{DIM, colour, paint},
    },
    terminal,
    workflow::{outputs, watch::Watch},
};

/// Compare a server's catalog with the approved one, again and again; call no tool
#[derive(clap::Args)]
#[command(
    after_help = "A long watch goes on through drift and outages. When it is stopped it exits 2 if the last
catalog that it saw had drifted or could not be approved, else 1 if the last pulse had no answer, else 0.

Examples:
  mcpvouch watch https://mcp.example/mcp --baseline baseline.json --approve --once
  mcpvouch watch https://mcp.example/mcp --baseline baseline.json --once
  mcpvouch watch --profile docs --baseline server.sigstore.json --interval 5m --output ndjson"
)]
pub(super) struct Args {
    #[command(flatten)]
    pub(super) target: TargetFlags,
    /// The approved catalog: a baseline, a report or a statement [default: the first pulse]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write the first catalog that fails no check to the baseline file; later changes are still drift
    #[arg(long)]
    approve: bool,
    #[command(flatten)]
    varying: criteria::VaryingFlags,
    #[command(flatten)]
    watch: WatchFlags,
    /// Count minor changes as drift too
    #[arg(long)]
    strict: bool,
    /// The format: a line for each pulse [default: text]
    #[arg(long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    connection: ConnectionFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    #[value(alias = "json")]
    Ndjson,
}

#[derive(Clone, Default, clap::Args)]
pub(super) struct WatchFlags {
    /// The time between pulses [default: 5m]
    #[arg(long, value_name = "TIME", value_parser = flags::duration)]
    interval: Option<Duration>,
    /// Make one pulse and exit: 0 for no drift, 2 for drift, 1 for no answer
    #[arg(long)]
    once: bool,
}
combine!(WatchFlags; interval, once);

pub(super) fn run(args: Args, configured: Configured) -> anyhow::Result<Answer> {
    let WatchFlags { interval, once } = configured.merge(args.watch, |file| &file.watch);
    let path = configured.merge(args.baseline, |file| &file.criteria.baseline);
    let baseline = criteria::baseline(path, args.approve)?;
    ensure!(baseline.is_some() || !once, "--once needs --baseline FILE to compare with");
    let is_ndjson = configured.output().output == Some(outputs::Format::Ndjson);
    let format = args.output.unwrap_or(if is_ndjson { Format::Ndjson } else { Format::Text });
    let connection = configured.merge(args.connection, |file| &file.connection);
    let mut watch = Watch::new(baseline, configured.merge(args.strict, |file| &file.strict));
    let varying = configured.merge(args.varying, |file| &file.criteria.varying).variance();
    if watch.ignores(&varying) {
        tracing::warn!(
            "only the baseline says what may vary; --varying takes effect with --approve"
        );
    }
    let (stop, mut last_changes) = (CancellationToken::new(), String::new());
    let server = configured.target.server()?;
    runtime::interruptible(&stop, async {
        while !stop.is_cancelled() {
            let mut run = connection.run(server.clone())?.phases(&[Phase::Catalog]);
            run.interrupt = stop.clone();
            run.plan.varying = watch.varying_for_pulse(&varying);
            let evidence = run.observe().await;
            if stop.is_cancelled() {
                break;
            }
            let has_reader =
                announce(&watch.observe(&evidence)?, &evidence, format, &mut last_changes)?;
            if once || !has_reader {
                break;
            }
            let pause = tokio::time::sleep(interval.unwrap_or(Duration::from_mins(5)));
            stop.run_until_cancelled(pause).await;
        }
        Ok(watch.answer())
    })
}

/// Prints the result of one poll. Returns false once standard output is closed.
fn announce(
    pulse: &Result<Review, Blocked>,
    evidence: &Evidence,
    format: Format,
    last_changes: &mut String,
) -> anyhow::Result<bool> {
    let (event, tone, detail, drift) = match pulse {
        Ok(Review::Approved(_)) => {
            ("approved", Status::Pass, "this catalog is now the baseline".to_owned(), None)
        }
        Ok(Review::Withheld(why)) => (
            "refused",
            Status::Fail,
            format!("not approved: {why}{}", hints::unapprovable(why)),
            None,
        ),
        Err(outage) => ("unreachable", Status::Warn, outage.in_full(), None),
        Ok(Review::Compared(drift)) if drift.drifted() => {
            ("drifted", Status::Fail, drift.summary(), Some(drift))
        }
        Ok(Review::Compared(drift)) if drift.is_empty() => {
            ("unchanged", Status::Pass, drift.summary(), None)
        }
        Ok(Review::Compared(drift)) => ("changed", Status::Info, drift.summary(), Some(drift)),
    };
    let time = format!("{:.0}", evidence.started_at);
    if let Format::Ndjson = format {
        let target = TargetId::from(&evidence.target);
        return console::stream(&render::json::line(
            &json!({"schema_version": 1, "event": event, "time": time, "trace_id": evidence.trace_id, "target": target, "detail": detail, "drift": drift}),
        ));
    }
    // Every poll prints a summary, but the details only when they differ from the last.
    let outline = pulse.as_ref().ok().and_then(Outline::of_baseline);
    let changes = outline.map(|it| it.changes_text(terminal::width())).unwrap_or_default();
    let previous = std::mem::replace(last_changes, changes);
    let news = if previous == *last_changes { "" } else { last_changes };
    let event = paint(colour(tone).bold(), format!("{event:<11}"));
    console::stream(&format!("{} {event} {}\n{news}", paint(DIM, time), escape::line(&detail)))
}
