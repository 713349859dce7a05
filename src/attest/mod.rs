//! Statements: making one from a report, and deciding whether to believe one.
//!
//! To believe a statement is to have verified its signature as required, and to have found that its
//! counts, score and digests recompute. A [`Verifier`] does that, with no network. Its [`Believed`]
//! is the only thing that a gate accepts.
//!
//! ```no_run
//! use mcpvouch::attest::{TrustedSigner, Verifier};
//!
//! let key = TrustedSigner::key("ci.pub", &std::fs::read("ci.pub")?)?;
//! let verifier = Verifier::requiring_signature().trusting(key.into());
//! let believed = verifier.believe(&std::fs::read("server.sigstore.json")?)?;
//! println!("{} is {}", believed.target().endpoint, believed.signer());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod approval;
pub(crate) mod attached;
pub(crate) mod attestations;
mod audit;
mod binding;
pub(crate) mod bundle;
pub(crate) mod error;
#[cfg(test)]
pub(crate) mod fixture;
pub(crate) mod inventory;
mod origin;
mod passmcp;
pub(crate) mod provenance;
mod quorum;
mod root;
mod signature;
pub(crate) mod statement;
mod subject;
pub(crate) mod summary;
#[cfg(all(test, feature = "cli"))]
mod tests;
mod time;
pub(crate) mod timestamp;
pub(crate) mod trust;
pub(crate) mod validation;
mod verifier;

pub use approval::{AppliedPolicy, AppliedRule, PolicyInput, RecordedExemption};
pub use audit::{Audit, AuditError};
pub use binding::{Artifact, ArtifactSource, Binding, BindingError};
pub use error::{InvalidTrust, NotAttestable, NotBelieved};
pub use statement::{AttestedItem, AttestedScore, AttestedTarget, CheckVerdict, Statement};
pub use subject::Subject;
pub use time::{TimeSource, TrustedTime};
/// The earlier name of [`SignedBy`].
pub use trust::SignedBy as Signer;
pub use trust::{SignedBy, Trust, TrustedSigner};
pub use verifier::{Believed, VerifiedArtifact, Verifier};
