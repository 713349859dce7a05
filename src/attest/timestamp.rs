//! RFC 3161 timestamps on a signature made with a key.
//!
//! sigstore-tsa reads only ECDSA authorities that state whole seconds, and most others use RSA. So
//! the parts that it is made of are put together here.

use cms::{
    content_info::ContentInfo,
    signed_data::{EncapsulatedContentInfo, SignerInfo, SignerInfos},
};
use der::{
    Any, Decode, Encode, Sequence, Tag, Tagged,
    asn1::{ObjectIdentifier, OctetString, Uint},
    oid::db::{rfc5280, rfc5911, rfc5912},
};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use rustls_pki_types::{CertificateDer, UnixTime};
use sigstore_crypto::{ArtifactHasher, KeyAlgorithm, VerificationKey, WEBPKI_VERIFICATION_ALGS};
use sigstore_types::{
    Bundle, DerPublicKey, HashAlgorithm, SignatureBytes, SignatureContent, TsaAuthority,
};
use x509_cert::spki::AlgorithmIdentifierOwned;

use crate::base::escape;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

const TST_INFO: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.1.4");
/// A reply with a whole chain of RSA certificates has some 7 KiB.
const REPLY_BYTES: usize = 64 * 1024;

/// Why a timestamp is of no use.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BadTimestamp {
    #[error("it is not an RFC 3161 reply")]
    Malformed,
    #[error("it is larger than 64 KiB")]
    TooLarge,
    #[error("the authority refused the request, with status {0}{1}")]
    Refused(u8, String),
    #[error("it is the timestamp of another signature")]
    OtherSignature,
    #[error("it answers another request: the nonce differs")]
    OtherRequest,
    #[error("it uses a hash other than SHA-256, SHA-384 and SHA-512")]
    WeakHash,
    #[error("no timestamp authority of the trusted root signed it")]
    UnknownAuthority,
    #[error("its authority's certificate is not good for a timestamp at {0:.0} ({1})")]
    Certificate(Timestamp, String),
    #[error("the trusted root does not trust its authority at {0:.0}")]
    OutsideValidity(Timestamp),
}

impl From<der::Error> for BadTimestamp {
    fn from(_: der::Error) -> Self {
        Self::Malformed
    }
}

#[derive(Sequence)]
struct MessageImprint {
    algorithm: AlgorithmIdentifierOwned,
    digest: OctetString,
}

#[derive(Sequence)]
struct TimeStampReq {
    version: u8,
    imprint: MessageImprint,
    nonce: Uint,
    cert_req: bool,
}

/// The bytes that a bundle's timestamps are over.
pub(crate) fn signature_of(bundle: &Bundle) -> Option<&[u8]> {
    match &bundle.content {
        SignatureContent::DsseEnvelope(envelope) => Some(envelope.signature.sig.as_bytes()),
        SignatureContent::MessageSignature(message) => Some(message.signature.as_bytes()),
        _ => None,
    }
}

/// The DER of a request to stamp this signature.
pub(crate) fn request(signature: &[u8], nonce: &[u8]) -> der::Result<Vec<u8>> {
    let algorithm = AlgorithmIdentifierOwned { oid: rfc5912::ID_SHA_256, parameters: None };
    let digest = OctetString::new(sigstore_crypto::sha256(signature).as_slice())?;
    let imprint = MessageImprint { algorithm, digest };
    TimeStampReq { version: 1, imprint, nonce: Uint::new(nonce)?, cert_req: true }.to_der()
}

/// A token about one signature. Its time comes only from [`Self::verify`].
pub(crate) struct Token {
    time: Timestamp,
    nonce: Option<Uint>,
    /// The DER of the `TSTInfo`.
    content: Vec<u8>,
    signer: SignerInfo,
}

impl Token {
    /// Reads a whole reply, or the token alone. It must be about `signature`.
    pub(crate) fn read(reply: &[u8], signature: &[u8]) -> Result<Self, BadTimestamp> {
        if reply.len() > REPLY_BYTES {
            return Err(BadTimestamp::TooLarge);
        }
        let token = ContentInfo::from_der(reply).or_else(|_| granted(reply))?;
        // The certificates between these are anyone's to change, so they are not even parsed.
        let members: Vec<Any> = token.content.decode_as()?;
        let [_, _, content, .., signers] = &members[..] else {
            return Err(BadTimestamp::Malformed);
        };
        let content: EncapsulatedContentInfo = content.decode_as()?;
        let signers = signers.decode_as::<SignerInfos>()?.0.into_vec();
        let is_token =
            token.content_type == rfc5911::ID_SIGNED_DATA && content.econtent_type == TST_INFO;
        let (true, Some(content), Ok([signer])) =
            (is_token, content.econtent, <[SignerInfo; 1]>::try_from(signers))
        else {
            return Err(BadTimestamp::Malformed);
        };
        let content = content.value().to_vec();
        let info = Vec::<Any>::from_der(&content)?;
        let [_version, _policy, imprint, _serial, time, optional @ ..] = &info[..] else {
            return Err(BadTimestamp::Malformed);
        };
        let imprint: MessageImprint = imprint.decode_as()?;
        if imprint.digest.as_bytes() != digest(hash(&imprint.algorithm)?, signature)? {
            return Err(BadTimestamp::OtherSignature);
        }
        hash(&signer.digest_alg)?;
        let nonce = optional.iter().find(|member| member.tag() == Tag::Integer);
        let nonce = nonce.and_then(|nonce| nonce.decode_as().ok());
        let time = generalized_time(time).ok_or(BadTimestamp::Malformed)?;
        Ok(Self { time, nonce, content, signer })
    }

    pub(crate) fn answers(&self, nonce: &[u8]) -> Result<(), BadTimestamp> {
        let is_ours = self.nonce == Some(Uint::new(nonce)?);
        is_ours.then_some(()).ok_or(BadTimestamp::OtherRequest)
    }

    /// The time, if one authority signed it, and was certified and trusted to do so at that time.
    pub(crate) fn verify(&self, authorities: &[TsaAuthority]) -> Result<Timestamp, BadTimestamp> {
        let mut refusal = BadTimestamp::UnknownAuthority;
        for authority in authorities.iter().filter(|it| self.signed_by(it).is_ok()) {
            let is_in_force = authority.valid_for.is_none_or(|range| range.contains(self.time));
            refusal = match self.certified(authority) {
                Ok(()) if is_in_force => return Ok(self.time),
                Ok(()) => BadTimestamp::OutsideValidity(self.time),
                Err(why) => BadTimestamp::Certificate(self.time, why.to_string()),
            };
        }
        Err(refusal)
    }

    fn signed_by(&self, authority: &TsaAuthority) -> Result<(), BoxError> {
        let attributes = self.signer.signed_attrs.as_ref().ok_or("no signed attributes")?;
        let only_value = |oid| {
            let named = attributes.iter().filter(|attribute| attribute.oid == oid);
            let values = Vec::from_iter(named.flat_map(|attribute| attribute.values.iter()));
            <[&Any; 1]>::try_from(values).map(|[value]| value).map_err(|_| "not one value")
        };
        let hash = hash(&self.signer.digest_alg)?;
        if only_value(rfc5911::ID_CONTENT_TYPE)?.decode_as::<ObjectIdentifier>()? != TST_INFO
            || only_value(rfc5911::ID_MESSAGE_DIGEST)?.value() != digest(hash, &self.content)?
        {
            return Err("it signs other content".into());
        }
        let leaf = x509_cert::Certificate::from_der(authority.leaf.as_bytes())?;
        let key = DerPublicKey::new(leaf.tbs_certificate.subject_public_key_info.to_der()?);
        let scheme = KeyAlgorithm::from_spki(&key)?.resolve_signing_scheme(hash)?;
        let signature = SignatureBytes::from_bytes(self.signer.signature.as_bytes());
        let key = VerificationKey::from_spki_with_scheme(&key, scheme)?;
        Ok(key.verify(attributes.to_der()?, &signature)?)
    }

    fn certified(&self, authority: &TsaAuthority) -> Result<(), BoxError> {
        let [leaf, root] =
            [&authority.leaf, &authority.root].map(|it| CertificateDer::from(it.as_bytes()));
        let between = authority.intermediates.iter().map(|it| CertificateDer::from(it.as_bytes()));
        webpki::EndEntityCert::try_from(&leaf)?.verify_for_usage(
            WEBPKI_VERIFICATION_ALGS,
            &[webpki::anchor_from_trusted_cert(&root)?],
            &Vec::from_iter(between),
            UnixTime::since_unix_epoch(self.time.as_duration().try_into()?),
            webpki::KeyUsage::required(const { &rfc5280::ID_KP_TIME_STAMPING }.as_bytes()),
            None,
            None,
        )?;
        Ok(())
    }
}

/// The token of a reply whose status is "granted", with or without modifications.
fn granted(reply: &[u8]) -> Result<ContentInfo, BadTimestamp> {
    let members = Vec::<Any>::from_der(reply)?;
    let status: Vec<Any> = members.first().ok_or(BadTimestamp::Malformed)?.decode_as()?;
    match (status.first().ok_or(BadTimestamp::Malformed)?.decode_as::<u8>()?, &members[1..]) {
        (0 | 1, [token]) => Ok(token.decode_as()?),
        (0 | 1, _) => Err(BadTimestamp::Malformed),
        (code, _) => {
            let said = status.get(1).and_then(|text| text.decode_as::<Vec<String>>().ok());
            let said = said.map(|lines| format!(": {}", escape::quote(&lines.join(" "))));
            Err(BadTimestamp::Refused(code, said.unwrap_or_default()))
        }
    }
}

/// RFC 3161 allows a fraction of a second, which `der` does not read.
fn generalized_time(time: &Any) -> Option<Timestamp> {
    let text = Some(time.value()).filter(|_| time.tag() == Tag::GeneralizedTime)?;
    TimeZone::UTC.to_timestamp(DateTime::strptime("%Y%m%d%H%M%S%.fZ", text).ok()?).ok()
}

fn hash(algorithm: &AlgorithmIdentifierOwned) -> Result<HashAlgorithm, BadTimestamp> {
    match algorithm.oid {
        rfc5912::ID_SHA_256 => Ok(HashAlgorithm::Sha2256),
        rfc5912::ID_SHA_384 => Ok(HashAlgorithm::Sha2384),
        rfc5912::ID_SHA_512 => Ok(HashAlgorithm::Sha2512),
        _ => Err(BadTimestamp::WeakHash),
    }
}

fn digest(algorithm: HashAlgorithm, bytes: &[u8]) -> Result<Vec<u8>, BadTimestamp> {
    let mut hasher = ArtifactHasher::new(algorithm).map_err(|_| BadTimestamp::WeakHash)?;
    hasher.update(bytes);
    Ok(hasher.finalize().as_bytes().to_vec())
}
