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
mod explain;
mod flags;
mod fleet;
mod init;
mod keygen;
mod logging;
mod login;
mod logout;
mod man;
mod overlap;
mod policy;
mod running;
mod sbom;
mod serve;
mod sign;
mod terminal;
mod tools;
mod verify;
mod verify_artifact;
mod version;
mod watch;

use std::process::ExitCode;

use clap::Parser;

/// Trust an MCP server on evidence: check it, sign the result, and gate a deploy on it
#[derive(Parser)]
#[command(name = "mcpvouch", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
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

impl Command {
    fn run(self) -> anyhow::Result<Answer> {
        match self {
            Self::Demo(args) => demo::run(args),
            Self::Check(args) => check::run(args),
            Self::Connect(args) => connect::run(args),
            Self::Tools(args) => tools::run(args),
            Self::Call(args) => call::run(args),
            Self::Login(args) => login::run(args),
            Self::Logout(args) => logout::run(args),
            Self::Attest(args) => attest::run(args),
            Self::Keygen(args) => keygen::run(args),
            Self::Sign(args) => sign::run(args),
            Self::Verify(args) => verify::run(args),
            Self::VerifyArtifact(args) => verify_artifact::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Sbom(args) => sbom::run(args),
            Self::Watch(args) => watch::run(args),
            Self::Overlap(args) => overlap::run(args),
            Self::Fleet(args) => fleet::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Discover(args) => discover::run(args),
            Self::Init(args) => init::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Badge(args) => badge::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Config(args) => config::run(args),
            Self::Policy(args) => policy::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
            Self::Version(args) => version::run(args),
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
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) => {
            _ = usage.print();
            return ExitCode::from(u8::from(usage.use_stderr()));
        }
    };
    cli.logging.install();
    let answer = cli.command.run().unwrap_or_else(|error| {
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
