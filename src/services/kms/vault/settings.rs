//! Where Vault is and how to be let in, from the variables that its own client and cosign read.

use std::{env, io, path::Path};

use anyhow::{Context, bail, ensure};
use reqwest::{Certificate, header::HeaderValue};
use url::Url;

use crate::{
    base::{files, folders, limits},
    services::is_confidential,
};

pub(super) struct Settings {
    pub(super) address: Url,
    pub(super) token: HeaderValue,
    /// The variable or file that the token came from.
    pub(super) token_source: String,
    pub(super) namespace: Option<HeaderValue>,
    /// The engine's path.
    pub(super) mount: String,
    /// In place of the system's.
    pub(super) roots: Option<Vec<Certificate>>,
}

impl Settings {
    pub(super) fn from_environment(prefers_openbao: bool) -> anyhow::Result<Self> {
        let mut prefixes =
            if prefers_openbao { ["BAO", "VAULT"] } else { ["VAULT", "BAO"] }.to_vec();
        let (address_name, address) = first_set(&prefixes, "ADDR")
            .context("set VAULT_ADDR or BAO_ADDR to the address of the vault")?;
        // A token that is set beside another address is for that other server.
        prefixes.retain(|prefix| {
            variable(&format!("{prefix}_ADDR"))
                .is_none_or(|own| own.trim_end_matches('/') == address.trim_end_matches('/'))
        });
        let address = Url::parse(&address).ok().filter(is_confidential).with_context(|| {
            format!("{address_name} must be an https:// URL, or http:// on loopback")
        })?;
        let (token_source, token) = match first_set(&prefixes, "TOKEN") {
            Some(given) => given,
            None => saved_token()?.with_context(|| {
                let name = address_name.replace("ADDR", "TOKEN");
                format!("there is no token; set {name}, or log in so that ~/.vault-token holds one")
            })?,
        };
        let mut token = header(&token_source, &token)?;
        token.set_sensitive(true);
        let namespace = first_set(&prefixes, "NAMESPACE").map(|(name, it)| header(&name, &it));
        let roots = first_set(&prefixes, "CACERT").map(|(name, path)| {
            certificates(Path::new(&path)).with_context(|| format!("cannot use {name}"))
        });
        let mount = variable("TRANSIT_SECRET_ENGINE_PATH");
        Ok(Self {
            address,
            token,
            token_source,
            namespace: namespace.transpose()?,
            mount: mount.as_deref().unwrap_or("transit").trim_matches('/').to_owned(),
            roots: roots.transpose()?,
        })
    }
}

fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The name and value of the first `PREFIX_SUFFIX` that is set.
fn first_set(prefixes: &[&str], suffix: &str) -> Option<(String, String)> {
    let mut names = prefixes.iter().map(|prefix| format!("{prefix}_{suffix}"));
    names.find_map(|name| variable(&name).map(|value| (name, value)))
}

/// What `vault login` and `bao login` leave, with the name of its file.
fn saved_token() -> anyhow::Result<Option<(String, String)>> {
    let Some(path) = folders::home().map(|home| home.join(".vault-token")) else {
        return Ok(None);
    };
    let bytes = match files::read(&path, limits::SETTINGS_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes?,
    };
    let text = files::text(&bytes).with_context(|| format!("cannot read {}", path.display()))?;
    let token = text.trim();
    Ok((!token.is_empty()).then(|| (path.display().to_string(), token.to_owned())))
}

fn header(source: &str, value: &str) -> anyhow::Result<HeaderValue> {
    ensure!(
        value.bytes().all(|byte| byte.is_ascii_graphic()),
        "{source} must hold one word of ASCII, and nothing else"
    );
    Ok(HeaderValue::from_str(value)?)
}

fn certificates(path: &Path) -> anyhow::Result<Vec<Certificate>> {
    let bytes = files::read(path, limits::SETTINGS_BYTES)?;
    match Certificate::from_pem_bundle(files::text(&bytes)?.as_bytes()) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => bail!("{} holds no whole PEM certificate", path.display()),
    }
}
