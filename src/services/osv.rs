//! osv
