use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Answer, block_on, console};
use crate::{
    base::{escape, words},
    checks::registry,
    model::{Finding, Report, telemetry::Guidance},
    render::{self, guidance, markdown, summary},
    services::explain::{self, Model},
};

/// Say what a check means and how to fix it, or do so for every problem in a report
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch explain protocol.origin
  mcpvouch explain report.json --output json
  mcpvouch explain report.json --model MODEL --api-key-env ANTHROPIC_API_KEY")]
pub(super) struct Args {
    /// A check's id, or what `check --output json` wrote (`-` is standard input)
    #[arg(value_name = "REPORT|CHECK_ID")]
    subject: PathBuf,
    /// The format
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "md")]
    output: Format,
    /// Also send the findings to this model through the Anthropic API; without it nothing is sent
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The variable that holds the API key
    #[arg(long, value_name = "NAME", default_value = "ANTHROPIC_API_KEY", requires = "model")]
    api_key_env: String,
    /// Where the API is: over TLS, or on loopback
    #[arg(long, value_name = "URL", default_value = explain::DEFAULT_API_URL, requires = "model")]
    api_url: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Md,
    Json,
}

type Problem<'r> = (&'r Finding, Option<Guidance>);

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let id = args.subject.to_string_lossy().trim().to_lowercase();
    if let Some(guidance) = guidance::ours(&id) {
        anyhow::ensure!(
            args.model.is_none(),
            "--model explains a report; name one, or drop the flag"
        );
        console::print(one_check(&id, &guidance, args.output))?;
        return Ok(Answer::Yes);
    }
    let report = read_report(&args.subject, &id)?;
    let model = args.model.as_deref();
    let model = model.map(|name| Model::new(name, &args.api_url, &args.api_key_env)).transpose()?;
    // Guidance that a saved report carries is not ours to repeat.
    let problems = report.problems().into_iter();
    let problems: Vec<Problem<'_>> = problems.map(|f| (f, guidance::ours(f.id.as_str()))).collect();
    let (opinion, answer) = match model.filter(|_| !problems.is_empty()) {
        None => (None, Answer::Yes),
        Some(model) => match ask(&model, &problems) {
            Ok(text) => (Some((model.name, text)), Answer::Yes),
            Err(error) => {
                tracing::error!("the model gave no answer: {error:#}");
                (None, Answer::None)
            }
        },
    };
    console::print(match args.output {
        Format::Md => report_as_markdown(&report, &problems, opinion),
        Format::Json => report_as_json(&report, &problems, opinion),
    })?;
    Ok(answer)
}

fn read_report(path: &Path, id: &str) -> anyhow::Result<Report> {
    if path != "-" && !path.exists() {
        let nearest = words::nearest(id, registry::all().iter().map(|check| check.id));
        let hint = nearest
            .map_or("`check -v` lists the ids".to_owned(), |id| format!("did you mean {id}?"));
        anyhow::bail!(
            "{} is neither a file nor a check; {hint}",
            escape::quote(&path.to_string_lossy())
        );
    }
    console::read_report(Some(path))
}

fn ask(model: &Model, problems: &[Problem<'_>]) -> anyhow::Result<String> {
    let sent = &problems[..problems.len().min(explain::MOST_FINDINGS)];
    // A warning, so that a quieter log level still says what leaves the machine.
    tracing::warn!(
        "sending the id, title, status, severity, detail and guidance of {} to {} at {}",
        words::count(sent.len(), "finding"),
        model.name,
        model.origin(),
    );
    block_on(model.ask(sent))
}

fn one_check(id: &str, guidance: &Guidance, format: Format) -> String {
    let title = registry::find(id).map_or("", |check| check.title);
    match format {
        Format::Md => {
            format!("# `{id}`: {}\n\n{}\n", markdown::prose(title), markdown::advice(guidance))
        }
        Format::Json => render::json::document(&json!({
            "schema_version": 1, "id": id, "title": title, "guidance": guidance,
        })),
    }
}

fn report_as_markdown(
    report: &Report,
    problems: &[Problem<'_>],
    opinion: Option<(String, String)>,
) -> String {
    let mut blocks = markdown::headline(report);
    blocks.extend(markdown::what_to_fix(problems));
    if let Some((model, text)) = opinion {
        blocks.push(format!("## What {} says", markdown::text(&model)));
        let verdict = summary::verdict(report.verdict).to_lowercase();
        blocks.push(format!(
            "A model wrote this, and it may be wrong. The verdict stays: {verdict}."
        ));
        blocks.push(markdown::block(&text));
    }
    blocks.join("\n\n") + "\n"
}

fn report_as_json(
    report: &Report,
    problems: &[Problem<'_>],
    opinion: Option<(String, String)>,
) -> String {
    let findings = problems.iter().map(|(finding, guidance)| {
        let mut explained = json!(finding);
        explained["guidance"] = json!(guidance);
        explained
    });
    render::json::document(&json!({
        "schema_version": 1,
        "target": report.target,
        "verdict": report.verdict,
        "blocked": report.blocked,
        "findings": findings.collect::<Vec<_>>(),
        "model": opinion.map(|(name, answer)| json!({"name": name, "answer": answer})),
    }))
}
