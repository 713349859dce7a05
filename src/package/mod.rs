//! A server that is a package of npm or PyPI: its name, the lock that fixes its code, and where
//! that code came from. spec/package.md is the format.

mod attested;
#[cfg(test)]
pub(crate) mod fixture;
mod lock;
pub(crate) mod npm;
mod provenance;
mod pypi;
pub(crate) mod runner;
mod spec;
#[cfg(feature = "client")]
pub(crate) mod variables;

pub use attested::AttestedPackage;
#[cfg(feature = "client")]
pub(crate) use lock::LOCK_VERSION;
pub use lock::Lock;
pub(crate) use lock::{Archive, Locked};
pub use provenance::Provenance;
pub(crate) use pypi::Pypi;
pub use spec::{InvalidPackageSpec, PackageSpec, Registry};
