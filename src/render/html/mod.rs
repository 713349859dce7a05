//! One page that loads nothing.

mod catalog;
mod charts;
mod code;
mod filter;
mod findings;
mod outcome;
mod overview;
mod shell;
mod statement;
#[cfg(test)]
mod tests;

pub(crate) use catalog::{CatalogView, Remark};
pub(crate) use code::Code;
pub(crate) use filter::bar as filter_bar;
use maud::{Markup, html};
pub(crate) use overview::index;
pub(crate) use shell::{Section, badge, content_policy, hero, moment, page, sections};
pub(crate) use statement::{ListedBundle, statement};

use self::{catalog::Anchors, findings::Links};
use super::{outcome::Headline, summary, uri};
use crate::{
    base::{digest::Digest, escape},
    model::{Report, telemetry::Event},
};

/// What a page has besides its report.
#[derive(Default)]
pub(crate) struct Surroundings<'s> {
    /// In place of the report's own.
    pub(crate) events: Option<&'s [Event]>,
    /// The address of the list that it is one of.
    pub(crate) overview: Option<&'s str>,
    /// The files beside it, each with what it holds.
    pub(crate) files: Vec<(String, &'static str)>,
    /// The command that accepts the run.
    pub(crate) approval: Option<String>,
    /// Something to know about the page itself.
    pub(crate) notice: Option<&'static str>,
    /// The digest of the `report.json` that is saved with it.
    pub(crate) saved_with: Option<Digest>,
}

#[cfg(any(test, fuzzing))]
pub(crate) fn report(report: &Report) -> String {
    report_in(report, &Surroundings::default())
}

pub(crate) fn report_in(report: &Report, around: &Surroundings<'_>) -> String {
    let (newest, legacy) = (report.catalog.as_ref(), report.legacy_catalog.as_ref());
    let catalogs = CatalogView::of_eras(newest, legacy, &report.catalog_details);
    let events = around.events.unwrap_or(report.extras.events());
    let links = Links { entries: Anchors::new(&catalogs), requests: events.len() };
    let remarks = Remark::all(&report.findings);
    let code = Code {
        package: report.package(),
        image: report.image(),
        artifacts: &report.artifacts,
        sbom: report.sbom.map(|file| file.digest),
    };
    let is_of_fleet = summary::profile(report).is_some();
    let mut parts = vec![
        ("policy", "Policy", report.extras.outcome.as_ref().and_then(outcome::gates)),
        ("review", "Review", outcome::review(report, around.approval.as_deref())),
        ("fix", "What to fix", findings::what_to_fix(report, &links)),
        ("footnotes", summary::FOOTNOTES, findings::footnotes(report)),
    ];
    parts.extend(catalogs.iter().map(|catalog| catalog.section(&remarks)));
    parts.extend(code.sections());
    parts.extend([
        ("checks", "Every check", Some(findings::every_check(report, &links))),
        ("latency", "Latency", charts::latency(&report.latency)),
        ("requests", "Requests", charts::waterfall(events, is_of_fleet)),
        ("files", "Files", files(&around.files)),
    ]);
    let headline = Headline::of(report);
    let subject = overview::name(report);
    let Report { tool, started_at, trace_id, .. } = report;
    let (name, version, rubric) = (&tool.name, &tool.version, &report.judged_against.rubric);
    let footer = format!("{name} {version} · {started_at:.0} · rubric {rubric} · trace {trace_id}");
    let body = html! {
        (trail(around.overview, &subject))
        @if let Some(notice) = around.notice { p.muted.small { (notice) } }
        (overview::headline(report, &headline))
        (sections(parts))
        footer data-report=[around.saved_with] { (escape::line(&footer)) }
    };
    page(&format!("{}: {subject}", headline.title), body)
}

/// Whether this version saved the page together with this very `report.json`.
pub(crate) fn was_saved_with(page: &str, report_file: &[u8]) -> bool {
    page.contains(&content_policy())
        && page.contains(&format!("<footer data-report=\"{}\">", Digest::of(report_file)))
}

/// The way back to the overview, where there is one.
pub(crate) fn trail(overview: Option<&str>, here: &str) -> Markup {
    html! {
        @if let Some(overview) = overview {
            p.trail { a href=(overview) { "← All servers" } span.muted { " / " } b { (escape::line(here)) } }
        }
    }
}

fn files(files: &[(String, &'static str)]) -> Option<Markup> {
    (!files.is_empty()).then(|| {
        html! {
            dl.facts.files {
                @for (name, holds) in files {
                    dt { a.mono href=(uri::for_path(name)) { (escape::line(name)) } } dd { (holds) }
                }
            }
        }
    })
}
