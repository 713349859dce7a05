//! Entries of `deny_packages`.

use wildmatch::WildMatch;

use super::{never, wildcards, write};
use crate::{
    policy::{
        packages::{split_qualifiers, split_version},
        purl::SYSTEM_TYPES,
    },
    sbom::{Ecosystem, Purl},
};

/// What people call each purl type.
const OTHER_NAMES: [(Ecosystem, &str); 4] = [
    (Ecosystem::Cargo, "crate crates crates.io rust"),
    (Ecosystem::Go, "go gomod"),
    (Ecosystem::Npm, "node npmjs yarn pnpm"),
    (Ecosystem::PyPi, "pip python uv poetry"),
];

/// Why it cannot match, and what to write.
type Fault = (&'static str, String);

pub(in crate::policy) fn package(written: &str) -> Option<String> {
    // The URL of a package's source may hold any sign.
    let source = ["?vcs_url=", "?download_url="].iter().find_map(|key| written.split_once(key));
    let pattern = Purl(source.map_or(split_qualifiers(written).0, |(before, _)| before)).decoded();
    let (name, version) = split_version(&pattern);
    let fault = extras(&pattern)
        .or_else(|| qualifiers(&pattern))
        .or_else(|| ecosystem(&pattern, name))
        .or_else(|| scope(name))
        .or_else(|| release(&pattern, version?));
    match fault {
        Some((why, advice)) => Some(never(written, why, &advice)),
        None => wildcards::fault(&pattern),
    }
}

fn extras(pattern: &str) -> Option<Fault> {
    let (name, rest) = pattern.split_once('[')?;
    let (extras, version) = rest.split_once(']')?;
    let are_extras = name.ends_with(char::is_alphanumeric)
        && extras.starts_with(char::is_alphabetic)
        && (version.is_empty() || version.starts_with(['=', '@']));
    are_extras.then(|| ("extras are no part of a name", write(&[format!("{name}{version}")])))
}

fn qualifiers(pattern: &str) -> Option<Fault> {
    let unqualified = pattern.split(['?', '#']).next()?;
    (pattern.contains('#') || pattern.replace("==", "").contains('='))
        .then(|| ("no package in a BOM has that qualifier or subpath", write(&[unqualified])))
}

fn ecosystem(pattern: &str, name: &str) -> Option<Fault> {
    let known = || Ecosystem::ALL.into_iter().map(Ecosystem::purl_type).chain(["oci", "generic"]);
    let Some(purl) = pattern.get(..4).filter(|it| it.eq_ignore_ascii_case("pkg:")) else {
        let why = "that is neither a name nor a purl";
        // A version may have a colon, after its epoch.
        let (prefix, rest) =
            pattern.split_once([':', '/']).filter(|_| name.contains([':', '/']))?;
        return match (purl_type(prefix), pattern.split_once("://")) {
            (_, Some((_, path))) => Some((why, write(&[path]))),
            // `go/x` and `rust/x` could be modules of Go.
            (Some(kind), _) if name.contains(':') || kind == prefix => {
                Some((why, write(&[format!("pkg:{kind}/{rest}")])))
            }
            _ => (name.contains(':') && !prefix.contains('*'))
                .then(|| (why, write(&[pattern.replacen(':', "@", 1)]))),
        };
    };
    let path = &pattern[purl.len()..];
    let (kind, name) = path.split_once('/').unwrap_or((path, ""));
    let kinds = WildMatch::new_case_insensitive(kind);
    if kind.contains('*') || (known().any(|one| kinds.matches(one)) && !name.is_empty()) {
        return None;
    }
    let path = path.trim_start_matches('/');
    let (kind, name) = path.split_once('/').unwrap_or((path, ""));
    let advice = match purl_type(kind) {
        Some(kind) => write(&[format!("pkg:{kind}/{}", if name.is_empty() { "*" } else { name })]),
        None => format!("the types are {}", known().collect::<Vec<_>>().join(", ")),
    };
    Some(("no purl in a BOM starts so", advice))
}

fn purl_type(typed: &str) -> Option<&'static str> {
    let typed = typed.to_lowercase();
    let is_named = |(ecosystem, others): &(Ecosystem, &str)| {
        ecosystem.purl_type() == typed || others.split(' ').any(|other| other == typed)
    };
    let system = SYSTEM_TYPES.into_iter().find(|kind| *kind == typed);
    OTHER_NAMES.into_iter().find(is_named).map(|(ecosystem, _)| ecosystem.purl_type()).or(system)
}

fn scope(name: &str) -> Option<Fault> {
    let npm = name.strip_prefix("pkg:npm/");
    let bare = npm.unwrap_or(name);
    if let Some(module) = name.strip_suffix("/...") {
        return Some(("those dots are no wildcard", write(&[format!("{module}*")])));
    }
    if name.ends_with('/') || (bare.starts_with('@') && !bare.contains(['/', '*'])) {
        let all = format!("{}/*", name.trim_end_matches('/'));
        return Some(("a pattern is the whole of a name", write(&[all])));
    }
    npm.filter(|name| name.contains('/') && !name.starts_with(['@', '*', '?']))
        .map(|name| ("a scope starts with @", write(&[format!("pkg:npm/@{name}")])))
}

fn release(pattern: &str, version: &str) -> Option<Fault> {
    let before = &pattern[..pattern.len() - version.len()];
    let parts: Vec<&str> = version.split('.').collect();
    if let Some(at) = parts.iter().take(3).position(|part| part.eq_ignore_ascii_case("x")) {
        let series = [&parts[..at], &["*"]].concat().join(".");
        return Some(("x is no wildcard", write(&[format!("{before}{series}")])));
    }
    let number = version.trim_start_matches(['v', 'V']);
    let is_version = version.starts_with("sha256:")
        || number.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '*' | '?'));
    (!is_version).then(|| {
        let every = write(&[before.trim_end_matches(['@', '='])]);
        (
            "a BOM holds only numbered versions",
            format!("give the number, or for any version {every}"),
        )
    })
}
