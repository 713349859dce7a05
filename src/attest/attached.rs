//! What a bundle in a registry says of itself, before anyone has verified it.

use jiff::Timestamp;
use serde_json::Value;

use super::{ArtifactSource, NotBelieved, VerifiedArtifact, Verifier, bundle, validation};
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
    pub(crate) fn of(file: &[u8]) -> Result<Self, NotBelieved> {
        let bundle = bundle::parse(file)?;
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
