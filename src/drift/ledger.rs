//! Which of a fleet's stored approvals a server is held to, when others can write to the store.
//!
//! The key also signs every run, drifted or not. So an approval is a statement of its own type,
//! which names the profile and its place in the sequence, and no run's bundle can stand in for it.

use serde::Serialize;
use serde_json::json;

use super::{InvalidSnapshot, Snapshot};
use crate::{
    attest::{ArtifactSource, TrustedSigner, Verifier, statement::STATEMENT_TYPE},
    base::{digest::Digest, json},
    sign::{Form, SignError, Signable, Signer, public_pem},
};

const PREDICATE_TYPE: &str = "urn:mcpvouch:fleet-approval:v1";

/// One profile's approvals.
pub(crate) struct Ledger<'l> {
    pub(crate) profile: &'l str,
    pub(crate) key: Option<&'l dyn Signer>,
    /// Whether an unsigned approval, or none, is in doubt even where none was ever signed.
    pub(crate) requires_signature: bool,
    /// Oldest first.
    pub(crate) entries: Vec<Entry>,
}

pub(crate) struct Entry {
    pub(crate) number: u32,
    /// The bundle that approves the entry's statement.
    pub(crate) signature: Option<Vec<u8>>,
}

/// Why a run was approved.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Basis {
    FirstUse,
    Requested,
    Reviewed,
}

/// The statement that a server is held to, and how far it is trusted.
pub(crate) struct Standing {
    pub(crate) statement: Option<Vec<u8>>,
    pub(crate) assurance: Assurance,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Assurance {
    /// It is signed by the key, or no key is in use.
    Sound,
    /// There is a key, and nothing shows that an approval was ever signed.
    Unsigned,
    /// It is signed, and there is no key.
    Unchecked,
    /// The working copy is missing or one approval behind, as when a run was killed.
    Stale,
    Doubted(Doubt),
}

/// Why nothing passes until a person approves again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Doubt {
    #[error("it has no signed approval")]
    NoSignature,
    #[error("its approval does not verify with this key")]
    BadSignature,
    #[error("its approval does not verify, perhaps since its line endings were changed")]
    LineEndings,
    #[error("an approval that this key did not sign came after the signed one, which still holds")]
    Superseded,
    #[error("its approved.json is not the signed approval, which still holds")]
    Swapped,
}

impl Standing {
    /// Whether the statement can say what has changed since a real approval.
    pub(crate) fn is_vouched_for(&self) -> bool {
        use Doubt::{BadSignature, LineEndings, NoSignature};
        !matches!(self.assurance, Assurance::Doubted(NoSignature | BadSignature | LineEndings))
    }
}

/// Why the stored run is not taken for the one that was reviewed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NotReviewed {
    #[error("no earlier run is kept")]
    Missing,
    #[error("the last run cannot be read: {0}")]
    Invalid(#[from] InvalidSnapshot),
    #[error("the last run is not signed by this key")]
    Unsigned,
    #[error("a later run, which differs, has replaced the reviewed one")]
    Replaced,
}

impl Ledger<'_> {
    /// `copy` is the working copy of the approved statement, and `load` reads an entry's.
    pub(crate) fn standing(
        &self,
        copy: Option<Vec<u8>>,
        load: impl Fn(&Entry) -> Option<Vec<u8>>,
    ) -> Standing {
        let is_signed = match self.key {
            Some(_) => self.was_ever_signed(),
            None => self.entries.last().is_some_and(|entry| entry.signature.is_some()),
        };
        if !is_signed {
            let assurance = match self.key.and(copy.as_ref()) {
                _ if self.requires_signature => Assurance::Doubted(Doubt::NoSignature),
                Some(_) => Assurance::Unsigned,
                None => Assurance::Sound,
            };
            return Standing { statement: copy, assurance };
        }
        let newest = self.entries.iter().enumerate().rev().find_map(|(at, entry)| {
            load(entry).filter(|statement| self.approves(entry, statement)).map(|it| (at, it))
        });
        let Some((at, statement)) = newest else {
            let has_crlf = copy.as_ref().is_some_and(|copy| copy.ends_with(b"\r\n"));
            let doubt = if has_crlf { Doubt::LineEndings } else { Doubt::BadSignature };
            return Standing { statement: copy, assurance: Assurance::Doubted(doubt) };
        };
        let assurance = match copy {
            _ if at + 1 < self.entries.len() => Assurance::Doubted(Doubt::Superseded),
            Some(copy) if copy == statement && self.key.is_some() => Assurance::Sound,
            Some(copy) if copy == statement => Assurance::Unchecked,
            Some(_) if copy != self.entries[..at].last().and_then(&load) => {
                Assurance::Doubted(Doubt::Swapped)
            }
            _ => Assurance::Stale,
        };
        Standing { statement: Some(statement), assurance }
    }

    fn was_ever_signed(&self) -> bool {
        self.entries.iter().any(|entry| entry.signature.is_some())
    }

    /// With no key, it is enough that there is a signature.
    fn approves(&self, entry: &Entry, statement: &[u8]) -> bool {
        let Some((key, bundle)) = self.key.zip(entry.signature.as_ref()) else {
            return entry.signature.is_some();
        };
        let verified = || {
            let file = ArtifactSource::parse(&format!("sha256:{}", Digest::of(statement))).ok()?;
            trusting(key)?.verify_artifact(&file, bundle, Some(PREDICATE_TYPE)).ok()?.statement
        };
        verified().is_some_and(|it| {
            it["predicate"]["profile"] == self.profile && it["predicate"]["number"] == entry.number
        })
    }

    /// The bundle that approves `statement` as this entry. `None` with no key.
    pub(crate) fn sign(
        &self,
        number: u32,
        statement: &[u8],
        basis: Basis,
        now: jiff::Timestamp,
    ) -> Result<Option<String>, SignError> {
        let approval = json::pretty(&json!({
            "_type": STATEMENT_TYPE,
            "subject": [{"name": "approved.json", "digest": {"sha256": Digest::of(statement)}}],
            "predicateType": PREDICATE_TYPE,
            "predicate": {
                "profile": self.profile,
                "number": number,
                "basis": basis,
                "approvedAt": format!("{now:.0}"),
            },
        }));
        let (bytes, form) = (approval.into_bytes(), Form::Envelope);
        let signable = Signable { statement: None, subjects: Vec::new(), bytes, form };
        self.key.map(|key| signable.sign(key)).transpose()
    }

    /// The last run, if it can be the one that a person reviewed. `id` is that run's, where known.
    pub(crate) fn reviewed_run(
        &self,
        statement: Option<&[u8]>,
        bundle: Option<&[u8]>,
        id: Option<&str>,
    ) -> Result<Snapshot, NotReviewed> {
        let statement = statement.ok_or(NotReviewed::Missing)?;
        let run = Snapshot::parse(statement)?;
        // Otherwise whoever can write the file could have any catalog signed as approved.
        let needs_signature = bundle.is_some() || self.requires_signature || self.was_ever_signed();
        if let Some(key) = self.key.filter(|_| needs_signature) {
            let believed = |it| trusting(key)?.believe_detached(statement, it).ok();
            bundle.and_then(believed).ok_or(NotReviewed::Unsigned)?;
        }
        match id {
            Some(id) if !id.eq_ignore_ascii_case(&run.review_id()) => Err(NotReviewed::Replaced),
            _ => Ok(run),
        }
    }
}

fn trusting(key: &dyn Signer) -> Option<Verifier> {
    let signer = TrustedSigner::key("the fleet's key", public_pem(key).as_bytes()).ok()?;
    Some(Verifier::requiring_signature().trusting(signer.into()))
}
