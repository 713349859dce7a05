//! Whether a package's attestations show where its archives were built.
//! spec/package-provenance.md has the rules.

#[cfg(all(test, feature = "cli"))]
pub(crate) mod fixture;
#[cfg(all(test, feature = "cli"))]
mod tests;

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use sigstore_types::{Sha512Hash, Subject};

use super::{
    NotBelieved, Verifier,
    attestations::MOST_BUNDLES,
    bundle,
    origin::Origin,
    signature::{self, Signed, Subjects},
    validation,
};
use crate::{
    base::escape,
    package::{Archive, Lock, Provenance, Registry},
};

/// A workflow may sign other things about a package that it did not build, such as a review.
const PREDICATE_TYPES: [&str; 3] = [
    "https://slsa.dev/provenance/v0.2",
    "https://slsa.dev/provenance/v1",
    "https://docs.pypi.org/attestations/publish/v1",
];

/// Why attestations show no origin.
#[derive(Debug)]
pub(crate) enum Unproven {
    /// One is altered, or about something else.
    Invalid(NotBelieved),
    /// They may be honest, but are not of a kind that shows one origin for the whole package.
    Unjudged(String),
}

impl From<NotBelieved> for Unproven {
    fn from(error: NotBelieved) -> Self {
        Self::Invalid(error)
    }
}

/// What one verified bundle shows.
struct Built {
    origin: Origin,
    /// Places in [`own_archives`].
    archives: Vec<usize>,
}

impl Verifier {
    /// Requires that the bundles show what is recorded, of every archive of the lock's own package.
    pub(crate) fn check_provenance(
        &self,
        lock: &Lock,
        provenance: &Provenance,
    ) -> Result<(), NotBelieved> {
        let Provenance::Attested { repository, workflow, commit, bundles } = provenance else {
            return Ok(());
        };
        let refuse = |why: &dyn std::fmt::Display| {
            NotBelieved::untrusted(format!("the package's provenance is not believed: {why}"))
        };
        let shown = require_few(bundles)
            .and_then(|()| bundles.iter().map(|bundle| self.built(lock, bundle)).collect())
            .and_then(|builds: Vec<Built>| one_origin(lock, &builds))
            .map_err(|unproven| match unproven {
                Unproven::Invalid(why) => refuse(&why),
                Unproven::Unjudged(why) => refuse(&why),
            })?;
        let recorded = Origin {
            repository: repository.clone(),
            workflow: workflow.clone(),
            commit: commit.clone(),
        };
        if shown != recorded {
            return Err(refuse(&format!("it records {recorded}, but was signed by {shown}")));
        }
        Ok(())
    }

    /// What a registry's answers show. Attestations of other kinds among them are left out.
    #[cfg(feature = "cli")]
    pub(crate) fn provenance_from(
        &self,
        lock: &Lock,
        answers: Vec<Value>,
    ) -> Result<Provenance, Unproven> {
        let (mut served, mut left_out) = (Vec::new(), None);
        for answer in answers {
            match super::attestations::bundles(answer) {
                Ok(bundles) => served.extend(bundles),
                Err(other_version) => left_out = Some(other_version.to_string()),
            }
        }
        require_few(&served)?;
        let (mut builds, mut bundles) = (Vec::new(), Vec::new());
        for bundle in served {
            match self.built(lock, &bundle) {
                Ok(built) => {
                    builds.push(built);
                    bundles.push(bundle);
                }
                // npm lists its own keyed attestation too, which says least about what is wrong.
                Err(Unproven::Unjudged(_)) if left_out.is_some() && bundle::is_keyed(&bundle) => {}
                Err(Unproven::Unjudged(why)) => left_out = Some(why),
                // Sigstore rotates its keys, and an honest release must still install after that.
                Err(Unproven::Invalid(why))
                    if why.to_string().ends_with(super::error::STALE_ROOT) =>
                {
                    left_out = Some(why.to_string());
                }
                Err(invalid) => return Err(invalid),
            }
        }
        if let Some(why) = left_out.filter(|_| builds.is_empty()) {
            return Err(Unproven::Unjudged(why));
        }
        let Origin { repository, workflow, commit } = one_origin(lock, &builds)?;
        Ok(Provenance::Attested { repository, workflow, commit, bundles })
    }

    fn built(&self, lock: &Lock, document: &Value) -> Result<Built, Unproven> {
        let unjudged = |why: String| Err(Unproven::Unjudged(why));
        if bundle::is_keyed(document) {
            return unjudged("it is signed with a key, which names no build".to_owned());
        }
        if let Some(kind) = bundle::unknown_media_type(document) {
            return unjudged(format!("its bundle is a {}; upgrade mcpvouch", escape::quote(kind)));
        }
        let archives = own_archives(lock);
        let digests: Option<Vec<Signed>> = archives.iter().map(|it| digest(lock, it)).collect();
        let Some(digests) = digests else {
            return unjudged("the lock lacks the digest that an attestation names".to_owned());
        };
        let bundle = bundle::read(document.clone())?;
        let payload = bundle::payload(&bundle)?
            .ok_or_else(|| NotBelieved::malformed("its bundle holds no attestation"))?;
        let statement = validation::parse_json(payload)?;
        validation::require_in_toto(&statement)?;
        let subjects = Subjects::parse(payload)?.subject;
        let is_subject = |at: &usize| {
            let is_it = |it: &Subject| digests[*at].is_of(it) && names(lock, archives[*at], it);
            subjects.iter().any(is_it)
        };
        let covered: Vec<usize> = (0..archives.len()).filter(is_subject).collect();
        let first = covered.first().ok_or_else(|| {
            NotBelieved::untrusted(format!(
                "it is about another name, version or digest than the locked {}",
                lock.spec()
            ))
        })?;
        let certificate = signature::logged_certificate(&bundle, digests[*first], &self.roots)?;
        let kind = statement["predicateType"].as_str().unwrap_or_default();
        if !PREDICATE_TYPES.contains(&kind) {
            return unjudged(format!("its predicate type {} is no build's", escape::quote(kind)));
        }
        let issuer = certificate.issuer.as_deref().unwrap_or_default();
        let identity = certificate.identity.as_ref().map_or("", |identity| identity.as_str());
        let origin = Origin::certified(issuer, identity, &certificate.ci_claims);
        Ok(Built { origin: origin.map_err(Unproven::Unjudged)?, archives: covered })
    }
}

fn require_few(bundles: &[Value]) -> Result<(), Unproven> {
    if bundles.len() > MOST_BUNDLES {
        return Err(Unproven::Unjudged(format!("it has more than {MOST_BUNDLES} bundles")));
    }
    Ok(())
}

/// Any of these may be installed as the server, even from a second entry for it in the lock.
fn own_archives(lock: &Lock) -> Vec<&Archive> {
    let (root, ecosystem) = (lock.root(), lock.registry.ecosystem());
    let entries = lock.packages.iter().filter(|it| {
        ecosystem.normal_name(&it.name) == ecosystem.normal_name(&root.name)
            && (it.version == root.version || lock.registry == Registry::Pypi)
    });
    entries.flat_map(|it| &it.archives).collect()
}

fn one_origin(lock: &Lock, builds: &[Built]) -> Result<Origin, Unproven> {
    let unjudged = |why: String| Err(Unproven::Unjudged(why));
    let Some(Built { origin, .. }) = builds.first() else {
        return unjudged("it holds no bundle".to_owned());
    };
    if let Some(other) = builds.iter().find(|it| it.origin != *origin) {
        return unjudged(format!("it names two builds, {origin} and {}", other.origin));
    }
    let covered: BTreeSet<usize> = builds.iter().flat_map(|it| &it.archives).copied().collect();
    match own_archives(lock).into_iter().enumerate().find(|(at, _)| !covered.contains(at)) {
        Some((_, archive)) => unjudged(format!(
            "it does not cover {}, which may be the one installed",
            archive.file.as_deref().map_or("one of the archives".to_owned(), escape::quote)
        )),
        None => Ok(origin.clone()),
    }
}

/// The digest by which this registry's attestations name an archive.
fn digest(lock: &Lock, archive: &Archive) -> Option<Signed<'static>> {
    match lock.registry {
        Registry::Npm => Sha512Hash::from_hex(archive.sha512.as_ref()?).ok().map(Signed::Sha512),
        Registry::Pypi => archive.sha256.map(Signed::Digest),
    }
}

fn names(lock: &Lock, archive: &Archive, subject: &Subject) -> bool {
    let root = lock.root();
    match lock.registry {
        Registry::Npm => percent_decode_str(&subject.name)
            .decode_utf8()
            .is_ok_and(|purl| purl == format!("pkg:npm/{}@{}", root.name, root.version)),
        Registry::Pypi => Distribution::parse(&subject.name).is_some_and(|named| {
            named.project == lock.registry.ecosystem().normal_name(&root.name)
                && root.version.parse().is_ok_and(|it: pep440_rs::Version| it == named.version)
                && archive.file.as_deref().and_then(Distribution::parse) == Some(named)
        }),
    }
}

/// The name of a wheel or a source distribution. PEP 740 compares them parsed, not as text.
#[derive(PartialEq)]
struct Distribution<'a> {
    project: String,
    version: pep440_rs::Version,
    /// A wheel's tags, each a set. A source distribution has none.
    tags: Vec<BTreeSet<&'a str>>,
}

impl<'a> Distribution<'a> {
    fn parse(file: &'a str) -> Option<Self> {
        let (project, version, tags) = if let Some(wheel) = file.strip_suffix(".whl") {
            let (project, rest) = wheel.split_once('-')?;
            let (version, tags) = rest.split_once('-')?;
            (project, version, tags.split('-').map(|tag| tag.split('.').collect()).collect())
        } else {
            let stem = file.strip_suffix(".tar.gz").or(file.strip_suffix(".zip"))?;
            let (project, version) = stem.rsplit_once('-')?;
            (project, version, Vec::new())
        };
        let project = Registry::Pypi.ecosystem().normal_name(project);
        Some(Self { project, version: version.parse().ok()?, tags })
    }
}
