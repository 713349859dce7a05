//! `init`: a starter configuration and policy for this folder.

use std::path::Path;

use anyhow::{bail, ensure};

use super::{config, console, doctor, policy::Template};
use crate::{
    base::{
        files::{self, Access},
        words,
    },
    profiles::{
        choose,
        draft::Draft,
        editors::{self, SettingsFolders},
    },
};

const CONFIG_FILE: &str = "mcpvouch.toml";
const POLICY_FILE: &str = "policy.toml";

/// Write a starter mcpvouch.toml and policy.toml here, replacing neither
#[derive(clap::Args)]
#[command(after_help = "Profiles name the variables that a server needs. No secret is copied.

Examples:
  mcpvouch init
  mcpvouch init --from-discovered github
  mcpvouch init --from-discovered cursor/github
  mcpvouch init --all")]
pub(super) struct Args {
    /// Make a profile of this server from `doctor`: NAME, CLIENT/NAME or CLIENT/SCOPE/NAME
    #[arg(long, value_name = "NAME")]
    from_discovered: Vec<String>,
    /// Make a profile of every enabled server that `doctor` finds
    #[arg(long, conflicts_with = "from_discovered")]
    all: bool,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let drafts =
        if args.all || !args.from_discovered.is_empty() { discovered(&args)? } else { Vec::new() };
    let profiles: String = drafts.iter().map(|draft| format!("\n{draft}")).collect();
    if Path::new(CONFIG_FILE).symlink_metadata().is_ok() {
        console::print(&profiles)?;
        let hint = if drafts.is_empty() {
            "edit it, or remove it first"
        } else {
            "paste in the profiles that were just printed"
        };
        bail!("{CONFIG_FILE} exists, and is left as it is; {hint}");
    }
    let profiles = if drafts.is_empty() { config::SAMPLE_PROFILES } else { &profiles };
    let starter = format!("{}policy = \"{POLICY_FILE}\"\n{profiles}", config::STARTER);
    let create =
        |name: &str, text: &str| files::create(Path::new(name), text.as_bytes(), Access::Shared);
    let policy = if Path::new(POLICY_FILE).symlink_metadata().is_ok() {
        "Kept the existing"
    } else {
        create(POLICY_FILE, Template::Development.text())?;
        "Wrote"
    };
    create(CONFIG_FILE, &starter)?;
    for draft in drafts.iter().filter(|draft| draft.lost_a_secret()) {
        tracing::warn!(
            "what looked like a secret was left out of the target of {}; see its comment",
            draft.name
        );
    }
    for draft in drafts.iter().filter(|draft| draft.is_unpinned()) {
        tracing::warn!("the code that {} starts is unpinned; see its comment", draft.name);
    }
    let export = "Read it, export the variables that it names, then run:";
    let config = format!("--config {CONFIG_FILE}");
    let next = match &drafts[..] {
        [] => format!(
            "Add a profile to {CONFIG_FILE}, then run:\n  mcpvouch check {config} --profile NAME"
        ),
        [draft] => format!("{export}\n  mcpvouch check {config} --profile {}", draft.name),
        _ => format!("{export}\n  mcpvouch fleet {config}"),
    };
    let count = words::count(drafts.len(), "profile");
    console::print(format!("{policy} {POLICY_FILE}.\nWrote {CONFIG_FILE}, with {count}.\n{next}\n"))
}

fn discovered(args: &Args) -> anyhow::Result<Vec<Draft>> {
    let places = SettingsFolders::here()?;
    let survey = editors::find_servers(&places);
    doctor::warn_of_problems(&survey.problems);
    ensure!(
        !survey.servers.is_empty(),
        "`mcpvouch doctor` finds no server here; run `mcpvouch init` and add a profile by hand"
    );
    choose::drafts(&survey.servers, &args.from_discovered, &places)
}
