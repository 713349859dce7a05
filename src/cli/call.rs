//! `call`: one timed call of one tool.

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

use super::{
    Answer, console,
    flags::{self, TextOrJson, connection::ConnectionFlags, target::TargetFlags},
    running,
};
use crate::{
    base::{escape, json, words},
    catalog::{Tool, ToolKind},
    client::{Client, Error},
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
    /// The format
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
    #[command(flatten)]
    connection: ConnectionFlags,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let (url, tool) = match (args.url.clone(), args.tool.clone()) {
        (url, Some(tool)) => (url, tool),
        (Some(tool), None) if !args.command.is_empty() => (None, tool),
        _ => bail!(
            "name a server and a tool: `call URL TOOL`, `call TOOL -- COMMAND` or `call PROFILE:TOOL`"
        ),
    };
    let target =
        TargetFlags { url, profile: None, stdio: args.stdio, command: args.command.clone() };
    let run = args.connection.run(target.server()?)?;
    ensure!(
        !run.plan.containment.watch_egress,
        "`call` does not watch egress; use `check --only TOOL` for that"
    );
    let given = match &args.json {
        Some(text) => json::parse_strict(text).context("--json is not JSON")?,
        None => json!({}),
    };
    ensure!(given.is_object(), r#"--json takes an object, such as {{"field": "value"}}"#);
    running::until_signal(async {
        let client = Client::connect_with(run.server, run.plan).await?;
        let answer = call(&client, &tool, given, &args).await;
        client.close().await;
        answer
    })
    .map_err(|error| match error.downcast_ref() {
        Some(Error::Unreachable(blocked)) => anyhow::anyhow!(blocked.in_full()),
        _ => error,
    })
}

async fn call(
    client: &Client,
    name: &str,
    mut arguments: Value,
    args: &Args,
) -> anyhow::Result<Answer> {
    let listed = client.tools(false).await?;
    let Some(tool) = listed.iter().map(Tool::new).find(|tool| tool.name() == name) else {
        let nearest = words::nearest(name, listed.iter().map(|tool| Tool::new(tool).name()));
        let hint = nearest.map_or_else(
            || "`mcpvouch tools` lists them".to_owned(),
            |name| format!("did you mean {}?", escape::quote(&client.redact(name))),
        );
        bail!("the server has no tool {}; {hint}", escape::quote(name));
    };
    for pair in &args.arg {
        let (field, parsed) = flags::argument(pair)?;
        let wants_text = tool.definition()["inputSchema"]["properties"][&field]["type"] == "string";
        arguments[&field] =
            if wants_text && !parsed.is_string() { pair[field.len() + 1..].into() } else { parsed };
    }
    if tool.kind() != ToolKind::ReadOnly {
        tracing::warn!("{} is {}, so it may change something", escape::quote(name), tool.kind());
    }
    client.register_secrets(&arguments);
    let exchange = match client.call(name, arguments).await {
        Ok(reply) => reply.exchange,
        Err(Error::Refused { code, message }) => {
            if args.output == TextOrJson::Json {
                console::print_json(
                    &json!({"schema_version": 1, "tool": name, "error": {"code": code, "message": message}}),
                )?;
            }
            tracing::error!("{}", Error::Refused { code, message });
            return Ok(Answer::No);
        }
        Err(other) => return Err(other.into()),
    };
    let (result, took_ms) = (&exchange.response["result"], exchange.timing.total_ms);
    match args.output {
        TextOrJson::Text => console::print(shown(result)),
        TextOrJson::Json => console::print_json(
            &json!({"schema_version": 1, "tool": name, "duration_ms": took_ms, "result": result}),
        ),
    }?;
    ensure!(
        result["resultType"] != "input_required",
        "the tool asks for input from a person or a model, which `call` cannot give"
    );
    let failed = result["isError"] == true;
    tracing::info!(
        "{} {} in {}",
        escape::line(name),
        if failed { "reported an error" } else { "answered" },
        words::millis(took_ms)
    );
    Ok(Answer::yes_if(!failed))
}

/// Text content as text, and other content by its kind.
fn shown(result: &Value) -> String {
    let blocks = result["content"].as_array().map(Vec::as_slice).unwrap_or_default();
    let lines = blocks.iter().map(|block| {
        match block["text"].as_str().or(block["resource"]["text"].as_str()) {
            Some(text) => format!("{}\n", text.trim_end_matches('\n').replace("\r\n", "\n")),
            None => {
                let facts: Vec<&str> = ["type", "mimeType", "uri"]
                    .iter()
                    .filter_map(|member| block[member].as_str())
                    .collect();
                format!("[{}]\n", facts.join(", "))
            }
        }
    });
    let text = if blocks.is_empty() {
        json::pretty(result.get("structuredContent").unwrap_or(result))
    } else {
        lines.collect()
    };
    escape::lines(&text).into_owned()
}
