//! A run that was saved as a report, a statement or a bundle, opened for a person to read.

use crate::{
    attest::{Believed, NotBelieved, Verifier},
    drift::FileKind,
    model::Report,
};

pub(crate) enum SavedRun {
    Report(Box<Report>),
    /// Its signer says how far its signature was checked, which every reader must be told.
    Attested(Box<Believed>),
}

impl SavedRun {
    /// Where the verifier requires a signature, a report is refused as a bare statement is.
    pub(crate) fn parse(file: &[u8], verifier: &Verifier) -> anyhow::Result<Self> {
        if matches!(FileKind::detect(file), Ok(FileKind::Attestation)) {
            return Ok(Self::Attested(verifier.believe(file)?.into()));
        }
        let report = Report::parse(file)?;
        if verifier.requires_signature {
            let why = "it is a report, which nobody has signed; give the bundle, or name no signer";
            return Err(NotBelieved::Untrusted(why.to_owned()).into());
        }
        Ok(Self::Report(report.into()))
    }
}
