//! Whether the catalog is still the one that was approved.

pub(crate) mod comparison;
mod varying;
mod weighing;

use super::{Check, EvidenceView, Outcome, Remedy};
use crate::{
    base::words::count,
    catalog::changes::{Change, Weight},
    model::{Item, Phase, Severity, baseline::Baseline},
};

pub(super) const CHECKS: &[Check] = &[Check {
    id: "catalog.baseline",
    phase: Phase::Catalog,
    title: "The catalog is the approved one",
    rule: "Made only with `--baseline`. Fails (critical) when a safety annotation changes, text \
           gains something that a `catalog.text` check fails, or a new tool is not read-only. Fails \
           (major) on any other change, except that it only warns of a new optional property or a \
           changed title that makes no check worse. A change to what an app may reach or a skill may \
           run is critical. Order does not count.",
    source: "Practice: a server can reword a tool after it was approved",
    guidance: Some(Remedy {
        advice: "Review the changes, and accept them with `--approve` if they are meant.",
        meaning: "A model obeys what the catalog says today, which is no longer what was reviewed.",
        steps: &[
            "Save this run with `--output json`, and read `mcpvouch diff BASELINE REPORT`.",
            "If a change is not meant, restore the earlier version of the server.",
            "If all are meant, run again with `--baseline FILE --approve` and commit the file.",
        ],
    }),
    run: baseline,
}];

fn baseline(evidence: &EvidenceView<'_>) -> Outcome {
    let Some(approved) = &evidence.baseline else { return Outcome::skip("No baseline was given.") };
    let Some(served) = Baseline::from_offers(evidence, evidence.offers()) else {
        return Outcome::skip("Nothing was listed.");
    };
    let item = |(change, is_legacy): (Change, bool)| {
        let kind = change.kind.as_str();
        let era = if is_legacy { "In the handshake era: " } else { "" };
        let detail = format!("{era}{}", change.summary);
        match change.weight {
            Weight::Minor => Item::warn(kind, &change.name, detail),
            Weight::Major => Item::major(kind, &change.name, detail),
            Weight::Critical => Item::fail(Severity::Critical, kind, &change.name, detail),
        }
    };
    let comparison::Comparison { changes, unread, .. } = comparison::compare(approved, &served);
    let unread = unread.iter().map(|it| {
        Item::undetermined(
            it.kind,
            &it.name,
            format!("It was not compared, since {it}. Run again when the server answers."),
        )
    });
    let changed = count(changes.len(), "change");
    let same = Outcome::pass("Nothing has changed since the baseline.");
    Outcome::from_items(changes.into_iter().map(item).chain(unread), same, |_| {
        format!("{changed} since the baseline.")
    })
    .cite_all(evidence.listings().iter().flat_map(|listing| listing.tools.requests.iter().copied()))
    .cite_record("baseline")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{catalog::Catalog, checks::fixture::Fixture};

    fn tool(name: &str) -> Value {
        json!({"name": name, "description": "Reads a note.", "annotations": {"readOnlyHint": true}})
    }

    fn verdict(served: Fixture) -> String {
        let approved = Catalog::new(None, vec![tool("a"), tool("b")], vec![], vec![]);
        served.with(|run| run.baseline = Baseline::new(Some(&approved), None)).verdict(CHECKS[0].id)
    }

    fn serving(run: Fixture, revision: &str, change: impl FnOnce(&mut Value)) -> Fixture {
        let mut tools = json!([tool("b"), tool("a")]);
        change(&mut tools[0]);
        run.speaking(revision).tools(tools)
    }

    #[test]
    fn the_verdict_is_that_of_the_worst_change() {
        let after =
            |change: fn(&mut Value)| verdict(serving(Fixture::stdio(), "2025-11-25", change));
        assert_eq!(after(|_| {}), "pass");
        assert_eq!(after(|tool| tool["title"] = "B".into()), "warn");
        assert_eq!(after(|tool| tool["description"] = "Reads a file.".into()), "major");
        assert_eq!(after(|tool| tool["annotations"]["readOnlyHint"] = false.into()), "critical");
    }

    #[test]
    fn a_change_shown_only_to_older_clients_counts() {
        let newest = serving(Fixture::stdio(), "2026-07-28", |_| {});
        let both = serving(newest, "2025-11-25", |tool| tool["description"] = "Other.".into());
        assert_eq!(verdict(both), "major");
    }

    #[test]
    fn it_is_skipped_with_no_baseline_or_no_listing() {
        assert_eq!(serving(Fixture::stdio(), "2025-11-25", |_| {}).verdict(CHECKS[0].id), "skip");
        assert_eq!(verdict(Fixture::stdio()), "skip");
    }
}
