//! One table of the configuration file. Each value is read by the parser of its flag, so that it
//! means what it would on the command line.

use std::{collections::BTreeMap, ffi::OsString, path::Path};

use anyhow::{anyhow, bail, ensure};
use clap::{Arg, ArgAction, Command, CommandFactory, FromArgMatches, ValueHint};
use serde_json::{Map, Value};

use super::Settings;
use crate::base::{escape, folders, words};

pub(super) fn parser() -> Command {
    Settings::command()
}

/// `startup_timeout` and `Startup-Timeout` name the same flag.
pub(super) fn find<'p>(parser: &'p Command, key: &str) -> Option<&'p Arg> {
    let name = key.to_ascii_lowercase().replace('_', "-");
    parser.get_arguments().find(|flag| flag.get_long() == Some(&name))
}

/// Each key with its `--key=value` words. One that is `false` or `[]` has none.
#[derive(Default)]
pub(super) struct Table(BTreeMap<String, Vec<OsString>>);

impl Table {
    /// Relative paths are taken from `folder`, the file's own.
    pub(super) fn new(
        members: &Map<String, Value>,
        parser: &Command,
        folder: &Path,
    ) -> anyhow::Result<Self> {
        let mut table = Self::default();
        for (key, value) in members {
            ensure!(
                !["approve", "approve-reviewed"].contains(&&*key.to_lowercase().replace('_', "-")),
                "{key} cannot be a setting, since no drift would ever be reported; pass --{key} when you mean it"
            );
            let flag = find(parser, key).ok_or_else(|| {
                let hint = words::nearest(key, parser.get_arguments().filter_map(Arg::get_long))
                    .map(|name| format!("did you mean {name}?"));
                let hint = hint.as_deref().unwrap_or("`mcpvouch check --help` lists them");
                anyhow!("{} names no flag; {hint}", escape::quote(key))
            })?;
            let name = flag.get_long().unwrap_or_default();
            let earlier = table.0.insert(name.to_owned(), as_words(name, flag, value, folder)?);
            ensure!(earlier.is_none(), "{name} is set twice");
        }
        Ok(table)
    }

    /// Its settings, without any key that `stronger` also sets, even to `false` or `[]`.
    pub(super) fn parse(
        &self,
        stronger: Option<&Self>,
        parser: &mut Command,
    ) -> anyhow::Result<Settings> {
        let is_hidden = |key: &String| stronger.is_some_and(|table| table.0.contains_key(key));
        let words = self.0.iter().filter(|(key, _)| !is_hidden(key)).flat_map(|(_, words)| words);
        let matches = parser.try_get_matches_from_mut(words);
        matches.and_then(|matches| Settings::from_arg_matches(&matches)).map_err(|mut error| {
            crate::cli::usage::mask_auth_value(&mut error);
            // The paragraphs after the first are advice about a command line.
            let text = error.to_string();
            let first = text.trim_start_matches("error: ").split("\n\n").next();
            anyhow!("{}", first.unwrap_or_default().trim())
        })
    }
}

fn as_words(name: &str, flag: &Arg, value: &Value, folder: &Path) -> anyhow::Result<Vec<OsString>> {
    let is_scalar = |value: &Value| value.is_string() || value.is_number();
    let values = match (flag.get_action(), value) {
        (ArgAction::SetTrue, Value::Bool(on)) => {
            return Ok(Vec::from_iter(on.then(|| format!("--{name}").into())));
        }
        (ArgAction::SetTrue, _) => bail!("{name} must be true or false, without quotes"),
        (_, one) if is_scalar(one) => std::slice::from_ref(one),
        (ArgAction::Append, Value::Array(items)) if items.iter().all(is_scalar) => items,
        (ArgAction::Append, _) => {
            bail!("{name} must be a list of values, each as it would follow --{name}")
        }
        _ => bail!("{name} must be one value, as it would follow --{name}"),
    };
    let is_path = flag.get_value_hint() == ValueHint::AnyPath;
    let word = |value: &Value| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let located: OsString = match text.strip_prefix("~/").zip(folders::home()) {
            _ if !is_path || text.contains("://") => text.into(),
            Some((below_home, home)) => home.join(below_home).into(),
            None => folder.join(text).into(),
        };
        OsString::from_iter([format!("--{name}=").into(), located])
    };
    Ok(values.iter().map(word).collect())
}
