//! What a child is started with.

use std::{
    collections::BTreeMap,
    env::consts::OS,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    process::Stdio,
};

use super::tree::ProcessTree;
use crate::base::{programs, windows};

/// What a program needs in order to start. No token, proxy or cloud variable is among them.
const INHERITED: &str = "PATH HOME USER LOGNAME TMPDIR TMP TEMP LANG LC_ALL LC_CTYPE \
    TZ SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE \
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE USERNAME APPDATA \
    LOCALAPPDATA HOMEDRIVE HOMEPATH PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432 PROGRAMDATA \
    PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS";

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
            environment: Self::environment(OS, inherited.chain([hash_seed]).chain(variables)),
            folder,
            is_sandboxed: false,
            removal: None,
        }
    }

    /// The last value of each variable. On Windows `Path` is `PATH`, and is kept under that name.
    pub(crate) fn environment(
        os: &str,
        variables: impl Iterator<Item = (String, OsString)>,
    ) -> BTreeMap<String, OsString> {
        let mut all = BTreeMap::<String, OsString>::new();
        for (name, value) in variables {
            let mut known = INHERITED.split(' ').chain(all.keys().map(String::as_str));
            let same = known.find(|it| windows::is_same_variable(os, it, &name));
            all.insert(same.map_or(name, str::to_owned), value);
        }
        all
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
        let search_path = self.environment.get("PATH").map(OsString::as_os_str);
        programs::find_in(name, search_path, &here).ok_or_else(|| {
            let message = format!("{} is not an executable file, here or on PATH", name.display());
            io::Error::new(io::ErrorKind::NotFound, message)
        })
    }

    pub(crate) fn spawn(&self) -> io::Result<ProcessTree> {
        let program = self.program()?;
        if cfg!(windows) {
            require_passable(&program, &self.words[1..])?;
        }
        ProcessTree::spawn(&program, self.is_sandboxed, self.removal.clone(), |command| {
            command.args(&self.words[1..]).env_clear().envs(&self.environment);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            if let Some(folder) = &self.folder {
                command.current_dir(folder);
            }
        })
    }
}

/// A batch file, such as `npx.cmd`, gets its arguments through cmd.exe. The standard library escapes
/// them for it, and nothing can escape a line break.
fn require_passable(program: &Path, arguments: &[OsString]) -> io::Result<()> {
    let ending = program.extension().unwrap_or_default();
    let is_batch = ["bat", "cmd"].iter().any(|it| ending.eq_ignore_ascii_case(it));
    if is_batch && arguments.iter().any(|it| it.to_string_lossy().contains(['\r', '\n'])) {
        return Err(io::Error::other(format!(
            "{} is a batch file, and cannot be given an argument with a line break; start the \
             program that it starts, or use --package",
            program.display()
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_windows_a_later_variable_replaces_one_in_another_case() {
        let environment = |os| {
            let given = [("Path", "1"), ("token", "2"), ("TOKEN", "3"), ("path", "4")];
            let all = Launch::environment(os, given.map(|(a, b)| (a.into(), b.into())).into_iter());
            Vec::from_iter(all.iter().map(|(name, value)| format!("{name}={}", value.display())))
        };
        assert_eq!(environment("windows"), ["PATH=4", "token=3"]);
        assert_eq!(environment("linux"), ["Path=1", "TOKEN=3", "path=4", "token=2"]);
    }

    #[test]
    fn only_a_batch_file_cannot_take_a_line_break() {
        let is_passable =
            |program: &str, word: &str| require_passable(program.as_ref(), &[word.into()]).is_ok();
        assert!(is_passable("node.exe", "a\nb") && is_passable("npx.cmd", "a & \"%b%\""));
        assert!(!is_passable("npx.CMD", "a\nb"));
    }
}
