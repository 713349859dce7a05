//! What every reader fills: the packages of one input, and which needs which.

use super::{Ecosystem, Package, Property, Source};

/// The index of the project itself among the packages.
pub(super) const ROOT: usize = 0;

#[derive(Debug, Default)]
pub(super) struct Graph {
    pub(super) packages: Vec<Package>,
    needs: Vec<Vec<usize>>,
    /// Edges that only development follows.
    dev_needs: Vec<(usize, usize)>,
    /// Why packages may be missing.
    pub(super) gaps: Vec<String>,
    /// How a binary was built.
    pub(super) properties: Vec<Property>,
    /// Whether the input tells development packages from the rest.
    pub(super) knows_dev: bool,
}

impl Graph {
    /// The project's name is empty where the input does not state it.
    pub(super) fn new(ecosystem: Ecosystem, name: &str, version: &str) -> Self {
        let mut graph = Self::default();
        graph.add(Package::new(ecosystem, name, version, Source::Workspace));
        graph
    }

    pub(super) fn add(&mut self, package: Package) -> usize {
        self.packages.push(package);
        self.needs.push(Vec::new());
        self.packages.len() - 1
    }

    pub(super) fn link(&mut self, from: usize, to: usize, is_dev: bool) {
        if is_dev { self.dev_needs.push((from, to)) } else { self.needs[from].push(to) }
    }

    /// Marks what only development edges lead to. A workspace member, or a package that nothing
    /// leads to, may be shipped, and so may all that it needs.
    pub(super) fn infer_dev(&mut self) {
        let mut needs = self.all_needs();
        let mut shipped = link_unreachable(&mut needs);
        let is_member = |&at: &usize| self.packages[at].source == Source::Workspace;
        shipped.extend((0..self.packages.len()).filter(is_member).chain([ROOT]));
        let mut reached = vec![false; self.packages.len()];
        reach(&self.needs, shipped, &mut reached);
        for (package, is_shipped) in self.packages.iter_mut().zip(reached) {
            package.is_dev = !is_shipped;
        }
        self.knows_dev = true;
    }

    /// What each package needs, for development too.
    pub(super) fn all_needs(&self) -> Vec<Vec<usize>> {
        let mut needs = self.needs.clone();
        self.dev_needs.iter().for_each(|&(from, to)| needs[from].push(to));
        needs
    }
}

/// Adds edges from the root until it reaches every package, and returns their targets.
pub(super) fn link_unreachable(needs: &mut [Vec<usize>]) -> Vec<usize> {
    let mut is_needed = vec![false; needs.len()];
    needs.iter().flatten().for_each(|&to| is_needed[to] = true);
    let mut reached = vec![false; needs.len()];
    reach(needs, vec![ROOT], &mut reached);
    let mut linked = Vec::new();
    // Those that nothing needs go first; what is left after them lies on a cycle.
    for at in (0..needs.len()).filter(|&at| !is_needed[at]).chain(0..needs.len()) {
        if !reached[at] {
            linked.push(at);
            reach(needs, vec![at], &mut reached);
        }
    }
    needs[ROOT].extend(&linked);
    linked
}

fn reach(needs: &[Vec<usize>], mut pending: Vec<usize>, reached: &mut [bool]) {
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut reached[at], true) {
            pending.extend(&needs[at]);
        }
    }
}
