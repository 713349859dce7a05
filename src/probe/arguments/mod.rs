//! Arguments from a schema.
