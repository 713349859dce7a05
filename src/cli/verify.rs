//! `verify`: exits 1 if the statement cannot be believed, and 2 if a gate is not met.

use std::path::PathBuf;

use anyhow::{Context, anyhow, bail, ensure};
use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::{
    Answer, console,
    flags::{
        AdvisoryFlags, Ambient, ConnectionFlags, TextOrJson, TrustFlags,
        gates::GateFlags,
        plan::{self, PermissionFlags},
    },
    hints, runtime,
};
use crate::{
    attest::{Believed, Verifier},
    base::{files, limits},
    client::Server,
    drift,
    model::{Plan, Target, Transport},
    policy::{self, Decision},
    probe::Run,
    render::verification,
    sbom::Bom,
    store::Store,
    verify::{Attestation, InstallError, Verification, Verified},
    workflow::result_file::{Content, ResultFile},
};

/// Verify the attestation of a server or an image, then hold it to gates
///
/// Exits 0 when every gate is met, 2 when one is not, and 1 when the file cannot be believed.
/// It contacts only the registry of an image that you name, and starts nothing, unless you add
/// --live or --reproduce.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch verify server.sigstore.json --key ci.pub --max-fail 0 -- npx -y my-server@1.2.0
  mcpvouch verify server.sigstore.json --policy production.toml --endpoint https://mcp.example/mcp
  mcpvouch verify oci://registry.example/team/server:1.2 --key ci.pub --max-fail 0 --max-age 7d
  mcpvouch verify new.sigstore.json --key ci.pub --against approved.sigstore.json \\
      --endpoint https://mcp.example/mcp
  mcpvouch verify server.sigstore.json --key ci.pub --live --endpoint https://mcp.example/mcp")]
pub(super) struct Args {
    /// The statement or Sigstore bundle, - for standard input, or oci://REF for the bundles beside
    /// an image
    file: PathBuf,
    /// The format of the answer
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: TextOrJson,
    /// Write an in-toto Simple Verification Result here if every gate is met, and otherwise
    /// remove an earlier one
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Write the image's NAME@sha256:HEX here if every gate is met, and otherwise remove an earlier one
    #[arg(long, value_name = "FILE")]
    digest_file: Option<PathBuf>,
    /// For an audit: judge ages and exemptions as of this time, such as 2026-03-31T12:00:00Z, or the
    /// end of a day in UTC. It names nothing to deploy
    #[arg(long, value_name = "TIME", value_parser = moment)]
    at: Option<Timestamp>,
    #[command(flatten)]
    trust: TrustFlags,
    #[command(flatten)]
    believing: BelievingFlags,
    #[command(flatten)]
    gates: GateFlags,
    #[command(flatten, next_help_heading = "Advisories of a package")]
    advisories: AdvisoryFlags,
    #[command(flatten)]
    drift: DriftFlags,
    #[command(flatten)]
    contact: ContactFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Believing")]
struct BelievingFlags {
    /// A bundle that signs the statement, where it is a file of its own; repeat it for each signer
    #[arg(long, value_name = "FILE")]
    bundle: Vec<PathBuf>,
    /// Believe nothing unless a signer that the flags or the policy name has signed it
    #[arg(long)]
    require_signature: bool,
    /// Read a bundle without checking who signed it
    #[arg(long, conflicts_with = "require_signature")]
    ignore_signature: bool,
    /// The run's evidence.json: it must be the attested one, and give the attested verdicts
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Drift")]
#[command(group = clap::ArgGroup::new("compared").multiple(true))]
#[command(group = clap::ArgGroup::new("movable").multiple(true))]
struct DriftFlags {
    /// An older attestation, held to the same trust: no verdict may be worse, and the catalog may
    /// have no major or critical change
    #[arg(long, value_name = "FILE", groups = ["compared", "movable"])]
    against: Option<PathBuf>,
    /// A bundle that signs the older statement, where it is a file of its own (repeatable)
    #[arg(long, value_name = "FILE", requires = "against")]
    against_bundle: Vec<PathBuf>,
    /// Let the older attestation be about another target, such as the last version of the server.
    /// Or, with --live and a verified digest, let --endpoint be another deployment
    #[arg(long, requires = "movable")]
    allow_target_change: bool,
    /// List the catalog of the server named here, and call nothing: it must be the attested one
    #[arg(long, group = "movable")]
    live: bool,
    /// Run the recorded plan again on the server named here: it may be no worse
    #[arg(long, group = "compared")]
    reproduce: bool,
    /// Also refuse a higher severity, a newly measured failure, a check no longer measured, and
    /// any change to the catalog
    #[arg(long, requires = "compared")]
    strict: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "With --reproduce")]
struct ContactFlags {
    /// An argument whose recorded value is masked, because it is a secret
    #[arg(long, value_name = "TOOL.FIELD=VALUE", requires = "reproduce")]
    arg: Vec<String>,
    /// Let this package's install script run, where no trusted signer has signed that it may
    #[arg(long, value_name = "NAME", requires = "package", value_delimiter = ',')]
    allow_scripts: Vec<String>,
    /// The most times that a tool is timed, whatever was recorded
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    samples: u16,
    /// The most requests in flight, whatever was recorded
    #[arg(long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = clap::value_parser!(u16).range(..=256))]
    concurrency: u16,
    #[command(flatten)]
    permissions: PermissionFlags,
    #[command(flatten)]
    connection: ConnectionFlags,
}

/// A time of day with no offset would mean another moment on each machine.
fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    let day = Date::strptime("%F", text);
    let end_of_day = day.and_then(|day| TimeZone::UTC.to_timestamp(day.at(23, 59, 59, 0)));
    let moment = end_of_day.or_else(|_| text.parse());
    moment.or(Err(
        "expected a day such as 2026-03-31, or a time with its offset such as 2026-03-31T12:00:00Z",
    ))
}

pub(super) fn run(mut args: Args) -> anyhow::Result<Answer> {
    let mut believed = None;
    let decided = decide(&mut args, &mut believed);
    if args.output == TextOrJson::Json {
        let decided = decided.as_ref().map_err(hints::describe);
        console::print_json(&verification::json(believed.as_ref(), decided))?;
    }
    let decision = decided?;
    if let Some(believed) = believed.filter(|_| args.output == TextOrJson::Text) {
        let evidence = args.believing.evidence.as_deref();
        console::print_styled(&verification::text(&believed, &decision, evidence))?;
    }
    decision.warnings().iter().for_each(hints::warn);
    Ok(Answer::yes_if(decision.passed()))
}

/// Fills `kept` once the file is believed, so that a later error can still say that it was.
fn decide(args: &mut Args, kept: &mut Option<Believed>) -> anyhow::Result<Decision> {
    let results = args.clear_result_files()?;
    // Not left to the parser, which would exit before an earlier result is cleared.
    let is_about_today = args.drift.live || args.drift.reproduce || args.advisories.is_given();
    ensure!(
        args.at.is_none() || (results.is_empty() && !is_about_today),
        "--at answers for another time, so it does not go with --summary, --digest-file, --live, --reproduce, --osv or --osv-db"
    );
    let names_image = args.gates.names_image(&args.file);
    args.gates.refuse_empty_command()?;
    let starts_code = args.gates.package.is_some()
        || (names_image && args.gates.endpoint.is_none() && args.gates.transport.is_none());
    let contacts = args.drift.live || args.drift.reproduce;
    let mut named = (contacts && !starts_code).then(|| args.server()).transpose()?;
    if args.is_live_elsewhere() {
        args.gates.endpoint = None;
    }
    // Only the statement tells whether they are an image's arguments, or the attested command.
    let words = if names_image { std::mem::take(&mut args.gates.command) } else { Vec::new() };
    let mut verification = args.verification()?;
    // Which of an image's statements decides can depend on the BOM.
    let context = names_image.then(|| args.context()).transpose()?;
    if let Some(context) = &context {
        verification = verification.with_context(context.clone());
    }
    let (believed, notes) = verification.believe(&args.attestation()?)?;
    let believed = kept.insert(believed);
    if believed.image().is_none() && !words.is_empty() {
        verification = verification.about(&Target::stdio(&words));
        named = contacts.then(|| Server::stdio(words.clone()));
    }
    let context = context.map_or_else(|| args.context(), Ok)?;
    let decision = args.add_gate_inputs(verification, context, believed)?.gate(believed, notes)?;
    let mut verified = Verified { believed: believed.clone(), decision };
    if contacts && named.is_none() {
        named = args.attested_code(&verified, words)?;
    }
    if let Some(server) = named {
        verified = args.contact(verified, server)?;
    }
    results.iter().try_for_each(|file| file.write(&verified))?;
    let mut decision = verified.decision;
    hints::add_to_gates(&mut decision);
    Ok(decision)
}

fn with_bundles(attestation: Attestation, bundles: &[PathBuf]) -> anyhow::Result<Attestation> {
    bundles.iter().try_fold(attestation, |attestation, bundle| {
        Ok(attestation.with_bundle(files::read(bundle, limits::DOCUMENT_BYTES)?))
    })
}

impl Args {
    fn clear_result_files(&self) -> anyhow::Result<Vec<ResultFile>> {
        let asked = [(&self.summary, Content::Summary), (&self.digest_file, Content::Digest)];
        let cleared = asked.into_iter().filter_map(|(path, content)| {
            let path = path.as_deref()?;
            Some(match path == "-" {
                true => {
                    Err(anyhow!("standard output holds the answer; name a file for the {content}"))
                }
                false => ResultFile::clear(path, content),
            })
        });
        // Each is cleared, whatever becomes of the other.
        let cleared = Vec::from_iter(cleared).into_iter().collect();
        ensure!(
            self.digest_file.is_none() || self.gates.names_image(&self.file),
            "--digest-file goes with oci:// or --image"
        );
        cleared
    }

    fn attestation(&self) -> anyhow::Result<Attestation> {
        let name =
            if self.file == *"-" { "standard input".into() } else { self.file.to_string_lossy() };
        let read = || Ok(Attestation::new(name, console::read_document(&self.file)?));
        with_bundles(self.gates.attestation(&self.file, read)?, &self.believing.bundle)
    }

    /// Whether the URL is one to contact, and not one that the statement must name.
    fn is_live_elsewhere(&self) -> bool {
        let DriftFlags { live, reproduce, allow_target_change, .. } = self.drift;
        // With --against, the flag is about the older statement.
        let moves_the_server = allow_target_change && self.drift.against.is_none();
        live && moves_the_server && !reproduce && self.gates.command.is_empty()
    }

    fn contact(&self, mut verified: Verified, server: Server) -> anyhow::Result<Verified> {
        let is_attested = verified.refuses_to_contact(&server).is_none();
        let is_elsewhere = self.is_live_elsewhere() && server.url().is_some() && !is_attested;
        let believed = verified.believed.clone();
        // A server that will not be contacted needs no credentials or variables.
        let run = || match (is_attested, is_elsewhere) {
            (true, _) => self.contact.run(server.clone(), believed.plan()),
            (false, true) => self.contact.connection.run(server.clone()),
            (false, false) => Ok(Run::new(server.clone())),
        };
        verified.live_warnings(&run()?).iter().for_each(hints::warn);
        if self.drift.live {
            verified = runtime::with_run(run()?, async |run| match is_elsewhere {
                true => Ok(verified.live_elsewhere(run).await?),
                false => Ok(verified.live(run).await?),
            })?;
        }
        if self.drift.reproduce {
            let options = drift::Options { strict: self.drift.strict, ..Default::default() };
            verified = runtime::with_run(run()?, async |run| {
                Ok(verified.reproduce(run, options).await?)
            })?;
        }
        Ok(verified)
    }

    fn context(&self) -> anyhow::Result<policy::Context> {
        Ok(self.at.into_iter().fold(self.gates.context()?, policy::Context::asking_about))
    }

    fn verification(&self) -> anyhow::Result<Verification> {
        let Self { believing, gates, .. } = self;
        let verifier = match (believing.require_signature, believing.ignore_signature) {
            (true, _) => Verifier::requiring_signature(),
            (false, true) => Verifier::dangerous_ignore_signature(),
            (false, false) => Verifier::dangerous_accept_unsigned(),
        };
        let verification =
            Verification::new(gates.policy()?).with_verifier(self.trust.apply(verifier)?);
        let Some(path) = &believing.evidence else { return Ok(verification) };
        Ok(verification.with_evidence(files::read(path, limits::EVIDENCE_BYTES)?))
    }

    /// `None` where a gate is not met, since code that a policy refuses is not run to test it.
    fn attested_code(
        &self,
        verified: &Verified,
        words: Vec<String>,
    ) -> anyhow::Result<Option<Server>> {
        if !verified.passed() {
            tracing::warn!("{}", InstallError::Refused);
            return Ok(None);
        }
        if self.gates.package.is_none() {
            return Ok(Some(Server::image(verified.pull()?, words)));
        }
        if !verified.statement().signer().is_verified() {
            tracing::warn!(
                "no trusted signer has signed this lock, so whoever wrote the file chose the code that now runs"
            );
        }
        let installed = verified.install(&Store::usual()?, &self.contact.allow_scripts)?;
        Ok(Some(Server::package(installed, self.gates.command.clone())))
    }

    fn add_gate_inputs(
        &self,
        verification: Verification,
        mut context: policy::Context,
        believed: &Believed,
    ) -> anyhow::Result<Verification> {
        if self.advisories.is_given() {
            let why =
                "--osv and --osv-db look up the lock of a package, and this statement has none";
            let mut bom = Bom::from_lock(&believed.package().context(why)?.lock);
            self.advisories.look_up(&mut bom)?;
            context = context.with_package_bom(&bom)?;
        }
        let verification = verification.with_context(context);
        let Some(path) = &self.drift.against else { return Ok(verification) };
        let older = with_bundles(Attestation::read(path)?, &self.drift.against_bundle)?;
        let DriftFlags { strict, allow_target_change, .. } = self.drift;
        Ok(verification.against(older, drift::Options { strict, allow_target_change }))
    }

    fn server(&self) -> anyhow::Result<Server> {
        match (&self.gates.endpoint, self.gates.transport, &self.gates.command[..]) {
            (Some(url), None | Some(Transport::Http), []) => Ok(Server::http(url)?),
            (None, _, command @ [_, ..]) => Ok(Server::stdio(command.to_vec())),
            _ => bail!(
                "--live and --reproduce contact only a server named on this command line; give --endpoint URL, --package SPEC, --image REF, or the command after --"
            ),
        }
    }
}

impl ContactFlags {
    fn run(&self, server: Server, recorded: Option<&Plan>) -> anyhow::Result<Run> {
        let had_credentials = recorded.is_some_and(|plan| !plan.credentials.sends_nothing());
        let ambient = if had_credentials { Ambient::Use } else { Ambient::Ignore };
        let mut run = self.connection.run_with_ambient(server, ambient)?;
        self.permissions.apply(&mut run.plan);
        (run.plan.pacing.samples, run.plan.pacing.concurrency) =
            (self.samples.into(), self.concurrency.into());
        plan::add_arguments(&mut run.plan, &self.arg).map(|()| run)
    }
}
