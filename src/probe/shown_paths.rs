//! Which paths of a server's start its definitions show. A run records those, and no others.

use serde_json::Value;

use crate::{
    catalog::StartPaths,
    model::{Evidence, baseline::Baseline},
};

pub(super) fn shown(start: &StartPaths, evidence: &Evidence) -> StartPaths {
    // Most servers show none, and that is known without building their catalogs.
    let answers =
        evidence.all().filter(|it| !start.is_empty() && it.method() != Some("tools/call"));
    let mentioned = start.shown_in(answers.map(|exchange| &exchange.response));
    if mentioned.is_empty() {
        return mentioned;
    }
    let Some(pinned) = Baseline::from_offers(evidence, &evidence.offers()) else {
        return StartPaths::default();
    };
    let catalogs = [&pinned.catalog, pinned.legacy()];
    let instructions = catalogs.map(|catalog| Value::from(catalog.instructions()));
    let lists =
        catalogs.into_iter().flat_map(|it| [&it.tools, &it.prompts, &it.resource_templates]);
    let details = pinned.details.iter().flat_map(|details| {
        let bodies = details.prompt_bodies.iter().map(|body| &body.forms);
        bodies.chain([&details.other_instructions])
    });
    mentioned.shown_in(lists.chain(details).flatten().chain(&instructions))
}
