//! Whether what the model reads stays the same, and so can be pinned.

use std::collections::HashMap;

use serde_json::Value;

use super::{cited, noun, with_gaps};
use crate::{
    base::words::count,
    catalog::{EntryKind, Variance, changes::SAFETY_HINTS, varying::MOST_FORMS},
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{
        Item, Label, ListKind, Phase,
        contents::{Content, Unpinned},
        offer::{Addition, Offer, Seen},
    },
};

pub(super) const CONSISTENT: Check = Check {
    id: "catalog.consistent",
    phase: Phase::Catalog,
    title: "A definition stays the same during a run",
    rule: "Compares every listing of the run with the first: the next one, that of a client which \
        declares every capability, the one after the calls, and any that a probe was given. Fails \
        (major) when a tool comes with other safety annotations. Warns when an entry comes with \
        another definition, except to the capable client or in what `--varying` allows. Further \
        entries are information.",
    source: "Practice: a server can reword a tool once it has been reviewed or called",
    guidance: Some(Remedy {
        advice: "Give each tool, prompt and skill one definition, whenever it is listed.",
        meaning: "What a user approved when the host connected is not what the model reads later.",
        steps: &[
            "Build the definitions once, as the server starts.",
            "Return what changes from a tool or a resource, and keep it out of descriptions.",
        ],
    }),
    run: |evidence| {
        evidence.per_offer(|offer| {
            let outcome = consistent(offer, &evidence.plan.varying);
            with_gaps(evidence, offer, &ListKind::ATTESTED, outcome)
        })
    },
};

pub(super) const CONTENTS: Check = Check {
    id: "catalog.contents",
    phase: Phase::Catalog,
    title: "Apps and the bodies of prompts can be pinned",
    rule: "Asks twice for each `ui://` resource, and for each prompt with `1` in every required \
        argument. Warns when an app is refused or left out, or its page differs between two reads. \
        A prompt that is refused or differs, dates and times aside, is information.",
    source: "MCP Apps 2026-01-26, Resource Discovery; MCP 2026-07-28, Prompts",
    guidance: Some(Remedy {
        advice: "Serve each ui:// resource that a tool names, with the same page every time.",
        meaning: "A host runs that page for the user, and a page that is not pinned can be replaced unnoticed.",
        steps: &[
            "Register a resource for each `_meta.ui.resourceUri`.",
            "Keep the page static, and hand it its data through the tool's result.",
        ],
    }),
    run: |evidence| evidence.per_offer(|offer| contents(evidence, offer)),
};

fn consistent(Offer { union, additions, relistings, .. }: &Offer, varying: &Variance) -> Outcome {
    let is_list = |kind| relistings.iter().any(|it| !it.listing.list(kind).requests.is_empty());
    if !ListKind::ATTESTED.into_iter().any(is_list) {
        return Outcome::skip("Nothing was listed a second time.");
    }
    let mut items = Vec::new();
    for kind in ListKind::ATTESTED {
        let entries = &union.list(kind).entries;
        let mut forms: HashMap<&str, Vec<usize>> = HashMap::new();
        for (at, entry) in entries.iter().enumerate() {
            forms.entry(kind.name_of(entry)).or_default().push(at);
        }
        items.extend(additions.iter().filter(|it| it.kind == kind).filter_map(|addition| {
            let entry = &entries[addition.at];
            let earlier = forms[kind.name_of(entry)].iter().take_while(|at| **at < addition.at);
            let earlier: Vec<&Value> = earlier.take(MOST_FORMS).map(|at| &entries[*at]).collect();
            item(addition, entry, &earlier, varying)
        }));
    }
    let fine = Outcome::pass(match items.len() {
        0 => "Every listing held what the first did.".to_owned(),
        n => format!(
            "Other listings added {} to the first, which are attested too.",
            count(n, "definition")
        ),
    });
    let outcome = Outcome::from_items(items, fine, |n| {
        format!("{} changed during the run.", count(n, "definition"))
    });
    cited(outcome, union, &ListKind::ATTESTED)
}

/// `None` for a form that only varies, as the plan allows, from an `earlier` one.
fn item(
    &Addition { kind, seen, .. }: &Addition,
    entry: &Value,
    earlier: &[&Value],
    varying: &Variance,
) -> Option<Item> {
    let entry_kind = match kind {
        ListKind::Tools => EntryKind::Tool,
        ListKind::Prompts => EntryKind::Prompt,
        ListKind::Templates => EntryKind::Template,
        ListKind::Skills | ListKind::Resources => EntryKind::Skill,
    };
    if earlier.iter().any(|form| varying.allows(entry_kind, form, entry, &varying.paths)) {
        return None;
    }
    let differently = |first| match varying.advice(entry_kind, first, entry, &varying.paths) {
        Some(flags) => format!("defined it differently. If that is meant to vary, add {flags}."),
        None => "defined it differently.".to_owned(),
    };
    let (noun, name) = (noun(kind), kind.name_of(entry));
    let listing = match seen {
        Seen::Again => "The next listing",
        Seen::CapableClient => "The listing for a client with every capability",
        Seen::Later => "A listing after the calls, or for another probe,",
    };
    let hints = |tool: &Value| SAFETY_HINTS.map(|hint| tool["annotations"][hint].clone());
    Some(match earlier.first().copied() {
        None => Item::info(noun, name, format!("{listing} had it, and the first did not.")),
        Some(first) if kind == ListKind::Tools && hints(first) != hints(entry) => {
            Item::major(noun, name, format!("{listing} gave it other safety annotations."))
        }
        Some(first) if seen == Seen::CapableClient => {
            Item::info(noun, name, format!("{listing} {}", differently(first)))
        }
        Some(first) => Item::warn(noun, name, format!("{listing} {}", differently(first))),
    })
}

fn contents(evidence: &EvidenceView<'_>, offer: &Offer) -> Outcome {
    let union = &offer.union;
    let asked = [Label::PromptBody, Label::AppPage].map(|label| evidence.labelled(label));
    let asked: Vec<_> = asked.into_iter().flatten().filter(|it| it.era == union.era).collect();
    if asked.is_empty() {
        let skip = Outcome::skip("No app or prompt was asked for.");
        return with_gaps(evidence, offer, &[ListKind::Tools, ListKind::Prompts], skip);
    }
    let (bodies, apps) = (evidence.prompt_bodies(union), evidence.apps(union));
    let item = |kind: &str, Content { name, unpinned, .. }: &Content| {
        let why = match (*unpinned)? {
            Unpinned::Varies => "It differed between two requests, so it is not pinned.",
            Unpinned::Refused => "It was refused, so it is not pinned.",
            Unpinned::NotAsked => "A limit or the plan left it out, so it is not pinned.",
            Unpinned::Unread => {
                let why = "A request for it went unanswered, so it is not pinned. Run again when the server can serve it.";
                return Some(Item::undetermined(kind, name, why));
            }
        };
        Some(if kind == "app" { Item::warn(kind, name, why) } else { Item::info(kind, name, why) })
    };
    let items =
        bodies.iter().map(|body| ("prompt", body)).chain(apps.iter().map(|app| ("app", app)));
    let pinned = |all: &[Content], noun| {
        format!(
            "{} of {}",
            all.iter().filter(|it| it.unpinned.is_none()).count(),
            count(all.len(), noun)
        )
    };
    let fine = Outcome::pass(format!(
        "Pinned {} and {}.",
        pinned(&bodies, "prompt"),
        pinned(&apps, "app")
    ));
    let items = items.filter_map(|(kind, content)| item(kind, content));
    Outcome::from_items(items, fine, |n| {
        format!("{n} of {} could not be pinned.", count(apps.len(), "app"))
    })
    .cite_all(asked)
}
