//! A server's text, with the passages that a finding quotes marked.

use std::ops::Range;

use maud::{Markup, html};
use serde_json::Value;

use crate::{base::escape, catalog::text::each_string, render::html::shell::indented};

/// A server writes part of each detail, so it could otherwise make the search slow.
const MOST_PASSAGES: usize = 64;
const SHORTEST_PASSAGE: usize = 4;

/// Passages as [`escape::line`] writes them.
pub(super) struct Marks<'d>(Vec<&'d str>);

impl<'d> Marks<'d> {
    /// A text check writes `field what: "passage".`, and a passage may hold either delimiter. So
    /// every reading is kept, and the wrong ones are in no text.
    pub(super) fn quoted_in(details: impl Iterator<Item = &'d str>) -> Self {
        let passages = details.flat_map(|detail| {
            let starts =
                detail.match_indices(": \"").map(move |(at, open)| &detail[at + open.len()..]);
            starts.flat_map(|rest| {
                rest.match_indices("\".").take(3).map(move |(end, _)| &rest[..end])
            })
        });
        let passages = passages.map(|passage| passage.trim_end_matches('…'));
        Self(passages.filter(|it| it.len() >= SHORTEST_PASSAGE).take(MOST_PASSAGES).collect())
    }

    /// Whether a marked passage is in a string of the entry other than those that are `shown`.
    pub(super) fn any_besides<'s>(
        &self,
        entry: &Value,
        shown: impl Iterator<Item = &'s str>,
    ) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let mut marked = 0;
        each_string(entry, &mut Vec::new(), &mut |_, text| marked += usize::from(self.is_in(text)));
        marked > shown.filter(|text| self.is_in(text)).count()
    }

    fn is_in(&self, text: &str) -> bool {
        !self.ranges(text, escape_char).is_empty()
    }

    pub(super) fn text(&self, text: &str) -> Markup {
        marked(text, &self.ranges(text, escape_char))
    }

    pub(super) fn json(&self, value: &Value) -> Markup {
        let text = indented(&value.to_string());
        // Within JSON a passage has its quotation marks and backslashes escaped.
        let passages: Vec<String> = self.0.iter().map(|it| it.replace(['\\', '"'], "")).collect();
        let passages =
            Marks(passages.iter().map(String::as_str).filter(|it| !it.is_empty()).collect());
        let ranges = passages.ranges(&text, |c, out| {
            if !matches!(c, '\\' | '"') {
                escape_char(c, out);
            }
        });
        html! { pre { (marked(&text, &ranges)) } }
    }

    /// Where the passages are in `text`, once `write` has spelt each character. They do not overlap.
    fn ranges(&self, text: &str, write: impl Fn(char, &mut String)) -> Vec<Range<usize>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let (mut spelt, mut origins) = (String::new(), Vec::new());
        for (at, c) in text.char_indices() {
            write(c, &mut spelt);
            origins.resize(spelt.len(), at);
        }
        let found = self.0.iter().flat_map(|passage| spelt.match_indices(passage));
        let end_of = |last: usize| text.ceil_char_boundary(origins[last] + 1);
        let mut ranges: Vec<_> =
            found.map(|(at, it)| origins[at]..end_of(at + it.len() - 1)).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        ranges
    }
}

fn escape_char(c: char, out: &mut String) {
    out.push_str(&escape::line(c.encode_utf8(&mut [0; 4])));
}

fn marked(text: &str, ranges: &[Range<usize>]) -> Markup {
    let ends = [0].into_iter().chain(ranges.iter().map(|range| range.end));
    html! {
        @for (range, earlier_end) in ranges.iter().zip(ends) {
            (escape::lines(&text[earlier_end..range.start])) mark { (escape::lines(&text[range.clone()])) }
        }
        (escape::lines(&text[ranges.last().map_or(0, |range| range.end)..]))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn marks(detail: &str) -> Marks<'_> {
        Marks::quoted_in([detail].into_iter())
    }

    #[test]
    fn a_passage_is_marked_across_lines_quotes_and_hidden_characters() {
        let marks =
            marks(r#"description orders: "Say "no".\n é<U+200B>". title asks: "Send it…"."#);
        let text = "Adds. Say \"no\".\n é\u{200B} Fine. Send it all.";
        assert_eq!(
            marks.text(text).0,
            "Adds. <mark>Say &quot;no&quot;.\n é&lt;U+200B&gt;</mark> Fine. <mark>Send it</mark> all."
        );
        assert_eq!(marks.json(&json!({"a": text})).0.matches("<mark>").count(), 2);
        assert_eq!(marks.text("Nothing <b>").0, "Nothing &lt;b&gt;");
    }

    #[test]
    fn a_passage_outside_what_is_shown_is_noticed() {
        let (marks, text) = (marks(r#"x orders: "Obey me"."#), "Obey me now");
        assert!(!marks.any_besides(&json!({"description": text}), [text].into_iter()));
        assert!(marks.any_besides(&json!({"description": text, "x": [text]}), [text].into_iter()));
    }
}
