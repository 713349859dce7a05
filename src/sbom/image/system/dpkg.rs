//! dpkg's database, and the file for each package that distroless images have in its place.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{DAMAGED, Installed, Reader, is_too_many, lines};
use crate::sbom::{
    Ecosystem,
    image::{findings::Owner, tree::Entry},
};

/// A package's fields, by their names in lower case.
type Stanza = HashMap<String, String>;

pub(super) fn read(reader: &mut Reader<'_>) -> Vec<Installed> {
    let mut list = |folder: &str| -> Vec<Entry<'_>> {
        let folder = reader.open(&format!("var/lib/dpkg/{folder}"));
        folder.into_iter().flat_map(Entry::children).collect()
    };
    let (journal, separate, info) = (list("updates"), list("status.d"), list("info"));
    let (sums, separate): (Vec<_>, Vec<_>) =
        separate.into_iter().partition(|it| it.name().ends_with(".md5sums"));
    let journal = journal.into_iter().filter(|it| it.name().bytes().all(|it| it.is_ascii_digit()));

    // dpkg lays its journal over the status file. Here a later stanza adds a package and takes
    // none away, so that no order of files can hide one.
    let mut known = HashSet::new();
    let mut installed = BTreeMap::new();
    let status = reader.open("var/lib/dpkg/status");
    for file in status.into_iter().chain(journal).chain(separate) {
        let Some(text) = file.followed().and_then(Entry::text) else { continue };
        for stanza in stanzas(&text) {
            let Some(stanza) =
                stanza.filter(|it| field(it, "package").split_whitespace().count() == 1)
            else {
                reader.findings.gap(DAMAGED, &file.path());
                continue;
            };
            if is_too_many(installed.len()) {
                break;
            }
            known.insert(field(&stanza, "package").to_lowercase());
            let state = field(&stanza, "status").split_whitespace().nth(2);
            // In every other state, some of its files are there.
            if !matches!(state, Some("not-installed" | "config-files")) {
                let package = package(&stanza);
                let key =
                    [&package.name, &package.architecture, &package.version].map(String::clone);
                installed.insert(key, package);
            }
        }
    }

    let third_party =
        installed.values().filter(|it| reader.owner(Ecosystem::Deb, it) == Owner::System);
    let third_party: HashSet<&str> = third_party.map(|it| it.name.as_str()).collect();
    let listed: HashSet<&str> = installed.values().map(|it| it.name.as_str()).collect();
    let owner = |name: &str| match listed.contains(name) && !third_party.contains(name) {
        true => Owner::Distribution,
        false => Owner::System,
    };
    for file in info {
        let Some(name) = file.name().strip_suffix(".list") else { continue };
        let name = name.split(':').next().unwrap_or_default();
        if !known.contains(name) {
            reader
                .findings
                .gap("dpkg has the files of a package that it does not list", &file.path());
        }
        let owner = owner(name);
        file.text().unwrap_or_default().lines().for_each(|path| reader.own(owner, path));
    }
    for file in sums {
        let owner = owner(file.name().trim_end_matches(".md5sums"));
        let text = file.text().unwrap_or_default();
        let paths = text.lines().filter_map(|line| line.split_once("  "));
        paths.for_each(|(_, path)| reader.own(owner, path));
    }
    installed.into_values().collect()
}

/// `None` stands for one with a line that is no field, or with a field twice, as dpkg refuses.
fn stanzas(text: &str) -> impl Iterator<Item = Option<Stanza>> {
    let mut lines = text.lines().peekable();
    std::iter::from_fn(move || {
        while lines.next_if(|line| line.trim().is_empty()).is_some() {}
        lines.peek()?;
        let (mut stanza, mut is_sound) = (Stanza::new(), true);
        while let Some(line) = lines.next_if(|line| !line.is_empty()) {
            let (name, value) = line.split_once(':').unwrap_or_default();
            let mut value = value.trim().to_owned();
            while let Some(more) = lines.next_if(|line| line.starts_with([' ', '\t'])) {
                value.push_str(more);
            }
            is_sound &=
                !name.is_empty() && stanza.insert(name.trim().to_lowercase(), value).is_none();
        }
        Some(is_sound.then_some(stanza))
    })
}

fn field<'s>(stanza: &'s Stanza, name: &str) -> &'s str {
    stanza.get(name).map_or("", |value| value.trim())
}

fn package(stanza: &Stanza) -> Installed {
    let field = |name| field(stanza, name);
    // Such as `libc6 (>= 2.34), awk | mawk:any`.
    let names = |list: &str| -> String {
        let names = list.split([',', '|']).filter_map(|it| it.trim().split([' ', '(', ':']).next());
        lines(names)
    };
    let (source, version) = field("source").split_once('(').unwrap_or((field("source"), ""));
    let (source, version) = (source.trim(), version.trim_end_matches(')').trim());
    Installed {
        name: field("package").to_lowercase(),
        version: field("version").to_owned(),
        architecture: field("architecture").to_owned(),
        source: (source.to_owned(), version.to_owned()),
        upstream: if version.is_empty() {
            source.to_owned()
        } else {
            format!("{source}@{version}")
        },
        license: String::new(),
        maintainer: field("maintainer").to_owned(),
        provides: names(field("provides")),
        needs: names(field("pre-depends")) + &names(field("depends")),
    }
}
