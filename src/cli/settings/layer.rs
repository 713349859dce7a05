//! One source of settings, in the form of flags, so that clap alone decides what a value means.

use std::{collections::BTreeMap, ffi::OsString, path::Path};

use anyhow::{anyhow, bail};
use clap::{Arg, ArgAction, ArgMatches, Command, CommandFactory, ValueHint, parser::ValueSource};
use serde_json::{Map, Value};

use crate::{
    base::{escape, words},
    cli::Cli,
};

/// The commands that read the configuration. `verify` is not among them, on purpose.
pub(super) const COMMANDS: &[&str] =
    &["check", "connect", "tools", "call", "login", "logout", "watch", "fleet"];
const NOT_SETTINGS: &[&str] = &["config", "profile", "stdio", "help", "all", "json"];

/// Flags by their long name.
pub(super) struct Flags(BTreeMap<String, Arg>);

impl Flags {
    pub(super) fn of_all_commands() -> Self {
        let cli = Cli::command();
        let commands =
            COMMANDS.iter().rev().filter_map(|name| cli.find_subcommand(name)).chain([&cli]);
        let flags = commands
            .flat_map(Command::get_arguments)
            .filter_map(|arg| Some((arg.get_long()?.to_owned(), arg.clone())));
        Self(flags.filter(|(name, _)| !NOT_SETTINGS.contains(&name.as_str())).collect())
    }

    /// `startup_timeout` and `Startup-Timeout` name the same flag.
    pub(super) fn find(&self, key: &str) -> Option<(&String, &Arg)> {
        self.0.get_key_value(&key.to_ascii_lowercase().replace('_', "-"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Setting {
    Switch(bool),
    Values(Vec<OsString>),
}

#[derive(Clone, Default)]
pub(super) struct Layer(pub(super) BTreeMap<String, Setting>);

impl Layer {
    /// Relative paths are taken from `folder`, the file's own.
    pub(super) fn of_table(
        table: &Map<String, Value>,
        flags: &Flags,
        folder: &Path,
    ) -> anyhow::Result<Self> {
        let mut layer = Self::default();
        for (key, value) in table {
            let (name, arg) = flags.find(key).ok_or_else(|| {
                let nearest = words::nearest(key, flags.0.keys().map(String::as_str));
                let hint = nearest.map_or_else(
                    || "`mcpvouch check --help` lists them".to_owned(),
                    |name| format!("did you mean {name}?"),
                );
                anyhow!("{} names no flag; {hint}", escape::quote(key))
            })?;
            if name == "approve" {
                bail!(
                    "approve cannot be a setting, since no drift would ever be reported; pass --approve when you mean it"
                );
            }
            if layer.0.insert(name.clone(), setting(name, arg, value, folder)?).is_some() {
                bail!("{name} is set twice");
            }
        }
        Ok(layer)
    }

    /// The flags that the user typed, or set through their variables.
    pub(super) fn of_command_line(command: &Command, matches: &ArgMatches) -> Self {
        let given = command.get_arguments().filter_map(|arg| {
            let (name, id) = (arg.get_long()?, arg.get_id().as_str());
            matches.value_source(id).filter(|source| *source != ValueSource::DefaultValue)?;
            let values = matches.get_raw(id)?.map(OsString::from).collect();
            Some((
                name.to_owned(),
                if is_switch(arg) { Setting::Switch(true) } else { Setting::Values(values) },
            ))
        });
        Self(given.collect())
    }
}

impl Setting {
    pub(super) fn words(&self, name: &str) -> Vec<OsString> {
        match self {
            Self::Switch(on) => on.then(|| format!("--{name}").into()).into_iter().collect(),
            Self::Values(values) => values
                .iter()
                .map(|value| {
                    [OsString::from(format!("--{name}=")), value.clone()].into_iter().collect()
                })
                .collect(),
        }
    }
}

fn is_switch(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::SetTrue | ArgAction::Count)
}

fn setting(name: &str, arg: &Arg, value: &Value, folder: &Path) -> anyhow::Result<Setting> {
    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let takes_many = matches!(arg.get_action(), ArgAction::Append);
    let texts: Vec<String> = match value {
        Value::Bool(on) if is_switch(arg) => return Ok(Setting::Switch(*on)),
        _ if is_switch(arg) => bail!("{name} must be true or false, without quotes"),
        Value::String(_) | Value::Number(_) => vec![text(value)],
        Value::Array(items)
            if takes_many && items.iter().all(|item| item.is_string() || item.is_number()) =>
        {
            items.iter().map(text).collect()
        }
        _ if takes_many => {
            bail!("{name} must be a list of values, each as it would follow --{name}")
        }
        _ => bail!("{name} must be one value, as it would follow --{name}"),
    };
    let is_path = matches!(
        arg.get_value_hint(),
        ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath
    );
    let located = |text: String| match text.strip_prefix("~/").zip(dirs::home_dir()) {
        _ if !is_path || text.contains("://") || text.contains("@sha256:") => text.into(),
        Some((below_home, home)) => home.join(below_home).into(),
        None => folder.join(text).into(),
    };
    Ok(Setting::Values(texts.into_iter().map(located).collect()))
}
