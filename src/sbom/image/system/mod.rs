//! The packages that an image's distribution installed.

mod apk;
mod berkeley;
mod dpkg;
mod ndb;
mod rpm;
mod sqlite;

use std::collections::{HashMap, HashSet};

use super::{
    findings::{Findings, Owner},
    limits,
    tree::{Entry, Tree},
};
use crate::{
    base::escape,
    sbom::{
        Ecosystem, Graph, Package, Source,
        distribution::{Distribution, Origin},
        manifest,
    },
};

const DAMAGED: &str = "a package database is damaged";

/// How each database's path ends, in the image's own system or in one inside it.
const DATABASES: [(&str, &str); 6] = [
    ("lib/dpkg", "status"),
    ("lib/dpkg", "status.d"),
    ("apk/db", "installed"),
    ("rpm", "rpmdb.sqlite"),
    ("rpm", "Packages.db"),
    ("rpm", "Packages"),
];

/// A package as any of the databases gives it.
#[derive(Default)]
struct Installed {
    name: String,
    version: String,
    architecture: String,
    /// The name and version of what it was built from. Either is empty where it is its own.
    source: (String, String),
    /// That source as a purl names it, or empty.
    upstream: String,
    license: String,
    maintainer: String,
    /// A name on each line, which takes no more memory than the database did.
    provides: String,
    needs: String,
}

/// Reads one database after another, and each only once, however many links lead to it.
struct Reader<'r> {
    top: Entry<'r>,
    findings: &'r mut Findings,
    distribution: &'r Distribution,
    opened: HashSet<usize>,
}

impl<'r> Reader<'r> {
    fn open(&mut self, path: &str) -> Option<Entry<'r>> {
        self.top.get(path).filter(|entry| self.opened.insert(entry.at))
    }

    fn owner(&self, ecosystem: Ecosystem, package: &Installed) -> Owner {
        match self.distribution.has_built(ecosystem, &package.maintainer, &package.version) {
            true => Owner::Distribution,
            false => Owner::System,
        }
    }

    fn own(&mut self, owner: Owner, path: &str) {
        if let Some(entry) = self.top.get(path) {
            self.findings.own(entry, owner);
        }
    }
}

pub(super) fn read(tree: &Tree, findings: &mut Findings) {
    let top = tree.top();
    let release = ["etc/os-release", "usr/lib/os-release"].into_iter().find_map(|it| top.get(it));
    let distribution = Distribution::parse(&release.and_then(Entry::text).unwrap_or_default());
    let mut reader = Reader { top, findings, distribution: &distribution, opened: HashSet::new() };
    let found = [
        (Ecosystem::Deb, dpkg::read(&mut reader)),
        (Ecosystem::Apk, apk::read(&mut reader)),
        (Ecosystem::Rpm, rpm::read(&mut reader)),
    ];
    let Reader { opened, .. } = reader;
    if let Some(release) = release.filter(|_| found.iter().all(|(_, all)| all.is_empty())) {
        findings
            .gap("a distribution is named, and no database lists its packages", &release.path());
    }
    for entry in top.walk().filter(|it| !opened.contains(&it.at)) {
        let is_database = |&(above, name): &(&str, &str)| {
            entry.name() == name && entry.parent().path().ends_with(&format!("/{above}"))
        };
        let is_empty = entry.file().map_or(entry.children().next().is_none(), |it| it.size == 0);
        if !is_empty && DATABASES.iter().any(is_database) {
            findings.gap("the package database of another system is not read", &entry.path());
        }
    }
    for (ecosystem, installed) in found {
        findings.graphs.push(graph(ecosystem, &installed, &distribution));
    }
}

fn graph(ecosystem: Ecosystem, installed: &[Installed], distribution: &Distribution) -> Graph {
    let mut graph = Graph::new(ecosystem, "", "");
    let mut providers: HashMap<&str, usize> = HashMap::new();
    for each in installed {
        let at = graph.add(each.package(ecosystem, distribution));
        for name in each.provides.lines() {
            providers.entry(name).or_insert(at);
        }
        providers.insert(&each.name, at);
    }
    for (from, each) in (1..).zip(installed) {
        let needed = each.needs.lines().filter_map(|name| providers.get(name));
        needed.for_each(|&to| graph.link(from, to, false));
    }
    graph
}

impl Installed {
    fn package(&self, ecosystem: Ecosystem, distribution: &Distribution) -> Package {
        let or =
            |stated: &String, own: &String| if stated.is_empty() { own } else { stated }.clone();
        let origin = Origin {
            distribution: distribution.clone(),
            architecture: self.architecture.clone(),
            source_name: or(&self.source.0, &self.name),
            source_version: or(&self.source.1, &self.version),
            upstream: self.upstream.clone(),
        };
        Package {
            origin: Some(Box::new(origin)),
            license: Some(escape::clip(&self.license, 1024).into_owned())
                .filter(|it| !it.is_empty()),
            author: manifest::person(&self.maintainer),
            ..Package::new(ecosystem, &self.name, &self.version, Source::Registry)
        }
    }
}

fn lines(names: impl Iterator<Item: AsRef<str>>) -> String {
    names.fold(String::new(), |all, name| all + name.as_ref() + "\n")
}

/// Whether a reader must stop, before a small database takes a great deal of memory.
fn is_too_many(packages: usize) -> bool {
    limits::PACKAGES.admit(packages as u64).is_err()
}

/// The `N` bytes at a place in a binary database.
fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn big_endian(bytes: &[u8], at: usize) -> Option<usize> {
    field(bytes, at).map(|it| u32::from_be_bytes(it) as usize)
}
