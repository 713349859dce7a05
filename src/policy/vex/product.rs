//! Whether a VEX statement is about a package of this program.

use super::document::{Component, Statement};
use crate::{
    base::digest::Digest,
    policy::purl::PurlParts,
    sbom::{Ecosystem, saved::SavedComponent},
};

/// The program or one of its packages, by all that a statement could know it by.
pub(super) struct Software {
    purl: Option<PurlParts>,
    /// Each algorithm and value, in lower case.
    hashes: Vec<(String, String)>,
    /// Of the file that the program is, or of its image and that image's index.
    digests: Vec<Digest>,
}

impl Software {
    pub(super) fn new(listed: Option<&SavedComponent>, digests: &[Digest]) -> Self {
        let hashes = listed.into_iter().flat_map(|it| &it.hashes);
        let hashes = hashes.map(|hash| (hash.alg.to_lowercase(), hash.content.clone()));
        let own = digests.iter().map(|digest| ("sha-256".to_owned(), digest.to_string()));
        let purl = listed.and_then(|it| PurlParts::parse(&it.purl));
        Self { purl, hashes: hashes.chain(own).collect(), digests: digests.to_vec() }
    }

    /// `None` where the name says nothing either way, as a web page or a CPE does.
    fn has_name(&self, name: &str) -> Option<bool> {
        let purl = PurlParts::parse(name);
        let by_purl = purl.as_ref().map(|it| self.purl.as_ref().is_some_and(|own| covers(it, own)));
        // An image is its digest, under any name and in any registry.
        let version = match &purl {
            Some(purl) if ["oci", "docker"].contains(&purl.kind.as_str()) => &purl.version,
            Some(_) => "",
            None => name.rsplit('@').next().unwrap_or_default(),
        };
        match version.strip_prefix("sha256:").map(str::parse::<Digest>) {
            Some(Ok(digest)) if self.digests.contains(&digest) => Some(true),
            Some(_) => Some(by_purl == Some(true)),
            None => by_purl,
        }
    }

    /// `None` where no hash by that algorithm is known.
    fn has_hash(&self, algorithm: &str, value: &str) -> Option<bool> {
        let same = self.hashes.iter().filter(|(own, _)| own.eq_ignore_ascii_case(algorithm));
        same.map(|(_, own)| own.eq_ignore_ascii_case(value)).max()
    }
}

/// A purl with no version is about every version, and each qualifier narrows it.
fn covers(stated: &PurlParts, own: &PurlParts) -> bool {
    let [stated_release, own_release] = [stated, own].map(|purl| match purl.kind.as_str() {
        "pypi" => (Ecosystem::PyPi.normal_name(&purl.path), purl.version.as_str()),
        "golang" => (purl.path.clone(), purl.version.trim_start_matches('v')),
        _ => (purl.path.clone(), purl.version.as_str()),
    });
    (&stated.kind, &stated.subpath, stated_release.0) == (&own.kind, &own.subpath, own_release.0)
        && (stated.version.is_empty() || stated_release.1 == own_release.1)
        && stated.qualifiers.iter().all(|(key, value)| own.qualifier(key) == Some(value))
}

impl Statement {
    /// A product is the program or the package itself. One that lies between them is not enough,
    /// since something else in the program may use the package too.
    pub(super) fn is_about(&self, program: &Software, package: &Software) -> bool {
        self.products.iter().any(|product| {
            let mut parts = product.subcomponents.iter();
            (self.names(product, program) || self.names(product, package))
                && (parts.len() == 0 || parts.any(|part| self.names(part, package)))
        })
    }

    /// Identifiers that disagree are enough to accuse, and not to excuse.
    fn names(&self, component: &Component, software: &Software) -> bool {
        let names = component.names().map(|name| software.has_name(name));
        let hashes = component.hashes.iter().map(|(kind, value)| software.has_hash(kind, value));
        let agreements = names.chain(hashes).flatten();
        (if self.excuses() { agreements.min() } else { agreements.max() }) == Some(true)
    }
}
