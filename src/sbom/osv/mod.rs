//! Advisories in the OSV format: which packages are looked up, and what was found.

mod advisory;
pub(crate) mod dump;
mod rating;

use std::{cmp::Reverse, collections::BTreeMap, path::PathBuf};

pub(crate) use advisory::Advisory;
use jiff::Timestamp;
use wildmatch::WildMatch;

use super::{
    Bom, Ecosystem, Error, Package, Purl, Source, bom::Entry, cyclonedx::Vulnerability, purl,
};

// Two of the reasons why a package is not looked up. They are read back from saved documents.
pub(super) const NO_SUM: &str = "no sum, so it may be private";
pub(super) const REPACKAGED: &str = "its distribution's advisories apply";

/// The packages to look up, and why the others are not.
#[derive(Debug)]
pub(crate) struct Selection {
    pub(crate) queries: Vec<Query>,
    pub(crate) skipped: BTreeMap<usize, &'static str>,
}

#[derive(Debug)]
pub(crate) struct Query {
    entry: usize,
    ecosystem: Ecosystem,
    /// OSV's name for the ecosystem, or for the distribution's release. `None` where it has none.
    database: Option<String>,
    name: String,
    version: String,
}

impl Selection {
    pub(crate) fn package_count(&self) -> usize {
        self.queries.chunk_by(|a, b| a.entry == b.entry).count()
    }
}

/// Refuses packages that no advisory could name, since they would only look clean.
pub(crate) fn ensure_covered(queries: &[Query]) -> Result<(), Error> {
    queries.iter().find(|query| query.database.is_none()).map_or(Ok(()), |query| {
        Err(Error(format!(
            "OSV's advisories cannot be matched to this image's distribution, so its packages \
             would only look clean; exclude 'pkg:{}/*' from the lookup",
            query.ecosystem.purl_type()
        )))
    })
}

impl Query {
    /// One for each name that an advisory may know the package by.
    fn all_for(entry: usize, package: &Package) -> Vec<Self> {
        let ecosystem = package.ecosystem;
        let (database, releases) = match (&package.origin, package.version.split_once('+')) {
            (Some(origin), _) => (origin.osv_name(package), origin.releases(package)),
            (None, split) => {
                // Python sorts the local build `2.0+cpu` after `2.0`, and so past a range that
                // ends there.
                let release = split.filter(|_| ecosystem == Ecosystem::PyPi).map(|it| it.0);
                let release = (package.name.as_str(), release.unwrap_or(&package.version));
                (ecosystem.osv_name().map(str::to_owned), vec![release])
            }
        };
        let query = |(name, version): (&str, &str)| {
            let (name, version) = (ecosystem.normal_name(name), version.to_owned());
            Self { entry, ecosystem, database: database.clone(), name, version }
        };
        releases.into_iter().map(query).collect()
    }

    /// As OSV's service takes it. Not as a purl, in which it would put a Go module in lower case.
    #[cfg(feature = "cli")]
    pub(crate) fn to_json(&self) -> serde_json::Value {
        let package = serde_json::json!({"ecosystem": self.database, "name": self.name});
        let unprefixed = self.version.strip_prefix('v').filter(|_| self.ecosystem == Ecosystem::Go);
        serde_json::json!({"package": package, "version": unprefixed.unwrap_or(&self.version)})
    }
}

/// An advisory, with the indices of the queries that it affects.
pub(crate) type FoundAdvisory = (Advisory, Vec<usize>);

#[derive(Debug)]
pub(super) struct Lookup {
    pub(super) source: String,
    pub(super) current_at: Timestamp,
    pub(super) selection: Selection,
    pub(super) matches: Vec<Match>,
}

#[derive(Debug)]
pub(super) struct Match {
    pub(super) advisory: Vulnerability,
    /// The entries that it affects, or may.
    pub(super) affected: BTreeMap<usize, Exposure>,
    /// What a distribution's record is about.
    flaws: Vec<String>,
    is_of_distribution: bool,
}

#[derive(Debug)]
pub(super) enum Exposure {
    Affected {
        fixed_in: Option<String>,
    },
    /// The record does not let its version be placed.
    Undecided,
}

impl Bom {
    /// Adds the advisories that apply from OSV's zip dumps, or folders of them, and counts them.
    /// A package whose name or purl matches a glob in `exclude` is left out.
    pub fn look_up_offline(
        &mut self,
        dumps: &[PathBuf],
        exclude: &[String],
    ) -> Result<usize, Error> {
        let selection = self.select_for_lookup(exclude);
        let (advisories, current_at) = dump::look_up(dumps, &selection)?;
        Ok(self.add_lookup(dump::SOURCE.to_owned(), current_at, selection, advisories))
    }

    /// A glob in `exclude` keeps out a package whose name or purl it matches, in any letter case.
    pub(crate) fn select_for_lookup(&self, exclude: &[String]) -> Selection {
        let globs: Vec<WildMatch> =
            exclude.iter().map(|glob| WildMatch::new_case_insensitive(glob)).collect();
        let mut selection = Selection { queries: Vec::new(), skipped: BTreeMap::new() };
        for (at, entry) in self.entries.iter().enumerate() {
            match why_skipped(entry, &globs) {
                Some(_) if !self.is_package(at) => {}
                Some(reason) => _ = selection.skipped.insert(at, reason),
                None => selection.queries.extend(Query::all_for(at, &entry.package)),
            }
        }
        selection
    }

    /// Whether the glob names any entry, as it would in [`Self::select_for_lookup`].
    #[cfg(feature = "cli")]
    pub(crate) fn has_match(&self, glob: &str) -> bool {
        let glob = [WildMatch::new_case_insensitive(glob)];
        self.entries.iter().any(|entry| is_matched(entry, &glob))
    }

    /// Records a finished lookup, and returns how many advisories apply.
    pub(crate) fn add_lookup(
        &mut self,
        source: String,
        current_at: Timestamp,
        selection: Selection,
        mut advisories: Vec<FoundAdvisory>,
    ) -> usize {
        // Two dumps may hold one record at different ages. The newer copy gives the rating.
        advisories.sort_by_key(|(advisory, _)| Reverse(advisory.modified));
        let mut matches: BTreeMap<String, Match> = BTreeMap::new();
        let now = Timestamp::now();
        for (advisory, queries) in advisories.into_iter().filter(|(it, _)| !it.is_withdrawn(now)) {
            let queries = queries.into_iter().map(|at| &selection.queries[at]);
            let queries: Vec<&Query> =
                queries.filter(|it| !advisory.is_mended_by_pro(it)).collect();
            if queries.is_empty() {
                continue;
            }
            let found = matches.entry(advisory.id.clone()).or_insert_with(|| Match {
                advisory: advisory.to_cyclonedx(&queries),
                affected: BTreeMap::new(),
                flaws: advisory.flaws().into_iter().map(str::to_owned).collect(),
                is_of_distribution: queries.iter().all(|it| it.ecosystem.osv_name().is_none()),
            });
            for query in queries {
                found.affected.entry(query.entry).or_insert_with(|| match advisory.covers(query) {
                    None => Exposure::Undecided,
                    Some(_) => Exposure::Affected { fixed_in: advisory.fixed_version(query) },
                });
            }
        }
        let mut matches: Vec<Match> = matches.into_values().collect();
        rating::rate_by_others(&mut matches);
        for Match { advisory, affected, .. } in &matches {
            let undecided = affected.iter().filter(|(_, it)| matches!(it, Exposure::Undecided));
            self.warnings.extend(undecided.map(|(&at, _)| {
                let (id, purl) = (&advisory.id, &self.entries[at].purl);
                format!(
                    "{id} is undecided for {purl}: its range and the version cannot be compared"
                )
            }));
        }
        let count = matches.len();
        self.lookup = Some(Lookup { source, current_at, selection, matches });
        count
    }
}

fn is_matched(Entry { purl, package, .. }: &Entry, globs: &[WildMatch]) -> bool {
    let Package { ecosystem, name, version, .. } = package;
    let mut spellings = vec![name.clone(), format!("{name}@{version}")];
    for purl in [purl.clone(), purl::write(ecosystem.purl_type(), name, "", None)] {
        spellings.extend([Purl(&purl).decoded(), purl]);
    }
    if package.ecosystem == Ecosystem::PyPi {
        spellings.extend(["_", "."].map(|separator| name.replace('-', separator)));
    }
    globs.iter().any(|glob| spellings.iter().any(|spelling| glob.matches(spelling)))
}

fn why_skipped(entry: &Entry, globs: &[WildMatch]) -> Option<&'static str> {
    let package = &entry.package;
    if package.source != Source::Registry {
        Some("not from a registry")
    } else if package.version.is_empty() {
        Some("not pinned to one version")
    } else if package.ecosystem == Ecosystem::Go && !package.is_otherwise_pinned {
        Some(NO_SUM)
    } else if package.is_repackaged {
        Some(REPACKAGED)
    } else if !globs.is_empty() && is_matched(entry, globs) {
        Some("excluded by --osv-exclude")
    } else {
        None
    }
}
