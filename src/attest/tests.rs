//! Believing, from the bytes up.
