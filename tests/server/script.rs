//! What a test can ask of the scripted server. `{}` is a correct server that speaks both eras.

use std::{collections::HashMap, fs, io::Write, path::PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Script {
    pub(crate) eras: Vec<Era>,
    /// The only handshake revision that it agrees to. By default, any real one.
    pub(crate) revision: Option<String>,
    pub(crate) server_info: Value,
    pub(crate) capabilities: Value,
    pub(crate) instructions: Option<String>,
    /// Entries are served as written. The default is one read-only tool, `echo`.
    pub(crate) tools: Vec<Value>,
    /// What the handshake era lists, where that differs.
    pub(crate) legacy_tools: Option<Vec<Value>>,
    /// What a client that declares sampling is listed, where that differs.
    pub(crate) capable_tools: Option<Vec<Value>>,
    /// What is listed once a tool has been called.
    pub(crate) tools_after_call: Option<Vec<Value>>,
    pub(crate) skills: Vec<Value>,
    pub(crate) prompts: Vec<Value>,
    pub(crate) resources: Vec<Value>,
    pub(crate) resource_templates: Vec<Value>,
    pub(crate) page_size: Option<usize>,
    /// Added to every request.
    pub(crate) latency_ms: u64,
    /// By tool name, prompt name, resource URI or method, the first that matches.
    pub(crate) behaviour: HashMap<String, Behaviour>,
    pub(crate) faults: Vec<Fault>,
    /// Written to stderr at the start.
    pub(crate) stderr: Option<String>,
    /// Gains a line of JSON for each request: `body`, and over HTTP `verb`, `path` and `headers`.
    pub(crate) log: Option<PathBuf>,
    /// Gains the id of each process that starts.
    pub(crate) pids: Option<PathBuf>,

    // The rest applies over HTTP only.
    /// Reply with event streams in place of JSON.
    pub(crate) event_stream: bool,
    /// Issue session ids in the handshake era.
    pub(crate) sessions: bool,
    /// Forget every session once, at this request of those that name one.
    pub(crate) forgets_sessions_at: Option<usize>,
    pub(crate) spoil: Option<Spoil>,
    /// Answer 401 without this token.
    pub(crate) bearer: Option<String>,
    /// Answer 401 without these headers.
    pub(crate) require_headers: HashMap<String, String>,
    /// The `WWW-Authenticate` of a 401; null for none. `{origin}` stands for the server's own.
    pub(crate) challenge: Option<String>,
    /// Fixed answers by path, which need no credentials. `{origin}` works here too.
    pub(crate) routes: HashMap<String, Route>,
    pub(crate) tls: Option<Tls>,
}

impl Default for Script {
    fn default() -> Self {
        let text = json!({
            "type": "object",
            "properties": {"text": {"type": "string", "description": "Any text."}},
            "required": ["text"],
        });
        Self {
            eras: vec![Era::Stateless, Era::Handshake],
            revision: None,
            server_info: json!({"name": "scripted", "version": "1.0.0"}),
            capabilities: json!({"tools": {}, "resources": {}, "prompts": {}}),
            instructions: None,
            tools: vec![json!({
                "name": "echo", "title": "Echo", "description": "Returns the text that it is given.",
                "inputSchema": text, "outputSchema": text, "annotations": {"readOnlyHint": true},
            })],
            legacy_tools: None,
            capable_tools: None,
            tools_after_call: None,
            skills: Vec::new(),
            prompts: Vec::new(),
            resources: Vec::new(),
            resource_templates: Vec::new(),
            page_size: None,
            latency_ms: 0,
            behaviour: HashMap::new(),
            faults: Vec::new(),
            stderr: None,
            log: None,
            pids: None,
            event_stream: false,
            sessions: true,
            forgets_sessions_at: None,
            spoil: None,
            bearer: None,
            require_headers: HashMap::new(),
            challenge: Some("Bearer".to_owned()),
            routes: HashMap::new(),
            tls: None,
        }
    }
}

impl Script {
    pub(crate) fn read(source: &str) -> Self {
        let text = match source.starts_with('{') {
            true => source.to_owned(),
            false => fs::read_to_string(source).unwrap_or_else(|error| refuse(&error)),
        };
        serde_json::from_str(&text).unwrap_or_else(|error| refuse(&error))
    }

    pub(crate) fn has(&self, fault: Fault) -> bool {
        self.faults.contains(&fault)
    }

    pub(crate) fn speaks(&self, era: Era) -> bool {
        self.eras.contains(&era)
    }

    pub(crate) fn log(&self, entry: &Value) {
        append(self.log.as_ref(), &entry.to_string());
    }

    pub(crate) fn note_process(&self, id: u32) {
        append(self.pids.as_ref(), &id.to_string());
    }
}

fn refuse(error: &dyn std::error::Error) -> ! {
    eprintln!("test-server: bad script: {error}");
    std::process::exit(65);
}

/// A sandbox may make the file unwritable, which is no reason to stop serving.
fn append(path: Option<&PathBuf>, line: &str) {
    if let Some(Ok(mut file)) =
        path.map(|path| fs::File::options().create(true).append(true).open(path))
    {
        _ = file.write_all(format!("{line}\n").as_bytes());
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Era {
    Stateless,
    Handshake,
}

/// How to answer. With none, a tool echoes its arguments, as text and, where it has an
/// `outputSchema`, as `structuredContent`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Behaviour {
    /// Leave the first so many requests alone.
    pub(crate) after: usize,
    /// Apply to only so many requests.
    pub(crate) times: Option<usize>,
    pub(crate) delay_ms: u64,
    /// Send this request, `{method, params}`, first. The client's response is logged.
    pub(crate) ask: Option<Value>,
    pub(crate) hang: bool,
    /// End the process with this status.
    pub(crate) exit: Option<i32>,
    /// Answer with this HTTP status and no JSON-RPC response.
    pub(crate) status: Option<u16>,
    pub(crate) retry_after: Option<u64>,
    pub(crate) wire: Option<Wire>,
    /// A whole result. The stateless era adds `resultType` and cache hints where they are missing.
    pub(crate) result: Option<Value>,
    /// A JSON-RPC error, `{code, message}`.
    pub(crate) error: Option<Value>,

    // Each of these gives a tool's text, with `isError` where it does not work.
    pub(crate) text: Option<String>,
    pub(crate) tool_error: Option<String>,
    /// The value of this environment variable.
    pub(crate) env: Option<String>,
    pub(crate) read_file: Option<PathBuf>,
    /// Connect to this port of 127.0.0.1.
    pub(crate) connect: Option<u16>,
    /// GET this URL through the proxy that the environment names, and never directly.
    pub(crate) fetch: Option<String>,
    /// Never answer when one of those does not work.
    pub(crate) hang_on_error: bool,
    /// End the process when one of those does not work.
    pub(crate) exit_on_error: bool,
}

/// Takes away the answer to one request, and to each retry of it.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Spoil {
    /// The request's place among all that arrive, from 1.
    pub(crate) at: usize,
    /// With none, the connection is closed.
    pub(crate) status: Option<u16>,
}

/// Hostile bytes in place of an answer.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Wire {
    Drip,
    /// Notifications without end.
    EndlessStream,
    EndlessLine,
    DeepJson,
    InvalidUtf8,
    /// Gzip that unpacks to 2 GiB.
    CompressedBomb,
    DieMidReply,
    /// An event stream that ends with no response.
    BrokenStream,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fault {
    StringIdAsNumber,
    UnknownMethodSucceeds,
    UnknownMethodWrongCode,
    NamelessCallSucceeds,
    UnknownToolSucceeds,
    UnknownToolIsError,
    UnknownResourceSucceeds,
    /// Tools and prompts run without their required arguments.
    SkipsValidation,
    NoResultType,
    NoCacheHints,
    UnstableOrder,
    CursorLoop,
    EndlessPages,
    /// In the stateless era, lists no tools on a connection that has not seen `server/discover`.
    RemembersConnection,

    AcceptsMalformedJson,
    CrashesOnMalformedJson,
    WrongContentType,
    AnswersNotifications,
    HasNoGetRoute,
    AcceptsBogusSession,
    SessionOptional,
    EndedSessionIsBadRequest,
    RefusesDelete,
    OneSessionAtATime,
    /// `initialize` is refused where `capabilities` has `extensions`.
    RefusesUnknownCapabilities,
    AcceptsAnyVersion,
    IgnoresRoutingHeaders,
    AcceptsAnyOrigin,
    AcceptsAnyToken,
    AcceptsAnyTokenInHandshake,
    /// `/mcp` redirects to `/mcp/`.
    Redirects,

    Banner,
    FloodsStderr,
    StaysAfterEof,
    IgnoresSigterm,
    LeavesChild,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Route {
    /// 200 by default.
    pub(crate) status: Option<u16>,
    #[serde(default)]
    pub(crate) headers: HashMap<String, String>,
    /// A string is sent as it is, anything else as JSON.
    #[serde(default)]
    pub(crate) body: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Tls {
    /// Where the certificate of the authority is written.
    pub(crate) ca_file: PathBuf,
    /// 90 by default. Below zero, the certificate has expired.
    pub(crate) days_left: Option<i64>,
    /// By default `127.0.0.1` and `localhost`.
    pub(crate) names: Option<Vec<String>>,
    pub(crate) only_tls12: bool,
}
