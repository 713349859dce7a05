//! Statements: making one from a report, and deciding whether to believe one.
//!
//! A [`Verifier`] turns the bytes of a statement or a Sigstore bundle into a [`Believed`], which is
//! the only thing that a gate accepts. Nothing here touches the network.
//!
//! ```no_run
//! use mcpvouch::attest::{Trust, TrustedSigner, Verifier};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let key = TrustedSigner::key("ci.pub", &std::fs::read("ci.pub")?)?;
//! let verifier = Verifier::new().trusting(Trust::from(key));
//! let believed = verifier.believe(&std::fs::read("server.sigstore.json")?)?;
//! println!("{} is {}", believed.target().endpoint, believed.signer());
//! # Ok(())
//! # }
//! ```

mod believed;
mod bundle;
mod error;
#[cfg(test)]
pub(crate) mod fixture;
pub(crate) mod key;
mod passmcp;
mod signature;
pub(crate) mod statement;
#[cfg(test)]
mod tests;
mod trust;
mod validation;

pub(crate) use believed::VerifiedArtifact;
pub use believed::{Believed, Verifier};
pub(crate) use bundle::{Form, Signable};
pub(crate) use error::causes;
pub use error::{InvalidTrust, NotAttestable, NotBelieved};
pub(crate) use signature::Covered;
pub use statement::{
    AttestedItem, AttestedScore, AttestedTarget, CheckVerdict, Statement, Subject,
};
pub use trust::{Signer, Trust, TrustedSigner};
