//! From bytes to a statement that can be gated.

use std::ops::Deref;

use serde_json::Value;
use sigstore_trust_root::TrustedRoot;
use sigstore_types::{Bundle, PayloadBytes};

use super::{
    ArtifactSource, InvalidTrust, NotBelieved, SignedBy, Statement, Subject, Trust, TrustedTime,
    attestations, bundle,
    error::{DETACHED, UNSIGNED},
    root::Roots,
    signature::{self, Signed, Subjects},
    time::Signature,
    validation,
};
use crate::{
    base::{digest::Digest, escape, files},
    model::Report,
};

/// A statement whose counts, score and digests recompute, signed as its [`Verifier`] required.
///
/// Only validation builds one. It dereferences to the [`Statement`].
#[derive(Clone, Debug)]
pub struct Believed {
    statement: Statement,
    /// Never empty.
    signers: Vec<SignedBy>,
    /// Of every bundle that was accepted, a signer's second one included.
    signatures: Vec<Signature>,
}

impl Believed {
    fn without_signatures(statement: Statement, signer: SignedBy) -> Self {
        Self { statement, signers: vec![signer], signatures: Vec::new() }
    }

    /// A report as an unsigned statement, to be gated or compared. It may be of a saved catalog.
    pub(crate) fn from_report(report: &Report) -> Result<Self, NotBelieved> {
        let statement = Statement::copied_from(report);
        validation::validate(&statement)?;
        Ok(Self::without_signatures(statement, SignedBy::Unsigned))
    }

    /// For tests of what follows from believing, without a key or a published inventory.
    #[cfg(test)]
    pub(crate) fn assumed(report: &Report, signer: SignedBy) -> Self {
        Self::without_signatures(Statement::copied_from(report), signer)
    }

    /// Who signed it, or the first of several.
    pub fn signer(&self) -> &SignedBy {
        &self.signers[0]
    }

    /// Each different trusted signer that signed it. Empty where no signature was verified.
    pub fn signers(&self) -> &[SignedBy] {
        if self.signer().is_verified() { &self.signers } else { &[] }
    }

    /// The earliest verified time of a trusted signer's signature. Without one, the run's date is
    /// only the signer's word.
    pub fn trusted_time(&self) -> Option<TrustedTime> {
        self.trusted_time_of(|_| true)
    }

    /// A stranger's signature shows nothing, however old: a key can be made to fit it afterwards.
    pub(crate) fn trusted_time_of(
        &self,
        counts: impl Fn(&SignedBy) -> bool,
    ) -> Option<TrustedTime> {
        self.signatures.iter().filter(|it| counts(&it.signer)).filter_map(|it| it.time).min()
    }

    /// The target, then each artifact that it vouches for.
    pub(crate) fn vouched_subjects(&self) -> impl Iterator<Item = &Subject> {
        self.statement.0.subject.iter().take(1).chain(self.vouched_artifacts())
    }
}

impl Deref for Believed {
    type Target = Statement;

    fn deref(&self) -> &Statement {
        &self.statement
    }
}

/// Decides what to believe, with no network. Start from [`Verifier::requiring_signature`].
#[derive(Clone, Debug, Default)]
pub struct Verifier {
    trusts: Vec<Trust>,
    pub(crate) roots: Roots,
    pub(crate) requires_signature: bool,
    pub(crate) accepts_unsigned: bool,
    pub(crate) ignores_signature: bool,
    /// The digests of the image that is being gated, for a statement that cosign wrote about it.
    pub(crate) image: Vec<Digest>,
}

/// A file whose signature or attestation was verified.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VerifiedArtifact {
    /// Who signed.
    pub signer: SignedBy,
    /// Present when the bundle holds an in-toto statement about the file.
    pub statement: Option<Value>,
}

impl VerifiedArtifact {
    /// The statement's `predicateType`, where there is one.
    pub fn predicate_type(&self) -> Option<&str> {
        self.statement.as_ref()?["predicateType"].as_str()
    }
}

impl Verifier {
    /// Believes only what a trusted signer has signed. It trusts nobody yet.
    pub fn requiring_signature() -> Self {
        Self { requires_signature: true, ..Self::default() }
    }

    /// Believes a bare statement, which anyone could have written, unless a signer is named.
    pub fn dangerous_accept_unsigned() -> Self {
        Self { accepts_unsigned: true, ..Self::default() }
    }

    /// Reads a bundle without checking who signed it. If a signature is also asked for, it
    /// believes nothing.
    pub fn dangerous_ignore_signature() -> Self {
        Self { ignores_signature: true, ..Self::default() }
    }

    /// Tells whose key signed, whichever authority stamped it. It yields no trusted time.
    #[cfg(feature = "cli")]
    pub(crate) fn of_keys_alone() -> Self {
        let roots = Roots { ignores_timestamps: true, ..Roots::default() };
        Self { roots, ..Self::requiring_signature() }
    }

    /// Requires a signature by one of these signers. Called again, it requires both lists to match.
    #[must_use]
    pub fn trusting(mut self, trust: Trust) -> Self {
        self.trusts.push(trust);
        self
    }

    /// Replaces the built-in root of the public Sigstore with a `trusted_root.json`.
    pub fn with_trusted_root(mut self, json: &[u8]) -> Result<Self, InvalidTrust> {
        let invalid = |why: &dyn std::fmt::Display| {
            InvalidTrust::new(format!(
                "not a Sigstore trusted root ({why}); `cosign trusted-root create` writes one"
            ))
        };
        let text = files::text(json).map_err(|error| invalid(&error))?;
        self.roots.given = Some(TrustedRoot::from_json(&text).map_err(|error| invalid(&error))?);
        Ok(self)
    }

    /// Also believes a certificate with a timestamp and no log entry, from a Sigstore that keeps no
    /// log: the given root's, or else GitHub's, which attests for private repositories. No log
    /// would show the misuse of such an identity. It never applies to a policy's `signers`.
    #[must_use]
    pub fn dangerous_accept_unlogged(mut self) -> Self {
        self.roots.accepts_unlogged = true;
        self
    }

    /// Believes a bare statement, a bundle that holds one, or several bundles that hold the same
    /// one. Those that are damaged or by strangers are ignored, if enough others remain.
    pub fn believe(&self, file: &[u8]) -> Result<Believed, NotBelieved> {
        self.believe_with(file, &[])
    }

    /// Believes a statement whose signature is in a separate bundle.
    pub fn believe_detached(&self, file: &[u8], bundle: &[u8]) -> Result<Believed, NotBelieved> {
        self.believe_with(file, &[bundle])
    }

    /// `file` alone says which statement is meant, and `detached` can only add signatures.
    pub(crate) fn believe_with(
        &self,
        file: &[u8],
        detached: &[&[u8]],
    ) -> Result<Believed, NotBelieved> {
        self.refuse_contradiction()?;
        let own = match attestations::documents(file) {
            Ok(documents) if documents.iter().any(bundle::is_bundle) => documents,
            _ if !detached.is_empty() => Vec::new(),
            documents => return self.believe_bare(documents?),
        };
        let payload = shared_payload(&own)?;
        let statement = payload.as_ref().map_or(file, PayloadBytes::as_bytes);
        let mut bundles = Vec::from_iter(own.into_iter().map(Ok));
        for file in detached {
            match attestations::parse(file) {
                Ok(documents) => bundles.extend(documents.into_iter().map(Ok)),
                Err(error) => bundles.push(Err(error)),
            }
            if bundles.len() > attestations::MOST_BUNDLES {
                return Err(attestations::too_many());
            }
        }
        let (mut signatures, mut refusals) = (Vec::new(), Vec::new());
        for document in bundles {
            match document.and_then(bundle::read).and_then(|it| self.signature_of(statement, &it)) {
                Ok(signature) => signatures.push(signature),
                Err(refusal) => refusals.push(refusal),
            }
        }
        refusals.sort_by_key(|refusal| matches!(refusal, NotBelieved::Malformed(_)));
        if signatures.is_empty() {
            return Err(none_accepted(refusals));
        }
        let statement = self.read(validation::parse_json(statement)?)?;
        let signers = Vec::from_iter(signatures.iter().map(|it| it.signer.clone()));
        let signers = self.require_enough(&signers, refusals.first())?;
        Ok(Believed { statement, signers, signatures })
    }

    fn believe_bare(&self, documents: Vec<Value>) -> Result<Believed, NotBelieved> {
        let Ok([document]) = <[Value; 1]>::try_from(documents) else {
            return Err(NotBelieved::malformed(
                "it is not valid JSON: it holds several documents, and none is a bundle",
            ));
        };
        let statement = self.read(document)?;
        match self.trusts.first() {
            None if self.requires_signature => Err(NotBelieved::SignatureRequired),
            None => Ok(Believed::without_signatures(statement, SignedBy::Unsigned)),
            Some(trust) => Err(NotBelieved::untrusted(format!(
                "it is unsigned, and must be signed by {trust}{UNSIGNED}"
            ))),
        }
    }

    /// Who signed exactly this in-toto statement, of any predicate, in either form.
    pub(crate) fn signature_of(
        &self,
        file: &[u8],
        bundle: &Bundle,
    ) -> Result<Signature, NotBelieved> {
        let is_the_file =
            |payload| file == payload || files::text(file).is_ok_and(|it| it.as_bytes() == payload);
        let signed = match bundle::payload(bundle)? {
            None => Signed::Bytes(file),
            Some(payload) if is_the_file(payload) => Subjects::parse(payload)?.first()?,
            Some(_) => {
                return Err(NotBelieved::untrusted(
                    "the statement inside the bundle is not this one, byte for byte; verify the bundle alone",
                ));
            }
        };
        if self.ignores_signature {
            return Ok(Signature { signer: SignedBy::Unchecked, time: None });
        }
        self.verify_signature(bundle, signed)
    }

    /// The different ones among the signers, if they are enough for every list.
    fn require_enough(
        &self,
        signers: &[SignedBy],
        ignored: Option<&NotBelieved>,
    ) -> Result<Vec<SignedBy>, NotBelieved> {
        let Some(first) = self.trusts.first() else { return Ok(vec![SignedBy::Unchecked]) };
        let signers = Vec::from_iter(first.different(signers).into_iter().cloned());
        let is_short = |trust: &&Trust| trust.needed > 1 && trust.count(&signers) < trust.needed;
        match self.trusts.iter().find(is_short) {
            None if signers.is_empty() => Err(NotBelieved::NoTrust),
            None => Ok(signers),
            Some(&Trust { needed, .. }) => {
                let ignored = ignored.map(ToString::to_string);
                Err(NotBelieved::TooFewSigners { needed, signers, ignored })
            }
        }
    }

    /// Verifies any file's signature, or any in-toto attestation that has it as a subject. With a
    /// `predicate_type`, the bundle must hold an attestation of exactly that type.
    ///
    /// `bundle` may also be npm's attestations, PEP 740's provenance or attestation, or JSON Lines
    /// of bundles. One bundle that meets every requirement is then enough.
    pub fn verify_artifact(
        &self,
        artifact: &ArtifactSource,
        bundle: &[u8],
        predicate_type: Option<&str>,
    ) -> Result<VerifiedArtifact, NotBelieved> {
        self.verify_any(artifact, attestations::parse(bundle)?, predicate_type)
    }

    pub(super) fn verify_any(
        &self,
        artifact: &ArtifactSource,
        bundles: impl IntoIterator<Item = Value>,
        predicate_type: Option<&str>,
    ) -> Result<VerifiedArtifact, NotBelieved> {
        let signed = match artifact {
            ArtifactSource::File(path) => Signed::File(path),
            ArtifactSource::Digest(stated) => Signed::Digest(stated.digest),
            ArtifactSource::Sha512(stated) => {
                Signed::Sha512(sigstore_types::Sha512Hash::new(*stated))
            }
        };
        let (mut refusals, mut accepted) = (Vec::new(), Vec::<VerifiedArtifact>::new());
        let mut too_few = None;
        for document in bundles {
            let could_be_trusted =
                self.trusts.iter().flat_map(|trust| &trust.signers).any(|signer| {
                    matches!(signer.0, super::trust::SignerId::Key { .. })
                        == bundle::is_keyed(&document)
                });
            let read = bundle::read(document);
            let is_of_type = read.as_ref().is_ok_and(|it| {
                predicate_type.is_none() || bundle::predicate_type(it).as_deref() == predicate_type
            });
            let refusal = match read.and_then(|it| self.verify_one(&it, signed, predicate_type)) {
                Ok(verified) => {
                    let same = accepted.iter().filter(|it| it.statement == verified.statement);
                    let signers =
                        Vec::from_iter(same.chain([&verified]).map(|it| it.signer.clone()));
                    match self.require_enough(&signers, None) {
                        Ok(_) => return Ok(verified),
                        Err(error) => too_few = Some(error),
                    }
                    accepted.push(verified);
                    continue;
                }
                Err(refusal) => refusal,
            };
            let is_read = !matches!(refusal, NotBelieved::Malformed(_));
            let is_about_it = is_read && !signature::is_about_other_file(&refusal);
            refusals.push(([could_be_trusted, is_about_it, is_of_type, is_read], refusal));
        }
        too_few.map_or(Ok(()), Err)?;
        // The bundle that came nearest is the one that the user meant.
        refusals.sort_by_key(|(nearness, _)| std::cmp::Reverse(*nearness));
        Err(none_accepted(refusals.into_iter().map(|(_, refusal)| refusal).collect()))
    }

    fn verify_one(
        &self,
        bundle: &Bundle,
        signed: Signed<'_>,
        predicate_type: Option<&str>,
    ) -> Result<VerifiedArtifact, NotBelieved> {
        let signer = self.verify_signature(bundle, signed)?.signer;
        let statement = bundle::payload(bundle)?.map(validation::parse_json).transpose()?;
        statement.iter().try_for_each(validation::require_in_toto)?;
        let verified = VerifiedArtifact { signer, statement };
        match (predicate_type, verified.predicate_type()) {
            (Some(_), None) => Err(NotBelieved::untrusted("the bundle holds no attestation")),
            (Some(wanted), Some(found)) if found != wanted => Err(NotBelieved::untrusted(format!(
                "its predicate type is {}, not {wanted}",
                escape::quote(found)
            ))),
            _ => Ok(verified),
        }
    }

    fn verify_signature(
        &self,
        bundle: &Bundle,
        signed: Signed<'_>,
    ) -> Result<Signature, NotBelieved> {
        signature::verify(bundle, signed, &self.trusts, &self.roots)
    }

    /// A signer's word is not taken for provenance: its bundles are verified again.
    fn read(&self, document: Value) -> Result<Statement, NotBelieved> {
        let statement = validation::read_beside(document, &self.image)?;
        statement
            .package()
            .iter()
            .try_for_each(|it| self.check_provenance(&it.lock, &it.provenance))?;
        Ok(statement)
    }

    fn refuse_contradiction(&self) -> Result<(), NotBelieved> {
        if self.ignores_signature && (self.requires_signature || !self.trusts.is_empty()) {
            return Err(NotBelieved::TrustIgnored);
        }
        Ok(())
    }
}

/// The one statement that a file's bundles hold. `None` where it has no bundle.
fn shared_payload(bundles: &[Value]) -> Result<Option<PayloadBytes>, NotBelieved> {
    let Some(first) = bundles.first() else { return Ok(None) };
    let mut payloads = bundles.iter().filter_map(bundle::claimed_payload);
    let Some(payload) = payloads.next() else {
        bundle::read(first.clone())?;
        let why = format!("this bundle holds a signature and no statement{DETACHED}");
        return Err(NotBelieved::malformed(why));
    };
    if payloads.any(|other| other.as_bytes() != payload.as_bytes()) {
        return Err(NotBelieved::malformed(
            "its bundles hold different statements; every signer must sign the same one, byte for byte",
        ));
    }
    Ok(Some(payload))
}

/// The first refusal, which is to be that of the bundle that came nearest.
fn none_accepted(refusals: Vec<NotBelieved>) -> NotBelieved {
    let count = refusals.len();
    match refusals.into_iter().next() {
        Some(NotBelieved::Untrusted(why)) if count > 1 => NotBelieved::Untrusted(format!(
            "none of its {count} bundles is accepted; of the nearest: {why}"
        )),
        Some(refusal) => refusal,
        None => NotBelieved::malformed("it holds no bundle"),
    }
}
