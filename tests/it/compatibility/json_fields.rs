//! Every JSON field that the release printed is still printed, with the same type.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::{oauth_server, run, stored, with_stored_files};

/// A command, and what the release answered.
#[derive(Deserialize)]
struct Case {
    /// `{url}` stands for a server that wants OAuth.
    run: String,
    exits: i32,
    /// `stdout`, `stderr` or a file, which holds one JSON document or several.
    read: String,
    /// Such as `.findings[].id: string`. A field that was only ever null may have any type.
    fields: Vec<String>,
}

fn collect_fields(value: &Value, path: &str, fields: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            items.iter().for_each(|item| collect_fields(item, &format!("{path}[]"), fields));
            "array"
        }
        Value::Object(members) => {
            for (key, member) in members {
                collect_fields(member, &format!("{path}.{key}"), fields);
            }
            "object"
        }
    };
    fields.extend([format!("{path}: {kind}"), format!("{path}: null")]);
}

#[test]
fn every_output_keeps_its_fields_and_its_exit_status() {
    let cases: Vec<Case> = serde_json::from_slice(&stored("json-fields.json")).unwrap();
    let (workspace, server) = (with_stored_files(), oauth_server());
    // For `doctor`: one editor's file with servers, and one that is broken.
    workspace.write(".mcp.json", stored("config/editor.json"));
    workspace.write(".cursor/mcp.json", "{");

    // The cases run in order, since `fleet --summarize` reads what an earlier one left.
    let mut losses = Vec::new();
    for case in cases {
        let ran = run(&workspace, &case.run.replace("{url}", server.url()));
        if ran.code != Some(case.exits) {
            losses.push(format!("{}\n  exits {:?}: {}", case.run, ran.code, ran.stderr));
            continue;
        }
        let text = match case.read.as_str() {
            "stdout" => ran.stdout,
            "stderr" => ran.stderr,
            file => workspace.read(file),
        };
        let mut fields = BTreeSet::new();
        for document in serde_json::Deserializer::from_str(&text).into_iter() {
            let document = document.unwrap_or_else(|error| panic!("{}: {error}", case.run));
            collect_fields(&document, "", &mut fields);
        }
        let lost: Vec<_> = case.fields.iter().filter(|field| !fields.contains(*field)).collect();
        if !lost.is_empty() {
            losses.push(format!("{}\n  lacks {lost:?}", case.run));
        }
    }
    assert!(losses.is_empty(), "{}", losses.join("\n"));
}
