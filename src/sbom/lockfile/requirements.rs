//! pip's requirements.txt.

use pep440_rs::{Operator, VersionSpecifiers};

use super::{Folder, python};
use crate::{
    base::escape,
    sbom::{BadInput, Ecosystem, Graph, Package, Property, ROOT, Source},
};

/// pip ends a line, and so a comment, at each of these too.
const LINE_ENDS: [char; 9] =
    ['\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

pub(super) fn read(text: &str, folder: Folder<'_>) -> Result<Graph, BadInput> {
    let mut graph = python::Pyproject::beside(folder)?.graph();
    for (number, line) in logical_lines(text)? {
        let (option, value) = split_option(&line);
        match option {
            _ if !option.is_empty() && line.split_whitespace().any(is_include) => graph
                .gaps
                .push(format!("includes another file on line {number}, which is not followed")),
            "" | "-e" | "--editable" if matches!(value.split('[').next(), Some("." | "./")) => {}
            "" | "-e" | "--editable" => match requirement(value) {
                Ok(Some(package)) => {
                    let index = graph.add(package);
                    graph.link(ROOT, index, false);
                }
                Ok(None) => graph.gaps.push(format!(
                    "installs from a path or URL on line {number} without naming the package"
                )),
                Err(BadInput(cause)) => {
                    return Err(BadInput(format!("at line {number}, {cause}")));
                }
            },
            _ => {}
        }
    }
    let is_unpinned = |it: &Package| it.source == Source::Registry && it.version.is_empty();
    if graph.packages.iter().any(is_unpinned) {
        graph.gaps.push("has requirements with no == pin, so what they bring in is unknown".into());
    }
    Ok(graph)
}

/// pip accepts any unambiguous start of a long option.
fn is_include(word: &str) -> bool {
    word.starts_with("-r") || word.starts_with("--requirem")
}

/// Lines without comments and with continuations joined, each with the number that it starts at.
fn logical_lines(text: &str) -> Result<Vec<(usize, String)>, BadInput> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut is_continued = false;
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split(LINE_ENDS))) {
        let starts_comment =
            |&(at, _): &(usize, &str)| at == 0 || line[..at].ends_with([' ', '\t']);
        let line = line.match_indices('#').find(starts_comment).map_or(line, |(at, _)| &line[..at]);
        let line = line.trim_end();
        let content = line.strip_suffix('\\').unwrap_or(line);
        match lines.last_mut() {
            Some((_, joined)) if is_continued => joined.push_str(content),
            _ => lines.push((number, content.trim_start().to_owned())),
        }
        is_continued = content.len() < line.len();
    }
    if is_continued {
        return Err(BadInput::damaged("its last line ends in a backslash"));
    }
    lines.retain(|(_, line)| !line.trim().is_empty());
    Ok(lines)
}

/// A line's leading option, if any, and the rest.
fn split_option(line: &str) -> (&str, &str) {
    let line = line.trim();
    let end = match line.strip_prefix('-') {
        None => 0,
        Some(long) if long.starts_with('-') => line.find([' ', '\t', '=']).unwrap_or(line.len()),
        Some(_) => line.ceil_char_boundary(2),
    };
    (&line[..end], line[end..].trim_start_matches([' ', '\t', '=']))
}

/// `None` for a path or URL that does not name its package.
fn requirement(line: &str) -> Result<Option<Package>, BadInput> {
    let line = line.replace('\t', " ");
    let (requirement, options) = line.split_at(line.find(" --").unwrap_or(line.len()));
    let requirement = requirement.split(';').next().unwrap_or_default().trim();
    let malformed = || BadInput::damaged("this is not a requirement");
    let name = python::leading_name(requirement);
    let mut rest = requirement[name.len()..].trim_start();
    if rest.starts_with('[') {
        rest = rest.split_once(']').ok_or_else(malformed)?.1.trim_start();
    }
    let is_file = [".whl", ".tar.gz", ".zip"].iter().any(|it| name.ends_with(it));

    let mut package = if let Some(location) = rest.strip_prefix('@') {
        from_location(name, "", location.trim())?
    } else if is_file || requirement.starts_with('.') || requirement.contains(['/', '\\']) {
        let file =
            requirement.split(['#', '?']).next().and_then(|it| it.rsplit(['/', '\\']).next());
        let wheel = file.and_then(|file| file.strip_suffix(".whl")?.split_once('-'));
        match (requirement.split_once("egg="), wheel) {
            (Some((_, egg)), _) => from_location(python::leading_name(egg), "", requirement)?,
            (_, Some((name, rest))) => {
                from_location(name, rest.split('-').next().unwrap_or(rest), requirement)?
            }
            _ => return Ok(None),
        }
    } else {
        let range = rest.trim_matches(['(', ')', ' ']);
        let specifiers: VersionSpecifiers = range.parse().map_err(|_| malformed())?;
        let pin = specifiers
            .iter()
            .find(|it| matches!(it.operator(), Operator::Equal | Operator::ExactEqual));
        let version = pin.map(|pin| pin.version().to_string()).unwrap_or_default();
        let mut package = Package::new(Ecosystem::PyPi, name, &version, Source::Registry);
        if pin.is_none() && !range.is_empty() {
            let range = escape::clip(range, 200);
            package.properties.push(Property::new("mcpvouch:requirement", range));
        }
        package
    };

    let mut hashes = Vec::new();
    let mut words = options.split([' ', '=']).filter(|word| !word.is_empty());
    while let Some(word) = words.next() {
        if word == "--hash" {
            hashes.push(words.next().ok_or_else(malformed)?);
        } else if "--hash".starts_with(word) {
            return Err(malformed());
        }
    }
    python::add_hashes(&mut package, None, &hashes)?;
    Ok(Some(package))
}

fn from_location(name: &str, version: &str, location: &str) -> Result<Package, BadInput> {
    let source = match location.split_once("://") {
        Some(("http" | "https", _)) => Source::url(location),
        Some(_) => Source::git(location, ""),
        None => Source::Path,
    };
    let mut package = Package::new(Ecosystem::PyPi, name, version, source);
    if let Some((_, digest)) = location.split_once("#sha256=") {
        package.add_hex("sha256", digest.split('&').next().unwrap_or(digest))?;
    }
    Ok(package)
}
