//! Whether a bundle's signature is good, and whose it is.

use std::{error::Error, fs::File, path::Path};

use serde::Deserialize;
use sigstore_crypto::{ArtifactHasher, CertificateInfo, KeyAlgorithm, VerificationKey};
use sigstore_types::{
    ArtifactDigest, Bundle, DerPublicKey, HashAlgorithm, MessageSignature, Sha256Hash, Sha512Hash,
    SignatureContent, Subject,
};
use sigstore_verify::{Policy, PublicKeyVerificationPolicy};

use super::{
    NotBelieved, SignedBy, Trust, TrustedTime, bundle,
    error::{STALE_ROOT, causes},
    root::{self, Roots},
    time::Signature,
    trust::SignerId,
};
use crate::base::{digest::Digest, files, limits};

type BoxError = Box<dyn Error + Send + Sync>;

/// The bundle names another digest than the file's, whoever signed it.
#[derive(Debug, thiserror::Error)]
#[error(
    "the bundle is about another file, or this one has changed since it was signed; check that the two belong together"
)]
struct OtherFile;

const GIVE_THE_FILE: &str = "; give the file itself, or the digest that the attestation uses";

fn is_other_file(error: &BoxError) -> bool {
    error.is::<OtherFile>()
        || matches!(error.downcast_ref(), Some(sigstore_verify::Error::ArtifactMismatch { .. }))
}

/// What a bundle must be about: the bytes that it signs, or a subject of its statement.
#[derive(Clone, Copy, Debug)]
pub(super) enum Signed<'a> {
    Bytes(&'a [u8]),
    File(&'a Path),
    Digest(Digest),
    Sha512(Sha512Hash),
}

impl Signed<'_> {
    /// Whether this is a digest that the subject states.
    pub(super) fn is_of(&self, subject: &Subject) -> bool {
        match self {
            Self::Digest(digest) => {
                subject.digest.sha256 == Some(Sha256Hash::new(*digest.as_bytes()))
            }
            Self::Sha512(digest) => subject.digest.sha512 == Some(*digest),
            Self::Bytes(_) | Self::File(_) => false,
        }
    }
}

/// Whether this is the refusal of a bundle that is about something else.
pub(super) fn is_about_other_file(refusal: &NotBelieved) -> bool {
    let refusal = refusal.to_string();
    refusal == OtherFile.to_string() || refusal.ends_with(GIVE_THE_FILE)
}

/// The part of any in-toto statement that says what it is about.
#[derive(Deserialize)]
pub(super) struct Subjects {
    pub(super) subject: Vec<Subject>,
}

impl Subjects {
    pub(super) fn parse(payload: &[u8]) -> Result<Self, NotBelieved> {
        serde_json::from_slice(payload).map_err(|error| {
            NotBelieved::malformed(format!("the bundle holds no in-toto statement: {error}"))
        })
    }

    pub(super) fn first(&self) -> Result<Signed<'static>, NotBelieved> {
        let sha256 = self.subject.first().and_then(|subject| subject.digest.sha256);
        let digest = sha256.and_then(|sha256| sha256.to_hex().parse().ok());
        digest.map(Signed::Digest).ok_or_else(|| {
            NotBelieved::malformed("the bundle's statement has no subject with a SHA-256 digest")
        })
    }
}

/// The signer, if the signature is valid and every `Trust` lists it. No `Trust` is an error.
pub(super) fn verify(
    bundle: &Bundle,
    signed: Signed<'_>,
    trusts: &[Trust],
    roots: &Roots,
) -> Result<Signature, NotBelieved> {
    let check = SignatureCheck { bundle, signed, roots };
    let (first, others) = trusts.split_first().ok_or(NotBelieved::NoTrust)?;
    if bundle.signing_certificate().is_some() {
        return check.certified_signer(trusts);
    }
    let signer = check.key_holder(first)?;
    others.iter().try_for_each(|trust| check.key_holder(trust).map(drop))?;
    Ok(signer)
}

/// The certificate of a logged signature, whoever made it. Packages are signed through the public
/// Sigstore even where statements are not, so a given root is only the second to be tried.
pub(super) fn logged_certificate(
    bundle: &Bundle,
    signed: Signed<'_>,
    roots: &Roots,
) -> Result<CertificateInfo, NotBelieved> {
    if root::is_unlogged(bundle) {
        return Err(NotBelieved::untrusted("it has no transparency log entry"));
    }
    let under = |roots| SignatureCheck { bundle, signed, roots }.certified();
    let public = Roots::default();
    let verified = match under(&public) {
        Err(first) if roots.given.is_some() => under(roots)
            .map_err(|second| if first.to_string().ends_with(STALE_ROOT) { second } else { first }),
        outcome => outcome,
    }?;
    verified.certificate().cloned().ok_or_else(|| NotBelieved::untrusted("it has no certificate"))
}

struct SignatureCheck<'a> {
    bundle: &'a Bundle,
    signed: Signed<'a>,
    roots: &'a Roots,
}

impl SignatureCheck<'_> {
    fn certified(&self) -> Result<sigstore_verify::VerificationResult, NotBelieved> {
        self.with_sigstore(&self.roots.certificate_policy(self.bundle)?).map_err(|error| {
            if is_other_file(&error) {
                return self.other_file();
            }
            NotBelieved::untrusted(format!(
                "the signature does not verify: {}{}",
                causes(&*error),
                self.roots.hint(&*error)
            ))
        })
    }

    /// A digest by an algorithm that no subject uses is no sign that the file has changed.
    fn other_file(&self) -> NotBelieved {
        let payload = bundle::payload(self.bundle).ok().flatten();
        let subjects = payload.and_then(|payload| Subjects::parse(payload).ok());
        let lacks = |has: fn(&Subject) -> bool| {
            subjects.as_ref().is_some_and(|subjects| !subjects.subject.iter().any(has))
        };
        let algorithm = match self.signed {
            Signed::Digest(_) if lacks(|it| it.digest.sha256.is_some()) => "sha256",
            Signed::Sha512(_) if lacks(|it| it.digest.sha512.is_some()) => "sha512",
            _ => return NotBelieved::untrusted(OtherFile),
        };
        NotBelieved::untrusted(format!("no subject has a {algorithm} digest{GIVE_THE_FILE}"))
    }

    fn certified_signer(&self, trusts: &[Trust]) -> Result<Signature, NotBelieved> {
        let verified = self.certified()?;
        let (Some(identity), Some(issuer)) = (verified.identity(), verified.issuer()) else {
            return Err(NotBelieved::untrusted("its certificate names no identity or no issuer"));
        };
        if !self.roots.speaks_for(self.bundle, issuer) {
            return Err(NotBelieved::untrusted(format!(
                "GitHub cannot vouch for the issuer {issuer}"
            )));
        }
        let signer = SignedBy::Identity {
            identity: identity.as_str().to_owned(),
            issuer: issuer.to_owned(),
            unlogged: root::is_unlogged(self.bundle),
        };
        match trusts.iter().find(|trust| !trust.names(&signer)) {
            Some(trust) => Err(NotBelieved::untrusted(format!("it is {signer}, not by {trust}"))),
            None => Ok(Signature { signer, time: TrustedTime::verified_by_sigstore(&verified) }),
        }
    }

    fn key_holder(&self, trust: &Trust) -> Result<Signature, NotBelieved> {
        let mut refusal = format!("it is signed with a key, not by {trust}");
        for trusted in &trust.signers {
            let SignerId::Key { name, key } = &trusted.0 else { continue };
            let is_logged = !self.bundle.verification_material.tlog_entries.is_empty();
            let verified = match is_logged {
                true => self.with_logged_key(key),
                false => self.with_key(key).map(|()| None),
            };
            match verified {
                Ok(logged) => {
                    let time = match is_logged {
                        true => logged,
                        false => TrustedTime::stamped(self.bundle, self.roots)?,
                    };
                    let fingerprint = Digest::of(key.as_bytes());
                    let signer = SignedBy::Key { name: name.clone(), fingerprint };
                    return Ok(Signature { signer, time });
                }
                Err(error) if is_other_file(&error) => return Err(self.other_file()),
                Err(error) => {
                    refusal = format!(
                        "the signature does not verify with {trust}; what was signed has changed, or another key signed it ({}){}",
                        causes(&*error),
                        self.roots.hint(&*error)
                    );
                }
            }
        }
        Err(NotBelieved::untrusted(refusal))
    }

    /// A key needs no log entry, but one that is present must verify, with any timestamp beside it.
    fn with_logged_key(&self, key: &DerPublicKey) -> Result<Option<TrustedTime>, BoxError> {
        let policy = PublicKeyVerificationPolicy::new(key.clone());
        let signs_a_digest =
            KeyAlgorithm::from_spki(key)?.default_signing_scheme().supports_prehashed();
        let verified = match (self.signed, &self.bundle.content) {
            (Signed::File(path), SignatureContent::MessageSignature(_)) if !signs_a_digest => {
                let bytes = files::read(path, limits::LOCKFILE_BYTES)?;
                SignatureCheck { signed: Signed::Bytes(&bytes), ..*self }.with_sigstore(&policy)
            }
            _ => self.with_sigstore(&policy),
        }?;
        Ok(TrustedTime::verified_by_sigstore(&verified))
    }

    fn with_key(&self, key: &DerPublicKey) -> Result<(), BoxError> {
        match &self.bundle.content {
            SignatureContent::DsseEnvelope(envelope) => {
                VerificationKey::from_spki(key)?.verify(envelope.pae(), &envelope.signature.sig)?;
                self.is_a_subject(bundle::payload(self.bundle)?.unwrap_or_default())
            }
            SignatureContent::MessageSignature(message) => self.signs_the_bytes(key, message),
            _ => Err("the bundle holds an unknown kind of signature".into()),
        }
    }

    fn is_a_subject(&self, payload: &[u8]) -> Result<(), BoxError> {
        let subjects = Subjects::parse(payload)?.subject;
        if let Signed::Digest(_) | Signed::Sha512(_) = self.signed {
            let is_named = subjects.iter().any(|subject| self.signed.is_of(subject));
            return if is_named { Ok(()) } else { Err(OtherFile.into()) };
        }
        let names = |algorithm, stated: fn(&sigstore_types::Digest) -> Option<&[u8]>| {
            let stated: Vec<&[u8]> =
                subjects.iter().filter_map(|subject| stated(&subject.digest)).collect();
            Ok::<_, BoxError>(!stated.is_empty() && stated.contains(&&*self.digest(algorithm)?))
        };
        if names(HashAlgorithm::Sha2256, |set| Some(set.sha256.as_ref()?.as_slice()))?
            || names(HashAlgorithm::Sha2512, |set| Some(set.sha512.as_ref()?.as_slice()))?
        {
            return Ok(());
        }
        Err(OtherFile.into())
    }

    fn signs_the_bytes(
        &self,
        key: &DerPublicKey,
        message: &MessageSignature,
    ) -> Result<(), BoxError> {
        let algorithm = KeyAlgorithm::from_spki(key)?;
        let scheme = match &message.message_digest {
            Some(stated) => algorithm.resolve_signing_scheme(stated.algorithm)?,
            None => algorithm.default_signing_scheme(),
        };
        let key = VerificationKey::from_spki_with_scheme(key, scheme)?;
        let stated = message.message_digest.as_ref();
        let hash = stated.map(|stated| stated.algorithm).or(scheme.hash_algorithm());
        let digest = self.digest(hash.unwrap_or(HashAlgorithm::Sha2256))?;
        if stated.is_some_and(|stated| stated.digest != digest) {
            return Err(OtherFile.into());
        }
        match self.signed {
            _ if scheme.supports_prehashed() => {
                key.verify_prehashed(&digest, &message.signature)?
            }
            Signed::Bytes(bytes) => key.verify(bytes, &message.signature)?,
            Signed::File(path) => {
                key.verify(files::read(path, limits::LOCKFILE_BYTES)?, &message.signature)?;
            }
            Signed::Digest(_) | Signed::Sha512(_) => {
                return Err("this kind of key needs the file itself".into());
            }
        }
        Ok(())
    }

    fn digest(&self, algorithm: HashAlgorithm) -> Result<Vec<u8>, BoxError> {
        let mut hasher = ArtifactHasher::new(algorithm)?;
        match self.signed {
            Signed::Bytes(bytes) => hasher.update(bytes),
            Signed::File(path) => {
                sigstore_crypto::hash_reader(File::open(path)?, std::slice::from_mut(&mut hasher))?;
            }
            Signed::Digest(digest) if algorithm == HashAlgorithm::Sha2256 => {
                return Ok(digest.as_bytes().to_vec());
            }
            Signed::Sha512(digest) if algorithm == HashAlgorithm::Sha2512 => {
                return Ok(digest.as_bytes().to_vec());
            }
            Signed::Digest(_) | Signed::Sha512(_) => {
                return Err(format!("{algorithm} needs the file itself").into());
            }
        }
        Ok(hasher.finalize().as_bytes().to_vec())
    }

    fn with_sigstore(
        &self,
        policy: &impl Policy,
    ) -> Result<sigstore_verify::VerificationResult, BoxError> {
        let verifier = sigstore_verify::Verifier::new(&*self.roots.for_bundle(self.bundle)?)?;
        Ok(match self.signed {
            Signed::Bytes(bytes) => verifier.verify(bytes, self.bundle, policy)?,
            Signed::File(path) => verifier.verify_reader(File::open(path)?, self.bundle, policy)?,
            Signed::Digest(digest) => {
                verifier.verify(Sha256Hash::new(*digest.as_bytes()), self.bundle, policy)?
            }
            Signed::Sha512(digest) => {
                let digest = ArtifactDigest::new(HashAlgorithm::Sha2512, digest.as_slice())?;
                verifier.verify(digest, self.bundle, policy)?
            }
        })
    }
}
