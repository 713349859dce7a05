//! Generates spec/.
