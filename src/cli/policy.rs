use std::{io, path::PathBuf};

use jiff::Timestamp;

use super::console;
use crate::{
    base::{escape, files},
    policy::Policy,
};

/// Write a policy file to start from, or check one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mcpvouch policy init
  mcpvouch policy init --template read-only agents.toml
  mcpvouch policy validate policy.toml")]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write a commented policy; an existing file is never replaced
    #[command(after_help = "Examples:\n  mcpvouch policy init --template development")]
    Init {
        /// Where to write it, or - for standard output
        #[arg(default_value = "policy.toml")]
        file: PathBuf,
        /// The policy to start from
        #[arg(long, value_enum, value_name = "NAME", default_value = "production")]
        template: Template,
    },
    /// Check a policy and the keys that it names, and list its rules
    #[command(after_help = "Examples:\n  mcpvouch policy validate policy.toml")]
    Validate {
        /// The policy, in TOML or JSON
        #[arg(default_value = "policy.toml")]
        file: PathBuf,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Template {
    /// No critical failure, for a server that is still being written
    Development,
    /// A whole, signed run with no failure and of any age, for the servers that editors start
    Editor,
    /// A whole, recent, signed run with no failure
    Production,
    /// A signed run with only read-only tools, and no failure
    ReadOnly,
}

impl Template {
    pub(super) fn text(self) -> &'static str {
        match self {
            Self::Development => include_str!("../../policies/development.toml"),
            Self::Editor => include_str!("../../policies/editor.toml"),
            Self::Production => include_str!("../../policies/production.toml"),
            Self::ReadOnly => include_str!("../../policies/read-only.toml"),
        }
    }
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    match args.action {
        Action::Init { file, template } if file == *"-" => console::print(template.text())?,
        Action::Init { file, template } => {
            let name = file.display();
            anyhow::ensure!(
                !super::settings::is_json(&file),
                "the templates are TOML, which keeps their comments; name a .toml file"
            );
            match files::create(&file, template.text().as_bytes(), files::Access::Shared) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    anyhow::bail!("{name} already exists; remove it, or name another file")
                }
                created => created?,
            }
            tracing::info!("Wrote {name}. Edit it, then run `mcpvouch policy validate {name}`.");
        }
        Action::Validate { file } => {
            let policy = Policy::load(&file)?;
            let (warnings, rules) = (policy.lint(Timestamp::now())?, policy.describe());
            let width = rules.iter().map(|(key, _)| key.len()).max().unwrap_or_default();
            let line = |(key, asked): &(&str, String)| {
                format!("  {key:<width$}  {}\n", escape::line(asked))
            };
            let rules: String = rules.iter().map(line).collect();
            console::print(format!("{} is valid.\n{rules}", file.display()))?;
            warnings.iter().for_each(super::hints::warn);
        }
    }
    Ok(())
}
