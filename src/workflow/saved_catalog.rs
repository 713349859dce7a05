//! A catalog from a file, as evidence that the checks can judge.

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use crate::{
    base::{digest::Digest, files, json, limits},
    catalog::name_of,
    client::recorder::new_trace_id,
    drift::{FileKind, Snapshot},
    model::{
        Evidence,
        listing::{List, ListEnd, ListKind, Listing},
    },
};

const SHAPES: &str = "give a tools/list result, an object with tools, prompts, resources or \
    resourceTemplates arrays, a baseline, a report or a statement";

/// Evidence that holds only a saved listing.
pub(crate) fn evidence(name: &str, bytes: &[u8]) -> anyhow::Result<Evidence> {
    let listing =
        document(bytes).and_then(listing).with_context(|| format!("{name} is not a catalog"))?;
    Ok(Evidence::of_saved_listing(name, listing, new_trace_id(), jiff::Timestamp::now()))
}

/// The object that holds the lists, taken out of whatever wraps it.
fn document(bytes: &[u8]) -> anyhow::Result<Value> {
    let text = files::text(bytes)?;
    ensure!(!text.trim().is_empty(), "it is empty; {SHAPES}");
    let mut document = json::parse_strict(&text).context("it is not valid JSON")?;
    if document.is_array() {
        return Ok(Value::from_iter([("tools", document)]));
    }
    if document["result"].is_object() {
        return Ok(document["result"].take());
    }
    if document["tools"].is_array() || matches!(FileKind::detect(bytes), Ok(FileKind::Bom) | Err(_))
    {
        return Ok(document);
    }
    let Some(catalogs) = Snapshot::parse(bytes)?.catalogs else {
        bail!("its run listed nothing; use one that includes the catalog phase");
    };
    if catalogs.legacy_catalog.is_some() {
        tracing::warn!(
            "This server's two eras list differently, and only the newer is judged. Check the server itself to judge both."
        );
    }
    // A second form of a tool, which only some listing had, would look like a repeated name.
    let conditional = catalogs.details.first().map_or(&[][..], |details| &details.conditional);
    let mut catalog = catalogs.catalog.clone();
    catalog.tools.retain(|tool| {
        let digest = Digest::of(json::canonical(tool));
        let forms = catalogs.catalog.tools().filter(|other| other.name() == name_of(tool));
        conditional.iter().all(|entry| entry.digest != digest) || forms.count() == 1
    });
    if catalog.tools.len() < catalogs.catalog.tools.len() {
        tracing::warn!(
            "Some tools were listed in several forms, and only the first is judged. Check the server itself to judge all."
        );
    }
    Ok(serde_json::to_value(catalog)?)
}

fn listing(mut document: Value) -> anyhow::Result<Listing> {
    ensure!(
        ListKind::ALL.iter().any(|kind| !document[kind.member()].is_null()),
        "it holds no list; {SHAPES}"
    );
    ensure!(
        !document["nextCursor"].is_string(),
        "it has a nextCursor, so it is one page of several; join the pages and remove the cursor"
    );
    let places = [&document["instructions"], &document["initialize"]["instructions"]];
    let instructions = places.into_iter().find_map(Value::as_str).map(str::to_owned);
    let server_info = document["initialize"]["serverInfo"].clone();
    let mut list = |kind: ListKind| match document[kind.member()].take() {
        Value::Null => Ok(List::default()),
        Value::Array(entries) if entries.len() <= limits::LIST_ENTRIES => {
            Ok(List { entries, requests: Vec::new(), end: ListEnd::Complete })
        }
        Value::Array(_) => {
            bail!("it has over {} {}; split it", limits::LIST_ENTRIES, kind.member())
        }
        _ => bail!("its {} member is not an array", kind.member()),
    };
    Ok(Listing {
        era: None,
        instructions,
        tools: list(ListKind::Tools)?,
        resources: list(ListKind::Resources)?,
        templates: list(ListKind::Templates)?,
        prompts: list(ListKind::Prompts)?,
        skills: list(ListKind::Skills)?,
        server_info,
    })
}
