//! What changed between two bills of materials.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::Serialize;

use super::Options;
use crate::{
    base::words::{self, count},
    sbom::{
        Purl,
        saved::{SavedBom, SavedComponent},
    },
};

/// How a package changed, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum PackageMovement {
    /// The same version with other contents.
    HashChanged,
    /// The same version, whose contents can no longer be checked against the older file.
    HashRemoved,
    Downgraded,
    Upgraded,
    /// To something neither older nor newer, such as another commit, source or set of wheels.
    Changed,
    Added,
    Removed,
}

impl fmt::Display for PackageMovement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&words::variant(self))
    }
}

/// One package that changed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct PackageChange {
    pub change: PackageMovement,
    /// The type of its purl.
    pub ecosystem: String,
    pub name: String,
    /// The version before, unless it was added.
    pub old: Option<String>,
    /// The version after, unless it was removed.
    pub new: Option<String>,
    pub fails: bool,
}

/// What changed between two bills of materials.
#[derive(Clone, Debug, Serialize)]
pub struct BomDrift {
    schema_version: u32,
    /// Whether any change fails.
    pub drifted: bool,
    /// Every change, the gravest first.
    pub packages: Vec<PackageChange>,
    /// What may make the comparison incomplete.
    pub notes: Vec<String>,
}

/// By version. One version may be listed more than once, from several lockfiles or sources.
type Versions<'b> = BTreeMap<&'b str, Vec<&'b SavedComponent>>;

/// A changed hash at the same version fails. With `strict`, any change does.
pub fn compare_boms(old: &SavedBom, new: &SavedBom, Options { strict, .. }: Options) -> BomDrift {
    let mut by_package: BTreeMap<(&str, String), [Versions<'_>; 2]> = BTreeMap::new();
    for (side, bom) in [old, new].into_iter().enumerate() {
        for component in &bom.components {
            let versions = &mut by_package.entry(identity(component)).or_default()[side];
            versions.entry(&component.version).or_default().push(component);
        }
    }
    let mut packages = Vec::new();
    for ((ecosystem, name), [old, new]) in by_package {
        for (change, old, new) in movements(&old, &new) {
            packages.push(PackageChange {
                change,
                ecosystem: ecosystem.to_owned(),
                name: name.clone(),
                old: old.map(str::to_owned),
                new: new.map(str::to_owned),
                fails: strict || change == PackageMovement::HashChanged,
            });
        }
    }
    packages.extend(project_change(old, new, strict));
    packages.sort_by_key(|package| package.change);
    let note = |(which, bom): (&str, &SavedBom)| {
        Some(format!("The {which} BOM may be incomplete: {}.", bom.incomplete.as_ref()?))
    };
    BomDrift {
        schema_version: super::SCHEMA_VERSION,
        drifted: packages.iter().any(|package| package.fails),
        packages,
        notes: [("older", old), ("newer", new)].into_iter().filter_map(note).collect(),
    }
}

/// A change to the BOM's own project. Builds are seldom reproducible, so only `strict` fails it.
fn project_change(old: &SavedBom, new: &SavedBom, strict: bool) -> Option<PackageChange> {
    let is_of_package = old.is_of_package && new.is_of_package;
    let (old, new) = old.project.as_ref().zip(new.project.as_ref())?;
    let (ecosystem, name) = identity(new);
    (old.purl != new.purl || new.hash_differs_from(old)).then(|| PackageChange {
        change: if identity(old).1 == name { between(old, new) } else { PackageMovement::Changed },
        ecosystem: ecosystem.to_owned(),
        name,
        old: Some(old.version.clone()),
        new: Some(new.version.clone()),
        // A registry never serves two archives as one release.
        fails: strict || (is_of_package && old.purl == new.purl),
    })
}

fn identity(component: &SavedComponent) -> (&str, String) {
    let kind = Purl(&component.purl).kind();
    let name = component.ecosystem().map(|ecosystem| ecosystem.normal_name(&component.name));
    (kind, name.unwrap_or_else(|| component.name.clone()))
}

fn movements<'b>(
    old: &Versions<'b>,
    new: &Versions<'b>,
) -> Vec<(PackageMovement, Option<&'b str>, Option<&'b str>)> {
    let mut movements = Vec::new();
    for (version, after) in new {
        let change = old.get(version).and_then(|before| at_same_version(before, after));
        movements.extend(change.map(|change| (change, Some(*version), Some(*version))));
    }
    // Pair removed versions with added ones, newest first.
    let (mut gone, mut come) = (only_in(old, new), only_in(new, old));
    loop {
        let (before, after) = (gone.pop(), come.pop());
        let change = match (before, after) {
            (None, None) => return movements,
            (None, Some(_)) => PackageMovement::Added,
            (Some(_), None) => PackageMovement::Removed,
            (Some(before), Some(after)) => between(before, after),
        };
        let version = |component: &'b SavedComponent| component.version.as_str();
        movements.push((change, before.map(version), after.map(version)));
    }
}

fn between(before: &SavedComponent, after: &SavedComponent) -> PackageMovement {
    match order(before, after) {
        Some(Ordering::Less) => PackageMovement::Upgraded,
        Some(Ordering::Greater) => PackageMovement::Downgraded,
        _ => PackageMovement::Changed,
    }
}

fn at_same_version(
    before: &[&SavedComponent],
    after: &[&SavedComponent],
) -> Option<PackageMovement> {
    // A distribution's next release keeps many a package as it was.
    fn purls<'b>(side: &[&'b SavedComponent]) -> BTreeSet<Vec<&'b str>> {
        side.iter().map(|it| Purl(&it.purl).without_distro()).collect()
    }
    let source_change = (purls(before) != purls(after)).then_some(PackageMovement::Changed);
    let artifact_change = artifact_change(before, after);
    // A hash that moved into the list of per-file hashes was not removed.
    let is_kept = after.iter().any(|it| !it.artifact_hashes.is_empty());
    let hash_change =
        hash_change(before, after).filter(|it| !(is_kept && *it == PackageMovement::HashRemoved));
    [hash_change, artifact_change, source_change].into_iter().flatten().min()
}

/// Compares per-file hashes. A release may gain a Python wheel, but must not replace them all.
fn artifact_change(
    before: &[&SavedComponent],
    after: &[&SavedComponent],
) -> Option<PackageMovement> {
    let [old_wheels, new_wheels] = [before, after]
        .map(|side| side.iter().flat_map(|it| it.artifact_hashes.clone()).collect::<BTreeSet<_>>());
    let [old, new] = [(before, &old_wheels), (after, &new_wheels)].map(|(side, wheels)| {
        let own = side.iter().flat_map(|it| &it.hashes);
        let own = own.map(|hash| format!("{}:{}", hash.alg, hash.content).to_ascii_lowercase());
        own.chain(wheels.iter().cloned()).collect::<BTreeSet<_>>()
    });
    let has_wheels = [&old_wheels, &new_wheels].map(|wheels| !wheels.is_empty());
    if has_wheels == [false, false] || old.is_empty() || old == new {
        None
    } else if new.is_empty() {
        Some(PackageMovement::HashRemoved)
    } else if old.is_disjoint(&new)
        || (has_wheels == [true, true] && old_wheels.is_disjoint(&new_wheels))
    {
        Some(PackageMovement::HashChanged)
    } else {
        Some(PackageMovement::Changed)
    }
}

fn hash_change(before: &[&SavedComponent], after: &[&SavedComponent]) -> Option<PackageMovement> {
    let hashed = || before.iter().filter(|old| !old.hashes.is_empty());
    let shares_a_hash = |new: &SavedComponent, old: &SavedComponent| {
        !new.hash_differs_from(old) && new.hashes.iter().any(|hash| old.hashes.contains(hash))
    };
    let unmatched = after.iter().filter(|new| !hashed().any(|old| shares_a_hash(new, old)));
    unmatched
        .filter_map(|new| match hashed().any(|old| new.hash_differs_from(old)) {
            true => Some(PackageMovement::HashChanged),
            false => (hashed().count() == before.len()).then_some(PackageMovement::HashRemoved),
        })
        .min()
}

fn order(a: &SavedComponent, b: &SavedComponent) -> Option<Ordering> {
    a.ecosystem()?.compare(&a.version, &b.version)
}

/// The versions that `others` lacks: any that cannot be ordered, then the rest, oldest first.
fn only_in<'b>(these: &Versions<'b>, others: &Versions<'b>) -> Vec<&'b SavedComponent> {
    let only = these.iter().filter(|(version, _)| !others.contains_key(*version));
    let (mut ordered, mut unordered): (Vec<&SavedComponent>, Vec<&SavedComponent>) =
        only.map(|(_, listed)| listed[0]).partition(|one| order(one, one).is_some());
    ordered.sort_by(|a, b| order(a, b).unwrap_or(Ordering::Equal));
    unordered.append(&mut ordered);
    unordered
}

impl BomDrift {
    /// The changes, counted in one line.
    pub fn summary(&self) -> String {
        let parts: Vec<String> = (self.packages.chunk_by(|a, b| a.change == b.change))
            .map(|group| match group[0].change {
                PackageMovement::HashChanged => {
                    format!("{} with a changed hash", count(group.len(), "package"))
                }
                PackageMovement::HashRemoved => {
                    format!("{} without the hash", count(group.len(), "package"))
                }
                change => format!("{} {change}", group.len()),
            })
            .collect();
        if parts.is_empty() { "nothing changed".to_owned() } else { parts.join(", ") }
    }
}
