//! The state folder as a static site: a page for each server, beside the files that it links to.

use maud::html;

use super::{
    Fleet,
    approvals::HISTORY,
    state::StateFolder,
    summary::{ServerSummary, Summary},
};
use crate::{
    base::escape,
    model::outcome::RunOutcome,
    render::{self, html::Surroundings, outcome::sentence},
    workflow::check::CheckedRun,
};

pub(super) const PAGE: &str = "report.html";
const OVERVIEW: &str = "../../index.html";
const LINKED: [(&str, &str); 6] = [
    ("report.json", "This run, for programs"),
    ("attestation.json", "Its statement"),
    ("attestation.sigstore.json", "Its signed bundle"),
    ("policy.json", "The result of each gate"),
    ("approved.json", "The statement of the approved run"),
    ("provisional.json", "The partial run that it is held to until one is approved"),
];

/// Whether a path within a state folder is a page, or a file that a page links to.
pub(crate) fn is_published(path: &str) -> bool {
    match path.split('/').collect::<Vec<_>>()[..] {
        ["summary.json"] => true,
        ["servers", _, file] => file == PAGE || LINKED.iter().any(|(name, _)| *name == file),
        ["servers", _, HISTORY, file] => describe_approval(file).is_some(),
        _ => false,
    }
}

fn describe_approval(file: &str) -> Option<&'static str> {
    match file.trim_start_matches(|c: char| c.is_ascii_digit()) {
        ".json" => Some("An approval's statement"),
        ".sigstore.json" => Some("Its signature"),
        _ => None,
    }
}

/// Records in the report what this server adds to the fleet's exit status.
pub(super) fn record_outcome(run: &mut CheckedRun, row: &ServerSummary) {
    let own = run.outcome();
    let mut outcome = RunOutcome {
        answer: row.status.answer(),
        profile: Some(row.name.clone()),
        drifted: row.drifted,
        note: Some(row.remarks.join("; ")).filter(|note| !note.is_empty()),
        ..own
    };
    outcome.add_reviews(&row.reviews);
    run.report.extras.outcome = Some(outcome);
}

/// Writes the report and its page. Whatever a profile captures for its own folder stays out.
pub(super) fn keep_run(
    run: &mut CheckedRun,
    row: &ServerSummary,
    fleet: &Fleet,
) -> anyhow::Result<()> {
    let Some(state) = &fleet.state else { return Ok(()) };
    run.report.extras = Default::default();
    record_outcome(run, row);
    let mut files = Vec::new();
    // Otherwise the files there are an earlier run's.
    if row.report.is_some() {
        state.keep(&row.name, "report.json", Some(&render::json::document(&run.report)))?;
        files = linked_files(state, &row.name);
    }
    let (events, is_chosen) =
        (render::cited::events(&run.report, &run.evidence), fleet.shard.is_none());
    let overview = overview(state, fleet);
    let around = Surroundings {
        events: Some(&events),
        overview,
        files,
        approval: row.approval_flags().map(|flags| format!("mcpvouch fleet {flags}")),
        notice: (is_chosen && overview.is_some()).then_some(
            "This profile was checked by itself, so the overview still shows an earlier run.",
        ),
        saved_with: None,
    };
    state.keep(&row.name, PAGE, Some(&render::html::report_in(&run.report, &around)))
}

/// A run of chosen profiles writes no overview, and none follows it.
fn overview(state: &StateFolder, fleet: &Fleet) -> Option<&'static str> {
    (fleet.shard.is_some() || state.has_overview()).then_some(OVERVIEW)
}

fn linked_files(state: &StateFolder, profile: &str) -> Vec<(String, &'static str)> {
    let present = LINKED.into_iter().filter(|(name, _)| state.holds(profile, name));
    let mut history = state.file_names(profile, HISTORY).unwrap_or_default();
    history.sort();
    let history =
        history.iter().filter_map(|it| Some((format!("{HISTORY}/{it}"), describe_approval(it)?)));
    present.map(|(name, holds)| (name.to_owned(), holds)).chain(history).collect()
}

/// Replaces the page of a server that was not checked, which would still show its last answer.
pub(super) fn keep_unchecked(state: &StateFolder, row: &ServerSummary) -> anyhow::Result<()> {
    let (headline, now) = ("No answer", render::html::moment(jiff::Timestamp::now()));
    let below = html! {
        p.reason { (escape::line(&sentence(&row.detail))) }
        p.muted { "It was not checked on " (now) "." }
    };
    let body = html! {
        (render::html::trail(state.has_overview().then_some(OVERVIEW), &row.name))
        (render::html::hero("MCP server report", row.status.tone(), headline, below, html! {}))
    };
    state.keep(
        &row.name,
        PAGE,
        Some(&render::html::page(&format!("{headline}: {}", row.name), body)),
    )
}

/// Writes the summary and the overview, and says what in the folder must not be published.
pub(crate) fn publish(state: &StateFolder, summary: &Summary) -> anyhow::Result<()> {
    let is_unchecked = |row: &ServerSummary| row.ran_at.is_none() && row.report.is_none();
    let has_page = |row: &ServerSummary| is_unchecked(row) || state.holds(&row.name, PAGE);
    state.keep_overview(
        summary,
        &super::overview::page(summary, has_page, jiff::Timestamp::now()),
    )?;
    for row in summary.servers.iter().filter(|row| is_unchecked(row)) {
        keep_unchecked(state, row)?;
    }
    state.private_files().iter().for_each(|private| tracing::warn!("{private}"));
    Ok(())
}
