//! A statement for a terminal: who vouches for it, then all that it says.

use super::{BOLD, DIM, PLAIN, WrappedText, catalog, colour, paint};
use crate::{
    attest::{AppliedPolicy, Believed},
    model::{Finding, Status},
    render::{
        attested::{self, Fact},
        summary,
    },
};

pub(crate) fn statement(run: &Believed, width: usize) -> String {
    let mut out = WrappedText::new(width);
    let (tone, assurance) = attested::assurance(run);
    let headline = paint(colour(tone).bold(), format!("{} {assurance}", summary::mark(tone)));
    out.line("", &format!("{headline}  {}", paint(BOLD, attested::subject(run))));
    for (tone, (label, value)) in attested::standing(run) {
        let style = if tone == Status::Info { PLAIN } else { colour(tone) };
        out.line(&lead(label), &paint(style, value));
    }
    out.heading("Target and code");
    facts(&mut out, attested::code(run));
    let lock = run.package().map(|package| ("Lock", package.lock.digest()));
    let digests = lock.into_iter().chain(run.sbom_digest().map(|digest| ("BOM", digest)));
    facts(&mut out, digests.map(|(label, digest)| (label, format!("sha256:{digest}"))));
    out.heading("Policy");
    match run.applied_policy() {
        Some(applied) => policy(&mut out, applied),
        None => out.line("  ", attested::NO_POLICY),
    }
    out.heading("Verdicts");
    facts(&mut out, attested::method(run));
    verdicts(&mut out, &attested::findings(run));
    for (catalog, heading) in run.catalogs().zip(["Catalog", "Handshake-era catalog"]) {
        out.heading(heading);
        let digest = format!("sha256:{}", catalog.digest());
        facts(&mut out, [("Offers", summary::offers(catalog)), ("Digest", digest)]);
        if let Some(instructions) = catalog.instructions() {
            out.heading("Instructions");
            instructions.lines().for_each(|line| out.line("  ", &paint(PLAIN, line)));
        }
        catalog::entries(&mut out, catalog, usize::MAX);
    }
    out.text
}

fn lead(label: &str) -> String {
    format!("  {} ", paint(DIM, format!("{label:<9}")))
}

fn facts(out: &mut WrappedText, facts: impl IntoIterator<Item = Fact>) {
    facts.into_iter().for_each(|(label, value)| out.line(&lead(label), &paint(PLAIN, value)));
}

fn policy(out: &mut WrappedText, policy: &AppliedPolicy) {
    facts(out, attested::policy(policy));
    out.gap();
    for (tone, state, name, rest) in attested::rules(policy) {
        let name = if name.is_empty() { String::new() } else { paint(BOLD, name) + "  " };
        let lead = format!("  {} ", paint(colour(tone), format!("{state:<9}")));
        out.line(&lead, &(name + &paint(PLAIN, rest)));
    }
}

/// A line for each that needs attention, and the others by their ids.
fn verdicts(out: &mut WrappedText, findings: &[Finding]) {
    let (due, others): (Vec<_>, Vec<_>) =
        findings.iter().partition(|it| attested::needs_attention(it));
    out.gap();
    for finding in &due {
        let tone = summary::finding_tone(finding);
        let lead = format!("  {} ", paint(colour(tone), summary::mark(tone)));
        let standing = paint(colour(tone), summary::standing(finding));
        let offenders = paint(PLAIN, attested::offenders(finding));
        out.line(&lead, &format!("{}  {standing}  {offenders}", paint(BOLD, finding.id.as_str())));
    }
    if !due.is_empty() {
        out.gap();
    }
    for (status, label) in
        [(Status::Pass, "Passed"), (Status::Info, "Noted"), (Status::Skip, "Skipped")]
    {
        let ids = others.iter().filter(|it| it.status == status).map(|it| it.id.as_str());
        facts(
            out,
            Some((label, Vec::from_iter(ids).join(", "))).filter(|(_, ids)| !ids.is_empty()),
        );
    }
}
