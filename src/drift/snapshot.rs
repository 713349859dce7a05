//! One side of a comparison, and the baseline file that keeps an approved catalog.

use std::{io, path::Path};

use serde::{Deserialize, Serialize, de::IgnoredAny};

use crate::{
    attest::{Believed, Verifier},
    base::{
        escape,
        files::{self, Access},
        json, limits,
    },
    catalog::Catalog,
    model::{Report, TargetId, Transport, baseline::Baseline},
};

const BASELINE_VERSION: u64 = 1;

/// A server at one time: a run, or only its catalog.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// Absent for a catalog that came from no server.
    pub(crate) target: Option<TargetId>,
    pub(crate) run: Option<Believed>,
    pub(crate) catalogs: Option<Baseline>,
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
struct BaselineFile {
    baseline_version: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    target: Option<TargetId>,
    catalog: Catalog,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    legacy_catalog: Option<Catalog>,
}

/// The kinds of file that can be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A statement or a bundle.
    Attestation,
    Report,
    Baseline,
    Bom,
}

impl Kind {
    /// What a file claims to be, by the member that only that kind has.
    pub(crate) fn detect(bytes: &[u8]) -> Result<Self, InvalidSnapshot> {
        let text = files::text(bytes).map_err(invalid)?;
        if text.trim().is_empty() {
            return Err(invalid("it is empty; did the step that writes it fail?"));
        }
        let members: std::collections::HashMap<String, IgnoredAny> = serde_json::from_str(&text)
            .map_err(|error| invalid(format!("it is not a whole JSON object: {error}")))?;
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
        let catalogs = Baseline::new(run.catalog(), run.legacy_catalog());
        Self { target: unless_saved_catalog(run.target_id()), run: Some(run), catalogs }
    }
}

fn unless_saved_catalog(target: TargetId) -> Option<TargetId> {
    (target.transport != Transport::File).then_some(target)
}

impl Snapshot {
    /// Reads a baseline, a JSON report, a statement or a bundle, and checks that it holds together.
    /// No signature is checked: where one matters, convert from a [`Believed`].
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidSnapshot> {
        match Kind::detect(bytes)? {
            Kind::Attestation => {
                Verifier::new().ignoring_signature().believe(bytes).map(Self::from).map_err(invalid)
            }
            Kind::Report => Self::from_report(&Report::parse(bytes).map_err(invalid)?),
            Kind::Baseline => Self::from_baseline_file(bytes),
            Kind::Bom => Err(invalid("it is a BOM, which can be compared only with another BOM")),
        }
    }

    /// The run that a report describes.
    pub fn from_report(report: &Report) -> Result<Self, InvalidSnapshot> {
        Believed::from_report(report).map(Self::from).map_err(invalid)
    }

    /// Only what a server listed.
    pub(crate) fn from_catalogs(target: TargetId, catalogs: Baseline) -> Self {
        Self { target: unless_saved_catalog(target), run: None, catalogs: Some(catalogs) }
    }

    fn from_baseline_file(bytes: &[u8]) -> Result<Self, InvalidSnapshot> {
        let document =
            json::parse_strict(&files::text(bytes).map_err(invalid)?).map_err(invalid)?;
        let version = &document["baseline_version"];
        if *version != BASELINE_VERSION {
            return Err(invalid(format!("its baseline_version is {version}; upgrade mcpvouch")));
        }
        let file: BaselineFile = serde_json::from_value(document)
            .map_err(|error| invalid(format!("the baseline is malformed: {error}")))?;
        let mut catalogs = std::iter::once(&file.catalog).chain(&file.legacy_catalog);
        if catalogs.any(|catalog| catalog.digest() != catalog.computed_digest()) {
            return Err(invalid(
                "its catalog does not have the digest that it records; a baseline is not edited by hand, so write it again with --approve",
            ));
        }
        let catalogs = Baseline::new(Some(&file.catalog), file.legacy_catalog.as_ref());
        Ok(Self { target: file.target, run: None, catalogs })
    }

    /// The approved catalog in a baseline, a report, a statement or a bundle, without its verdicts.
    pub(crate) fn load_baseline(path: &Path) -> Result<Self, InvalidSnapshot> {
        let bytes =
            files::read(path, limits::DOCUMENT_BYTES).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => invalid(format!("{error}; add --approve to write it")),
                _ => invalid(error),
            })?;
        Self::parse(&bytes)
            .and_then(Self::into_baseline)
            .map_err(|error| invalid(format!("{} is no baseline: {error}", path.display())))
    }

    /// Only the catalog, which must be that of a complete run.
    pub(crate) fn into_baseline(self) -> Result<Self, InvalidSnapshot> {
        if self.run.as_ref().is_some_and(|run| run.blocked().is_some()) {
            return Err(invalid("its run is incomplete"));
        }
        if self.catalogs.is_none() {
            return Err(invalid("it has no catalog; use a run that includes the catalog phase"));
        }
        Ok(Self { run: None, ..self })
    }

    /// Refuses to lose a report, a signed statement or any other file to a baseline.
    pub(crate) fn may_replace(path: &Path) -> Result<(), InvalidSnapshot> {
        if !path.is_file() {
            return Ok(());
        }
        let existing = files::read(path, limits::DOCUMENT_BYTES).map_err(invalid)?;
        if existing.is_empty() || matches!(Kind::detect(&existing), Ok(Kind::Baseline)) {
            return Ok(());
        }
        let path = path.display();
        Err(invalid(format!(
            "{path} is not a baseline, so it is not replaced; remove it, or name another file"
        )))
    }

    /// Writes the catalog as a baseline file, in place of an earlier baseline and of nothing else.
    pub(crate) fn save_baseline(&self, path: &Path) -> Result<(), InvalidSnapshot> {
        let refuse = |why: &dyn std::fmt::Display| {
            invalid(format!("{} was not written: {why}", path.display()))
        };
        let Self { target, catalogs, .. } =
            self.clone().into_baseline().map_err(|why| refuse(&why))?;
        Self::may_replace(path)?;
        let Baseline { catalog, legacy_catalog } = catalogs.expect("a baseline has a catalog");
        let file =
            BaselineFile { baseline_version: BASELINE_VERSION, target, catalog, legacy_catalog };
        files::write(path, json::pretty(&file).as_bytes(), Access::Shared).map_err(invalid)
    }
}
