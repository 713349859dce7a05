//! The frame and the small parts that every page shares.

use base64::{Engine, prelude::BASE64_STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{
    base::{digest::Digest, escape},
    model::Status,
    render::summary,
};

const STYLES: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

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

/// A pill in a status's colour.
pub(crate) fn badge(tone: Status, label: &str) -> Markup {
    html! { span class={ "badge " (tone) } { (escape::line(label)) } }
}

/// A sentence, in which backticks may mark code.
pub(super) fn prose(sentence: &str) -> Markup {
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
