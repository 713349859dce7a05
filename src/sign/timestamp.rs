//! Adding an RFC 3161 timestamp to a bundle. The caller carries the request and the reply.

use sigstore_types::{Bundle, Rfc3161Timestamp, TimestampToken};

use crate::{
    attest::timestamp::{self, Token},
    base::{escape, json},
};

/// A request for a timestamp on one bundle's signature.
#[derive(Debug)]
pub struct TimestampRequest {
    bundle: Bundle,
    signature: Vec<u8>,
    nonce: [u8; 8],
    der: Vec<u8>,
}

/// Why a bundle got no timestamp.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TimestampError(String);

fn failed(why: impl ToString) -> TimestampError {
    TimestampError(escape::excerpt(&why.to_string(), 600))
}

impl TimestampRequest {
    /// For the text of a bundle, as [`Signable::sign`](super::Signable::sign) gives it.
    pub fn new(bundle: &str) -> Result<Self, TimestampError> {
        let bundle: Bundle = serde_json::from_str(bundle).map_err(failed)?;
        let signature = timestamp::signature_of(&bundle).map(<[u8]>::to_vec);
        let signature = signature.ok_or_else(|| failed("the bundle holds no signature"))?;
        let nonce = getrandom::u64().map_err(failed)?.to_be_bytes();
        let der = timestamp::request(&signature, &nonce).map_err(failed)?;
        Ok(Self { bundle, signature, nonce, der })
    }

    /// What to post to the authority, as `application/timestamp-query`. It holds only the
    /// signature's hash and a nonce.
    pub fn body(&self) -> &[u8] {
        &self.der
    }

    /// The text of the bundle with the authority's reply in it, if that grants this very request.
    /// Whether the authority is to be trusted is for a [`Verifier`](crate::attest::Verifier) to say.
    pub fn complete(mut self, reply: &[u8]) -> Result<String, TimestampError> {
        Token::read(reply, &self.signature)
            .and_then(|it| it.answers(&self.nonce))
            .map_err(failed)?;
        let stamp = Rfc3161Timestamp::new(TimestampToken::new(reply.to_vec()));
        let material = &mut self.bundle.verification_material;
        material.timestamp_verification_data.rfc3161_timestamps.push(stamp);
        Ok(json::pretty(&self.bundle))
    }
}
