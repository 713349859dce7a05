//! A fleet's summary as a table and as a page.

use maud::html;

use super::{state::folder_name, summary::Summary};
use crate::{
    base::{escape, words},
    model::Status,
    render::{
        html::{badge, page},
        summary::mark,
        text::{BOLD, PLAIN, colour, paint, table},
    },
    workflow::Answer,
};

const OVERLAPS_IN_A_TERMINAL: usize = 10;

fn missing(summary: &Summary) -> Option<String> {
    let shards: Vec<String> = summary.missing_shards.iter().map(ToString::to_string).collect();
    let (count, listed) = (words::count(shards.len(), "shard"), shards.join(", "));
    (!shards.is_empty()).then(|| format!("No answer from {count}: {}", escape::clip(&listed, 200)))
}

pub(crate) fn text(summary: &Summary) -> String {
    let rows = summary.worst_first().into_iter().map(|row| {
        [
            (BOLD, row.name.clone()),
            (colour(row.status.tone()), row.status.to_string()),
            (PLAIN, row.shown_score()),
            (PLAIN, escape::clip(&row.detail, 300).into_owned()),
        ]
    });
    let mut lines = vec![table(["SERVER", "STATUS", "SCORE", "DETAIL"], rows)];
    if !summary.overlaps.is_empty() {
        let count = words::count(summary.overlaps.len(), "overlap");
        lines.push(paint(BOLD, format!("{count} between servers")));
        for overlap in summary.overlaps.iter().take(OVERLAPS_IN_A_TERMINAL) {
            lines.push(format!("  {}", escape::clip(&overlap.to_string(), 300)));
        }
        lines.push(String::new());
    }
    lines.extend(missing(summary).map(|text| paint(colour(Status::Warn), text)));
    lines.push(format!("{}: {}\n", words::count(summary.totals.servers, "server"), summary.totals));
    lines.join("\n")
}

pub(crate) fn overview(summary: &Summary) -> String {
    let (tone, headline) = match summary.answer() {
        Answer::Yes => (Status::Pass, "Every server passed"),
        Answer::No => (Status::Fail, "Some servers need attention"),
        Answer::Unknown => (Status::Warn, "Some servers gave no answer"),
    };
    let body = html! {
        header class={ "card hero " (tone) } {
            div {
                p.eyebrow { "MCP fleet" }
                h1 { span.mark aria-hidden="true" { (mark(tone)) } (headline) }
                p.reason { (words::count(summary.totals.servers, "server")) ": " (summary.totals) "." }
                @if let Some(text) = missing(summary) { p.advice { (text) } }
            }
        }
        section.card {
            h2 { "Servers" }
            table.stack {
                thead { tr { th { "Status" } th { "Server" } th { "Score" } th { "Detail" } } }
                tbody {
                    @for row in summary.worst_first() {
                        tr {
                            td { (badge(row.status.tone(), &row.status.to_string())) }
                            td {
                                @if row.report.is_some() {
                                    a href={ "servers/" (folder_name(&row.name)) "/report.html" } { (escape::line(&row.name)) }
                                } @else { (escape::line(&row.name)) }
                            }
                            td { (escape::line(&row.shown_score())) }
                            td.muted { (escape::line(&row.detail)) }
                        }
                    }
                }
            }
        }
        @if !summary.overlaps.is_empty() {
            section.card {
                h2 { "Overlaps" }
                ul { @for overlap in &summary.overlaps { li { (escape::clip(&overlap.to_string(), 1000)) } } }
            }
        }
    };
    page("Fleet", body)
}
