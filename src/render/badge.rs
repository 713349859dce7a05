//! A shields.io endpoint document.

use serde_json::json;

use super::{attested, outcome::Headline};
use crate::{
    attest::{Believed, SignedBy},
    base::escape,
    model::{Report, Verdict, outcome::Answer},
};

/// A grade has its colour only where the answer was yes.
pub(crate) fn report(report: &Report, label: &str) -> String {
    let Headline { answer, title, .. } = Headline::of(report);
    let is_told = !matches!(report.verdict, Verdict::Incomplete | Verdict::Undetermined);
    let is_whole = is_told && report.blocked.is_none();
    let partial = report.plan.phases().len() < crate::model::Phase::ALL.len();
    let graded = report.score.as_ref().filter(|_| is_whole).map(|score| {
        let note = if partial { ", partial" } else { "" };
        (format!("{} ({}{note})", escape::line(&score.grade), score.total), colour(&score.grade))
    });
    let title = title.to_lowercase();
    let (message, colour) = match (answer, graded) {
        (Answer::No, Some((grade, _))) => (format!("{title}: {grade}"), "red"),
        (Answer::No, None) => (title, "red"),
        (Answer::Yes, Some(graded)) => graded,
        (Answer::Yes, None) if is_whole => ("not scored".to_owned(), NO_COLOUR),
        (Answer::Yes, None) => (title, "yellow"),
        (Answer::Unknown, _) if is_whole => (title, NO_COLOUR),
        (Answer::Unknown, _) => ("incomplete".to_owned(), NO_COLOUR),
    };
    let mut badge =
        json!({"schemaVersion": 1, "label": label, "message": message, "color": colour});
    if colour == NO_COLOUR {
        badge["isError"] = true.into();
    }
    super::json::document(&badge)
}

const NO_COLOUR: &str = "lightgrey";

fn colour(grade: &str) -> &'static str {
    match grade {
        "A" => "brightgreen",
        "B" => "green",
        "C" => "yellow",
        "D" => "orange",
        _ => "red",
    }
}

/// A grade that no verified signature vouches for says so, and has no colour.
pub(crate) fn statement(run: &Believed, label: &str) -> String {
    let is_told = !matches!(attested::verdict(run), Verdict::Incomplete | Verdict::Undetermined);
    let is_partial =
        run.plan().is_some_and(|it| it.phases().len() < crate::model::Phase::ALL.len());
    let mut notes = Vec::from_iter(is_partial.then(|| "partial".to_owned()));
    notes.extend(Some(run.counts().fail).filter(|n| *n > 0).map(|n| format!("{n} failed")));
    let score = run.score().filter(|_| is_told);
    let result =
        score.map_or(if is_told { "not scored" } else { "incomplete" }.to_owned(), |score| {
            let notes = [vec![score.total.to_string()], notes].concat().join(", ");
            format!("{} ({notes})", escape::line(&score.grade))
        });
    let assurance = match run.signer() {
        SignedBy::Key { .. } | SignedBy::Identity { .. } => "verified",
        SignedBy::Unchecked => "unchecked",
        SignedBy::Unsigned => "unsigned",
    };
    let colour = match score.filter(|_| run.signer().is_verified()) {
        Some(_) if run.counts().fail > 0 => "red",
        Some(score) => colour(&score.grade),
        None => NO_COLOUR,
    };
    let message = format!("{result}, {assurance}");
    let mut badge =
        json!({"schemaVersion": 1, "label": label, "message": message, "color": colour});
    if score.is_none() {
        badge["isError"] = true.into();
    }
    super::json::document(&badge)
}
