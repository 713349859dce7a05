//! What `verify` prints: the believed statement, and the decision about it.

use std::path::Path;

use serde_json::{Value, json};

use super::decision::{self, fact};
use crate::{attest::Believed, base::words, policy::Decision};

/// Styled. `evidence` is the file that was audited.
pub(crate) fn text(believed: &Believed, decided: &Decision, evidence: Option<&Path>) -> String {
    let (counts, instrument) = (believed.counts(), believed.instrument());
    let standing = match (believed.blocked(), believed.score()) {
        (Some(_), _) => "incomplete".to_owned(),
        (None, None) => "no score".to_owned(),
        (None, Some(score)) => format!("score {} ({})", score.total, score.grade),
    };
    let mut out = fact("Target", &believed.target_id().to_string());
    for (name, value) in believed.package().map(super::summary::package_facts).unwrap_or_default() {
        out += &fact(name, &value);
    }
    if let Some((name, value)) = believed.image().map(super::summary::image_fact) {
        out += &fact(name, &format!("{value}; observed"));
    }
    let index = believed
        .artifacts()
        .get(1)
        .filter(|_| believed.image().is_some_and(|it| it.index.is_some()));
    let bound = believed.bound_artifacts().iter().map(|it| ("Artifact", it));
    for (name, artifact) in index.map(|it| ("Index", it)).into_iter().chain(bound) {
        let basis = if artifact.is_observed() { "observed" } else { "asserted" };
        out += &fact(name, &format!("{}@sha256:{}; {basis}", artifact.name(), artifact.digest()));
    }
    let varying = believed.plan().into_iter().flat_map(|plan| plan.varying.allowances());
    let varying = varying.map(|it| format!("{}={}", it.tool, it.kind));
    if let allowed @ [_, ..] = &Vec::from_iter(varying)[..] {
        out += &fact("May vary", &words::first_of(allowed.iter(), 10));
    }
    for signer in [believed.signer()].into_iter().chain(believed.signers().iter().skip(1)) {
        out += &fact("Signature", &signer.to_string());
    }
    let (ran_at, name, version) = (believed.ran_at(), &instrument.name, &instrument.version);
    out += &fact("Run", &format!("{ran_at:.0}, by {name} {version}"));
    let (pass, warn, fail) = (counts.pass, counts.warn, counts.fail);
    out += &fact("Result", &format!("{standing}; {pass} passed, {warn} warned, {fail} failed"));
    if let Some(path) = evidence {
        let but = match decided.not_derived.len() {
            0 => String::new(),
            n => format!(", but for {n} that cannot be derived again"),
        };
        out += &fact("Evidence", &format!("{} gives the attested verdicts{but}", path.display()));
    }
    out += &decision::text(decided);
    out.extend(decided.verified_image().map(|image| fact("Deploy", &image)));
    out
}

/// The JSON result. It is printed after an error too, so that a pipeline always gets a document.
pub(crate) fn json(believed: Option<&Believed>, decided: Result<&Decision, String>) -> Value {
    let mut document = json!({
        "schema_version": 1,
        "believed": believed.is_some(),
        "signature_verified": believed.is_some_and(|believed| believed.signer().is_verified()),
        "signer": believed.map(Believed::signer),
        "signers": believed.map(Believed::signers).unwrap_or_default(),
        "passed": false,
        "target": believed.map(|believed| believed.target_id()),
        "package": believed.and_then(|believed| Some(believed.package()?.lock.spec().to_string())),
        "image": decided.as_ref().ok().and_then(|decision| decision.verified_image()),
        "artifacts": believed.map(|believed| believed.artifacts()).unwrap_or_default(),
        "ran_at": believed.map(|believed| believed.ran_at()),
        "counts": believed.map(|believed| believed.counts()),
        "score": believed.and_then(|believed| Some(believed.score()?.total)),
        "gates": [],
    });
    let rest = match decided {
        Ok(decision) => json!(decision),
        Err(error) => json!({"error": error}),
    };
    for (key, value) in rest.as_object().into_iter().flatten() {
        document[key] = value.clone();
    }
    document
}
