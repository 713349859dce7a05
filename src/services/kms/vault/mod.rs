//! A key in the transit engine of Vault or OpenBao.

mod api;
mod settings;

use anyhow::{Context, ensure};
use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use serde_json::json;
use sigstore_types::DerPublicKey;

use self::{api::Api, settings::Settings};
use super::{Input, KeyUri, USABLE_KINDS};
use crate::base::digest::Digest;

/// What stands before the 32 bytes of an Ed25519 key in a `SubjectPublicKeyInfo` (RFC 8410).
const ED25519_SPKI_HEAD: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";

/// One version of a key, so that a rotation during a run does not change who signs.
pub(super) struct TransitKey {
    api: Api,
    name: String,
    version: u64,
}

impl TransitKey {
    /// The newest version, and its public half.
    pub(super) async fn open(uri: KeyUri<'_>) -> anyhow::Result<(Self, DerPublicKey)> {
        let name = uri.resource;
        ensure!(
            regex::regex!(r"\A(?-u:\w([\w.-]*\w)?)\z").is_match(name),
            "only the key's name may follow ://; the address goes in VAULT_ADDR, \
             and the engine's path in TRANSIT_SECRET_ENGINE_PATH"
        );
        let api = Api::new(Settings::from_environment(uri.has_scheme("openbao"))?)?;
        let key = api.call("keys", name, None).await?;
        let (kind, version) = (key["type"].as_str())
            .zip(key["latest_version"].as_u64())
            .context("the answer describes no transit key; check the address")?;
        let can_sign = key["supports_signing"] != false;
        ensure!(can_sign, "its type is {}, which cannot sign; {USABLE_KINDS}", api.quote(kind));
        ensure!(key["derived"] != true, "it is a derived key, which has no single public key");
        let text = key["keys"][version.to_string()]["public_key"].as_str().unwrap_or_default();
        let public = match kind {
            "ed25519" => BASE64
                .decode(text)
                .ok()
                .map(|raw| DerPublicKey::from_bytes(&[ED25519_SPKI_HEAD, &raw].concat())),
            _ => DerPublicKey::from_pem(text).ok(),
        };
        let public = public.with_context(|| {
            format!("its type is {}, and it has no PEM public key; {USABLE_KINDS}", api.quote(kind))
        })?;
        tracing::info!("using version {version} of {uri}");
        Ok((Self { api, name: name.to_owned(), version }, public))
    }

    pub(super) async fn sign(&self, message: &[u8], input: Input) -> anyhow::Result<Vec<u8>> {
        let mut request = match input {
            Input::Sha256 => json!({
                "input": BASE64.encode(Digest::of(message).as_bytes()),
                "prehashed": true,
                "hash_algorithm": "sha2-256",
                // Vault's default for RSA is PSS, which verifiers do not expect.
                "signature_algorithm": "pkcs1v15",
            }),
            Input::WholeMessage => json!({"input": BASE64.encode(message)}),
        };
        request["key_version"] = self.version.into();
        let answer = self.api.call("sign", &self.name, Some(&request)).await?;
        // It is `vault:vVERSION:BASE64`.
        let encoded = answer["signature"].as_str().and_then(|text| text.rsplit(':').next());
        encoded.and_then(|text| BASE64.decode(text).ok()).context("Vault's answer has no signature")
    }
}
