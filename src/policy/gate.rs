//! From a policy and a believed run to a decision.

use std::{cell::LazyCell, ops::Range, sync::Arc};

use jiff::Timestamp;

use super::{
    Decision, GateResult, InvalidPolicy, Line, Policy, Warning,
    bom::{BomEvaluator, GivenBom},
    decision::{ExemptionResult, PolicyInfo, refusals},
    evaluate::{self, Evaluation, Evaluator, holds_if},
    exemption::Exemptions,
    package::PackageGate,
    rule::{Gate, Rule},
    vex::{self, InvalidVex, Vex, VexState},
    withholding::ToolRules,
};
use crate::{
    attest::{Believed, SignedBy, Trust, trust::all_of},
    base::{digest::Digest, words::count},
    model::{Conclusion, Report},
    package::AttestedPackage,
    sbom::{Bom, SavedBom},
};

const SCHEMA_VERSION: u32 = 1;

/// What gates read besides the run: the time, any bill of materials, and any VEX documents.
#[derive(Clone, Debug)]
pub struct Context {
    /// `None` is the moment of each decision.
    now: Option<Timestamp>,
    /// `now` is a time that someone asks about, and not the caller's clock.
    is_hypothetical: bool,
    bom: Option<GivenBom>,
    package_bom: Option<SavedBom>,
    vex: Vec<Arc<vex::Document>>,
}

/// A file that is not a bill of materials that this version reads.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnreadableBom(String);

/// A package that a policy does not let be installed.
#[derive(Debug, thiserror::Error)]
#[error("the policy refuses the package, so it was not installed: {}", refusals(gates))]
#[non_exhaustive]
pub struct RefusedPackage {
    /// The gates that are not met.
    pub gates: Vec<GateResult>,
}

impl Context {
    /// The present. The clock is read at each decision, so a context may be kept and used again.
    pub fn now() -> Self {
        Self { now: None, is_hypothetical: false, bom: None, package_bom: None, vex: Vec::new() }
    }

    /// Another moment, by which ages and exemptions are judged.
    pub fn at(now: Timestamp) -> Self {
        Self { now: Some(now), ..Self::now() }
    }

    /// Asks what the answer was, or will be, at another time. Unlike [`Self::at`], the decision says
    /// so, refuses a run that came later, and yields no summary and no image to deploy.
    #[cfg(feature = "cli")]
    pub(crate) fn asking_about(self, time: Timestamp) -> Self {
        Self { now: Some(time), is_hypothetical: true, ..self }
    }

    pub(crate) fn hypothetical_time(&self) -> Option<Timestamp> {
        self.now.filter(|_| self.is_hypothetical)
    }

    /// Adds a CycloneDX file, which must then be the attested one.
    pub fn with_sbom(mut self, bytes: &[u8]) -> Result<Self, UnreadableBom> {
        self.bom = Some(GivenBom::parse(bytes).map_err(|error| UnreadableBom(error.to_string()))?);
        Ok(self)
    }

    /// Has the rules about a package's bill of materials read this one, in place of the one that
    /// its statement carries: [`Bom::from_lock`], with the advisories of today.
    pub fn with_package_bom(mut self, bom: &Bom) -> Result<Self, UnreadableBom> {
        let since_epoch = self.time().as_duration().unsigned_abs();
        let document = bom.to_cyclonedx(std::time::UNIX_EPOCH + since_epoch);
        let saved = SavedBom::parse(document.as_bytes());
        self.package_bom = Some(saved.map_err(|error| UnreadableBom(error.to_string()))?);
        Ok(self)
    }

    /// Adds an OpenVEX document, whose statements may excuse advisories. It is taken on the
    /// caller's word, as the policy is. `name` is for messages.
    pub fn with_vex(mut self, name: &str, bytes: &[u8]) -> Result<Self, InvalidVex> {
        self.vex.push(Arc::new(vex::Document::parse(name, bytes)?));
        Ok(self)
    }

    pub(crate) fn time(&self) -> Timestamp {
        self.now.unwrap_or_else(Timestamp::now)
    }
}

#[cfg(feature = "cli")]
impl Context {
    pub(super) fn moved_to(&self, time: Timestamp) -> Self {
        Self { now: Some(time), ..self.clone() }
    }

    /// When the advisories that the gates read for this run were looked up.
    pub(super) fn lookup_time(&self, run: &Believed) -> Option<Timestamp> {
        match (run.package(), &self.package_bom) {
            (Some(_), Some(given)) => given.looked_up_at,
            (Some(package), None) => package.saved_bom().ok()?.looked_up_at,
            (None, _) => self.bom.as_ref()?.contents.looked_up_at,
        }
    }
}

impl Policy {
    /// Applies every rule to a believed statement, signature rules included, whichever verifier
    /// believed it. An `Err` means an invalid policy; an unmet gate is in the [`Decision`].
    pub fn gate(&self, believed: &Believed, context: &Context) -> Result<Decision, InvalidPolicy> {
        let (mut decision, signer) = (self.decide(believed, context)?, believed.signer());
        if let Some(trust) = self.trust()? {
            let counted = trust.count(believed.signers().iter().filter(|it| trust.includes(it)));
            let found = match believed.signers() {
                [] => signer.to_string(),
                signers => all_of(signers),
            };
            decision.add(
                self.signers_result(&format!("signed by {trust}"), holds_if(counted > 0, found)),
            );
            decision.add(self.min_signers_result(holds_if(counted >= trust.needed(), counted)));
        }
        if let Some(time) = decision.as_of.filter(|time| believed.ran_at() > *time) {
            let later = holds_if(false, format!("a run of {:.0}", believed.ran_at()));
            decision.add(GateResult::new("at", format!("a run made by {time:.0}"), later));
        }
        let warnings = [
            decision.as_of.map(Warning::AsOf),
            (*signer == SignedBy::Unsigned).then_some(Warning::Unsigned),
            (*signer == SignedBy::Unchecked).then_some(Warning::SignatureNotChecked),
            (!believed.is_ours()).then_some(Warning::ForeignStatement),
        ];
        decision.warnings = warnings.into_iter().flatten().chain(self.omissions()).collect();
        Ok(decision)
    }

    /// Holds a run that was just made to the policy. Rules about a signature do not apply, and
    /// where no rule is about verdicts, no check may fail.
    pub fn gate_report(
        &self,
        report: &Report,
        context: &Context,
    ) -> Result<Decision, InvalidPolicy> {
        let run =
            Believed::from_report(report).map_err(|error| InvalidPolicy(error.to_string()))?;
        self.gate_unsigned(&run, context)
    }

    /// As [`Self::gate_report`], for a run that is kept as a statement.
    pub(crate) fn gate_unsigned(
        &self,
        run: &Believed,
        context: &Context,
    ) -> Result<Decision, InvalidPolicy> {
        let mut policy = self.clone();
        let signature_rules: Vec<Rule> =
            policy.rules.extract_if(.., |rule| rule.gate.is_about_the_signature()).collect();
        if !policy.has(Gate::is_about_verdicts) {
            policy = policy.max_fail(0);
        }
        let mut decision = policy.decide(run, context)?;
        let later = || holds_if(true, "not applicable until the run is signed");
        let signers = (!self.signers.is_empty())
            .then(|| self.signers_result("signed by one of the signers", later()));
        let signers = signers.into_iter().chain(self.min_signers_result(later()));
        for result in signature_rules.iter().map(|rule| self.result(rule, later())).chain(signers) {
            decision.add(GateResult { met: None, ..result });
        }
        Ok(decision)
    }

    /// Applies the rules about a package and its bill of materials. They exist to keep code from
    /// running, so they come before it is installed. The whole policy still applies to the run.
    pub fn admit(
        &self,
        package: &AttestedPackage,
        context: &Context,
    ) -> Result<(), RefusedPackage> {
        let now = context.time();
        let exemptions = &mut Exemptions::new(&self.exemptions, now);
        let vex = &mut Vex::new(&context.vex, Vec::new(), now);
        let tools = &self.bom_tools;
        let mut of_bom = BomEvaluator { exemptions, vex, tools, now, max_age: None };
        let bom = LazyCell::new(|| package.saved_bom().map_err(evaluate::Unmet::Found));
        let results = self.rules.iter().filter_map(|rule| {
            let evaluation = match &rule.gate {
                Gate::Package(gate) => gate.evaluate(package, now),
                Gate::Bom(gate) => (*bom).clone().and_then(|bom| of_bom.evaluate(&bom, gate)),
                _ => return None,
            };
            Some(self.result(rule, evaluation))
        });
        let gates: Vec<GateResult> = results.filter(GateResult::refuses).collect();
        if gates.is_empty() { Ok(()) } else { Err(RefusedPackage { gates }) }
    }

    /// Warnings for a policy that pins no target or artifact, or has no gate on the verdicts.
    fn omissions(&self) -> impl Iterator<Item = Warning> {
        let pins = self.has(|gate| {
            matches!(
                gate,
                Gate::Target(_) | Gate::Artifact { .. } | Gate::Package(PackageGate::Is(_))
            )
        });
        let judges = self.has(Gate::is_about_verdicts);
        (!pins)
            .then_some(Warning::NoTarget)
            .into_iter()
            .chain((!judges).then_some(Warning::NoVerdictGate))
    }

    fn result(&self, Rule { gate, span }: &Rule, evaluation: Evaluation) -> GateResult {
        let source = self.line(span.as_ref());
        GateResult {
            source,
            entries: gate.entries(),
            ..GateResult::new(gate.key(), gate.asked(), evaluation)
        }
    }

    fn signers_result(&self, asked: &str, evaluation: Evaluation) -> GateResult {
        let source = self.line(self.signers.first().map(|first| &first.span));
        let entries = self.trust.iter().flatten().flat_map(Trust::identifiers).collect();
        GateResult { source, entries, ..GateResult::new("signers", asked, evaluation) }
    }

    fn min_signers_result(&self, evaluation: Evaluation) -> Option<GateResult> {
        let (needed, span) = self.min_signers.as_ref()?;
        let result = GateResult::new("min_signers", count(*needed, "different signer"), evaluation);
        Some(GateResult { source: self.line(Some(span)), ..result })
    }

    fn line(&self, span: Option<&Range<usize>>) -> Option<Line> {
        Some(self.source.as_ref()?.line(span?))
    }

    fn decide(&self, run: &Believed, context: &Context) -> Result<Decision, InvalidPolicy> {
        self.validate(Some(run))?;
        let names_phases = self.has(|gate| matches!(gate, Gate::RequirePhases(_)));
        let accepts_partial = self.allows_partial || names_phases;
        let asked =
            if accepts_partial { "a complete run" } else { "a complete run of every phase" };
        let completeness = evaluate::completeness(run, accepts_partial);
        let now = context.time();
        let mut exemptions = Exemptions::new(&self.exemptions, now);
        let untold = exemptions.still_undetermined(run);
        let determined = run.verdicts().iter().any(|it| run.withholds_a_pass(it)).then(|| {
            GateResult::new(
                "determined",
                "every check that can fail was told",
                evaluate::determined(run, &untold),
            )
        });
        let mut decision = Decision {
            schema_version: SCHEMA_VERSION,
            passed: true,
            target: run.target_id(),
            policy: self.source.as_ref().map(|source| PolicyInfo {
                file: source.name.clone(),
                name: self.name.clone(),
                description: self.description.clone(),
                digest: source.digest,
                is_relaxed: evaluate::completeness(run, names_phases).is_err(),
            }),
            gates: Vec::new(),
            exemptions: Vec::new(),
            vex: Vec::new(),
            vex_files: context.vex.iter().map(|it| (it.file.clone(), it.digest)).collect(),
            judged_at: now,
            as_of: context.hypothetical_time(),
            warnings: Vec::new(),
            not_derived: Vec::new(),
            image: None,
            tool_rules: ToolRules::among(self.rules.iter().map(|rule| &rule.gate)),
            implied: std::iter::once(GateResult::new("complete", asked, completeness))
                .chain(determined)
                .collect(),
        };
        // A policy file asks for a complete run even if it states no rule.
        if self.source.is_some() {
            decision.add(None);
        }
        let ages = self.rules.iter().filter_map(|rule| match &rule.gate {
            Gate::MaxAge(age) => Some(age),
            _ => None,
        });
        let conclusions = run.verdicts().iter().map(|one| {
            let conclusion = exemptions.apply(one);
            // A warning could lie behind it, so silence must not do better than one.
            let is_untold = untold.iter().any(|untold| untold.id == one.id);
            (&one.id, if is_untold { conclusion.max(Conclusion::WARNING) } else { conclusion })
        });
        let reads_bom = self.has(|gate| matches!(gate, Gate::Bom(_)));
        let package_bom =
            run.package().filter(|_| reads_bom).and_then(|package| match &context.package_bom {
                Some(given) => Some(given.clone()).filter(|given| package.is_described_by(given)),
                None => package.saved_bom().ok(),
            });
        let mut evaluator = Evaluator {
            package_bom: package_bom.as_ref(),
            run,
            conclusions: conclusions.collect(),
            untold,
            exemptions,
            vex: Vex::new(&context.vex, program_digests(run), now),
            named_artifacts: self.rules.iter().filter_map(|it| it.gate.artifact()).collect(),
            bom_tools: &self.bom_tools,
            bom: context.bom.as_ref(),
            now,
            trusted_time: run.trusted_time_of(|signer| {
                self.trust.iter().all(|trust| trust.as_ref().is_ok_and(|it| it.includes(signer)))
            }),
            max_age: ages.min_by_key(|age| age.limit),
        };
        let given_bom = context.bom.as_ref().map(|_| Rule { gate: Gate::AttestedBom, span: None });
        for rule in self.rules.iter().chain(&given_bom) {
            decision.add(self.result(rule, evaluator.evaluate(&rule.gate)));
        }
        let states = evaluator.exemptions.into_states().filter_map(|(exemption, state)| {
            let source = self.line(Some(&exemption.span))?;
            Some(ExemptionResult { state, exemption: exemption.clone(), source })
        });
        decision.exemptions = states.collect();
        decision.vex = evaluator.vex.into_results();
        if let Some(policy) = &mut decision.policy {
            policy.is_relaxed |= decision.vex.iter().any(|it| it.state == VexState::Applied);
        }
        Ok(decision)
    }

    /// Each rule's key and what it asks, in words.
    pub fn describe(&self) -> Vec<(&'static str, String)> {
        let gates = self.rules.iter().map(|rule| (rule.gate.key(), rule.gate.asked()));
        let signers =
            self.trust.iter().flatten().map(|trust| ("signers", format!("signed by {trust}")));
        let exemptions = (self.exemptions.iter())
            .map(|one| ("exemptions", format!("{} through {}", one.about, one.expires)));
        let least = self.min_signers.iter();
        let least = least.map(|(needed, _)| ("min_signers", count(*needed, "different signer")));
        let tools =
            self.bom_tools.iter().map(|tool| ("sbom.accept_from", format!("a BOM by {tool}")));
        gates.chain(tools).chain(signers).chain(least).chain(exemptions).collect()
    }

    /// Refuses a policy that names an unknown check or an unusable key, or has a rule that can
    /// never match, and warns of a weak one.
    pub fn lint(&self, now: Timestamp) -> Result<Vec<Warning>, InvalidPolicy> {
        self.validate(None).and(self.refuse_misspelling()).and(self.trust())?;
        let expired = self.exemptions.iter().filter(|exemption| exemption.has_expired(now));
        let expired = expired.filter_map(|exemption| self.line(Some(&exemption.span)));
        Ok(expired.map(Warning::ExpiredExemption).chain(self.omissions()).collect())
    }
}

/// The image or file that the run's BOM describes. Of several that were only named, nothing says which.
fn program_digests(run: &Believed) -> Vec<Digest> {
    if let Some(image) = run.image() {
        return image.digests().collect();
    }
    let first = run.artifacts().first().filter(|_| run.package().is_none()).map(|it| it.digest());
    Vec::from_iter(first.filter(|first| run.artifacts().iter().all(|it| it.digest() == *first)))
}
