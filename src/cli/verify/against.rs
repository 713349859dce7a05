//! The gates that compare two runs.

use std::path::Path;

use anyhow::Context;

use crate::{
    attest::{Believed, Verifier},
    base::{files, limits},
    drift::{self, Incomparable, Kind, Snapshot},
    policy::Row,
};

/// The older file, under the trust that the newer one was believed by.
pub(super) fn older(
    verifier: &Verifier,
    newer: &Believed,
    path: &Path,
    bundle: Option<&Path>,
) -> anyhow::Result<Snapshot> {
    let bytes = files::read(path, limits::DOCUMENT_BYTES)?;
    let read = || match Kind::detect(&bytes)? {
        Kind::Report | Kind::Baseline if newer.signer().is_verified() => anyhow::bail!(
            "it is unsigned, and --against holds it to the same trust as the newer file; give a signed attestation, or use `mcpvouch diff`"
        ),
        Kind::Report | Kind::Baseline if bundle.is_none() => Ok(Snapshot::parse(&bytes)?),
        _ => super::believe(verifier, &bytes, bundle).map(Snapshot::from),
    };
    read().with_context(|| format!("cannot believe the older file, {}", path.display()))
}

/// Met only where the comparison was made and shows no drift. Different targets are an error.
pub(super) fn no_worse(
    gate: &'static str,
    asked: String,
    older: &Snapshot,
    newer: &Snapshot,
    options: drift::Options,
) -> anyhow::Result<Row> {
    let drift = match drift::compare(older, newer, options) {
        Ok(drift) => drift,
        Err(error @ Incomparable::Targets(..)) => return Err(error.into()),
        Err(error) => return Ok(Row::new(gate, asked, Err(error.to_string()))),
    };
    // passmcp's statements have no place for a catalog. Ours lack one only if nobody looked.
    let could_have_catalog = older.run.as_ref().is_none_or(|run| run.is_ours());
    let summary = drift.summary();
    let found = match (&older.catalogs, &newer.catalogs) {
        _ if drift.drifted() => Err(summary),
        (Some(_), None) => Err("the newer run has no catalog to compare".to_owned()),
        (None, Some(_)) if could_have_catalog => {
            Err("the older run has no catalog to compare".to_owned())
        }
        _ => Ok(summary),
    };
    Ok(Row { drift: Some(drift), ..Row::new(gate, asked, found) })
}
