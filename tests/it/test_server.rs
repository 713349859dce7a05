//! Starting the servers of tests/server. Its `script.rs` says what a script may hold.

use std::{fs, net::TcpListener, path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::{BINARY, Daemon, Workspace};

/// A server over stdio, which the client starts, or over HTTP, which runs until this is dropped.
pub(crate) struct TestServer {
    /// First, so that the process ends before its folder goes.
    listening: Option<(Daemon, String)>,
    folder: Workspace,
    words: Vec<String>,
}

impl TestServer {
    pub(crate) fn stdio(script: Value) -> Self {
        Self::new("scripted", "stdio", script)
    }

    /// Streamable HTTP, or HTTPS where the script has `"tls": {}`.
    pub(crate) fn http(script: Value) -> Self {
        Self::new("scripted", "http", script)
    }

    /// The deprecated HTTP+SSE transport.
    pub(crate) fn http_sse(script: Value) -> Self {
        Self::new("scripted", "sse", script)
    }

    pub(crate) fn rmcp_stdio() -> Self {
        Self::new("rmcp", "stdio", json!({}))
    }

    pub(crate) fn rmcp_http() -> Self {
        Self::new("rmcp", "http", json!({}))
    }

    fn new(kind: &str, transport: &str, script: Value) -> Self {
        let mut server = Self { folder: Workspace::new(), words: Vec::new(), listening: None };
        server.words = vec![program(), kind.into(), transport.into(), server.file("script.json")];
        server.rewrite(script);
        if transport != "stdio" {
            let mut command = Command::new(&server.words[0]);
            server.listening = Some(Daemon::start(command.args(&server.words[1..]), "http"));
        }
        server
    }

    /// Replaces the script, from the next request on. The target stays the same.
    pub(crate) fn rewrite(&self, mut script: Value) {
        script["log"] = self.file("requests.ndjson").into();
        script["pids"] = self.file("pids").into();
        if let Some(tls) = script.get_mut("tls") {
            tls["caFile"] = self.ca_file().into();
        }
        let draft = self.folder.write("script.new", script.to_string());
        fs::rename(draft, self.file("script.json")).unwrap();
    }

    pub(crate) fn url(&self) -> &str {
        &self.listening.as_ref().expect("a stdio server has no URL").1
    }

    /// The words that start a stdio server.
    pub(crate) fn command(&self) -> &[String] {
        &self.words
    }

    /// These arguments, then the target: a URL, or `--` and the command.
    pub(crate) fn args(&self, before: &[&str]) -> Vec<String> {
        let target = match &self.listening {
            Some(_) => vec![self.url().to_owned()],
            None => [&["--".to_owned()], self.command()].concat(),
        };
        before.iter().map(ToString::to_string).chain(target).collect()
    }

    /// The authority that signed an HTTPS server's certificate.
    pub(crate) fn ca_file(&self) -> String {
        self.file("ca.pem")
    }

    /// Every request so far: `body`, and over HTTP `verb`, `path` and `headers` in lower case.
    pub(crate) fn requests(&self) -> Vec<Value> {
        self.lines("requests.ndjson")
            .iter()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The `params` of each call of this tool.
    pub(crate) fn calls(&self, tool: &str) -> Vec<Value> {
        let bodies = self.requests().into_iter().map(|mut request| request["body"].take());
        bodies
            .filter(|body| body["method"] == "tools/call" && body["params"]["name"] == tool)
            .map(|mut body| body["params"].take())
            .collect()
    }

    /// The id of every process that was started from this script, and of any child that it left.
    pub(crate) fn pids(&self) -> Vec<u32> {
        self.lines("pids").iter().map(|line| line.parse().unwrap()).collect()
    }

    fn file(&self, name: &str) -> String {
        self.folder.path(name).to_str().unwrap().to_owned()
    }

    /// Whole lines only, since the server may be writing one.
    fn lines(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.file(name)).unwrap_or_default();
        text.split_inclusive('\n')
            .filter_map(|line| line.strip_suffix('\n'))
            .map(str::to_owned)
            .collect()
    }
}

/// The path of the `test-server` program.
pub(crate) fn program() -> String {
    example("test-server")
}

/// The path of a program that `cargo test` builds as an example.
pub(crate) fn example(example: &str) -> String {
    let name = format!("examples/{example}{}", std::env::consts::EXE_SUFFIX);
    let path = Path::new(BINARY).with_file_name(name);
    assert!(path.exists(), "run `cargo build --example {example}` first");
    path.to_str().unwrap().to_owned()
}

/// A well-formed read-only tool that takes no arguments.
pub(crate) fn tool(name: &str) -> Value {
    json!({
        "name": name, "description": "Returns a fixed value.",
        "inputSchema": {"type": "object", "properties": {}}, "annotations": {"readOnlyHint": true},
    })
}

/// A loopback port that was free a moment ago.
pub(crate) fn closed_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
