//! A file for each output format, all from the one report.
//!
//! A report quotes a server, and a saved one may have been edited, so every string in it is
//! untrusted: each format escapes it in its own way.

pub(crate) mod attested;
pub(crate) mod badge;
pub(crate) mod cited;
pub(crate) mod decision;
pub(crate) mod editors;
pub(crate) mod events;
pub(crate) mod explanation;
pub(crate) mod guidance;
pub(crate) mod har;
pub(crate) mod html;
pub(crate) mod json;
pub(crate) mod junit;
pub(crate) mod markdown;
pub(crate) mod ndjson;
pub(crate) mod ocsf;
pub(crate) mod otlp;
pub(crate) mod outcome;
pub(crate) mod review;
#[cfg(test)]
pub(crate) mod sample;
pub(crate) mod sarif;
pub(crate) mod summary;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub(crate) mod uri;
pub(crate) mod verification;
