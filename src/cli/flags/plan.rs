//! What a run does once it is connected.

use anyhow::ensure;

use crate::model::{Phase, Plan, plan::ToolPlan};

const CALLING: &str = "What may be called";

#[derive(Clone, clap::Args)]
pub(crate) struct PlanFlags {
    /// Make only these phases: net, discovery, auth, handshake, protocol, catalog, execution,
    /// performance, resilience
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Phases")]
    phases: Vec<Phase>,

    /// Leave these phases out
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Phases")]
    skip_phases: Vec<Phase>,

    #[command(flatten)]
    permissions: PermissionFlags,

    /// Call only this tool, if its kind is permitted; `*` matches any text
    #[arg(long, value_name = "TOOL", help_heading = CALLING)]
    only: Vec<String>,

    /// Never call this tool, whatever else allows it; `*` matches any text
    #[arg(long, value_name = "TOOL", help_heading = CALLING)]
    deny: Vec<String>,

    /// An argument for a tool or a prompt: JSON where it parses, else text
    #[arg(long, value_name = "TOOL.FIELD=VALUE", help_heading = CALLING)]
    arg: Vec<String>,

    /// Invent optional arguments too
    #[arg(long, help_heading = CALLING)]
    fill_optional: bool,

    /// The seed of invented arguments
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(..1 << 53), help_heading = CALLING)]
    seed: u64,

    /// Call only tools that need no arguments or were given them
    #[arg(long, help_heading = CALLING)]
    no_invent_args: bool,

    /// How many times each read-only tool is timed
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=1000), help_heading = "Pacing")]
    samples: u16,

    /// How many requests a burst has in flight; 0 is no burst
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(..=256), help_heading = "Pacing")]
    concurrency: u16,

    /// How many resources are read
    #[arg(long, value_name = "N", default_value_t = 25, help_heading = "Pacing")]
    max_resources: usize,

    /// How many prompts are rendered
    #[arg(long, value_name = "N", default_value_t = 25, help_heading = "Pacing")]
    max_prompts: usize,
}

/// What a run may do beyond reading. Only a command line or the user's own configuration gives these.
#[derive(Clone, clap::Args)]
pub(crate) struct PermissionFlags {
    /// Also call tools that change something but say destructiveHint: false
    #[arg(long, help_heading = CALLING)]
    allow_mutations: bool,

    /// Call every tool, destructive and unannotated ones included
    #[arg(long, help_heading = CALLING)]
    allow_destructive: bool,

    /// Let the burst go faster than --rps
    #[arg(long, help_heading = "Pacing")]
    allow_load: bool,
}

impl PermissionFlags {
    pub(crate) fn apply(&self, plan: &mut Plan) {
        plan.permissions.allow_mutations = self.allow_mutations || self.allow_destructive;
        plan.permissions.allow_destructive = self.allow_destructive;
        plan.permissions.allow_load = self.allow_load;
    }
}

impl PlanFlags {
    pub(crate) fn apply(&self, plan: &mut Plan) -> anyhow::Result<()> {
        plan.phases.retain(|phase| {
            (self.phases.is_empty() || self.phases.contains(phase))
                && !self.skip_phases.contains(phase)
        });
        ensure!(!plan.phases.is_empty(), "--phases and --skip-phases leave no phase to run");
        self.permissions.apply(plan);
        plan.tools = ToolPlan {
            only: self.only.clone(),
            deny: self.deny.clone(),
            arguments: self
                .arg
                .iter()
                .map(|text| super::argument(text))
                .collect::<anyhow::Result<_>>()?,
            fill_optional: self.fill_optional,
            seed: self.seed,
            invent_args: !self.no_invent_args,
        };
        for name in plan.tools.arguments.keys() {
            ensure!(name.contains('.'), "--arg {name}=… names no tool; write TOOL.{name}=VALUE");
        }
        plan.pacing.samples = self.samples.into();
        plan.pacing.concurrency = self.concurrency.into();
        plan.pacing.max_resources = self.max_resources;
        plan.pacing.max_prompts = self.max_prompts;
        Ok(())
    }
}
