//! A profile to be written out. Its text is untrusted, so every value is quoted or escaped.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
};

use crate::{
    base::{escape, possible_secrets, secrets, toml},
    model::{Target, target},
    package::runner::Fetch,
};

pub(crate) struct Draft {
    pub(crate) name: String,
    pub(super) target: DraftTarget,
    settings: BTreeMap<&'static str, Setting>,
    /// Written as comments.
    pub(crate) notes: Vec<String>,
}

pub(super) enum DraftTarget {
    Endpoint { url: String, lost_a_secret: bool },
    Command(Vec<String>),
}

enum Setting {
    One(String),
    Many(Vec<String>),
}

impl DraftTarget {
    /// `None` for what is not an HTTP URL.
    pub(super) fn endpoint(text: &str) -> Option<Self> {
        let mut given = target::parse_url(text).ok()?;
        given.set_fragment(None);
        let public = possible_secrets::mask_words(&[Target::from_url(&given).endpoint]).0.concat();
        let (origin, rest) = public.split_at(given.origin().ascii_serialization().len());
        let url = format!("{origin}{}", mask_generated(rest));
        let lost_a_secret = url != given.as_str() || url.contains(secrets::MASK);
        Some(Self::Endpoint { url, lost_a_secret })
    }

    /// Whether a possible secret was masked, which the user must then supply.
    pub(super) fn lost_a_secret(&self) -> bool {
        match self {
            Self::Endpoint { lost_a_secret, .. } => *lost_a_secret,
            Self::Command(words) => words.iter().any(|word| word.contains(secrets::MASK)),
        }
    }

    pub(super) fn command(words: &[String]) -> Self {
        let (public, _) = possible_secrets::mask_words(&secrets::mask_words(words).0);
        Self::Command(public.iter().map(|word| mask_generated(word)).collect())
    }
}

/// A key can also stand alone, as an argument or a segment of a path, with no name to give it away.
fn mask_generated(text: &str) -> String {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !"-_+%".contains(c);
    let is_random = |run: &str| run.len() >= 12 && run.contains(|c: char| c.is_ascii_digit());
    let is_key = |it: &str| secrets::looks_generated(it) && it.split(['-', '_']).any(is_random);
    let mut is_digest = false;
    let pieces = text.split_inclusive(is_separator).map(|piece| {
        let bare = piece.trim_end_matches(is_separator);
        let follows_algorithm = std::mem::replace(&mut is_digest, piece == "sha256:");
        if is_key(bare) && !follows_algorithm {
            piece.replacen(bare, secrets::MASK, 1)
        } else {
            piece.to_owned()
        }
    });
    pieces.collect()
}

impl Draft {
    pub(super) fn new(name: &str, origin: String) -> Self {
        Self {
            name: name.to_owned(),
            target: DraftTarget::Command(Vec::new()),
            settings: BTreeMap::new(),
            notes: vec![origin],
        }
    }

    pub(super) fn set(&mut self, flag: &'static str, value: impl Into<String>) {
        self.settings.insert(flag, Setting::One(value.into()));
    }

    pub(super) fn add(&mut self, flag: &'static str, value: impl Into<String>) {
        let setting = self.settings.entry(flag).or_insert(Setting::Many(Vec::new()));
        if let Setting::Many(values) = setting {
            values.push(value.into());
        }
    }

    /// Says so where a runner fetches the code. It reads the target, whose secrets are masked.
    pub(super) fn suggest_package(&mut self) {
        let DraftTarget::Command(words) = &self.target else { return };
        let Some(fetch) = Fetch::of(words) else { return };
        self.notes.push(fetch.warning());
        if let Some(same) = fetch.equivalent() {
            let package = toml::quote(&same.spec.to_string());
            self.notes.push(format!("To pin it, write package = {package} in place of command."));
            self.notes.push(format!("As flags: {}", same.words()));
        }
    }

    /// The flags and the target that name this server to a command, as a package where it is one.
    pub(crate) fn words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (flag, setting) in &self.settings {
            let values = match setting {
                Setting::One(value) => std::slice::from_ref(value),
                Setting::Many(values) => values,
            };
            words.extend(values.iter().flat_map(|value| [format!("--{flag}"), value.clone()]));
        }
        let command = match &self.target {
            DraftTarget::Endpoint { url, .. } => return [words, vec![url.clone()]].concat(),
            DraftTarget::Command(command) => command,
        };
        let mut after = command.clone();
        if let Some(same) = Fetch::replaceable(command) {
            words.extend(same.flags().split(' ').map(str::to_owned));
            after.drain(..command.len() - same.arguments.len());
        }
        words.extend((!after.is_empty()).then(|| "--".to_owned()));
        [words, after].concat()
    }

    pub(crate) fn is_unpinned(&self) -> bool {
        matches!(&self.target, DraftTarget::Command(words) if Fetch::of(words).is_some())
    }

    pub(crate) fn lost_a_secret(&self) -> bool {
        self.target.lost_a_secret()
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |values: &[String]| {
            let quoted: Vec<String> = values.iter().map(|value| toml::quote(value)).collect();
            format!("[{}]", quoted.join(", "))
        };
        for note in &self.notes {
            writeln!(f, "# {}", escape::excerpt(note, 300))?;
        }
        if self.lost_a_secret() {
            let advice = "Pass it by a variable, or put it back.";
            writeln!(f, "# What looked like a secret was left out of the target. {advice}")?;
        }
        writeln!(f, "[profiles.{}]", self.name)?;
        match &self.target {
            DraftTarget::Endpoint { url, .. } => writeln!(f, "endpoint = {}", toml::quote(url))?,
            DraftTarget::Command(words) => writeln!(f, "command = {}", list(words))?,
        }
        if !self.settings.is_empty() {
            writeln!(f, "[profiles.{}.settings]", self.name)?;
        }
        self.settings.iter().try_for_each(|(flag, setting)| match setting {
            Setting::One(value) => writeln!(f, "{flag} = {}", toml::quote(value)),
            Setting::Many(values) => writeln!(f, "{flag} = {}", list(values)),
        })
    }
}

/// A name that is a bare key in TOML and a plain word in a shell.
pub(crate) fn profile_name(text: &str) -> String {
    plain_word(text).chars().take(64).collect()
}

fn plain_word(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "server".to_owned() } else { words.join("-") }
}

/// Takes `name`, or else that with the suffix, or else with a number.
pub(super) fn free_name(name: &str, suffix: Option<&str>, taken: &mut HashSet<String>) -> String {
    let suffixes = suffix.map(str::to_owned).into_iter().chain((2..).map(|n: u32| n.to_string()));
    let mut candidates =
        std::iter::once(name.to_owned()).chain(suffixes.map(|suffix| format!("{name}-{suffix}")));
    candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or_default()
}

/// `DOCS_X_API_KEY` for the profile `docs` and the header `X-Api-Key`.
pub(super) fn variable_name(profile: &str, what: &str) -> String {
    let name = plain_word(&format!("{profile}_{what}")).replace('-', "_").to_ascii_uppercase();
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("MCP_{name}") } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_with_no_name_is_masked_and_a_package_or_digest_is_not() {
        assert_eq!(mask_generated("/s/a1b2c3d4e5f6a7b8c9d0/mcp"), "/s/REDACTED/mcp");
        for kept in [
            "@scope/server-everything-2@2026.8.31",
            "image@sha256:0123456789abcdef0123456789abcdef",
        ] {
            assert_eq!(mask_generated(kept), kept);
        }
    }
}
