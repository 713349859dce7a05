//! What decided the answer besides the findings: the policy's gates, and what changed.

use maud::{Markup, html};

use super::shell::badge;
use crate::{
    base::escape,
    model::{
        Report,
        outcome::{GateOutcome, RunOutcome},
    },
    render::outcome,
};

pub(super) fn gates(outcome: &RunOutcome) -> Option<Markup> {
    let (unmet, others): (Vec<_>, Vec<_>) =
        outcome.ordered_gates().into_iter().partition(|it| it.refuses());
    (!outcome.gates.is_empty()).then(|| {
        html! {
            @if let Some(policy) = &outcome.policy { p.muted.small { (escape::line(policy)) } }
            @if !unmet.is_empty() { (table(&unmet)) }
            @for exemption in &outcome.exemptions { p.advice { (escape::line(exemption)) } }
            @if !others.is_empty() {
                details { summary { @if unmet.is_empty() { "Every gate" } @else { "The other gates" } } (table(&others)) }
            }
        }
    })
}

fn table(gates: &[&GateOutcome]) -> Markup {
    html! {
        table.gates.stack {
            tbody {
                @for gate in gates {
                    @let (tone, standing) = gate.standing();
                    tr {
                        td { (badge(tone, standing)) }
                        td.mono { (escape::line(&gate.gate)) }
                        td {
                            div { span.muted { "Asked: " } (escape::line(&gate.asked)) }
                            div { span.muted { "Found: " } (escape::line(&gate.found)) }
                        }
                    }
                }
            }
        }
    }
}

/// `approval` is the command that accepts the run.
pub(super) fn review(report: &Report, approval: Option<&str>) -> Option<Markup> {
    let reviews = outcome::reviews(report);
    (!reviews.is_empty() || approval.is_some()).then(|| {
        html! {
            @for review in &reviews {
                @if reviews.len() > 1 { p.reason { (escape::line(&review.sentence())) } }
                (review.changes_markup())
            }
            @if let Some(command) = approval {
                p.muted.small { "To accept this run, add the fleet's usual settings to:" }
                pre { (escape::line(command)) }
            }
        }
    })
}
