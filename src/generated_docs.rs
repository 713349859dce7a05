//! Generates docs/checks.md.
