//! `check`: the nine phases, scored.

mod reporter;

use std::path::PathBuf;

use anyhow::{Context, ensure};
pub(super) use reporter::Reporter;

use super::{
    Answer, console,
    flags::{
        binding::BindingFlags, connection::ConnectionFlags, judging::JudgingFlags,
        output::OutputFlags, plan::PlanFlags, saved_catalog, target::TargetFlags,
    },
    running::Judged,
    terminal,
};
use crate::{
    base::limits,
    model::{Evidence, Phase},
};

/// Check a server in nine phases, and score it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch check https://mcp.example/mcp --token-env MCP_TOKEN
  mcpvouch check -- npx -y @modelcontextprotocol/server-everything@2026.8.31
  mcpvouch check --report-dir reports --exit-zero -- node server.js
  mcpvouch check --catalog tools.json --output sarif")]
pub(super) struct Args {
    #[command(flatten)]
    target: TargetFlags,

    /// Judge a saved catalog, with no server
    #[arg(long, value_name = "FILE", conflicts_with = "from_evidence")]
    catalog: Option<PathBuf>,

    /// Judge a saved evidence.json again, with today's checks
    #[arg(long, value_name = "FILE")]
    from_evidence: Option<PathBuf>,

    /// Pick the tools to call from a list; picking one that changes something permits it alone
    #[arg(short, long, conflicts_with_all = ["catalog", "from_evidence"])]
    interactive: bool,

    /// Exit 0 where a failed check would exit 2
    #[arg(long)]
    exit_zero: bool,

    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    judging: JudgingFlags,
    #[command(flatten)]
    binding: BindingFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let judging = args.judging.read()?.with_sbom(args.binding.sbom.as_deref())?;
    let binding = args.binding.read()?;
    let is_saved = args.catalog.is_some() || args.from_evidence.is_some();
    ensure!(
        !is_saved || !args.target.is_given(),
        "a saved file is judged with no server; leave the target out"
    );
    let mut reporter = Reporter::new(args.output, &args.connection)?;
    let mut judged = if let Some(path) = &args.catalog {
        let mut evidence = saved_catalog::evidence(path)?;
        evidence.baseline = judging.baseline();
        Judged::new(evidence)
    } else if let Some(path) = &args.from_evidence {
        let bytes = console::read(Some(path), limits::EVIDENCE_BYTES)?;
        let mut evidence = Evidence::parse(&bytes).with_context(|| path.display().to_string())?;
        match judging.baseline() {
            Some(baseline) => {
                evidence.baseline = Some(baseline);
                Judged::new(evidence)
            }
            None => Judged::from_file(evidence, bytes),
        }
    } else {
        let mut run = args.connection.run(args.target.server()?)?;
        args.plan.apply(&mut run.plan)?;
        run.baseline = judging.baseline();
        if args.interactive {
            ensure!(terminal::is_attended(), "-i needs a terminal; name the tools with --only");
            ensure!(run.plan.includes(Phase::Execution), "-i needs the execution phase");
        }
        reporter.observe(run, args.interactive)?
    };
    binding.apply(&mut judged.report)?;
    let decision = judging.decide(&judged.report)?;
    let answer = reporter.deliver(judged, &decision)?;
    Ok(if args.exit_zero && answer == Answer::No { Answer::Yes } else { answer })
}
