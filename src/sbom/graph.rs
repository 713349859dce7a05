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
    /// Edges that an install may leave out.
    optional_needs: Vec<(usize, usize)>,
    /// Each member of a workspace, with its folder where the input states that.
    pub(super) members: Vec<(usize, String)>,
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

    pub(super) fn link_optional(&mut self, from: usize, to: usize) {
        self.optional_needs.push((from, to));
    }

    pub(super) fn ecosystem(&self) -> Ecosystem {
        self.packages[ROOT].ecosystem
    }

    /// One member as the project, with all that it leads to. Other members' development
    /// packages are not its own.
    pub(super) fn rooted_at(&self, member: usize) -> Self {
        let own_dev = || self.dev_needs.iter().filter(|(from, _)| *from == member);
        let mut reached = vec![false; self.packages.len()];
        let starts = own_dev().map(|&(_, to)| to).chain([member]).collect();
        reach(&self.shipped_needs(), starts, &mut reached);
        let mut graph = Self { gaps: self.gaps.clone(), ..Self::default() };
        let mut indices = vec![None; self.packages.len()];
        for at in [member].into_iter().chain((0..reached.len()).filter(|&at| at != member)) {
            // A project with no name is only the folder that holds the members.
            if at == member || (reached[at] && !self.packages[at].name.is_empty()) {
                indices[at] = Some(graph.add(self.packages[at].clone()));
            }
        }
        let moved = |&(from, to): &(usize, usize)| indices[from].zip(indices[to]);
        for (from, targets) in self.needs.iter().enumerate() {
            let edges = targets.iter().filter_map(|&to| moved(&(from, to)));
            edges.for_each(|(from, to)| graph.link(from, to, false));
        }
        graph.dev_needs = own_dev().filter_map(moved).collect();
        graph.optional_needs = self.optional_needs.iter().filter_map(moved).collect();
        graph.packages[ROOT].source = Source::Workspace;
        if self.knows_dev {
            graph.mark_scopes(vec![ROOT]);
        }
        graph
    }

    /// Marks what only development edges lead to. A workspace member, or a package that nothing
    /// leads to, may be shipped, and so may all that it needs.
    pub(super) fn infer_dev(&mut self) {
        let mut needs = self.all_needs();
        let mut shipped = link_unreachable(&mut needs);
        let is_member = |&at: &usize| self.packages[at].source == Source::Workspace;
        shipped.extend((0..self.packages.len()).filter(is_member).chain([ROOT]));
        self.mark_scopes(shipped);
    }

    fn mark_scopes(&mut self, starts: Vec<usize>) {
        let [mut required, mut shipped] = [(); 2].map(|()| vec![false; self.packages.len()]);
        reach(&self.needs, starts.clone(), &mut required);
        reach(&self.shipped_needs(), starts, &mut shipped);
        for (at, package) in self.packages.iter_mut().enumerate() {
            package.is_dev = !shipped[at];
            package.is_optional = shipped[at] && !required[at];
        }
        self.knows_dev = true;
    }

    fn shipped_needs(&self) -> Vec<Vec<usize>> {
        let mut needs = self.needs.clone();
        self.optional_needs.iter().for_each(|&(from, to)| needs[from].push(to));
        needs
    }

    /// What each package needs, for development too.
    pub(super) fn all_needs(&self) -> Vec<Vec<usize>> {
        let mut needs = self.shipped_needs();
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
