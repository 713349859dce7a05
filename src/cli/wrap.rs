//! `wrap` and `unwrap`: put the servers of editors behind the guard, and take them out again.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::{
    Answer, doctor,
    flags::{TextOrJson, TrustFlags},
    hints,
};
use crate::{
    attest::Verifier,
    base::files,
    policy::Policy,
    profiles::{editors::SettingsFolders, wrapping},
    render,
    verify::Verification,
    workflow::editors::{
        approvals::ApprovalsFolder,
        own_program::OwnProgram,
        rewrite::{self, Rewrite},
        wrap::Wrapping,
    },
};

/// Rewrite the editors' settings to start each approved server through `run`
#[derive(clap::Args)]
#[command(
    after_help = "It lists the entries that have no approval, each with the command that would approve it.
It exits 2 if a server's approval is of another version or fails the policy, else 1 if a bundle
was not believed or a file could not be read or written, else 0.

Examples:
  mcpvouch wrap --approvals approvals --policy approvals/policy.toml --dry-run
  mcpvouch wrap --approvals approvals --key ci.pub --audit-log mcp-audit.ndjson"
)]
pub(super) struct Args {
    /// The folder of bundles, as `approve` writes them
    #[arg(long, value_name = "DIR")]
    approvals: PathBuf,
    /// The policy that each bundle must meet, now and at every start
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    vex: super::flags::vex::VexFlags,
    /// What the guard does with a definition that differs from the signed one [default: withhold]
    #[arg(long, value_name = "MODE", value_parser = ["withhold", "refuse", "log"])]
    on_drift: Option<String>,
    /// The file to which every guard adds what it does
    #[arg(long, value_name = "FILE")]
    audit_log: Option<PathBuf>,
    /// Also rewrite the files of this git repository, such as .mcp.json, with this machine's paths
    #[arg(long)]
    project: bool,
    #[command(flatten)]
    shared: SharedFlags,
    #[command(flatten)]
    trust: TrustFlags,
}

/// Put back the entries that `wrap` rewrote, keeping later edits
#[derive(clap::Args)]
#[command(after_help = "It exits 1 if an entry is still wrapped afterwards.

Examples:
  mcpvouch unwrap --dry-run
  mcpvouch unwrap")]
pub(super) struct UnwrapArgs {
    #[command(flatten)]
    shared: SharedFlags,
}

#[derive(clap::Args)]
struct SharedFlags {
    /// Say what would be done, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The format
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
}

impl SharedFlags {
    fn print(&self, rewrite: &Rewrite) -> anyhow::Result<()> {
        self.output.print(|| render::editors::rewrite(rewrite), rewrite)?;
        doctor::warn_of_problems(&rewrite.problems);
        Ok(())
    }
}

pub(super) fn run(args: Args) -> anyhow::Result<Answer> {
    let policy = args.policy.as_ref().map(Policy::load).transpose()?.unwrap_or_default();
    ensure!(
        args.trust.names_a_signer() || policy.trust()?.is_some(),
        "the guard believes only a named signer; {}, or a --policy with [[signers]]",
        hints::NAME_A_SIGNER
    );
    let verifier = args.trust.apply(Verifier::requiring_signature())?;
    let verification = Verification::new(policy)
        .with_verifier(verifier)
        .with_context(args.vex.add_to(crate::policy::Context::now())?);
    let others = args.policy.iter().chain(&args.vex.vex).map(PathBuf::as_path);
    let others = Vec::from_iter(others.chain(args.trust.root_file()));
    let own = OwnProgram::find()?;
    let wrapping = Wrapping {
        folders: SettingsFolders::here()?,
        program: program(&own)?,
        flags: args.guard_flags()?,
        approve_flags: args.approve_flags(),
        approvals: ApprovalsFolder::read(&args.approvals, &verification, &others)?,
        includes_repository: args.project,
        dry_run: args.shared.dry_run,
    };
    if !args.shared.dry_run && own.keep()? {
        tracing::warn!(
            "mcpvouch runs from a cache, so editors get a copy of it, {}; run `wrap` again to upgrade that",
            own.path.display()
        );
    }
    let (rewrite, answer) = wrapping.run();
    args.shared.print(&rewrite)?;
    super::doctor::warn_of_other_projects(&wrapping.folders);
    for error in &wrapping.approvals.unbelieved {
        tracing::warn!("a bundle was not used: {}", hints::describe(error));
    }
    Ok(answer)
}

pub(super) fn unwrap(args: UnwrapArgs) -> anyhow::Result<Answer> {
    let (rewrite, answer) = rewrite::unwrap(&SettingsFolders::here()?, args.shared.dry_run);
    args.shared.print(&rewrite).map(|()| answer)
}

impl Args {
    fn guard_flags(&self) -> anyhow::Result<Vec<String>> {
        let mut words = self.trust.words(lasting_path)?;
        for (flag, path) in [("--policy", &self.policy), ("--audit-log", &self.audit_log)] {
            let Some(path) = path else { continue };
            let lasting = lasting_path(path)?;
            ensure!(
                Path::new(&lasting).parent().is_some_and(Path::is_dir) && !path.is_dir(),
                "{flag} {} is not a file in a folder that exists",
                path.display()
            );
            words.extend([flag.to_owned(), lasting]);
        }
        for path in &self.vex.vex {
            words.extend(["--vex".to_owned(), lasting_path(path)?]);
        }
        words.extend(self.on_drift.iter().flat_map(|mode| ["--on-drift".to_owned(), mode.clone()]));
        Ok(words)
    }

    fn approve_flags(&self) -> Vec<String> {
        let signer: &[&str] =
            if self.trust.names_an_identity() { &["--keyless"] } else { &["--key", "KEY"] };
        let policy =
            self.policy.iter().flat_map(|it| ["--policy".to_owned(), it.display().to_string()]);
        signer.iter().map(|word| (*word).to_owned()).chain(policy).collect()
    }
}

/// A path that means the same to an editor, whatever its folder.
fn lasting_path(path: &Path) -> anyhow::Result<String> {
    let absolute = files::lasting_path(path)?;
    let is_lasting = !absolute.starts_with("/dev/fd") && !absolute.starts_with("/dev/stdin");
    let text = absolute.to_str().filter(|text| is_lasting && !text.contains('$'));
    let why = || {
        format!(
            "an editor cannot pass on the path {}; name a file with no $ in its path",
            path.display()
        )
    };
    text.map(str::to_owned).with_context(why)
}

fn program(own: &OwnProgram) -> anyhow::Result<String> {
    let program = lasting_path(&own.path)?;
    ensure!(
        wrapping::is_guard(&[program.as_str(), "run"]),
        "a wrapped entry is known by its program's name; rename {program} to mcpvouch"
    );
    Ok(program)
}
