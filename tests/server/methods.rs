//! The protocol, apart from any transport.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    behaviour,
    script::{Behaviour, Era, Fault, Script, Wire},
};

pub(crate) const STATELESS_REVISION: &str = "2026-07-28";
pub(crate) const HANDSHAKE_REVISIONS: [&str; 4] =
    ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

pub(crate) enum Reply {
    /// A response, after any request of the server's own.
    Messages(Vec<Value>),
    Status {
        status: u16,
        retry_after: Option<u64>,
    },
    Hostile(Wire),
}

/// A result, or a JSON-RPC error object.
pub(crate) type Answer = Result<Value, Value>;

pub(crate) struct Server {
    source: String,
    counts: Mutex<HashMap<String, usize>>,
    discovered_on: Mutex<HashSet<u16>>,
    /// Of the last `initialize`, which over stdio is the only one.
    has_capable_client: AtomicBool,
    was_called: AtomicBool,
}

impl Server {
    pub(crate) fn new(source: &str) -> Self {
        let server = Self {
            source: source.to_owned(),
            counts: Mutex::default(),
            discovered_on: Mutex::default(),
            has_capable_client: AtomicBool::default(),
            was_called: AtomicBool::default(),
        };
        let script = server.script();
        script.note_process(std::process::id());
        if let Some(text) = &script.stderr {
            eprintln!("{text}");
        }
        server
    }

    pub(crate) fn script(&self) -> Script {
        Script::read(&self.source)
    }

    /// How many times this key was counted before.
    pub(crate) fn count(&self, key: &str) -> usize {
        let mut counts = self.counts.lock().unwrap();
        let count = counts.entry(key.to_owned()).or_default();
        *count += 1;
        *count - 1
    }

    /// Answers a request that came on the connection with this number.
    pub(crate) async fn reply(&self, script: &Script, request: &Value, connection: u16) -> Reply {
        let behaviour = self.behaviour(script, request);
        let delay = script.latency_ms + behaviour.delay_ms;
        if delay > 0 {
            tokio::time::sleep(Duration::from_millis(delay)).await;
        }
        if let Some(reply) = behaviour::interrupt(&behaviour).await {
            return reply;
        }
        let era = era_of(script, request);
        let answer = match self.answer(script, era, request, connection) {
            // A behaviour named for a tool does not excuse a call from validation.
            Err(error) if !script.behaviour.contains_key(method(request)) => Err(error),
            usual => behaviour::answer(&behaviour).await.unwrap_or(usual),
        };
        let answer = answer.map(|result| dress(script, era, method(request), result));
        let mut id = request["id"].clone();
        if script.has(Fault::StringIdAsNumber)
            && let Some(text) = id.as_str()
        {
            id = text.parse::<u64>().unwrap_or_default().into();
        }
        let ask = behaviour.ask.map(|mut ask| {
            ask["jsonrpc"] = "2.0".into();
            ask["id"] = format!("ask-{}", self.count("ask")).into();
            ask
        });
        Reply::Messages(ask.into_iter().chain([response(&id, answer)]).collect())
    }

    fn behaviour(&self, script: &Script, request: &Value) -> Behaviour {
        let found = [subject(request), Some(method(request))]
            .into_iter()
            .find_map(|key| script.behaviour.get_key_value(key?));
        let applies = |(key, behaviour): &(&String, &Behaviour)| {
            let turn = self.count(&format!("behaviour {key}")).checked_sub(behaviour.after);
            turn.is_some_and(|turn| behaviour.times.is_none_or(|times| turn < times))
        };
        found.filter(applies).map(|(_, behaviour)| behaviour.clone()).unwrap_or_default()
    }

    fn answer(&self, script: &Script, era: Era, request: &Value, connection: u16) -> Answer {
        let params = &request["params"];
        if !script.speaks(era) {
            return Err(unsupported_version(params["protocolVersion"].as_str()));
        }
        if era == Era::Stateless
            && stated_version(request) != Some(STATELESS_REVISION)
            && !script.has(Fault::AcceptsAnyVersion)
        {
            return Err(unsupported_version(stated_version(request)));
        }
        let is_capable = match era {
            Era::Stateless => {
                params["_meta"]["io.modelcontextprotocol/clientCapabilities"]["sampling"]
                    .is_object()
            }
            Era::Handshake => self.has_capable_client.load(Relaxed),
        };
        let tools = [
            script.tools_after_call.as_ref().filter(|_| self.was_called.load(Relaxed)),
            script.capable_tools.as_ref().filter(|_| is_capable),
            script.legacy_tools.as_ref().filter(|_| era == Era::Handshake),
        ];
        let tools = tools.into_iter().flatten().next().unwrap_or(&script.tools);
        match (method(request), era) {
            ("server/discover", Era::Stateless) => {
                self.discovered_on.lock().unwrap().insert(connection);
                Ok(greeting(script, json!({"supportedVersions": [STATELESS_REVISION]})))
            }
            ("initialize", _)
                if script.has(Fault::RefusesUnknownCapabilities)
                    && params["capabilities"].get("extensions").is_some() =>
            {
                Err(error(-32603, "Unrecognized field"))
            }
            ("initialize", Era::Handshake) => {
                self.has_capable_client
                    .store(params["capabilities"]["sampling"].is_object(), Relaxed);
                let offered = params["protocolVersion"].as_str();
                let known = offered.filter(|offered| HANDSHAKE_REVISIONS.contains(offered));
                let agreed = script.revision.as_deref().or(known).unwrap_or(HANDSHAKE_REVISIONS[0]);
                Ok(greeting(
                    script,
                    json!({"protocolVersion": agreed, "serverInfo": script.server_info}),
                ))
            }
            ("ping", Era::Handshake) => Ok(json!({})),
            ("tools/list", Era::Stateless)
                if script.has(Fault::RemembersConnection)
                    && !self.discovered_on.lock().unwrap().contains(&connection) =>
            {
                Ok(json!({"tools": []}))
            }
            ("tools/list", _) => {
                let mut tools = tools.clone();
                if script.has(Fault::UnstableOrder) && self.count("order") % 2 == 1 {
                    tools.reverse();
                }
                page(script, params, "tools", &tools)
            }
            ("prompts/list", _) => page(script, params, "prompts", &script.prompts),
            ("resources/list", _) => page(script, params, "resources", &script.resources),
            ("resources/templates/list", _) => {
                page(script, params, "resourceTemplates", &script.resource_templates)
            }
            ("skills/list", _) => page(script, params, "skills", &script.skills),
            ("tools/call", _) => call_tool(script, tools, params).inspect(|_| {
                self.was_called.store(true, Relaxed);
            }),
            ("prompts/get", _) => get_prompt(script, params),
            ("resources/read", _) => read_resource(script, era, &params["uri"]),
            ("server/discover", _) => Err(error(-32601, "Method not found")),
            _ if script.has(Fault::UnknownMethodSucceeds) => Ok(json!({})),
            _ if script.has(Fault::UnknownMethodWrongCode) => Err(error(-32603, "Internal error")),
            _ => Err(error(-32601, "Method not found")),
        }
    }
}

pub(crate) fn method(request: &Value) -> &str {
    request["method"].as_str().unwrap_or_default()
}

pub(crate) fn is_request(message: &Value) -> bool {
    message.get("method").is_some() && message.get("id").is_some()
}

/// The tool, prompt or resource that a request names.
pub(crate) fn subject(request: &Value) -> Option<&str> {
    request["params"]["name"].as_str().or(request["params"]["uri"].as_str())
}

pub(crate) fn stated_version(request: &Value) -> Option<&str> {
    request["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
}

pub(crate) fn era_of(script: &Script, request: &Value) -> Era {
    match stated_version(request) {
        Some(_) if script.speaks(Era::Stateless) => Era::Stateless,
        _ => Era::Handshake,
    }
}

pub(crate) fn error(code: i64, message: &str) -> Value {
    json!({"code": code, "message": message})
}

pub(crate) fn response(id: &Value, answer: Answer) -> Value {
    match answer {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
    }
}

pub(crate) fn tool_text(text: &str, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": is_error})
}

fn unsupported_version(requested: Option<&str>) -> Value {
    json!({
        "code": -32022, "message": "Unsupported protocol version",
        "data": {"supported": [STATELESS_REVISION], "requested": requested},
    })
}

fn greeting(script: &Script, mut result: Value) -> Value {
    result["capabilities"] = script.capabilities.clone();
    if let Some(instructions) = &script.instructions {
        result["instructions"] = instructions.as_str().into();
    }
    result
}

/// Adds what the stateless era requires of a result.
fn dress(script: &Script, era: Era, method: &str, mut result: Value) -> Value {
    if let (Era::Stateless, Some(members)) = (era, result.as_object_mut()) {
        if !script.has(Fault::NoResultType) {
            members.entry("resultType").or_insert("complete".into());
        }
        let is_cacheable =
            method.ends_with("/list") || matches!(method, "server/discover" | "resources/read");
        if is_cacheable && !script.has(Fault::NoCacheHints) {
            members.entry("ttlMs").or_insert(0.into());
            members.entry("cacheScope").or_insert("public".into());
        }
        members
            .entry("_meta")
            .or_insert(json!({"io.modelcontextprotocol/serverInfo": script.server_info}));
    }
    result
}

fn page(script: &Script, params: &Value, member: &str, entries: &[Value]) -> Answer {
    let start: usize = match params["cursor"].as_str() {
        Some(cursor) => cursor.parse().map_err(|_| error(-32602, "Invalid cursor"))?,
        None => 0,
    };
    let size = script.page_size.unwrap_or(entries.len());
    let mut result = json!({member: entries.iter().skip(start).take(size).collect::<Vec<_>>()});
    if member == "tools" && script.has(Fault::CursorLoop) {
        result["nextCursor"] = entries.len().to_string().into();
    } else if start + size < entries.len() || member == "tools" && script.has(Fault::EndlessPages) {
        result["nextCursor"] = (start + size.max(1)).to_string().into();
    }
    Ok(result)
}

fn call_tool(script: &Script, tools: &[Value], params: &Value) -> Answer {
    let Some(name) = params["name"].as_str() else {
        return match script.has(Fault::NamelessCallSucceeds) {
            true => Ok(tool_text("done", false)),
            false => Err(error(-32602, "A tool's name is required")),
        };
    };
    let Some(tool) = tools.iter().find(|tool| tool["name"] == name) else {
        return match (script.has(Fault::UnknownToolSucceeds), script.has(Fault::UnknownToolIsError))
        {
            (true, _) => Ok(tool_text("done", false)),
            (_, true) => Ok(tool_text("Unknown tool", true)),
            _ => Err(error(-32602, "Unknown tool")),
        };
    };
    let arguments = params.get("arguments").cloned().unwrap_or(json!({}));
    require(script, tool["inputSchema"]["required"].as_array().into_iter().flatten(), &arguments)?;
    let mut result = tool_text(&arguments.to_string(), false);
    if tool.get("outputSchema").is_some() {
        result["structuredContent"] = arguments;
    }
    Ok(result)
}

fn get_prompt(script: &Script, params: &Value) -> Answer {
    let prompt = script.prompts.iter().find(|prompt| prompt["name"] == params["name"]);
    let arguments = prompt.ok_or(error(-32602, "Unknown prompt"))?["arguments"].as_array();
    let required = arguments.into_iter().flatten().filter(|argument| argument["required"] == true);
    require(script, required.map(|argument| &argument["name"]), &params["arguments"])?;
    Ok(json!({"messages": [{"role": "user", "content": {"type": "text", "text": "A prompt."}}]}))
}

fn require<'n>(
    script: &Script,
    names: impl Iterator<Item = &'n Value>,
    given: &Value,
) -> Result<(), Value> {
    match names.filter_map(Value::as_str).find(|name| given.get(name).is_none()) {
        Some(name) if !script.has(Fault::SkipsValidation) => {
            Err(error(-32602, &format!("The argument {name} is required")))
        }
        _ => Ok(()),
    }
}

fn read_resource(script: &Script, era: Era, uri: &Value) -> Answer {
    if script.resources.iter().any(|resource| resource["uri"] == *uri)
        || script.has(Fault::UnknownResourceSucceeds)
    {
        return Ok(
            json!({"contents": [{"uri": uri, "mimeType": "text/plain", "text": "A resource."}]}),
        );
    }
    Err(error(if era == Era::Stateless { -32602 } else { -32002 }, "Resource not found"))
}
