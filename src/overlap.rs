//! Clashes between servers.
