use serde_json::json;

use super::flags::TextOrJson;
use crate::{
    checks::{registry, rubric},
    model::{evidence::CHECK_INVENTORY, phase::Era, report::Instrument},
};

/// Show the version, and the rules that it judges by
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  mcpvouch version\n  mcpvouch version --output json")]
pub(super) struct Args {
    /// The format
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let Instrument { name, version } = Instrument::this();
    let revisions = [Era::Stateless.revisions(), Era::Handshake.revisions()].concat();
    let (checks, rubric) = (registry::all().len(), rubric::CURRENT.version);
    let json = json!({
        "schema_version": 1, "name": name, "version": version, "protocol_versions": revisions,
        "check_inventory": CHECK_INVENTORY, "rubric": rubric,
    });
    let rules = format!("check inventory {CHECK_INVENTORY} ({checks} checks), rubric {rubric}");
    args.output
        .print(|| format!("{name} {version}\nMCP {}\n{rules}\n", revisions.join(", ")), &json)
}
