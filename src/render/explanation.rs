//! What a check means and how to fix it: for one check, or for each problem of a report.

use serde_json::json;

use super::{attested, json::document, markdown, outcome::Headline, summary};
use crate::{
    attest::Believed,
    checks::registry,
    model::{Finding, Report, telemetry::Guidance},
};

pub(crate) type Explained<'r> = (&'r Finding, Option<Guidance>);

/// The run whose problems are explained.
#[derive(Clone, Copy)]
pub(crate) enum Source<'r> {
    Report(&'r Report),
    Statement(&'r Believed),
}

pub(crate) fn check(id: &str, guidance: &Guidance, as_json: bool) -> String {
    let title = registry::find(id).map_or("", |check| check.title);
    if as_json {
        document(&json!({"schema_version": 1, "id": id, "title": title, "guidance": guidance}))
    } else {
        format!("# `{id}`: {}\n\n{}\n", markdown::prose(title), markdown::advice(guidance))
    }
}

/// `opinion` is the name of the language model that `--model` asked, and its answer.
pub(crate) fn as_markdown(
    source: Source<'_>,
    problems: &[Explained<'_>],
    opinion: Option<(String, String)>,
) -> String {
    let (mut blocks, verdict) = match source {
        Source::Report(report) => (markdown::headline(report), Headline::of(report).title),
        Source::Statement(run) => {
            (statement_headline(run), summary::verdict(attested::verdict(run)))
        }
    };
    blocks.extend(markdown::what_to_fix(problems));
    if let Some((model, text)) = opinion {
        blocks.push(format!("## What {} says", markdown::text(&model)));
        let verdict = verdict.to_lowercase();
        blocks.push(format!(
            "A model wrote this, and it may be wrong. The verdict stays: {verdict}."
        ));
        blocks.push(markdown::block(&text));
    }
    blocks.join("\n\n") + "\n"
}

pub(crate) fn as_json(
    source: Source<'_>,
    problems: &[Explained<'_>],
    opinion: Option<(String, String)>,
) -> String {
    let findings = problems.iter().map(|(finding, guidance)| {
        let mut explained = json!(finding);
        explained["guidance"] = json!(guidance);
        explained
    });
    let mut explained = match source {
        Source::Report(report) => json!({
            "schema_version": 1,
            "target": report.target,
            "verdict": report.verdict,
            "blocked": report.blocked,
        }),
        Source::Statement(run) => json!({
            "schema_version": 1,
            "signature_verified": run.signer().is_verified(),
            "signer": run.signer(),
            "trusted_time": run.trusted_time(),
            "target": run.target_id(),
            "verdict": attested::verdict(run),
            "blocked": run.blocked().map(|reason| json!({"reason": reason})),
        }),
    };
    explained["findings"] = findings.collect();
    explained["model"] =
        json!(opinion.map(|(name, answer)| json!({"name": name, "answer": answer})));
    document(&explained)
}

/// What a statement's verdicts call for, with the names of what each is about as its detail.
pub(crate) fn problems_of(run: &Believed) -> Vec<Finding> {
    let due = attested::findings(run).into_iter().filter(attested::needs_attention);
    let described = due.map(|finding| {
        let detail = match attested::offenders(&finding) {
            none if none.is_empty() => "A statement keeps only the verdict.".to_owned(),
            offenders => format!("It is about {offenders}."),
        };
        Finding { detail, items: Vec::new(), ..finding }
    });
    described.collect()
}

fn statement_headline(run: &Believed) -> Vec<String> {
    let (_, assurance) = attested::assurance(run);
    let facts =
        attested::standing(run).into_iter().map(|(_, fact)| fact).chain(attested::code(run));
    let facts = facts.map(|(label, value)| format!("- **{label}:** {}", markdown::text(&value)));
    let subject = markdown::text(&attested::subject(run));
    vec![format!("# {assurance}: {subject}"), Vec::from_iter(facts).join("\n")]
}
