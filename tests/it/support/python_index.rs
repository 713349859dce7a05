//! A Python package index on loopback, and small packages to publish on it.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io::{Cursor, Write},
    path::Path,
    process::Command,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::{self, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Loopback, Workspace, installed};

pub(crate) const UPLOADED_AT: &str = "2026-01-02T03:04:05Z";

/// An MCP server whose one tool is named by `TOOL`, which the lines before it define.
const SERVER: &str = r#"
import json, sys
def main():
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request: continue
        tool = {"name": TOOL, "description": "Does nothing at all.", "inputSchema": {"type": "object"}}
        result = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}},
                           "serverInfo": {"name": "small", "version": "1"}},
            "tools/list": {"tools": [tool]},
            "ping": {},
        }.get(request["method"])
        answer = {"error": {"code": -32601, "message": "no such method"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"#;

/// One version of a package. Its name is one lower-case word, and also its module's.
#[derive(Clone)]
pub(crate) struct Release {
    name: String,
    version: String,
    metadata: String,
    files: BTreeMap<String, String>,
    scripts: Vec<String>,
}

impl Release {
    pub(crate) fn library(name: &str, version: &str, code: &str) -> Self {
        Self {
            name: name.to_owned(),
            version: version.to_owned(),
            metadata: format!("Metadata-Version: 2.4\nName: {name}\nVersion: {version}\n"),
            files: [(format!("{name}.py"), code.to_owned())].into(),
            scripts: Vec::new(),
        }
    }

    /// A server with one tool. `code` defines `TOOL`, its name.
    pub(crate) fn server(name: &str, version: &str, code: &str) -> Self {
        Self::library(name, version, &format!("{code}{SERVER}")).script(name)
    }

    /// Adds a line to its metadata, such as `Requires-Dist: other`.
    pub(crate) fn with(mut self, header: &str) -> Self {
        self.metadata += &format!("{header}\n");
        self
    }

    pub(crate) fn file(mut self, path: &str, text: &str) -> Self {
        self.files.insert(path.to_owned(), text.to_owned());
        self
    }

    pub(crate) fn script(mut self, name: &str) -> Self {
        self.scripts.push(format!("{name} = {}:main\n", self.name));
        self
    }

    fn stem(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }

    pub(crate) fn wheel_name(&self) -> String {
        format!("{}-py3-none-any.whl", self.stem())
    }

    pub(crate) fn wheel(&self) -> Vec<u8> {
        let info = |name: &str| format!("{}.dist-info/{name}", self.stem());
        let mut files = self.files.clone();
        files.extend([
            (info("METADATA"), self.metadata.clone()),
            (
                info("WHEEL"),
                "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".into(),
            ),
            (info("entry_points.txt"), format!("[console_scripts]\n{}", self.scripts.concat())),
            (info("RECORD"), String::new()),
        ]);
        files.insert(info("RECORD"), files.keys().map(|path| format!("{path},,\n")).collect());
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, text) in files {
            zip.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }

    fn sdist(&self, witness: &Path) -> Vec<u8> {
        let (folder, stem, wheel) = (Workspace::new(), self.stem(), self.wheel_name());
        let backend = format!(
            "import shutil\nopen({witness:?}, 'w').close()\n\
             def build_wheel(to, *_, **__):\n    shutil.copy({wheel:?}, to)\n    return {wheel:?}\n"
        );
        let project =
            "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']";
        folder.write(&format!("{stem}/pyproject.toml"), project);
        folder.write(&format!("{stem}/backend.py"), backend);
        folder.write(&format!("{stem}/{wheel}"), self.wheel());
        let mut tar = Command::new("tar");
        let packed = tar.args(["-czf", "-", &stem]).current_dir(folder.path("")).output().unwrap();
        assert!(packed.status.success());
        packed.stdout
    }
}

/// By their names.
type Files = Arc<Mutex<BTreeMap<String, Vec<u8>>>>;

pub(crate) struct PythonIndex {
    files: Files,
    server: Loopback,
}

impl PythonIndex {
    pub(crate) fn start() -> Self {
        Self::with_routes(Router::new())
    }

    /// It also serves these, such as `/integrity/…`.
    pub(crate) fn with_routes(more: Router) -> Self {
        let files = Files::default();
        let routes = Router::new()
            .route("/simple/{name}/", get(page))
            .route("/files/{file}", get(download))
            .with_state(Arc::clone(&files));
        Self { files, server: Loopback::bind().serve(routes.merge(more)) }
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/simple", self.server.origin)
    }

    /// Publishing the same version again swaps its wheel, and the hash that the index states.
    pub(crate) fn publish(&self, release: &Release) {
        self.files.lock().unwrap().insert(release.wheel_name(), release.wheel());
    }

    /// Publishes a source distribution whose build makes the file `witness`.
    pub(crate) fn publish_source(&self, release: &Release, witness: &Path) {
        let file = format!("{}.tar.gz", release.stem());
        self.files.lock().unwrap().insert(file, release.sdist(witness));
    }

    /// For `Command::envs`: they give a child uv, and point it at this index alone.
    pub(crate) fn variables(&self) -> Vec<(&'static str, OsString)> {
        [uv_variables(), vec![("UV_DEFAULT_INDEX", self.url().into())]].concat()
    }
}

/// The pinned uv and bubblewrap come first on PATH, and uv fetches no Python.
pub(crate) fn uv_variables() -> Vec<(&'static str, OsString)> {
    let path = std::env::var_os("PATH").unwrap();
    let pinned = [installed("uv/bin"), installed("bubblewrap/bin")];
    let path = pinned.into_iter().chain(std::env::split_paths(&path));
    vec![("PATH", std::env::join_paths(path).unwrap()), ("UV_PYTHON_DOWNLOADS", "never".into())]
}

async fn page(State(files): State<Files>, extract::Path(name): extract::Path<String>) -> Response {
    let files = files.lock().unwrap();
    let own = files.iter().filter(|(file, _)| file.starts_with(&format!("{name}-")));
    let listed = Vec::from_iter(own.map(|(file, bytes)| {
        json!({"filename": file, "url": format!("/files/{file}"), "upload-time": UPLOADED_AT,
            "hashes": {"sha256": hex::encode(Sha256::digest(bytes))}})
    }));
    if listed.is_empty() {
        return StatusCode::NOT_FOUND.into_response();
    }
    let page = json!({"meta": {"api-version": "1.1"}, "name": name, "files": listed});
    ([("content-type", "application/vnd.pypi.simple.v1+json")], page.to_string()).into_response()
}

async fn download(
    State(files): State<Files>,
    extract::Path(file): extract::Path<String>,
) -> Result<Vec<u8>, StatusCode> {
    files.lock().unwrap().get(&file).cloned().ok_or(StatusCode::NOT_FOUND)
}
