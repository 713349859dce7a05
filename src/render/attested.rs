//! What every format for people says of a statement. Nothing here is escaped yet.

use super::summary;
use crate::{attest::Statement, base::words};

pub(crate) type Fact = (&'static str, String);

/// The target, and the code and files that the run is about.
pub(crate) fn code(run: &Statement) -> Vec<Fact> {
    let mut facts = vec![("Target", run.target_id().to_string())];
    facts.extend(run.package().map(summary::package_facts).unwrap_or_default());
    let image = run.image().map(summary::image_fact);
    facts.extend(image.map(|(name, value)| (name, format!("{value}; observed"))));
    let index = run.artifacts().get(1).filter(|_| run.image().is_some_and(|it| it.index.is_some()));
    let bound = run.bound_artifacts().iter().map(|it| ("Artifact", it));
    for (name, artifact) in index.map(|it| ("Index", it)).into_iter().chain(bound) {
        let basis = if artifact.is_observed() { "observed" } else { "asserted" };
        facts.push((name, format!("{}@sha256:{}; {basis}", artifact.name(), artifact.digest())));
    }
    let varying = run.plan().into_iter().flat_map(|plan| plan.varying.allowances());
    let varying = varying.map(|it| format!("{}={}", it.tool, it.kind));
    if let allowed @ [_, ..] = &Vec::from_iter(varying)[..] {
        facts.push(("May vary", words::first_of(allowed.iter(), 10)));
    }
    facts
}

pub(crate) fn run(run: &Statement) -> Fact {
    let (ran_at, instrument) = (run.ran_at(), run.instrument());
    ("Run", format!("{ran_at:.0}, by {} {}", instrument.name, instrument.version))
}

pub(crate) fn result(run: &Statement) -> Fact {
    let standing = match (run.blocked(), run.score()) {
        (Some(_), _) => "incomplete".to_owned(),
        (None, None) => "no score".to_owned(),
        (None, Some(score)) => format!("score {} ({})", score.total, score.grade),
    };
    let counts = run.counts();
    let (pass, warn, fail) = (counts.pass, counts.warn, counts.fail);
    ("Result", format!("{standing}; {pass} passed, {warn} warned, {fail} failed"))
}
