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
    let sections = [
        ("fix", "What to fix", findings::what_to_fix(report)),
        ("checks", "Every check", Some(findings::every_check(report))),
        ("catalog", "Catalog", report.catalog.as_ref().map(catalog::entries)),
        (
            "legacy-catalog",
            "Handshake-era catalog",
            report.legacy_catalog.as_ref().map(catalog::entries),
        ),
        ("latency", "Latency", charts::latency(&report.latency)),
        ("requests", "Requests", charts::waterfall(report.extras.events())),
    ];
    let sections: Vec<_> =
        sections.into_iter().filter_map(|(id, title, body)| Some((id, title, body?))).collect();
    let title = format!("{}: {}", summary::verdict(report.verdict), summary::subject(report));
    page(
        &title,
        html! {
            (overview::headline(report))
            nav aria-label="Sections" {
                @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } }
            }
            @for (id, title, body) in &sections {
                section.card id=(id) { h2 { (title) } (body) }
            }
            footer {
                (escape::line(&format!(
                    "{} {} · {:.0} · rubric {} · trace {}",
                    report.tool.name,
                    report.tool.version,
                    report.started_at,
                    report.judged_against.rubric,
                    report.trace_id,
                )))
            }
        },
    )
}
