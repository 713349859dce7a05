//! Finding the file that a program's name stands for.

use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
};

/// What can be started on Windows without an interpreter being named, in the usual order. `PATHEXT`
/// is not asked: editors start servers without it, and it lists scripts that only a shell opens.
const WINDOWS_ENDINGS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// On our own `PATH`, and from our own folder.
pub(crate) fn find(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    find_in(name, env::var_os("PATH").as_deref(), &env::current_dir().unwrap_or_default())
}

/// A name with no folder in it is sought only on `search_path`. What is relative starts at `here`.
pub(crate) fn find_in(
    name: impl AsRef<OsStr>,
    search_path: Option<&OsStr>,
    here: &Path,
) -> Option<PathBuf> {
    if cfg!(windows) {
        return find_as_windows(Path::new(&name), search_path, here);
    }
    which::which_in(name, search_path, here).ok()
}

fn find_as_windows(name: &Path, search_path: Option<&OsStr>, here: &Path) -> Option<PathBuf> {
    let is_startable =
        |ending: &OsStr| WINDOWS_ENDINGS.iter().any(|it| ending.eq_ignore_ascii_case(it));
    let spellings = match name.extension().is_some_and(is_startable) {
        true => vec![name.to_owned()],
        false => WINDOWS_ENDINGS.map(|ending| name.with_added_extension(ending)).into(),
    };
    let listed = search_path.into_iter().flat_map(env::split_paths);
    let folders: Vec<PathBuf> = match name.components().count() {
        0 | 1 => listed.filter(|it| !it.as_os_str().is_empty()).map(|it| here.join(it)).collect(),
        _ => vec![here.to_owned()],
    };
    let mut files = folders.iter().flat_map(|folder| spellings.iter().map(|it| folder.join(it)));
    // The Microsoft Store's `python.exe` is a link that cannot be followed, only started.
    let found = files.find(|file| file.symlink_metadata().is_ok() && !file.is_dir())?;
    // cmd.exe would take a forward slash in a batch file's path for a switch.
    std::path::absolute(found).ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn windows_finds_shims_and_never_a_script_or_a_file_of_the_working_folder() {
        let top = tempfile::tempdir().unwrap();
        let files = "first/npx first/npx.ps1 first/npx.cmd second/npx.exe first/server.js \
            second/python3.12.exe second/both.cmd second/both.exe first/folder.exe/a planted.exe";
        for file in files.split(' ').map(|name| top.path().join(name)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let search_path = env::join_paths(["", "first", "second"]).unwrap();
        for (name, file) in [
            ("npx", Some("first/npx.cmd")),
            ("npx.exe", Some("second/npx.exe")),
            ("second/npx", Some("second/npx.exe")),
            ("python3.12", Some("second/python3.12.exe")),
            ("both", Some("second/both.exe")),
            ("./planted", Some("planted.exe")),
            ("planted", None),
            ("server.js", None),
            ("folder", None),
            ("", None),
        ] {
            let found = find_as_windows(name.as_ref(), Some(&search_path), top.path());
            assert_eq!(found, file.map(|it| top.path().join(it)), "{name}");
        }
    }
}
