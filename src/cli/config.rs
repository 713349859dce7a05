//! `config init` and `config validate`.

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{
    console,
    settings::{self, Config},
};
use crate::{
    base::{files, words},
    workflow::outputs::create_folder,
};

pub(super) const STARTER: &str = r#"# mcpvouch's configuration. A setting is the name of a flag, as in `mcpvouch check --help`.
# A flag beats the profile, which beats the defaults. Paths are relative to this file.
version = 1

[defaults]
# timeout = "30s"
"#;

pub(super) const SAMPLE_PROFILES: &str = r#"
# A server at a URL: mcpvouch check --profile docs
# [profiles.docs]
# endpoint = "https://mcp.example/mcp"
# [profiles.docs.settings]
# token-env = "DOCS_TOKEN"

# A server that a command starts: mcpvouch check --profile files
# [profiles.files]
# command = ["node", "server.js"]
# [profiles.files.settings]
# stdio-env = ["FILES_API_KEY"]
# deny = ["slow_tool"]
"#;

const JSON_STARTER: &str = "{\n  \"version\": 1,\n  \"defaults\": {},\n  \"profiles\": {}\n}\n";

/// Write or check the configuration file
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mcpvouch config init\n  mcpvouch config validate mcpvouch.toml"
)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write a commented starter file; an existing one is never replaced
    #[command(after_help = "Examples:\n  mcpvouch config init\n  mcpvouch config init team.toml")]
    Init {
        /// Where to write it [default: --config, else the user's configuration folder]
        file: Option<PathBuf>,
    },
    /// Check every key and value, and contact nothing
    #[command(
        after_help = "Examples:\n  mcpvouch config validate\n  mcpvouch config validate team.toml"
    )]
    Validate {
        /// The file [default: --config, else the one in the user's configuration folder]
        file: Option<PathBuf>,
    },
}

pub(super) fn run(args: Args, named: Option<&Path>) -> anyhow::Result<()> {
    let (Action::Init { file } | Action::Validate { file }) = &args.action;
    let path = file.as_deref().or(named).map(Path::to_owned).or_else(settings::usual_path);
    let path = path.context("this user has no configuration folder; name a file")?;
    let name = path.display();
    console::print(match args.action {
        Action::Init { .. } if path == *"-" => [STARTER, SAMPLE_PROFILES].concat(),
        Action::Init { .. } => {
            anyhow::ensure!(
                !path.exists(),
                "{name} exists, and is left as it is; edit it, or name another file"
            );
            path.parent().map(create_folder).transpose()?;
            let toml = [STARTER, SAMPLE_PROFILES].concat();
            let starter = if settings::is_json(&path) { JSON_STARTER } else { &toml };
            files::create(&path, starter.as_bytes(), files::Access::OwnerOnly)?;
            format!("Wrote {name}. Add a profile, then run `mcpvouch check --profile NAME`.\n")
        }
        Action::Validate { .. } => {
            let config = Config::load(Some(&path))?;
            config.validate().with_context(|| name.to_string())?;
            format!("{name} is valid, with {}.\n", words::count(config.profiles.len(), "profile"))
        }
    })
}
