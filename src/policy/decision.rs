//! The answer of a gate, with its reasons.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{
    Line,
    evaluate::{Evaluation, Met, Unmet},
    exemption::{Exemption, ExemptionState},
    vex::VexResult,
};
use crate::{
    base::{digest::Digest, escape},
    drift::Drift,
    image::PinnedImage,
    model::{CheckId, TargetId},
};

/// Whether a run meets every gate. An unmet gate is reported here, never as an `Err`.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Decision {
    pub(super) schema_version: u32,
    pub(super) passed: bool,
    pub(crate) target: TargetId,
    pub(crate) policy: Option<PolicyInfo>,
    pub(crate) gates: Vec<GateResult>,
    pub(crate) exemptions: Vec<ExemptionResult>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) vex: Vec<VexResult>,
    #[serde(skip)]
    pub(crate) vex_files: Vec<(String, Digest)>,
    #[serde(skip)]
    pub(crate) judged_at: jiff::Timestamp,
    /// The time that was asked about, where the answer is not one for today.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) as_of: Option<jiff::Timestamp>,
    pub(crate) warnings: Vec<Warning>,
    /// The verdicts that an audit of the evidence could not derive again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) not_derived: Vec<CheckId>,
    /// Which tools the policy has a guard take away.
    #[serde(skip)]
    pub(crate) tool_rules: super::withholding::ToolRules,
    /// `complete` and `determined`, which move into `gates` when the first gate is added.
    #[serde(skip)]
    pub(super) implied: Vec<GateResult>,
    #[serde(skip)]
    pub(crate) image: Option<GatedImage>,
}

/// An image that a statement had to be about.
#[derive(Clone, Debug)]
pub(crate) struct GatedImage {
    pub(crate) pinned: PinnedImage,
    /// Its own digest or its index's: the one that the statement was held to.
    pub(crate) digest: Digest,
}

/// Something that weakens a pass, without refusing it. It serializes as its sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// It is a bare statement.
    Unsigned,
    /// It is a bundle, and the verifier ignores signatures.
    SignatureNotChecked,
    /// It was made by passmcp, another MCP checker, so a missing check cannot be detected.
    ForeignStatement,
    /// No gate says which server or artifact it must be about.
    NoTarget,
    /// No gate is about verdicts or scores.
    NoVerdictGate,
    /// An exemption is past its last day.
    ExpiredExemption(Line),
    /// Credentials were given to a live gate, and the attested run had none.
    CredentialsNotSent,
    /// The attested run gave its server this variable, and a live gate does not.
    VariableNotGiven(String),
    /// The statement is of an earlier check inventory, and the evidence cannot bear these out.
    NotDerivedAgain(Vec<CheckId>),
    /// An older run decides, since the one of this time has too few signers to be believed.
    NewerRunLacksSigners(jiff::Timestamp),
    /// A live gate was met at a URL that the statement does not name.
    CatalogOnly,
    /// The gates were judged as of this time, and not as of now.
    AsOf(jiff::Timestamp),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unsigned => "the statement is unsigned, so anyone could have written it",
            Self::SignatureNotChecked => "the signature was not checked, so anyone could have made it",
            Self::ForeignStatement => "the statement is passmcp's, so a check that it leaves out goes unnoticed",
            Self::NoTarget => "no gate pins a target or an artifact, so a statement about any other server would do",
            Self::NoVerdictGate => "no gate looks at the verdicts, so a failing run would do",
            Self::CredentialsNotSent => "the attested run sent no credentials, so none are sent now",
            Self::CatalogOnly => "the live gate shows that this URL serves the attested catalog, and not which image runs there",
            Self::AsOf(time) => return write!(f, "this answer is as of {time:.0}, and is no reason to deploy today"),
            Self::NewerRunLacksSigners(time) => return write!(f, "a newer run, of {time:.0}, has too few signers and was passed over; it may be a failure"),
            Self::NotDerivedAgain(ids) => {
                let ids = crate::base::words::first_of(ids.iter(), usize::MAX);
                return write!(f, "these checks have other rules now, so their verdicts were not derived again: {ids}");
            }
            Self::ExpiredExemption(line) => return write!(f, "this exemption has expired, and excuses nothing: {line}"),
            Self::VariableNotGiven(name) => return write!(f, "the attested run was given the variable {}", escape::quote(name)),
        })
    }
}

impl Serialize for Warning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What a policy file says of itself.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct PolicyInfo {
    pub(crate) file: String,
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
    #[serde(skip)]
    pub(crate) digest: Digest,
    /// A partial run or a VEX statement was accepted, which the file alone does not allow.
    #[serde(skip)]
    pub(crate) is_relaxed: bool,
}

/// One gate: what was asked and what was found. Both may quote a server, so escape them to show them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GateResult {
    /// Its policy key, or `complete`, `determined`, `at`, `artifact`, `sbom`, `against`, `live` or `reproduce`.
    pub gate: &'static str,
    /// What it asks, in words.
    pub asked: String,
    /// What the run has, in words.
    pub found: String,
    /// Whether it holds. `None` for a rule that does not apply, such as signers of an unsigned run.
    pub met: Option<bool>,
    /// Where a policy file states it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Line>,
    /// What changed, for a gate that compares two runs or catalogs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<Drift>,
    /// Why it does not hold, where it does not.
    #[serde(skip)]
    pub unmet: Option<Unmet>,
    /// All of a list, of which `asked` may name only the first few.
    #[serde(skip)]
    pub(crate) entries: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ExemptionResult {
    pub(crate) state: ExemptionState,
    #[serde(flatten)]
    pub(crate) exemption: Exemption,
    pub(crate) source: Line,
}

impl GateResult {
    pub(crate) fn new(
        gate: &'static str,
        asked: impl Into<String>,
        evaluation: Evaluation,
    ) -> Self {
        let (found, unmet) = match evaluation {
            Ok(Met(found)) => (found, None),
            Err(unmet) => (unmet.to_string(), Some(unmet)),
        };
        let met = Some(unmet.is_none());
        Self {
            gate,
            asked: asked.into(),
            found,
            met,
            source: None,
            drift: None,
            unmet,
            entries: Vec::new(),
        }
    }

    /// Whether the gate applies and is not met.
    pub fn refuses(&self) -> bool {
        self.met == Some(false)
    }
}

/// The gates that are not met, on one escaped line.
pub(crate) fn refusals(gates: &[GateResult]) -> String {
    let unmet = gates.iter().filter(|it| it.refuses());
    let unmet =
        unmet.map(|it| format!("{} asks for {}, and found {}", it.gate, it.asked, it.found));
    escape::excerpt(&unmet.collect::<Vec<_>>().join("; "), 2000)
}

impl Decision {
    /// Whether every gate is met.
    pub fn passed(&self) -> bool {
        self.passed
    }

    /// Every gate, in the order in which they were stated.
    pub fn gates(&self) -> &[GateResult] {
        &self.gates
    }

    /// What a reader should know before relying on a pass, such as that nobody signed.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    pub(crate) fn verified_image(&self) -> Option<String> {
        let image = self.image.as_ref().filter(|_| self.passed && self.as_of.is_none())?;
        Some(format!("{}@sha256:{}", image.pinned.name, image.digest))
    }

    /// Adds a gate's result and updates `passed`. `None` adds only the implied gates.
    pub(crate) fn add(&mut self, result: impl Into<Option<GateResult>>) {
        self.gates.extend(self.implied.drain(..).chain(result.into()));
        self.passed = !self.gates.iter().any(GateResult::refuses);
    }
}
