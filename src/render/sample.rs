//! Fixed reports for tests.
