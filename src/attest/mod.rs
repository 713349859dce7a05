//! Statements: making, signing and believing them.
