//! `call`: one timed call of one tool.

use anyhow::{Context, ensure};
use serde_json::json;

use super::{
    Answer, console,
    flags::{self, ConnectionFlags, TargetFlags, TextOrJson},
    runtime,
    settings::Configured,
};
use crate::{
    base::{escape, json, words},
    client::Error,
    render::text::tool_result,
    workflow::call::call,
};

/// Call one tool, and time it
#[derive(clap::Args)]
#[command(
    override_usage = "mcpvouch call [OPTIONS] URL TOOL\n       mcpvouch call [OPTIONS] TOOL -- COMMAND...\n       mcpvouch call [OPTIONS] PROFILE:TOOL",
    after_help = r#"Naming a tool is permission to call it, whatever its annotations say. A result with isError, or
an error from the server, exits 2.

Examples:
  mcpvouch call https://mcp.example/mcp search --arg query=rust --arg limit=3
  mcpvouch call echo --json '{"message": "hello"}' -- node server.js
  mcpvouch call docs:search --arg query=rust --output json"#
)]
pub(super) struct Args {
    /// The server's URL; or the tool, where the server is a command or a profile
    url: Option<String>,
    /// The tool, after a URL
    tool: Option<String>,
    /// The command that starts the server; no shell runs it
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    package: flags::PackageFlags,
    #[command(flatten)]
    image: flags::ImageFlags,
    /// Use this profile of the configuration file
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The server is the command after `--` (implied by giving one)
    #[arg(long)]
    stdio: bool,
    /// An argument: text where the tool's schema wants a string, else JSON where it parses
    #[arg(long, value_name = "FIELD=VALUE")]
    arg: Vec<String>,
    /// All arguments, as a JSON object; --arg adds to them
    #[arg(long, value_name = "OBJECT")]
    json: Option<String>,
    /// The format [default: text]
    #[arg(long, value_name = "FORMAT")]
    output: Option<TextOrJson>,
    #[command(flatten)]
    connection: ConnectionFlags,
}

impl Args {
    pub(super) fn target_and_tool(&self) -> (TargetFlags, Option<&str>) {
        let (mut url, mut profile, mut tool) =
            (self.url.as_deref(), self.profile.as_deref(), self.tool.as_deref());
        let is_code = self.package.package.is_some() || self.image.image.is_some();
        if tool.is_none() && (profile.is_some() || !self.command.is_empty() || is_code) {
            tool = url.take();
        } else if let (None, Some((name, rest))) = (tool, url.and_then(|word| word.split_once(':')))
            && !rest.starts_with("//")
        {
            (url, profile, tool) = (None, Some(name), Some(rest));
        }
        let [url, profile] = [url, profile].map(|word| word.map(str::to_owned));
        let (package, command) = (self.package.clone(), self.command.clone());
        (
            TargetFlags {
                url,
                profile,
                package,
                image: self.image.clone(),
                stdio: self.stdio,
                command,
            },
            tool,
        )
    }
}

pub(super) fn run(args: Args, configured: Configured) -> anyhow::Result<Answer> {
    let tool = args.target_and_tool().1.context(
        "name a server and a tool: `call URL TOOL`, `call TOOL -- COMMAND` or `call PROFILE:TOOL`",
    )?;
    let output = args.output.unwrap_or(configured.output().text_or_json());
    let connection = configured.merge(args.connection.clone(), |file| &file.connection);
    let run = connection.run(configured.target.server()?)?;
    ensure!(
        !run.plan.containment.watch_egress || run.plan.containment.sandbox,
        "`call` does not watch egress; use `check --only TOOL` for that, or add --sandbox to block other hosts"
    );
    let given =
        json::parse_strict(args.json.as_deref().unwrap_or("{}")).context("--json is not JSON")?;
    ensure!(given.is_object(), r#"--json takes an object, such as {{"field": "value"}}"#);
    let fields =
        args.arg.iter().map(|pair| flags::argument(pair)).collect::<Result<Vec<_>, _>>()?;
    let exchange = match runtime::until_signal(call(run, tool, given, &fields))? {
        Ok(exchange) => exchange,
        Err(ref refusal @ Error::Refused { code, ref message }) => {
            if output == TextOrJson::Json {
                let error = json!({"code": code, "message": message});
                console::print_json(&json!({"schema_version": 1, "tool": tool, "error": error}))?;
            }
            tracing::error!("{refusal}");
            return Ok(Answer::No);
        }
        Err(other) => return Err(other.into()),
    };
    let (result, took_ms) = (&exchange.response["result"], exchange.timing.total_ms);
    match output {
        TextOrJson::Text => console::print(tool_result(result)),
        TextOrJson::Json => console::print_json(
            &json!({"schema_version": 1, "tool": tool, "duration_ms": took_ms, "result": result}),
        ),
    }?;
    ensure!(
        result["resultType"] != "input_required",
        "the tool asks for input from a person or a model, which `call` cannot give"
    );
    let failed = result["isError"] == true;
    let outcome = if failed { "reported an error" } else { "answered" };
    tracing::info!("{} {outcome} in {}", escape::line(tool), words::millis(took_ms));
    Ok(Answer::yes_if(!failed))
}
