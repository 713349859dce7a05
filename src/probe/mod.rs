//! The nine phases.
