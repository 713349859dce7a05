//! The configuration file: finding it, reading it, and refusing what it does not understand.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::{
    Settings,
    table::{self, Table},
};
use crate::{
    base::{escape, files, folders, json, limits, words},
    cli::flags::{ImageFlags, PackageFlags, TargetFlags},
    model::target,
};

const VERSION: u64 = 1;
const PROFILE_KEYS: &[&str] = &[
    "endpoint",
    "command",
    "package",
    "image",
    "platform",
    "args",
    "bin",
    "allow_scripts",
    "settings",
];

#[derive(Default)]
pub(crate) struct Config {
    /// Absent when there is no file.
    pub(crate) path: Option<PathBuf>,
    /// Whether the user named the file, rather than having one in the usual place.
    pub(crate) is_named: bool,
    defaults: Table,
    pub(crate) profiles: BTreeMap<String, Profile>,
}

/// A named server, with an endpoint, a command, a package or an image.
#[derive(Default)]
pub(crate) struct Profile {
    pub(super) target: TargetFlags,
    settings: Table,
}

/// Where the file is when none is named. The working folder is never searched, since a cloned
/// repository could then name a command to run.
pub(crate) fn usual_path() -> Option<PathBuf> {
    Some(folders::settings()?.join("mcpvouch").join("config.toml"))
}

pub(crate) fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

impl Config {
    pub(crate) fn load(named: Option<&Path>) -> anyhow::Result<Self> {
        let usual = || usual_path().filter(|path| path.exists());
        let Some(path) = named.map(Path::to_owned).or_else(usual) else {
            return Ok(Self::default());
        };
        let bytes = files::read(&path, limits::SETTINGS_BYTES)?;
        let config = Self::parse(&bytes, &path).with_context(|| path.display().to_string())?;
        Ok(Self { is_named: named.is_some(), ..config })
    }

    pub(crate) fn parse(bytes: &[u8], path: &Path) -> anyhow::Result<Self> {
        let text = files::text(bytes)?;
        let document = if is_json(path) {
            json::parse_strict(&text).context("it is not valid JSON, which has no comments")?
        } else {
            crate::base::toml::parse(&text).map_err(|error| anyhow!(error))?
        };
        let root = with_keys(&document, "the file", &["version", "defaults", "profiles"])?;
        match root.get("version").map(Value::as_u64) {
            None | Some(Some(VERSION)) => {}
            Some(Some(other)) => bail!(
                "its version is {other}, and this mcpvouch reads version {VERSION}; upgrade mcpvouch"
            ),
            Some(None) => bail!("version must be the whole number {VERSION}, without quotes"),
        }
        let (parser, folder) = (table::parser(), path.parent().unwrap_or(Path::new("")));
        let settings = |value: Option<&Value>, place: &str| match value {
            None => Ok(Table::default()),
            Some(Value::Object(members)) => {
                Table::new(members, &parser, folder).with_context(|| format!("in [{place}]"))
            }
            Some(_) => bail!("{place} must be a table of settings, keyed by flag name"),
        };
        let defaults = settings(root.get("defaults"), "defaults")?;
        let mut config = Self { path: Some(path.to_owned()), defaults, ..Self::default() };
        let Some(profiles) = root.get("profiles") else { return Ok(config) };
        let shape = "profiles must hold a table for each name: [profiles.NAME]";
        for (name, profile) in profiles.as_object().context(shape)? {
            let place = format!("profiles.{}", escape::line(name));
            ensure!(
                !name.is_empty() && !name.contains(':'),
                "[{place}]: a name cannot be empty or hold a colon, which ends it in PROFILE:TOOL"
            );
            let mut keys = profile.as_object().into_iter().flat_map(Map::keys);
            if let Some(key) = keys.find(|key| table::find(&parser, key).is_some()) {
                bail!("in [{place}]: {key} is a setting; move it under [{place}.settings]");
            }
            let profile = with_keys(profile, &format!("[{place}]"), PROFILE_KEYS)?;
            let target = profile_target(profile).with_context(|| format!("in [{place}]"))?;
            let settings = settings(profile.get("settings"), &format!("{place}.settings"))?;
            config.profiles.insert(name.clone(), Profile { target, settings });
        }
        Ok(config)
    }

    /// The settings of a profile, where one is named, and the defaults that it leaves in force.
    pub(super) fn settings(
        &self,
        profile: Option<&str>,
        parser: &mut clap::Command,
    ) -> anyhow::Result<(Settings, Settings)> {
        let own = profile.and_then(|name| self.profiles.get(name)).map(|it| &it.settings);
        let mut defaults =
            self.defaults.parse(own, parser).context("in the configuration's [defaults]")?;
        defaults.connection.config_file.clone_from(&self.path);
        let name = escape::line(profile.unwrap_or_default());
        let place = || format!("in the configuration's [profiles.{name}.settings]");
        let own = own.map(|own| own.parse(None, parser)).transpose().with_context(place)?;
        Ok((own.unwrap_or_default(), defaults))
    }

    /// Reads every value, which a command does only for the profiles that it uses.
    pub(crate) fn validate(&self) -> anyhow::Result<()> {
        let mut parser = table::parser();
        self.settings(None, &mut parser)?;
        self.profiles.keys().try_for_each(|name| self.settings(Some(name), &mut parser).map(drop))
    }

    pub(crate) fn profile(&self, name: &str) -> anyhow::Result<&Profile> {
        self.require_profiles()?;
        self.profiles.get(name).ok_or_else(|| {
            let names: Vec<&str> = self.profiles.keys().map(String::as_str).collect();
            let hint = match words::nearest(name, names.iter().copied()) {
                Some(nearest) => format!("did you mean {}?", escape::quote(nearest)),
                None => format!("there are {}", escape::excerpt(&names.join(", "), 400)),
            };
            anyhow!("no profile is named {}; {hint}", escape::quote(name))
        })
    }

    pub(crate) fn require_profiles(&self) -> anyhow::Result<()> {
        let missing = "there is no configuration file; name one with --config FILE or MCPVOUCH_CONFIG, or write one with `mcpvouch init`";
        let path = self.path.as_ref().context(missing)?;
        ensure!(
            !self.profiles.is_empty(),
            "{} has no profiles; add a [profiles.NAME] table",
            path.display()
        );
        Ok(())
    }
}

fn with_keys<'v>(
    value: &'v Value,
    place: &str,
    keys: &[&str],
) -> anyhow::Result<&'v Map<String, Value>> {
    let listed = keys.join(", ");
    let shape = || format!("{place} must be a table with the keys {listed}");
    let table = value.as_object().with_context(shape)?;
    if let Some(unknown) = table.keys().find(|key| !keys.contains(&key.as_str())) {
        let hint = words::nearest(unknown, keys.iter().copied())
            .map_or(format!("the keys are {listed}"), |key| format!("did you mean {key}?"));
        bail!("{place} has an unknown key {}; {hint}", escape::quote(unknown));
    }
    Ok(table)
}

fn list_in(profile: &Map<String, Value>, key: &str) -> anyhow::Result<Vec<String>> {
    let words = profile.get(key).map_or(Ok(Vec::new()), |it| serde_json::from_value(it.clone()));
    words.ok().with_context(|| format!("{key} must be a list of words in quotes"))
}

fn parsed_in<T>(profile: &Map<String, Value>, key: &str) -> anyhow::Result<Option<T>>
where
    T: std::str::FromStr<Err: std::error::Error + Send + Sync + 'static>,
{
    let Some(value) = profile.get(key) else { return Ok(None) };
    Ok(Some(value.as_str().with_context(|| format!("{key} must be in quotes"))?.parse()?))
}

fn code_target(profile: &Map<String, Value>) -> anyhow::Result<TargetFlags> {
    let package = PackageFlags {
        package: parsed_in(profile, "package")?,
        bin: parsed_in(profile, "bin")?,
        allow_scripts: list_in(profile, "allow_scripts")?,
    };
    let image = ImageFlags {
        image: parsed_in(profile, "image")?,
        platform: parsed_in(profile, "platform")?,
    };
    Ok(TargetFlags { package, image, command: list_in(profile, "args")?, ..TargetFlags::default() })
}

fn profile_target(profile: &Map<String, Value>) -> anyhow::Result<TargetFlags> {
    let has = |key: &&str| profile.contains_key(*key);
    for (key, owners) in [
        ("args", &["package", "image"][..]),
        ("bin", &["package"]),
        ("allow_scripts", &["package"]),
        ("platform", &["image"]),
    ] {
        let owner = owners.join(" or ");
        ensure!(
            !has(&key) || owners.iter().any(has),
            "{key} goes with {owner}; a command holds its own arguments"
        );
    }
    let kinds_of_code = ["package", "image"].into_iter().filter(has).count();
    match (profile.get("endpoint"), profile.get("command"), kinds_of_code) {
        (None, None, 1) => code_target(profile),
        (Some(endpoint), None, 0) => {
            let url = endpoint.as_str().context("endpoint must be a URL in quotes")?;
            target::parse_url(url)?;
            Ok(TargetFlags { url: Some(url.to_owned()), ..TargetFlags::default() })
        }
        (None, Some(command), 0) => {
            let words: Vec<String> = serde_json::from_value(command.clone()).unwrap_or_default();
            ensure!(
                !words.is_empty(),
                r#"command must be a list of words in quotes, such as ["node", "server.js"]; no shell splits it"#
            );
            Ok(TargetFlags { command: words, ..TargetFlags::default() })
        }
        _ => bail!("a profile has either an endpoint or a command or a package or an image"),
    }
}
