//! When a signature is known to have existed, on the word of someone other than its signer.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use sigstore_types::Bundle;
use sigstore_verify::VerificationResult;

use super::{
    NotBelieved, SignedBy,
    error::UNKNOWN_AUTHORITY,
    root::Roots,
    timestamp::{self, BadTimestamp, Token},
};

/// Each is tried against every authority.
const MOST_TIMESTAMPS: usize = 32;

/// A verified time by which a trusted signer had signed. It does not say how long before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct TrustedTime {
    /// The signature existed then.
    pub at: Timestamp,
    /// Who says so.
    pub source: TimeSource,
}

/// The kind of service, listed in the trusted root, that vouches for a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TimeSource {
    /// An RFC 3161 timestamp.
    TimestampAuthority,
    /// The time of a log entry, where the log has signed it.
    TransparencyLog,
}

impl fmt::Display for TimeSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TimestampAuthority => "a timestamp authority",
            Self::TransparencyLog => "a transparency log",
        })
    }
}

/// One bundle's signature, as far as it was checked.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub(crate) signer: SignedBy,
    /// The earliest, since anyone can have a signature stamped again later.
    pub(super) time: Option<TrustedTime>,
}

impl TrustedTime {
    /// sigstore-verify lists a log's time only where the log's promise covers it.
    pub(super) fn verified_by_sigstore(result: &VerificationResult) -> Option<Self> {
        let at = *result.verified_timestamps().iter().min()?;
        let source = match result.integrated_time() == Some(at) {
            true => TimeSource::TransparencyLog,
            false => TimeSource::TimestampAuthority,
        };
        Some(Self { at, source })
    }

    /// Of a bundle with a key and no log entry. It needs no timestamp, but each must verify.
    pub(super) fn stamped(bundle: &Bundle, roots: &Roots) -> Result<Option<Self>, NotBelieved> {
        let stamps = &bundle.verification_material.timestamp_verification_data.rfc3161_timestamps;
        if stamps.is_empty() || roots.ignores_timestamps {
            return Ok(None);
        }
        if stamps.len() > MOST_TIMESTAMPS {
            let why = format!("it has more than {MOST_TIMESTAMPS} timestamps");
            return Err(NotBelieved::malformed(why));
        }
        let authorities = roots.for_bundle(bundle).map_err(NotBelieved::untrusted)?;
        let authorities = authorities.tsa_authorities();
        let signature = timestamp::signature_of(bundle).unwrap_or_default();
        let times = stamps.iter().map(|stamp| {
            Token::read(stamp.signed_timestamp.as_bytes(), signature)?.verify(&authorities)
        });
        let times = times.collect::<Result<Vec<_>, _>>().map_err(|why| {
            let is_unknown = matches!(why, BadTimestamp::UnknownAuthority);
            let ending = if is_unknown { UNKNOWN_AUTHORITY } else { "" };
            NotBelieved::untrusted(format!("its timestamp does not verify: {why}{ending}"))
        })?;
        Ok(times.into_iter().min().map(|at| Self { at, source: TimeSource::TimestampAuthority }))
    }
}
