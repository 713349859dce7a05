//! Files that say what to check, and with what.

use std::{fs, path::Path};

use super::{assert_escaped, split};
use crate::{
    cli::settings::Config,
    profiles::editors::{self, SettingsFolders},
    sign::{KeyError, SigningKey},
    workflow::saved_catalog,
};

/// Each client's file in a project. Their dialects differ.
const CLIENT_FILES: [&str; 4] =
    [".mcp.json", ".vscode/mcp.json", ".zed/settings.json", ".codex/config.toml"];

/// `t`, `j`: our configuration in TOML or JSON. `k`: a private key. `c`: a saved catalog. Else one
/// of [`CLIENT_FILES`], from which a configuration is drafted.
pub fn settings(input: &[u8]) -> bool {
    let (mode, [file, ..]) = split(input);
    let config = |name: &str| {
        let parsed = Config::parse(file, Path::new(name)).and_then(|config| config.validate());
        parsed.inspect_err(|error| assert_escaped(&format!("{error:#}"))).is_ok()
    };
    match mode {
        b't' => config("config.toml"),
        b'j' => config("config.json"),
        b'k' => matches!(SigningKey::from_pem(file, None), Ok(_) | Err(KeyError::NeedsPassword)),
        b'c' => saved_catalog::evidence("catalog.json", file).is_ok(),
        _ => drafts(CLIENT_FILES[usize::from(mode) % CLIENT_FILES.len()], file),
    }
}

fn drafts(name: &str, contents: &[u8]) -> bool {
    let folder = tempfile::tempdir().expect("a scratch folder");
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().expect("a folder")).expect("a scratch folder");
    fs::write(path, contents).expect("a scratch file");
    let project = folder.path().into();
    let places = SettingsFolders {
        home: None,
        application_data: None,
        local_data: None,
        moved: Default::default(),
        project,
        os: "linux",
    };
    let servers = editors::find_servers(&places).servers;
    for draft in servers.iter().filter_map(|server| server.draft("a", &places).ok()) {
        let drafted = draft.to_string();
        if let Err(error) = Config::parse(drafted.as_bytes(), Path::new("config.toml")) {
            panic!("our own draft does not read back: {error:#}\n{drafted}");
        }
    }
    !servers.is_empty()
}
