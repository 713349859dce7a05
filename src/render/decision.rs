//! A gate's decision as text: a line for each gate, with what was asked and what was found.

use std::fmt::Write;

use super::text::{BOLD, DIM, PLAIN, colour, paint};
use crate::{
    base::{
        escape,
        words::{count, variant},
    },
    model::Status,
    policy::{
        Decision, GateResult, Warning,
        decision::ExemptionResult,
        exemption::{Exemption, ExemptionState},
        rule::listed,
        vex::{VexResult, VexState},
    },
};

/// A vendor's VEX file has thousands of statements about other things.
const MOST_UNUSED: usize = 10;

/// Styled. It ends with the answer.
pub(crate) fn text(decision: &Decision) -> String {
    let mut out = String::new();
    out.extend(policy_name(decision).map(|name| fact("Policy", &name)));
    let gates = decision.gates();
    let width = gates.iter().map(|row| row.gate.len()).max().unwrap_or_default();
    let rows: String = gates.iter().map(|row| gate(row, width)).collect();
    let exemptions: String = decision.exemptions.iter().map(exemption).collect();
    for block in [rows, exemptions, vex(&decision.vex)].iter().filter(|block| !block.is_empty()) {
        _ = write!(out, "\n{block}");
    }
    let applied = gates.iter().filter(|row| row.met.is_some()).count();
    let (status, word, detail) = match gates.iter().filter(|row| row.refuses()).count() {
        0 if applied == 0 => (Status::Warn, "Believed", "no gate was given".to_owned()),
        0 => (Status::Pass, "Passed", format!("{applied} of {} met", count(applied, "gate"))),
        unmet => {
            (Status::Fail, "Refused", format!("{unmet} of {} not met", count(applied, "gate")))
        }
    };
    let is_unverified =
        |warning: &&Warning| matches!(warning, Warning::Unsigned | Warning::SignatureNotChecked);
    let (status, detail) = match decision.warnings().iter().find(is_unverified) {
        Some(caveat) if decision.passed() => (Status::Warn, format!("{detail}, but {caveat}")),
        _ => (status, detail),
    };
    let word = decision.as_of.map_or(word.to_owned(), |time| format!("{word} as of {time:.0}"));
    format!("{out}\n{}: {detail}\n", paint(colour(status).bold(), word))
}

/// Its file, and its name if it has one.
pub(super) fn policy_name(decision: &Decision) -> Option<String> {
    let policy = decision.policy.as_ref()?;
    let name = policy.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    Some(format!("{}{name}", policy.file))
}

/// A labelled line of the heading.
pub(crate) fn fact(label: &str, value: &str) -> String {
    format!("{} {}\n", paint(DIM, format!("{label:<9}")), paint(PLAIN, value))
}

fn gate(row: &GateResult, width: usize) -> String {
    let mark = match row.met {
        Some(true) => paint(colour(Status::Pass), "met    "),
        Some(false) => paint(colour(Status::Fail).bold(), "NOT MET"),
        None => paint(DIM, "n/a    "),
    };
    let name = paint(BOLD, format!("{:<width$}", row.gate));
    let (asked, found) = (paint(PLAIN, &row.asked), paint(PLAIN, &row.found));
    let mut out = format!("  {mark}  {name}  asked: {asked}; found: {found}\n");
    if let Some(line) = row.source.as_ref().filter(|_| row.refuses()) {
        _ = writeln!(out, "           {}", paint(DIM, line.to_string()));
    }
    let outline = row.drift.as_ref().map(super::review::Outline::from);
    let changes = outline.map(|it| it.changes_text(super::text::WIDEST - 11)).unwrap_or_default();
    for line in changes.lines().filter(|line| !line.is_empty()) {
        _ = writeln!(out, "           {line}");
    }
    out
}

fn exemption(ExemptionResult { state, exemption, .. }: &ExemptionResult) -> String {
    let state = match state {
        ExemptionState::Applied => paint(colour(Status::Info), "applied"),
        ExemptionState::Unused => paint(DIM, "unused "),
        ExemptionState::Expired => paint(colour(Status::Warn).bold(), "expired"),
    };
    format!("  {state}  {}\n", paint(PLAIN, describe_exemption(exemption)))
}

pub(super) fn describe_exemption(exemption: &Exemption) -> String {
    let items = exemption.items.as_ref().map(|items| format!(" for {}", listed(items)));
    let ticket = exemption.ticket.as_ref().map(|ticket| format!(" ({ticket})"));
    let [items, ticket] = [items, ticket].map(Option::unwrap_or_default);
    let Exemption { about, expires, reason, .. } = exemption;
    format!("exemption of {about}{items}, through {expires}: {reason}{ticket}")
}

fn vex(results: &[VexResult]) -> String {
    let (unused, used): (Vec<_>, Vec<_>) =
        results.iter().partition(|it| it.state == VexState::Unused);
    let shown = used.iter().chain(unused.iter().take(MOST_UNUSED));
    let mut out: String = shown.map(|result| vex_statement(result)).collect();
    if unused.len() > MOST_UNUSED {
        let more = count(unused.len() - MOST_UNUSED, "more VEX statement");
        _ = writeln!(out, "  {}  {more}", paint(DIM, "unused "));
    }
    out
}

fn vex_statement(result: &VexResult) -> String {
    let style = match result.state {
        VexState::Applied => colour(Status::Info),
        VexState::Upheld | VexState::Postdated => colour(Status::Warn).bold(),
        VexState::Unused | VexState::Superseded => DIM,
    };
    let state = paint(style, format!("{:<7}", variant(&result.state)));
    let products = match &result.subcomponents[..] {
        [] => listed(&result.products),
        parts => format!("{} in {}", listed(parts), listed(&result.products)),
    };
    let reasons = result.justification.iter().map(variant).chain(result.impact_statement.clone());
    let said = Vec::from_iter([variant(&result.status)].into_iter().chain(reasons)).join(", ");
    let [name, said, author] =
        [&result.vulnerability, &said, &result.author].map(|it| escape::clip(it, 300));
    let VexResult { timestamp, file, .. } = result;
    let line = format!("VEX of {name} for {products}: {said} ({author}, {timestamp:.0}, {file})");
    format!("  {state}  {}\n", paint(PLAIN, line))
}
