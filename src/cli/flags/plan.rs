//! What a run does once it is connected.

use anyhow::ensure;

use crate::{
    cli::settings::combine,
    model::{Phase, Plan},
};

const CALLING: &str = "What may be called";

#[derive(Clone, Default, PartialEq, clap::Args)]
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
    /// The seed of invented arguments [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..1 << 53), help_heading = CALLING)]
    seed: Option<u64>,
    /// Call only tools that need no arguments or were given them
    #[arg(long, help_heading = CALLING)]
    no_invent_args: bool,
    /// How many times each read-only tool is timed [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000), help_heading = "Pacing")]
    samples: Option<u16>,
    /// How many requests a burst has in flight; 0 is no burst [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=256), help_heading = "Pacing")]
    concurrency: Option<u16>,
    /// How many resources are read [default: 25]
    #[arg(long, value_name = "N", help_heading = "Pacing")]
    max_resources: Option<usize>,
    /// How many prompts are rendered [default: 25]
    #[arg(long, value_name = "N", help_heading = "Pacing")]
    max_prompts: Option<usize>,
}
combine!(PlanFlags; phases, skip_phases, permissions, only, deny, arg, fill_optional, seed, no_invent_args, samples, concurrency, max_resources, max_prompts);

/// What a run may do beyond reading. Only a command line or the user's own configuration gives these.
#[derive(Clone, Default, PartialEq, clap::Args)]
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
combine!(PermissionFlags; allow_mutations, allow_destructive, allow_load);

impl PermissionFlags {
    pub(crate) fn apply(&self, plan: &mut Plan) {
        plan.permissions.allow_mutations = self.allow_mutations;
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
        let Plan { tools, pacing, .. } = plan;
        (tools.only, tools.deny) = (self.only.clone(), self.deny.clone());
        (tools.fill_optional, tools.invent_args) = (self.fill_optional, !self.no_invent_args);
        tools.seed = self.seed.unwrap_or(tools.seed);
        pacing.samples = self.samples.map_or(pacing.samples, usize::from);
        pacing.concurrency = self.concurrency.map_or(pacing.concurrency, usize::from);
        pacing.max_resources = self.max_resources.unwrap_or(pacing.max_resources);
        pacing.max_prompts = self.max_prompts.unwrap_or(pacing.max_prompts);
        add_arguments(plan, &self.arg)
    }
}

/// Each value is JSON if it parses, and else text.
pub(crate) fn add_arguments(plan: &mut Plan, given: &[String]) -> anyhow::Result<()> {
    for text in given {
        let (name, value) = super::argument(text)?;
        ensure!(name.contains('.'), "--arg {name}=… names no tool; write TOOL.{name}=VALUE");
        let value = serde_json::from_str(value).unwrap_or_else(|_| value.into());
        plan.tools.arguments.insert(name.to_owned(), value);
    }
    Ok(())
}
