//! Whether a statement is consistent with itself. spec/README.md states the same rules in prose.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    AttestedScore, CheckVerdict, NotBelieved, Statement, Subject, inventory, passmcp,
    statement::{Document, PREDICATE_TYPE, Predicate, STATEMENT_TYPE, SUBJECT_KIND},
};
use crate::{
    base::{digest::Digest, escape, files, json, limits, shaped, words},
    checks::rubric,
    model::{Counts, Phase, Status, Target, Transport, target::descriptor_digest},
};

macro_rules! require {
    ($holds:expr, $($otherwise:tt)+) => {
        if !$holds {
            return Err(NotBelieved::inconsistent(format_args!($($otherwise)+)));
        }
    };
}

/// The JSON of a file, with no repeated key.
pub(crate) fn parse_json(bytes: &[u8]) -> Result<Value, NotBelieved> {
    if bytes.len() > limits::DOCUMENT_BYTES {
        let limit = words::size(limits::DOCUMENT_BYTES);
        return Err(NotBelieved::malformed(format!("it is larger than the limit of {limit}")));
    }
    let text = files::text(bytes).map_err(NotBelieved::malformed)?;
    if text.trim().is_empty() {
        return Err(NotBelieved::malformed("it is empty; did the step that writes it fail?"));
    }
    json::parse_strict(&text)
        .map_err(|error| NotBelieved::malformed(format!("it is not valid JSON: {error}")))
}

/// Requires an in-toto statement of any predicate. SLSA provenance often still uses v0.1.
pub(super) fn require_in_toto(document: &Value) -> Result<(), NotBelieved> {
    let kind = document["_type"].as_str().unwrap_or_default();
    if ![STATEMENT_TYPE, "https://in-toto.io/Statement/v0.1"].contains(&kind) {
        let why = format!("its _type is {}, which is no in-toto statement's", escape::quote(kind));
        return Err(NotBelieved::malformed(why));
    }
    match document["predicateType"].as_str() {
        None | Some("") => Err(NotBelieved::malformed("its statement has no predicateType")),
        Some(_) => Ok(()),
    }
}

/// The statement that a document holds, if every rule is met.
pub(crate) fn read(document: Value) -> Result<Statement, NotBelieved> {
    read_beside(document, &[])
}

/// Also takes what `cosign attest` makes of our predicate: a statement of its own, whose only
/// subject is this image. The other subjects follow from the predicate, so nothing is lost.
pub(super) fn read_beside(mut document: Value, image: &[Digest]) -> Result<Statement, NotBelieved> {
    let is_image =
        |it: &Value| image.iter().any(|digest| it["digest"]["sha256"] == digest.to_string());
    let is_cosigns = document["predicateType"] == PREDICATE_TYPE
        && matches!(document["subject"].as_array().map(Vec::as_slice), Some([only]) if is_image(only));
    if is_cosigns {
        require_in_toto(&document)?;
        document["_type"] = STATEMENT_TYPE.into();
    }
    if document["_type"] != STATEMENT_TYPE {
        return Err(NotBelieved::malformed(describe_other_document(&document)));
    }
    // serde reads a tagged enum from an array too, whatever shape is asked for.
    if document["predicate"]["package"]["provenance"].is_array() {
        return Err(NotBelieved::malformed("an array stands where its provenance is due"));
    }
    let unreadable = |error| NotBelieved::malformed(format!("the statement is malformed: {error}"));
    let mut statement = match document["predicateType"].as_str().unwrap_or_default() {
        PREDICATE_TYPE => Statement(shaped::from_value(document).map_err(unreadable)?),
        passmcp::PREDICATE_TYPE => passmcp::read(document).map_err(unreadable)?,
        other => {
            return Err(NotBelieved::malformed(format!(
                "its predicateType is {}, and this version reads {PREDICATE_TYPE} and passmcp's; upgrade mcpvouch, or use `verify-artifact` for other attestations",
                escape::quote(other)
            )));
        }
    };
    if is_cosigns {
        statement.restore_subjects();
    }
    require!(statement.target().transport != Transport::File, "its target is not a server");
    validate(&statement)?;
    if !statement.is_ours() {
        passmcp::keep_worst_of_repeats(&mut statement.0.predicate.verdicts);
    }
    Ok(statement)
}

fn describe_other_document(document: &Value) -> String {
    if let Some(other) = document["_type"].as_str() {
        format!("its _type is {}, and this version reads {STATEMENT_TYPE}", escape::quote(other))
    } else if document.get("findings").is_some() {
        "it is a report, not a statement; `mcpvouch attest` makes a statement of it".to_owned()
    } else if document.get("verificationMaterial").is_some() {
        "it is a Sigstore bundle, where a bare statement is needed".to_owned()
    } else if document.get("payloadType").is_some() || document.get("base64Signature").is_some() {
        "it is in one of cosign's older formats; sign it again, in the new bundle format".to_owned()
    } else {
        "it is neither an in-toto statement nor a Sigstore bundle; `mcpvouch attest` and `mcpvouch sign` write those".to_owned()
    }
}

pub(super) fn validate(statement: &Statement) -> Result<(), NotBelieved> {
    let predicate = &statement.0.predicate;
    subject_is_the_target(&statement.0)?;
    require!(
        !statement.bound_artifacts().iter().any(Subject::is_observed),
        "it calls an artifact observed that is neither its package nor its image"
    );
    versions_are_stated(predicate)?;
    counts_recompute(predicate)?;
    if statement.is_ours() {
        verdicts_are_well_formed(predicate)?;
        inventory_is_whole(predicate)?;
        score_recomputes(predicate)?;
        require!(
            predicate
                .tool_coverage
                .is_none_or(|it| it.worked <= it.called && it.called <= it.listed),
            "its toolCoverage has more tools working than called, or called than listed"
        );
        catalogs_recompute(statement)?;
        package_is_the_target(statement)?;
        image_is_the_target(statement)?;
    } else if let Some(AttestedScore { total, .. }) = &predicate.score {
        require!((0.0..=100.0).contains(total), "its score is {total}, outside 0 to 100");
    }
    Ok(())
}

fn subject_is_the_target(document: &Document) -> Result<(), NotBelieved> {
    let Predicate { subject_kind, target, .. } = &document.predicate;
    require!(subject_kind == SUBJECT_KIND, "its subjectKind is not {SUBJECT_KIND}");
    require!(!target.endpoint.is_empty(), "its target has no endpoint");
    let Some(subject) = document.subject.first() else {
        return Err(NotBelieved::inconsistent("it has no subject"));
    };
    require!(
        subject.name == target.endpoint,
        "its subject is {}, but its target is {}",
        escape::quote(&subject.name),
        escape::quote(&target.endpoint)
    );
    require!(
        subject.digest() == descriptor_digest(&target.transport.to_string(), &target.endpoint),
        "its subject's digest is not that of its target"
    );
    Ok(())
}

fn package_is_the_target(statement: &Statement) -> Result<(), NotBelieved> {
    let Some(package) = statement.package() else { return Ok(()) };
    package.validate().map_err(NotBelieved::inconsistent)?;
    let spec = package.lock.spec();
    require!(
        statement.target_id() == (&Target::package(&spec)).into(),
        "its target is not its package, {spec}"
    );
    require!(statement.names_its_code(), "its subjects are not the archives of its package");
    Ok(())
}

fn image_is_the_target(statement: &Statement) -> Result<(), NotBelieved> {
    let Some(image) = statement.image() else { return Ok(()) };
    image.repository().map_err(|why| NotBelieved::inconsistent(format!("its image is {why}")))?;
    require!(image.platform.is_well_formed(), "its image's platform is no platform");
    require!(
        statement.target_id() == (&Target::image(image)).into(),
        "its target is not its image"
    );
    require!(statement.names_its_code(), "its subjects are not its image and that image's index");
    Ok(())
}

fn versions_are_stated(predicate: &Predicate) -> Result<(), NotBelieved> {
    let Predicate { judged_against: basis, instrument, .. } = predicate;
    for (member, value) in [
        ("judgedAgainst.specRevision", &basis.spec_revision),
        ("judgedAgainst.rubric", &basis.rubric),
        ("judgedAgainst.checkInventory", &basis.check_inventory),
        ("instrument.name", &instrument.name),
        ("instrument.version", &instrument.version),
    ] {
        require!(!value.trim().is_empty(), "it does not state {member}");
    }
    Ok(())
}

fn counts_recompute(predicate: &Predicate) -> Result<(), NotBelieved> {
    let counted: Counts = predicate.verdicts.iter().map(|verdict| verdict.status).collect();
    let shown = |Counts { pass, warn, fail, skip, info }| {
        format!("{pass} pass, {warn} warn, {fail} fail, {skip} skip, {info} info")
    };
    require!(
        counted == predicate.counts,
        "its counts say {}, but its verdicts give {}",
        shown(predicate.counts),
        shown(counted)
    );
    require!(
        !predicate.verdicts.is_empty() || predicate.blocked.is_some(),
        "it holds no verdict, and does not say what blocked the run"
    );
    Ok(())
}

fn verdicts_are_well_formed(predicate: &Predicate) -> Result<(), NotBelieved> {
    let Some(plan) = &predicate.plan else {
        return Err(NotBelieved::inconsistent("it has no plan"));
    };
    let mut seen = HashSet::new();
    for CheckVerdict { id, phase, status, severity, items, undetermined, .. } in &predicate.verdicts
    {
        require!(seen.insert(id), "it has two verdicts for {id}");
        require!(
            !(*undetermined && matches!(status, Status::Pass | Status::Info)),
            "{id} is undetermined, and so cannot be a {status}"
        );
        require!(
            *undetermined || items.iter().all(|item| !item.undetermined),
            "{id} has an undetermined item, and is not undetermined itself"
        );
        require!(
            plan.includes(*phase) || *status == Status::Skip,
            "{id} has a verdict, but its plan left the {phase} phase out"
        );
        let ranks = items.iter().map(|item| (item.status, item.severity));
        for (rank_status, rank_severity) in ranks.chain([(*status, *severity)]) {
            require!(
                rank_status.is_problem() == rank_severity.is_some(),
                "in {id}, a severity must stand on each warning and failure, and nowhere else"
            );
            require!(
                !rank_status.is_problem() || (rank_status, rank_severity) <= (*status, *severity),
                "the verdict of {id} is milder than one of its items"
            );
        }
    }
    Ok(())
}

/// Requires a verdict for every check, in its own phase, so that no failure is hidden or moved.
fn inventory_is_whole(predicate: &Predicate) -> Result<(), NotBelieved> {
    let version = &predicate.judged_against.check_inventory;
    let mut unjudged =
        inventory::find(version).map(|it| it.phases_by_check()).ok_or_else(|| {
            NotBelieved::malformed(format!(
                "it claims check inventory {}, which this version does not know; upgrade mcpvouch",
                escape::quote(version)
            ))
        })?;
    for CheckVerdict { id, phase, .. } in &predicate.verdicts {
        let due = unjudged.remove(id.as_str()).ok_or_else(|| {
            NotBelieved::inconsistent(format!("check inventory {version} has no check {id}"))
        })?;
        require!(due == *phase, "{id} belongs to the {due} phase, not {phase}");
    }
    require!(unjudged.is_empty(), "it has no verdict for {}", words::first_of(unjudged.keys(), 5));
    Ok(())
}

fn score_recomputes(predicate: &Predicate) -> Result<(), NotBelieved> {
    let version = &predicate.judged_against.rubric;
    let rubric = rubric::find(version).ok_or_else(|| {
        NotBelieved::malformed(format!(
            "it was scored under rubric {}, which this version does not know; upgrade mcpvouch",
            escape::quote(version)
        ))
    })?;
    let scored: Vec<rubric::Scored<'_>> =
        predicate
            .verdicts
            .iter()
            .map(|&CheckVerdict { ref id, phase, status, severity, undetermined, .. }| {
                rubric::Scored { undetermined, id, phase, status, severity }
            })
            .collect();
    let due = rubric.score(&scored).filter(|_| predicate.blocked.is_none());
    let due = due.as_ref().map(AttestedScore::new);
    let total = |score: &Option<AttestedScore>| {
        score.as_ref().map_or("none".to_owned(), |score| score.total.to_string())
    };
    let (recorded, computed) = (total(&predicate.score), total(&due));
    require!(recorded == computed, "its score is {recorded}, but its verdicts give {computed}");
    require!(
        predicate.score == due,
        "the grade or the categories of its score are not what its verdicts give"
    );
    Ok(())
}

fn catalogs_recompute(statement: &Statement) -> Result<(), NotBelieved> {
    require!(
        statement.catalog().is_some() || statement.legacy_catalog().is_none(),
        "it has a legacyCatalog and no catalog"
    );
    let details = &statement.0.predicate.catalog_details;
    require!(
        details.is_empty() || statement.catalog().is_some(),
        "it has catalogDetails and no catalog"
    );
    require!(
        details.is_sorted_by(|newer, older| newer.era < older.era),
        "its catalogDetails are not one for each era, newest first"
    );
    let passed_on_a_catalog =
        |verdict: &CheckVerdict| verdict.phase == Phase::Catalog && verdict.status == Status::Pass;
    require!(
        statement.catalog().is_some() || !statement.verdicts().iter().any(passed_on_a_catalog),
        "checks passed on a catalog that it does not hold"
    );
    for catalog in statement.catalogs() {
        require!(
            catalog.digest() == catalog.computed_digest(),
            "its catalog does not have the digest that it records"
        );
    }
    Ok(())
}
