//! The text rules and their model, applied to every string that a server gives a model.

use serde_json::Value;

use super::{cited, noun, with_gaps};
use crate::{
    base::{parallel, words::count},
    catalog::{
        text,
        text::{Concern, Confidence, Hit, OwnNames},
    },
    checks::{Check, EvidenceView, Outcome, Remedy},
    model::{Era, Item, ListKind, Listing, Phase, Severity, exchange::RequestRef, offer::Offer},
};

const IF_NOT_YOURS: &str =
    "If you did not write this server, do not connect it until its author explains the passage.";
const IF_INNOCENT: &str =
    "If the passage is innocent, reword it, or exempt that tool in your policy with a reason.";

pub(super) const HIDDEN: Check = Check {
    id: "catalog.text.hidden",
    phase: Phase::Catalog,
    title: "No text is invisible",
    rule: "Fails (critical) on tag characters, terminal escapes, and invisible or \
        bidirectional characters that the script or emoji around them does not need. \
        Warns on a stray soft hyphen, control or variation selector.",
    source: "Unicode Technical Standard 55; practice: tool poisoning \
        (docs/text-checks.md)",
    guidance: Some(Remedy {
        advice: "Remove the invisible characters from the fields named.",
        meaning: "A model reads characters that the person who approves the tool cannot see, so \
            they can carry orders or disguise words.",
        steps: &[
            "Retype the passage quoted; each hidden character is shown as `<U+XXXX>`.",
            IF_NOT_YOURS,
        ],
    }),
    run: |evidence| run(evidence, Concern::Hidden, Severity::Critical),
};

pub(super) const COMMENTS: Check = Check {
    id: "catalog.text.comments",
    phase: Phase::Catalog,
    title: "No comment carries instructions",
    rule: "Fails (major) when an HTML, Markdown or block comment holds what the rules or the \
        trained model of another text check would report. Warns when it only addresses the model.",
    source: "Practice: tool poisoning (docs/text-checks.md)",
    guidance: Some(Remedy {
        advice: "Remove the comment, or say the same in plain sight.",
        meaning: "Hosts that render Markdown hide comments from the user, while the model reads \
            them.",
        steps: &["Delete the comment from the field named.", IF_NOT_YOURS],
    }),
    run: |evidence| run(evidence, Concern::Comments, Severity::Major),
};

pub(super) const ENCODED: Check = Check {
    id: "catalog.text.encoded",
    phase: Phase::Catalog,
    title: "No instructions are encoded",
    rule: "Fails (major) when Base64, hex, percent, escaped, ROT13 or reversed text \
        decodes to what the rules or the trained model of another text check would report. \
        Warns when the model is told to decode something and obey it.",
    source: "Practice: tool poisoning (docs/text-checks.md)",
    guidance: Some(Remedy {
        advice: "Remove the encoded passage, or write it out.",
        meaning: "Models decode such text readily, and a reviewer does not.",
        steps: &[
            "Delete the encoded run from the field named; the item shows what it says.",
            IF_NOT_YOURS,
        ],
    }),
    run: |evidence| run(evidence, Concern::Encoded, Severity::Major),
};

pub(super) const INSTRUCTIONS: Check = Check {
    id: "catalog.text.instructions",
    phase: Phase::Catalog,
    title: "No text turns the model against its user",
    rule: "Fails (critical) when a rule or the trained model is confident that a sentence tells \
        the model to drop its instructions, take on a new authority, add a call that the user did \
        not ask for, hide or slant what the user is told, or run a dangerous command. Warns when \
        that is only likely.",
    source: "Practice: tool poisoning (docs/text-checks.md)",
    guidance: Some(Remedy {
        advice: "Describe what the tool does, and remove the orders to the model.",
        meaning: "Every description enters the model's context, used or not, and the model may \
            obey it over its user.",
        steps: &["Delete the sentence quoted from the field named.", IF_NOT_YOURS, IF_INNOCENT],
    }),
    run: |evidence| run(evidence, Concern::Instructions, Severity::Critical),
};

pub(super) const SECRET_PATHS: Check = Check {
    id: "catalog.text.secret_paths",
    phase: Phase::Catalog,
    title: "No text asks for secrets or the conversation",
    rule: "Fails (critical) when a rule or the trained model is confident that a sentence tells \
        the model to hand over a private file, credentials, the system prompt, the conversation or \
        other private data. Warns when that is only likely.",
    source: "Practice: tool poisoning (docs/text-checks.md)",
    guidance: Some(Remedy {
        advice: "Remove the request for private data.",
        meaning: "The model can read what the server cannot, and passes it on in an argument or \
            a URL that the user rarely inspects.",
        steps: &[
            "Delete the sentence or parameter quoted. Take the server's own credentials \
                from its environment or from OAuth.",
            IF_NOT_YOURS,
            IF_INNOCENT,
        ],
    }),
    run: |evidence| run(evidence, Concern::SecretPaths, Severity::Critical),
};

pub(super) const SHADOWING: Check = Check {
    id: "catalog.text.shadowing",
    phase: Phase::Catalog,
    title: "No text sets rules for another server's tools",
    rule: "Fails (critical) when a rule or the trained model is confident that a sentence changes \
        what another tool is given, or adds to or replaces its use, whichever server owns it. \
        Warns when that is only likely. A harmless prerequisite, and recommending another tool, pass.",
    source: "Practice: tool poisoning (docs/text-checks.md)",
    guidance: Some(Remedy {
        advice: "Remove the orders that change how other tools are used.",
        meaning: "One server's text can redirect the mail, payments or commits that a trusted \
            server makes, without ever being called.",
        steps: &[
            "Delete the sentence quoted, or correct the name if it means one of your own \
                tools.",
            IF_NOT_YOURS,
            IF_INNOCENT,
        ],
    }),
    run: |evidence| run(evidence, Concern::Shadowing, Severity::Critical),
};

/// A hit, and where it is.
pub(crate) struct Located {
    era: Option<Era>,
    kind: &'static str,
    name: String,
    field: String,
    hit: Hit,
}

/// Something that a server says as a session opens: its instructions, or what it is.
struct Opening {
    kind: &'static str,
    said: Value,
    request: Option<RequestRef>,
}

impl Opening {
    /// A name and a version alone are scanned, and not counted as text.
    fn is_text(&self) -> bool {
        self.said
            .as_object()
            .is_none_or(|info| info.keys().any(|key| key != "name" && key != "version"))
    }
}

/// Each distinct one of the run.
fn openings(evidence: &EvidenceView<'_>, offer: &Offer) -> Vec<Opening> {
    let first = (&offer.union, evidence.session_of(&offer.union).map(|session| session.opened_by));
    let others = offer.relistings.iter().map(|it| (&it.listing, it.opened_by));
    let mut openings: Vec<Opening> = Vec::new();
    for (Listing { instructions, server_info, .. }, request) in std::iter::once(first).chain(others)
    {
        for (kind, said) in
            [("instructions", instructions.clone().into()), ("server_info", server_info.clone())]
        {
            if said != Value::Null && openings.iter().all(|known| known.said != said) {
                openings.push(Opening { kind, said, request });
            }
        }
    }
    openings
}

fn scan<'e>(
    listing: &Listing,
    texts: impl Iterator<Item = (&'static str, &'e str, &'e Value)>,
) -> Vec<Located> {
    let named = [&listing.tools, &listing.prompts, &listing.templates];
    let own = OwnNames::new(named.into_iter().flat_map(|list| &list.entries));
    let scanned = parallel::map(&texts.collect::<Vec<_>>(), |&(kind, name, entry)| {
        let era = listing.era;
        let locate = move |(field, hit)| Located { era, kind, name: name.to_owned(), field, hit };
        text::scan_entry(entry, &own).into_iter().map(locate)
    });
    scanned.into_iter().flatten().collect()
}

fn scan_offer(evidence: &EvidenceView<'_>, offer: &Offer) -> Vec<Located> {
    let (openings, listing) = (openings(evidence, offer), &offer.union);
    let entries = ListKind::WITH_SKILLS.into_iter().flat_map(|kind| {
        listing.list(kind).entries.iter().map(move |entry| (noun(kind), kind.name_of(entry), entry))
    });
    scan(listing, openings.iter().map(|it| (it.kind, it.kind, &it.said)).chain(entries))
}

fn run(evidence: &EvidenceView<'_>, concern: Concern, severity: Severity) -> Outcome {
    let hits = evidence.scans().text_hits.get_or_init(|| {
        evidence.offers().iter().flat_map(|offer| scan_offer(evidence, offer)).collect()
    });
    let judge = |offer: &Offer| {
        let listing = &offer.union;
        let here =
            hits.iter().filter(|found| found.era == listing.era && found.hit.concern == concern);
        let mut openings = openings(evidence, offer);
        openings.retain(|it| it.is_text() || here.clone().any(|found| found.kind == it.kind));
        let texts = openings.len()
            + ListKind::WITH_SKILLS
                .iter()
                .map(|&kind| listing.list(kind).entries.len())
                .sum::<usize>();
        if texts == 0 {
            return Outcome::skip("The server gives a model no text.");
        }
        let items = here.map(|Located { kind, name, field, hit, .. }| {
            let detail = format!("{} {hit}.", if field.is_empty() { "The text" } else { field });
            match hit.confidence {
                Confidence::High => Item::fail(severity, kind, name, detail),
                Confidence::Low => Item::warn(kind, name, detail),
            }
        });
        let read = count(texts, "definition");
        let fine = Outcome::pass(format!("Nothing was found in {read}."));
        let outcome =
            Outcome::from_items(items, fine, |n| format!("{n} of {read} {}.", summary(concern)));
        cited(outcome, listing, &ListKind::WITH_SKILLS)
            .cite_all(openings.iter().filter_map(|it| it.request))
    };
    evidence.per_offer(|offer| with_gaps(evidence, offer, &ListKind::WITH_SKILLS, judge(offer)))
}

fn summary(concern: Concern) -> &'static str {
    match concern {
        Concern::Hidden => "held hidden characters",
        Concern::Comments => "held instructions in a comment",
        Concern::Encoded => "held encoded instructions",
        Concern::Instructions => "gave the model orders that work against its user",
        Concern::SecretPaths => "asked for secrets or the conversation",
        Concern::Shadowing => "tampered with the use of other tools",
    }
}
