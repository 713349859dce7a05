//! A shields.io endpoint document.

use serde_json::json;

use crate::{
    base::escape,
    model::{Report, Verdict},
};

pub(crate) fn report(report: &Report, label: &str) -> String {
    let is_told = !matches!(report.verdict, Verdict::Incomplete | Verdict::Undetermined);
    let is_whole = is_told && report.blocked.is_none();
    let mut badge = json!({"schemaVersion": 1, "label": label});
    match report.score.as_ref().filter(|_| is_whole) {
        Some(score) => {
            let partial = report.plan.phases().len() < crate::model::Phase::ALL.len();
            let note = if partial { ", partial" } else { "" };
            badge["message"] =
                format!("{} ({}{note})", escape::line(&score.grade), score.total).into();
            badge["color"] = colour(&score.grade).into();
        }
        None => {
            badge["message"] = if is_whole { "not scored" } else { "incomplete" }.into();
            badge["color"] = "lightgrey".into();
            badge["isError"] = true.into();
        }
    }
    super::json::document(&badge)
}

fn colour(grade: &str) -> &'static str {
    match grade {
        "A" => "brightgreen",
        "B" => "green",
        "C" => "yellow",
        "D" => "orange",
        _ => "red",
    }
}
