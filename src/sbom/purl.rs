//! Package URLs (purls): writing ours, and taking anyone's apart.

use std::{borrow::Cow, fmt::Write};

use packageurl::PackageUrl;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Ecosystem;

/// The purl of a package. `name` includes its namespace, and an empty `version` is left out.
pub(super) fn write(kind: &str, name: &str, version: &str, url: Option<(&str, &str)>) -> String {
    let plain = url.is_none().then(|| write_plain(kind, name, version)).flatten();
    plain.unwrap_or_else(|| write_any(kind, name, version, url))
}

/// For nearly all of a lockfile's thousands, which need no encoding but that of a scope's `@`.
fn write_plain(kind: &str, name: &str, version: &str) -> Option<String> {
    let is_plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.bytes().all(|it| it.is_ascii_alphanumeric() || matches!(it, b'.' | b'-' | b'_'))
    };
    let (scope, name) = name.strip_prefix('@').map_or(("/", name), |name| ("/%40", name));
    (is_plain(version) && name.split('/').all(is_plain))
        .then(|| ["pkg:", kind, scope, name, "@", version].concat())
}

/// `packageurl` cannot keep the letter case of npm and Go names, which OSV tells apart, so it
/// writes each purl as `generic`, a type with no rules, and the real type is put in afterwards.
fn write_any(kind: &str, name: &str, version: &str, url: Option<(&str, &str)>) -> String {
    let text = generic(name, version, url).expect("a generic purl with a name is valid");
    // It needs a name, so one that is missing was written as `_`.
    let prefix =
        if name.bytes().all(|byte| byte == b'/') { "pkg:generic/_" } else { "pkg:generic" };
    let mut purl = String::with_capacity(text.len() + 8);
    purl.extend(["pkg:", kind]);
    // It also leaves these characters bare, and a purl must not change between our releases.
    let mut is_past_name = false;
    for byte in text[prefix.len()..].bytes() {
        is_past_name |= byte == b'@';
        if matches!(byte, b'!' | b'$' | b'&'..=b'*' | b',') || (byte == b'/' && is_past_name) {
            purl.push_str(percent_encoding::percent_encode_byte(byte));
        } else {
            purl.push(byte.into());
        }
    }
    purl
}

/// Adds each qualifier that has a value. They must be in the order of their keys.
pub(super) fn qualify(mut purl: String, qualifiers: &[(&str, &str)]) -> String {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b':');
    for (at, (key, value)) in qualifiers.iter().filter(|it| !it.1.is_empty()).enumerate() {
        let separator = if at == 0 { '?' } else { '&' };
        _ = write!(purl, "{separator}{key}={}", utf8_percent_encode(value, ENCODED));
    }
    purl
}

fn generic(name: &str, version: &str, url: Option<(&str, &str)>) -> packageurl::Result<String> {
    let mut segments = name.split('/').filter(|segment| !segment.is_empty());
    let mut purl = PackageUrl::new("generic", segments.next_back().unwrap_or("_"))?;
    if let Some(namespace) = segments.map(Cow::from).reduce(|above, next| above + "/" + next) {
        purl.with_namespace(namespace)?;
    }
    if !version.is_empty() {
        purl.with_version(version)?;
    }
    if let Some((qualifier, url)) = url {
        purl.add_qualifier(qualifier, url)?;
    }
    let mut text = String::with_capacity(name.len() + version.len() + 16);
    _ = write!(text, "{purl}");
    Ok(text)
}

/// A purl as a BOM spells it. `packageurl`'s parser refuses some purls and respells others, which
/// would let a denied package through, so these methods only slice the text.
#[derive(Clone, Copy)]
pub(crate) struct Purl<'p>(pub(crate) &'p str);

impl<'p> Purl<'p> {
    /// Its type, such as `npm`.
    pub(crate) fn kind(self) -> &'p str {
        self.0.trim_start_matches("pkg:").split('/').next().unwrap_or_default()
    }

    /// `None` for any other type, such as the `generic` of a path or workspace package.
    pub(crate) fn ecosystem(self) -> Option<Ecosystem> {
        let (kind, _) = self.0.strip_prefix("pkg:")?.split_once('/')?;
        Ecosystem::ALL.into_iter().find(|known| kind.eq_ignore_ascii_case(known.purl_type()))
    }

    /// The whole purl, percent-decoded.
    pub(crate) fn decoded(self) -> String {
        percent_encoding::percent_decode_str(self.0).decode_utf8_lossy().into_owned()
    }

    /// Decoded, without its qualifiers and subpath.
    pub(crate) fn unqualified(self) -> String {
        Purl(self.0.split(['?', '#']).next().unwrap_or_default()).decoded()
    }

    /// As it is spelled, in pieces, less the qualifier that names a distribution's release.
    pub(crate) fn without_distro(self) -> Vec<&'p str> {
        self.0.split(['?', '&']).filter(|piece| !piece.starts_with("distro=")).collect()
    }

    /// Like [`Self::unqualified`], and without the version that its component states.
    pub(crate) fn unversioned(self, version: &str) -> String {
        let purl = self.unqualified();
        // An RPM's purl has its epoch as a qualifier.
        let spellings = [version, version.split_once(':').map_or(version, |(_, rest)| rest)];
        let stripped = spellings.iter().find_map(|it| purl.strip_suffix(&format!("@{it}")));
        stripped.unwrap_or(&purl).to_owned()
    }
}

#[test]
fn a_plain_purl_is_written_as_any_other() {
    let parts = ["", "a", "Z.9-_", "@s", ".", "..", "a+b", "a@b", "é"];
    let pairs = || parts.iter().flat_map(|first| parts.map(|second| (*first, second)));
    let names = pairs().map(|(first, second)| format!("{first}/{second}"));
    for name in names.chain(parts.map(str::to_owned)) {
        for version in parts {
            assert_eq!(write("npm", &name, version, None), write_any("npm", &name, version, None));
        }
    }
    assert!(write_plain("npm", "@s/Z.9-_", "1").is_some());
}

#[test]
fn a_purl_keeps_its_letter_case_and_encodes_all_punctuation() {
    assert_eq!(write("npm", "@S/JSONStream", "1", None), "pkg:npm/%40S/JSONStream@1");
    assert_eq!(write("pypi", "a(b)", "1!2/3", None), "pkg:pypi/a%28b%29@1%212%2F3");
    assert_eq!(write("cargo", "/", "1", Some(("vcs_url", "a&b"))), "pkg:cargo@1?vcs_url=a%26b");
}
