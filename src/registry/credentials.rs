//! What `docker login` and `podman login` stored, in files or behind credential helpers.

use std::{env, io, path::PathBuf};

use docker_credential::{CredentialRetrievalError, DockerCredential, get_credential_from_reader};

use crate::{
    base::{escape, files, folders, limits},
    image::reference::DOCKER_HUB,
};

/// A public image needs none, so whatever went wrong is told only if the registry refuses.
pub(super) struct Stored {
    pub(super) credential: Option<DockerCredential>,
    /// Where it came from or why there is none, and what to do.
    pub(super) advice: String,
}

pub(super) fn find(registry: &str) -> Stored {
    // Docker files its own registry under a URL.
    let old_name = (registry == DOCKER_HUB).then_some("https://index.docker.io/v1/");
    let mut trouble = None;
    for path in usual_files() {
        for key in old_name.into_iter().chain([registry]) {
            match look_in(&path, key) {
                Ok(None) => {}
                Ok(credential) => {
                    let advice = format!(
                        "check that the credentials from {} are current and allow this",
                        path.display()
                    );
                    return Stored { credential, advice };
                }
                Err(why) => _ = trouble.get_or_insert(format!("{}: {why}", path.display())),
            }
        }
    }
    let why = trouble.unwrap_or_else(|| "no credentials are stored for it".to_owned());
    Stored { credential: None, advice: format!("{why}; sign in with `docker login {registry}`") }
}

fn usual_files() -> impl Iterator<Item = PathBuf> {
    let named = |variable| env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
    let in_home = |folder| folders::home().map(|home| home.join(folder));
    let docker = named("DOCKER_CONFIG").or_else(|| in_home(".docker"));
    let podman =
        [named("XDG_RUNTIME_DIR"), named("XDG_CONFIG_HOME").or_else(|| in_home(".config"))];
    let podman = podman.into_iter().flatten().map(|it| it.join("containers").join("auth.json"));
    named("REGISTRY_AUTH_FILE")
        .into_iter()
        .chain(docker.map(|it| it.join("config.json")))
        .chain(podman)
}

fn look_in(path: &std::path::Path, key: &str) -> Result<Option<DockerCredential>, String> {
    let bytes = match files::read(path, limits::SETTINGS_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| error.to_string())?,
    };
    let text = files::text(&bytes).map_err(|error| error.to_string())?;
    use CredentialRetrievalError::*;
    match get_credential_from_reader(text.as_bytes(), key) {
        Ok(credential) => Ok(Some(credential)),
        Err(NoCredentialConfigured) => Ok(None),
        Err(HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => Ok(None),
        // What a helper prints may be the secret.
        Err(HelperFailure { helper, .. }) => Err(format!("{} failed", escape::line(&helper))),
        Err(HelperCommunicationError) => Err("its credential helper is not on PATH".to_owned()),
        Err(MalformedHelperResponse) => Err("its credential helper gave no credentials".to_owned()),
        Err(CredentialDecodingError | CredentialMismatchError) => {
            Err("its entry for this registry is malformed".to_owned())
        }
        Err(ConfigNotFound | ConfigReadError) => Err("it is not Docker's JSON".to_owned()),
    }
}
