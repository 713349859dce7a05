//! A file for each output format, all from the one report.
//!
//! A report quotes a server, and a saved one may have been edited, so every string in it is
//! untrusted: each format makes it inert in its own way.

#[cfg(test)]
pub(crate) mod sample;
mod summary;
pub(crate) mod text;
