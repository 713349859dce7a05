//! The part of the user's uv settings that says where packages and Pythons come from.
//!
//! The rest is withheld, because no flag overrides all of it: `no-binary-package` builds in spite
//! of `--no-build`, and `[pip]` can send the files elsewhere or choose another platform's wheels.

use std::{env, fs, io, path::PathBuf};

use toml::{Table, Value};

use super::StoreError;
use crate::base::folders;

const KEYS: &str = "index index-url extra-index-url no-index find-links index-strategy \
    keyring-provider native-tls system-certs allow-insecure-host offline http-proxy https-proxy \
    no-proxy concurrent-downloads exclude-newer exclude-newer-package python-preference \
    python-downloads python-install-mirror pypy-install-mirror python-downloads-json-url";

/// Each is the start of a name, after `UV_`.
const VARIABLES: &str = "INDEX DEFAULT_INDEX EXTRA_INDEX_URL FIND_LINKS KEYRING_PROVIDER \
    CREDENTIALS_DIR NATIVE_TLS SYSTEM_CERTS INSECURE_HOST OFFLINE HTTP_ REQUEST_TIMEOUT \
    CONCURRENT_ EXCLUDE_NEWER PYTHON_ MANAGED_PYTHON NO_MANAGED_PYTHON CACHE_DIR NO_CACHE LIBC";

/// In any letter case, which Windows ignores.
pub(super) fn is_withheld(variable: &str) -> bool {
    let variable = &*variable.to_ascii_uppercase();
    match variable.strip_prefix("UV_") {
        Some(name) => !VARIABLES.split(' ').any(|kept| name.starts_with(kept)),
        None => {
            variable.starts_with("PYTHON")
                || ["VIRTUAL_ENV", "CONDA_PREFIX", "RUST_LOG"].contains(&variable)
        }
    }
}

/// The text of a `uv.toml` with what is kept of the user's and the system's.
pub(super) fn kept() -> Result<String, StoreError> {
    let mut kept = Table::new();
    for file in files() {
        let unreadable = |why: &str| StoreError::Installer {
            program: "uv",
            said: format!("its settings in {} cannot be read: {why}", file.display()),
        };
        let text = fs::read_to_string(&file).map_err(|error| unreadable(&error.to_string()))?;
        // The whole error would quote the line, which may hold a password.
        keep(&text.parse().map_err(|it: toml::de::Error| unreadable(it.message()))?, &mut kept);
    }
    Ok(toml::to_string(&kept).map_err(io::Error::other)?)
}

/// As in uv, the earlier file wins, and lists are joined.
fn keep(settings: &Table, kept: &mut Table) {
    for key in KEYS.split(' ') {
        let Some(value) = settings.get(key).or_else(|| settings.get("pip")?.get(key)) else {
            continue;
        };
        match (kept.get_mut(key), value) {
            (Some(Value::Array(earlier)), Value::Array(more)) => earlier.extend(more.clone()),
            (Some(_), _) => {}
            (None, _) => _ = kept.insert(key.to_owned(), value.clone()),
        }
    }
}

/// Where uv looks, but for a project's folder.
fn files() -> Vec<PathBuf> {
    let path = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    if let Some(file) = path("UV_CONFIG_FILE") {
        return vec![file];
    }
    let is_on = |it: String| ["1", "true", "yes", "on"].contains(&it.to_lowercase().as_str());
    if env::var("UV_NO_CONFIG").is_ok_and(is_on) {
        return Vec::new();
    }
    let (user, system): (_, Vec<PathBuf>) = if cfg!(windows) {
        (path("APPDATA"), path("PROGRAMDATA").into_iter().collect())
    } else {
        let shared = path("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg".into());
        let user = path("XDG_CONFIG_HOME").or_else(|| Some(folders::home()?.join(".config")));
        (user, env::split_paths(&shared).chain(["/etc".into()]).collect())
    };
    let file = |folder: PathBuf| Some(folder.join("uv").join("uv.toml")).filter(|it| it.is_file());
    user.and_then(file).into_iter().chain(system.into_iter().find_map(file)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indexes_are_kept_and_what_could_weaken_an_install_is_not() {
        let mut kept = Table::new();
        for text in [
            "no-binary-package = ['a']\nindex = [{url = 'https://a.example'}]\n\
             [pip]\nindex-url = 'https://b.example'\nverify-hashes = false",
            "index = [{url = 'https://c.example'}]\nindex-url = 'https://d.example'",
        ] {
            keep(&text.parse().unwrap(), &mut kept);
        }
        let expected = "index = [{url = 'https://a.example'}, {url = 'https://c.example'}]\n\
            index-url = 'https://b.example'";
        assert_eq!(kept, expected.parse().unwrap());
        for name in
            ["UV_NO_VERIFY_HASHES", "UV_OVERRIDE", "UV_EXCLUDE", "uv_Link_Mode", "PythonPath"]
        {
            assert!(is_withheld(name), "{name}");
        }
        for name in ["UV_DEFAULT_INDEX", "UV_INDEX_CORP_PASSWORD", "HTTPS_PROXY"] {
            assert!(!is_withheld(name), "{name}");
        }
    }
}
