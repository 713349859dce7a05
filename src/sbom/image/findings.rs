//! What the readers of an image have found so far.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io,
};

use super::{layer::FileId, limits, tree::Entry};
use crate::{
    base::{escape, words},
    sbom::{Ecosystem, Graph, Package, Property},
};

const EXAMPLES: usize = 3;

/// The kind of listed package that a file came with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    /// One that the distribution built, and mends without changing the versions inside it.
    Distribution,
    /// Any other in the system's database.
    System,
    Npm,
    Python,
}

#[derive(Default)]
pub(super) struct Findings {
    /// Their roots have no name, and stand for the image.
    pub(super) graphs: Vec<Graph>,
    pub(super) unknowns: BTreeSet<&'static str>,
    /// Each reason why packages may be missing, with where it applies.
    gaps: BTreeMap<&'static str, BTreeSet<String>>,
    owners: HashMap<FileId, Owner>,
    /// How many dependencies the manifests have declared.
    needs: u64,
}

impl Findings {
    pub(super) fn gap(&mut self, reason: &'static str, place: &str) {
        self.gaps.entry(reason).or_default().insert(escape::excerpt(place, 200));
    }

    pub(super) fn own(&mut self, entry: Entry<'_>, owner: Owner) {
        if let Some(file) = entry.file() {
            self.owners.entry(file.id).or_insert(owner);
        }
    }

    pub(super) fn owner(&self, entry: Entry<'_>) -> Option<Owner> {
        self.owners.get(&entry.file()?.id).copied()
    }

    pub(super) fn is_from_system(&self, entry: Entry<'_>) -> bool {
        matches!(self.owner(entry), Some(Owner::Distribution | Owner::System))
    }

    /// Counts dependencies that a reader is about to hold. Past the limit, it must hold no more.
    pub(super) fn has_room_for(&mut self, needs: usize) -> bool {
        self.needs += needs as u64;
        limits::NEEDS.admit(self.needs).is_ok()
    }

    /// Notes where a package lies, and what follows from the file that describes it.
    pub(super) fn place(&self, package: &mut Package, at: Entry<'_>, described_by: Entry<'_>) {
        package.properties.push(Property::new("mcpvouch:path", at.path()));
        package.is_repackaged = matches!(package.ecosystem, Ecosystem::Npm | Ecosystem::PyPi)
            && self.owner(described_by) == Some(Owner::Distribution);
    }

    pub(super) fn admit(&self) -> io::Result<()> {
        limits::NEEDS.admit(self.needs)?;
        limits::PACKAGES.admit(self.graphs.iter().map(|it| it.packages.len() as u64 - 1).sum())
    }

    /// The graphs, after the image's own, and what they leave unstated.
    pub(super) fn below(self, mut image: Graph) -> (Vec<Graph>, BTreeSet<&'static str>) {
        let gap = |(reason, places): (&&str, &BTreeSet<String>)| {
            format!("{reason}: {}", words::first_of(places.iter(), EXAMPLES))
        };
        image.gaps = self.gaps.iter().map(gap).collect();
        ([image].into_iter().chain(self.graphs).collect(), self.unknowns)
    }
}
