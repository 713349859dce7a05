//! The rules that take tools away from an approved server. A guard enforces them.

use std::collections::BTreeSet;

use wildmatch::WildMatch;

use super::{
    bom::patterns,
    evaluate::{Evaluation, Met},
    rule::Gate,
};
use crate::{attest::Statement, base::words};

/// Each rule's patterns, and whether it keeps what they match or withholds that.
#[derive(Clone, Debug, Default)]
pub(crate) struct ToolRules(Vec<(Vec<WildMatch>, bool)>);

impl ToolRules {
    pub(super) fn among<'g>(gates: impl IntoIterator<Item = &'g Gate>) -> Self {
        let rules = gates.into_iter().filter_map(|gate| match gate {
            Gate::WithholdTools(written) => Some((patterns(written), false)),
            Gate::OnlyTools(written) => Some((patterns(written), true)),
            _ => None,
        });
        Self(rules.collect())
    }

    pub(crate) fn withholds(&self, tool: &str) -> bool {
        self.0.iter().any(|(patterns, keeps)| patterns.iter().any(|it| it.matches(tool)) != *keeps)
    }
}

pub(super) fn evaluate(gate: &Gate, run: &Statement) -> Evaluation {
    let rules = ToolRules::among([gate]);
    let names = run.catalogs().flat_map(|catalog| catalog.tools()).map(|tool| tool.name());
    Ok(Met(match names.filter(|name| rules.withholds(name)).collect::<BTreeSet<_>>() {
        none if none.is_empty() => "a guard withholds no tool".to_owned(),
        names => format!("a guard withholds {}", words::first_of(names.iter(), 5)),
    }))
}
