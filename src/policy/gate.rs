//! From a policy and a believed run to a decision.

use std::ops::Range;

use jiff::Timestamp;

use super::{
    Decision, InvalidPolicy, Line, Policy, Row,
    bom::Bom,
    decide::{self, Case},
    decision::{ExemptionRow, Heading},
    exemption::Ledger,
    rule::{Gate, Rule},
};
use crate::{
    attest::{Believed, Statement},
    model::Report,
};

const SCHEMA_VERSION: u32 = 1;

/// What gates read besides the run: the time, and any bill of materials.
#[derive(Clone, Debug)]
pub struct Context {
    /// `None` is the moment of each decision.
    now: Option<Timestamp>,
    bom: Option<Bom>,
    /// The caller has gates of its own to add, so the run must be whole even if the policy is empty.
    pub(crate) more_gates: bool,
}

/// A file that is not a bill of materials that this version reads.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnreadableBom(String);

impl Context {
    /// The present. The clock is read at each decision, so a context may be kept and used again.
    pub fn now() -> Self {
        Self { now: None, bom: None, more_gates: false }
    }

    /// Another moment, by which ages and exemptions are judged.
    pub fn at(now: Timestamp) -> Self {
        Self { now: Some(now), ..Self::now() }
    }

    /// Adds a CycloneDX file, which must then be the attested one.
    pub fn with_sbom(mut self, bytes: &[u8]) -> Result<Self, UnreadableBom> {
        self.bom = Some(Bom::parse(bytes).map_err(|error| UnreadableBom(error.to_string()))?);
        Ok(self)
    }
}

impl Policy {
    /// Holds a believed statement to every rule, the signers included, whichever verifier
    /// believed it. The error is for a policy that is at fault, never for a run that is.
    pub fn gate(&self, believed: &Believed, context: &Context) -> Result<Decision, InvalidPolicy> {
        let mut decision = self.decide(believed, context)?;
        if let Some(trust) = self.trust()? {
            let signer = believed.signer();
            let found = decide::holds_if(trust.includes(signer), signer.to_string());
            decision.add(self.signers_row(format!("signed by {trust}"), found));
        }
        let pins = |rule: &Rule| matches!(rule.gate, Gate::Target(_) | Gate::Artifact { .. });
        if !self.rules.iter().any(pins) {
            decision.warnings.push(
                "no gate pins a target or an artifact, so a statement about any other server would do; add --endpoint, a command after --, or --artifact".to_owned(),
            );
        }
        if !self.rules.iter().any(|rule| rule.gate.is_about_verdicts()) && !context.more_gates {
            decision.warnings.push(
                "no gate looks at the verdicts, so a failing run would do; add --max-fail 0"
                    .to_owned(),
            );
        }
        Ok(decision)
    }

    /// Holds a run that was just made to the policy, as `check --policy` does. Signers do not
    /// apply, and where no rule is about verdicts, no check may fail.
    pub fn gate_report(
        &self,
        report: &Report,
        context: &Context,
    ) -> Result<Decision, InvalidPolicy> {
        let run =
            Believed::from_report(report).map_err(|error| InvalidPolicy(error.to_string()))?;
        let mut policy = self.clone();
        if !policy.rules.iter().any(|rule| rule.gate.is_about_verdicts()) {
            policy = policy.and(Gate::MaxFail(0));
        }
        let mut decision = policy.decide(&run, context)?;
        if !self.signers.is_empty() {
            let found = Ok("not applicable until the run is signed".to_owned());
            let row = self.signers_row("signed by one of the signers".to_owned(), found);
            decision.add(Row { met: None, ..row });
        }
        Ok(decision)
    }

    fn signers_row(&self, asked: String, found: decide::Found) -> Row {
        let source = self.line(self.signers.first().map(|first| &first.span));
        Row { source, ..Row::new("signers", asked, found) }
    }

    fn line(&self, span: Option<&Range<usize>>) -> Option<Line> {
        Some(self.source.as_ref()?.line(span?))
    }

    fn decide(&self, run: &Statement, context: &Context) -> Result<Decision, InvalidPolicy> {
        self.validate(Some(run))?;
        let mut decision = Decision {
            schema_version: SCHEMA_VERSION,
            passed: true,
            target: run.target_id(),
            policy: self.source.as_ref().map(|source| Heading {
                file: source.name.clone(),
                name: self.name.clone(),
                description: self.description.clone(),
            }),
            gates: Vec::new(),
            exemptions: Vec::new(),
            warnings: Vec::new(),
        };
        let given_bom = context.bom.as_ref().map(|_| Rule { gate: Gate::AttestedBom, span: None });
        let rules: Vec<&Rule> = self.rules.iter().chain(&given_bom).collect();
        if !rules.is_empty() || self.source.is_some() || context.more_gates {
            let names_phases = |rule: &&Rule| matches!(rule.gate, Gate::RequirePhases(_));
            let accepts_partial = self.allows_partial || rules.iter().any(names_phases);
            let asked =
                if accepts_partial { "a complete run" } else { "a complete run of every phase" };
            decision.add(Row::new("complete", asked, decide::wholeness(run, accepts_partial)));
        }
        let now = context.now.unwrap_or_else(Timestamp::now);
        let mut ledger = Ledger::new(&self.exemptions, now);
        let ages = rules.iter().filter_map(|rule| match &rule.gate {
            Gate::MaxAge(age) => Some(age),
            _ => None,
        });
        let mut case = Case {
            run,
            grades: run
                .verdicts()
                .iter()
                .map(|one| (&one.id, ledger.after_exemptions(one)))
                .collect(),
            ledger,
            bom: context.bom.as_ref(),
            now,
            max_age: ages.min_by_key(|age| age.limit),
        };
        for Rule { gate, span } in rules {
            let row = Row::new(gate.key(), gate.asked(), case.find(gate));
            decision.add(Row { source: self.line(span.as_ref()), ..row });
        }
        let uses = case.ledger.into_uses().filter_map(|(exemption, state)| {
            let source = self.line(Some(&exemption.span))?;
            Some(ExemptionRow { state, exemption: exemption.clone(), source })
        });
        decision.exemptions = uses.collect();
        Ok(decision)
    }

    /// What `policy validate` says of it: each rule in words, and what deserves a second look.
    pub(crate) fn describe(&self, now: Timestamp) -> (Vec<(&'static str, String)>, Vec<String>) {
        let mut rules: Vec<_> =
            self.rules.iter().map(|rule| (rule.gate.key(), rule.gate.asked())).collect();
        if let Some(Ok(trust)) = &self.trust {
            rules.push(("signers", format!("signed by {trust}")));
        }
        let mut doubts = Vec::new();
        for exemption in &self.exemptions {
            rules
                .push(("exemptions", format!("{} through {}", exemption.about, exemption.expires)));
            if let Some(line) =
                self.line(Some(&exemption.span)).filter(|_| exemption.has_expired(now))
            {
                doubts.push(format!("this exemption has expired, and excuses nothing: {line}"));
            }
        }
        if !self.rules.iter().any(|rule| matches!(rule.gate, Gate::Target(_))) {
            doubts.push("it has no target, so pin one when you verify, with --endpoint".to_owned());
        }
        if !self.rules.iter().any(|rule| rule.gate.is_about_verdicts()) {
            doubts.push(
                "no rule looks at the verdicts, so `verify` would pass a failing run".to_owned(),
            );
        }
        (rules, doubts)
    }
}
