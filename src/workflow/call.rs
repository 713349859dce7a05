//! One call of one tool, with arguments as a person types them.

use std::sync::Arc;

use anyhow::bail;
use serde_json::Value;

use crate::{
    base::{escape, words},
    catalog::{Tool, ToolKind},
    client::{Client, Error},
    model::exchange::Exchange,
    probe::Run,
};

/// Each of `fields` is added to `arguments`: as text where the tool's schema wants a string, and
/// else as JSON where it parses. The inner error is that of the call itself.
pub(crate) async fn call(
    run: Run,
    tool: &str,
    arguments: Value,
    fields: &[(&str, &str)],
) -> anyhow::Result<Result<Arc<Exchange>, Error>> {
    let client = Client::connect_with(run.server, run.plan).await?;
    let called = call_listed(&client, tool, arguments, fields).await;
    client.close().await;
    called
}

async fn call_listed(
    client: &Client,
    name: &str,
    mut arguments: Value,
    fields: &[(&str, &str)],
) -> anyhow::Result<Result<Arc<Exchange>, Error>> {
    let listed = client.tools(false).await?;
    let Some(tool) = listed.iter().map(Tool::new).find(|tool| tool.name() == name) else {
        let nearest = words::nearest(name, listed.iter().map(|tool| Tool::new(tool).name()));
        let hint = nearest.map_or_else(
            || "`mcpvouch tools` lists them".to_owned(),
            |name| format!("did you mean {}?", escape::quote(&client.redact(name))),
        );
        bail!("the server has no tool {}; {hint}", escape::quote(name));
    };
    for &(field, text) in fields {
        let wants_text = tool.definition()["inputSchema"]["properties"][field]["type"] == "string";
        let parsed =
            serde_json::from_str(text).ok().filter(|json: &Value| json.is_string() || !wants_text);
        arguments[field] = parsed.unwrap_or_else(|| text.into());
    }
    if tool.kind() != ToolKind::ReadOnly {
        tracing::warn!("{} is {}, so it may change something", escape::quote(name), tool.kind());
    }
    client.register_secrets(&arguments);
    Ok(client.call(name, arguments).await.map(|reply| reply.exchange))
}
