//! Which packages an entry of `deny_packages` names.

use std::cmp::Ordering;

use wildmatch::WildMatch;

use crate::sbom::{Ecosystem, Purl, saved::SavedComponent};

/// Refuses a range of versions, which would match no package and so deny none.
pub(super) fn refuse_range(written: &str) -> Result<String, String> {
    let pattern = written.trim();
    let has_lone_sign = !pattern.starts_with("pkg:") && pattern.replace("==", "").contains('=');
    if pattern.contains(['<', '>', '^', ',', '|', ' ']) || pattern.contains("@~") || has_lone_sign {
        return Err(
            "write NAME, NAME@VERSION or a purl; for a range, use a wildcard as in NAME@2.31.*"
                .to_owned(),
        );
    }
    Ok(pattern.to_owned())
}

/// A name, and what follows its `@` or `==`. The `@` of an npm scope belongs to the name.
pub(super) fn split_version(pattern: &str) -> (&str, Option<&str>) {
    let is_name = |(name, _): &(&str, &str)| !name.is_empty() && !name.ends_with('/');
    let split = pattern.split_once("==").or(pattern.rsplit_once('@').filter(is_name));
    let split = split.filter(|(_, version)| !version.contains('/'));
    split.map_or((pattern, None), |(name, version)| (name, Some(version)))
}

/// A `name`, `name@version` or purl, with or without a version.
pub(super) struct PackagePattern {
    whole: NamePattern,
    /// For a version that the BOM spells otherwise.
    release: Option<(NamePattern, VersionPattern)>,
}

impl PackagePattern {
    pub(super) fn new(written: &str) -> Self {
        let pattern = Purl(written).decoded();
        let (name, version) = split_version(&pattern);
        let version = version.map(|version| VersionPattern::new(version, pattern.contains("==")));
        Self {
            whole: NamePattern::new(&pattern.replace("==", "@")),
            release: version.map(|version| (NamePattern::new(name), version)),
        }
    }

    pub(super) fn any_matches(patterns: &[Self], component: &SavedComponent) -> bool {
        let SavedComponent { name, version, .. } = component;
        let (stated, ecosystem) = (Purl(&component.purl), component.ecosystem());
        let (label, purl) = (component.label(), stated.unqualified());
        // OSV and most advisories leave the `v` out of a Go module's version.
        let [short_label, short_purl] = [&label, &purl].map(|it| it.replace("@v", "@"));
        let names = [name.clone(), stated.unversioned(version)];
        let releases = [label, short_label, stated.decoded(), purl, short_purl];
        patterns.iter().any(|Self { whole, release }| {
            names.iter().chain(&releases).any(|own| whole.matches(own, ecosystem))
                || release.as_ref().is_some_and(|(name, versions)| {
                    names.iter().any(|own| name.matches(own, ecosystem))
                        && versions.matches(version, ecosystem)
                })
        })
    }
}

struct NamePattern {
    exact: WildMatch,
    folded: WildMatch,
}

impl NamePattern {
    fn new(pattern: &str) -> Self {
        let [exact, folded] = [pattern, &folded(pattern)].map(WildMatch::new_case_insensitive);
        Self { exact, folded }
    }

    fn matches(&self, name: &str, ecosystem: Option<Ecosystem>) -> bool {
        let folds = matches!(ecosystem, Some(Ecosystem::PyPi | Ecosystem::Cargo));
        self.exact.matches(name) || (folds && self.folded.matches(&folded(name)))
    }
}

/// The registries of Python and Rust take a name's separators for the same character.
fn folded(name: &str) -> String {
    name.replace(['_', '.'], "-")
}

struct VersionPattern {
    /// Without a leading `v`.
    text: String,
    /// It followed `==`, and so is one release however short it is.
    is_pinned: bool,
}

impl VersionPattern {
    fn new(text: &str, is_pinned: bool) -> Self {
        Self { text: text.trim_start_matches(['v', 'V']).to_owned(), is_pinned }
    }

    fn matches(&self, version: &str, ecosystem: Option<Ecosystem>) -> bool {
        let release = version.trim_start_matches('v').split('+').next().unwrap_or_default();
        let order = ecosystem.unwrap_or(Ecosystem::Npm).compare(release, &self.text);
        // A pattern that names a build means only that build.
        let is_equal = order == Some(Ordering::Equal) && !self.text.contains('+');
        let series = self.series(ecosystem);
        let numbers = release.split(['.', '-']).chain(std::iter::repeat("0"));
        is_equal
            || WildMatch::new_case_insensitive(&self.text).matches(version)
            || series.is_some_and(|series| series.split('.').zip(numbers).all(|(a, b)| a == b))
    }

    /// The numbers that a whole series starts with: `4` or `4.17`, as npm, Cargo and Go read them,
    /// and `4.2.*`. Python has releases such as `4.2`, so there two numbers are one release.
    fn series(&self, ecosystem: Option<Ecosystem>) -> Option<&str> {
        let most_dots = usize::from(ecosystem != Some(Ecosystem::PyPi));
        let is_short = !self.is_pinned && self.text.matches('.').count() <= most_dots;
        self.text.strip_suffix(".*").or(is_short.then_some(&self.text))
    }
}
