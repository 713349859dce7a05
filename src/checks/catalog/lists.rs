//! Whether each list can be had, whole and well formed.

use serde_json::Value;

use super::{cited, noun, per_union, with_gaps};
use crate::{
    base::{
        limits,
        words::{count, millis},
    },
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{
        Item, ListKind, Listing, Phase,
        exchange::code,
        listing::{Coverage, ListEnd},
        upstream,
    },
};

const WHY_LISTS_MATTER: &str = "A client cannot offer what it cannot list, and strict clients drop a \
    whole list for one malformed entry.";

pub(super) const TOOLS: Check = Check {
    id: "catalog.tools.list",
    phase: Phase::Catalog,
    title: "Tools can be listed",
    rule: "Fails (major) when the capability is declared and `tools/list` gives no whole \
        list. Fails (major) when the list passes the limit on pages or entries, and \
        (minor) on a malformed entry; the other entries are still judged.",
    source: "MCP 2026-07-28, Tools: Listing Tools",
    guidance: Some(Remedy {
        advice: "Answer tools/list with an array of well-formed entries.",
        meaning: WHY_LISTS_MATTER,
        steps: &[
            "Handle `tools/list`, with an empty array if there is nothing to list, or stop \
                declaring the capability.",
            "Give every entry a string `name`, and leave out optional members rather than \
                set them to another type.",
            "Omit `nextCursor` on the last page.",
        ],
    }),
    run: |evidence| list(evidence, ListKind::Tools),
};

pub(super) const RESOURCES: Check = Check {
    id: "catalog.resources.list",
    phase: Phase::Catalog,
    title: "Resources can be listed",
    rule: "Warns when the capability is declared and `resources/list` gives no whole \
        list, or passes the limit on pages or entries. Fails \
        (minor) on a malformed entry; the other entries are still judged.",
    source: "MCP 2026-07-28, Resources: Listing Resources",
    guidance: Some(Remedy {
        advice: "Answer resources/list with an array of well-formed entries.",
        meaning: WHY_LISTS_MATTER,
        steps: &[
            "Handle `resources/list`, with an empty array if there is nothing to list, or \
                stop declaring the capability.",
            "Give every entry a string `name` and `uri`, and leave out optional members \
                rather than set them to another type.",
            "Omit `nextCursor` on the last page.",
        ],
    }),
    run: |evidence| list(evidence, ListKind::Resources),
};

pub(super) const TEMPLATES: Check = Check {
    id: "catalog.resources.templates",
    phase: Phase::Catalog,
    title: "Resource templates can be listed",
    rule: "Warns when the capability is declared and `resources/templates/list` gives no \
        whole list. Fails (major) when the list passes the limit on pages or entries, \
        and (minor) on a malformed entry; the other entries are still judged.",
    source: "MCP 2026-07-28, Resources: Resource Templates",
    guidance: Some(Remedy {
        advice: "Answer resources/templates/list with an array of well-formed entries.",
        meaning: WHY_LISTS_MATTER,
        steps: &[
            "Handle `resources/templates/list`, with an empty array if there is nothing to \
                list, or stop declaring the capability.",
            "Give every entry a string `name` and `uriTemplate`, and leave out optional \
                members rather than set them to another type.",
            "Omit `nextCursor` on the last page.",
        ],
    }),
    run: |evidence| list(evidence, ListKind::Templates),
};

pub(super) const PROMPTS: Check = Check {
    id: "catalog.prompts.list",
    phase: Phase::Catalog,
    title: "Prompts can be listed",
    rule: "Warns when the capability is declared and `prompts/list` gives no whole list. \
        Fails (major) when the list passes the limit on pages or entries, and (minor) \
        on a malformed entry; the other entries are still judged.",
    source: "MCP 2026-07-28, Prompts: Listing Prompts",
    guidance: Some(Remedy {
        advice: "Answer prompts/list with an array of well-formed entries.",
        meaning: WHY_LISTS_MATTER,
        steps: &[
            "Handle `prompts/list`, with an empty array if there is nothing to list, or \
                stop declaring the capability.",
            "Give every entry and every argument a string `name`, and leave out optional \
                members rather than set them to another type.",
            "Omit `nextCursor` on the last page.",
        ],
    }),
    run: |evidence| list(evidence, ListKind::Prompts),
};

pub(super) const SKILLS: Check = Check {
    id: "catalog.skills.list",
    phase: Phase::Catalog,
    title: "Skills can be listed",
    rule: "Warns when the skills extension is declared and `skills/list` gives no whole list. \
        Fails (major) when the list passes the limit on pages or entries, and (minor) on an \
        entry with no `uri`, `frontmatter` or `resources`; the other entries are still judged.",
    source: "MCP Skills extension, Listing Skills and Skill Entries",
    guidance: Some(Remedy {
        advice: "Answer skills/list with an array of well-formed entries.",
        meaning: WHY_LISTS_MATTER,
        steps: &[
            "Handle `skills/list`, with an empty array if there is nothing to list, or stop \
                declaring the extension.",
            "Give every entry its `uri`, its `frontmatter`, and as `resources` its files with \
                their digests, or `\"dynamic\"`.",
        ],
    }),
    run: |evidence| list(evidence, ListKind::Skills),
};

pub(super) const EMPTY: Check = Check {
    id: "catalog.empty",
    phase: Phase::Catalog,
    title: "The server offers something",
    rule: "Warns when no tool, resource, template or prompt is listed.",
    source: "Practice: a server that offers nothing is usually misconfigured",
    guidance: Some(Remedy {
        advice: "Register at least one tool, resource or prompt.",
        meaning: "An agent connects and finds nothing to use.",
        steps: &[
            "Register tools before the transport starts.",
            "If the lists depend on a credential or a variable, give it to the run, with \
                `--token-env` or `--stdio-env`.",
        ],
    }),
    run: empty,
};

fn list(evidence: &EvidenceView<'_>, kind: ListKind) -> Outcome {
    per_union(evidence, &[kind], |listing| {
        // An unfinished list has no failing item, so that no exemption of single entries can excuse it.
        let outcome =
            unfinished(evidence, listing, kind).unwrap_or_else(|| entries(evidence, listing, kind));
        cited(outcome, listing, &[kind])
    })
}

fn unfinished(evidence: &EvidenceView<'_>, listing: &Listing, kind: ListKind) -> Option<Outcome> {
    let (list, method) = (listing.list(kind), kind.method());
    let session = evidence.session_of(listing);
    let is_declared = session.is_some_and(|session| evidence.declares_list(session, kind));
    let broken = |detail: String| match kind {
        ListKind::Tools => Outcome::major(detail),
        _ => Outcome::warn(detail),
    };
    Some(match list.end {
        // A loop is reported by `protocol.pagination`, where that is judged.
        ListEnd::CursorLoop if !evidence.plan.includes(Phase::Protocol) => {
            broken(format!("{method} gave a cursor that it had given before, and never ended."))
        }
        ListEnd::Complete | ListEnd::CursorLoop => return None,
        ListEnd::NotAsked if session.is_none() => {
            Outcome::skip(format!("The file holds no {}.", kind.member()))
        }
        _ if !is_declared
            && matches!(list.coverage(None), Coverage::NotAsked | Coverage::Unread) =>
        {
            Outcome::skip(format!("The server does not declare {}.", kind.capability()))
        }
        ListEnd::NotAsked => Outcome::skip(format!("The run stopped before {method}.")),
        ListEnd::Unfinished if evidence.blocked.is_some() => {
            Outcome::skip(format!("The run stopped during {method}."))
        }
        ListEnd::Unfinished => broken(format!("The last page of {method} was never reached.")),
        ListEnd::BadCursor => broken(format!("The nextCursor of {method} is not a string.")),
        ListEnd::TooLong => {
            let (pages, entries) = (limits::LIST_PAGES, limits::LIST_ENTRIES);
            let detail = format!(
                "{method} goes on past {pages} pages or {entries} entries, so only a part of it was judged."
            );
            // Resources are data, of which a good server may have any amount.
            match kind {
                ListKind::Resources => Outcome::warn(detail),
                _ => Outcome::major(detail),
            }
        }
        ListEnd::Failed => {
            let last = list.requests.last().and_then(|&request| evidence.exchange(request));
            let was_withheld = last.is_some_and(|last| {
                last.is_refusal() || last.error_code() == Some(code::MISSING_CLIENT_CAPABILITY)
            });
            if was_withheld && evidence.blocked.is_some() {
                return Some(Outcome::skip(format!("This client may not have {method}.")));
            }
            // Whoever turned it away, the list itself is not known to be faulty.
            let is_not_its_fault = last.is_some_and(|last| {
                was_withheld
                    || last.is_transient_error()
                    || last.error_message().is_some_and(upstream::is_unreachable)
            });
            if is_not_its_fault {
                return Some(Outcome::skip(format!("{method} could not be read.")));
            }
            broken(match last.filter(|last| last.result().is_none()) {
                Some(last) => format!("{method} got no list: {}.", last.describe()),
                None => format!("The result of {method} has no {} array.", kind.member()),
            })
        }
    })
}

fn entries(evidence: &EvidenceView<'_>, listing: &Listing, kind: ListKind) -> Outcome {
    let list = listing.list(kind);
    let items = list.entries.iter().enumerate().filter_map(|(at, entry)| {
        let fault = malformation(kind, entry)?;
        let name = match kind.name_of(entry) {
            "" => format!("#{}", at + 1),
            name => name.to_owned(),
        };
        Some(Item::minor(noun(kind), &name, fault))
    });
    let listed = count(list.entries.len(), noun(kind));
    let pages = list.requests.iter().filter_map(|&request| evidence.exchange(request));
    let took = millis(pages.map(|page| page.timing.total_ms).sum());
    let fine = match (list.end, list.requests.len()) {
        (ListEnd::CursorLoop, _) => {
            Outcome::info(format!("{listed} before the cursor looped; see protocol.pagination."))
        }
        (_, 0) => Outcome::pass(format!("{listed}.")),
        (_, pages) => Outcome::pass(format!("{listed}, on {} in {took}.", count(pages, "page"))),
    };
    Outcome::from_items(items, fine, |n| format!("{n} of {listed} came malformed."))
}

/// Null is taken for an absent member, as several SDKs write it so.
fn malformation(kind: ListKind, entry: &Value) -> Option<String> {
    if !entry.is_object() {
        return Some("It is not an object.".to_owned());
    }
    let required: &[&str] = match kind {
        ListKind::Tools | ListKind::Prompts => &["name"],
        ListKind::Resources => &["name", "uri"],
        ListKind::Templates => &["name", "uriTemplate"],
        ListKind::Skills if !entry["frontmatter"].is_object() => {
            return Some("It has no frontmatter.".to_owned());
        }
        ListKind::Skills if !(entry["resources"].is_array() || entry["resources"] == "dynamic") => {
            return Some("Its resources are neither an array nor \"dynamic\".".to_owned());
        }
        ListKind::Skills => &["uri"],
    };
    if let Some(member) = required.iter().find(|member| !entry[member].is_string()) {
        return Some(format!("It has no string {member}."));
    }
    let is_mistyped = |value: &Value, fits: fn(&Value) -> bool| !value.is_null() && !fits(value);
    let mut texts = ["title", "description", "mimeType"].into_iter();
    if let Some(member) = texts.find(|member| is_mistyped(&entry[member], Value::is_string)) {
        return Some(format!("Its {member} is not a string."));
    }
    let annotations = &entry["annotations"];
    if is_mistyped(annotations, Value::is_object) {
        return Some("Its annotations are not an object.".to_owned());
    }
    let mut hints = crate::catalog::changes::SAFETY_HINTS.into_iter();
    if let Some(hint) = hints.find(|hint| is_mistyped(&annotations[hint], Value::is_boolean)) {
        return Some(format!("Its {hint} is not true or false."));
    }
    let are_named = |list: &Value| {
        list.as_array().is_some_and(|all| all.iter().all(|one| one["name"].is_string()))
    };
    (kind == ListKind::Prompts && is_mistyped(&entry["arguments"], are_named))
        .then(|| "Its arguments are not an array of named objects.".to_owned())
}

fn empty(evidence: &EvidenceView<'_>) -> Outcome {
    evidence.per_offer(|offer| {
        let listing = &offer.union;
        let size = |kind| listing.list(kind).entries.len();
        let has_failed = |&kind: &ListKind| {
            unfinished(evidence, listing, kind).is_some_and(|outcome| outcome.status.is_problem())
        };
        let outcome = if ListKind::WITH_SKILLS.into_iter().any(|kind| size(kind) > 0) {
            let counts = ListKind::ALL.map(|kind| count(size(kind), noun(kind)));
            Outcome::pass(format!("{}.", counts.join(", ")))
        } else if evidence.blocked.is_some()
            || !offer.gaps.is_empty()
            || ListKind::ALL.iter().any(has_failed)
        {
            let unknown = Outcome::skip("A list could not be had, so what is offered is unknown.");
            with_gaps(evidence, offer, &ListKind::ALL, unknown)
        } else {
            Outcome::warn("No tool, resource or prompt is offered.")
        };
        cited(outcome, listing, &ListKind::ALL)
    })
}
