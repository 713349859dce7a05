//! A fleet's summary as a table and as a page.

use jiff::Timestamp;
use maud::{Markup, html};

use super::{
    site,
    state::folder_name,
    summary::{ServerSummary, Summary},
};
use crate::{
    base::{escape, words},
    model::Status,
    render::{
        self,
        html::{badge, filter_bar, hero, moment},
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
            (colour(row.status.tone()), words::first_of(row.standing().iter(), 2)),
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

pub(super) fn page(
    summary: &Summary,
    has_page: impl Fn(&ServerSummary) -> bool,
    now: Timestamp,
) -> String {
    let (tone, headline) = match summary.answer() {
        Answer::Yes => (Status::Pass, "Every server passed"),
        Answer::No => (Status::Fail, "Some servers need attention"),
        Answer::Unknown => (Status::Warn, "Some servers gave no answer"),
    };
    let below = html! {
        p.reason { (words::count(summary.totals.servers, "server")) ": " (summary.totals) "." }
        p.muted { "As of " time datetime=(format!("{now:.0}")) { (moment(now)) } }
        @if let Some(text) = missing(summary) { p.advice { (text) } }
    };
    let choices = Vec::from_iter(
        [("", "all", summary.totals.servers)].into_iter().chain(summary.totals.classes()),
    );
    let body = html! {
        (hero("MCP fleet", tone, headline, below, html! {}))
        section.card {
            h2 { "Servers" }
            (filter_bar("filter", "Search the servers", &choices, false))
            table.servers.stack {
                thead { tr { th { "Status" } th { "Server" } th { "Score" } th { "Run at" } th { "Detail" } } }
                tbody { @for row in summary.worst_first() { (server(row, has_page(row))) } }
            }
            p.no-match.muted hidden { "No server matches." }
        }
        @if !summary.overlaps.is_empty() {
            section.card {
                h2 { "Overlaps" }
                ul.overlaps { @for overlap in &summary.overlaps { li { (escape::clip(&overlap.to_string(), 1000)) } } }
            }
        }
        footer {
            p { "These pages name each server, and show its whole catalog and some of its errors. Share them as you would those." }
            p { "mcpvouch " (env!("CARGO_PKG_VERSION")) " · " a href="summary.json" { "summary.json" } }
        }
    };
    render::html::page(&format!("{headline}: fleet"), body)
}

fn server(row: &ServerSummary, has_page: bool) -> Markup {
    let standing = row.standing();
    let class = match row.status.answer() {
        Answer::Unknown => "no-answer".to_owned(),
        _ => Vec::from_iter(standing.iter().map(ToString::to_string)).join("-"),
    };
    let address = has_page.then(|| format!("servers/{}/{}", folder_name(&row.name), site::PAGE));
    let has_review = !row.reviews.is_empty() || row.review_id.is_some();
    html! {
        tr data-row=(class) {
            td { @for status in standing { (badge(status.tone(), &status.to_string())) " " } }
            td {
                @match &address {
                    Some(address) => a href=(address) { (escape::line(&row.name)) },
                    None => (escape::line(&row.name)),
                }
            }
            td.when { (escape::line(&row.shown_score())) }
            td.muted.when { @if let Some(time) = row.ran_at { (moment(time)) } }
            td {
                (escape::line(&row.detail))
                @if let Some(address) = address.filter(|_| has_review) { div { a href={ (address) "#review" } { "Review" } } }
            }
        }
    }
}
