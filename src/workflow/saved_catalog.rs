//! A catalog from a file, as evidence that the checks can judge.

use std::collections::HashSet;

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use crate::{
    base::{digest::Digest, files, json, limits},
    catalog::{Catalog, name_of},
    client::recorder::new_trace_id,
    drift::{FileKind, Snapshot},
    model::{
        Era, Evidence,
        baseline::Baseline,
        evidence::SavedPage,
        listing::{List, ListEnd, ListKind, Listing},
    },
};

const SHAPES: &str = "give a tools/list result, an object with tools, prompts, resources or \
    resourceTemplates arrays, a baseline, a report or a statement";

/// A member that every list of the stateless era has, and none of the handshake era.
const STATELESS_MARK: &str = "cacheScope";

/// Evidence that holds only a saved listing.
pub(crate) fn evidence(name: &str, bytes: &[u8]) -> anyhow::Result<Evidence> {
    let (page, listing) = document(bytes)
        .and_then(|document| Ok((page(&document), listing(document)?)))
        .with_context(|| format!("{name} is not a catalog"))?;
    let mut evidence =
        Evidence::of_saved_listing(name, listing, new_trace_id(), jiff::Timestamp::now());
    evidence.saved_page = Some(page);
    Ok(evidence)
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
    let Snapshot { catalogs, run, target, .. } = Snapshot::parse(bytes)?;
    let Some(catalogs) = catalogs else {
        bail!("its run listed nothing; use one that includes the catalog phase");
    };
    if catalogs.legacy_catalog.is_some() {
        tracing::warn!(
            "This server's two eras list differently, and only the newer is judged. Check the server itself to judge both."
        );
    }
    let revision = target.and(run.as_ref()).map(|run| &run.judged_against().spec_revision);
    let is_stateless = catalogs.legacy_catalog.is_some()
        || catalogs.details.first().is_some_and(|newest| newest.era == Era::Stateless)
        || revision.is_some_and(|revision| Era::from_revision(revision) == Some(Era::Stateless));
    let mut document = serde_json::to_value(in_first_forms(catalogs))?;
    if is_stateless {
        document[STATELESS_MARK] = "private".into();
    }
    Ok(document)
}

/// A second form of a tool, which only some listing had, would look like a repeated name.
fn in_first_forms(Baseline { mut catalog, details, .. }: Baseline) -> Catalog {
    let conditional = details.iter().take(1).flat_map(|newest| &newest.conditional);
    let conditional: HashSet<Digest> = conditional.map(|entry| entry.digest).collect();
    let is_conditional = |tool: &Value| conditional.contains(&Digest::of(json::canonical(tool)));
    let (further, mut tools): (Vec<_>, Vec<_>) = catalog.tools.drain(..).partition(is_conditional);
    let mut names: HashSet<String> = tools.iter().map(|tool| name_of(tool).to_owned()).collect();
    let forms = tools.len() + further.len();
    tools.extend(further.into_iter().filter(|tool| names.insert(name_of(tool).to_owned())));
    if tools.len() < forms {
        tracing::warn!(
            "Some tools were listed in several forms, and only the first is judged. Check the server itself to judge all."
        );
    }
    catalog.tools = tools;
    catalog
}

fn page(document: &Value) -> SavedPage {
    let era = if document[STATELESS_MARK].is_string() { Era::Stateless } else { Era::Handshake };
    let member = |name| Some((name, document.get(name)?.clone()));
    SavedPage { era, members: ["nextCursor", "_meta"].into_iter().filter_map(member).collect() }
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
        Value::Array(entries) if entries.len() <= limits::LIST_ENTRIES => Ok(List {
            entries: entries.into_iter().collect(),
            requests: Vec::new(),
            end: ListEnd::Complete,
        }),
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
