//! Every command and flag of the release is still accepted.
//!
//! Words are parsed in order, so `--help` at the end exits 0 only if all before it was understood,
//! and nothing runs.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::{GOOD_SERVER, assert_keeps, run, stored, with_stored_files};
use crate::support::Workspace;

#[derive(Deserialize)]
pub(super) struct CommandLine {
    pub(super) global: BTreeMap<String, Flag>,
    pub(super) commands: BTreeMap<String, Command>,
}

#[derive(Deserialize)]
pub(super) struct Command {
    arguments: Vec<String>,
    pub(super) flags: BTreeMap<String, Flag>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Flag {
    short: Option<String>,
    /// Every possible value and alias, or else typical values. A switch has none.
    pub(super) values: Vec<String>,
    pub(super) repeats: bool,
}

impl CommandLine {
    pub(super) fn released() -> Self {
        serde_json::from_slice(&stored("command-line.json")).unwrap()
    }
}

impl Flag {
    /// The ways to write it.
    fn spellings(&self, name: &str) -> Vec<Vec<String>> {
        let mut spellings: Vec<Vec<String>> = match self.values.first() {
            None => vec![vec![name.into()]],
            Some(first) => vec![vec![format!("{name}={first}")]],
        };
        spellings.extend(self.values.iter().map(|value| vec![name.into(), value.clone()]));
        spellings.extend(self.short.iter().map(|short| vec![short.clone()]));
        if self.repeats {
            spellings.push([spellings[0].clone(), spellings[0].clone()].concat());
        }
        spellings
    }
}

#[test]
fn every_command_takes_its_arguments_and_every_spelling_of_its_flags() {
    let (released, workspace) = (CommandLine::released(), Workspace::new());
    workspace.write("empty.toml", "");
    for (name, command) in &released.commands {
        let flags = command.flags.iter().chain(&released.global);
        let flags: Vec<_> = flags.map(|(name, flag)| flag.spellings(name)).collect();
        // One process tries a spelling of each flag: conflicts are not looked for before `--help`.
        for round in 0..flags.iter().map(Vec::len).max().unwrap() {
            let mut words: Vec<&str> = name.split(' ').collect();
            words.extend(command.arguments.iter().map(String::as_str));
            words.extend(flags.iter().filter_map(|it| it.get(round)).flatten().map(String::as_str));
            words.push("--help");
            let ran = workspace.run(&words);
            assert_eq!(ran.code, Some(0), "{}\n{}", words.join(" "), ran.stderr);
        }
    }
}

#[test]
fn help_does_not_hide_a_word_that_is_not_understood() {
    let workspace = Workspace::new();
    for line in [
        "no-such-command",
        "check --no-such-flag",
        "check --output no-such-format",
        "check --sandbox=yes",
        "check --seed",
        "check --seed 1 --seed 1",
        "diff a b c",
    ] {
        run(&workspace, &format!("{line} --help")).exits(1);
    }
}

#[test]
fn global_flags_help_and_version_may_come_first() {
    let workspace = Workspace::new();
    workspace.write("empty.toml", "");
    for line in [
        "--config empty.toml --log-level warn --log-format json --no-color version",
        "-h",
        "--help",
        "-V",
        "--version",
        "help",
        "help policy init",
        "check -h",
    ] {
        assert!(!run(&workspace, line).exits(0).stdout.is_empty(), "{line}");
    }
    for shell in ["bash", "elvish", "fish", "powershell", "zsh", "BASH"] {
        run(&workspace, &format!("completions {shell}")).exits(0).says("verify-artifact");
    }
}

#[test]
fn a_plan_has_the_same_defaults() {
    let line = format!("check --output json -- {GOOD_SERVER}");
    let report = run(&with_stored_files(), &line).exits(0).json();
    let released = json!({
        "phases": [
            "net", "discovery", "auth", "handshake", "protocol", "catalog", "execution",
            "performance", "resilience",
        ],
        "skip_era_check": false,
        "pacing": {
            "rps": 0.0, "timeout_ms": 30_000, "startup_timeout_ms": 120_000, "deadline_ms": 600_000,
            "samples": 5, "concurrency": 4, "max_resources": 25, "max_prompts": 25,
        },
        "tools": {"only": [], "deny": [], "fill_optional": false, "seed": 1, "invent_args": true},
        "permissions": {
            "allow_mutations": false, "allow_destructive": false, "allow_load": false,
            "picked_tools": [], "insecure_allow_http_auth": false,
            "insecure_allow_private_hosts": false, "allow_resource_mismatch": false,
        },
        "credentials": {"mode": "none", "given": [], "pinned_endpoints": false},
        "environment": [],
        "containment": {
            "sandbox": false, "shared_paths": [], "watch_egress": false, "allow_egress": [],
            "fault_upstream": false,
        },
    });
    assert_keeps(&report["plan"], &released, "plan");
    assert_eq!(report["plan"]["tools"]["arguments"], json!({}));
    assert!(report["plan"]["protocol_version"].is_null());
}

#[test]
fn files_have_the_same_default_names() {
    let workspace = Workspace::new();
    run(&workspace, "keygen").exits(0);
    run(&workspace, "policy init").exits(0);
    run(&workspace, "policy validate").exits(0).says("max_age");
    for name in ["mcpvouch.key", "mcpvouch.pub", "policy.toml"] {
        assert!(workspace.path(name).exists(), "{name}");
    }
}
