//! OAuth 2.1.
