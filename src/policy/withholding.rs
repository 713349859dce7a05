//! The rules that take tools away from an approved server. A guard enforces them.

use std::collections::BTreeSet;

use super::{
    bom::patterns,
    evaluate::{Evaluation, Met},
    rule::Gate,
};
use crate::{attest::Statement, base::words};

/// The attested tools that a rule takes away.
pub(super) fn withheld<'r>(gate: &Gate, run: &'r Statement) -> BTreeSet<&'r str> {
    let (written, keeps_matches) = match gate {
        Gate::WithholdTools(written) => (written, false),
        Gate::OnlyTools(written) => (written, true),
        _ => return BTreeSet::new(),
    };
    let patterns = patterns(written);
    let names = run.catalogs().flat_map(|catalog| catalog.tools()).map(|tool| tool.name());
    names.filter(|name| patterns.iter().any(|it| it.matches(name)) != keeps_matches).collect()
}

pub(super) fn evaluate(gate: &Gate, run: &Statement) -> Evaluation {
    Ok(Met(match withheld(gate, run) {
        none if none.is_empty() => "a guard withholds no tool".to_owned(),
        names => format!("a guard withholds {}", words::first_of(names.iter(), 5)),
    }))
}
