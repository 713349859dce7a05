//! Who must have signed: the flags of every command that reads a bundle.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::{
    attest::{Trust, TrustedSigner, Verifier},
    base::{files, limits},
    cli::keys::file_or_variable,
    terminal::console,
    workflow::saved_run::SavedRun,
};

#[derive(clap::Args)]
#[command(
    next_help_heading = "Trust",
    group = clap::ArgGroup::new("identity").conflicts_with("key").requires("certificate_oidc_issuer")
)]
pub(crate) struct TrustFlags {
    /// A public key that must have signed; repeat it to accept any of several
    #[arg(long, value_name = "FILE|env://VAR")]
    key: Vec<PathBuf>,
    /// The exact identity that must have signed, such as a workflow's URL or an email address
    #[arg(long, value_name = "IDENTITY", group = "identity")]
    certificate_identity: Option<String>,
    /// A regular expression that the whole identity must match
    #[arg(long, value_name = "PATTERN", group = "identity")]
    certificate_identity_regexp: Option<String>,
    /// The exact OIDC issuer of that identity
    #[arg(long, value_name = "URL", requires = "identity", conflicts_with = "key")]
    certificate_oidc_issuer: Option<String>,
    /// A Sigstore trusted root, in place of the built-in one of the public service
    #[arg(long, value_name = "FILE")]
    trusted_root: Option<PathBuf>,
    /// Accept a timestamp in place of a log entry, from a Sigstore with no log, such as GitHub's
    /// for private repositories; never for a policy's signers
    #[arg(long, requires = "identity", conflicts_with = "key")]
    allow_unlogged: bool,
}

impl TrustFlags {
    pub(crate) fn apply(&self, mut verifier: Verifier) -> anyhow::Result<Verifier> {
        if let Some(path) = &self.trusted_root {
            verifier = verifier
                .with_trusted_root(&files::read(path, limits::SETTINGS_BYTES)?)
                .with_context(|| format!("cannot use {}", path.display()))?;
        }
        if self.allow_unlogged {
            verifier = verifier.dangerous_accept_unlogged();
        }
        let signers = self.signers()?;
        Ok(if signers.is_empty() { verifier } else { verifier.trusting(Trust::any_of(signers)?) })
    }

    /// For a command that shows and does not gate: with no signer named, no signature is checked.
    pub(crate) fn reader(&self) -> anyhow::Result<Verifier> {
        self.apply(match self.names_a_signer() {
            true => Verifier::requiring_signature(),
            false => Verifier::dangerous_ignore_signature(),
        })
    }

    /// Reads a file, or standard input, by [`Self::reader`].
    pub(crate) fn open(&self, path: Option<&Path>) -> anyhow::Result<SavedRun> {
        let saved = SavedRun::parse(&console::read(path, limits::DOCUMENT_BYTES)?, &self.reader()?);
        match path.filter(|path| *path != "-") {
            Some(path) => saved.with_context(|| path.display().to_string()),
            None => saved,
        }
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.key.iter().chain(&self.trusted_root).filter(|path| path.is_file())
    }

    pub(crate) fn names_a_signer(&self) -> bool {
        !self.key.is_empty() || self.names_an_identity()
    }

    pub(crate) fn names_an_identity(&self) -> bool {
        self.certificate_oidc_issuer.is_some()
    }

    pub(crate) fn root_file(&self) -> Option<&Path> {
        self.trusted_root.as_deref()
    }

    /// The same flags, for a command that is run later and elsewhere.
    pub(crate) fn words(
        &self,
        lasting_path: fn(&Path) -> anyhow::Result<String>,
    ) -> anyhow::Result<Vec<String>> {
        let mut words = Vec::new();
        for key in &self.key {
            anyhow::ensure!(
                !key.to_string_lossy().starts_with("env://"),
                "an editor does not have this shell's variables; give --key a file"
            );
            // This refuses a URI, which an error about a path would show with its PIN.
            file_or_variable(key)?;
            words.extend(["--key".to_owned(), lasting_path(key)?]);
        }
        for (flag, value) in [
            ("--certificate-identity", self.certificate_identity.clone()),
            ("--certificate-identity-regexp", self.certificate_identity_regexp.clone()),
            ("--certificate-oidc-issuer", self.certificate_oidc_issuer.clone()),
            ("--trusted-root", self.root_file().map(lasting_path).transpose()?),
        ] {
            words.extend(value.into_iter().flat_map(|value| [flag.to_owned(), value]));
        }
        words.extend(self.allow_unlogged.then(|| "--allow-unlogged".to_owned()));
        Ok(words)
    }

    fn signers(&self) -> anyhow::Result<Vec<TrustedSigner>> {
        let mut signers = Vec::new();
        for key in &self.key {
            signers.push(TrustedSigner::key(&key.to_string_lossy(), &file_or_variable(key)?)?);
        }
        let issuer = self.certificate_oidc_issuer.as_deref().unwrap_or_default();
        if let Some(identity) = &self.certificate_identity {
            signers.push(TrustedSigner::identity(identity, issuer)?);
        }
        if let Some(pattern) = &self.certificate_identity_regexp {
            signers.push(TrustedSigner::identity_pattern(pattern, issuer)?);
        }
        Ok(signers)
    }
}
