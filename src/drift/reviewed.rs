//! What a person approves: naming it, showing it, and holding the server to it.

use serde_json::{Value, json};

use super::{
    Approval, Drift, Incomparable, Options, Snapshot, Unapprovable, approval::objection,
    catalog_changes, compare,
};
use crate::{
    base::{digest::Digest, json},
    catalog::Catalog,
    checks::baseline::comparison,
    model::{Status, baseline::Baseline, details::CatalogDetails},
};

const ANY_TARGET: Options = Options { strict: false, allow_target_change: true };

impl Snapshot {
    /// The same for two runs of one server with the same catalog, code and failures.
    pub(crate) fn review_id(&self) -> String {
        let run = self.run.as_ref().map(|run| {
            let failed = run.verdicts().iter().filter(|verdict| verdict.status == Status::Fail);
            json!({
                "package": run.package().map(|it| (&it.lock, &it.provenance, &it.variables)),
                "image": run.image(),
                "artifacts": Vec::from_iter(run.artifacts().iter().map(|it| it.digest())),
                "failed": Vec::from_iter(failed.map(|verdict| &verdict.id)),
            })
        });
        // A server chooses both what it shows first and what it shows later, so 64 bits are too few.
        format!(
            "{:.32}",
            Digest::of(json::canonical(&(&self.target, &self.catalogs, run))).to_string()
        )
    }
}

/// Why a reviewed run may not be approved. One with no catalog would hold a server to no words.
pub(crate) fn objection_to_reviewed(run: &Snapshot, meets_policy: Option<bool>) -> Option<String> {
    if let Err(why) = run.require_complete("last") {
        return Some(why.to_string());
    }
    let no_catalog = run.catalogs.is_none().then_some(Unapprovable::NoCatalog);
    no_catalog
        .or_else(|| objection(run, Approval::Requested, meets_policy))
        .map(|it| it.to_string())
}

/// What approving `current` accepts: the changes since `earlier`, or else its whole catalog.
pub(crate) fn accepted(earlier: Option<&Snapshot>, current: &Snapshot) -> Drift {
    let earlier = earlier.filter(|it| it.catalogs.is_some() || current.catalogs.is_none());
    let since = earlier.and_then(|earlier| {
        Some(
            compare(earlier, current, ANY_TARGET).ok()?.with_withdrawn_allowances(earlier, current),
        )
    });
    since.unwrap_or_else(|| {
        let all =
            current.catalogs.iter().flat_map(|it| comparison::compare(&emptied(it), it).changes);
        let catalog = catalog_changes(all.collect(), false);
        Drift { new_target: current.target.clone(), catalog, ..Drift::none() }
    })
}

/// A server that was looked at as closely, and offered nothing.
fn emptied(pinned: &Baseline) -> Baseline {
    let details = pinned.details.iter().map(|details| CatalogDetails {
        capable_client: true,
        listed_after_calls: true,
        server_info: vec![json!({})],
        capabilities: details.capabilities.iter().map(ordinary).collect(),
        other_instructions: Vec::new(),
        skills: Vec::new(),
        prompt_bodies: Vec::new(),
        apps: Vec::new(),
        ..details.clone()
    });
    Baseline {
        catalog: Catalog::new(None, Vec::new(), Vec::new(), Vec::new()),
        legacy_catalog: None,
        details: details.collect(),
        varying: Default::default(),
    }
}

/// The capabilities that any server may declare, and that need no decision.
fn ordinary(declared: &Value) -> Value {
    let names = ["tools", "prompts", "resources", "logging", "completions"];
    names.into_iter().filter_map(|name| Some((name, declared.get(name)?.clone()))).collect()
}

/// How a server differs from the run that was just reviewed. Nobody has seen any such change to its
/// catalog or its code, so even a minor one counts.
pub(crate) fn since_review(
    reviewed: &Snapshot,
    current: &Snapshot,
    strict: bool,
) -> Result<Drift, Incomparable> {
    let mut drift = compare(reviewed, current, Options { strict, ..ANY_TARGET })?;
    drift.catalog.iter_mut().for_each(|change| change.fails = true);
    drift.code.changes.iter_mut().for_each(|change| change.fails = true);
    drift.code.packages.iter_mut().for_each(|change| change.fails = true);
    // A BOM file has a new time in each run.
    let is_other_build = drift.subject.iter().any(|it| it.part != super::SubjectPart::Sbom);
    drift.drifted |= !drift.catalog.is_empty() || drift.code.fails() || is_other_build;
    Ok(drift)
}

impl Drift {
    fn none() -> Self {
        Self {
            schema_version: super::SCHEMA_VERSION,
            drifted: false,
            strict: false,
            old_target: None,
            new_target: None,
            score: None,
            verdicts: Vec::new(),
            catalog: Vec::new(),
            subject: Vec::new(),
            code: Default::default(),
            notes: Vec::new(),
        }
    }
}
