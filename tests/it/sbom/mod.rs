//! `mcpvouch sbom`, as a user runs it.

mod binaries;
mod command;
mod corpus;
mod images;
mod installed;
pub(crate) mod osv;
mod workspaces;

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

fn purls(bom: &Value) -> Vec<&str> {
    components(bom).iter().map(|it| it["purl"].as_str().unwrap()).collect()
}

fn needs<'b>(bom: &'b Value, reference: &str) -> Vec<&'b str> {
    let entry = bom["dependencies"].as_array().unwrap().iter().find(|it| it["ref"] == reference);
    entry.unwrap()["dependsOn"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect()
}
