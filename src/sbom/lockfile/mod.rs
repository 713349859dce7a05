//! Finding a folder's lockfiles, and what their readers share.

mod bun;
mod cargo;
pub(super) mod go;
mod node;
mod npm;
mod pnpm;
mod poetry;
mod pylock;
mod python;
mod requirements;
#[cfg(test)]
mod tests;
mod uv;
mod yarn;

use std::{fs, io, path::Path};

use serde::de::DeserializeOwned;

use super::{BadInput, Error, Graph};
use crate::base::{files, limits};

pub(super) const NAMES: &str = "package-lock.json, npm-shrinkwrap.json, pnpm-lock.yaml, yarn.lock, \
    bun.lock, uv.lock, poetry.lock, pylock.toml, requirements.txt, Cargo.lock or go.mod";

/// Lockfiles that we know of and cannot read.
const UNSUPPORTED: &str = "bun.lockb composer.lock deno.lock gemfile.lock go.work gradle.lockfile \
    packages.lock.json pdm.lock pipfile.lock";

type Reader = fn(&str, Folder<'_>) -> Result<Graph, BadInput>;

fn reader(file_name: &str) -> Option<Reader> {
    Some(match file_name.to_ascii_lowercase().as_str() {
        "package-lock.json" | "npm-shrinkwrap.json" => npm::read,
        "pnpm-lock.yaml" => pnpm::read,
        "yarn.lock" => yarn::read,
        "bun.lock" => bun::read,
        "uv.lock" => uv::read,
        "poetry.lock" => poetry::read,
        "cargo.lock" => cargo::read,
        "go.mod" => go::read,
        name if name.starts_with("pylock.") && name.ends_with(".toml") => pylock::read,
        name if name.contains("requirements") && name.ends_with(".txt") => requirements::read,
        _ => return None,
    })
}

/// Every lockfile of the folder itself, with its name.
pub(super) fn read_folder(folder: &Path) -> Result<Vec<(String, Graph)>, Error> {
    let list = || -> io::Result<Vec<String>> {
        fs::read_dir(folder)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    };
    let mut names = list().map_err(|error| BadInput(error.to_string()).at(folder))?;
    names.sort();
    let mut lockfiles = (names.iter().filter(|name| reader(name).is_some()))
        .filter_map(|name| read_file(&folder.join(name)))
        .collect::<Result<Vec<_>, _>>()?;
    let unsupported: Vec<&str> = (names.iter().map(String::as_str))
        .filter(|name| UNSUPPORTED.split(' ').any(|known| name.eq_ignore_ascii_case(known)))
        .collect();
    let Some((_, first)) = lockfiles.first_mut() else {
        let unsupported =
            unsupported.first().map(|name| format!(" that mcpvouch reads ({name} is not one)"));
        let unsupported = unsupported.unwrap_or_default();
        let cause =
            format!("it holds no lockfile{unsupported}; name a folder that itself holds {NAMES}");
        return Err(BadInput(cause).at(folder));
    };
    first
        .gaps
        .extend(unsupported.iter().map(|name| format!("is beside {name}, which is not read")));
    Ok(lockfiles)
}

/// `None` when the file's name is not a lockfile's.
pub(super) fn read_file(path: &Path) -> Option<Result<(String, Graph), Error>> {
    let name = path.file_name()?.to_string_lossy();
    if name == "go.sum" {
        return read_file(&path.with_file_name("go.mod"));
    }
    let reader = reader(&name)?;
    let folder = Folder(path.parent()?);
    let graph = text(path).and_then(|text| reader(&text, folder)).and_then(|graph| {
        match graph.packages.iter().skip(1).find(|package| package.name.is_empty()) {
            Some(_) => Err(BadInput::damaged("a package has no name")),
            None => Ok(graph),
        }
    });
    Some(graph.map(|graph| (name.into_owned(), graph)).map_err(|error| error.at(path)))
}

fn text(path: &Path) -> Result<String, BadInput> {
    let error = |error: io::Error| BadInput(error.to_string());
    // Opening a named pipe would wait for ever.
    if !fs::metadata(path).map_err(error)?.is_file() {
        return Err(BadInput("it is not a regular file".to_owned()));
    }
    let file = fs::File::open(path).map_err(error)?;
    let bytes = files::read_from(file, limits::LOCKFILE_BYTES).map_err(error)?;
    let text = files::text(&bytes).map_err(|error| BadInput(error.to_string()))?;
    let is_marker = |line: &str| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>");
    let may_conflict = text.contains("<<<<<<<") || text.contains(">>>>>>>");
    if may_conflict && let Some((line, _)) = (1..).zip(text.lines()).find(|it| is_marker(it.1)) {
        let cause = format!("line {line} is a merge-conflict marker; resolve the conflict first");
        return Err(BadInput(cause));
    }
    Ok(text.into_owned())
}

/// Where a lockfile lies, for the manifest beside it.
#[derive(Clone, Copy)]
struct Folder<'a>(&'a Path);

impl Folder<'_> {
    /// `None` when there is no such file.
    fn parse<T>(
        self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, BadInput>,
    ) -> Result<Option<T>, BadInput> {
        let path = self.0.join(name);
        let parsed = path.exists().then(|| parse(&text(&path)?)).transpose();
        parsed.map_err(|BadInput(cause)| BadInput(format!("in {name} beside it, {cause}")))
    }
}

fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, BadInput> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        BadInput::damaged(format!("{} at line {line}", error.message()))
    })
}

/// Every document of a YAML stream. The size of the file bounds its nodes; the default bounds on
/// aliases and depth stay.
fn from_yaml<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, BadInput> {
    let most = text.len() * 2 + 64;
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_events: most, max_nodes: most, max_total_scalar_bytes: most },
        with_snippet: false,
    };
    serde_saphyr::from_str_multiple_with_options(text, options).map_err(BadInput::damaged)
}
