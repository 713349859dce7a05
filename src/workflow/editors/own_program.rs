//! Where a wrapped entry finds mcpvouch, also after a package runner has emptied its cache.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::base::files::{self, Access};

/// How the folders begin in which npx, pnpm, Yarn, bunx and uvx keep what they run once.
const RUNNERS_FOLDERS: [&str; 6] = ["_npx", "dlx", ".pnpm", "bunx-", "archive-v", "environments-v"];

pub(crate) struct OwnProgram {
    pub(crate) path: PathBuf,
    /// The running file, where `path` is to be a copy of it.
    original: Option<PathBuf>,
}

impl OwnProgram {
    pub(crate) fn find() -> anyhow::Result<Self> {
        let running = env::current_exe()?;
        let real = running.canonicalize()?;
        if is_in_a_cache(&real) {
            let folder = dirs::data_local_dir()
                .context("mcpvouch runs from a cache, and there is no home folder to copy it to")?;
            let path = folder.join("mcpvouch").join("bin").join("mcpvouch");
            let path = path.with_extension(env::consts::EXE_EXTENSION);
            return Ok(Self { path, original: Some(real) });
        }
        // A link on PATH outlasts an upgrade.
        let is_this = |it: &PathBuf| it.canonicalize().is_ok_and(|it| it == real);
        Ok(Self {
            path: which::which("mcpvouch").ok().filter(is_this).unwrap_or(running),
            original: None,
        })
    }

    /// Makes the copy, or brings it up to date. Returns whether it wrote one.
    pub(crate) fn keep(&self) -> io::Result<bool> {
        let Some(original) = &self.original else { return Ok(false) };
        let bytes = fs::read(original)?;
        if fs::read(&self.path).is_ok_and(|kept| kept == bytes) {
            return Ok(false);
        }
        self.path.parent().map(fs::create_dir_all).transpose()?;
        files::write(&self.path, &bytes, Access::OwnersProgram).map(|()| true)
    }
}

fn is_in_a_cache(program: &Path) -> bool {
    let is_runners = |name: &str| RUNNERS_FOLDERS.iter().any(|start| name.starts_with(start));
    let users_cache = dirs::cache_dir().and_then(|it| it.canonicalize().ok());
    // On Windows that folder is also where programs are installed.
    let users_cache = users_cache.filter(|_| !cfg!(windows));
    program.iter().filter_map(|it| it.to_str()).any(is_runners)
        || users_cache.is_some_and(|it| program.starts_with(it))
}
