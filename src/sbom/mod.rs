//! Bills of materials: a reader for each format fills a package graph, and one writer turns the
//! graphs into CycloneDX 1.6.
//!
//! ```no_run
//! use mcpvouch::sbom::{Bom, Scope};
//!
//! let bom = Bom::from_path("path/to/server".as_ref(), Scope::All)?;
//! assert!(bom.is_complete());
//! std::fs::write("bom.cdx.json", bom.to_cyclonedx(std::time::SystemTime::now()))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod binary;
mod bom;
mod cyclonedx;
mod distribution;
mod ecosystem;
mod foreign;
mod graph;
#[cfg(feature = "client")]
pub(crate) mod image;
mod installed;
mod locked;
mod lockfile;
mod manifest;
pub(crate) mod osv;
mod package;
mod purl;
pub(crate) mod saved;
#[cfg(test)]
mod tests;
mod versions;
mod workspace;
mod writer;

use std::{fmt, path::Path};

pub use bom::{Bom, Scope};
use cyclonedx::{Property, property};
pub(crate) use ecosystem::Ecosystem;
use graph::{Graph, ROOT};
use package::{Package, Source};
pub(crate) use purl::Purl;
pub use saved::{InvalidBom, SavedBom};

use crate::base::escape;

/// Why there is no bill of materials. The message names the file, the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// What is wrong with an input, without its path. [`Self::at`] adds that.
#[derive(Debug)]
struct BadInput(String);

impl BadInput {
    fn damaged(cause: impl fmt::Display) -> Self {
        let cause = cause.to_string();
        Self(format!(
            "it is cut short or damaged: {}; restore it, or let its package manager write it again",
            escape::clip(cause.trim(), 400)
        ))
    }

    fn missing(dependent: &str, dependency: &str) -> Self {
        let dependent =
            if dependent.is_empty() { "the project".into() } else { escape::quote(dependent) };
        let dependency = escape::quote(dependency);
        Self::damaged(format!("{dependent} needs {dependency}, which it does not list"))
    }

    fn unknown_version(found: impl fmt::Display, known: &str) -> Self {
        let found = escape::quote(&found.to_string());
        Self(format!("it has the unknown version {found}; this mcpvouch reads {known}"))
    }

    fn at(self, path: &Path) -> Error {
        Error(escape::line(&format!("cannot use {}: {}", path.display(), self.0)).into_owned())
    }
}
