use std::path::PathBuf;

use anyhow::ensure;

use super::{Answer, console, flags::TrustFlags, runtime::block_on};
use crate::{
    base::{escape, words},
    checks::registry,
    model::Finding,
    render::{
        explanation::{self, Explained, Source},
        summary,
    },
    services::explain::{self, Model},
    workflow::saved_run::SavedRun,
};

/// Say what a check, or each problem in a report or bundle, means and how to fix it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch explain protocol.origin
  mcpvouch explain report.json --output json
  mcpvouch explain server.sigstore.json --key ci.pub
  mcpvouch explain report.json --model MODEL --api-key-env ANTHROPIC_API_KEY")]
pub(super) struct Args {
    /// A check's id, what `check --output json` wrote, a statement or a bundle (`-` is standard input)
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
    #[command(flatten)]
    trust: TrustFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Md,
    Json,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let subject = args.subject.to_string_lossy();
    let id = subject.trim().to_lowercase();
    if let Some(guidance) = crate::checks::guidance(&id) {
        ensure!(args.model.is_none(), "--model explains a report; name one, or drop the flag");
        console::print(explanation::check(&id, &guidance, matches!(args.output, Format::Json)))?;
        return Ok(Answer::Yes);
    }
    if args.subject != *"-" && !args.subject.exists() {
        let nearest = words::nearest(&id, registry::all().iter().map(|check| check.id));
        let hint = nearest
            .map_or("`check -v` lists the ids".to_owned(), |id| format!("did you mean {id}?"));
        anyhow::bail!("{} is neither a file nor a check; {hint}", escape::quote(&subject));
    }
    let saved = args.trust.open(Some(&args.subject))?;
    let model = args.model.as_deref();
    let model = model.map(|name| Model::new(name, &args.api_url, &args.api_key_env)).transpose()?;
    let (source, problems) = match &saved {
        SavedRun::Report(report) => {
            let footnotes = summary::footnotes(report).into_iter().map(|(finding, _)| finding);
            let problems = summary::agenda(report).into_iter().chain(footnotes);
            (Source::Report(report), problems.cloned().collect())
        }
        SavedRun::Attested(run) => (Source::Statement(run), explanation::problems_of(run)),
    };
    // Guidance that a saved report carries is not ours to repeat.
    // The steps are for a fault, and what could not be told is none.
    let guidance =
        |it: &Finding| crate::checks::guidance(it.id.as_str()).filter(|_| it.status.is_problem());
    let problems: Vec<Explained<'_>> =
        problems.iter().map(|finding| (finding, guidance(finding))).collect();
    let (opinion, answer) = match model.filter(|_| !problems.is_empty()) {
        None => (None, Answer::Yes),
        Some(model) => match ask(&model, &problems) {
            Ok(text) => (Some((model.name, text)), Answer::Yes),
            Err(error) => {
                tracing::error!("the model gave no answer: {error:#}");
                (None, Answer::Unknown)
            }
        },
    };
    console::print(match args.output {
        Format::Md => explanation::as_markdown(source, &problems, opinion),
        Format::Json => explanation::as_json(source, &problems, opinion),
    })?;
    Ok(answer)
}

fn ask(model: &Model, problems: &[Explained<'_>]) -> anyhow::Result<String> {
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
