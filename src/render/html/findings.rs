//! What to fix, and the table of every check.

use maud::{Markup, html};

use super::{
    catalog::Anchors,
    filter,
    shell::{badge, prose},
};
use crate::{
    base::escape,
    model::{Finding, Report},
    render::{
        guidance,
        summary::{self, Group},
    },
};

/// How many items and citations show before the rest are folded away.
const UNFOLDED: usize = 6;
/// What the filter calls a finding that could not be told, in place of its status.
const UNDETERMINED: &str = "undetermined";

/// What a finding can link to within its page.
pub(super) struct Links<'r> {
    pub(super) entries: Anchors<'r>,
    /// How many rows the waterfall has.
    pub(super) requests: usize,
}

pub(super) fn what_to_fix<'r>(report: &'r Report, links: &Links<'r>) -> Option<Markup> {
    let problems = summary::agenda(report);
    (!problems.is_empty()).then(|| {
        html! { ol.problems { @for finding in problems { li { (problem(report, finding, links)) } } } }
    })
}

pub(super) fn footnotes(report: &Report) -> Option<Markup> {
    let footnotes = summary::footnotes(report);
    (!footnotes.is_empty()).then(|| {
        html! {
            ul.items {
                @for (finding, why) in footnotes {
                    li class=(finding.status) {
                        div.said {
                            code { (escape::line(finding.id.as_str())) } " "
                            (prose(&finding.detail)) " " span.muted { "(" (why) ")" }
                        }
                    }
                }
            }
        }
    })
}

fn problem<'r>(report: &Report, finding: &'r Finding, links: &Links<'r>) -> Markup {
    let offending = summary::grouped(summary::offending(finding));
    let (first, rest) = offending.split_at(offending.len().min(UNFOLDED));
    html! {
        h3 {
            span.mono { (escape::line(finding.id.as_str())) } " "
            (badge(summary::finding_tone(finding), &summary::standing(finding)))
        }
        div.said { (prose(&finding.detail)) " " (citations(finding, links)) }
        (items(first, links))
        @if !rest.is_empty() { details { summary { (rest.len()) " more" } (items(rest, links)) } }
        @if let Some(advice) = &finding.advice { p.advice { b { "Fix" } " " (prose(advice)) } }
        @if let Some(guidance) = guidance::for_finding(report, finding) {
            details.guidance {
                summary { @if guidance.steps.is_empty() { "The rule" } @else { "Why it matters, and the steps" } }
                @if let Some(meaning) = &guidance.meaning { p { (prose(meaning)) } }
                ol { @for step in &guidance.steps { li { (prose(step)) } } }
                p.muted.small {
                    (prose(&guidance.rule)) " Source: " (prose(&guidance.source))
                    @if let Some(url) = guidance::web_address(&finding.id) {
                        " " a href=(url) rel="noreferrer" { "Documentation" }
                    }
                }
            }
        }
    }
}

/// The first few of a list, with the rest folded away.
fn first_few<T>(list: &[T], show: impl Fn(&[T]) -> Markup) -> Markup {
    let (first, rest) = list.split_at(list.len().min(UNFOLDED));
    html! {
        (show(first))
        @if !rest.is_empty() { details.more { summary { (rest.len()) " more" } (show(rest)) } }
    }
}

fn names<'r>(named: &[(&'r str, &'r str)], links: &Links<'r>) -> Markup {
    first_few(
        named,
        |named| html! { @for (kind, name) in named { (links.entries.link(kind, name)) " " } },
    )
}

fn items<'r>(groups: &[Group<'r>], links: &Links<'r>) -> Markup {
    html! {
        @if !groups.is_empty() {
            ul.items {
                @for group in groups {
                    @let named = Vec::from_iter(group.names.iter().map(|name| (group.first.kind.as_str(), *name)));
                    li class=(group.tone()) {
                        div.said { span.muted { (escape::line(&group.kind())) } " " (names(&named, links)) }
                        div.said { (prose(&group.first.detail)) }
                    }
                }
            }
        }
    }
}

/// Each `req#N` links to its row of the waterfall, where there is one.
fn citations(finding: &Finding, links: &Links<'_>) -> Markup {
    let cited = |citations: &[String]| {
        html! {
            @for citation in citations {
                @match summary::cited_request(citation) {
                    Some(number) if (1..=links.requests).contains(&number) => a.req href={ "#req-" (number) } { "req#" (number) },
                    Some(number) => span.req { "req#" (number) },
                    None => span.muted.small { "(from " (escape::line(summary::citation(citation))) ")" },
                }
                " "
            }
        }
    };
    html! { @if !finding.evidence.is_empty() { div.cited { (first_few(&finding.evidence, cited)) } } }
}

pub(super) fn every_check<'r>(report: &'r Report, links: &Links<'r>) -> Markup {
    let (counts, untold) = summary::counts(&report.findings);
    let choices = [
        ("", "All", report.findings.len()),
        ("fail", "Failed", counts.fail),
        (UNDETERMINED, "Could not be told", untold),
        ("warn", "Warned", counts.warn),
        ("pass", "Passed", counts.pass),
        ("info", "Noted", counts.info),
        ("skip", "Skipped", counts.skip),
    ];
    html! {
        (filter::bar("filter", "Filter by check, tool or word", &choices, false))
        table.checks.stack {
            @for findings in report.findings.chunk_by(|a, b| a.phase == b.phase) {
                tbody data-group {
                    tr.phase { th colspan="3" scope="rowgroup" { (findings[0].phase) } }
                    @for finding in findings { (row(finding, links)) }
                }
            }
        }
        p #no-match .no-match.muted hidden { "No check matches." }
    }
}

fn row<'r>(finding: &'r Finding, links: &Links<'r>) -> Markup {
    // What to fix has the sentences. The names are here too, so that the filter finds the row by them.
    let offending =
        summary::offending(finding).into_iter().filter(|_| !summary::is_footnote(finding));
    let offending = Vec::from_iter(offending.map(|item| (item.kind.as_str(), item.name.as_str())));
    let noted = summary::grouped(summary::off_agenda(finding));
    let (status, shown) = match summary::is_untold(finding) {
        true => (UNDETERMINED.to_owned(), summary::UNTOLD.to_owned()),
        false => (finding.status.to_string(), finding.status.to_string()),
    };
    html! {
        tr data-status=(status) data-row=(status) {
            td { (badge(summary::finding_tone(finding), &shown)) }
            td {
                div.mono { (escape::line(finding.id.as_str())) }
                div.muted.small { (prose(&finding.title)) }
            }
            td {
                div.said { (prose(&finding.detail)) " " (citations(finding, links)) }
                @if !offending.is_empty() { div.said { (names(&offending, links)) } }
                @if !noted.is_empty() { details { summary { (summary::off_agenda(finding).count()) " listed" } (items(&noted, links)) } }
            }
        }
    }
}
