//! go.mod, with the sums of go.sum.

use std::collections::{BTreeMap, HashMap};

use super::Folder;
use crate::sbom::{BadInput, Ecosystem, Graph, Package, Property, ROOT, Source, property};

/// A path and a version. The version is empty for a folder, or for every version of a module.
type Module<'a> = (&'a str, &'a str);

#[derive(Default)]
struct GoMod<'a> {
    name: &'a str,
    go: &'a str,
    requires: BTreeMap<&'a str, &'a str>,
    replaces: HashMap<Module<'a>, Module<'a>>,
}

pub(super) fn read(text: &str, folder: Folder<'_>) -> Result<Graph, BadInput> {
    let mut file = parse(text)?;
    let sums = folder.parse("go.sum", parse_sums)?.unwrap_or_default();
    let mut graph = Graph::new(Ecosystem::Go, file.name, "");
    // The `go` line is a minimum, and says nothing of the standard library that will be linked.
    let minor = file.go.split(|c: char| !c.is_ascii_digit()).nth(1).and_then(|it| it.parse().ok());
    if minor.unwrap_or(0_u32) < 17 && !file.requires.is_empty() {
        let gap = "is for Go before 1.17, which leaves indirect modules out";
        graph.gaps.push(format!("{gap}; those in go.sum are listed"));
        let mut newest = BTreeMap::new();
        sums.keys().for_each(|(path, version)| keep_newest(&mut newest, path, version));
        file.replaces.values().for_each(|(path, _)| _ = newest.remove(path));
        newest.append(&mut file.requires);
        file.requires = newest;
    }
    for (&path, &version) in &file.requires {
        let module = |(path, version): Module<'_>| {
            let source = if version.is_empty() { Source::Path } else { Source::Registry };
            let mut package = Package::new(Ecosystem::Go, path, version, source);
            if let Some(sum) = sums.get(&(path.to_owned(), version.to_owned())) {
                package.add_other_checksum(property::GO_SUM, sum);
            }
            package
        };
        let replacement = file.replaces.get(&(path, version)).or(file.replaces.get(&(path, "")));
        let index = graph.add(match replacement {
            Some(&other) => replaced((path, version), module(other)),
            None => module((path, version)),
        });
        graph.link(ROOT, index, false);
    }
    Ok(graph)
}

/// What is built in the place of a module. A folder keeps the module's name and not its own path.
pub(in crate::sbom) fn replaced((path, version): Module<'_>, mut by: Package) -> Package {
    if by.source == Source::Path {
        by.name = path.to_owned();
    }
    by.properties.push(Property::new("mcpvouch:replaces", format!("{path}@{version}")));
    by
}

fn keep_newest<'a>(modules: &mut BTreeMap<&'a str, &'a str>, path: &'a str, version: &'a str) {
    let kept = modules.entry(path).or_insert(version);
    if Ecosystem::Go.compare(version, kept).is_some_and(|order| order.is_gt()) {
        *kept = version;
    }
}

fn parse(text: &str) -> Result<GoMod<'_>, BadInput> {
    let mut file = GoMod::default();
    let mut block = None;
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.split("//").next().unwrap_or_default().trim();
        if let Some(verb) = line.strip_suffix('(') {
            block = Some(verb.trim());
            continue;
        }
        let words = line.split_whitespace().map(|word| word.trim_matches(['"', '`']));
        let words: Vec<&str> = block.into_iter().chain(words).collect();
        let is_version = |word: &str| {
            word.strip_prefix('v').is_some_and(|rest| semver::Version::parse(rest).is_ok())
        };
        match words[..] {
            _ if line.is_empty() || line.ends_with("()") => {}
            [_, ")"] => block = None,
            ["module", name] => file.name = name,
            ["go", version] => file.go = version,
            ["require", path, version] if is_version(version) => {
                keep_newest(&mut file.requires, path, version);
            }
            ["replace", path, "=>", ref new @ ..] if !new.is_empty() => {
                file.replaces.insert((path, ""), target(new));
            }
            ["replace", path, version, "=>", ref new @ ..] if !new.is_empty() => {
                file.replaces.insert((path, version), target(new));
            }
            ["toolchain" | "godebug" | "exclude" | "retract" | "tool" | "ignore", _, ..] => {}
            _ => return Err(BadInput::damaged(format!("line {number} is not a directive"))),
        }
    }
    match (block, file.name) {
        (Some(verb), _) => Err(BadInput::damaged(format!("its {verb} block is not closed"))),
        (_, "") => Err(BadInput::damaged("it has no module line")),
        _ => Ok(file),
    }
}

fn target<'a>(words: &[&'a str]) -> Module<'a> {
    match *words {
        [path, version] if !path.starts_with(['.', '/']) => (path, version),
        _ => ("", ""),
    }
}

/// The sum of each module's files. The sums of go.mod files alone are left out.
fn parse_sums(text: &str) -> Result<BTreeMap<(String, String), String>, BadInput> {
    let mut sums = BTreeMap::new();
    for (number, line) in (1..).zip(text.lines()) {
        let malformed = || BadInput::damaged(format!("line {number} is not a module and its sum"));
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            [path, version, sum] if sum.starts_with('h') && sum.ends_with('=') => {
                if !version.ends_with("/go.mod") {
                    sums.insert((path.to_owned(), version.to_owned()), sum.to_owned());
                }
            }
            _ => return Err(malformed()),
        }
    }
    Ok(sums)
}
