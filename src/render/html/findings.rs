//! What to fix, and the table of every check.

use maud::{Markup, html};

use super::shell::{badge, prose};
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

pub(super) fn what_to_fix(report: &Report) -> Option<Markup> {
    let problems = summary::agenda(report);
    (!problems.is_empty()).then(|| {
        html! { ol.problems { @for finding in problems { li { (problem(report, finding)) } } } }
    })
}

pub(super) fn footnotes(report: &Report) -> Option<Markup> {
    let footnotes = summary::footnotes(report);
    (!footnotes.is_empty()).then(|| {
        html! {
            ul.items {
                @for (finding, why) in footnotes {
                    li class=(finding.status) {
                        span.mono { (escape::line(finding.id.as_str())) } " "
                        (prose(&finding.detail)) " " span.muted { "(" (why) ")" }
                    }
                }
            }
        }
    })
}

fn problem(report: &Report, finding: &Finding) -> Markup {
    let offending = summary::grouped(summary::offending(finding));
    let (first, rest) = offending.split_at(offending.len().min(UNFOLDED));
    html! {
        h3 {
            span.mono { (escape::line(finding.id.as_str())) } " "
            (badge(summary::finding_tone(finding), &summary::standing(finding)))
        }
        div { (prose(&finding.detail)) " " (citations(report, finding)) }
        (items(first))
        @if !rest.is_empty() { details { summary { (rest.len()) " more" } (items(rest)) } }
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

fn items(groups: &[Group<'_>]) -> Markup {
    let names = |names: &[&str]| html! { @for name in names { code { (escape::line(name)) } " " } };
    html! {
        @if !groups.is_empty() {
            ul.items {
                @for group in groups {
                    li class=(group.tone()) {
                        span.muted { (escape::line(&group.kind())) } " " (first_few(&group.names, names))
                        div { (prose(&group.first.detail)) }
                    }
                }
            }
        }
    }
}

/// Each `req#N` links to its row of the waterfall, where there is one.
fn citations(report: &Report, finding: &Finding) -> Markup {
    let recorded = 1..=report.extras.events().len();
    let cited = |citations: &[String]| {
        html! {
            @for citation in citations {
                @let number = citation.strip_prefix("req#").and_then(|n| n.parse::<usize>().ok());
                @match number.filter(|number| recorded.contains(number)) {
                    Some(number) => a.req href={ "#req-" (number) } { "req#" (number) },
                    None => span.req { (escape::line(citation)) },
                }
                " "
            }
        }
    };
    first_few(&finding.evidence, cited)
}

pub(super) fn every_check(report: &Report) -> Markup {
    let (counts, untold) = summary::counts(&report.findings);
    let choices = [
        ("fail", "Failed", counts.fail),
        (UNDETERMINED, "Could not be told", untold),
        ("warn", "Warned", counts.warn),
        ("pass", "Passed", counts.pass),
        ("info", "Noted", counts.info),
        ("skip", "Skipped", counts.skip),
    ];
    html! {
        // The script reveals it, since it does nothing without one.
        div #filter hidden {
            input type="search" placeholder="Filter checks" aria-label="Filter checks";
            label { input type="radio" name="status" value="" checked; "All " b { (report.findings.len()) } }
            @for (status, label, count) in choices.into_iter().filter(|choice| choice.2 > 0) {
                label { input type="radio" name="status" value=(status); (label) " " b { (count) } }
            }
        }
        table.checks.stack {
            @for findings in report.findings.chunk_by(|a, b| a.phase == b.phase) {
                tbody {
                    tr.phase { th colspan="3" scope="rowgroup" { (findings[0].phase) } }
                    @for finding in findings { (row(report, finding)) }
                }
            }
        }
        p #no-match .muted hidden { "No check matches." }
    }
}

fn row(report: &Report, finding: &Finding) -> Markup {
    let noted = summary::grouped(summary::off_agenda(finding));
    let (status, shown) = match summary::is_untold(finding) {
        true => (UNDETERMINED.to_owned(), summary::UNTOLD.to_owned()),
        false => (finding.status.to_string(), finding.status.to_string()),
    };
    html! {
        tr data-status=(status) {
            td { (badge(summary::finding_tone(finding), &shown)) }
            td {
                div.mono { (escape::line(finding.id.as_str())) }
                div.muted.small { (prose(&finding.title)) }
            }
            td {
                (prose(&finding.detail)) " " (citations(report, finding))
                @if !noted.is_empty() { details { summary { (summary::off_agenda(finding).count()) " listed" } (items(&noted)) } }
            }
        }
    }
}
