use std::path::PathBuf;

use anyhow::Context;
use clap::{Command, CommandFactory};
use clap_mangen::Man;

use super::{Cli, console};
use crate::{
    base::{escape, files, words},
    workflow::outputs::create_folder,
};

/// Print a manual page, or write all of them into a folder
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch man check | man -l -
  mcpvouch man --dir ~/.local/share/man/man1")]
pub(super) struct Args {
    /// The command whose page to print, such as `check` or `policy init` [default: the overview]
    command: Vec<String>,
    /// Write every page into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    dir: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let root = root();
    if let Some(dir) = args.dir {
        create_folder(&dir)?;
        let commands = with_descendants(&root);
        for command in &commands {
            let name = command.get_display_name().unwrap_or(command.get_name());
            files::write(&dir.join(format!("{name}.1")), &page(command)?, files::Access::Shared)?;
        }
        tracing::info!("wrote {} into {}", words::count(commands.len(), "page"), dir.display());
        return Ok(());
    }
    let command = args.command.iter().try_fold(&root, |command, name| {
        command.find_subcommand(name).with_context(|| {
            format!("there is no command {}; `mcpvouch --help` lists them", escape::quote(name))
        })
    })?;
    console::print(String::from_utf8(page(command)?)?)
}

pub(crate) fn root() -> Command {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    root
}

pub(crate) fn with_descendants(command: &Command) -> Vec<&Command> {
    let shown = command.get_subcommands().filter(|command| !command.is_hide_set());
    [command].into_iter().chain(shown.flat_map(with_descendants)).collect()
}

fn page(command: &Command) -> std::io::Result<Vec<u8>> {
    // The generator would title the examples "EXTRA" and run their lines together.
    let bare = command.clone().after_help(None);
    let mut roff = Vec::new();
    let source = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"));
    Man::new(bare).source(source).render(&mut roff)?;
    if let Some(examples) = examples(command) {
        let escaped = examples.replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq");
        let lines: String = escaped.lines().map(|line| format!("\\&{line}\n")).collect();
        roff.extend(format!(".SH EXAMPLES\n.nf\n{lines}.fi\n").bytes());
    }
    Ok(roff)
}

/// What a command's help says after its flags, without the heading and the indent.
pub(crate) fn examples(command: &Command) -> Option<String> {
    let help = command.get_after_help()?.to_string();
    let lines = help.lines().filter(|line| *line != "Examples:");
    Some(lines.map(|line| line.strip_prefix("  ").unwrap_or(line)).collect::<Vec<_>>().join("\n"))
}
