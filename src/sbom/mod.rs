//! Bills of materials.

mod cyclonedx;
mod ecosystem;
pub(crate) mod saved;

pub(crate) use ecosystem::Ecosystem;
