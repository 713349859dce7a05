//! A CycloneDX file read back, for gates and comparisons. A file that does not say that it is
//! complete, or that advisories were looked up, counts as neither.

use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    str::FromStr,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use super::cyclonedx::Hash;
use super::{
    Bom, Ecosystem, Purl,
    cyclonedx::{self, BomDocument, Property, property},
    foreign::Foreign,
    osv, purl,
};
use crate::base::{escape, files};

/// A CycloneDX file, of mcpvouch or of another tool. All text in it is untrusted.
#[derive(Clone, Debug)]
pub struct SavedBom {
    pub(crate) components: Vec<SavedComponent>,
    /// The program itself, where it has a purl or is private.
    pub(crate) project: Option<SavedComponent>,
    /// The program is itself a registry's package.
    pub(crate) is_of_package: bool,
    /// Why it may not list every package. `None` only when it is ours and says that it is complete.
    pub(crate) incomplete: Option<String>,
    /// Present when another tool wrote it.
    pub(crate) foreign: Option<Foreign>,
    /// When the advisories were current. `None` unless it is ours and records a lookup.
    pub(crate) looked_up_at: Option<Timestamp>,
    pub(crate) vulnerabilities: Vec<SavedVulnerability>,
}

#[derive(Clone, Debug)]
pub(crate) struct SavedComponent {
    /// Empty only in another tool's file.
    pub(crate) purl: String,
    /// Its CycloneDX type, such as `library` or `file`.
    pub(crate) kind: String,
    /// With its npm scope.
    pub(crate) name: String,
    /// Empty when it is not pinned.
    pub(crate) version: String,
    /// With Go's and Yarn's own sums, each under an algorithm name of its own.
    pub(crate) hashes: Vec<Hash>,
    /// The hash of each file that a platform may choose among.
    pub(crate) artifact_hashes: BTreeSet<String>,
    /// Why its content cannot be checked.
    pub(crate) unverifiable: Option<String>,
    /// Why the lookup left it out. `None` too when there was no lookup.
    pub(crate) kept_out_of_lookup: Option<String>,
    /// It was left out, and is not one of those that every image has and no lookup can name: the
    /// image's own code and programs, and what its distribution's package stands for.
    pub(crate) lacks_lookup: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct SavedVulnerability {
    pub(crate) id: String,
    pub(crate) aliases: Vec<String>,
    /// The worst of its ratings. `None` is unrated.
    pub(crate) severity: Option<AdvisorySeverity>,
    /// The purls of the components that it affects.
    pub(crate) affects: Vec<String>,
    /// None of them is known to be affected, nor known not to be.
    pub(crate) is_undecided: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum AdvisorySeverity {
    Low,
    Medium,
    High,
    Critical,
}

impl FromStr for AdvisorySeverity {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "none" | "info" | "low" => Ok(Self::Low),
            "medium" | "moderate" => Ok(Self::Medium),
            "high" => Ok(Self::High),
            "critical" => Ok(Self::Critical),
            _ => Err("a severity is low, medium, high or critical"),
        }
    }
}

impl fmt::Display for AdvisorySeverity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A file that is no bill of materials.
#[derive(Debug, thiserror::Error)]
#[error("not a CycloneDX JSON document that this version reads: {0}")]
pub struct InvalidBom(String);

impl SavedBom {
    /// Reads CycloneDX JSON.
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidBom> {
        let invalid =
            |error: &dyn fmt::Display| InvalidBom(escape::excerpt(&error.to_string(), 300));
        let text = files::text(bytes).map_err(|error| invalid(&error))?;
        let document: BomDocument = serde_json::from_str(&text).map_err(|error| invalid(&error))?;
        if document.bom_format != "CycloneDX" {
            return Err(invalid(&"its bomFormat is not CycloneDX; `mcpvouch sbom` writes one"));
        }
        let stated = |name| value(&document.metadata.properties, name);
        let is_ours = match stated(property::FORMAT) {
            None => false,
            Some(property::FORMAT_VERSION) => true,
            Some(other) => {
                return Err(invalid(&format!("it has format {other}; upgrade mcpvouch")));
            }
        };
        let has_lookup =
            is_ours && stated(property::OSV_SOURCE).is_some() && document.vulnerabilities.is_some();
        let looked_up_at =
            stated(property::OSV_TIME).filter(|_| has_lookup).and_then(|time| time.parse().ok());

        let mut listed: Vec<&cyclonedx::Component> = document.components.iter().collect();
        listed.extend(&document.metadata.component.components);
        let mut next = 0;
        while let Some(&component) = listed.get(next) {
            listed.extend(&component.components);
            next += 1;
        }
        let root = Some(&document.metadata.component).filter(|it| !it.purl.is_empty());
        let purls: HashMap<&str, &str> =
            root.iter().chain(&listed).map(|c| (c.bom_ref.as_str(), c.purl.as_str())).collect();
        let vulnerabilities = document.vulnerabilities.iter().flatten();
        Ok(Self {
            components: listed.iter().map(|c| SavedComponent::new(c, has_lookup)).collect(),
            project: project(&document.metadata.component),
            is_of_package: stated(property::EVIDENCE) == Some(Bom::OF_PACKAGE),
            incomplete: why_incomplete(&document, is_ours),
            foreign: (!is_ours).then(|| Foreign::read(&text, &document)),
            looked_up_at,
            vulnerabilities: vulnerabilities.map(|v| SavedVulnerability::new(v, &purls)).collect(),
        })
    }

    /// The packages, after the program itself where that is a registry's package.
    pub(crate) fn packages(&self) -> impl Iterator<Item = &SavedComponent> {
        let components = self.components.iter().filter(|it| it.is_package());
        self.project.iter().filter(|_| self.is_of_package).chain(components)
    }
}

/// A private project is compared and denied by the purl that earlier releases wrote for it.
fn project(root: &cyclonedx::Component) -> Option<SavedComponent> {
    let mut project = SavedComponent::new(root, false);
    if let Some(kind) = value(&root.properties, property::PRIVATE).filter(|_| root.purl.is_empty())
    {
        project.purl = purl::write(kind, &root.name, &root.version, None);
    }
    Some(project).filter(|it| !it.purl.is_empty())
}

fn why_incomplete(document: &BomDocument, is_ours: bool) -> Option<String> {
    if !is_ours {
        return Some("it was not written by `mcpvouch sbom`".to_owned());
    }
    if let Some(reason) = value(&document.metadata.properties, property::INCOMPLETE) {
        return Some(reason.to_owned());
    }
    let claims = &document.compositions;
    (claims.is_empty() || claims.iter().any(|claim| claim.aggregate != "complete"))
        .then(|| "its compositions do not say that it is complete".to_owned())
}

fn value<'p>(properties: &'p [Property], name: &str) -> Option<&'p str> {
    properties.iter().find(|property| property.name == name).map(|found| found.value.as_str())
}

impl SavedComponent {
    pub(super) fn new(component: &cyclonedx::Component, has_lookup: bool) -> Self {
        let stated = |name| value(&component.properties, name).map(str::to_owned);
        let foreign = || {
            let is_foreign = stated(property::EVIDENCE).is_none();
            is_foreign.then(|| "not recorded by mcpvouch".to_owned())
        };
        let mut hashes = component.hashes.clone();
        hashes.iter_mut().for_each(|hash| hash.content.make_ascii_lowercase());
        hashes.extend(component.properties.iter().filter_map(|Property { name, value }| {
            // Yarn's sums compare only under one cache key.
            let (alg, content) = match name.as_ref() {
                property::GO_SUM => value.split_once(':').map(|(alg, sum)| (alg.into(), sum))?,
                property::YARN_CHECKSUM => {
                    value.split_once('/').map(|(key, sum)| (format!("yarn-{key}"), sum))?
                }
                _ => return None,
            };
            Some(Hash { alg: alg.into(), content: content.to_owned() })
        }));
        let kept_out_of_lookup =
            stated(property::OSV_SKIPPED).or_else(|| foreign().filter(|_| has_lookup));
        let is_in_image = stated(property::EVIDENCE).is_some_and(|it| it == Bom::OF_IMAGE);
        let needs_no_lookup = |reason: &str| {
            // Of a Go binary's modules, only the main one says how it was built.
            let is_own = Purl(&component.purl).kind() == "generic"
                || (reason == osv::NO_SUM && stated(property::TOOLCHAIN).is_some());
            is_in_image && (is_own || reason == osv::REPACKAGED)
        };
        Self {
            purl: component.purl.clone(),
            kind: component.stated_kind.clone(),
            name: match component.group.as_str() {
                "" => component.name.clone(),
                group => format!("{group}/{}", component.name),
            },
            version: component.version.clone(),
            hashes,
            artifact_hashes: (component.properties.iter())
                .filter(|each| each.name == property::ARTIFACT_HASH)
                .map(|each| each.value.to_ascii_lowercase())
                .collect(),
            unverifiable: stated(property::UNVERIFIABLE).or_else(foreign),
            lacks_lookup: kept_out_of_lookup.as_deref().is_some_and(|it| !needs_no_lookup(it)),
            kept_out_of_lookup,
        }
    }

    /// syft also lists the distribution, and each file that it read.
    pub(crate) fn is_package(&self) -> bool {
        !self.purl.is_empty() || !["file", "operating-system"].contains(&self.kind.as_str())
    }

    /// `name@version`, or the name alone where it is not pinned.
    pub(crate) fn label(&self) -> String {
        match self.version.as_str() {
            "" => self.name.clone(),
            version => format!("{}@{version}", self.name),
        }
    }

    /// `None` for a path or workspace package, whose purl is `pkg:generic`.
    pub(crate) fn ecosystem(&self) -> Option<Ecosystem> {
        Purl(&self.purl).ecosystem()
    }

    /// Whether `self` has a hash that `older` does not, by an algorithm that both use.
    pub(crate) fn hash_differs_from(&self, older: &Self) -> bool {
        self.hashes.iter().any(|hash| {
            older.hashes.iter().any(|old| old.alg == hash.alg) && !older.hashes.contains(hash)
        })
    }
}

impl SavedVulnerability {
    fn new(entry: &cyclonedx::Vulnerability, purls: &HashMap<&str, &str>) -> Self {
        let purl = |reference: &str| purls.get(reference).copied().unwrap_or(reference).to_owned();
        let is_undecided = |affected: &cyclonedx::Affects| {
            affected.versions.first().is_some_and(|version| version.status == "unknown")
        };
        Self {
            is_undecided: !entry.affects.is_empty() && entry.affects.iter().all(is_undecided),
            id: entry.id.clone(),
            aliases: entry.references.iter().map(|alias| alias.id.clone()).collect(),
            severity: entry.ratings.iter().filter_map(|rating| rating.severity.parse().ok()).max(),
            affects: entry.affects.iter().map(|affected| purl(&affected.bom_ref)).collect(),
        }
    }
}
