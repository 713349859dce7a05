//! A shields.io endpoint document.

use serde_json::json;

use super::outcome::Headline;
use crate::{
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
