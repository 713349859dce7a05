//! What a server says.

use serde_json::{Map, Value};

use super::{assert_escaped, split};
use crate::{
    catalog::{
        schema::{Fit, Schema},
        text,
    },
    checks::Judge,
    client::message,
    model::{
        Evidence, Phase,
        listing::{List, ListEnd, ListKind, Listing},
        plan::ToolPlan,
    },
    probe::arguments::{for_tool, indispensable},
    profiles::well_known::{self, DocumentKind},
};

/// `t`: text to scan. `w`: a well-known document. Else a message that holds a catalog to judge.
pub fn server(input: &[u8]) -> bool {
    let (mode, [said, ..]) = split(input);
    if mode == b't' {
        let said = String::from_utf8_lossy(said).into();
        let hits = text::scan_entry(&said, &text::OwnNames::default());
        hits.iter().for_each(|(_, hit)| assert_escaped(&hit.to_string()));
        return true;
    }
    let Ok(document) = message::parse(said) else { return false };
    if mode == b'w' {
        let location = "https://mcp.example/.well-known/mcp.json".parse().expect("a URL");
        let described = |kind| well_known::describe(kind, &document, &location).is_ok();
        return described(DocumentKind::Manifest) | described(DocumentKind::Card);
    }
    let list = |kind: ListKind| List {
        entries: document[kind.member()].as_array().into_iter().flatten().cloned().collect(),
        requests: Vec::new(),
        end: ListEnd::Complete,
    };
    let listing = Listing {
        era: None,
        instructions: document["instructions"].as_str().map(str::to_owned),
        tools: list(ListKind::Tools),
        resources: list(ListKind::Resources),
        templates: list(ListKind::Templates),
        prompts: list(ListKind::Prompts),
        skills: list(ListKind::Skills),
        server_info: document["serverInfo"].clone(),
    };
    let evidence =
        Evidence::of_saved_listing("catalog.json", listing, String::new(), Default::default());
    !Judge::default().phase(&evidence, Phase::Catalog).is_empty()
}

/// A schema, then a value to apply it to. The mode is the seed. What is invented must be small and
/// must not break the schema.
pub fn arguments(input: &[u8]) -> bool {
    let (mode, [schema, value, _]) = split(input);
    let Ok(schema) = message::parse(schema) else { return false };
    let plan = ToolPlan { seed: mode.into(), fill_optional: mode % 2 == 0, ..ToolPlan::default() };
    let compiled = Schema::compile(&schema).ok();
    indispensable(&schema);
    if let (Some(compiled), Ok(value)) = (&compiled, message::parse(value)) {
        compiled.apply_masked(&value);
    }
    let Some(invented) = for_tool(&schema, Map::new(), &plan).map(Value::Object) else {
        return false;
    };
    assert!(invented.to_string().len() < 4 << 20, "the arguments are too large");
    let fit = compiled.map(|compiled| compiled.apply(&invented));
    assert!(!matches!(fit, Some(Fit::Invalid(_))), "{invented} is {fit:?}");
    true
}
