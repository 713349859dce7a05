//! Keys that never leave their keeper: Vault's transit engine, or what a Sigstore plug-in reaches.

mod plugin;
mod vault;

use std::{error::Error, panic, thread};

use anyhow::{Context, anyhow, bail};
use sigstore_crypto::{KeyAlgorithm, VerificationKey, validate_raw_public_key};
use sigstore_types::{DerPublicKey, SignatureBytes};

use self::{plugin::Plugin, vault::TransitKey};
use crate::sign::{Signer, uri::KeyUri};

const USABLE_KINDS: &str = "use an ECDSA P-256, RSA or Ed25519 key";

/// A key whose public half was read once. Every signature is held to that half.
pub(crate) struct RemoteKey {
    keeper: Keeper,
    public: DerPublicKey,
    verifier: VerificationKey,
    input: Input,
}

enum Keeper {
    Vault(Box<TransitKey>),
    Plugin(Plugin),
}

/// What a kind of key signs.
#[derive(Clone, Copy)]
enum Input {
    Sha256,
    WholeMessage,
}

impl RemoteKey {
    pub(crate) fn open(uri: KeyUri<'_>) -> anyhow::Result<Self> {
        let (keeper, public) = wait_for(async {
            Ok(if uri.has_scheme("hashivault") || uri.has_scheme("openbao") {
                let (key, public) = TransitKey::open(uri).await?;
                (Keeper::Vault(Box::new(key)), public)
            } else {
                let plugin = Plugin::find(uri)?;
                let public = plugin.public_key().await?;
                (Keeper::Plugin(plugin), public)
            })
        })?;
        let verifier = VerificationKey::from_spki(&public)
            .and_then(|key| validate_raw_public_key(key.scheme(), key.as_bytes()).map(|()| key))
            .map_err(|error| anyhow!("its public key is unusable ({error}); {USABLE_KINDS}"))?;
        let input = match KeyAlgorithm::from_spki(&public)? {
            KeyAlgorithm::EcdsaP256 | KeyAlgorithm::Rsa => Input::Sha256,
            KeyAlgorithm::Ed25519 => Input::WholeMessage,
            // cosign pairs these curves with SHA-256, and Sigstore's other clients with longer hashes.
            KeyAlgorithm::EcdsaP384 | KeyAlgorithm::EcdsaP521 => {
                bail!("it is a P-384 or P-521 key, on whose hash verifiers differ; {USABLE_KINDS}")
            }
            other => bail!("it is an {other:?} key; {USABLE_KINDS}"),
        };
        Ok(Self { keeper, public, verifier, input })
    }

    fn verified_signature(&self, message: &[u8]) -> anyhow::Result<Vec<u8>> {
        let signature = SignatureBytes::new(wait_for(async {
            match &self.keeper {
                Keeper::Vault(key) => key.sign(message, self.input).await,
                Keeper::Plugin(plugin) => plugin.sign(message, self.input).await,
            }
        })?);
        self.verifier.verify(message, &signature).ok().context(
            "the signature does not verify with the public key that was read before it; \
             the key has been replaced since, or signs with another hash, padding or encoding",
        )?;
        Ok(signature.as_bytes().to_vec())
    }
}

impl Signer for RemoteKey {
    fn public_key(&self) -> &[u8] {
        self.public.as_bytes()
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Box<dyn Error + Send + Sync>> {
        Ok(self.verified_signature(message)?)
    }
}

/// A [`Signer`] blocks, and is called both inside a runtime and outside any. So the work has a
/// thread and a runtime of its own.
fn wait_for<T: Send>(work: impl Future<Output = anyhow::Result<T>> + Send) -> anyhow::Result<T> {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(work);
        // A name lookup that is still blocking must not outlast the time limit.
        runtime.shutdown_background();
        outcome
    };
    thread::scope(|scope| scope.spawn(run).join()).unwrap_or_else(|it| panic::resume_unwind(it))
}
