//! `check`: the nine phases, scored.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::{
    Answer, console,
    flags::{AdvisoryFlags, ConnectionFlags, CriteriaFlags, OutputFlags, PlanFlags, TargetFlags},
    reporter::Reporter,
    settings::{Configured, combine},
};
use crate::{
    base::{escape, limits},
    catalog::text,
    model::{Evidence, Phase},
    terminal,
    workflow::{
        check::{CheckedRun, Criteria},
        outputs::Format,
        saved_catalog,
    },
};

/// Check a server in nine phases, and score it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch check https://mcp.example/mcp --token-env MCP_TOKEN
  mcpvouch check --package npm:@modelcontextprotocol/server-everything@2026.8.31
  mcpvouch check --report-dir reports --exit-zero -- node server.js
  mcpvouch check --catalog tools.json --output sarif")]
pub(super) struct Args {
    #[command(flatten)]
    check: CheckFlags,
    #[command(flatten)]
    pub(super) run: RunFlags,
    /// Accept the catalog as it is now, and write it to the baseline file
    #[arg(long, help_heading = "Judging")]
    approve: bool,
}

/// What `check` and `approve` share.
#[derive(clap::Args)]
pub(super) struct RunFlags {
    #[command(flatten)]
    pub(super) target: TargetFlags,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    criteria: CriteriaFlags,
    #[command(flatten, next_help_heading = "Advisories of a package")]
    advisories: AdvisoryFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
}

/// A check whose files and settings have been read.
pub(super) struct Prepared {
    pub(super) criteria: Criteria,
    plan: PlanFlags,
    advisories: AdvisoryFlags,
    connection: ConnectionFlags,
    pub(super) reporter: Reporter,
}

impl RunFlags {
    pub(super) fn prepare(
        self,
        configured: &Configured,
        approve: bool,
    ) -> anyhow::Result<Prepared> {
        let connection = configured.merge(self.connection, |file| &file.connection);
        let criteria = configured.merge(self.criteria, |file| &file.criteria).read(approve)?;
        let reporter =
            Reporter::new(configured.merge(self.output, |file| &file.output), &connection)?;
        let plan = configured.merge(self.plan, |file| &file.plan);
        Ok(Prepared { criteria, plan, advisories: self.advisories, connection, reporter })
    }
}

impl Prepared {
    pub(super) fn format(&self) -> Format {
        self.reporter.format()
    }

    pub(super) fn observe(
        &mut self,
        configured: &Configured,
        pick_tools: bool,
    ) -> anyhow::Result<CheckedRun> {
        ensure!(
            !self.advisories.is_given() || configured.target.package.package.is_some(),
            "--osv and --osv-db look up a --package; for another server, bind what `sbom --osv` writes"
        );
        let server = configured.target.admitted_server(&|package| {
            self.advisories.look_up_package(package)?;
            Ok(self.criteria.admit(package)?)
        })?;
        let mut run = self.connection.run(server)?;
        self.plan.apply(&mut run.plan)?;
        run.baseline = self.criteria.approved_catalog();
        run.plan.varying = self.criteria.varying.clone();
        if pick_tools {
            ensure!(terminal::is_attended(), "-i needs a terminal; name the tools with --only");
            ensure!(run.plan.includes(Phase::Execution), "-i needs the execution phase");
        }
        self.reporter.observe(run, pick_tools)
    }

    /// Holds the run to its criteria.
    pub(super) fn gate(&self, checked: &mut CheckedRun) -> anyhow::Result<()> {
        self.criteria.apply(checked)?;
        for tool in self.criteria.unlisted_varying_tools(&checked.report) {
            tracing::warn!("--varying names {}, which is no listed tool", escape::quote(tool));
        }
        Ok(())
    }
}

#[derive(Clone, Default, clap::Args)]
pub(super) struct CheckFlags {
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
}
combine!(CheckFlags, displace = CheckFlags::displace; catalog, from_evidence, interactive, exit_zero);

impl CheckFlags {
    fn is_saved(&self) -> bool {
        self.catalog.is_some() || self.from_evidence.is_some()
    }

    fn displace(&self, weaker: Self) -> Self {
        match self.is_saved() || self.interactive {
            true => Self { exit_zero: weaker.exit_zero, ..Self::default() },
            false => weaker,
        }
    }
}

pub(super) fn run(args: Args, configured: Configured) -> anyhow::Result<Answer> {
    let check = configured.merge(args.check, |file| &file.check);
    ensure!(
        !check.is_saved() || !configured.target.is_given(),
        "a saved file is judged with no server; leave the target out"
    );
    let mut prepared = args.run.prepare(&configured, args.approve)?;
    let criteria = &prepared.criteria;
    let mut checked = if let Some(path) = &check.catalog {
        text::prepare();
        let file = console::read_document(path)?;
        criteria.judge_saved(saved_catalog::evidence(&path.display().to_string(), &file)?, None)
    } else if let Some(path) = &check.from_evidence {
        let file = console::read(Some(path), limits::EVIDENCE_BYTES)?;
        let evidence = Evidence::parse(&file).with_context(|| path.display().to_string())?;
        criteria.judge_saved(evidence, Some(file))
    } else {
        prepared.observe(&configured, check.interactive)?
    };
    prepared.gate(&mut checked)?;
    let answer = prepared.reporter.deliver(&mut checked)?;
    // The process is about to end, and freeing a large catalog first is a cost for nothing.
    std::mem::forget(checked);
    Ok(if check.exit_zero && answer == Answer::No { Answer::Yes } else { answer })
}
