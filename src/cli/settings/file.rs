//! The configuration file: finding it, reading it, and refusing what it does not understand.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::layer::{Flags, Layer};
use crate::{
    base::{escape, files, json, limits, words},
    client::Server,
    model::target,
};

const VERSION: u64 = 1;

#[derive(Default)]
pub(crate) struct Config {
    /// Absent when there is no file.
    pub(crate) path: Option<PathBuf>,
    pub(super) defaults: Layer,
    pub(crate) profiles: BTreeMap<String, Profile>,
}

/// A named server.
pub(crate) struct Profile {
    pub(super) target: ProfileTarget,
    pub(super) settings: Layer,
}

pub(super) enum ProfileTarget {
    Endpoint(String),
    Command(Vec<String>),
}

impl Profile {
    pub(crate) fn server(&self) -> anyhow::Result<Server> {
        Ok(match &self.target {
            ProfileTarget::Endpoint(url) => Server::http(url)?,
            ProfileTarget::Command(words) => Server::stdio(words.clone()),
        })
    }
}

/// Where the file is when none is named. The working folder is never searched, since a cloned
/// repository could then name a command to run.
pub(crate) fn usual_path() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("mcpvouch").join("config.toml"))
}

impl Config {
    pub(crate) fn load(named: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) =
            named.map(Path::to_owned).or_else(|| usual_path().filter(|path| path.exists()))
        else {
            return Ok(Self::default());
        };
        let bytes = files::read(&path, limits::SETTINGS_BYTES)?;
        Self::parse(&bytes, &path).with_context(|| path.display().to_string())
    }

    pub(crate) fn parse(bytes: &[u8], path: &Path) -> anyhow::Result<Self> {
        let text = files::text(bytes)?;
        let document =
            if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
                json::parse_strict(&text).context("it is not valid JSON, which has no comments")?
            } else {
                crate::base::toml::parse(&text).map_err(|error| anyhow!(error))?
            };
        let root = table(&document, "the file", &["version", "defaults", "profiles"])?;
        match root.get("version").map(Value::as_u64) {
            None | Some(Some(VERSION)) => {}
            Some(Some(other)) => bail!(
                "its version is {other}, and this mcpvouch reads version {VERSION}; upgrade mcpvouch"
            ),
            Some(None) => bail!("version must be the whole number {VERSION}, without quotes"),
        }
        let (flags, folder) = (Flags::of_all_commands(), path.parent().unwrap_or(Path::new("")));
        let layer = |value: Option<&Value>, place: &str| match value {
            None => Ok(Layer::default()),
            Some(Value::Object(settings)) => {
                Layer::of_table(settings, &flags, folder).with_context(|| format!("in [{place}]"))
            }
            Some(_) => bail!("{place} must be a table of settings, keyed by flag name"),
        };
        let mut config = Self {
            path: Some(path.to_owned()),
            defaults: layer(root.get("defaults"), "defaults")?,
            profiles: BTreeMap::new(),
        };
        let profiles = root.get("profiles").map(|profiles| {
            profiles
                .as_object()
                .context("profiles must hold a table for each name: [profiles.NAME]")
        });
        for (name, profile) in profiles.transpose()?.into_iter().flatten() {
            let place = format!("profiles.{}", escape::line(name));
            ensure!(
                !name.is_empty() && !name.contains(':'),
                "[{place}]: a name cannot be empty or hold a colon, which ends it in PROFILE:TOOL"
            );
            let misplaced = profile
                .as_object()
                .and_then(|profile| profile.keys().find(|key| flags.find(key).is_some()));
            if let Some(key) = misplaced {
                bail!("in [{place}]: {key} is a setting; move it under [{place}.settings]");
            }
            let profile =
                table(profile, &format!("[{place}]"), &["endpoint", "command", "settings"])?;
            let target = profile_target(profile).with_context(|| format!("in [{place}]"))?;
            config.profiles.insert(
                name.clone(),
                Profile {
                    target,
                    settings: layer(profile.get("settings"), &format!("{place}.settings"))?,
                },
            );
        }
        Ok(config)
    }

    pub(crate) fn profile(&self, name: &str) -> anyhow::Result<&Profile> {
        self.require_profiles()?;
        self.profiles.get(name).ok_or_else(|| {
            let names = || self.profiles.keys().map(String::as_str);
            let hint = match words::nearest(name, names()) {
                Some(nearest) => format!("did you mean {}?", escape::quote(nearest)),
                None => format!(
                    "there are {}",
                    escape::excerpt(&names().collect::<Vec<_>>().join(", "), 400)
                ),
            };
            anyhow!("no profile is named {}; {hint}", escape::quote(name))
        })
    }

    pub(crate) fn require_profiles(&self) -> anyhow::Result<()> {
        let Some(path) = &self.path else {
            bail!(
                "there is no configuration file; name one with --config FILE or MCPVOUCH_CONFIG, or write one with `mcpvouch init`"
            );
        };
        ensure!(
            !self.profiles.is_empty(),
            "{} has no profiles; add a [profiles.NAME] table",
            path.display()
        );
        Ok(())
    }
}

fn table<'v>(
    value: &'v Value,
    place: &str,
    keys: &[&str],
) -> anyhow::Result<&'v Map<String, Value>> {
    let table = value
        .as_object()
        .with_context(|| format!("{place} must be a table with the keys {}", keys.join(", ")))?;
    if let Some(unknown) = table.keys().find(|key| !keys.contains(&key.as_str())) {
        let hint = words::nearest(unknown, keys.iter().copied()).map_or_else(
            || format!("the keys are {}", keys.join(", ")),
            |key| format!("did you mean {key}?"),
        );
        bail!("{place} has an unknown key {}; {hint}", escape::quote(unknown));
    }
    Ok(table)
}

fn profile_target(profile: &Map<String, Value>) -> anyhow::Result<ProfileTarget> {
    match (profile.get("endpoint"), profile.get("command")) {
        (Some(endpoint), None) => {
            let url = endpoint.as_str().context("endpoint must be a URL in quotes")?;
            target::parse_url(url)?;
            Ok(ProfileTarget::Endpoint(url.to_owned()))
        }
        (None, Some(command)) => {
            let words: Vec<String> = serde_json::from_value(command.clone()).unwrap_or_default();
            ensure!(
                !words.is_empty(),
                r#"command must be a list of words in quotes, such as ["node", "server.js"]; no shell splits it"#
            );
            Ok(ProfileTarget::Command(words))
        }
        _ => bail!("a profile has either an endpoint or a command"),
    }
}
