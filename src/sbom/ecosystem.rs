//! The package ecosystems, and how each orders its versions.

use std::cmp::Ordering;

use super::versions;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Ecosystem {
    Cargo,
    Go,
    Npm,
    PyPi,
    Apk,
    Deb,
    Rpm,
    /// What no package manager knows.
    Generic,
}

impl Ecosystem {
    pub(crate) const ALL: [Self; 7] =
        [Self::Apk, Self::Cargo, Self::Deb, Self::Go, Self::Npm, Self::PyPi, Self::Rpm];

    pub(crate) fn purl_type(self) -> &'static str {
        match self {
            Self::Cargo => "cargo",
            Self::Go => "golang",
            Self::Npm => "npm",
            Self::PyPi => "pypi",
            Self::Apk => "apk",
            Self::Deb => "deb",
            Self::Rpm => "rpm",
            Self::Generic => "generic",
        }
    }

    /// `None` for a system package, which OSV knows by its distribution.
    pub(super) fn osv_name(self) -> Option<&'static str> {
        match self {
            Self::Cargo => Some("crates.io"),
            Self::Go => Some("Go"),
            Self::Npm => Some("npm"),
            Self::PyPi => Some("PyPI"),
            Self::Apk | Self::Deb | Self::Rpm | Self::Generic => None,
        }
    }

    pub(super) fn from_osv_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|ecosystem| ecosystem.osv_name() == Some(name))
    }

    /// The one spelling of a name: PEP 503's for Python, and as it stands elsewhere.
    pub(crate) fn normal_name(self, name: &str) -> String {
        if self != Self::PyPi {
            return name.to_owned();
        }
        let words: Vec<&str> = name.split(['-', '_', '.']).filter(|w| !w.is_empty()).collect();
        words.join("-").to_lowercase()
    }

    /// By the package manager's own rules, and else by SemVer precedence. `None` when either is no
    /// version.
    pub(crate) fn compare(self, a: &str, b: &str) -> Option<Ordering> {
        match self {
            Self::PyPi => Some(a.parse::<pep440_rs::Version>().ok()?.cmp(&b.parse().ok()?)),
            Self::Apk => versions::apk(a, b),
            Self::Deb => versions::debian(a, b),
            Self::Rpm => versions::rpm(a, b),
            _ => Some(semantic(a)?.cmp_precedence(&semantic(b)?)),
        }
    }
}

/// SemVer, with Go's `v` allowed and a missing minor or patch number read as zero.
fn semantic(version: &str) -> Option<semver::Version> {
    let version = version.strip_prefix('v').unwrap_or(version);
    let (numbers, rest) = version.split_at(version.find(['-', '+']).unwrap_or(version.len()));
    let padding = ".0".repeat(2_usize.saturating_sub(numbers.matches('.').count()));
    format!("{numbers}{padding}{rest}").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::{Ecosystem::*, *};

    #[test]
    fn each_ecosystem_orders_by_its_own_rules() {
        for (ecosystem, older, newer) in [
            (Npm, "1.9.0", "1.10.0"),
            (Npm, "2.0.0-rc.2", "2.0.0-rc.10"),
            (Cargo, "1.0.0-alpha", "1.0"),
            (Go, "v0.0.0-20240101000000-abcdef123456", "0.0.1"),
            (Go, "v1.9.0", "v2.0.0+incompatible"),
            (PyPi, "1.0.dev1", "1.0a1"),
            (PyPi, "1.0", "1.0.post1"),
            (PyPi, "2024.1", "1!0.1"),
        ] {
            assert_eq!(ecosystem.compare(older, newer), Some(Ordering::Less), "{older} {newer}");
        }
        assert_eq!(PyPi.compare("1.0", "1.0.0"), Some(Ordering::Equal));
        assert_eq!(Cargo.compare("1.0.0+a", "1.0.0+b"), Some(Ordering::Equal));
        assert_eq!(Npm.compare("latest", "1.0.0"), None);
    }
}
