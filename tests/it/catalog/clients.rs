//! `catalog.clients` through the command, on saved catalogs and on other people's servers.

use std::fs;

use serde_json::{Value, json};

use super::check;
use crate::support::{Workspace, corpus, finding, installed};

const ID: &str = "catalog.clients";

#[test]
fn a_saved_catalog_is_judged_with_its_envelope_and_in_its_era() {
    let tools = |output: &str| json!([{"name": "a", "inputSchema": {"type": "object"}, "outputSchema": {"type": output}}]);
    let workspace = Workspace::new();
    for (saved, refused) in [
        (json!({"tools": tools("object")}), None),
        (json!({"tools": tools("object"), "nextCursor": null}), Some("tools/list")),
        (json!({"tools": tools("array")}), Some("a")),
        (json!({"tools": tools("array"), "ttlMs": 0, "cacheScope": "public"}), None),
    ] {
        workspace.write("saved.json", saved.to_string());
        let report = check(&workspace, "saved.json").exits(refused.map_or(0, |_| 2)).json();
        assert_eq!(finding(&report, ID)["items"][0]["name"].as_str(), refused, "{saved}");
    }
}

/// The clients that a report says refuse a whole list, as `verdicts.tsv` names them.
fn refusing(report: &Value) -> String {
    let items = finding(report, ID)["items"].as_array().into_iter().flatten();
    let details = items.map(|item| item["detail"].as_str().unwrap());
    let sentences = details.flat_map(|detail| detail.split("The whole list is refused by").skip(1));
    let names: String = sentences.map(|rest| rest.split(':').next().unwrap()).collect();
    names.to_lowercase().replace(' ', "-")
}

#[test]
#[ignore = "needs the lists of scripts/interop --data"]
fn each_corpus_list_is_refused_by_the_clients_that_were_seen_to_refuse_it() {
    let table = fs::read_to_string(corpus("clients/verdicts.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split('\t').collect()).collect();
    let (workspace, server) = (Workspace::new(), corpus("clients/serve.py"));
    assert!(rows.len() > 10);
    for row in &rows[1..] {
        let file = corpus(&format!("clients/{}.json", row[0]));
        let (server, file) = (server.to_str().unwrap(), file.to_str().unwrap());
        let served = workspace.run(["check", "--output", "json", "--", "python3", server, file]);
        for report in [served.json(), check(&workspace, file).json()] {
            let status = if row.contains(&"refuses") { "fail" } else { "pass" };
            assert_eq!(finding(&report, ID)["status"], status, "{file}");
            for (client, verdict) in rows[0].iter().zip(row).skip(1) {
                let is_named = refusing(&report).contains(client);
                assert_eq!(is_named, *verdict == "refuses", "{client} on {file}");
            }
        }
    }
}

#[test]
#[ignore = "needs the catalogs of scripts/interop --data"]
fn the_clients_accept_every_corpus_catalog() {
    let workspace = Workspace::new();
    for file in corpus("catalogs").read_dir().unwrap().map(|file| file.unwrap().path()) {
        let report = check(&workspace, file.to_str().unwrap()).json();
        assert_eq!(finding(&report, ID)["status"], "pass", "{}", finding(&report, ID));
    }
}

#[test]
#[ignore = "needs Node and an old release of the filesystem server"]
fn a_real_server_whose_input_schemas_have_no_type_fails() {
    let node = installed("node/bin/node");
    let server =
        installed("refused/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
    let (node, server) = (node.to_str().unwrap(), server.to_str().unwrap());
    let ran = Workspace::new().run(["check", "--output", "json", "--", node, server, "."]);
    let report = ran.exits(2).json();
    let item = &finding(&report, ID)["items"][0];
    assert_eq!([&item["kind"], &item["name"]], ["tool", "read_file"]);
    assert!(item["detail"].as_str().unwrap().ends_with("inputSchema.type is missing."), "{item}");
    assert!(refusing(&report).contains("typescript-1"));
}
