//! Where a wrapped entry finds mcpvouch, also after a package runner has emptied its cache.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::base::{
    files::{self, Access},
    folders, programs,
};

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
            let folder = folders::local_data()
                .context("mcpvouch runs from a cache, and there is no home folder to copy it to")?;
            let path = folder.join("mcpvouch").join("bin").join("mcpvouch");
            let path = path.with_extension(env::consts::EXE_EXTENSION);
            return Ok(Self { path, original: Some(real) });
        }
        // A link on PATH outlasts an upgrade.
        let is_this = |it: &PathBuf| it.canonicalize().is_ok_and(|it| it == real);
        Ok(Self {
            path: programs::find("mcpvouch").filter(is_this).unwrap_or(running),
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
        let write = || files::write(&self.path, &bytes, Access::OwnersProgram);
        if cfg!(windows) { with_it_set_aside(&self.path, write) } else { write() }.map(|()| true)
    }
}

/// Windows lets a program that runs be renamed, but neither replaced nor removed. What cannot be
/// removed now goes at a later upgrade.
fn with_it_set_aside(program: &Path, write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    const SET_ASIDE: &str = "replaced";
    let aside = program.with_extension(format!("{:08x}.{SET_ASIDE}", fastrand::u32(..)));
    if program.exists() {
        files::rename(program, &aside)?;
    }
    write().inspect_err(|_| _ = files::rename(&aside, program))?;
    let beside = fs::read_dir(program.with_file_name(""))?.flatten().map(|it| it.path());
    for file in beside.filter(|it| it.extension().is_some_and(|it| it == SET_ASIDE)) {
        _ = fs::remove_file(file);
    }
    Ok(())
}

fn is_in_a_cache(program: &Path) -> bool {
    let is_runners = |name: &str| RUNNERS_FOLDERS.iter().any(|start| name.starts_with(start));
    let users_cache = folders::cache().and_then(|it| it.canonicalize().ok());
    // On Windows that folder is also where programs are installed.
    let users_cache = users_cache.filter(|_| !cfg!(windows));
    program.iter().filter_map(|it| it.to_str()).any(is_runners)
        || users_cache.is_some_and(|it| program.starts_with(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_is_set_aside_comes_back_unless_it_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("mcpvouch.exe");
        let contents = || {
            let files = fs::read_dir(folder.path()).unwrap().map(|it| it.unwrap().path());
            Vec::from_iter(files.map(|it| (it == program, fs::read_to_string(it).unwrap())))
        };
        with_it_set_aside(&program, || fs::write(&program, "old")).unwrap();
        with_it_set_aside(&program, || Err(io::ErrorKind::StorageFull.into())).unwrap_err();
        assert_eq!(contents(), [(true, "old".to_owned())]);
        with_it_set_aside(&program, || files::create(&program, b"new", Access::OwnerOnly)).unwrap();
        assert_eq!(contents(), [(true, "new".to_owned())]);
    }
}
