//! The command line: a file for each subcommand, which parses, calls one workflow and prints.

mod approve;
mod attest;
mod badge;
mod call;
mod check;
mod completions;
mod config;
mod demo;
mod diff;
mod discover;
mod doctor;
mod doctor_check;
mod explain;
mod flags;
mod fleet;
pub(crate) mod groups;
pub(crate) mod hints;
mod init;
mod keygen;
mod keys;
mod login;
pub(crate) mod man;
mod overlap;
mod policy;
mod reporter;
mod run;
mod runtime;
mod sbom;
mod serve;
pub(crate) mod settings;
mod show;
mod sign;
mod store;
mod tools;
mod trusted_root;
mod usage;
mod verify;
mod verify_artifact;
mod version;
mod watch;
mod wrap;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser};
use flags::{LoggingFlags, TargetFlags};
use settings::Configured;

use crate::{terminal::console, workflow::Answer};

/// Trust an MCP server on evidence: approve a package, guard an editor, gate an image
#[derive(Parser)]
#[command(name = "mcpvouch", version, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The configuration file [default: mcpvouch/config.toml in the user's configuration folder]
    #[arg(long, global = true, value_name = "FILE")]
    #[arg(env = "MCPVOUCH_CONFIG", hide_env_values = true)]
    config: Option<PathBuf>,
    #[command(flatten)]
    logging: LoggingFlags,
}

// `defer` builds flags only for the subcommand that runs, to start faster: docs/performance.md.
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[allow(clippy::large_enum_variant, reason = "one value exists, briefly")]
enum Command {
    Demo(demo::Args),
    Approve(approve::Args),
    Run(run::Args),
    Check(check::Args),
    Connect(tools::ConnectArgs),
    Tools(tools::Args),
    Call(call::Args),
    Login(login::Args),
    Logout(login::LogoutArgs),
    Attest(attest::Args),
    Keygen(keygen::Args),
    Sign(sign::Args),
    Verify(verify::Args),
    Show(show::Args),
    VerifyArtifact(verify_artifact::Args),
    TrustedRoot(trusted_root::Args),
    Diff(diff::Args),
    Sbom(sbom::Args),
    Watch(watch::Args),
    Overlap(overlap::Args),
    Fleet(fleet::Args),
    Doctor(doctor::Args),
    Wrap(wrap::Args),
    Unwrap(wrap::UnwrapArgs),
    Discover(discover::Args),
    Init(init::Args),
    Explain(explain::Args),
    Badge(badge::Args),
    Serve(serve::Args),
    Store(store::Args),
    Config(config::Args),
    Policy(policy::Args),
    Completions(completions::Args),
    Man(man::Args),
    Version(version::Args),
}

impl Cli {
    /// With the flags of every subcommand built, as help and completions need.
    pub(crate) fn described() -> clap::Command {
        let mut command = Self::command();
        command.build();
        let template = groups::help_template(&command);
        command.help_template(template)
    }

    fn parse_words(words: &[OsString]) -> Result<Self, clap::Error> {
        Self::try_parse_from(words)
            .or_else(|_| Self::from_arg_matches(&Self::described().try_get_matches_from(words)?))
    }

    /// The server that is named, for a command that reads the configuration file. `verify` and
    /// `run` do not, so that nothing there can loosen a gate.
    fn configured_target(&self) -> Option<TargetFlags> {
        Some(match &self.command {
            Command::Approve(args) => args.run.target.clone(),
            Command::Check(args) => args.run.target.clone(),
            Command::Connect(args) => args.target.clone(),
            Command::Tools(args) => args.target.clone(),
            Command::Watch(args) => args.target.clone(),
            Command::Call(args) => args.target_and_tool().0,
            Command::Login(login::Args { server, .. })
            | Command::Logout(login::LogoutArgs { server }) => server.target(),
            Command::Fleet(_) => TargetFlags::default(),
            _ => return None,
        })
    }

    /// A command that gives no answer of its own says yes unless it fails.
    fn run(self, configured: Configured) -> anyhow::Result<Answer> {
        match self.command {
            Command::Demo(args) => demo::run(args)?,
            Command::Approve(args) => return approve::run(args, configured),
            Command::Run(args) => return run::run(args),
            Command::Check(args) => return check::run(args, configured),
            Command::Connect(args) => return tools::connect(args, configured),
            Command::Tools(args) => return tools::run(args, configured),
            Command::Call(args) => return call::run(args, configured),
            Command::Login(args) => login::run(args, configured)?,
            Command::Logout(args) => login::log_out(args, configured)?,
            Command::Attest(args) => attest::run(args)?,
            Command::Keygen(args) => keygen::run(args)?,
            Command::Sign(args) => sign::run(args)?,
            Command::Verify(args) => return verify::run(args),
            Command::Show(args) => show::run(args)?,
            Command::VerifyArtifact(args) => verify_artifact::run(args)?,
            Command::TrustedRoot(args) => trusted_root::run(args)?,
            Command::Diff(args) => return diff::run(args),
            Command::Sbom(args) => sbom::run(args)?,
            Command::Watch(args) => return watch::run(args, configured),
            Command::Overlap(args) => return overlap::run(args),
            Command::Fleet(args) => return fleet::run(args, configured),
            Command::Doctor(args) => return doctor::run(args),
            Command::Wrap(args) => return wrap::run(args),
            Command::Unwrap(args) => return wrap::unwrap(args),
            Command::Discover(args) => discover::run(args)?,
            Command::Init(args) => init::run(args)?,
            Command::Explain(args) => return explain::run(args),
            Command::Badge(args) => badge::run(args)?,
            Command::Serve(args) => serve::run(args)?,
            Command::Store(args) => store::run(args)?,
            Command::Config(args) => config::run(args, self.config.as_deref())?,
            Command::Policy(args) => policy::run(args)?,
            Command::Completions(args) => completions::run(args)?,
            Command::Man(args) => man::run(args)?,
            Command::Version(args) => version::run(args)?,
        }
        Ok(Answer::Yes)
    }
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    #[cfg(target_os = "linux")]
    if let Err(error) = crate::client::egress::handover::enter_if_asked(&words) {
        LoggingFlags::default().install();
        tracing::error!("{error}");
        return ExitCode::FAILURE;
    }
    let cli = match Cli::parse_words(&words) {
        Ok(cli) => cli,
        Err(mut error) => {
            usage::improve(&mut error, &words);
            usage::print(&error);
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    let load = |target| Configured::load(cli.config.as_deref(), target);
    let configured = cli.configured_target().map_or_else(|| Ok(Configured::default()), load);
    let logging = configured.as_ref().map(|it| it.merge(cli.logging.clone(), |file| &file.logging));
    logging.unwrap_or_else(|_| cli.logging.clone()).install();
    let answer = configured.and_then(|configured| cli.run(configured)).unwrap_or_else(|error| {
        tracing::error!("{}", hints::describe(&error));
        hints::answer(&error)
    });
    ExitCode::from(answer as u8)
}
