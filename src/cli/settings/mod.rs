//! Flags, profiles and defaults. A flag beats the profile, which beats the defaults.

mod file;
mod layer;

use std::{collections::BTreeMap, ffi::OsString, path::PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Arg, ArgMatches, Command, CommandFactory, FromArgMatches};
pub(crate) use file::{Config, usual_path};
use file::{Profile, ProfileTarget};
use layer::{COMMANDS, Layer, Setting};

use super::{
    Cli,
    flags::{
        HTTP_HEADING, STDIO_HEADING, binding::BindingFlags, connection::ConnectionFlags,
        judging::JudgingFlags, plan::PlanFlags,
    },
};

/// The configuration, and what the command line said over it.
#[derive(Default)]
pub(super) struct Settings {
    pub(super) config: Config,
    /// Whether the user named the file, rather than having one in the usual place.
    pub(super) is_named: bool,
    typed: Layer,
}

/// The flags that make one profile's run, in a command that runs many.
#[derive(clap::Parser)]
#[command(no_binary_name = true)]
pub(super) struct RunFlags {
    #[command(flatten)]
    pub(super) plan: PlanFlags,
    #[command(flatten)]
    pub(super) judging: JudgingFlags,
    #[command(flatten)]
    pub(super) binding: BindingFlags,
    #[command(flatten)]
    pub(super) connection: ConnectionFlags,
}

impl Settings {
    /// Reads the configuration if the command takes one, and adds what it sets to `words`.
    pub(super) fn apply(words: &mut Vec<OsString>) -> anyhow::Result<Self> {
        if !words.iter().any(|word| COMMANDS.iter().any(|name| word == name)) {
            return Ok(Self::default());
        }
        // Errors wait for the real parse, since the file may supply what is missing.
        let mut cli = Cli::command().ignore_errors(true);
        let Ok(all_matches) = cli.try_get_matches_from_mut(&*words) else {
            return Ok(Self::default());
        };
        let chosen = all_matches.subcommand().filter(|(name, _)| COMMANDS.contains(name));
        let Some((command, matches)) =
            chosen.and_then(|(name, matches)| Some((cli.find_subcommand(name)?, matches)))
        else {
            return Ok(Self::default());
        };
        let named = matches
            .try_get_one::<PathBuf>("config")
            .ok()
            .flatten()
            .filter(|path| !path.as_os_str().is_empty());
        let settings = Self {
            config: Config::load(named.map(PathBuf::as_path))?,
            is_named: named.is_some(),
            typed: Layer::of_command_line(command, matches),
        };
        settings.add_to(words, command, matches)?;
        Ok(settings)
    }

    fn add_to(
        &self,
        words: &mut Vec<OsString>,
        command: &Command,
        matches: &ArgMatches,
    ) -> anyhow::Result<()> {
        let text = |id: &str| matches.try_get_one::<String>(id).ok().flatten();
        let has_command = matches.try_contains_id("command").unwrap_or(false);
        let mut profile_name = text("profile").map(String::as_str);
        if let ("call", None, Some(word), None, false) =
            (command.get_name(), profile_name, text("url"), text("tool"), has_command)
            && let Some((name, tool)) =
                word.split_once(':').filter(|(_, tool)| !tool.starts_with("//"))
            && let Some(place) = words.iter().rposition(|typed| typed == word.as_str())
        {
            (profile_name, words[place]) = (Some(name), tool.into());
        } else if profile_name.is_some() {
            let url = if command.get_name() == "call" { text("tool") } else { text("url") };
            ensure!(
                url.is_none() && !has_command,
                "--profile names the server; leave the URL or the command out"
            );
        }
        let profile = profile_name.map(|name| self.config.profile(name)).transpose()?;
        let is_stdio = profile
            .map_or(has_command, |profile| matches!(profile.target, ProfileTarget::Command(_)));
        let runs_many = command.get_name() == "fleet" || self.typed.0.contains_key("all");
        let per_profile = RunFlags::command();
        let mut merged = Merged::under(command, &self.typed);
        if let Some(profile) = profile {
            merged.add(&profile.settings, |_| true);
        }
        merged.add(&self.config.defaults, |arg| {
            suits(arg, is_stdio)
                && !(runs_many && flag(&per_profile, arg.get_long().unwrap_or_default()).is_some())
        });

        // Flags go last, where they cannot take a positional value for their own.
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.splice(end..end, merged.words());
        match profile.map(|profile| &profile.target) {
            Some(ProfileTarget::Endpoint(url)) => {
                let after_name = words
                    .iter()
                    .position(|word| word == command.get_name())
                    .map_or(end, |place| place + 1);
                words.insert(after_name, url.into());
            }
            Some(ProfileTarget::Command(target)) => {
                words.extend(["--".into()].into_iter().chain(target.iter().map(OsString::from)))
            }
            None => {}
        }
        Ok(())
    }

    /// Each profile's flags, for a command that runs them all. One bad profile is its own error.
    pub(super) fn each_profile(
        &self,
    ) -> anyhow::Result<impl Iterator<Item = (&String, &Profile, anyhow::Result<RunFlags>)>> {
        self.config.require_profiles()?;
        let mut parser = RunFlags::command();
        parser.build();
        let credential_in = |layer: &Layer| {
            layer.0.keys().find(|name| flag(&parser, name).is_some_and(is_credential)).cloned()
        };
        if let Some(name) = credential_in(&self.typed) {
            bail!("--{name} would go to every server; set it in one profile's settings");
        }
        if let Some(name) = credential_in(&self.config.defaults) {
            tracing::warn!(
                "{name} in [defaults] is not used here, since it would go to every server; set it in a profile"
            );
        }
        Ok(self.config.profiles.iter().map(move |(name, profile)| {
            let is_stdio = matches!(profile.target, ProfileTarget::Command(_));
            let mut merged = Merged::under(&parser, &Layer::default());
            // On a fleet's command line `--approve` is about the approved run, not a profile's baseline.
            merged
                .add(&self.typed, |arg| suits(arg, is_stdio) && arg.get_long() != Some("approve"));
            merged.add(&profile.settings, |_| true);
            merged.add(&self.config.defaults, |arg| suits(arg, is_stdio) && !is_credential(arg));
            let words = merged.words();
            let flags = parser
                .try_get_matches_from_mut(words)
                .and_then(|matches| RunFlags::from_arg_matches(&matches));
            (name, profile, flags.map_err(complaint))
        }))
    }
}

/// Tries every value of the file on the flags of `check`, `watch` and `fleet`.
pub(super) fn validate(config: &Config) -> anyhow::Result<()> {
    let layers = config
        .profiles
        .iter()
        .map(|(name, profile)| (format!("profiles.{name}.settings"), &profile.settings));
    let layers: Vec<_> =
        [("defaults".to_owned(), &config.defaults)].into_iter().chain(layers).collect();
    let mut cli = Cli::command();
    cli.build();
    for name in ["check", "watch", "fleet"] {
        let mut command =
            cli.find_subcommand(name).context("no such command")?.clone().no_binary_name(true);
        for (place, layer) in &layers {
            let mut merged = Merged::under(&command, &Layer::default());
            merged.add(layer, |_| true);
            let words = merged.words();
            match command.try_get_matches_from_mut(words) {
                // What one layer lacks, another or the command line may give.
                Err(error) if error.kind() != clap::error::ErrorKind::MissingRequiredArgument => {
                    return Err(complaint(error).context(format!("in [{place}]")));
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// The first paragraph of a usage error, without clap's advice about the command line.
fn complaint(mut error: clap::Error) -> anyhow::Error {
    super::usage::mask_auth_value(&mut error);
    let text = error.to_string();
    anyhow!(
        "{}",
        text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default().trim()
    )
}

/// The settings for one command, from layers added strongest first.
struct Merged<'c> {
    command: &'c Command,
    /// `None` for a flag that is already on the command line.
    settings: BTreeMap<&'c str, (&'c Arg, Option<Setting>)>,
}

impl<'c> Merged<'c> {
    fn under(command: &'c Command, typed: &Layer) -> Self {
        let typed = typed.0.keys().filter_map(|name| flag(command, name));
        Self {
            command,
            settings: typed.filter_map(|arg| Some((arg.get_long()?, (arg, None)))).collect(),
        }
    }

    /// A stronger layer's `--token` also displaces a weaker one's `--token-env`, as they conflict.
    fn add(&mut self, layer: &Layer, applies: impl Fn(&Arg) -> bool) {
        let command = self.command;
        let stronger: Vec<&Arg> = self
            .settings
            .values()
            .filter(|(_, setting)| *setting != Some(Setting::Switch(false)))
            .map(|(arg, _)| *arg)
            .collect();
        let excludes =
            |one: &Arg, other: &Arg| command.get_arg_conflicts_with(one).contains(&other);
        for (name, setting) in &layer.0 {
            let Some(arg) = flag(command, name)
                .filter(|arg| applies(arg) && means_the_same(command, arg, setting))
            else {
                continue;
            };
            if let Some(name) = arg.get_long()
                && !stronger.iter().any(|other| excludes(arg, other) || excludes(other, arg))
            {
                self.settings.entry(name).or_insert((arg, Some(setting.clone())));
            }
        }
    }

    fn words(self) -> Vec<OsString> {
        self.settings
            .into_iter()
            .filter_map(|(name, (_, setting))| Some(setting?.words(name)))
            .flatten()
            .collect()
    }
}

fn flag<'c>(command: &'c Command, name: &str) -> Option<&'c Arg> {
    command.get_arguments().find(|arg| arg.get_long() == Some(name))
}

/// Settings are written for `check`. Other commands have fewer formats, and `call` has its own `--arg`.
fn means_the_same(command: &Command, arg: &Arg, setting: &Setting) -> bool {
    match (command.get_name(), arg.get_long(), setting) {
        ("check", ..) => true,
        ("call", Some("arg"), _) => false,
        (_, Some("output"), Setting::Values(formats)) => formats
            .iter()
            .all(|format| arg.get_possible_values().iter().any(|known| format == known.get_name())),
        _ => true,
    }
}

/// A default for one transport is no error for a server on the other.
fn suits(arg: &Arg, is_stdio: bool) -> bool {
    arg.get_help_heading() != Some(if is_stdio { HTTP_HEADING } else { STDIO_HEADING })
}

fn is_credential(arg: &Arg) -> bool {
    arg.get_help_heading() == Some(HTTP_HEADING) && arg.get_long() != Some("ca-file")
}
