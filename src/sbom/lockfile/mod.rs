//! Finding a folder's lockfiles, and what their readers share.

mod bun;
mod cargo;
pub(super) mod go;
pub(super) mod node;
mod npm;
mod pipfile;
mod pnpm;
mod poetry;
mod pylock;
pub(super) mod python;
mod requirements;
#[cfg(test)]
mod tests;
mod unnamed;
mod uv;
mod yarn;

use std::{borrow::Cow, fs, io, path::Path};

use serde::de::DeserializeOwned;

use super::{BadInput, Error, Graph};
use crate::base::{files, limits};

pub(super) const NAMES: &str = "package-lock.json, npm-shrinkwrap.json, pnpm-lock.yaml, yarn.lock, \
    bun.lock, uv.lock, poetry.lock, Pipfile.lock, pylock.toml, requirements.txt, Cargo.lock or go.mod";

/// Lockfiles that we know of and cannot read.
const UNSUPPORTED: &str = "bun.lockb composer.lock deno.lock gemfile.lock go.work gradle.lockfile \
    packages.lock.json pdm.lock";

type Reader = fn(&str, Folder<'_>) -> Result<Graph, BadInput>;

fn reader(file_name: &str) -> Option<Reader> {
    Some(match file_name.to_ascii_lowercase().as_str() {
        "package-lock.json" | "npm-shrinkwrap.json" => npm::read,
        "pnpm-lock.yaml" => pnpm::read,
        "yarn.lock" => yarn::read,
        "bun.lock" => bun::read,
        "uv.lock" => uv::read,
        "poetry.lock" => poetry::read,
        "pipfile.lock" => pipfile::read,
        "cargo.lock" => cargo::read,
        "go.mod" => go::read,
        name if name.starts_with("pylock.") && name.ends_with(".toml") => pylock::read,
        name if name.contains("requirements") && name.ends_with(".txt") => requirements::read,
        _ => return None,
    })
}

/// A folder's lockfiles, each with its name, and the names of those that cannot be read.
pub(super) struct Found {
    pub(super) lockfiles: Vec<(String, Graph)>,
    pub(super) unsupported: Vec<String>,
}

/// Every lockfile of the folder itself.
pub(super) fn read_folder(folder: &Path, by_member: bool) -> Result<Found, Error> {
    let list = || -> io::Result<Vec<String>> {
        fs::read_dir(folder)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    };
    let mut names = list().map_err(|error| BadInput(error.to_string()).at(folder))?;
    names.sort();
    let lockfiles = (names.iter().filter(|name| reader(name).is_some()))
        .filter_map(|name| read_file(&folder.join(name), by_member))
        .collect::<Result<Vec<_>, _>>()?;
    names.retain(|name| UNSUPPORTED.split(' ').any(|known| name.eq_ignore_ascii_case(known)));
    Ok(Found { lockfiles, unsupported: names })
}

/// `None` when the file's name is not a lockfile's.
pub(super) fn read_file(path: &Path, by_member: bool) -> Option<Result<(String, Graph), Error>> {
    let name = path.file_name()?.to_string_lossy();
    if name == "go.sum" {
        return read_file(&path.with_file_name("go.mod"), by_member);
    }
    reader(&name)?;
    let folder = Folder { path: Some(path.parent()?), by_member };
    let graph = contents(path).and_then(|bytes| parse(&name, &decode(&bytes)?, folder));
    Some(graph.map(|graph| (name.into_owned(), graph)).map_err(|error| error.at(path)))
}

/// A file in the format of the lockfile `name`. `None` when there is no such file.
pub(super) fn read_as(name: &str, path: &Path) -> Option<Result<Graph, BadInput>> {
    path.exists().then(|| parse(name, &text(path)?, Folder::NONE))
}

/// Bytes in the format of the lockfile `name`.
#[cfg(feature = "client")]
pub(super) fn parse_as(name: &str, bytes: &[u8]) -> Result<Graph, BadInput> {
    parse(name, &decode(bytes)?, Folder::NONE)
}

/// A lockfile that has no name and nothing beside it.
pub(super) fn read_unnamed(bytes: &[u8], by_member: bool) -> Result<(String, Graph), BadInput> {
    let text = decode(bytes)?;
    let name = unnamed::usual_name(&text)?;
    let graph = parse(name, &text, Folder { path: None, by_member });
    Ok((name.to_owned(), graph.map_err(|BadInput(cause)| BadInput(format!("as {name}, {cause}")))?))
}

fn parse(name: &str, text: &str, folder: Folder<'_>) -> Result<Graph, BadInput> {
    let reader = reader(name).ok_or_else(|| BadInput(format!("{name} is no lockfile's name")))?;
    let graph = reader(text, folder)?;
    match graph.packages.iter().skip(1).find(|package| package.name.is_empty()) {
        Some(_) => Err(BadInput::damaged("a package has no name")),
        None => Ok(graph),
    }
}

pub(super) fn text(path: &Path) -> Result<String, BadInput> {
    Ok(decode(&contents(path)?)?.into_owned())
}

fn contents(path: &Path) -> Result<Vec<u8>, BadInput> {
    let error = |error: io::Error| BadInput(error.to_string());
    // Opening a named pipe would wait for ever.
    if !fs::metadata(path).map_err(error)?.is_file() {
        return Err(BadInput("it is not a regular file".to_owned()));
    }
    let file = fs::File::open(path).map_err(error)?;
    files::read_file(file, limits::LOCKFILE_BYTES).map_err(error)
}

fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, BadInput> {
    let text = files::text(bytes).map_err(|error| BadInput(error.to_string()))?;
    let is_marker = |line: &str| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>");
    let may_conflict = text.contains("<<<<<<<") || text.contains(">>>>>>>");
    if may_conflict && let Some((line, _)) = (1..).zip(text.lines()).find(|it| is_marker(it.1)) {
        let cause = format!("line {line} is a merge-conflict marker; resolve the conflict first");
        return Err(BadInput(cause));
    }
    Ok(text)
}

/// Where a lockfile lies, for the manifest beside it.
#[derive(Clone, Copy)]
pub(super) struct Folder<'a> {
    path: Option<&'a Path>,
    /// One member of a workspace will be picked, so each must keep its own edges.
    by_member: bool,
}

impl<'a> Folder<'a> {
    pub(super) const NONE: Self = Self { path: None, by_member: false };

    pub(super) fn at(path: &'a Path) -> Self {
        Self { path: Some(path), by_member: false }
    }

    /// `None` when there is no such file.
    pub(super) fn parse<T>(
        self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, BadInput>,
    ) -> Result<Option<T>, BadInput> {
        let path = self.path.map(|folder| folder.join(name)).filter(|path| path.exists());
        let parsed = path.map(|path| parse(&text(&path)?)).transpose();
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
