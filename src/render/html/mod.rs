//! One page that loads nothing.

mod catalog;
mod charts;
mod code;
mod filter;
mod findings;
mod overview;
mod shell;
mod statement;

pub(crate) use catalog::{CatalogView, Remark};
pub(crate) use code::Code;
use maud::html;
pub(crate) use overview::index;
pub(crate) use shell::{Section, badge, content_policy, hero, page, sections};
pub(crate) use statement::statement;

use self::{catalog::Anchors, findings::Links};
use super::summary;
use crate::{base::escape, model::Report};

/// The waterfall is drawn from the report's events, where it has them.
pub(crate) fn report(report: &Report) -> String {
    let (newest, legacy) = (report.catalog.as_ref(), report.legacy_catalog.as_ref());
    let catalogs = CatalogView::of_eras(newest, legacy, &report.catalog_details);
    let links = Links { entries: Anchors::new(&catalogs), requests: report.extras.events().len() };
    let remarks = Remark::all(&report.findings);
    let code = Code {
        package: report.package(),
        image: report.image(),
        artifacts: &report.artifacts,
        sbom: report.sbom.map(|file| file.digest),
    };
    let mut parts = vec![
        ("fix", "What to fix", findings::what_to_fix(report, &links)),
        ("footnotes", summary::FOOTNOTES, findings::footnotes(report)),
    ];
    parts.extend(catalogs.iter().map(|catalog| catalog.section(&remarks)));
    parts.extend(code.sections());
    parts.extend([
        ("checks", "Every check", Some(findings::every_check(report, &links))),
        ("latency", "Latency", charts::latency(&report.latency)),
        ("requests", "Requests", charts::waterfall(report.extras.events())),
    ]);
    let title = format!("{}: {}", summary::verdict(report.verdict), summary::subject(report));
    let Report { tool, started_at, trace_id, .. } = report;
    let (name, version, rubric) = (&tool.name, &tool.version, &report.judged_against.rubric);
    let footer = format!("{name} {version} · {started_at:.0} · rubric {rubric} · trace {trace_id}");
    let body = html! {
        (overview::headline(report))
        (sections(parts))
        footer { (escape::line(&footer)) }
    };
    page(&title, body)
}
