//! A bill of materials as CycloneDX 1.6.

use std::{ops::Range, time::SystemTime};

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use uuid::Uuid;

use super::{
    Bom, Ecosystem, Package, ROOT,
    bom::Entry,
    cyclonedx::{
        Affects, BomDocument, BomMetadata, Component, Composition, Dependency, License,
        LicenseChoice, Party, Property, Tools, VersionStatus, Vulnerability, property,
    },
    osv::{Exposure, Lookup, Match},
};
use crate::base::{digest::Digest, escape, json, parallel};

/// Not a purl, since a project may depend on a published copy of itself.
const ROOT_REF: &str = "project";
/// Room for a usual component and its edges, so that the text is not copied as it grows.
const BYTES_PER_ENTRY: usize = 1536;

/// A document with fewer entries is not worth a second thread.
const LEAST_TO_SPLIT: usize = 256;

/// A list whose items are made one at a time, as they are written.
struct LazyList<F>(Range<usize>, F);

impl<T: Serialize, F: Fn(usize) -> T> Serialize for LazyList<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone().map(&self.1))
    }
}

impl Bom {
    /// The document, as JSON. The same input and `made_at` always give the same bytes.
    pub fn to_cyclonedx(&self, made_at: SystemTime) -> String {
        let mut text = match self.entries.len() {
            ..LEAST_TO_SPLIT => self.text_from(1),
            // The edges are written with the second part.
            entries => self.text_split_at(entries * 3 / 5),
        };
        // Only the members up to `metadata` change, so only they are written again.
        let mut head = self.document(0..0, 0..0);
        head.serial_number =
            Uuid::new_v5(&Uuid::NAMESPACE_OID, Digest::of(&text).as_bytes()).urn().to_string();
        // After the serial number, which is of the content alone.
        head.metadata.timestamp = seconds(Timestamp::try_from(made_at).unwrap_or_default());
        if let Some(lookup) = &self.lookup {
            let time = Property::new(property::OSV_TIME, seconds(lookup.current_at));
            head.metadata.properties.push(time);
        }
        let head = json::pretty(&head);
        text.replace_range(..metadata_end(&text), &head[..metadata_end(&head)]);
        text
    }

    /// The document without the components before this entry, and with no serial number or time.
    fn text_from(&self, first: usize) -> String {
        let mut document = self.document(first..self.entries.len(), 0..self.needs.len());
        document.vulnerabilities = (self.lookup.as_ref())
            .map(|lookup| lookup.matches.iter().map(|each| self.vulnerability(each)).collect());
        json::pretty_in(self.entries.len() * BYTES_PER_ENTRY, &document)
    }

    /// The same as `text_from(1)`, from two threads that each write some components.
    fn text_split_at(&self, middle: usize) -> String {
        const OPENING: &str = "\n  \"components\": [";
        const CLOSING: &str = "\n  ],\n  \"dependencies\"";
        let capacity = self.entries.len() * BYTES_PER_ENTRY;
        let (mut text, rest) = parallel::join(
            || json::pretty_in(capacity, &self.document(1..middle, 0..0)),
            || self.text_from(middle),
        );
        let (_, rest) = rest.split_once(OPENING).expect("a document has components");
        text.truncate(text.rfind(CLOSING).expect("the first part has some"));
        text + "," + rest
    }

    fn document(
        &self,
        components: Range<usize>,
        dependencies: Range<usize>,
    ) -> BomDocument<impl Serialize, impl Serialize> {
        let tool = Component {
            kind: "application",
            name: env!("CARGO_PKG_NAME").to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            ..Component::default()
        };
        let aggregate = if self.is_complete() { "complete" } else { "incomplete" };
        let kind = if self.evidence == Self::OF_IMAGE { "container" } else { "application" };
        BomDocument {
            bom_format: "CycloneDX".to_owned(),
            spec_version: "1.6".to_owned(),
            serial_number: String::new(),
            version: 1,
            metadata: BomMetadata {
                timestamp: String::new(),
                tools: Tools { components: vec![tool] },
                authors: vec![Party { name: self.author.clone() }],
                component: Component { kind, ..self.component(ROOT) },
                properties: self.document_properties(),
            },
            components: LazyList(components, |at| self.component(at)),
            dependencies: LazyList(dependencies, |at: usize| Dependency {
                bom_ref: self.reference(at),
                depends_on: self.needs[at].iter().map(|&to| self.reference(to)).collect(),
            }),
            compositions: vec![Composition {
                aggregate: aggregate.to_owned(),
                assemblies: vec![ROOT_REF.to_owned()],
            }],
            vulnerabilities: None,
        }
    }

    fn reference(&self, at: usize) -> &str {
        if at == ROOT { ROOT_REF } else { &self.entries[at].purl }
    }

    fn document_properties(&self) -> Vec<Property> {
        let mut properties = vec![
            Property::new(property::FORMAT, property::FORMAT_VERSION),
            Property::new(property::EVIDENCE, self.evidence),
        ];
        properties.extend(self.properties.iter().cloned());
        properties.extend(self.gaps.iter().map(|gap| Property::new(property::INCOMPLETE, gap)));
        properties.extend(self.unknowns.iter().map(|&it| Property::new("mcpvouch:unknown", it)));
        if let Some(Lookup { source, selection, .. }) = &self.lookup {
            properties.extend([
                Property::new(property::OSV_SOURCE, source),
                Property::new("mcpvouch:osv-queried", selection.package_count().to_string()),
                Property::new(property::OSV_SKIPPED, selection.skipped.len().to_string()),
            ]);
        }
        properties
    }

    fn component(&self, at: usize) -> Component {
        let Entry { purl, package, unverifiable } = &self.entries[at];
        let mut properties = package.properties.clone();
        if self.is_package(at) {
            let development = match package.ecosystem {
                Ecosystem::Npm => "cdx:npm:package:development",
                _ => "mcpvouch:development",
            };
            let skipped = self.lookup.as_ref().and_then(|lookup| lookup.selection.skipped.get(&at));
            let marks = [
                (property::EVIDENCE, Some(self.evidence)),
                ("mcpvouch:source", package.source.label()),
                (property::UNVERIFIABLE, *unverifiable),
                ("mcpvouch:bundled", package.is_bundled.then_some("true")),
                (development, package.is_dev.then_some("true")),
                (property::OSV_SKIPPED, skipped.copied()),
            ];
            let mark = |(name, value): (_, Option<&str>)| Some(Property::new(name, value?));
            properties.extend(marks.into_iter().filter_map(mark));
        }
        Component {
            kind: "library",
            bom_ref: self.reference(at).to_owned(),
            supplier: package.author.clone().map(|name| Party { name }),
            name: package.name.clone(),
            version: package.version.clone(),
            scope: (at != ROOT).then(|| scope(package)),
            hashes: package.hashes.clone(),
            licenses: package.license.as_deref().map(license).into_iter().collect(),
            purl: purl.clone(),
            properties,
            ..Component::default()
        }
    }

    fn vulnerability(&self, found: &Match) -> Vulnerability {
        let status = |version: &str, status| VersionStatus { version: version.to_owned(), status };
        let affects = found.affected.iter().map(|(&at, exposure)| {
            let own = &self.entries[at].package.version;
            let versions = match exposure {
                Exposure::Undecided => vec![status(own, "unknown".into())],
                Exposure::Affected { fixed_in } => {
                    let fixed = fixed_in.iter().map(|fixed| status(fixed, "unaffected".into()));
                    [status(own, "affected".into())].into_iter().chain(fixed).collect()
                }
            };
            Affects { bom_ref: self.reference(at).to_owned(), versions }
        });
        let advice = found.affected.iter().filter_map(|(&at, exposure)| {
            let Package { name, version, .. } = &self.entries[at].package;
            Some(match exposure {
                Exposure::Undecided => {
                    format!("Whether {name} {version} is affected is undecided; read the advisory.")
                }
                Exposure::Affected { fixed_in } => {
                    format!("Upgrade {name} from {version} to {}.", fixed_in.as_ref()?)
                }
            })
        });
        Vulnerability {
            affects: affects.collect(),
            recommendation: advice.collect::<Vec<_>>().join(" "),
            ..found.advisory.clone()
        }
    }
}

/// CycloneDX calls what is not there at run time `excluded`.
fn scope(package: &Package) -> &'static str {
    if package.is_dev || package.properties.iter().any(|it| it.name == "mcpvouch:build-only") {
        "excluded"
    } else if package.is_optional {
        "optional"
    } else {
        "required"
    }
}

/// `metadata` is the first object, and no string holds a line feed.
fn metadata_end(document: &str) -> usize {
    document.find("\n  }").expect("a document has metadata")
}

fn seconds(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// `id` must be in the schema's own copy of the SPDX list, which lags. Licences that both
/// OSI and FSF approve are long settled; any other is just as exact as an expression.
fn license(stated: &str) -> LicenseChoice {
    match spdx::license_id(stated) {
        Some(id) if id.name == stated && id.is_osi_approved() && id.is_fsf_free_libre() => {
            LicenseChoice::License(License::Id(stated.to_owned()))
        }
        _ if stated.len() <= 1024 && spdx::Expression::parse(stated).is_ok() => {
            LicenseChoice::Expression(stated.to_owned())
        }
        _ => LicenseChoice::License(License::Name(escape::clip(stated, 200).into_owned())),
    }
}

#[test]
fn two_threads_write_what_one_does() {
    let lockfile = include_bytes!("../../testdata/lockfiles/npm3/package-lock.json");
    let bom = Bom::from_lockfile(lockfile, None, super::Scope::All).unwrap();
    assert!(bom.entries.len() > 3);
    for middle in 2..bom.entries.len() {
        assert_eq!(bom.text_split_at(middle), bom.text_from(1));
    }
}
