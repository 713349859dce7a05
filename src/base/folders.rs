//! The user's own folders.

use std::path::PathBuf;

/// On Windows `dirs` asks the system, while editors, npm and uv go by these variables.
fn named_on_windows(variable: &str) -> Option<PathBuf> {
    let named = cfg!(windows).then(|| std::env::var_os(variable))??;
    Some(PathBuf::from(named)).filter(|it| it.is_absolute())
}

pub(crate) fn home() -> Option<PathBuf> {
    named_on_windows("USERPROFILE").or_else(dirs::home_dir)
}

/// `~/.config`, `~/Library/Application Support` or `%APPDATA%`.
pub(crate) fn settings() -> Option<PathBuf> {
    named_on_windows("APPDATA").or_else(dirs::config_dir)
}

/// `~/.local/share`, `~/Library/Application Support` or `%LOCALAPPDATA%`.
pub(crate) fn local_data() -> Option<PathBuf> {
    named_on_windows("LOCALAPPDATA").or_else(dirs::data_local_dir)
}

/// `~/.cache`, `~/Library/Caches` or `%LOCALAPPDATA%`.
pub(crate) fn cache() -> Option<PathBuf> {
    named_on_windows("LOCALAPPDATA").or_else(dirs::cache_dir)
}
