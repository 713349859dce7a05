//! An npm registry on loopback, for the real npm to talk to.

use std::{
    collections::BTreeMap,
    env,
    process::Command,
    sync::{Arc, Mutex},
};

use axum::http::{StatusCode, Uri};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use super::{Loopback, installed};

/// When every release was published, unless [`NpmRegistry::edit`] changes it.
pub(crate) const PUBLISHED_AT: &str = "2026-01-02T03:04:05Z";

/// An MCP server for Node, with one tool. `tool_name` is a JavaScript expression.
pub(crate) fn server_code(tool_name: &str) -> String {
    r#"#!/usr/bin/env node
const tool = {
  name: TOOL_NAME,
  description: "Returns a short greeting, to show that the server runs.",
  inputSchema: { type: "object", properties: {}, additionalProperties: false },
  annotations: { readOnlyHint: true },
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const send = (reply) => console.log(JSON.stringify({ jsonrpc: "2.0", ...reply }));
  const refuse = (id, code, message) => send({ id, error: { code, message } });
  let request;
  try { request = JSON.parse(line); } catch { return refuse(null, -32700, "Parse error"); }
  const { id, method, params } = request ?? {};
  if (id === undefined) return;
  if (method === "tools/call" && params?.name !== tool.name) return refuse(id, -32602, "Unknown tool");
  const result = {
    initialize: {
      protocolVersion: "2025-11-25",
      capabilities: { tools: {} },
      serverInfo: { name: "greeter", version: "1.0.0" },
    },
    ping: {},
    "tools/list": { tools: [tool] },
    "tools/call": { content: [{ type: "text", text: "Hello" }] },
  }[method];
  result ? send({ id, result }) : refuse(id, -32601, "Method not found");
});
"#
    .replace("TOOL_NAME", tool_name)
}

/// Each body by its path, with escapes decoded.
type Routes = Arc<Mutex<BTreeMap<String, Vec<u8>>>>;

pub(crate) struct NpmRegistry {
    server: Loopback,
    routes: Routes,
    caches: tempfile::TempDir,
}

impl NpmRegistry {
    pub(crate) fn start() -> Self {
        let routes = Routes::default();
        let served = routes.clone();
        let answer = move |uri: Uri| {
            let path = percent_encoding::percent_decode_str(uri.path()).decode_utf8_lossy();
            let body = served.lock().unwrap().get(&*path).cloned();
            async { body.ok_or(StatusCode::NOT_FOUND) }
        };
        let server = Loopback::bind().serve(axum::Router::new().fallback(answer));
        Self { server, routes, caches: tempfile::tempdir().unwrap() }
    }

    pub(crate) fn origin(&self) -> &str {
        &self.server.origin
    }

    /// Puts node and npm on the command's PATH, with this registry, an empty cache and none of the
    /// developer's settings.
    pub(crate) fn point<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = [installed("node/bin")].into_iter().chain(env::split_paths(&inherited));
        let cache = tempfile::tempdir_in(&self.caches).unwrap().keep();
        command
            .env("PATH", env::join_paths(path).unwrap())
            .env("npm_config_registry", self.origin())
            .env("npm_config_userconfig", cache.join("npmrc"))
            .env("npm_config_cache", cache)
            .env("npm_config_fetch_retries", "0")
    }

    /// Publishes this package.json and these files as the latest version. Returns the tarball.
    pub(crate) fn publish(&self, manifest: Value, files: &[(&str, &str)]) -> Vec<u8> {
        let [name, version] = ["name", "version"].map(|key| manifest[key].as_str().unwrap());
        let (tarball, path) = (tarball(&manifest, files), tarball_path(name, version));
        let mut release = manifest.clone();
        release["dist"] = json!({"tarball": format!("{}{path}", self.origin()), "integrity": integrity(&tarball)});
        if files.iter().any(|(name, _)| *name == "npm-shrinkwrap.json") {
            release["_hasShrinkwrap"] = true.into();
        }
        self.route(&path, tarball.clone());
        self.edit(name, |packument| {
            packument["versions"][version] = release;
            packument["dist-tags"]["latest"] = version.into();
            packument["time"][version] = PUBLISHED_AT.into();
        });
        tarball
    }

    /// Serves other bytes for a release, under the hash of the first ones. To change the hash too,
    /// publish the same version again.
    pub(crate) fn swap_tarball(&self, manifest: Value, files: &[(&str, &str)]) {
        let [name, version] = ["name", "version"].map(|key| manifest[key].as_str().unwrap());
        self.route(&tarball_path(name, version), tarball(&manifest, files));
    }

    /// Changes the document that lists a package's releases.
    pub(crate) fn edit(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let mut routes = self.routes.lock().unwrap();
        let body = routes.entry(format!("/{name}")).or_default();
        let mut packument = serde_json::from_slice(body).unwrap_or_else(|_| json!({"name": name}));
        change(&mut packument);
        *body = packument.to_string().into_bytes();
    }

    /// Serves this body at a path such as `/-/npm/v1/attestations/@scope/name@1.0.0`.
    pub(crate) fn route(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.routes.lock().unwrap().insert(path.to_owned(), body.into());
    }
}

pub(crate) fn integrity(tarball: &[u8]) -> String {
    format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(tarball)))
}

fn tarball_path(name: &str, version: &str) -> String {
    format!("/{name}/-/{}-{version}.tgz", name.rsplit('/').next().unwrap())
}

fn tarball(manifest: &Value, files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, text) in [("package.json", manifest.to_string().as_str())].iter().chain(files) {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("package/{name}"), text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}
