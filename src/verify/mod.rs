//! The whole of a verification: believe an attestation, audit its evidence, and gate it.
//!
//! A statement that cannot be believed is an `Err`. An unmet gate is not, so check
//! [`Verified::passed`].

#[cfg(feature = "cli")]
pub(crate) mod approvals;
mod image;
#[cfg(feature = "client")]
mod live;
#[cfg(feature = "client")]
mod package;
#[cfg(feature = "client")]
pub(crate) mod replan;
#[cfg(feature = "cli")]
pub(crate) mod start;
mod summary;

use std::{io, path::Path};

pub use summary::NoSummary;
#[cfg(feature = "client")]
pub use {live::LiveError, package::InstallError, replan::PlanMismatch};

use crate::{
    attest::{Artifact, Audit, AuditError, Believed, NotBelieved, Verifier},
    base::{files, limits},
    drift::{self, FileKind, Incomparable, InvalidSnapshot, Snapshot},
    image::PinnedImage,
    policy::{
        Context, Decision, GateResult, InvalidPolicy, Policy, Warning, decision::GatedImage,
        evaluate::holds_if,
    },
};

/// A bare statement, or one or more Sigstore bundles of one, not yet believed.
#[derive(Clone, Debug)]
pub struct Attestation {
    name: String,
    /// `None` where the bundles are all that a registry holds, of whatever statements.
    file: Option<Vec<u8>>,
    bundles: Vec<Vec<u8>>,
    /// The image that it must be about.
    image: Option<PinnedImage>,
}

impl Attestation {
    /// One that is already in memory. `name` is for messages.
    pub fn new(name: impl Into<String>, file: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), file: Some(file.into()), bundles: Vec::new(), image: None }
    }

    /// Reads a file of at most 64 MiB.
    pub fn read(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        Ok(Self::new(path.display().to_string(), files::read(path, limits::DOCUMENT_BYTES)?))
    }

    /// Adds a bundle that signs the same statement, and may be called again for each signer. One
    /// that is damaged, a stranger's or of another statement is ignored, if enough others remain.
    #[must_use]
    pub fn with_bundle(mut self, bundle: impl Into<Vec<u8>>) -> Self {
        self.bundles.push(bundle.into());
        self
    }
}

/// What believing an attestation found, beside its statement.
pub(crate) struct Notes {
    audit: Audit,
    image: Option<PinnedImage>,
    warnings: Vec<Warning>,
}

/// Why a verification has no answer. A `String` in it is the name of an [`Attestation`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum VerifyError {
    #[error(transparent)]
    Policy(#[from] InvalidPolicy),
    #[error("cannot believe {0}")]
    NotBelieved(String, #[source] NotBelieved),
    #[error(
        "{0} has no bundle beside it that holds an evaluation; attest that image, and attach the bundle"
    )]
    NoBundle(String),
    #[error("the evidence does not bear the statement out")]
    Evidence(#[from] AuditError),
    #[error("cannot believe the older file, {0}")]
    OlderUnreadable(String, #[source] InvalidSnapshot),
    #[error(
        "the older file, {0}, is unsigned, and is held to the same trust as the newer one; give a signed attestation"
    )]
    OlderUnsigned(String),
    #[error("the two runs cannot be compared")]
    Incomparable(#[from] Incomparable),
}

/// What an attestation is held to. It may be kept and used again.
#[derive(Clone, Debug)]
#[must_use]
pub struct Verification {
    policy: Policy,
    verifier: Verifier,
    context: Context,
    evidence: Option<Vec<u8>>,
    older: Option<(Attestation, drift::Options)>,
}

impl Verification {
    /// Requires a signature by the policy's signers, and then each of its gates.
    pub fn new(policy: Policy) -> Self {
        let verifier = Verifier::requiring_signature();
        Self { policy, verifier, context: Context::now(), evidence: None, older: None }
    }

    /// Believes by this verifier. What the policy asks of a signature must hold as well, and only
    /// a `dangerous_` verifier does without one.
    pub fn with_verifier(self, mut verifier: Verifier) -> Self {
        verifier.requires_signature |= !(verifier.accepts_unsigned || verifier.ignores_signature);
        Self { verifier, ..self }
    }

    /// Gates at another time, or with a bill of materials.
    pub fn with_context(self, context: Context) -> Self {
        Self { context, ..self }
    }

    /// Believes only a statement that this `evidence.json` supports: see [`Believed::audit`].
    pub fn with_evidence(self, evidence_file: impl Into<Vec<u8>>) -> Self {
        Self { evidence: Some(evidence_file.into()), ..self }
    }

    /// Also requires no drift from an older attestation, whose signature is verified in the same
    /// way. If the newer statement is unsigned, the older may also be a report or a baseline.
    pub fn against(self, older: Attestation, options: drift::Options) -> Self {
        Self { older: Some((older, options)), ..self }
    }

    /// Believes the attestation and applies every gate. An incomplete run never passes. It
    /// contacts nothing.
    pub fn verify(&self, attestation: &Attestation) -> Result<Verified, VerifyError> {
        let (believed, notes) = self.believe(attestation)?;
        let mut decision = self.gate(&believed, notes)?;
        decision.add(None);
        Ok(Verified { believed, decision })
    }

    /// Adds a gate on the target, where only the believed statement tells whether words are one.
    #[cfg(feature = "cli")]
    pub(crate) fn about(self, target: &crate::model::Target) -> Self {
        Self { policy: self.policy.about(target), ..self }
    }

    pub(crate) fn believe(
        &self,
        attestation: &Attestation,
    ) -> Result<(Believed, Notes), VerifyError> {
        let (believed, warnings) = self.statement_of(attestation)?;
        let audit = self.evidence.as_ref().map(|file| believed.audit(file)).transpose()?;
        let (audit, image) = (audit.unwrap_or_default(), attestation.image.clone());
        Ok((believed, Notes { audit, image, warnings }))
    }

    fn statement_of(
        &self,
        attestation: &Attestation,
    ) -> Result<(Believed, Vec<Warning>), VerifyError> {
        let Attestation { name, file, bundles, image } = attestation;
        let mut verifier = self.policy.tighten(self.verifier.clone())?;
        verifier.image = image.iter().flat_map(PinnedImage::digests).collect();
        let Some(file) = file else {
            let (newest, warnings) = attestation.newest(&verifier, &self.context)?;
            return Ok((self.deciding(newest, image.as_ref())?, warnings));
        };
        match verifier.believe_with(file, &Vec::from_iter(bundles.iter().map(Vec::as_slice))) {
            Ok(believed) => Ok((believed, Vec::new())),
            Err(error) => Err(VerifyError::NotBelieved(name.clone(), error)),
        }
    }

    fn gate_policy(
        &self,
        believed: &Believed,
        image: Option<&PinnedImage>,
    ) -> Result<Decision, InvalidPolicy> {
        let Some(image) = image.map(|it| GatedImage::new(it, believed)) else {
            return self.policy.gate(believed, &self.context);
        };
        let artifact = Artifact::new(&image.pinned.name, image.digest);
        let mut decision =
            self.policy.clone().about_artifact(artifact).gate(believed, &self.context)?;
        decision.image = Some(image);
        Ok(decision)
    }

    pub(crate) fn gate(&self, believed: &Believed, notes: Notes) -> Result<Decision, VerifyError> {
        let Notes { audit, image, warnings } = notes;
        let mut decision = self.gate_policy(believed, image.as_ref())?;
        decision.warnings.extend(warnings);
        if !audit.not_derived.is_empty() {
            decision.warnings.push(Warning::NotDerivedAgain(audit.not_derived.clone()));
            decision.not_derived = audit.not_derived;
        }
        if let Some((older, options)) = &self.older {
            let asked = format!("no worse than {}", older.name);
            let (older, newer) = (self.believe_older(older, believed)?, believed.clone().into());
            decision.add_comparison(no_worse("against", asked, &older, &newer, *options)?);
        }
        Ok(decision)
    }

    fn believe_older(
        &self,
        older: &Attestation,
        newer: &Believed,
    ) -> Result<Snapshot, VerifyError> {
        let unreadable = |error| VerifyError::OlderUnreadable(older.name.clone(), error);
        let Some(file) = &older.file else { return Ok(self.statement_of(older)?.0.into()) };
        match FileKind::detect(file).map_err(unreadable)? {
            FileKind::Report | FileKind::Baseline if newer.signer().is_verified() => {
                Err(VerifyError::OlderUnsigned(older.name.clone()))
            }
            FileKind::Report | FileKind::Baseline if older.bundles.is_empty() => {
                Snapshot::parse(file).map_err(unreadable)
            }
            _ => Ok(self.statement_of(older)?.0.into()),
        }
    }
}

/// A believed statement, and whether it meets the gates.
#[derive(Clone, Debug)]
#[must_use = "a statement that is believed may still be refused: ask `passed`"]
pub struct Verified {
    pub(crate) believed: Believed,
    pub(crate) decision: Decision,
}

impl Verified {
    /// Whether every gate is met.
    pub fn passed(&self) -> bool {
        self.decision.passed()
    }

    /// The statement, and who signed it.
    pub fn statement(&self) -> &Believed {
        &self.believed
    }

    /// Each gate's result, and the warnings.
    pub fn decision(&self) -> &Decision {
        &self.decision
    }
}

impl Decision {
    /// Adds a gate that compares runs. It counts as a gate on the verdicts, so that warning goes.
    fn add_comparison(&mut self, result: GateResult) {
        self.warnings.retain(|warning| *warning != Warning::NoVerdictGate);
        self.add(result);
    }
}

/// Met only where the comparison was made and shows no drift. Different targets are an error.
fn no_worse(
    gate: &'static str,
    asked: String,
    older: &Snapshot,
    newer: &Snapshot,
    options: drift::Options,
) -> Result<GateResult, Incomparable> {
    let drift = match drift::compare(older, newer, options) {
        Ok(drift) => drift,
        Err(error @ Incomparable::Targets(..)) => return Err(error),
        Err(error) => return Ok(GateResult::new(gate, asked, holds_if(false, error))),
    };
    // passmcp's statements have no place for a catalog. Ours lack one only if nobody looked.
    let could_have_catalog = older.run.as_ref().is_none_or(|run| run.is_ours());
    let evaluation = match (&older.catalogs, &newer.catalogs) {
        _ if drift.drifted() => holds_if(false, drift.summary()),
        (Some(_), None) => holds_if(false, "the newer run has no catalog to compare"),
        (None, Some(_)) if could_have_catalog => {
            holds_if(false, "the older run has no catalog to compare")
        }
        _ => holds_if(true, drift.summary()),
    };
    Ok(GateResult { drift: Some(drift), ..GateResult::new(gate, asked, evaluation) })
}
