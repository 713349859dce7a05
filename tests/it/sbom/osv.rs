//! Lookups, against a stand-in on loopback and in dumps made here.

use std::{
    io::{Cursor, Write},
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde_json::{Value, json};

use super::{component, property};
use crate::support::{Loopback, Ran, Workspace, project};

const CRITICAL: &str = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H";

type Batches = Arc<Mutex<Vec<Value>>>;

/// Serves until it is dropped.
pub(super) struct StandIn {
    url: String,
    _server: Loopback,
}

impl StandIn {
    pub(super) fn of(router: Router) -> Self {
        let server = Loopback::bind().serve(router);
        Self { url: server.origin.clone(), _server: server }
    }

    /// Keeps to OSV's limits, and is too busy for its first request.
    pub(super) fn faithful() -> (Self, Batches) {
        let batches = Batches::default();
        let router = Router::new().route("/v1/querybatch", post(query_batch)).route(
            "/v1/vulns/{id}",
            get(|Path(id): Path<String>| async move { Json(advisory(&id)) }),
        );
        (Self::of(router.with_state(batches.clone())), batches)
    }

    pub(super) fn run(&self, workspace: &Workspace, args: &[&str]) -> Ran {
        workspace.run(["sbom", "--osv", "--osv-url", &self.url].iter().chain(args))
    }
}

/// Every hundredth package has two advisories and a withdrawn one, over three pages of which the
/// second is empty.
async fn query_batch(State(batches): State<Batches>, Json(body): Json<Value>) -> Response {
    let mut batches = batches.lock().unwrap();
    batches.push(body.clone());
    let queries = body["queries"].as_array().unwrap();
    if batches.len() == 1 {
        return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response();
    }
    if queries.len() > 1_000 {
        return StatusCode::BAD_REQUEST.into_response();
    }
    let answer = |query: &Value| {
        let is_known = query["package"]["ecosystem"] == "PyPI" && query["version"] == "1.0";
        let name = query["package"]["name"].as_str().filter(|_| is_known);
        match (name.filter(|name| name.ends_with("00")), query["page_token"].as_str()) {
            (None, _) => json!({}),
            (Some(name), None) => {
                json!({"vulns": [{"id": format!("A-{name}")}], "next_page_token": "2"})
            }
            (_, Some("2")) => json!({"next_page_token": "3"}),
            (Some(name), _) => {
                json!({"vulns": [{"id": format!("B-{name}")}, {"id": "WITHDRAWN-x"}]})
            }
        }
    };
    Json(json!({"results": queries.iter().map(answer).collect::<Vec<_>>()})).into_response()
}

/// An advisory about the Python package that its id ends with, from 1.0rc1 until 1.0.post1.
fn advisory(id: &str) -> Value {
    let (kind, name) = id.split_once('-').unwrap();
    json!({
        "id": id, "modified": "2026-08-01T00:00:00.5Z", "aliases": [format!("CVE-{id}")],
        "withdrawn": (kind == "WITHDRAWN").then_some("2026-08-01T00:00:00Z"),
        "summary": "\u{1b}[2J", "details": "long ".repeat(5_000),
        "severity": [{"type": "CVSS_V3", "score": CRITICAL}],
        "affected": [{
            "package": {"ecosystem": "PyPI", "name": name},
            "ranges": [{"type": "ECOSYSTEM", "events": [{"introduced": "1.0rc1"}, {"fixed": "1.0.post1"}]}],
        }],
    })
}

fn requiring(requirements: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("requirements.txt", requirements);
    workspace
}

pub(crate) fn dump(records: &[Value]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (at, record) in records.iter().enumerate() {
        zip.start_file(format!("{at}.json"), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(record.to_string().as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn packages_by_the_thousand_with_paged_answers_come_out_complete() {
    let workspace = requiring(&(1..=2_500).map(|n| format!("p{n:04}==1.0\n")).collect::<String>());
    let (service, batches) = StandIn::faithful();
    let ran = service.run(&workspace, &["."]).exits(0);
    assert!(ran.stderr.starts_with(&format!("sending 2500 packages to {}", service.url)));
    let bom = ran.says("looked up 2000 of 2500").json();
    let sizes: Vec<usize> =
        batches.lock().unwrap().iter().map(|it| it["queries"].as_array().unwrap().len()).collect();
    assert_eq!(sizes, [1_000, 1_000, 10, 10, 1_000, 10, 10, 500, 5, 5]);

    let found = bom["vulnerabilities"].as_array().unwrap();
    assert_eq!(found.len(), 50);
    let last = &found[49];
    assert_eq!(
        (&last["id"], &last["references"][0]["id"]),
        (&json!("B-p2500"), &json!("CVE-B-p2500"))
    );
    assert_eq!(
        last["ratings"],
        json!([{"score": 9.8, "severity": "critical", "method": "CVSSv31", "vector": CRITICAL}])
    );
    assert_eq!(last["affects"][0]["ref"], "pkg:pypi/p2500@1.0");
    assert_eq!(last["recommendation"], "Upgrade p2500 from 1.0 to 1.0.post1.");
    assert_eq!(last["description"], "<U+001B>[2J");
    assert!(last["detail"].as_str().unwrap().len() < 2_100);
    assert_eq!(property(&bom["metadata"], "mcpvouch:osv-queried"), Some("2500"));
}

#[test]
fn only_pinned_registry_packages_are_sent_by_ecosystem_exact_name_and_version() {
    let workspace = requiring("loose>=1\nAcme_Billing==1\nlocal @ file:///src/local\n");
    for sample in ["npm3/package-lock.json", "cargo4/Cargo.lock", "go/go.mod", "go/go.sum"] {
        let bytes = std::fs::read(project("testdata/lockfiles").join(sample)).unwrap();
        workspace.write(sample.split_once('/').unwrap().1, bytes);
    }
    let (service, batches) = StandIn::faithful();
    let excluded =
        ["@s/*", "acme_*", "pkg:cargo/util@2*"].map(|glob| format!("--osv-exclude={glob}"));
    let bom =
        service.run(&workspace, &[".", &excluded[0], &excluded[1], &excluded[2]]).exits(0).json();
    let queries = [
        ("crates.io", "util", "1.0.0"),
        ("Go", "code.example/Web/v5", "5.1.0"),
        ("Go", "code.example/new", "1.1.0"),
        ("npm", "lint", "3.0.0"),
        ("npm", "util", "1.0.0"),
        ("npm", "util", "2.0.0"),
    ]
    .map(|(kind, name, version)| json!({"package": {"ecosystem": kind, "name": name}, "version": version}));
    assert_eq!(*batches.lock().unwrap(), vec![json!({"queries": queries}); 2]);
    assert!(property(component(&bom, "@s/web"), "mcpvouch:osv-skipped").is_some());
    assert_eq!(bom["vulnerabilities"], json!([]));
}

#[test]
fn a_lookup_that_fails_fails_the_command() {
    let (elsewhere, sent_elsewhere) = StandIn::faithful();
    let moved = Redirect::temporary(&format!("{}/v1/querybatch", elsewhere.url));
    let answering = |results: Value| post(async move || Json(json!({"results": results})));
    let busy = || async { (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "0")]) };
    for (route, cause) in [
        (post(busy), "gave up after 4 attempts"),
        (post(async move || moved), "another host"),
        (post(async || "<html>"), "not OSV's"),
        (answering(json!([])), "0 of 1 queries"),
        (answering(json!([{"next_page_token": "again"}])), "same page token"),
        (answering(json!([{"vulns": [{"id": "GONE-1"}]}])), "404"),
    ] {
        let service = StandIn::of(Router::new().route("/v1/querybatch", route));
        assert_eq!(service.run(&requiring("a==1"), &["."]).exits(1).says(cause).stdout, "");
    }
    assert!(sent_elsewhere.lock().unwrap().is_empty());
}

#[test]
fn a_page_token_that_comes_back_is_asked_for_again() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let tokens = Arc::clone(&asked);
    let slow = async move |Json(body): Json<Value>| {
        let mut tokens = tokens.lock().unwrap();
        tokens.push(body["queries"][0]["page_token"].clone());
        Json(match tokens.len() {
            ..4 => json!({"results": [{"next_page_token": "start"}]}),
            _ => json!({"results": [{"vulns": [{"id": "A-a"}]}]}),
        })
    };
    let routes = Router::new().route("/v1/querybatch", post(slow));
    let service = StandIn::of(routes.route("/v1/vulns/A-a", get(async || Json(advisory("A-a")))));
    let bom = service.run(&requiring("a==1.0"), &["."]).exits(0).json();
    assert_eq!(bom["vulnerabilities"][0]["id"], "A-a");
    assert_eq!(json!(*asked.lock().unwrap()), json!([null, "start", "start", "start"]));
}

#[test]
fn a_url_that_is_neither_https_nor_plain_loopback_is_refused() {
    let (mut service, batches) = StandIn::faithful();
    service.url = service.url.replace("http:", "ftp:");
    service.run(&requiring("a==1"), &["."]).exits(1).says("must use HTTPS");
    assert!(batches.lock().unwrap().is_empty());
}

fn offline_bom() -> Value {
    let workspace = requiring("Web.Kit==1.0.0\nearly==1.0b1\nlate==1.0.post1\ngone==1.0\n");
    workspace.write("go.mod", std::fs::read(project("testdata/lockfiles/go/go.mod")).unwrap());
    workspace.write("go.sum", std::fs::read(project("testdata/lockfiles/go/go.sum")).unwrap());
    let python = ["A-web_kit", "A-early", "A-late", "WITHDRAWN-gone"].map(advisory);
    workspace.write("db/PyPI/all.zip", dump(&python));
    workspace.run(["sbom", ".", "--osv-db", "db"]).exits(1).says("no advisory for Go");

    let go = json!({"id": "GO-1", "modified": "2026-07-01T00:00:00Z", "affected": [{
        "package": {"ecosystem": "Go", "name": "code.example/Web/v5"},
        "ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": "5.10.0"}]}],
    }]});
    workspace.write("go.zip", dump(&[go]));
    workspace.run(["sbom", ".", "--osv-db", "db", "--osv-db", "go.zip"]).exits(0).json()
}

#[test]
fn dumps_are_matched_by_each_ecosystems_rules_and_dated_by_the_stalest() {
    let bom = offline_bom();
    let found = bom["vulnerabilities"].as_array().unwrap();
    assert_eq!(found.iter().map(|it| &it["id"]).collect::<Vec<_>>(), ["A-web_kit", "GO-1"]);
    assert_eq!(found[1]["ratings"], json!([{"severity": "unknown"}]));
    assert_eq!(
        found[1]["affects"][0]["versions"][1],
        json!({"version": "v5.10.0", "status": "unaffected"})
    );
    assert_eq!(property(&bom["metadata"], "mcpvouch:osv-time"), Some("2026-07-01T00:00:00Z"));
}

#[test]
fn the_newer_copy_of_a_record_gives_its_rating() {
    let workspace = requiring("a==1");
    let mut older = advisory("A-a");
    older["modified"] = json!("2026-07-01T00:00:00Z");
    older["severity"] = json!([]);
    older["database_specific"] = json!({"severity": "LOW"});
    workspace.write("db/1.zip", dump(&[older]));
    workspace.write("db/2.zip", dump(&[advisory("A-a")]));
    let bom = workspace.run(["sbom", ".", "--osv-db", "db"]).exits(0).json();
    assert_eq!(bom["vulnerabilities"][0]["ratings"][0]["severity"], "critical");
}

#[test]
fn the_library_looks_up_offline_and_compares_boms() {
    use mcpvouch::{
        drift::{self, PackageMovement},
        sbom::{Bom, SavedBom, Scope},
    };
    let read = |requirements| {
        let workspace = requiring(requirements);
        workspace.write("all.zip", dump(&[advisory("A-a"), advisory("B-b")]));
        let mut bom = Bom::from_path(&workspace.path(""), Scope::All).unwrap();
        let found = bom.look_up_offline(&[workspace.path("all.zip")], &["b".into()]).unwrap();
        let document = bom.to_cyclonedx(std::time::SystemTime::now());
        (found, SavedBom::parse(document.as_bytes()).unwrap())
    };
    let ((found_before, old), (found_after, new)) =
        (read("a==1.0\nb==1.0"), read("a==2.0\nb==1.0"));
    assert_eq!((found_before, found_after), (1, 0));
    let drift = drift::compare_boms(&old, &new, Default::default());
    let changes: Vec<_> = drift.packages.iter().map(|it| (it.name.as_str(), it.change)).collect();
    assert_eq!((changes, drift.drifted), (vec![("a", PackageMovement::Upgraded)], false));
}

#[test]
fn a_local_python_build_has_the_advisories_of_its_release() {
    let workspace = requiring("a==1.0+cpu");
    let mut record = advisory("A-a");
    record["affected"][0]["ranges"][0]["events"][1] = json!({"last_affected": "1.0"});
    workspace.write("all.zip", dump(&[record]));
    let bom = workspace.run(["sbom", ".", "--osv-db", "all.zip"]).exits(0).json();
    assert_eq!(bom["vulnerabilities"][0]["affects"][0]["ref"], "pkg:pypi/a@1.0%2Bcpu");
}

fn with_unreadable_bounds() -> Ran {
    let workspace = requiring("listed==1.1\nunlisted==2.0\nunknown==2.0");
    let records = ["A-listed", "A-unlisted", "A-unknown"].map(|id| {
        let mut record = advisory(id);
        record["affected"][0]["ranges"][0]["events"][1] = json!({"fixed": "1.2.0-n653"});
        record["affected"][0]["versions"] = json!((id != "A-unknown").then_some(["1.0", "1.1"]));
        record
    });
    workspace.write("all.zip", dump(&records));
    workspace.run(["sbom", ".", "--osv-db", "all.zip"]).exits(0)
}

#[test]
fn a_bound_that_does_not_parse_is_decided_by_the_records_versions_or_called_undecided() {
    let bom =
        with_unreadable_bounds().says("A-unknown is undecided for pkg:pypi/unknown@2.0").json();
    let found = bom["vulnerabilities"].as_array().unwrap().iter();
    let found = found.map(|it| json!([it["id"], it["affects"][0]["versions"][0]["status"]]));
    assert_eq!(
        Value::from_iter(found),
        json!([["A-listed", "affected"], ["A-unknown", "unknown"]])
    );
}

#[test]
fn a_shared_record_neither_stands_in_for_a_dump_nor_renews_one() {
    let workspace = requiring("a==1");
    let shared = json!({"id": "S-1", "modified": "2026-09-01T00:00:00Z", "affected": [
        {"package": {"ecosystem": "npm", "name": "a"}, "versions": ["1.0.0"]},
        {"package": {"ecosystem": "PyPI", "name": "a"}, "versions": ["1"]},
    ]});
    workspace.write("db/npm/all.zip", dump(&[shared]));
    workspace.run(["sbom", ".", "--osv-db", "db"]).exits(1).says("no advisory for PyPI");

    workspace.write("db/PyPI/all.zip", dump(&[advisory("A-other")]));
    let bom = workspace.run(["sbom", ".", "--osv-db", "db"]).exits(0).json();
    assert_eq!(bom["vulnerabilities"][0]["id"], "S-1");
    assert_eq!(property(&bom["metadata"], "mcpvouch:osv-time"), Some("2026-08-01T00:00:00Z"));
}

#[test]
fn a_damaged_dump_is_refused() {
    let workspace = requiring("a==1");
    let whole = dump(&[advisory("A-a")]);
    for damaged in [whole[..whole.len() / 2].to_vec(), dump(&[advisory("A-a"), json!("text")])] {
        workspace.write("all.zip", damaged);
        workspace.run(["sbom", ".", "--osv-db", "all.zip"]).exits(1).says("not a whole OSV dump");
    }
}

#[test]
#[ignore = "needs scripts/interop --data"]
fn advisories_are_valid_by_the_corpus_schema() {
    super::corpus::assert_valid(&[offline_bom(), with_unreadable_bounds().json()]);
}
