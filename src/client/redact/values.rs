//! Finding known values again, in any encoding.

use std::{
    borrow::Cow,
    collections::{BTreeSet, VecDeque},
    ops::Range,
    sync::OnceLock,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::json::with_unicode_escapes;

/// A shorter encoded form would match by chance.
const SHORTEST_ENCODED: usize = 7;

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// What JavaScript's `encodeURIComponent` and Python's `quote` escape.
const JAVASCRIPT: &AsciiSet =
    &UNRESERVED.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');
const PYTHON: &AsciiSet = &UNRESERVED.remove(b'/');

/// A set of values, matched without regard to ASCII case.
#[derive(Default)]
pub(super) struct Values {
    plain: BTreeSet<String>,
    /// Those that may be forgotten, oldest first.
    evictable: VecDeque<String>,
    matcher: OnceLock<AhoCorasick>,
}

impl Values {
    pub(super) fn len(&self) -> usize {
        self.plain.len()
    }

    pub(super) fn insert(&mut self, value: &str) {
        self.evictable.retain(|evictable| evictable != value);
        if self.plain.insert(value.to_owned()) {
            self.matcher.take();
        }
    }

    /// Inserts a value that newer ones of its kind push out, once together they pass `bytes`.
    pub(super) fn insert_evictable(&mut self, value: &str, bytes: usize) {
        if !self.plain.insert(value.to_owned()) {
            return;
        }
        self.matcher.take();
        self.evictable.push_back(value.to_owned());
        // A short value counts for more, which bounds their number too.
        let weight = |value: &String| value.len().max(128);
        while self.evictable.iter().map(weight).sum::<usize>() > bytes {
            self.plain.remove(&self.evictable.pop_front().unwrap_or_default());
        }
    }

    /// Replaces each occurrence that `counts`. Occurrences that overlap become one mask.
    pub(super) fn replace<'t>(
        &self,
        text: &'t str,
        mask: &str,
        counts: impl Fn(Range<usize>) -> bool,
    ) -> Cow<'t, str> {
        if self.plain.is_empty() {
            return text.into();
        }
        let mut spans: Vec<Range<usize>> = Vec::new();
        for hit in self.matcher().find_overlapping_iter(text).filter(|hit| counts(hit.range())) {
            let mut span = hit.range();
            while let Some(earlier) = spans.pop_if(|earlier| earlier.end >= span.start) {
                span.start = span.start.min(earlier.start);
            }
            spans.push(span);
        }
        if spans.is_empty() {
            return text.into();
        }
        let (mut masked, mut kept) = (String::new(), 0);
        for span in spans {
            masked.extend([&text[kept..span.start], mask]);
            kept = span.end;
        }
        (masked + &text[kept..]).into()
    }

    fn matcher(&self) -> &AhoCorasick {
        self.matcher.get_or_init(|| {
            AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .kind(Some(AhoCorasickKind::ContiguousNFA))
                .build(self.plain.iter().flat_map(|value| forms(value)))
                .expect("the number and size of the values are bounded")
        })
    }
}

fn forms(value: &str) -> BTreeSet<String> {
    let quoted = serde_json::Value::from(value).to_string();
    let escaped = &quoted[1..quoted.len() - 1];
    let mut forms = BTreeSet::from([
        escaped.to_owned(),
        escaped.replace('/', r"\/"),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        hex::encode(value),
    ]);
    // Go's, .NET's and Python's encoders each write more characters as escapes.
    let escapes: [fn(char) -> bool; 3] =
        [|c| "<>&".contains(c), |c| "<>&+'`".contains(c) || !c.is_ascii(), |c| !c.is_ascii()];
    forms.extend(escapes.map(|is_escaped| with_unicode_escapes(escaped, is_escaped)));
    for set in [NON_ALPHANUMERIC, UNRESERVED, JAVASCRIPT, PYTHON] {
        forms.insert(utf8_percent_encode(value, set).to_string());
    }
    for standard in base64_forms(value) {
        forms.insert(standard.replace('+', "-").replace('/', "_"));
        forms.insert(utf8_percent_encode(&standard, UNRESERVED).to_string());
        forms.insert(standard);
    }
    forms.retain(|form| form.len() >= SHORTEST_ENCODED);
    forms.insert(value.to_owned());
    forms
}

/// The value's own base64, and at each of the three places where it can start inside a longer
/// text, the characters that its neighbours do not change.
fn base64_forms(value: &str) -> impl Iterator<Item = String> {
    let embedded = (0..3).map(move |lead: usize| {
        let bytes = [&vec![0; lead], value.as_bytes()].concat();
        STANDARD_NO_PAD.encode(&bytes)[(lead * 8).div_ceil(6)..bytes.len() * 8 / 6].to_owned()
    });
    embedded.chain([STANDARD_NO_PAD.encode(value)])
}
