//! The verdict and the score, of one report and of a folder of them.

use maud::{Markup, html};

use super::shell::{badge, moment, page, percent_of, prose};
use crate::{
    base::escape,
    model::{Report, Score},
    render::{outcome::Headline, summary},
};

pub(super) fn headline(report: &Report, headline: &Headline) -> Markup {
    let below = html! {
        @for cause in &headline.causes { p.reason.cause { (escape::line(cause)) } }
        @if let Some(tools) = report.tool_coverage { p.reason.cause[headline.causes.is_empty()] { (tools) "." } }
        p.reason { (escape::lines(&summary::reason(report))) }
        @if let Some(blocked) = &report.blocked {
            p.advice { b { "Try" } " " (prose(&blocked.hint)) }
        }
        dl.facts {
            dt { "Target" } dd.mono { (escape::line(&report.target.endpoint)) }
            @for (label, value) in summary::facts(report) {
                dt { (label) } dd { (escape::line(&value)) }
            }
            dt { "Run at" } dd { (moment(report.started_at)) }
        }
    };
    let aside = html! { @if let Some(score) = &report.score { (meters(score)) } };
    super::hero("MCP server report", headline.tone, headline.title, below, aside)
}

/// Its profile, or else the server's own name.
pub(super) fn name(report: &Report) -> String {
    summary::profile(report).map_or_else(|| summary::subject(report), str::to_owned)
}

fn meters(score: &Score) -> Markup {
    html! {
        div.score {
            p.eyebrow { "Score of the checks" }
            p.total {
                strong { (score.total) } span.muted { "/100" }
                span.grade { "Grade " (escape::line(&score.grade)) }
            }
            @for category in &score.categories {
                div.meter title={ "Weight " (category.weight) } {
                    span { (escape::line(&category.name)) }
                    @if let Some(points) = category.score {
                        span class={ "track " (summary::score_tone(points)) } {
                            i style={ "width:" (percent_of(points.into(), 100.0)) } {}
                        }
                        span.num { (points) }
                    } @else {
                        span.muted { "not assessed" }
                    }
                }
            }
            p.muted.small { (summary::assessed(score)) }
        }
    }
}

/// A table of reports, each with the path to show and the relative address of its page.
pub(crate) fn index(
    reports: impl Iterator<Item = (String, String, Report)>,
    bundles: &[super::ListedBundle],
) -> String {
    let mut reports = reports.peekable();
    let body = html! {
        section.card {
            h1 { "MCP server reports" }
            table.servers.stack hidden[reports.peek().is_none()] {
                thead { tr { th { "Answer" } th { "Server" } th { "Score" } th { "Run at" } th { "Why" } } }
                tbody {
                    @for (path, href, report) in reports {
                        @let headline = Headline::of(&report);
                        tr {
                            td { (badge(headline.tone, headline.title)) }
                            td {
                                a href=(href) { (escape::line(&name(&report))) }
                                div.muted.small { (escape::line(&path)) }
                            }
                            td.when {
                                @if let Some(score) = &report.score {
                                    (score.total) " (" (escape::line(&score.grade)) ")"
                                }
                            }
                            td.muted.when { (moment(report.started_at)) }
                            td {
                                @for cause in &headline.causes { div { (escape::line(cause)) } }
                                div.muted.small { (summary::tally(&report.findings)) }
                                @if let Some(tools) = report.tool_coverage { div.muted.small { (tools) } }
                            }
                        }
                    }
                }
            }
        }
        (super::statement::list(bundles))
    };
    page("Reports", body)
}
