//! `connect` and `tools`: the phases that call nothing.

use serde_json::json;

use super::{
    Answer, console,
    flags::{Ambient, ConnectionFlags, OutputFlags, TargetFlags, TextOrJson},
    hints,
    reporter::Reporter,
    runtime,
    settings::{Configured, Settings},
};
use crate::{
    base::escape,
    catalog::Tool,
    model::Phase,
    render::{
        summary,
        text::{BOLD, PLAIN, colour, table},
    },
    workflow::listing,
};

/// Reach a server and shake hands, or name the layer at fault; call no tool
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch connect https://mcp.example/mcp --token-env MCP_TOKEN
  mcpvouch connect -v -- node server.js")]
pub(super) struct ConnectArgs {
    #[command(flatten)]
    pub(super) target: TargetFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
}

/// List and check a server's tools, prompts and resource templates; call no tool
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch tools https://mcp.example/mcp
  mcpvouch tools --output json -- node server.js | jq .catalog.tools")]
pub(super) struct Args {
    #[command(flatten)]
    pub(super) target: TargetFlags,
    /// List every profile's tools, as PROFILE:TOOL
    #[arg(long, conflicts_with = "TargetFlags")]
    all: bool,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
}

pub(super) fn connect(args: ConnectArgs, configured: Configured) -> anyhow::Result<Answer> {
    report(&[], args.output, args.connection, configured)
}

pub(super) fn run(args: Args, configured: Configured) -> anyhow::Result<Answer> {
    match args.all {
        true => list_all(args, &configured),
        false => report(&[Phase::Catalog], args.output, args.connection, configured),
    }
}

/// Runs the phases up to the handshake, then `more`, and prints the report.
fn report(
    more: &[Phase],
    output: OutputFlags,
    connection: ConnectionFlags,
    configured: Configured,
) -> anyhow::Result<Answer> {
    let phases = [&[Phase::Net, Phase::Discovery, Phase::Auth, Phase::Handshake], more].concat();
    let connection = configured.merge(connection, |file| &file.connection);
    let mut run = connection.run(configured.target.server()?)?.phases(&phases);
    run.only_shows_lists = true;
    let mut reporter = Reporter::new(configured.merge(output, |file| &file.output), &connection)?;
    reporter.outputs.lists_catalog = more.contains(&Phase::Catalog);
    let mut checked = reporter.observe(run, false)?;
    reporter.deliver(&mut checked)
}

/// Every profile's tools, under the names that `call` takes.
fn list_all(args: Args, configured: &Configured) -> anyhow::Result<Answer> {
    let profiles =
        configured.each_profile(Settings { connection: args.connection, ..Default::default() })?;
    let run = |(target, own): (TargetFlags, Settings)| {
        own.connection.run_with_ambient(target.server()?, Ambient::Ignore)
    };
    let runs = profiles.map(|(name, profile)| (name, profile.and_then(run)));
    // Packages are installed here, before the runtime starts.
    let runs = runs.collect::<Vec<_>>().into_iter();
    let listed = runtime::until_signal(async { Ok(listing::each_catalog(runs).await) })?;
    let (mut tools, mut problems) = (Vec::<(String, Tool<'_>)>::new(), Vec::new());
    for (profile, outcome) in &listed {
        match outcome {
            Ok(catalog) => tools
                .extend(catalog.tools().map(|tool| (format!("{profile}:{}", tool.name()), tool))),
            Err(error) => {
                let message = hints::describe(error);
                tracing::error!("{}: {message}", escape::line(profile));
                problems.push(json!({"profile": profile, "message": message}));
            }
        }
    }
    if configured.merge(args.output, |file| &file.output).text_or_json() == TextOrJson::Json {
        let tools: Vec<_> = tools.iter().map(|(name, tool)| json!({"name": name, "kind": tool.kind(), "definition": tool.definition()})).collect();
        console::print_json(&json!({"schema_version": 1, "tools": tools, "problems": problems}))?;
    } else {
        let rows = tools.into_iter().map(|(name, tool)| {
            let gist =
                tool.description().unwrap_or_default().trim().lines().next().unwrap_or_default();
            [
                (BOLD, escape::clip(&name, 200).into_owned()),
                (colour(summary::kind_tone(tool.kind())), tool.kind().to_string()),
                (PLAIN, escape::clip(gist, 70).into_owned()),
            ]
        });
        console::print_styled(&table(["TOOL", "KIND", "DESCRIPTION"], rows))?;
    }
    Ok(if problems.is_empty() { Answer::Yes } else { Answer::Unknown })
}
