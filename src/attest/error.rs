use std::fmt;

use super::{SignedBy, trust::all_of};
use crate::base::escape;

/// Why a statement or a signature is not believed. Each message is one escaped line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NotBelieved {
    /// It is not a statement or a bundle that this version reads.
    #[error("{0}")]
    Malformed(String),
    /// The statement contradicts itself.
    #[error("the statement does not hold together: {0}")]
    Inconsistent(String),
    /// It is unsigned, altered, or signed by someone who is not trusted.
    #[error("{0}")]
    Untrusted(String),
    /// It is signed, and the caller named nobody to trust.
    #[error("it is signed, but no signer is trusted")]
    NoTrust,
    /// The caller named a signer and also asked to ignore signatures.
    #[error("ignoring the signature contradicts asking for one; drop one or the other")]
    TrustIgnored,
    /// It is a bare statement, and a signature is required.
    #[error("it is unsigned, and a signature is required; sign it, and name the signer to trust")]
    SignatureRequired,
    /// It is a valid statement that a trusted signer has signed, and a policy asks for more.
    #[error(
        "it needs {needed} different signers, each with an entry of its own in the policy, and is only {}; add the other signers' bundles of this same statement{}",
        all_of(signers),
        ignored.as_ref().map(|why| format!(". One bundle did not count: {why}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    TooFewSigners {
        /// The policy's `min_signers`.
        needed: usize,
        /// Each different trusted signer that did sign.
        signers: Vec<SignedBy>,
        /// Why a bundle did not count, where one did not.
        ignored: Option<String>,
    },
}

// Message endings that `cli::hints` matches to suggest a flag, as the variants hold only text.
pub(crate) const UNSIGNED: &str = "; give the bundle that signs it";
pub(crate) const DETACHED: &str = "; give the statement beside it";
pub(crate) const STALE_ROOT: &str =
    "; it may be from a newer Sigstore root than the built-in one, or from a private Sigstore";
pub(crate) const OTHER_ROOT: &str =
    "; it may be from a newer Sigstore root than the given one, or from another Sigstore";
pub(crate) const UNKNOWN_AUTHORITY: &str = "; give a trusted root that lists its authority";
pub(crate) const UNLOGGED: &str = ", like GitHub's attestations for private repositories";

impl NotBelieved {
    pub(super) fn malformed(why: impl fmt::Display) -> Self {
        Self::Malformed(shown(why))
    }

    pub(super) fn inconsistent(why: impl fmt::Display) -> Self {
        Self::Inconsistent(shown(why))
    }

    pub(super) fn untrusted(why: impl fmt::Display) -> Self {
        Self::Untrusted(shown(why))
    }
}

/// A key, an identity or a trusted root that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidTrust(String);

impl InvalidTrust {
    pub(super) fn new(why: impl fmt::Display) -> Self {
        Self(shown(why))
    }
}

/// A report about a saved catalog, which names no server.
#[derive(Debug, thiserror::Error)]
#[error("a saved catalog cannot be attested, since no server was seen; check the running server")]
#[non_exhaustive]
pub struct NotAttestable;

/// Escapes and shortens a message, since a parser's error may quote untrusted input.
pub(super) fn shown(why: impl fmt::Display) -> String {
    escape::excerpt(&why.to_string(), 800)
}

/// An error and each cause that it does not already repeat.
pub(crate) fn causes(error: &dyn std::error::Error) -> String {
    let sources = std::iter::successors(error.source(), |cause| (*cause).source());
    sources.map(ToString::to_string).fold(error.to_string(), |said, cause| {
        if said.contains(&cause) { said } else { format!("{said}: {cause}") }
    })
}
