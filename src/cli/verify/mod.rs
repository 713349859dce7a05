//! Believe, then gate. What cannot be believed is an error; a gate that is not met is an answer.

mod against;
mod evidence;
mod gates;
mod live;
mod replan;

use std::path::{Path, PathBuf};

use anyhow::Context as _;
use serde_json::json;

use super::{
    Answer, console,
    flags::{TextOrJson, trust::TrustFlags},
};
use crate::{
    attest::{Believed, Verifier},
    base::{files, limits},
    drift,
    policy::{Context, Decision},
    render::{self, decision::fact},
};

/// Believe a statement or a bundle, then hold it to gates
///
/// Exits 0 when every gate is met, 2 when one is not, and 1 when the file cannot be believed.
/// It contacts nothing and starts nothing unless you add --live or --reproduce.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch verify server.sigstore.json --key ci.pub --max-fail 0 -- npx -y my-server@1.2.0
  mcpvouch verify server.sigstore.json --policy production.toml --endpoint https://mcp.example/mcp
  mcpvouch verify new.sigstore.json --key ci.pub --against approved.sigstore.json \\
      --endpoint https://mcp.example/mcp
  mcpvouch verify server.sigstore.json --key ci.pub --live --endpoint https://mcp.example/mcp")]
pub(super) struct Args {
    /// The statement or Sigstore bundle, or - for standard input
    file: PathBuf,
    /// The format of the answer
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: TextOrJson,
    #[command(flatten)]
    trust: TrustFlags,
    #[command(flatten)]
    believing: BelievingFlags,
    #[command(flatten)]
    gates: gates::GateFlags,
    #[command(flatten)]
    drift: DriftFlags,
    #[command(flatten)]
    contact: live::ContactFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Believing")]
struct BelievingFlags {
    /// The bundle that signs the statement, where it is a file of its own
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// Read a bundle without checking who signed it
    #[arg(long)]
    ignore_signature: bool,
    /// The run's evidence.json: it must be the attested one, and give the attested verdicts
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Drift")]
#[command(group = clap::ArgGroup::new("compared").multiple(true))]
struct DriftFlags {
    /// An older attestation, held to the same trust: no verdict may be worse, and the catalog may
    /// have no major or critical change
    #[arg(long, value_name = "FILE", group = "compared")]
    against: Option<PathBuf>,
    /// The bundle that signs the older statement, where it is a file of its own
    #[arg(long, value_name = "FILE", requires = "against")]
    against_bundle: Option<PathBuf>,
    /// Let the older attestation be about another target, such as the last version of the server
    #[arg(long, requires = "against")]
    allow_target_change: bool,
    /// List the catalog of the server named here, and call nothing: it must be the attested one
    #[arg(long)]
    live: bool,
    /// Run the recorded plan again on the server named here: it may be no worse
    #[arg(long, group = "compared")]
    reproduce: bool,
    /// Also refuse a higher severity, a newly measured failure, a check no longer measured, and
    /// any change to the catalog
    #[arg(long, requires = "compared")]
    strict: bool,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let mut believed = None;
    let decided = decide(&args, &mut believed);
    if args.output == TextOrJson::Json {
        console::print_json(&as_json(believed.as_ref(), &decided))?;
    }
    let decision = decided?;
    if let Some(believed) = believed.filter(|_| args.output == TextOrJson::Text) {
        console::print_styled(&(heading(&believed, &args) + &render::decision::text(&decision)))?;
    }
    decision.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(Answer::yes_if(decision.passed()))
}

/// Fills `kept` once the file is believed, so that a later error can still say that it was.
fn decide(args: &Args, kept: &mut Option<Believed>) -> anyhow::Result<Decision> {
    let Args { believing, gates, drift, contact, .. } = args;
    let policy = gates.policy()?;
    let server = contact.server(gates, drift.live || drift.reproduce)?;
    let mut verifier = policy.trust()?.into_iter().fold(args.trust.verifier()?, Verifier::trusting);
    if believing.ignore_signature {
        verifier = verifier.ignoring_signature();
    }
    let file = console::read(Some(&args.file), limits::DOCUMENT_BYTES)?;
    let believed = believe(&verifier, &file, believing.bundle.as_deref())
        .with_context(|| format!("cannot believe {}", name(&args.file)))?;
    if let Some(path) = &believing.evidence {
        evidence::audit(&believed, path)?;
    }
    let believed = &*kept.insert(believed);

    let mut context = gates.with_sbom(Context::now())?;
    context.more_gates = drift.against.is_some() || server.is_some();
    let mut decision = policy.gate(believed, &context)?;
    let options = drift::Options { strict: drift.strict, ..Default::default() };
    if let Some(path) = &drift.against {
        let older = against::older(&verifier, believed, path, drift.against_bundle.as_deref())?;
        let options = drift::Options { allow_target_change: drift.allow_target_change, ..options };
        let asked = format!("no worse than {}", path.display());
        decision.add(against::no_worse(
            "against",
            asked,
            &older,
            &believed.clone().into(),
            options,
        )?);
    }
    if let Some(server) = &server {
        if drift.live {
            decision.add(server.serves_the_catalog(believed)?);
        }
        if drift.reproduce {
            decision.add(server.reproduces(believed, options)?);
        }
    }
    Ok(decision)
}

fn believe(verifier: &Verifier, file: &[u8], bundle: Option<&Path>) -> anyhow::Result<Believed> {
    Ok(match bundle {
        Some(bundle) => {
            verifier.believe_detached(file, &files::read(bundle, limits::DOCUMENT_BYTES)?)
        }
        None => verifier.believe(file),
    }?)
}

fn name(file: &Path) -> String {
    if file == "-" { "standard input".to_owned() } else { file.display().to_string() }
}

fn heading(believed: &Believed, args: &Args) -> String {
    let (counts, instrument) = (believed.counts(), believed.instrument());
    let standing = match (believed.blocked(), believed.score()) {
        (Some(_), _) => "incomplete".to_owned(),
        (None, None) => "no score".to_owned(),
        (None, Some(score)) => format!("score {} ({})", score.total, score.grade),
    };
    let mut facts = vec![("Target", believed.target_id().to_string())];
    for artifact in believed.artifacts() {
        facts.push(("Artifact", format!("{}@sha256:{}", artifact.name(), artifact.digest())));
    }
    facts.push(("Signature", believed.signer().to_string()));
    let (ran_at, name, version) = (believed.ran_at(), &instrument.name, &instrument.version);
    facts.push(("Run", format!("{ran_at:.0}, by {name} {version}")));
    let (pass, warn, fail) = (counts.pass, counts.warn, counts.fail);
    facts.push(("Result", format!("{standing}; {pass} passed, {warn} warned, {fail} failed")));
    if let Some(path) = &args.believing.evidence {
        facts.push(("Evidence", format!("{} gives the attested verdicts", path.display())));
    }
    facts.iter().map(|(label, value)| fact(label, value)).collect()
}

/// A pipeline that reads stdout gets a document whatever happened.
fn as_json(believed: Option<&Believed>, decided: &anyhow::Result<Decision>) -> serde_json::Value {
    let mut document = json!({
        "schema_version": 1,
        "believed": believed.is_some(),
        "signer": believed.map(Believed::signer),
        "passed": false,
        "target": believed.map(|believed| believed.target_id()),
        "ran_at": believed.map(|believed| believed.ran_at()),
        "counts": believed.map(|believed| believed.counts()),
        "score": believed.and_then(|believed| Some(believed.score()?.total)),
        "gates": [],
    });
    let rest = match decided {
        Ok(decision) => json!(decision),
        Err(error) => json!({"error": format!("{error:#}")}),
    };
    for (key, value) in rest.as_object().into_iter().flatten() {
        document[key] = value.clone();
    }
    document
}
