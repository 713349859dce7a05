//! `mcpvouch sbom`, as a user runs it.

mod binaries;
mod command;
mod corpus;
mod osv;

use serde_json::Value;

fn components(bom: &Value) -> &[Value] {
    bom["components"].as_array().unwrap()
}

#[track_caller]
fn component<'b>(bom: &'b Value, name: &str) -> &'b Value {
    components(bom).iter().find(|it| it["name"] == name).unwrap_or_else(|| panic!("no {name}"))
}

fn property<'b>(holder: &'b Value, name: &str) -> Option<&'b str> {
    holder["properties"].as_array()?.iter().find(|it| it["name"] == name)?["value"].as_str()
}
