//! A package URL in parts, for matching. It only slices, so it refuses and respells nothing.

use crate::sbom::Purl;

/// The types of a distribution's packages, whose namespace is the distribution.
pub(super) const SYSTEM_TYPES: [&str; 3] = ["apk", "deb", "rpm"];

/// Each part is percent-decoded, and empty where it is absent.
#[derive(Clone, Debug, Default)]
pub(super) struct PurlParts {
    /// In lower case.
    pub(super) kind: String,
    /// The namespace and the name.
    pub(super) path: String,
    pub(super) version: String,
    /// With their keys in lower case.
    pub(super) qualifiers: Vec<(String, String)>,
    pub(super) subpath: String,
}

impl PurlParts {
    pub(super) fn parse(purl: &str) -> Option<Self> {
        let (_, rest) = purl.split_once(':').filter(|it| it.0.eq_ignore_ascii_case("pkg"))?;
        let (rest, subpath) = rest.split_once('#').unwrap_or((rest, ""));
        let (rest, qualifiers) = rest.split_once('?').unwrap_or((rest, ""));
        let (kind, rest) = rest.trim_start_matches('/').split_once('/')?;
        // The `@` of an npm scope is often left bare.
        let versioned = rest.rsplit_once('@').filter(|(path, _)| !path.is_empty());
        let (path, version) = versioned.unwrap_or((rest, ""));
        let [path, version, subpath] = [path, version, subpath].map(|it| Purl(it).decoded());
        let qualifiers = parse_qualifiers(qualifiers);
        Some(Self { kind: kind.to_lowercase(), path, version, qualifiers, subpath })
    }

    pub(super) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn is_of_system(&self) -> bool {
        SYSTEM_TYPES.contains(&self.kind.as_str())
    }

    pub(super) fn qualifier(&self, key: &str) -> Option<&str> {
        self.qualifiers.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }
}

pub(super) fn parse_qualifiers(text: &str) -> Vec<(String, String)> {
    let pairs = text.split('&').filter_map(|pair| pair.split_once('='));
    let pairs = pairs.filter(|(_, value)| !value.is_empty());
    pairs.map(|(key, value)| (key.to_lowercase(), Purl(value).decoded())).collect()
}
