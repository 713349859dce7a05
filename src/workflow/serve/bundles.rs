//! The bundles and statements of a site. Each is believed afresh for each request.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::{
    attest::{Verifier, attached::Claim, attestations},
    base::{files, limits},
    drift::FileKind,
    render::{
        html::{self, ListedBundle},
        uri,
    },
};

/// `None` for a file of another kind.
pub(super) fn page(
    file: &Path,
    verifier: &Verifier,
    overview: Option<&str>,
) -> anyhow::Result<Option<String>> {
    let bytes = files::read(file, limits::DOCUMENT_BYTES)?;
    if !matches!(FileKind::detect(&bytes), Ok(FileKind::Attestation)) {
        return Ok(None);
    }
    let believed = verifier.believe(&bytes);
    let believed = believed.with_context(|| format!("cannot believe {}", file.display()))?;
    Ok(Some(html::statement(&believed, overview)))
}

/// One that is not believed is listed too, with the reason, so that it is not merely missed.
pub(super) fn listed(files: &BTreeMap<String, PathBuf>, verifier: &Verifier) -> Vec<ListedBundle> {
    let listed = files.iter().filter_map(|(name, file)| {
        let href = format!("./{}.html", uri::for_path(name.strip_suffix(".json")?));
        let bytes = files::read(file, limits::DOCUMENT_BYTES).ok()?;
        let is_bundle = Claim::of(&bytes)
            .map_or_else(|_| attestations::is_several_bundles(&bytes), |it| it.is_evaluation());
        is_bundle.then(|| ListedBundle { path: name.clone(), href, run: verifier.believe(&bytes) })
    });
    listed.collect()
}
