use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Stdio},
};

use super::{faulty, reported};
use crate::support::{Workspace, project};

pub(super) struct Serving {
    child: Child,
    pub(super) address: String,
}

impl Serving {
    pub(super) fn start(workspace: &Workspace, path: &str) -> Self {
        Self::with(workspace, &["serve", path])
    }

    fn with(workspace: &Workspace, args: &[&str]) -> Self {
        let mut command = workspace.command(args);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        let address = url.trim().trim_start_matches("http://").trim_end_matches('/').to_owned();
        let serving = Self { child, address };
        assert!(serving.address.starts_with("127.0.0.1:"), "{url}");
        serving
    }

    fn send(&self, request: &str, host: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(stream, "{request} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    pub(super) fn get(&self, path: &str) -> String {
        self.send(&format!("GET {path}"), &self.address)
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn a_report_is_shown_read_only_and_only_under_a_loopback_name() {
    let workspace = reported(&faulty(), &[]);
    let serving = Serving::start(&workspace, "out/report.json");
    let page = serving.get("/");
    assert!(page.starts_with("HTTP/1.1 200") && page.contains("Not ready"));
    assert!(page.contains("id=\"req-1\""), "the telemetry beside it gives the waterfall");
    assert!(serving.send("GET /", "localhost:1").starts_with("HTTP/1.1 200"));
    for host in ["rebound.example", "127.0.0.1.rebound.example", ""] {
        assert!(serving.send("GET /", host).starts_with("HTTP/1.1 403"), "{host}");
    }
    assert!(serving.send("PUT /", &serving.address).starts_with("HTTP/1.1 405"));
}

#[test]
fn a_folder_gives_its_reports_or_its_overview_and_no_other_file() {
    let workspace = reported(&faulty(), &["--save-evidence"]);
    let report = workspace.read("out/report.json");
    workspace.write("outside.json", &report);
    #[cfg(unix)]
    std::os::unix::fs::symlink(workspace.path("outside.json"), workspace.path("out/link.json"))
        .unwrap();
    let serving = Serving::start(&workspace, "out");
    assert!(serving.get("/").contains("What to fix"), "a lone report is the front page");

    workspace.write("out/servers/my docs/report.json", &report);
    assert!(serving.get("/").contains("href=\"./servers/my%20docs/report.html\""));
    for path in ["/servers/my%20docs/report.html", "/servers/my%20docs/"] {
        assert!(serving.get(path).contains("What to fix"), "{path}");
    }
    for path in [
        "/evidence.json",
        "/evidence.html",
        "/../outside.html",
        "/%2e%2e/outside.html",
        "/link.html",
    ] {
        assert!(serving.get(path).starts_with("HTTP/1.1 404"), "{path}");
    }
    workspace.write("out/index.html", "<p>The fleet</p>");
    let overview = serving.get("/");
    assert!(overview.ends_with("<p>The fleet</p>") && overview.contains("default-src 'none'"));
}

#[test]
fn a_saved_page_is_shown_only_while_its_report_is_unchanged() {
    let workspace = reported(&faulty(), &[]);
    let serving = Serving::start(&workspace, "out");
    assert!(serving.get("/").ends_with(&workspace.read("out/report.html")));
    let edited = workspace.read("out/report.json").replace("\"not_ready\"", "\"incomplete\"");
    workspace.write("out/report.json", edited);
    assert!(serving.get("/").contains("<title>Incomplete"));
}

#[test]
fn a_fleet_is_served_as_it_is_published_and_nothing_beside_it() {
    let (server, workspace) = (faulty(), Workspace::new());
    workspace.write("c.toml", format!("[profiles.docs]\nendpoint = '{}'", server.url()));
    workspace.run("fleet --config c.toml --state s --samples 1".split(' ')).exits(2);
    workspace.write("s/servers/docs/tokens.json", "{}");
    let serving = Serving::start(&workspace, "s");
    for file in ["index.html", "servers/docs/report.html", "servers/docs/attestation.json"] {
        let served = serving.get(&format!("/{file}"));
        assert!(served.ends_with(&workspace.read(&format!("s/{file}"))), "{file}");
    }
    for path in ["/servers/docs/tokens.json", "/shards/0-of-1.json"] {
        assert!(serving.get(path).starts_with("HTTP/1.1 404"), "{path}");
    }
}

#[test]
fn nothing_to_show_is_an_error() {
    let workspace = Workspace::new();
    fs::create_dir(workspace.path("empty")).unwrap();
    workspace.write("other.json", "{}");
    workspace.run(["serve", "empty"]).exits(1).says("holds no report");
    workspace.run(["serve", "other.json"]).exits(1).says("not a report");
}

#[test]
fn a_bundle_is_verified_for_each_request_and_a_signer_hides_what_nobody_signed() {
    let workspace = Workspace::new();
    let stored = |name: &str| fs::read(project("testdata/formats").join(name)).unwrap();
    workspace.write("ci.pub", stored("bundle-1.pub"));
    workspace.write("out/ours.json", stored("bundle-1.sigstore.json"));
    workspace.write("out/theirs.json", stored("package-1.sigstore.json"));
    workspace.write("out/report.json", stored("report-1.json"));
    for path in ["out", "out/ours.json"] {
        let page = Serving::start(&workspace, path).get("/");
        assert!(page.contains("NOT checked") && !page.contains("Signature verified"), "{path}");
    }
    for refused in ["out/theirs.json", "out/report.json"] {
        workspace.run(["serve", refused, "--key", "ci.pub"]).exits(1);
    }

    workspace.write("out/index.html", "planted");
    let serving = Serving::with(&workspace, &["serve", "out", "--key", "ci.pub"]);
    let list = serving.get("/");
    assert!(list.contains("./ours.html") && list.contains("Not believed"), "{list}");
    assert!(!list.contains("./theirs.html") && !list.contains("./report.html"));
    assert!(serving.get("/report.html").starts_with("HTTP/1.1 404"));
    assert!(serving.get("/ours.html").contains("Signature verified"));
    workspace.write("out/ours.json", stored("package-1.sigstore.json"));
    assert!(serving.get("/ours.html").contains("cannot believe"));
}
