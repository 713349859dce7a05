//! The registries that the user's project names. npm runs in a folder of the store, where it would
//! miss them, and take a private name from the public registry.

use std::{env, fs, io, path::Path};

use crate::base::{files, limits};

/// Makes `folder` a project with this package.json and the registries of the working folder's.
pub(super) fn create(folder: &Path, manifest: &str) -> io::Result<()> {
    fs::write(folder.join("package.json"), manifest)?;
    let here = env::current_dir()?;
    // npm's own rule for where a project begins.
    let is_project =
        |it: &&Path| ["package.json", "node_modules"].iter().any(|name| it.join(name).exists());
    let settings = here.ancestors().find(is_project).unwrap_or(&here).join(".npmrc");
    if !settings.is_file() {
        return Ok(());
    }
    let bytes = files::read(&settings, limits::SETTINGS_BYTES)?;
    let text = files::text(&bytes).map_err(io::Error::other)?;
    files::write(&folder.join(".npmrc"), registries(&text).as_bytes(), files::Access::OwnerOnly)
}

/// The lines that name a registry, or a credential for one. No other may change what is run.
fn registries(settings: &str) -> String {
    let is_kept = |line: &&str| {
        let key = line.split('=').next().unwrap_or_default().trim();
        key == "registry"
            || key.starts_with("//")
            || key.starts_with('@') && key.ends_with(":registry")
    };
    settings.lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_registries_and_their_credentials_are_kept() {
        let kept = "@a:registry = https://a.example\n//a.example/:_authToken=${T}\nregistry=https://b.example\n";
        let all = format!("; registry=x\nscript-shell=./x\n{kept}node-options=-r x")
            .replace('\n', "\r\n");
        assert_eq!(super::registries(&all), kept);
    }
}
