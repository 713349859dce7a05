//! Who signs: a key, or the identity of a CI job.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::{
    attest::{Trust, TrustedSigner, Verifier},
    base::{files, limits},
    cli::{
        keys::{file_or_variable, load_key, try_signing},
        runtime::block_on,
    },
    services::{keyless::Keyless, timestamp::Authority},
    sign::{Signable, Signer, public_pem},
    workflow::approve::Signed,
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("signer").required(true).args(["key", "keyless"]))]
pub(crate) struct SignerFlags {
    /// A private key, in cosign's format or PKCS#8; or hashivault://NAME, for one in Vault; or
    /// SCHEME://KEY, for one behind the plug-in sigstore-kms-SCHEME
    #[arg(long, value_name = "FILE|env://VAR|URI", allow_hyphen_values = true)]
    pub(crate) key: Option<PathBuf>,
    /// Have this RFC 3161 authority add a timestamp to a signature made with a key
    #[arg(long, value_name = "URL", conflicts_with = "keyless")]
    timestamp_url: Option<String>,
    /// Sign as this GitHub Actions or GitLab CI job, through Sigstore and its transparency log
    #[arg(long)]
    keyless: bool,
    /// An OIDC token with the audience "sigstore", in place of the job's own
    #[arg(long, value_name = "TOKEN|FILE|env://VAR", conflicts_with = "key")]
    identity_token: Option<String>,
    /// The services of a private Sigstore, or the current ones of the public Sigstore
    #[arg(long, value_name = "FILE", conflicts_with = "key", requires = "trusted_root")]
    signing_config: Option<PathBuf>,
    /// The trusted root that the new bundle is verified against, in place of the built-in one
    #[arg(long, value_name = "FILE")]
    trusted_root: Option<PathBuf>,
}

/// A signer whose key or services have been read.
pub(crate) enum LoadedSigner {
    Key(Box<dyn Signer>, Option<Box<Authority>>),
    Keyless(Box<Keyless>, Option<String>),
}

impl SignerFlags {
    pub(crate) fn load(&self) -> anyhow::Result<LoadedSigner> {
        let read = |path: &PathBuf| files::read(path, limits::SETTINGS_BYTES);
        ensure!(
            self.keyless || self.timestamp_url.is_some() || self.trusted_root.is_none(),
            "--trusted-root goes with --keyless or --timestamp-url"
        );
        let root = self.trusted_root.as_ref().map(read).transpose()?;
        if let Some(key) = &self.key {
            let authority =
                self.timestamp_url.as_ref().map(|it| Authority::new(it, root.as_deref()));
            let authority = authority.transpose()?.map(Box::new);
            return Ok(LoadedSigner::Key(load_key(key)?, authority));
        }
        let sigstore = match (&self.signing_config, root) {
            (Some(config), Some(root)) => Keyless::configured(&read(config)?, &root)?,
            (_, root) => Keyless::public(root.as_deref())?,
        };
        let token = self.identity_token.as_deref().map(identity_token).transpose()?;
        Ok(LoadedSigner::Keyless(Box::new(sigstore), token))
    }
}

impl LoadedSigner {
    /// A keyless signature would be logged, so only a key is tried.
    pub(crate) fn try_signing(&self) -> anyhow::Result<()> {
        match self {
            Self::Key(key, _) => try_signing(&**key),
            Self::Keyless(..) => Ok(()),
        }
    }

    pub(crate) fn gets_trusted_time(&self) -> bool {
        !matches!(self, Self::Key(_, None))
    }

    pub(crate) fn sign(self, signable: &Signable) -> anyhow::Result<Signed> {
        match self {
            Self::Key(key, authority) => {
                let signer: Trust =
                    TrustedSigner::key("the signing key", public_pem(&*key).as_bytes())?.into();
                let mut bundle = signable.sign(&*key)?;
                if let Some(authority) = authority {
                    bundle = block_on(authority.stamp(signable, &bundle, signer.clone()))?;
                }
                Ok(Signed { bundle, verifier: Verifier::of_keys_alone(), signer })
            }
            Self::Keyless(sigstore, token) => {
                let verifier = sigstore.verifier.clone();
                let (bundle, signer) = block_on(sigstore.sign(token.as_deref(), signable))?;
                Ok(Signed { bundle, verifier, signer })
            }
        }
    }
}

fn identity_token(given: &str) -> anyhow::Result<String> {
    // A JWT starts with `eyJ`. Taken for a path, it would be printed in the error.
    if given.trim_start().starts_with("eyJ") {
        return Ok(given.to_owned());
    }
    let bytes = file_or_variable(Path::new(given)).ok().context(
        "--identity-token is not a JWT, a readable file, or env:// with a variable that is set",
    )?;
    Ok(files::text(&bytes).context("cannot read --identity-token")?.into_owned())
}
