//! Reading a folder of bundles.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::{
    base::{files, limits},
    drift::FileKind,
    verify::{Attestation, Verification, VerifyError, approvals::Approval},
};

pub(crate) struct ApprovalsFolder {
    pub(crate) path: PathBuf,
    /// By file name.
    pub(crate) believed: Vec<Approval>,
    /// Each error names its file.
    pub(crate) unbelieved: Vec<anyhow::Error>,
}

impl ApprovalsFolder {
    /// Believes each `.json` file in it, except reports, baselines, BOMs and the files in `others`.
    pub(crate) fn read(
        path: &Path,
        verification: &Verification,
        others: &[&Path],
    ) -> anyhow::Result<Self> {
        let listed =
            fs::read_dir(path).and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
        let mut listed: Vec<PathBuf> = listed
            .with_context(|| format!("cannot read the folder of approvals, {}", path.display()))?;
        let others = Vec::from_iter(others.iter().filter_map(|it| it.canonicalize().ok()));
        listed.retain(|file| {
            file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"))
                && file.file_name().is_some_and(|it| !it.as_encoded_bytes().starts_with(b"."))
                && file.is_file()
                && file.canonicalize().is_ok_and(|it| !others.contains(&it))
        });
        listed.sort();
        let mut folder =
            Self { path: path.to_owned(), believed: Vec::new(), unbelieved: Vec::new() };
        for file in listed {
            let bytes = match files::read(&file, limits::DOCUMENT_BYTES) {
                Ok(bytes) => bytes,
                Err(error) => {
                    folder.unbelieved.push(error.into());
                    continue;
                }
            };
            if FileKind::detect(&bytes).is_ok_and(|kind| kind != FileKind::Attestation) {
                continue;
            }
            let attestation = Attestation::new(file.display().to_string(), bytes);
            match Approval::new(files::lasting_path(&file)?, &attestation, verification) {
                Ok(approval) => folder.believed.push(approval),
                Err(error @ VerifyError::Policy(_)) => return Err(error.into()),
                Err(error) => folder.unbelieved.push(error.into()),
            }
        }
        Ok(folder)
    }
}
