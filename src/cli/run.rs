//! `run`: the guard, where an editor starts its server.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use super::{
    Answer, console,
    flags::{Ambient, ConnectionFlags, TrustFlags, gates::GateFlags},
    hints, runtime,
};
use crate::{
    attest::Verifier,
    client::{Server, relay::End},
    guard::{Guard, OnDrift},
    model::Transport,
    policy::Warning,
    store::Store,
    verify::{Attestation, Verification, Verified},
    workflow::guarded::{self, AuditLog},
};

/// Start an approved server for an editor, and hold it to what was signed
///
/// It needs a named signer. Words after `--` are a package's or an image's arguments, or else the command.
/// Exits 2 when a gate is not met or --on-drift refuse ends the session, and 1 when the bundle
/// cannot be believed or the server fails.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch run fs.json --key ci.pub --policy editor.toml -- /home/me/notes
  mcpvouch run issues.json --key ci.pub --max-fail 0 --stdio-env ISSUES_TOKEN --audit-log calls.ndjson
  mcpvouch run remote.json --key ci.pub --max-fail 0 --endpoint https://mcp.example/mcp")]
#[command(mut_arg("command", |words| words.value_name("WORDS")
    .help("A package's or an image's arguments, or else the attested command [default: the one in the bundle]")))]
pub(super) struct Args {
    /// The Sigstore bundle, as `approve` writes it, or oci://REF for those beside an image
    pub(super) bundle: PathBuf,
    /// What becomes of a definition that is new, or differs from the signed one
    #[arg(long, value_enum, value_name = "MODE", default_value = "withhold", ignore_case = true)]
    on_drift: OnDriftFlag,
    /// Append who was verified, each call and each thing withheld, as one JSON object a line
    #[arg(long, value_name = "FILE")]
    audit_log: Option<PathBuf>,
    /// Changes nothing, since `run` always requires a signature
    #[arg(long)]
    require_signature: bool,
    #[command(flatten)]
    trust: TrustFlags,
    #[command(flatten)]
    gates: GateFlags,
    #[command(flatten)]
    pub(super) connection: ConnectionFlags,
    /// Those of the policy's signers.
    #[arg(skip)]
    key_files: Vec<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OnDriftFlag {
    /// It is left out, and cannot be called
    Withhold,
    /// The session ends, with exit 2
    Refuse,
    /// It passes, and is only logged
    Log,
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let mut audit = AuditLog::default();
    let end = match serve(args, &mut audit) {
        Ok(end) => end,
        Err(error) => {
            let reason = hints::describe(&error);
            tracing::error!("{reason}");
            _ = audit.not_started(&reason);
            guarded::tell_client(&reason);
            return Ok(hints::answer(&error));
        }
    };
    match end {
        End::Closed | End::Signal(_) => Ok(Answer::Yes),
        End::Failed(why) => Err(anyhow!(why)),
        End::Drift => {
            tracing::error!("the server has drifted from its approval, so the session has ended");
            Ok(Answer::No)
        }
    }
}

fn serve(mut args: Args, audit: &mut AuditLog) -> anyhow::Result<End> {
    *audit = args.open_audit_log()?;
    ensure!(
        args.bundle != Path::new("-"),
        "standard input is the client's; name the bundle's file"
    );
    let (verification, words) = args.verification()?;
    let attestation =
        args.gates.attestation(&args.bundle, || Ok(Attestation::read(&args.bundle)?))?;
    let mut verified = verification.verify(&attestation)?;
    hints::add_to_gates(&mut verified.decision);
    let guard = Guard::new(&verified)?.on_drift(match args.on_drift {
        OnDriftFlag::Withhold => OnDrift::Withhold,
        OnDriftFlag::Refuse => OnDrift::Refuse,
        OnDriftFlag::Log => OnDrift::Log,
    });
    let warnings = verified.decision().warnings().iter();
    warnings.filter(|it| **it != Warning::NoTarget).for_each(hints::warn);

    // MCPVOUCH_TOKEN and its like go only to a URL that the user wrote here. An editor would hand
    // one token to all of its wrapped servers.
    let is_wrapped = std::env::var_os(crate::profiles::wrapping::VARIABLE).is_some();
    let is_named = args.url().is_some() && !is_wrapped;
    let ambient = if is_named { Ambient::Use } else { Ambient::Ignore };
    if is_wrapped {
        args.connection.leave_out_unset_variables();
    }
    let server = args.server(&verified, words)?;
    let run = args.connection.run_with_ambient(server, ambient)?;
    runtime::block_on_few_threads(guarded::relay(
        verified,
        guard,
        run,
        audit.clone(),
        console::eprint,
    ))
}

impl Args {
    /// With the words after `--`, since only the bundle tells whether they are a command.
    pub(super) fn verification(&mut self) -> anyhow::Result<(Verification, Vec<String>)> {
        self.connection.require_enforced_egress()?;
        let words = std::mem::take(&mut self.gates.command);
        let policy = self.gates.policy()?;
        self.key_files.clone_from(&policy.key_files);
        let verification = Verification::new(policy)
            .with_verifier(self.trust.apply(Verifier::requiring_signature())?)
            .with_context(self.gates.context()?);
        Ok((verification, words))
    }

    fn url(&self) -> Option<&str> {
        self.gates.endpoint.as_deref().filter(|_| self.gates.transport != Some(Transport::Stdio))
    }

    pub(super) fn server(&self, verified: &Verified, words: Vec<String>) -> anyhow::Result<Server> {
        let mut server = match self.url() {
            Some(url) => Server::http(url)?,
            None if verified.statement().package().is_some() => {
                Server::package(verified.install(&Store::usual()?, &[])?, words)
            }
            None if verified.statement().image().is_some()
                || self.gates.names_image(&self.bundle) =>
            {
                Server::image(verified.pull()?, words)
            }
            None if words.is_empty() => {
                self.gates.refuse_empty_command()?;
                verified.attested_server()?
            }
            None => Server::stdio(words),
        };
        let ours = [&self.bundle].into_iter().chain(&self.gates.policy).chain(&self.audit_log);
        let ours = ours.chain(self.trust.files()).chain(&self.key_files).chain(&self.gates.vex.vex);
        server.protected.extend(ours.map(|path| ("a file that the guard relies on", path.clone())));
        Ok(server)
    }

    pub(super) fn open_audit_log(&self) -> anyhow::Result<AuditLog> {
        let Some(path) = &self.audit_log else { return Ok(AuditLog::default()) };
        AuditLog::append_to(path).with_context(|| format!("cannot write to {}", path.display()))
    }
}
