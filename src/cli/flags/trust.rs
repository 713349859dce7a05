//! The trust flags.
