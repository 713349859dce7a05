//! The frame and the small parts that every page shares.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{
    base::{digest::Digest, escape},
    model::Status,
    render::summary,
};

const STYLES: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// Deeper JSON is indented no further, or its size would grow with the square of its depth.
const DEEPEST_INDENT: usize = 16;

/// An id, a title, and a body if there is anything to show.
pub(crate) type Section = (&'static str, &'static str, Option<Markup>);

/// What a page may do: load nothing, and run only our script.
pub(crate) fn content_policy() -> String {
    // A browser hashes a script after it has made its line endings uniform.
    let script = Digest::of(SCRIPT.replace('\r', ""));
    format!(
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{}'; \
         base-uri 'none'; form-action 'none'",
        BASE64_STANDARD.encode(script.as_bytes())
    )
}

/// A whole document around `body`.
pub(crate) fn page(title: &str, body: Markup) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(content_policy());
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (escape::line(title)) " · mcpvouch" }
                style { (PreEscaped(STYLES)) }
            }
            body { main { (body) } script { (PreEscaped(SCRIPT)) } }
        }
    };
    document.into_string() + "\n"
}

/// The card at the top of a page. `below` follows the headline, and `aside` stands beside it.
pub(crate) fn hero(
    eyebrow: &str,
    tone: Status,
    headline: &str,
    below: Markup,
    aside: Markup,
) -> Markup {
    html! {
        header class={ "card hero " (tone) } {
            div {
                p.eyebrow { (escape::line(eyebrow)) }
                h1 { span.mark aria-hidden="true" { (summary::mark(tone)) } (escape::line(headline)) }
                (below)
            }
            (aside)
        }
    }
}

/// A bar of links, and a card for each section that has a body.
pub(crate) fn sections(sections: impl IntoIterator<Item = Section>) -> Markup {
    let sections: Vec<_> =
        sections.into_iter().filter_map(|(id, title, body)| Some((id, title, body?))).collect();
    html! {
        @if sections.len() > 1 {
            nav aria-label="Sections" { @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
        }
        @for (id, title, body) in &sections { section.card id=(id) { h2 { (title) } (body) } }
    }
}

/// Labelled values. A line feed in one stays, so escape a server's text as a line first.
pub(crate) fn facts(facts: &[(&str, String)]) -> Markup {
    html! { dl.facts { @for (label, value) in facts { dt { (label) } dd.quoted { (escape::lines(value)) } } } }
}

pub(crate) fn moment(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// JSON with a member to a line. It is not parsed, so a cut text or a repeated key shows as it is.
pub(super) fn indented(json: &str) -> String {
    let (mut out, mut depth) = (String::with_capacity(json.len() * 2), 0_usize);
    let break_line = |out: &mut String, depth: usize| {
        out.push('\n');
        out.extend(std::iter::repeat_n("  ", depth.min(DEEPEST_INDENT)));
    };
    let (mut is_in_string, mut is_escaped, mut chars) = (false, false, json.chars().peekable());
    while let Some(c) = chars.next() {
        if !is_in_string && matches!(c, '}' | ']') {
            depth = depth.saturating_sub(1);
            break_line(&mut out, depth);
        }
        out.push(c);
        match c {
            _ if is_escaped => is_escaped = false,
            '"' => is_in_string = !is_in_string,
            _ if is_in_string => is_escaped = c == '\\',
            '{' | '[' => match chars.next_if(|next| matches!(next, '}' | ']')) {
                Some(close) => out.push(close),
                None => {
                    depth += 1;
                    break_line(&mut out, depth);
                }
            },
            ',' => break_line(&mut out, depth),
            ':' => out.push(' '),
            _ => {}
        }
    }
    out
}

/// A pill in a status's colour.
pub(crate) fn badge(tone: Status, label: &str) -> Markup {
    html! { span class={ "badge " (tone) } { (escape::line(label)) } }
}

/// A sentence, in which backticks may mark code.
pub(crate) fn prose(sentence: &str) -> Markup {
    html! {
        @for (span, is_code) in summary::code_spans(&escape::line(sentence)) {
            @if is_code { code { (span) } } @else { (span) }
        }
    }
}

/// `part` of `whole` as a CSS length, whatever numbers a saved report holds.
pub(super) fn percent_of(part: f64, whole: f64) -> String {
    let percent = 100.0 * part / whole;
    format!("{:.2}%", if percent.is_nan() { 0.0 } else { percent.clamp(0.0, 100.0) })
}
