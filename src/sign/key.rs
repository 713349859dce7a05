//! Private keys, in cosign's encrypted format or PKCS#8, and signing with them.

use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING as P256, EcdsaKeyPair};
use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use crypto_secretbox::{KeyInit, XSalsa20Poly1305, aead::Aead};
use secrecy::{ExposeSecret, SecretSlice, zeroize::Zeroizing};
use serde::{Deserialize, Serialize};
use sigstore_crypto::KeyPair;
use sigstore_types::DerPublicKey;

use super::Signer;
use crate::base::{files, json};

const ENCRYPTED_TAG: &str = "ENCRYPTED SIGSTORE PRIVATE KEY";
const OLDER_ENCRYPTED_TAG: &str = "ENCRYPTED COSIGN PRIVATE KEY";
const KDF: &str = "scrypt";
const CIPHER: &str = "nacl/secretbox";

/// Why a private key cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum KeyError {
    #[error("it holds no whole PEM private key; `mcpvouch keygen` makes one")]
    NotAKey,
    #[error("it is a public key; give the .key file")]
    Public,
    #[error(
        "it is encrypted in a format other than cosign's; convert it with `cosign import-key-pair`"
    )]
    ForeignEncryption,
    #[error("it is not an ECDSA P-256 key, the kind that `mcpvouch keygen` and cosign make")]
    Algorithm,
    #[error("its encrypted contents are damaged; restore it from a copy")]
    Damaged,
    #[error("it asks for scrypt parameters beyond any that cosign writes")]
    Costly,
    #[error("it is encrypted, and no password was given")]
    NeedsPassword,
    #[error("the password is wrong, or the key is damaged")]
    Password,
    #[error("the system's random numbers or cryptography failed")]
    System,
}

/// An ECDSA P-256 private key.
pub struct SigningKey {
    pkcs8: SecretSlice<u8>,
    pair: KeyPair,
    public: DerPublicKey,
}

impl SigningKey {
    /// Reads a key as `mcpvouch keygen` and cosign write it, or as plain PKCS#8 or SEC1.
    pub fn from_pem(bytes: &[u8], password: Option<&str>) -> Result<Self, KeyError> {
        let text = files::text(bytes).map_err(|_| KeyError::NotAKey)?;
        let blocks = pem::parse_many(text.as_bytes()).map_err(|_| KeyError::NotAKey)?;
        let Some(block) = blocks.iter().find(|block| block.tag().ends_with("PRIVATE KEY")) else {
            let is_public = blocks.iter().any(|block| block.tag() == "PUBLIC KEY");
            return Err(if is_public { KeyError::Public } else { KeyError::NotAKey });
        };
        match block.tag() {
            ENCRYPTED_TAG | OLDER_ENCRYPTED_TAG => {
                let encrypted: EncryptedKey =
                    serde_json::from_slice(block.contents()).map_err(|_| KeyError::Damaged)?;
                encrypted.decrypt(password.ok_or(KeyError::NeedsPassword)?)
            }
            "ENCRYPTED PRIVATE KEY" => Err(KeyError::ForeignEncryption),
            _ => Self::from_der(block.contents()),
        }
    }

    /// A new random key.
    pub fn generate() -> Result<Self, KeyError> {
        Self::from_pair(&EcdsaKeyPair::generate(&P256).map_err(|_| KeyError::System)?)
    }

    /// From PKCS#8 or SEC1.
    fn from_der(der: &[u8]) -> Result<Self, KeyError> {
        Self::from_pair(
            &EcdsaKeyPair::from_private_key_der(&P256, der).map_err(|_| KeyError::Algorithm)?,
        )
    }

    fn from_pair(key: &EcdsaKeyPair) -> Result<Self, KeyError> {
        let pkcs8 = key.to_pkcs8v1().map_err(|_| KeyError::System)?;
        let pair = KeyPair::from_pkcs8_der(pkcs8.as_ref()).map_err(|_| KeyError::Algorithm)?;
        let public = pair.public_key_der().map_err(|_| KeyError::System)?;
        Ok(Self { pkcs8: pkcs8.as_ref().to_vec().into(), pair, public })
    }

    /// The public key, as verifiers are given it.
    pub fn public_pem(&self) -> String {
        public_pem(self)
    }

    /// The private key in cosign's format, with the scrypt parameters that cosign uses.
    pub fn encrypted_pem(&self, password: &str) -> Result<String, KeyError> {
        let (mut salt, mut nonce) = ([0; 32], [0; 24]);
        getrandom::fill(&mut salt)
            .and(getrandom::fill(&mut nonce))
            .map_err(|_| KeyError::System)?;
        let params = ScryptParams { n: 1 << 16, r: 8, p: 1 };
        let ciphertext = params
            .cipher(password, &salt)?
            .encrypt(&nonce.into(), self.pkcs8.expose_secret())
            .map_err(|_| KeyError::System)?;
        let encrypted = EncryptedKey {
            kdf: Kdf { name: KDF.to_owned(), params, salt: BASE64.encode(salt) },
            cipher: Cipher { name: CIPHER.to_owned(), nonce: BASE64.encode(nonce) },
            ciphertext: BASE64.encode(ciphertext),
        };
        Ok(to_pem(ENCRYPTED_TAG, &json::canonical(&encrypted)))
    }
}

impl Signer for SigningKey {
    fn public_key(&self) -> &[u8] {
        self.public.as_bytes()
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.pair.sign(message)?.as_bytes().to_vec())
    }
}

/// Any signer's public key, as verifiers are given it.
pub(crate) fn public_pem(signer: &dyn Signer) -> String {
    to_pem("PUBLIC KEY", signer.public_key())
}

fn to_pem(tag: &str, contents: &[u8]) -> String {
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_config(&pem::Pem::new(tag, contents), config)
}

/// What the PEM block of cosign's format holds.
#[derive(Serialize, Deserialize)]
struct EncryptedKey {
    kdf: Kdf,
    cipher: Cipher,
    ciphertext: String,
}

#[derive(Serialize, Deserialize)]
struct Kdf {
    name: String,
    params: ScryptParams,
    salt: String,
}

#[derive(Serialize, Deserialize)]
struct Cipher {
    name: String,
    nonce: String,
}

#[derive(Serialize, Deserialize)]
struct ScryptParams {
    #[serde(rename = "N")]
    n: u64,
    r: u32,
    p: u32,
}

impl EncryptedKey {
    fn decrypt(&self, password: &str) -> Result<SigningKey, KeyError> {
        if self.kdf.name != KDF || self.cipher.name != CIPHER {
            return Err(KeyError::ForeignEncryption);
        }
        let decode = |text: &str| BASE64.decode(text).map_err(|_| KeyError::Damaged);
        let nonce: [u8; 24] =
            decode(&self.cipher.nonce)?.try_into().map_err(|_| KeyError::Damaged)?;
        let cipher = self.kdf.params.cipher(password, &decode(&self.kdf.salt)?)?;
        let der = cipher.decrypt(&nonce.into(), decode(&self.ciphertext)?.as_slice());
        SigningKey::from_der(&Zeroizing::new(der.map_err(|_| KeyError::Password)?))
    }
}

impl ScryptParams {
    fn cipher(&self, password: &str, salt: &[u8]) -> Result<XSalsa20Poly1305, KeyError> {
        // The file chooses the cost, so it is held to cosign's highest: 128 MiB.
        if self.n > 1 << 17 || self.r > 8 || self.p > 1 {
            return Err(KeyError::Costly);
        }
        if self.n < 2 || !self.n.is_power_of_two() {
            return Err(KeyError::Damaged);
        }
        let params = scrypt::Params::new(self.n.ilog2() as u8, self.r, self.p)
            .map_err(|_| KeyError::Damaged)?;
        let mut key = Zeroizing::new([0; 32]);
        scrypt::scrypt(password.as_bytes(), salt, &params, key.as_mut())
            .map_err(|_| KeyError::System)?;
        XSalsa20Poly1305::new_from_slice(key.as_ref()).map_err(|_| KeyError::System)
    }
}
