//! What every format for people says of a statement. Nothing here is escaped yet.

use std::{cmp::Reverse, time::Duration};

use jiff::tz::TimeZone;

use super::summary;
use crate::{
    attest::{
        AppliedPolicy, Believed, CheckVerdict, PolicyInput, SignedBy, Statement,
        statement::AttestedServer,
    },
    base::words,
    checks::registry,
    model::{Finding, Item, Phase, Status, Verdict},
};

/// A trusted time that is further from the run's date is pointed out. A policy sets its own limit.
const BEARS_OUT: Duration = Duration::from_secs(24 * 3600);
const MOST_NAMED: usize = 50;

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

/// How far the signature was checked, which comes before all else that is shown of a statement.
/// A good signature is not green, since it does not say that the run went well.
pub(crate) fn assurance(run: &Believed) -> (Status, &'static str) {
    match run.signer() {
        SignedBy::Key { .. } | SignedBy::Identity { .. } => (Status::Info, "Signature verified"),
        SignedBy::Unchecked => (Status::Warn, "Signature NOT checked"),
        SignedBy::Unsigned => (Status::Warn, "Unsigned"),
    }
}

/// Whose word it is, when it was given, and what it says, each in the tone that it deserves.
pub(crate) fn standing(run: &Believed) -> Vec<(Status, Fact)> {
    let signers = run.signers().iter().map(|signer| match signer {
        // The name is only the reader's own name for the key.
        SignedBy::Key { name, fingerprint } => format!("the key {name}, sha256:{fingerprint}"),
        other => other.to_string().replacen("signed by ", "", 1),
    });
    let mut rows = Vec::from_iter(signers.map(|signer| (Status::Info, ("Signed by", signer))));
    if rows.is_empty() {
        let who = if *run.signer() == SignedBy::Unsigned { "nobody" } else { "unknown" };
        let caveat = format!("{who}: anyone could have written all that follows");
        rows.push((Status::Warn, ("Signed by", caveat)));
    }
    let ran_at = run.ran_at();
    let (tone, basis) = match run.trusted_time() {
        Some(time) if time.is_within(BEARS_OUT, ran_at) => {
            (Status::Info, format!("with a trusted time: {}", time.beside_run(ran_at)))
        }
        Some(time) => {
            let seen = time.beside_run(ran_at);
            (Status::Warn, format!("which the trusted time does NOT bear out: {seen}"))
        }
        None if run.signer().is_verified() => {
            (Status::Warn, "only the signer's word: there is no trusted time".to_owned())
        }
        None => (Status::Warn, "only the file's word: no trusted time was verified".to_owned()),
    };
    rows.push((tone, ("Date", format!("{ran_at:.0}, {basis}"))));
    let (verdict, (label, result)) = (verdict(run), result(run));
    // A good result that nobody vouches for is not green.
    let least = if run.signer().is_verified() { Status::Pass } else { Status::Warn };
    rows.push((
        summary::tone(verdict).max(least),
        (label, format!("{}: {result}", summary::verdict(verdict))),
    ));
    rows.extend(run.blocked().map(|why| (Status::Fail, ("Stopped", why.to_owned()))));
    let left_out = run.plan().map(|plan| Phase::ALL.iter().filter(|it| !plan.includes(**it)));
    let left_out = Vec::from_iter(left_out.into_iter().flatten().map(|phase| phase.name()));
    rows.extend((!left_out.is_empty()).then(|| (Status::Warn, ("Not run", left_out.join(", ")))));
    rows
}

pub(crate) fn verdict(run: &Statement) -> Verdict {
    crate::checks::verdict(&findings(run), run.blocked().is_some())
}

/// The server's name and version, or failing that its endpoint.
pub(crate) fn subject(run: &Statement) -> String {
    match &run.target().server {
        Some(AttestedServer { name: Some(name), version }) => {
            version.as_ref().map_or(name.clone(), |version| format!("{name} {version}"))
        }
        _ => run.target().endpoint.clone(),
    }
}

/// How the run was made and judged.
pub(crate) fn method(run: &Statement) -> Vec<Fact> {
    let (instrument, basis) = (run.instrument(), run.judged_against());
    let judge = format!(
        "{} {}, against MCP {}, check inventory {} and rubric {}",
        instrument.name,
        instrument.version,
        basis.spec_revision,
        basis.check_inventory,
        basis.rubric
    );
    let mut facts = vec![("Checked", format!("by {judge}"))];
    facts.extend(run.tool_coverage().map(|coverage| ("Tools", coverage.to_string())));
    facts.extend(run.evidence_digest().map(|digest| ("Evidence", format!("sha256:{digest}"))));
    facts
}

pub(crate) const NO_POLICY: &str =
    "None is recorded. `approve` records one; a signature alone does not say that any was met.";

pub(crate) fn policy(policy: &AppliedPolicy) -> Vec<Fact> {
    let file = |file: &PolicyInput| format!("{}, sha256:{}", file.name, file.digest);
    let mut facts = Vec::from_iter(policy.name.clone().map(|name| ("Name", name)));
    facts.push(("File", policy.file.as_ref().map_or("none: the default rules".to_owned(), file)));
    facts.extend(policy.vex.iter().map(|it| ("VEX", file(it))));
    facts.extend(policy.accept_from.iter().map(|tool| ("Accepts", format!("a BOM by {tool}"))));
    let when =
        format!("at {:.0}, says the statement; it is not applied again here", policy.judged_at);
    facts.push(("Judged", when));
    facts
}

/// Each rule and each exemption: its tone, its state, its name and the rest.
pub(crate) fn rules(policy: &AppliedPolicy) -> Vec<(Status, &'static str, &str, String)> {
    let rules = policy.rules.iter().map(|rule| match (&rule.found, rule.in_full()) {
        (Some(found), asked) => {
            (Status::Pass, "met", &*rule.gate, format!("asked: {asked}; found: {found}"))
        }
        (None, asked) => {
            (Status::Skip, "later", &*rule.gate, format!("asked: {asked}; left to the verifier"))
        }
    });
    let day = TimeZone::UTC.to_datetime(policy.judged_at).date();
    let exemptions = policy.exemptions.iter().map(|exemption| {
        let (tone, state) = match exemption.expires {
            _ if exemption.applied => (Status::Warn, "applied"),
            Some(last) if last < day => (Status::Skip, "expired"),
            _ => (Status::Skip, "unused"),
        };
        (tone, state, "", exemption.to_string())
    });
    rules.chain(exemptions).collect()
}

/// Its verdicts in a report's form, worst first. A statement keeps no sentences.
pub(crate) fn findings(run: &Statement) -> Vec<Finding> {
    let finding = |verdict: &CheckVerdict| {
        let check = registry::find(verdict.id.as_str()).filter(|_| run.is_ours());
        let items = verdict.items.iter().map(|item| Item {
            status: item.status,
            severity: item.severity,
            undetermined: item.undetermined,
            ..Item::info(&item.kind, &item.name, "")
        });
        Finding {
            id: verdict.id.clone(),
            phase: verdict.phase,
            title: check.map_or("", |check| check.title).to_owned(),
            status: verdict.status,
            severity: verdict.severity,
            undetermined: verdict.undetermined,
            detail: String::new(),
            advice: None,
            evidence: verdict.evidence.clone(),
            doc_url: check.map(|check| check.doc_url()).unwrap_or_default(),
            items: items.collect(),
        }
    };
    let mut findings = Vec::from_iter(run.verdicts().iter().map(finding));
    findings.sort_by_key(|it| {
        let failure = (it.status == Status::Fail).then_some(it.severity);
        Reverse((failure, it.undetermined, it.status))
    });
    findings
}

pub(crate) fn needs_attention(finding: &Finding) -> bool {
    finding.status.is_problem() || finding.undetermined
}

/// `tool a, prompt b`: what a finding objects to.
pub(crate) fn offenders(finding: &Finding) -> String {
    let items = summary::offending(finding).into_iter();
    words::first_of(items.map(|item| format!("{} {}", item.kind, item.name)), MOST_NAMED)
}
