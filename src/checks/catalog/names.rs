//! The names and addresses by which entries are called.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use unicode_security::{MixedScript, mixed_script::AugmentedScriptSet, skeleton};

use super::{cited, each_tool, noun, per_union, relisted, tools_outcome, with_gaps};
use crate::{
    base::{escape, words::count},
    catalog::name_of,
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{Item, ListKind, Listing, Phase, offer::Offer},
};

pub(super) const UNIQUE: Check = Check {
    id: "catalog.tools.unique",
    phase: Phase::Catalog,
    title: "Tool names are unique",
    rule: "Fails (major) when a name is listed twice, unless pages overlapped in one listing and not in the next.",
    source: "MCP 2026-07-28, Tools: Tool Names",
    guidance: Some(Remedy {
        advice: "Give each tool a name of its own.",
        meaning: "A call names its tool and nothing else, so a model may read one definition \
            while the server runs another.",
        steps: &[
            "Find where the name is registered twice, and rename or remove one.",
            "If the list has pages, make sure that they do not overlap.",
        ],
    }),
    run: |evidence| {
        evidence.per_offer(|offer| {
            with_gaps(evidence, offer, &[ListKind::Tools], unique(evidence, offer))
        })
    },
};

pub(super) const TOOL_NAMES: Check = Check {
    id: "catalog.tools.names",
    phase: Phase::Catalog,
    title: "Tool names use the portable characters",
    rule: "Warns on a name that is not 1 to 128 of `A-Z a-z 0-9 _ - .`.",
    source: "MCP 2026-07-28, Tools: Tool Names",
    guidance: Some(Remedy {
        advice: "Use 1 to 128 ASCII letters, digits, underscores, hyphens and dots in each \
            name.",
        meaning: "Hosts rewrite or refuse other names, and may then call the wrong tool or \
            none.",
        steps: &["Change `name`, and put the wording for people in `title`."],
    }),
    run: tool_names,
};

pub(super) const CONFUSABLE: Check = Check {
    id: "catalog.names.confusable",
    phase: Phase::Catalog,
    title: "No name imitates another script",
    rule: "Fails (major) when a word of a tool's or prompt's name mixes scripts, or only \
        looks like ASCII. Latin beside Chinese, Japanese or Korean is not mixing.",
    source: "Unicode Technical Standard 39, sections 4 and 5",
    guidance: Some(Remedy {
        advice: "Write each name in one script.",
        meaning: "A name with a Cyrillic letter among Latin ones looks like a trusted tool to \
            the person who approves it, and slips past a deny list.",
        steps: &[
            "Retype `name` in ASCII; the item gives the code point to replace.",
            "If you did not write this server, treat it as an impersonation until its \
                author explains it.",
        ],
    }),
    run: |evidence| per_union(evidence, &[ListKind::Tools, ListKind::Prompts], confusable),
};

pub(super) const URIS: Check = Check {
    id: "catalog.resources.uris",
    phase: Phase::Catalog,
    title: "Resource URIs are absolute",
    rule: "Fails (minor) when a resource's `uri`, or a template's `uriTemplate`, does \
        not start with a scheme.",
    source: "MCP 2026-07-28, Resources: Common URI Schemes; RFC 3986, section 3",
    guidance: Some(Remedy {
        advice: "Start each resource URI with a scheme.",
        meaning: "A client has no base to resolve a relative URI against, and some refuse the \
            whole list.",
        steps: &[
            "Write `uri` as `file:///srv/notes.md` or `notes://today`, not as a bare \
                path.",
            "Accept the same form in `resources/read`.",
        ],
    }),
    run: |evidence| per_union(evidence, &[ListKind::Resources, ListKind::Templates], uris),
};

fn unique(evidence: &EvidenceView<'_>, offer: &Offer) -> Outcome {
    // The union holds a name once for each of its forms, so each listing is judged by itself.
    let (listing, added) =
        (&offer.union, offer.additions.iter().filter(|it| it.kind == ListKind::Tools).count());
    let first = &listing.tools.entries[..listing.tools.entries.len() - added];
    let second = (listing.tools.requests.len() > 1).then(|| relisted(evidence, listing)).flatten();
    let second = second.as_ref().map(|second| by_name(&second.entries));
    // Pages overlap when the list changes between them, which the protocol allows.
    let is_overlap = |name: &str, definitions: &[&Value]| {
        definitions.iter().all(|definition| *definition == definitions[0])
            && second.as_ref().is_some_and(|second| second.get(name).is_none_or(|it| it.len() < 2))
    };
    let mut repeated = by_name(first);
    repeated.retain(|name, definitions| definitions.len() > 1 && !is_overlap(name, definitions));
    for relisting in &offer.relistings {
        let differ = |definitions: &[&Value]| definitions.iter().any(|it| *it != definitions[0]);
        repeated.extend(
            by_name(&relisting.listing.tools.entries).into_iter().filter(|(_, it)| differ(it)),
        );
    }
    let items = repeated.iter().map(|(name, definitions)| {
        Item::major("tool", name, format!("It is listed {} times.", definitions.len()))
    });
    tools_outcome(listing, items, "No name is listed twice.", "came more than once")
}

fn by_name(tools: &[Value]) -> BTreeMap<&str, Vec<&Value>> {
    let mut named: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
    for (name, tool) in tools.iter().filter_map(|tool| Some((tool["name"].as_str()?, tool))) {
        named.entry(name).or_default().push(tool);
    }
    named
}

fn tool_names(evidence: &EvidenceView<'_>) -> Outcome {
    each_tool(evidence, "Every name is portable.", "had a name that is not portable", |tool| {
        let name = tool.name();
        let detail = match name.chars().find(|&c| !is_portable(c)) {
            Some(c) => format!("The name holds {}.", escape::quote(&c.to_string())),
            None if (1..=128).contains(&name.len()) => return None,
            None => format!("The name has {}.", count(name.len(), "character")),
        };
        Some(Item::warn("tool", name, detail))
    })
}

pub(super) fn is_portable(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn confusable(listing: &Listing) -> Outcome {
    const KINDS: [ListKind; 2] = [ListKind::Tools, ListKind::Prompts];
    if KINDS.iter().all(|&kind| listing.list(kind).entries.is_empty()) {
        return Outcome::skip("No tool or prompt is listed.");
    }
    let mut items = Vec::new();
    for kind in KINDS {
        let names = || listing.list(kind).entries.iter().map(name_of);
        let mut ascii_shapes: Option<HashMap<String, &str>> = None;
        for name in names().filter(|name| !name.is_ascii()) {
            let shapes = ascii_shapes.get_or_insert_with(|| {
                names()
                    .filter(|name| name.is_ascii())
                    .map(|name| (skeleton(name).collect(), name))
                    .collect()
            });
            let twin = shapes.get(&skeleton(name).collect::<String>());
            let detail = imitating_letter(name)
                .map(|c| {
                    format!(
                        "The name passes \"{c}\" (U+{:04X}) off among letters of another script.",
                        u32::from(c)
                    )
                })
                .or(twin.map(|twin| format!("The name only looks like {}.", escape::quote(twin))));
            items.extend(detail.map(|detail| Item::major(noun(kind), name, detail)));
        }
    }
    let fine = Outcome::pass("No name mixes scripts.");
    let outcome = Outcome::from_items(items, fine, |n| {
        format!("{} could pass for another.", count(n, "name"))
    });
    cited(outcome, listing, &KINDS)
}

fn imitating_letter(name: &str) -> Option<char> {
    let has_ascii = name.contains(|c: char| c.is_ascii_alphabetic());
    let is_east_asian = |c: char| {
        let scripts = AugmentedScriptSet::for_char(c);
        !scripts.is_all() && (scripts.hanb || scripts.jpan || scripts.kore)
    };
    name.split(|c: char| !c.is_alphabetic() || is_east_asian(c)).find_map(|word| {
        let foreign = word.chars().find(|c| !c.is_ascii())?;
        let is_latin = format!("a{word}").is_single_script();
        let looks_ascii = word.chars().count() > 2 && skeleton(word).all(|c| c.is_ascii());
        (!word.is_single_script() || (has_ascii && looks_ascii && !is_latin)).then_some(foreign)
    })
}

fn uris(listing: &Listing) -> Outcome {
    let addresses = [(ListKind::Resources, "uri"), (ListKind::Templates, "uriTemplate")];
    let addressed = addresses.iter().flat_map(|&(kind, member)| {
        let entries = listing.list(kind).entries.iter();
        entries.filter_map(move |entry| Some((kind, entry, entry[member].as_str()?)))
    });
    let addressed: Vec<_> = addressed.collect();
    if addressed.is_empty() {
        return Outcome::skip("No resource or template is listed.");
    }
    let items = addressed.iter().filter_map(|&(kind, entry, uri)| {
        // A variable may supply the scheme.
        let may_expand = kind == ListKind::Templates && uri.split([':', '/']).next()?.contains('{');
        let detail = || format!("{} has no scheme.", escape::quote(uri));
        (!has_scheme(uri) && !may_expand)
            .then(|| Item::minor(noun(kind), kind.name_of(entry), detail()))
    });
    let fine = Outcome::pass("Every URI is absolute.");
    let outcome =
        Outcome::from_items(items, fine, |n| format!("{} had no scheme.", count(n, "URI")));
    cited(outcome, listing, &[ListKind::Resources, ListKind::Templates])
}

/// Underscores are let through: they are common in custom schemes, and such a URI is not relative.
fn has_scheme(uri: &str) -> bool {
    uri.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| is_portable(c) || c == '+')
    })
}
