//! What a bundle in a registry says of itself, before anyone has verified it.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    ArtifactSource, NotBelieved, VerifiedArtifact, Verifier, bundle, passmcp,
    statement::PREDICATE_TYPE, validation,
};
use crate::base::digest::Digest;

/// Good for sorting bundles and for storing them, and for no decision to trust.
pub(crate) struct Claim {
    /// The digest of the statement's bytes, which its signers share.
    pub(crate) statement: Digest,
    pub(crate) predicate_type: String,
    pub(crate) subjects: Vec<Digest>,
    pub(crate) ran_at: Option<Timestamp>,
}

impl Claim {
    /// Also of a later version, which may record a failure that an older pass must not hide.
    pub(crate) fn is_evaluation(&self) -> bool {
        let any_version = PREDICATE_TYPE.trim_end_matches(|it: char| it.is_ascii_digit());
        self.predicate_type.starts_with(any_version)
            || self.predicate_type == passmcp::PREDICATE_TYPE
    }

    pub(crate) fn of(file: &[u8]) -> Result<Self, NotBelieved> {
        let bundle = validation::parse_json(file).and_then(bundle::read)?;
        let payload = bundle::payload(&bundle)?.ok_or_else(|| {
            NotBelieved::malformed(
                "the bundle holds a signature and no statement, so it cannot stand alone",
            )
        })?;
        let statement = validation::parse_json(payload)?;
        validation::require_in_toto(&statement)?;
        let sha256 = |subject: &Value| subject["digest"]["sha256"].as_str()?.parse().ok();
        Ok(Self {
            statement: Digest::of(payload),
            predicate_type: statement["predicateType"].as_str().unwrap_or_default().to_owned(),
            subjects: statement["subject"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(sha256)
                .collect(),
            ran_at: statement["predicate"]["ranAt"].as_str().and_then(|it| it.parse().ok()),
        })
    }
}

impl Verifier {
    /// Whether a trusted signer signed this bundle, whatever its statement says.
    pub(crate) fn trusts_signer_of(&self, file: &[u8]) -> bool {
        let signature = validation::parse_json(file)
            .and_then(bundle::read)
            .and_then(|it| self.signature_of(bundle::payload(&it)?.unwrap_or_default(), &it));
        signature.is_ok_and(|it| it.signer.is_verified())
    }

    /// Like [`Self::verify_artifact`], with bundles from a place where anyone may have put anything.
    /// One that cannot be read is passed over.
    pub fn verify_artifact_among(
        &self,
        artifact: &ArtifactSource,
        bundles: &[Vec<u8>],
        predicate_type: Option<&str>,
    ) -> Result<VerifiedArtifact, NotBelieved> {
        let documents = bundles.iter().filter_map(|it| validation::parse_json(it).ok());
        self.verify_any(artifact, documents.filter(bundle::is_bundle), predicate_type)
    }
}
