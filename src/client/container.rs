//! Starting an image with podman or docker, by its digest.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use url::Url;

use super::stdio::Launch;
use crate::{
    base::{escape, programs, secrets},
    image::{InvalidImageRef, PinnedImage},
    model::plan::Containment,
    package::variables::loads_code,
    registry::http::is_loopback,
};

const ENGINE_VARIABLE: &str = "MCPVOUCH_ENGINE";

/// The image's own files and nothing fetched. An engine's log would keep all that the server says.
const ALWAYS: &str = "run --rm --interactive --pull=never --log-driver=none --stop-timeout=0";
/// Podman would otherwise hand the container our proxy settings.
const PODMAN: &str = "--http-proxy=false";
/// By its own settings it could hand over every variable. Its remote client has no such option.
const LOCAL_PODMAN: &str = "--env-host=false";
const SANDBOX: &str =
    "--network=none --read-only --tmpfs=/tmp --cap-drop=ALL --security-opt=no-new-privileges";

/// How the variables begin that an engine obeys itself, beside those that any program does.
const STEERS_ENGINE: &str = "DOCKER_ CONTAINERS_ CONTAINER_HOST CONTAINER_CONNECTION \
    CONTAINER_SSHKEY CONTAINER_PROXY PODMAN_ STORAGE_DRIVER STORAGE_OPTS REGISTRY_AUTH XDG_ DBUS_ GODEBUG";

/// Why an image cannot be started.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum EngineError {
    #[error(
        "{0} is not on PATH; install podman or docker, and name it in {ENGINE_VARIABLE} if need be"
    )]
    Missing(String),
    #[error("{0} could not pull {1}: {2}")]
    Pull(String, String, String),
    #[error(transparent)]
    Name(#[from] InvalidImageRef),
}

/// An image that an engine holds, ready to start.
#[derive(Clone, Debug)]
pub struct PulledImage {
    pub(crate) image: PinnedImage,
    engine: PathBuf,
}

impl PulledImage {
    /// Has podman, or else docker, pull the digest unless it has it. `MCPVOUCH_ENGINE` names another
    /// engine. It blocks.
    pub fn pull(image: PinnedImage) -> Result<Self, EngineError> {
        let registry = image.repository()?.registry;
        let pulled = Self { image, engine: find_engine()? };
        let reference = pulled.image.reference();
        if pulled.ask(&["image", "inspect", &reference]).is_ok() {
            return Ok(pulled);
        }
        tracing::info!("pulling {reference}");
        // Docker already takes plain HTTP on loopback.
        let is_local = Url::parse(&format!("http://{registry}")).is_ok_and(|it| is_loopback(&it));
        let plain = (is_local && pulled.is_podman()).then_some("--tls-verify=false".to_owned());
        let options = Vec::from_iter(plain.into_iter().chain(pulled.platform_option()));
        let words = ["pull", "--quiet"].into_iter().chain(options.iter().map(String::as_str));
        match pulled.ask(&Vec::from_iter(words.chain([reference.as_str()]))) {
            Ok(()) => Ok(pulled),
            Err(why) => Err(EngineError::Pull(pulled.engine.display().to_string(), reference, why)),
        }
    }

    pub(super) fn engine(&self) -> &Path {
        &self.engine
    }

    fn is_podman(&self) -> bool {
        self.engine.file_name().is_some_and(|it| it.to_string_lossy().starts_with("podman"))
    }

    fn is_local_podman(&self) -> bool {
        let is_remote = self.engine.ends_with("podman-remote")
            || ["CONTAINER_HOST", "CONTAINER_CONNECTION"]
                .iter()
                .any(|it| env::var_os(it).is_some());
        cfg!(target_os = "linux") && self.is_podman() && !is_remote
    }

    /// Docker looks for this machine's platform even in a single image.
    fn platform_option(&self) -> Option<String> {
        (!self.is_podman()).then(|| format!("--platform={}", self.image.platform))
    }

    /// The error is the last that the engine said.
    fn ask(&self, words: &[&str]) -> Result<(), String> {
        let mut command = Command::new(&self.engine);
        let ran = command.args(words).stdin(Stdio::null()).stdout(Stdio::null());
        let ran = ran.stderr(Stdio::piped()).output().map_err(|error| error.to_string())?;
        let said = String::from_utf8_lossy(&ran.stderr);
        let last = said.trim().lines().last().map(|line| escape::excerpt(line, 500));
        if ran.status.success() { Ok(()) } else { Err(last.unwrap_or(ran.status.to_string())) }
    }

    /// The engine's command for one container. The engine is the user's own and gets our whole
    /// environment. The container gets only `variables`.
    pub(super) fn launch<'v>(
        &self,
        arguments: &[String],
        variables: impl Iterator<Item = (&'v str, &'v str)>,
        containment: &Containment,
    ) -> io::Result<Launch> {
        let name = format!("mcpvouch-{:016x}", fastrand::u64(..));
        let ours =
            env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
        let mut passed = Vec::new();
        let options = [
            (ALWAYS, true),
            (PODMAN, self.is_podman()),
            (LOCAL_PODMAN, self.is_local_podman()),
            (SANDBOX, containment.sandbox),
        ];
        let options = options.into_iter().filter(|(_, applies)| *applies);
        let mut words =
            Vec::from_iter(options.flat_map(|(it, _)| it.split(' ')).map(str::to_owned));
        words.extend([format!("--name={name}")].into_iter().chain(self.platform_option()));
        for (name, value) in variables.collect::<BTreeMap<_, _>>() {
            // Podman would pass every variable of ours that the pattern matches.
            if name.contains(['*', '=']) {
                return Err(io::Error::other(format!(
                    "{} is no variable's name",
                    escape::quote(name)
                )));
            }
            // Other users can read a command line, so a value stands there only where it must.
            if steers_engine(name) {
                words.push(format!("--env={name}={value}"));
            } else {
                words.push(format!("--env={name}"));
                passed.push((name.to_owned(), value.into()));
            }
        }
        for (paths, access) in
            [(&containment.shared_paths, ",readonly"), (&containment.writable_paths, "")]
        {
            for path in paths {
                words.push(mount(path.as_ref())? + access);
            }
        }
        words.extend([self.image.reference()].into_iter().chain(arguments.iter().cloned()));
        let command = |words: Vec<String>| {
            [self.engine.clone().into()]
                .into_iter()
                .chain(words.into_iter().map(OsString::from))
                .collect()
        };
        let removal = Some(command(vec!["rm".into(), "--force".into(), name]));
        Ok(Launch {
            words: command(words),
            environment: Launch::environment(env::consts::OS, ours.chain(passed)),
            folder: None,
            is_sandboxed: false,
            removal,
        })
    }
}

fn find_engine() -> Result<PathBuf, EngineError> {
    if let Some(named) = env::var_os(ENGINE_VARIABLE).filter(|it| !it.is_empty()) {
        return programs::find(&named)
            .ok_or_else(|| EngineError::Missing(named.display().to_string()));
    }
    // An empty entry of PATH stands for the working folder, whose files are not trusted.
    let search_path = env::var_os("PATH").unwrap_or_default();
    let search_path = env::join_paths(env::split_paths(&search_path).filter(|it| it.is_absolute()));
    let search_path = search_path.ok().filter(|it| !it.is_empty());
    let on_path = |name| programs::find_in(name, search_path.as_deref(), "".as_ref());
    let found = on_path("podman").or_else(|| on_path("docker"));
    found.ok_or_else(|| EngineError::Missing("an engine".to_owned()))
}

fn steers_engine(name: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    let is_obeyed = Launch::inherits(&upper)
        || loads_code(name)
        || STEERS_ENGINE.split(' ').any(|start| upper.starts_with(start));
    is_obeyed && !secrets::is_secret_name(name)
}

/// At the same path inside, so that the server's arguments can name it.
fn mount(path: &Path) -> io::Result<String> {
    let unusable = |why: &dyn std::fmt::Display| {
        io::Error::other(format!("cannot give the container {}: {why}", path.display()))
    };
    if cfg!(windows) {
        return Err(unusable(&"it would be at the same path inside, and Linux has no such path"));
    }
    let real = path.canonicalize().map_err(|error| unusable(&error))?;
    let inside = crate::base::files::lasting_path(path)?;
    let [source, target] = [real, inside].map(|it| it.display().to_string());
    if [&source, &target].iter().any(|it| it.contains([',', '"', '\n'])) {
        return Err(unusable(&"an engine cannot take a comma or a quote in a path"));
    }
    Ok(format!("--mount=type=bind,source={source},target={target}"))
}
