//! The paths that a server is started with.

use std::path::{self, Path, PathBuf};

use super::{Server, server::Address};
use crate::catalog::StartPaths;

const HOME: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

impl Server {
    /// Its arguments, working folder and home folder, as the child sees them. A URL has none.
    pub(crate) fn start_paths(&self) -> StartPaths {
        let Address::Command(words) = &self.address else { return StartPaths::default() };
        if self.image.is_some() {
            // A container has folders of its own, which are the same at every start.
            let arguments = words[1..].iter().filter(|it| !it.contains(char::is_whitespace));
            return StartPaths::new(arguments, None, None);
        }
        let program = self.package.as_ref().map_or(1, |package| package.start.words.len());
        let folder = self.working_folder();
        // A sentence can start with a slash too.
        let arguments = words.iter().skip(program).filter(|argument| {
            let value = StartPaths::value_of(argument);
            !value.contains(char::is_whitespace)
                || folder.as_ref().is_some_and(|folder| folder.join(value).exists())
        });
        let home = self.variable_named(HOME).map(Into::into).or_else(|| std::env::var_os(HOME));
        StartPaths::new(arguments, folder.as_deref(), home.as_deref().map(Path::new))
    }

    fn working_folder(&self) -> Option<PathBuf> {
        let folder = self.folder.as_deref().unwrap_or(".".as_ref());
        // A child on Unix is told the folder without its links. On Windows that form has a prefix.
        if cfg!(windows) { path::absolute(folder).ok() } else { folder.canonicalize().ok() }
    }
}
