//! What a check means and how to fix it: for one check, or for each problem of a report.

use serde_json::json;

use super::{json::document, markdown};
use crate::{
    checks::registry,
    model::{Finding, Report, telemetry::Guidance},
};

pub(crate) type Explained<'r> = (&'r Finding, Option<Guidance>);

pub(crate) fn check(id: &str, guidance: &Guidance, as_json: bool) -> String {
    let title = registry::find(id).map_or("", |check| check.title);
    if as_json {
        document(&json!({"schema_version": 1, "id": id, "title": title, "guidance": guidance}))
    } else {
        format!("# `{id}`: {}\n\n{}\n", markdown::prose(title), markdown::advice(guidance))
    }
}

/// `opinion` is the name of the language model that `--model` asked, and its answer.
pub(crate) fn report_as_markdown(
    report: &Report,
    problems: &[Explained<'_>],
    opinion: Option<(String, String)>,
) -> String {
    let mut blocks = markdown::headline(report);
    blocks.extend(markdown::what_to_fix(problems));
    if let Some((model, text)) = opinion {
        blocks.push(format!("## What {} says", markdown::text(&model)));
        let verdict = super::outcome::Headline::of(report).title.to_lowercase();
        blocks.push(format!(
            "A model wrote this, and it may be wrong. The verdict stays: {verdict}."
        ));
        blocks.push(markdown::block(&text));
    }
    blocks.join("\n\n") + "\n"
}

pub(crate) fn report_as_json(
    report: &Report,
    problems: &[Explained<'_>],
    opinion: Option<(String, String)>,
) -> String {
    let findings = problems.iter().map(|(finding, guidance)| {
        let mut explained = json!(finding);
        explained["guidance"] = json!(guidance);
        explained
    });
    document(&json!({
        "schema_version": 1,
        "target": report.target,
        "verdict": report.verdict,
        "blocked": report.blocked,
        "findings": findings.collect::<Vec<_>>(),
        "model": opinion.map(|(name, answer)| json!({"name": name, "answer": answer})),
    }))
}
