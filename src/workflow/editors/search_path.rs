//! The `PATH` on which the guard finds what it starts. An editor that was started from the desktop
//! has hardly any.

use std::{
    env,
    path::{Path, PathBuf},
};

use crate::{base::programs, package::Registry};

/// The programs that the guard looks up for a package.
pub(super) fn runtime_of(registry: Registry) -> &'static [&'static str] {
    match registry {
        Registry::Npm => &["node", "npm"],
        Registry::Pypi => &["uv"],
    }
}

pub(super) fn first_missing<'p>(programs: &[&'p str], search_path: &str) -> Option<&'p str> {
    let is_missing = |program: &&str| {
        programs::find_in(program, Some(search_path.as_ref()), ".".as_ref()).is_none()
    };
    programs.iter().copied().find(is_missing)
}

/// This process's, since a server may start other programs, after the folder of the entry's own
/// program where it names one. Folders that mean something else inside an editor are left out.
pub(super) fn for_program(program: &str) -> String {
    let own = Path::new(program).parent().map(Path::to_owned);
    let mut folders: Vec<PathBuf> = Vec::new();
    for folder in own.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default()))
    {
        let is_plain = folder.to_str().is_some_and(|text| !text.contains('$'));
        if folder.is_absolute() && is_plain && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    env::join_paths(folders).unwrap_or_default().to_string_lossy().into_owned()
}
