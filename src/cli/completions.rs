use super::{Cli, console};

/// Print a script that lets a shell complete commands and flags
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch completions bash > ~/.local/share/bash-completion/completions/mcpvouch
  mcpvouch completions fish > ~/.config/fish/completions/mcpvouch.fish")]
pub(super) struct Args {
    /// The shell to write it for
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::described(), env!("CARGO_PKG_NAME"), &mut script);
    console::print(String::from_utf8(script)?)
}
