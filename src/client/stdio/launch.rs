//! What a child is started with.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Stdio,
};

use super::tree::ProcessTree;

/// What a program needs in order to start. No token, proxy or cloud variable is among them.
const INHERITED: &str = "PATH HOME USER LOGNAME TMPDIR TMP TEMP LANG LC_ALL LC_CTYPE \
    TZ SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE \
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE USERNAME APPDATA \
    LOCALAPPDATA HOMEDRIVE HOMEPATH PROGRAMFILES PROCESSOR_ARCHITECTURE";

#[derive(Clone)]
pub(crate) struct Launch {
    pub(crate) words: Vec<OsString>,
    /// The child's whole environment.
    pub(crate) environment: BTreeMap<String, OsString>,
    pub(crate) folder: Option<PathBuf>,
    /// Whether the words start bubblewrap, with the server inside.
    pub(crate) is_sandboxed: bool,
    /// Where the words start a container: the command that ends it, since killing them does not.
    pub(crate) removal: Option<Vec<OsString>>,
}

impl Launch {
    pub(crate) fn new(
        words: &[String],
        variables: impl IntoIterator<Item = (String, OsString)>,
        folder: Option<PathBuf>,
    ) -> Self {
        let inherited = INHERITED
            .split(' ')
            .filter_map(|name| Some((name.to_owned(), std::env::var_os(name)?)));
        // Python orders a set anew in each process, and a catalog made from one would drift.
        let hash_seed = ("PYTHONHASHSEED".to_owned(), "0".into());
        Self {
            words: words.iter().map(OsString::from).collect(),
            environment: inherited.chain([hash_seed]).chain(variables).collect(),
            folder,
            is_sandboxed: false,
            removal: None,
        }
    }

    pub(crate) fn inherits(variable: &str) -> bool {
        INHERITED.split(' ').any(|name| name == variable)
    }

    /// Puts a folder at the head of the child's PATH.
    pub(crate) fn search_first(&mut self, folder: &Path) {
        let rest = self.environment.get("PATH").into_iter().flat_map(std::env::split_paths);
        if let Ok(path) = std::env::join_paths([folder.to_owned()].into_iter().chain(rest)) {
            self.environment.insert("PATH".to_owned(), path);
        }
    }

    /// The file that the first word names, on the child's own PATH and from its own folder.
    pub(crate) fn program(&self) -> io::Result<PathBuf> {
        let name = self.words.first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let here = std::path::absolute(self.folder.as_deref().unwrap_or(".".as_ref()))?;
        which::which_in(name, self.environment.get("PATH"), here).map_err(|_| {
            let message = format!("{} is not an executable file, here or on PATH", name.display());
            io::Error::new(io::ErrorKind::NotFound, message)
        })
    }

    pub(crate) fn spawn(&self) -> io::Result<ProcessTree> {
        ProcessTree::spawn(&self.program()?, self.is_sandboxed, self.removal.clone(), |command| {
            command.args(&self.words[1..]).env_clear().envs(&self.environment);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            if let Some(folder) = &self.folder {
                command.current_dir(folder);
            }
        })
    }
}
