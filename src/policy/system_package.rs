//! What else a distribution's package is: its source package, and the release that it really holds.

use super::purl::PurlParts;
use crate::sbom::saved::SavedComponent;

/// Each form that `deny_packages` may know a component by, with the parts of its purl.
///
/// Debian undoes an upgrade with a version such as `5.6.1+really5.4.5-1`, which is not 5.6.1. Only
/// a pattern that spells that out is tried on it, and `as_written` says so.
pub(super) fn forms(
    component: &SavedComponent,
    purl: &PurlParts,
    as_written: bool,
) -> Vec<(SavedComponent, PurlParts)> {
    let mut forms = vec![(component.clone(), purl.clone()), source(component, purl)];
    for (component, purl) in forms.iter_mut().filter(|_| !as_written && purl.kind == "deb") {
        let versions = [&mut component.version, &mut purl.version]
            .map(|version| real_version(version).map(|real| *version = real).is_some());
        if versions.contains(&true) {
            component.purl = spelled(purl);
        }
    }
    forms
}

/// As a purl has a source package: with `arch=source`.
fn source(component: &SavedComponent, purl: &PurlParts) -> (SavedComponent, PurlParts) {
    let upstream = purl.qualifier("upstream").unwrap_or(purl.name());
    let release = match upstream.strip_suffix(".rpm").and_then(|it| it.rsplit_once('.')) {
        // `NAME-VERSION-RELEASE.src.rpm`
        Some((stem, _)) => {
            stem.rmatch_indices('-').nth(1).map(|(at, _)| (&stem[..at], &stem[at + 1..]))
        }
        None => upstream.split_once('@'),
    };
    let name = release.map_or(upstream, |it| it.0);
    let version = |own: &str| release.map_or(own, |it| it.1).to_owned();
    let mut parts = purl.clone();
    parts.path = format!("{}{name}", &purl.path[..purl.path.len() - purl.name().len()]);
    parts.version = version(&purl.version);
    parts.qualifiers.insert(0, ("arch".to_owned(), "source".to_owned()));
    let (name, version) = (name.to_owned(), version(&component.version));
    (SavedComponent { name, version, purl: spelled(&parts), ..component.clone() }, parts)
}

fn spelled(PurlParts { kind, path, version, .. }: &PurlParts) -> String {
    let separator = if version.is_empty() { "" } else { "@" };
    format!("pkg:{kind}/{path}{separator}{version}")
}

/// With the same epoch and revision.
fn real_version(version: &str) -> Option<String> {
    let upstream = version.rsplit_once('-').map_or(version, |it| it.0);
    let real = version[upstream.rfind("really")? + "really".len()..]
        .trim_start_matches(['.', '+', '-', '~']);
    let epoch = version.find(':').map_or("", |at| &version[..=at]);
    real.starts_with(|c: char| c.is_ascii_digit()).then(|| format!("{epoch}{real}"))
}
