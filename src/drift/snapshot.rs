//! One side of a comparison, and the baseline file that keeps an approved catalog.

use serde::{Deserialize, Serialize, de::IgnoredAny};

use crate::{
    attest::{Believed, Verifier, attestations},
    base::{digest::Digest, escape, files, json, shaped},
    catalog::{Catalog, Variance},
    checks::Judge,
    model::{
        Blocked, Evidence, Finding, ListKind, Phase, Report, Status, TargetId, Transport,
        baseline::Baseline, details::CatalogDetails,
    },
};

/// Version 2 adds `details` and `varying`. A baseline that has neither is still written as version 1.
const BASELINE_VERSIONS: [u64; 2] = [1, 2];

/// A server at one time: a run, or only its catalog.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// Absent for a catalog that came from no server.
    pub(crate) target: Option<TargetId>,
    pub(crate) run: Option<Believed>,
    pub(crate) catalogs: Option<Baseline>,
    /// What the catalog checks fail in a listing that came with no report.
    pub(super) unseen_failures: Vec<Finding>,
}

/// A file that cannot be compared.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSnapshot(String);

fn invalid(why: impl ToString) -> InvalidSnapshot {
    InvalidSnapshot(escape::excerpt(&why.to_string(), 1000))
}

/// It holds no time and no verdict, so that it changes only when the catalog does.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineJson {
    baseline_version: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    target: Option<TargetId>,
    catalog: Catalog,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    legacy_catalog: Option<Catalog>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    details: Vec<CatalogDetails>,
    /// Of the RFC 8785 form of `details`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    details_digest: Option<Digest>,
    #[serde(default, skip_serializing_if = "Variance::is_empty")]
    varying: Variance,
    /// Of the RFC 8785 form of `varying`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    varying_digest: Option<Digest>,
}

fn varying_digest(varying: &Variance) -> Option<Digest> {
    (!varying.is_empty()).then(|| Digest::of(json::canonical(varying)))
}

fn details_digest(details: &[CatalogDetails]) -> Option<Digest> {
    (!details.is_empty()).then(|| Digest::of(json::canonical(&details)))
}

/// The kinds of file that can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// A statement or a bundle.
    Attestation,
    Report,
    Baseline,
    Bom,
}

impl FileKind {
    /// What a file claims to be, by the member that only that kind has.
    pub(crate) fn detect(bytes: &[u8]) -> Result<Self, InvalidSnapshot> {
        let text = files::text(bytes).map_err(invalid)?;
        if text.trim().is_empty() {
            return Err(invalid("it is empty; did the step that writes it fail?"));
        }
        let members: std::collections::HashMap<String, IgnoredAny> =
            match serde_json::from_str(&text) {
                Err(_) if attestations::is_several_bundles(bytes) => return Ok(Self::Attestation),
                members => members
                    .map_err(|error| invalid(format!("it is not a whole JSON object: {error}")))?,
            };
        let marks = [
            ("_type", Self::Attestation),
            ("verificationMaterial", Self::Attestation),
            ("baseline_version", Self::Baseline),
            ("findings", Self::Report),
            ("bomFormat", Self::Bom),
        ];
        let known = marks.into_iter().find(|(member, _)| members.contains_key(*member));
        known.map(|(_, kind)| kind).ok_or_else(|| {
            invalid("it is not a statement, a bundle, a JSON report, a baseline or a CycloneDX BOM")
        })
    }
}

impl From<Believed> for Snapshot {
    fn from(run: Believed) -> Self {
        let (target, catalogs) = (unless_saved_catalog(run.target_id()), run.pinned());
        Self { run: Some(run), ..Self::of_catalogs(target, catalogs) }
    }
}

fn unless_saved_catalog(target: TargetId) -> Option<TargetId> {
    (target.transport != Transport::File).then_some(target)
}

impl Snapshot {
    fn of_catalogs(target: Option<TargetId>, catalogs: Option<Baseline>) -> Self {
        Self { target, run: None, catalogs, unseen_failures: Vec::new() }
    }

    /// Reads a baseline, a JSON report, a statement or a bundle, and checks that it holds together.
    /// No signature is checked: where one matters, convert from a [`Believed`].
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidSnapshot> {
        match FileKind::detect(bytes)? {
            FileKind::Attestation => Verifier::dangerous_ignore_signature()
                .believe(bytes)
                .map(Self::from)
                .map_err(invalid),
            FileKind::Report => Self::from_report(&Report::parse(bytes).map_err(invalid)?),
            FileKind::Baseline => Self::from_baseline_file(bytes),
            FileKind::Bom => {
                Err(invalid("it is a BOM, which can be compared only with another BOM"))
            }
        }
    }

    /// The run that a report describes.
    pub fn from_report(report: &Report) -> Result<Self, InvalidSnapshot> {
        Believed::from_report(report).map(Self::from).map_err(invalid)
    }

    /// Only the catalog that a run listed. An incomplete run or list is an error, since what was
    /// not read would look like removed tools.
    pub fn from_listings(evidence: &Evidence) -> Result<Self, Blocked> {
        let gap = || {
            let mut gaps = evidence.offers().into_iter().flat_map(|offer| offer.gaps);
            evidence.unfinished_at(gaps.find(|gap| ListKind::ATTESTED.contains(&gap.kind))?.request)
        };
        evidence.blocked.clone().or_else(gap).map_or(Ok(()), Err)?;
        let mut unseen_failures = Judge::default().phase(evidence, Phase::Catalog);
        // A difference from another baseline is what an approval is there to accept.
        unseen_failures.retain(|it| it.status == Status::Fail && it.id != "catalog.baseline");
        Ok(Self { unseen_failures, ..Self::from_partial_listings(evidence) })
    }

    /// For a comparison that cannot do without the catalog.
    #[cfg(feature = "client")]
    pub(crate) fn require_catalogs(&self) -> Result<&Baseline, InvalidSnapshot> {
        self.catalogs.as_ref().ok_or_else(|| invalid("it holds no catalog to compare with"))
    }

    /// What was listed, whether or not that is all.
    pub(crate) fn from_partial_listings(evidence: &Evidence) -> Self {
        let catalogs = Baseline::from_offers(evidence, &evidence.offers());
        Self::of_catalogs(unless_saved_catalog((&evidence.target).into()), catalogs)
    }

    fn from_baseline_file(bytes: &[u8]) -> Result<Self, InvalidSnapshot> {
        let document =
            json::parse_strict(&files::text(bytes).map_err(invalid)?).map_err(invalid)?;
        let version = &document["baseline_version"];
        if !BASELINE_VERSIONS.iter().any(|known| version == known) {
            return Err(invalid(format!("its baseline_version is {version}; upgrade mcpvouch")));
        }
        let file: BaselineJson = shaped::from_value(document)
            .map_err(|error| invalid(format!("the baseline is malformed: {error}")))?;
        let mut catalogs = std::iter::once(&file.catalog).chain(&file.legacy_catalog);
        if catalogs.any(|catalog| catalog.digest() != catalog.computed_digest())
            || file.details_digest != details_digest(&file.details)
            || file.varying_digest != varying_digest(&file.varying)
        {
            return Err(invalid(
                "its catalog does not have the digest that it records; a baseline is not edited by hand, so approve the catalog again",
            ));
        }
        let catalogs = Baseline::new(Some(&file.catalog), file.legacy_catalog.as_ref());
        let catalogs =
            catalogs.map(|it| Baseline { varying: file.varying, ..it.with_details(&file.details) });
        Ok(Self::of_catalogs(file.target, catalogs))
    }

    /// Only the catalog, without the verdicts. It must be that of a complete run.
    pub fn into_baseline(self) -> Result<Self, InvalidSnapshot> {
        if self.run.as_ref().is_some_and(|run| run.blocked().is_some()) {
            return Err(invalid("its run is incomplete"));
        }
        if self.catalogs.is_none() {
            return Err(invalid("it has no catalog; use a run that includes the catalog phase"));
        }
        Ok(Self { run: None, ..self })
    }

    /// The text of a baseline file, which holds the catalog alone.
    pub fn to_baseline_json(&self) -> Result<String, InvalidSnapshot> {
        let Self { target, catalogs, .. } = self.clone().into_baseline()?;
        let Baseline { catalog, legacy_catalog, details, varying } =
            catalogs.expect("a baseline has a catalog");
        let (details_digest, varying_digest) = (details_digest(&details), varying_digest(&varying));
        let baseline_version =
            BASELINE_VERSIONS[usize::from(details_digest.or(varying_digest).is_some())];
        Ok(json::pretty(&BaselineJson {
            baseline_version,
            target,
            catalog,
            legacy_catalog,
            details,
            details_digest,
            varying,
            varying_digest,
        }))
    }
}
