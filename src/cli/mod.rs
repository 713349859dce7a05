//! The command line: a file for each subcommand, which parses, calls and prints.

mod attest;
mod badge;
mod call;
mod check;
mod completions;
mod config;
mod connect;
mod console;
mod demo;
mod diff;
mod discover;
mod doctor;
#[cfg(test)]
mod documented;
mod explain;
pub(crate) mod flags;
mod fleet;
mod init;
mod keygen;
mod keys;
mod logging;
mod login;
mod logout;
mod man;
mod overlap;
mod policy;
mod running;
mod sbom;
mod serve;
pub(crate) mod settings;
mod sign;
mod table;
mod terminal;
mod tools;
mod tools_all;
mod usage;
mod verify;
mod verify_artifact;
mod version;
mod watch;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use clap::{Args, FromArgMatches, Parser};
use settings::Settings;

/// Trust an MCP server on evidence: check it, sign the result, and gate a deploy on it
#[derive(Parser)]
#[command(name = "mcpvouch", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalFlags,
}

#[derive(clap::Args)]
struct GlobalFlags {
    /// The configuration file [default: mcpvouch/config.toml in the user's configuration folder]
    #[arg(
        long,
        global = true,
        env = "MCPVOUCH_CONFIG",
        hide_env_values = true,
        value_name = "FILE"
    )]
    config: Option<PathBuf>,
    #[command(flatten)]
    logging: logging::LoggingFlags,
}

#[derive(clap::Subcommand)]
#[allow(clippy::large_enum_variant, reason = "one value exists, briefly")]
enum Command {
    Demo(demo::Args),
    Check(check::Args),
    Connect(connect::Args),
    Tools(tools::Args),
    Call(call::Args),
    Login(login::Args),
    Logout(logout::Args),
    Attest(attest::Args),
    Keygen(keygen::Args),
    Sign(sign::Args),
    Verify(verify::Args),
    VerifyArtifact(verify_artifact::Args),
    Diff(diff::Args),
    Sbom(sbom::Args),
    Watch(watch::Args),
    Overlap(overlap::Args),
    Fleet(fleet::Args),
    Doctor(doctor::Args),
    Discover(discover::Args),
    Init(init::Args),
    Explain(explain::Args),
    Badge(badge::Args),
    Serve(serve::Args),
    Config(config::Args),
    Policy(policy::Args),
    Completions(completions::Args),
    Man(man::Args),
    Version(version::Args),
}

impl Cli {
    /// Describing every subcommand to clap takes a fifth of a verification's time, so the quickest
    /// commands are parsed alone. Help and errors are left to the whole parser.
    fn parse_quickly(words: &[OsString]) -> Option<Self> {
        let alone = match words.get(1)?.to_str()? {
            "verify" => verify::Args::augment_args(clap::Command::new("verify")),
            "verify-artifact" => {
                verify_artifact::Args::augment_args(clap::Command::new("verify-artifact"))
            }
            "sbom" => sbom::Args::augment_args(clap::Command::new("sbom")),
            _ => return None,
        };
        let parser = GlobalFlags::augment_args(clap::Command::new("mcpvouch")).subcommand(alone);
        Self::from_arg_matches(&parser.try_get_matches_from(words).ok()?).ok()
    }

    fn run(self, settings: &Settings) -> anyhow::Result<Answer> {
        match self.command {
            Command::Demo(args) => demo::run(args),
            Command::Check(args) => check::run(args),
            Command::Connect(args) => connect::run(args),
            Command::Tools(args) if args.all => tools_all::run(args.wants_json(), settings),
            Command::Tools(args) => tools::run(args),
            Command::Call(args) => call::run(args),
            Command::Login(args) => login::run(args),
            Command::Logout(args) => logout::run(args),
            Command::Attest(args) => attest::run(args),
            Command::Keygen(args) => keygen::run(args),
            Command::Sign(args) => sign::run(args),
            Command::Verify(args) => verify::run(args),
            Command::VerifyArtifact(args) => verify_artifact::run(args),
            Command::Diff(args) => diff::run(args),
            Command::Sbom(args) => sbom::run(args),
            Command::Watch(args) => watch::run(args),
            Command::Overlap(args) => overlap::run(args),
            Command::Fleet(args) => fleet::run(args, settings),
            Command::Doctor(args) => doctor::run(args),
            Command::Discover(args) => discover::run(args),
            Command::Init(args) => init::run(args),
            Command::Explain(args) => explain::run(args),
            Command::Badge(args) => badge::run(args),
            Command::Serve(args) => serve::run(args),
            Command::Config(args) => config::run(args, self.global.config.as_deref()),
            Command::Policy(args) => policy::run(args),
            Command::Completions(args) => completions::run(args),
            Command::Man(args) => man::run(args),
            Command::Version(args) => version::run(args),
        }
    }
}

/// How a command ended. "No" is an answer, so it is never an `Err`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Yes = 0,
    /// The command has already said why it has no answer.
    None = 1,
    No = 2,
}

impl Answer {
    fn yes_if(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let mut words: Vec<_> = std::env::args_os().collect();
    let typed = words.len();
    let settings = Settings::apply(&mut words);
    let cli = match Cli::parse_quickly(&words).map_or_else(|| Cli::try_parse_from(&words), Ok) {
        Ok(cli) => cli,
        Err(mut error) => {
            usage::improve(&mut error, &words, words.len() > typed);
            _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    cli.global.logging.install();
    let answer = settings.and_then(|settings| cli.run(&settings)).unwrap_or_else(|error| {
        tracing::error!("{error:#}");
        Answer::None
    });
    ExitCode::from(answer as u8)
}

/// Only the commands that need the network pay for starting a runtime.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A name lookup that is still blocking must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
