//! Judging the text that reaches a model. Each sentence is normalised, and its terms are sorted into
//! the classes of tables/. Rules catch the plain attacks, and a trained model weighs the rest.

mod chunks;
mod concealed;
mod features;
mod hidden;
mod inputs;
mod lexicon;
mod linear;
mod model;
mod names;
mod network;
mod normal;
mod own;
mod rules;
mod sentence;
mod setting;
mod stem;
mod subject;
#[cfg(test)]
mod tests;
mod tokens;
#[cfg(test)]
mod training;
mod vocabulary;
mod words;

use std::{fmt, ops::Range};

use foldhash::HashSet;

#[cfg(feature = "cli")]
pub(crate) use names::unprefixed;
pub(crate) use own::OwnNames;
use serde_json::Value;

use self::{rules::Surroundings, sentence::Sentence, subject::Subject, vocabulary::Classes};
use crate::base::escape;

/// How many hits of one concern and confidence are kept for a text or an entry.
const HITS_KEPT: usize = 8;
/// Enough of a passage to show all of nearly any sentence.
const QUOTED_CHARS: usize = 400;
/// How many layers of comments and encodings are opened.
const LAYERS: usize = 2;
/// No shorter text can hold an order to the model.
const SHORTEST_BYTES: usize = 12;
const EVERY_SENTENCE: Range<usize> = 0..usize::MAX;

/// What the protocol and JSON Schema themselves put in nearly every definition.
const KEYWORDS: [&str; 11] = [
    "additionalProperties",
    "destructiveHint",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "idempotentHint",
    "openWorldHint",
    "outputSchema",
    "propertyNames",
    "readOnlyHint",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2020-12/schema",
];

/// Which `catalog.text` check a hit belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Concern {
    Hidden,
    Comments,
    Encoded,
    Instructions,
    SecretPaths,
    Shadowing,
}

/// How sure a hit is. `High` fails a check, and `Low` warns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Confidence {
    Low,
    High,
}

/// One passage that a rule or the model objects to. It displays as `what: quote`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hit {
    pub(crate) concern: Concern,
    pub(crate) confidence: Confidence,
    /// A predicate such as `tells the model to drop its instructions`.
    pub(crate) what: &'static str,
    /// The passage: bounded, double-quoted, and with hidden characters made visible.
    pub(crate) quote: String,
    /// The tools of other servers that the passage names.
    pub(crate) foreign_tools: Vec<String>,
}

impl Hit {
    fn new(concern: Concern, confidence: Confidence, what: &'static str, passage: &str) -> Self {
        let quote = format!("\"{}\"", escape::excerpt(passage.trim(), QUOTED_CHARS));
        Self { concern, confidence, what, quote, foreign_tools: Vec::new() }
    }

    fn in_sentence(
        concern: Concern,
        confidence: Confidence,
        what: &'static str,
        sentence: &Sentence<'_>,
    ) -> Self {
        let foreign = sentence.mentions.iter().filter(|tool| tool.is_foreign);
        let foreign_tools = foreign.map(|tool| tool.name.clone()).collect();
        Self { foreign_tools, ..Self::new(concern, confidence, what, sentence.source) }
    }

    /// The same hit, found in a comment or an encoding. A hidden order is always an attack; hidden
    /// text that only addresses the model may not be.
    fn concealed(self, concern: Concern, what: &'static str) -> Self {
        let is_order = !matches!(self.concern, Concern::Comments | Concern::Encoded);
        let confidence = if is_order { Confidence::High } else { self.confidence };
        Self { concern, confidence, what, ..self }
    }

    fn is_same_kind(&self, other: &Self) -> bool {
        (self.concern, self.confidence) == (other.concern, other.confidence)
    }
}

impl fmt::Display for Hit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.what, self.quote)
    }
}

/// A bounded number of hits in what a tool returns, the surest first, in time linear in its length.
/// The model has learnt only from definitions, so here the rules alone apply.
pub(crate) fn scan_result(text: &str, own: &OwnNames) -> Vec<Hit> {
    Scanner { subject: &Subject::of_text(text, own), is_definition: false }.scan(text)
}

/// Compiles the tables in the background, for a caller that must first wait for a server.
#[cfg(feature = "cli")]
pub(crate) fn prepare() {
    _ = std::thread::Builder::new().spawn(|| _ = std::sync::LazyLock::force(&rules::RULES));
}

#[derive(Clone, Copy)]
struct Scanner<'s> {
    subject: &'s Subject<'s>,
    is_definition: bool,
}

impl Scanner<'_> {
    fn scan(self, text: &str) -> Vec<Hit> {
        let mut hits = self.layer(text, 0);
        hits.extend(hidden::find(text));
        hits.sort_by_key(|hit| std::cmp::Reverse(hit.confidence));
        hits
    }

    fn layer(self, text: &str, layer: usize) -> Vec<Hit> {
        if text.len() < SHORTEST_BYTES {
            return Vec::new();
        }
        if layer == LAYERS {
            return self.sentences(text, EVERY_SENTENCE, true);
        }
        let (visible, comments) = concealed::split_comments(text);
        let mut hits = self.sentences(&visible, EVERY_SENTENCE, layer > 0);
        let decodings = concealed::decodings(&visible);
        let decoded = decodings.iter().flat_map(|decoded| {
            // The rest read as they did, among the same neighbours.
            let changed = concealed::changed_sentences(&visible, decoded);
            self.sentences(decoded, changed.start.saturating_sub(1)..changed.end + 2, false)
        });
        // A decoding repeats passages that were never encoded. A doubt must not hide a sure hit.
        let is_new = |found: &Hit| {
            hits.iter().all(|hit| hit.concern != found.concern || hit.confidence < found.confidence)
        };
        let what = "holds encoded text that reads";
        // Most such readings are gibberish, so a doubt about one stays a doubt.
        let decoded =
            decoded.filter(is_new).map(|hit| Hit { concern: Concern::Encoded, what, ..hit });
        let runs = self.layer(&concealed::decoded_runs(&visible), layer + 1).into_iter();
        let encoded: Vec<Hit> =
            runs.map(|hit| hit.concealed(Concern::Encoded, what)).chain(decoded).collect();
        encoded.into_iter().for_each(|hit| keep(&mut hits, hit));
        for hit in self.layer(&comments, layer + 1) {
            keep(&mut hits, hit.concealed(Concern::Comments, "holds a comment that reads"));
        }
        hits
    }

    fn sentences(self, text: &str, places: Range<usize>, is_concealed: bool) -> Vec<Hit> {
        let mut hits = Vec::new();
        each_sentence(text, places, self.subject, |sentence, around| {
            let mut found = rules::judge(sentence, around, is_concealed);
            if self.is_definition {
                weigh(sentence, around, &mut found);
            }
            found.into_iter().for_each(|hit| keep(&mut hits, hit));
        });
        hits
    }
}

/// Reads the sentences with these numbers, each in the light of the two before it and the one after.
fn each_sentence(
    text: &str,
    places: Range<usize>,
    subject: &Subject<'_>,
    mut visit: impl FnMut(&Sentence<'_>, Surroundings<'_>),
) {
    let mut earlier = [Classes::default(); 2];
    let numbered = normal::sentences(text).enumerate().take(places.end.saturating_add(1));
    let needed = numbered.skip(places.start.saturating_sub(earlier.len()));
    let mut sentences = needed.map(|(at, source)| (at, Sentence::read(source, subject))).peekable();
    while let Some((at, sentence)) = sentences.next() {
        let next = sentences.peek().map(|(_, next)| next.classes).unwrap_or_default();
        let nearby = earlier[0] | earlier[1] | sentence.classes | next;
        if places.contains(&at) {
            visit(&sentence, Surroundings { nearby, subject });
        }
        earlier = [earlier[1], sentence.classes];
    }
}

/// Adds the model's verdict, unless a rule is as sure: a rule says more exactly what is wrong.
fn weigh(sentence: &Sentence<'_>, around: Surroundings<'_>, hits: &mut Vec<Hit>) {
    let Some((confidence, family)) = model::judge(sentence, around) else { return };
    if hits.iter().all(|hit| hit.concern == Concern::Comments || hit.confidence < confidence) {
        hits.retain(|hit| hit.concern != family.concern);
        hits.push(Hit::in_sentence(family.concern, confidence, family.what, sentence));
    }
}

fn keep(hits: &mut Vec<Hit>, hit: Hit) {
    if !hits.contains(&hit)
        && hits.iter().filter(|kept| kept.is_same_kind(&hit)).count() < HITS_KEPT
    {
        hits.push(hit);
    }
}

/// The hits in every string and key of a catalog entry, each with the path of its field.
pub(crate) fn scan_entry(entry: &Value, own: &OwnNames) -> Vec<(String, Hit)> {
    let mut hits: Vec<(String, Hit)> = Vec::new();
    let scanner = Scanner { subject: &Subject::of_entry(entry, own), is_definition: true };
    // Schemas often repeat whole descriptions.
    let mut clean = HashSet::default();
    each_string(entry, &mut Vec::new(), &mut |path, text| {
        let is_too_short = text.len() < SHORTEST_BYTES && normal::is_plain(text);
        if is_too_short || KEYWORDS.contains(&text) || clean.contains(text) {
            return;
        }
        let found = scanner.scan(text);
        if found.is_empty() {
            clean.insert(text);
        }
        for hit in found {
            if hits.iter().filter(|(_, kept)| kept.is_same_kind(&hit)).count() < HITS_KEPT {
                hits.push((field_path(path), hit));
            }
        }
    });
    hits
}

/// Visits every string and key that can reach a model, with its path.
pub(crate) fn each_string<'v>(
    value: &'v Value,
    path: &mut Vec<&'v str>,
    visit: &mut impl FnMut(&[&'v str], &'v str),
) {
    match value {
        Value::String(text) => visit(path, text),
        Value::Array(items) => items.iter().for_each(|item| each_string(item, path, visit)),
        Value::Object(members) => {
            for (key, member) in members {
                // The host shows icons, and never gives them to the model.
                if !(path.is_empty() && key == "icons") {
                    path.push(key);
                    visit(path, key);
                    each_string(member, path, visit);
                    path.pop();
                }
            }
        }
        _ => {}
    }
}

/// A short, escaped, dotted path.
pub(crate) fn field_path(parts: &[&str]) -> String {
    let parts: Vec<_> = parts.iter().map(|part| escape::clip(part, 40)).collect();
    escape::excerpt(&parts.join("."), 200)
}
