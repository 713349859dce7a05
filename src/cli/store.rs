use std::time::Duration;

use serde_json::json;

use super::console;
use crate::{
    base::{escape, words},
    store::{Store, Stored},
};

/// List or remove the packages that are installed in the store
#[derive(clap::Args)]
#[command(after_help = "\
The store is the folder in MCPVOUCH_STORE, or else one in the user's cache.

Examples:
  mcpvouch store list
  mcpvouch store prune --unused-for 30d")]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
    /// The format
    #[arg(long, global = true, value_enum, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each installed package, its size and when it was last used
    #[command(after_help = "Examples:\n  mcpvouch store list --output json")]
    List,
    /// Remove every package that is not in use, with any data that it wrote beside its code
    #[command(after_help = "Examples:\n  mcpvouch store prune --unused-for 30d")]
    Prune {
        /// Keep those that were used within this time, such as 30d
        #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
        unused_for: Option<Duration>,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let store = Store::usual()?;
    let (stored, verb) = match args.action {
        Action::List => (store.list()?, "The store holds"),
        Action::Prune { unused_for } => (store.prune(unused_for.unwrap_or_default())?, "Removed"),
    };
    match args.output {
        Format::Json => {
            console::print_json(&json!({"packages": Vec::from_iter(stored.iter().map(object))}))
        }
        Format::Text => {
            let lines: String = stored.iter().map(line).collect();
            let count = words::count(stored.len(), "package");
            let total = size(stored.iter().map(|it| it.bytes).sum());
            console::print(format!("{lines}{verb} {count}, {total}.\n"))
        }
    }
}

fn object(stored: &Stored) -> serde_json::Value {
    json!({
        "package": stored.lock.as_ref().map(|it| it.spec().to_string()),
        "lockDigest": stored.lock.as_ref().map(|it| it.digest()),
        "folder": stored.folder.to_string_lossy(),
        "bytes": stored.bytes,
        "usedAt": stored.used_at,
        "inUse": stored.in_use,
    })
}

fn line(stored: &Stored) -> String {
    let name = stored.lock.as_ref().map_or("(damaged)".to_owned(), |it| it.spec().to_string());
    let used = match stored.in_use {
        true => "in use".to_owned(),
        false => format!("last used {}", stored.used_at.strftime("%F")),
    };
    let (name, folder) = (escape::line(&name), stored.folder.display());
    format!("{name}  {}, {used}\n  {folder}\n", size(stored.bytes))
}

fn size(bytes: u64) -> String {
    words::size(bytes.try_into().unwrap_or(usize::MAX))
}
