//! OpenVEX statements, and which advisories they excuse.

mod document;
mod product;

use std::{collections::HashMap, sync::Arc};

pub(super) use document::Document;
pub use document::InvalidVex;
use document::{Component, Justification, Statement, VexStatus};
use jiff::Timestamp;
use product::Software;
use serde::Serialize;

use super::evaluate::CLOCK_SKEW;
use crate::{
    base::digest::Digest,
    sbom::{SavedBom, saved::SavedVulnerability},
};

/// From the least to the most that a statement did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum VexState {
    Unused,
    /// It would excuse, but is dated in the future, where no correction could overtake it.
    Postdated,
    /// A newer statement decides.
    Superseded,
    /// It decides, and does not excuse.
    Upheld,
    Applied,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct VexResult {
    pub(crate) state: VexState,
    pub(crate) vulnerability: String,
    pub(crate) products: Vec<String>,
    pub(crate) subcomponents: Vec<String>,
    pub(crate) status: VexStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) justification: Option<Justification>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) impact_statement: Option<String>,
    pub(crate) author: String,
    pub(crate) timestamp: Timestamp,
    pub(crate) file: String,
}

struct Entry<'d> {
    document: &'d Document,
    statement: &'d Statement,
    time: Timestamp,
    state: VexState,
}

/// The statements of some documents at one moment, and what each has done.
pub(super) struct Vex<'d> {
    entries: Vec<Entry<'d>>,
    /// Those in force, by each name of their vulnerability in lower case.
    by_name: HashMap<String, Vec<usize>>,
    /// The digest of the image or file that the BOM describes, where that is known.
    digests: Vec<Digest>,
}

impl<'d> Vex<'d> {
    pub(super) fn new(
        documents: &'d [Arc<Document>],
        digests: Vec<Digest>,
        now: Timestamp,
    ) -> Self {
        let mut vex = Self { entries: Vec::new(), by_name: HashMap::new(), digests };
        for document in documents {
            for statement in &document.statements {
                let stated = statement.timestamp.unwrap_or(document.timestamp);
                // An edit may have been what withdrew an excuse, but a new wording renews none.
                let edited = statement.last_updated.filter(|_| !statement.excuses());
                let time = edited.map_or(stated, |edited| edited.max(stated));
                let is_postdated = statement.excuses() && time.duration_since(now) > CLOCK_SKEW;
                let names = statement.vulnerability.aliases.iter();
                for name in names.chain([&statement.vulnerability.name]).filter(|_| !is_postdated) {
                    let named = vex.by_name.entry(name.trim().to_lowercase()).or_default();
                    named.push(vex.entries.len());
                }
                let state = if is_postdated { VexState::Postdated } else { VexState::Unused };
                vex.entries.push(Entry { document, statement, time, state });
            }
        }
        vex
    }

    /// The purls of the affected packages that no statement excuses.
    pub(super) fn still_affected<'b>(
        &mut self,
        advisory: &'b SavedVulnerability,
        bom: &SavedBom,
    ) -> Vec<&'b str> {
        let names = advisory.aliases.iter().chain([&advisory.id]);
        let about_it = names.filter_map(|name| self.by_name.get(&name.to_lowercase()));
        let mut about_it = Vec::from_iter(about_it.flatten().copied());
        about_it.sort_unstable();
        about_it.dedup();
        let affected = advisory.affects.iter().map(String::as_str);
        affected.filter(|purl| about_it.is_empty() || !self.excuses(&about_it, purl, bom)).collect()
    }

    /// The newest statement about the package decides, and in a tie one that does not excuse.
    fn excuses(&mut self, candidates: &[usize], purl: &str, bom: &SavedBom) -> bool {
        let listed = bom.components.iter().chain(&bom.project).find(|it| it.purl == purl);
        let program = Software::new(bom.project.as_ref(), &self.digests);
        let package = Software::new(listed, &[]);
        let is_about = |at: &usize| self.entries[*at].statement.is_about(&program, &package);
        let about = Vec::from_iter(candidates.iter().copied().filter(is_about));
        let rank = |at: &usize| (self.entries[*at].time, !self.entries[*at].statement.excuses());
        let Some(newest) = about.iter().copied().max_by_key(rank) else { return false };
        let excuses = self.entries[newest].statement.excuses();
        for at in about {
            let state = match (at == newest, excuses) {
                (false, _) => VexState::Superseded,
                (true, false) => VexState::Upheld,
                (true, true) => VexState::Applied,
            };
            self.entries[at].state = self.entries[at].state.max(state);
        }
        excuses
    }

    pub(super) fn into_results(self) -> Vec<VexResult> {
        let label = |component: &Component| component.label().map(str::to_owned);
        let result = |Entry { document, statement, time, state }: Entry<'_>| VexResult {
            state,
            vulnerability: statement.vulnerability.name.clone(),
            products: statement.products.iter().filter_map(label).collect(),
            subcomponents: (statement.products.iter().flat_map(|it| &it.subcomponents))
                .filter_map(label)
                .collect(),
            status: statement.status,
            justification: statement.justification,
            impact_statement: statement.impact_statement.clone(),
            author: document.author.clone(),
            timestamp: time,
            file: document.file.clone(),
        };
        self.entries.into_iter().map(result).collect()
    }
}
