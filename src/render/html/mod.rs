//! One page that loads nothing.

mod catalog;
mod charts;
mod findings;
mod overview;
mod shell;

use maud::html;
pub(crate) use overview::index;
pub(crate) use shell::{badge, content_policy, page};

use super::summary;
use crate::{base::escape, model::Report};

/// The waterfall is drawn from the report's events, where it has them.
pub(crate) fn report(report: &Report) -> String {
    let legacy = report.legacy_catalog.as_ref();
    let sections = [
        ("fix", "What to fix", findings::what_to_fix(report)),
        ("footnotes", summary::FOOTNOTES, findings::footnotes(report)),
        ("checks", "Every check", Some(findings::every_check(report))),
        ("catalog", "Catalog", report.catalog.as_ref().map(catalog::entries)),
        ("legacy-catalog", "Handshake-era catalog", legacy.map(catalog::entries)),
        ("latency", "Latency", charts::latency(&report.latency)),
        ("requests", "Requests", charts::waterfall(report.extras.events())),
    ];
    let sections: Vec<_> =
        sections.into_iter().filter_map(|(id, title, body)| Some((id, title, body?))).collect();
    let title = format!("{}: {}", summary::verdict(report.verdict), summary::subject(report));
    let Report { tool, started_at, trace_id, .. } = report;
    let (name, version, rubric) = (&tool.name, &tool.version, &report.judged_against.rubric);
    let footer = format!("{name} {version} · {started_at:.0} · rubric {rubric} · trace {trace_id}");
    let body = html! {
        (overview::headline(report))
        nav aria-label="Sections" {
            @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } }
        }
        @for (id, title, body) in &sections {
            section.card id=(id) { h2 { (title) } (body) }
        }
        footer { (escape::line(&footer)) }
    };
    page(&title, body)
}
