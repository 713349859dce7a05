//! The rules about a server's package and where it came from.

use std::cmp::Ordering;

use jiff::Timestamp;

use super::{
    evaluate::{Evaluation, Unmet, at_most, holds_if},
    rule::Age,
};
use crate::{
    base::words::count,
    package::{AttestedPackage, PackageSpec, Provenance, Registry},
};

/// One thing that is asked of the attested package.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PackageGate {
    Is(PackageSpec),
    Bin(String),
    RequireProvenance,
    Repository(String),
    Workflow(String),
    ForbidInstallScripts,
    MinReleaseAge(Age),
}

impl PackageGate {
    pub(super) fn key(&self) -> &'static str {
        match self {
            Self::Is(_) => "package.name",
            Self::Bin(_) => "package.bin",
            Self::RequireProvenance => "package.require_provenance",
            Self::Repository(_) => "package.repository",
            Self::Workflow(_) => "package.workflow",
            Self::ForbidInstallScripts => "package.allow_install_scripts",
            Self::MinReleaseAge(_) => "package.min_release_age",
        }
    }

    pub(super) fn asked(&self) -> String {
        match self {
            Self::Is(spec) => spec.to_string(),
            Self::Bin(name) => format!("the entry point {name}"),
            Self::RequireProvenance => "verified provenance".to_owned(),
            Self::Repository(url) => format!("built from {url}"),
            Self::Workflow(path) => format!("built by {path}"),
            Self::ForbidInstallScripts => "no install script or source build ran".to_owned(),
            Self::MinReleaseAge(age) => format!("a release at least {} old", age.text),
        }
    }
}

/// A repository's URL, however it was copied from a browser or from git.
pub(super) fn repository(text: &str) -> Result<String, String> {
    let text = text.trim().trim_start_matches("git+").trim_end_matches('/');
    let url = url::Url::parse(text.strip_suffix(".git").unwrap_or(text)).ok();
    let url = url.filter(|url| url.scheme() == "https" && url.path().matches('/').count() >= 2);
    let advice = "write the repository's whole URL, such as https://forge.example/owner/name";
    url.filter(|url| !url.path().contains('*')).map(String::from).ok_or_else(|| advice.to_owned())
}

impl PackageGate {
    pub(super) fn evaluate(&self, package: &AttestedPackage, now: Timestamp) -> Evaluation {
        let AttestedPackage { lock, published_at, .. } = package;
        match self {
            PackageGate::Is(wanted) => holds_if(is_the_same(wanted, &lock.spec()), lock.spec()),
            PackageGate::Bin(name) => holds_if(*name == lock.bin, &lock.bin),
            PackageGate::RequireProvenance => {
                origin(package).and_then(|(url, _)| holds_if(true, url))
            }
            // Forges ignore the letter case of an owner and a name.
            PackageGate::Repository(wanted) => {
                origin(package).and_then(|(url, _)| holds_if(wanted.eq_ignore_ascii_case(url), url))
            }
            PackageGate::Workflow(wanted) => {
                origin(package).and_then(|(_, path)| holds_if(wanted == path, path))
            }
            PackageGate::ForbidInstallScripts => at_most(&lock.allow_scripts, 0, "allowed"),
            PackageGate::MinReleaseAge(least) => {
                let unknown =
                    || Unmet::Found("the registry did not say when it was published".to_owned());
                let published = published_at.ok_or_else(unknown)?;
                let age = std::time::Duration::try_from(now.duration_since(published))
                    .unwrap_or_default();
                let days = count(age.as_secs() as usize / 86_400, "day");
                holds_if(age >= least.limit, format!("{days} old ({published:.0})"))
            }
        }
    }
}

fn is_the_same(wanted: &PackageSpec, attested: &PackageSpec) -> bool {
    let registry = attested.registry;
    let is_version = |(wanted, attested): (&String, &String)| {
        // PEP 440 spells one version in several ways. npm's build metadata tells versions apart.
        wanted == attested
            || (registry == Registry::Pypi
                && registry.ecosystem().compare(wanted, attested) == Some(Ordering::Equal))
    };
    (wanted.registry, &wanted.name) == (attested.registry, &attested.name)
        && wanted.version.as_ref().zip(attested.version.as_ref()).is_none_or(is_version)
}

/// The repository and the workflow, which believing the statement has verified.
fn origin(package: &AttestedPackage) -> Result<(&str, &str), Unmet> {
    match &package.provenance {
        Provenance::Attested { repository, workflow, .. } => Ok((repository, workflow)),
        Provenance::Absent => Err(Unmet::Found("the release has no provenance".to_owned())),
        Provenance::Unknown => Err(Unmet::UnknownProvenance),
    }
}
