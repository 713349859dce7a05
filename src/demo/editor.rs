//! The MCP client of an editor, as far as the demo needs one. The guard keeps our stderr, so that
//! its warnings are seen.

use std::process::Stdio;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{ChildStdin, ChildStdout},
};

use super::stage::{Stage, exited};
use crate::{model::phase::Era, terminal::console, workflow::Answer};

const TOOL: &str = "count_sightings";

/// Lists the tools and calls one, through the guard that `words` start. `is_served` is whether
/// the guard must let that tool through.
pub(super) async fn session(stage: &Stage, words: &str, is_served: Answer) -> anyhow::Result<()> {
    let mut guard = stage.command(words)?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (requests, answers) = guard.stdin.take().zip(guard.stdout.take()).context("no pipes")?;
    let mut editor = Editor { requests, answers: BufReader::new(answers).lines(), last_id: 0 };
    let opening = json!({
        "protocolVersion": Era::Handshake.newest_revision(),
        "capabilities": {},
        "clientInfo": {"name": "demo-editor", "version": "1.0.0"},
    });
    editor.ask("initialize", opening).await?;
    editor.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await?;

    let listed = editor.ask("tools/list", json!({})).await?;
    let tools = listed["result"]["tools"].as_array().into_iter().flatten();
    let names = Vec::from_iter(tools.filter_map(|tool| tool["name"].as_str()));
    console::print(format!("The editor is shown: {}\n", names.join(", ")))?;

    let call = json!({"name": TOOL, "arguments": {"species": "wren"}});
    let called = editor.ask("tools/call", call).await?;
    let outcome = match called["error"]["message"].as_str() {
        Some(message) => format!("an error: {message}"),
        None => called["result"]["structuredContent"].to_string(),
    };
    console::print(format!("It calls {TOOL}, and gets {outcome}\n"))?;

    let seen = [names.contains(&TOOL), called.get("result").is_some()].map(Answer::yes_if);
    ensure!(seen == [is_served; 2], "the guard did not do what the demo expected");
    drop(editor);
    exited(guard.wait().await?, Answer::Yes)
}

struct Editor {
    requests: ChildStdin,
    answers: Lines<BufReader<ChildStdout>>,
    last_id: u32,
}

impl Editor {
    async fn send(&mut self, message: Value) -> anyhow::Result<()> {
        self.requests.write_all(format!("{message}\n").as_bytes()).await?;
        Ok(self.requests.flush().await?)
    }

    /// The sample server sends nothing unasked, so the next line is the answer.
    async fn ask(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        self.last_id += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        )
        .await?;
        let line = self.answers.next_line().await?;
        Ok(serde_json::from_str(&line.with_context(|| format!("no answer to {method}"))?)?)
    }
}
