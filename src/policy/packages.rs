//! Which packages an entry of `deny_packages` names.

use std::cmp::Ordering;

use wildmatch::WildMatch;

use super::{
    purl::{PurlParts, SYSTEM_TYPES, parse_qualifiers},
    system_package,
};
use crate::sbom::{Ecosystem, Purl, saved::SavedComponent};

/// Refuses a range of versions, which would match no package and so deny none.
pub(super) fn refuse_range(written: &str) -> Result<String, String> {
    let pattern = written.trim();
    let has_lone_sign = !pattern.starts_with("pkg:") && pattern.replace("==", "").contains('=');
    // A caret is part of some RPM versions.
    let has_caret = pattern.contains(if pattern.starts_with("pkg:rpm/") { "@^" } else { "^" });
    let has_sign = pattern.contains(['<', '>', ',', '|', ' ']) || pattern.contains("@~");
    if has_sign || has_caret || has_lone_sign {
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

/// The purl of a system package or an image, and its qualifiers. Any other `?` is a wildcard.
pub(super) fn split_qualifiers(written: &str) -> (&str, &str) {
    let kind = PurlParts::parse(written).unwrap_or_default().kind;
    let takes_them = kind == "oci" || SYSTEM_TYPES.contains(&kind.as_str());
    let first_key =
        written.split_once('=').filter(|(_, value)| takes_them && !value.starts_with('='));
    let mark = first_key.and_then(|(before, _)| before.rfind('?'));
    mark.map_or((written, ""), |at| (&written[..at], &written[at + 1..]))
}

/// A `name`, `name@version` or purl, with or without a version.
pub(super) struct PackagePattern {
    whole: NamePattern,
    /// For a version that the BOM spells otherwise.
    release: Option<(NamePattern, VersionPattern)>,
    qualifiers: Vec<(String, WildMatch)>,
    /// The name in a purl, for a component that has no purl.
    bare_name: Option<NamePattern>,
    /// It has a version of Debian's such as `2+really1` in full.
    spells_really: bool,
}

impl PackagePattern {
    pub(super) fn new(written: &str) -> Self {
        let (written, qualifiers) = split_qualifiers(written);
        let qualifiers = parse_qualifiers(qualifiers).into_iter();
        let pattern = Purl(written).decoded();
        let (name, version) = split_version(&pattern);
        let version = version.map(|version| VersionPattern::new(version, pattern.contains("==")));
        let bare_name = PurlParts::parse(&name.replace('?', "%3F")).map(|purl| {
            NamePattern::new(if purl.is_of_system() { purl.name() } else { &purl.path })
        });
        Self {
            whole: NamePattern::new(&pattern.replace("==", "@")),
            release: version.map(|version| (NamePattern::new(name), version)),
            qualifiers: qualifiers
                .map(|(key, it)| (key, WildMatch::new_case_insensitive(&it)))
                .collect(),
            bare_name,
            spells_really: split_version(&pattern).1.is_some_and(|it| it.contains("really")),
        }
    }

    pub(super) fn any_matches(
        patterns: &[Self],
        component: &SavedComponent,
        is_foreign: bool,
    ) -> bool {
        let parts = PurlParts::parse(&component.purl);
        let Some(purl) = parts.as_ref().filter(|it| it.is_of_system()) else {
            return Self::any_names(patterns.iter(), component, parts, is_foreign);
        };
        [false, true].into_iter().any(|as_written| {
            system_package::forms(component, purl, as_written).into_iter().any(|(form, parts)| {
                let fitting = patterns.iter().filter(|it| it.spells_really == as_written);
                Self::any_names(fitting, &form, Some(parts), is_foreign)
            })
        })
    }

    /// What a component does not state cannot clear it: a qualifier, or in another tool's file
    /// its purl or its version.
    fn any_names<'p>(
        mut patterns: impl Iterator<Item = &'p Self>,
        component: &SavedComponent,
        parts: Option<PurlParts>,
        is_foreign: bool,
    ) -> bool {
        let (stated, ecosystem) = (Purl(&component.purl), component.ecosystem());
        let lacks_purl = is_foreign && parts.is_none() && component.is_package();
        let parts = parts.unwrap_or_default();
        let (label, purl) = (component.label(), stated.unqualified());
        // OSV and most advisories leave the `v` out of a Go module's version.
        let [short_label, short_purl] = [&label, &purl].map(|it| it.replace("@v", "@"));
        let (names, versions) = (names(component, &parts, is_foreign), versions(component, &parts));
        let releases = [label, short_label, stated.decoded(), purl, short_purl];
        patterns.any(|Self { whole, release, qualifiers, bare_name, .. }| {
            let is_other_build = (qualifiers.iter())
                .any(|(key, value)| parts.qualifier(key).is_some_and(|own| !value.matches(own)));
            let is_named =
                |name: &NamePattern| names.iter().any(|own| name.matches(own, ecosystem));
            // With no purl, it could be of the ecosystem that is most lenient about spelling.
            let could_be_it = lacks_purl
                && bare_name
                    .as_ref()
                    .is_some_and(|it| it.matches(&component.name, Some(Ecosystem::PyPi)));
            let is_release = |(name, version): &(NamePattern, VersionPattern)| {
                (could_be_it || is_named(name))
                    && ((is_foreign && versions.is_empty())
                        || versions.iter().any(|own| version.matches(own, ecosystem)))
            };
            !is_other_build
                && (is_named(whole)
                    || releases.iter().any(|own| whole.matches(own, ecosystem))
                    || release.as_ref().map_or(could_be_it, is_release))
        })
    }
}

/// Every name that a component goes by, with no version.
fn names(component: &SavedComponent, purl: &PurlParts, is_foreign: bool) -> Vec<String> {
    let mut names =
        vec![component.name.clone(), Purl(&component.purl).unversioned(&component.version)];
    if !purl.kind.is_empty() && (is_foreign || purl.is_of_system() || purl.kind == "oci") {
        names.extend([purl.path.clone(), format!("pkg:{}/{}", purl.kind, purl.path)]);
        // A distribution or a vendor is no part of a name, as an npm scope or a Go path is.
        if component.ecosystem().is_none() || purl.is_of_system() {
            names.extend([purl.name().to_owned(), format!("pkg:{}/{}", purl.kind, purl.name())]);
        }
    }
    names
}

/// Every spelling of its version. A system package's has an epoch and a revision round that of
/// its authors, which is the one that advisories give.
fn versions(component: &SavedComponent, purl: &PurlParts) -> Vec<String> {
    let mut versions = vec![component.version.clone(), purl.version.clone()];
    versions.retain(|version| !version.is_empty() && !version.eq_ignore_ascii_case("unknown"));
    for version in versions.clone().iter().filter(|_| purl.is_of_system()) {
        let release = version.split_once(':').map_or(version.as_str(), |(_, rest)| rest);
        let upstream = release.rsplit_once('-').map_or(release, |(upstream, _)| upstream);
        let original = upstream.split('+').next().unwrap_or_default();
        versions.extend([release, upstream, original].map(str::to_owned));
        versions.extend(purl.qualifier("epoch").map(|epoch| format!("{epoch}:{release}")));
    }
    versions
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
