//! Typed settings, and the one place where they are merged: a flag beats the profile, which beats
//! the defaults.

mod file;
mod table;

use std::path::Path;

use anyhow::ensure;
pub(crate) use file::{Config, is_json, usual_path};

use super::{
    check::CheckFlags,
    flags::{ConnectionFlags, CriteriaFlags, LoggingFlags, OutputFlags, PlanFlags, TargetFlags},
    fleet::FleetFlags,
    watch::WatchFlags,
};

/// Merges two sources of the same settings. Lists replace each other and are not joined.
pub(crate) trait Combine {
    fn combine(self, weaker: Self) -> Self;
}

impl<T> Combine for Option<T> {
    fn combine(self, weaker: Self) -> Self {
        self.or(weaker)
    }
}

impl<T> Combine for Vec<T> {
    fn combine(self, weaker: Self) -> Self {
        if self.is_empty() { weaker } else { self }
    }
}

impl Combine for bool {
    fn combine(self, weaker: Self) -> Self {
        self || weaker
    }
}

/// Implements [`Combine`] field by field. `displace` first clears from the weaker source whatever
/// conflicts with the stronger.
macro_rules! combine {
    ($type:ty $(, displace = $displace:path)?; $($field:ident),+) => {
        impl $crate::cli::settings::Combine for $type {
            fn combine(self, weaker: Self) -> Self {
                $(let weaker = $displace(&self, weaker);)?
                Self { $($field: self.$field.combine(weaker.$field)),+ }
            }
        }
    };
}
pub(super) use combine;

/// All that a table of the configuration file can set. Each command takes the parts that it has.
#[derive(Clone, Default, clap::Parser)]
#[command(no_binary_name = true)]
pub(super) struct Settings {
    #[command(flatten)]
    pub(super) plan: PlanFlags,
    #[command(flatten)]
    pub(super) criteria: CriteriaFlags,
    #[command(flatten)]
    pub(super) connection: ConnectionFlags,
    #[command(flatten)]
    pub(super) output: OutputFlags,
    #[command(flatten)]
    pub(super) logging: LoggingFlags,
    #[command(flatten)]
    pub(super) check: CheckFlags,
    #[command(flatten)]
    pub(super) watch: WatchFlags,
    #[command(flatten)]
    pub(super) fleet: FleetFlags,
    #[arg(long)]
    pub(super) strict: bool,
    #[arg(long)]
    pub(super) no_browser: bool,
}
combine!(Settings; plan, criteria, connection, output, logging, check, watch, fleet, strict, no_browser);

impl Settings {
    /// Drops the HTTP-only settings for a stdio server, and the stdio-only ones for a URL.
    fn suited_to(mut self, is_stdio: bool) -> Self {
        self.connection.keep_transport(is_stdio);
        self
    }
}

/// The server that a command names, and what the configuration file says for it.
#[derive(Default)]
pub(super) struct Configured {
    pub(super) config: Config,
    pub(super) target: TargetFlags,
    profile: Settings,
    defaults: Settings,
}

impl Configured {
    pub(super) fn load(path: Option<&Path>, mut target: TargetFlags) -> anyhow::Result<Self> {
        let config = Config::load(path.filter(|path| !path.as_os_str().is_empty()))?;
        if let Some(name) = &target.profile {
            ensure!(
                target.url.is_none() && !target.is_stdio(),
                "--profile names the server; leave the URL, the package, the image or the command out"
            );
            target = TargetFlags {
                profile: target.profile.clone(),
                stdio: target.stdio,
                ..config.profile(name)?.target.clone()
            };
        }
        let (profile, defaults) =
            config.settings(target.profile.as_deref(), &mut table::parser())?;
        let defaults = defaults.suited_to(target.is_stdio());
        Ok(Self { config, target, profile, defaults })
    }

    /// One `part` of the settings. The strongest source goes first, so that what it displaces
    /// cannot itself displace a default.
    pub(super) fn merge<T: Combine + Clone>(&self, typed: T, part: fn(&Settings) -> &T) -> T {
        typed.combine(part(&self.profile).clone()).combine(part(&self.defaults).clone())
    }

    /// For a command whose own `--output` has fewer formats than the file's.
    pub(super) fn output(&self) -> OutputFlags {
        self.merge(OutputFlags::default(), |file| &file.output)
    }

    /// Each profile's target and settings, under what was `typed` for them all. A profile that
    /// cannot be used is its own error. Credentials come from the profile alone.
    pub(super) fn each_profile(
        &self,
        typed: Settings,
    ) -> anyhow::Result<impl Iterator<Item = (&str, anyhow::Result<(TargetFlags, Settings)>)>> {
        self.config.require_profiles()?;
        ensure!(
            typed.connection.credentials == Default::default(),
            "a credential on the command line would go to every server; set it in one profile's settings"
        );
        if self.defaults.connection.credentials != Default::default() {
            tracing::warn!(
                "credentials in [defaults] are not used here, since they would go to every server; set them in a profile"
            );
        }
        let mut parser = table::parser();
        let mut prepare = move |name: &str, profile: &file::Profile| {
            let is_stdio = profile.target.is_stdio();
            let (own, mut defaults) = self.config.settings(Some(name), &mut parser)?;
            defaults.connection.credentials = Default::default();
            let settings = typed.clone().suited_to(is_stdio).combine(own);
            anyhow::Ok((profile.target.clone(), settings.combine(defaults.suited_to(is_stdio))))
        };
        Ok(self.config.profiles.iter().map(move |(name, it)| (name.as_str(), prepare(name, it))))
    }
}
