//! Servers that are set up elsewhere.
