//! Signing in, and what the server lets through without it.

mod protection;
#[cfg(test)]
mod tests;
mod token;

use super::Check;

pub(super) const CHECKS: &[Check] = &[
    token::MODE,
    token::REGISTRATION,
    token::TOKEN,
    token::TYPE,
    token::EXPIRY,
    token::SCOPE,
    protection::REJECTS_GARBAGE,
    protection::UNAUTHENTICATED_TOOLS,
    protection::SECRET_REFLECTED,
    token::REFRESH,
];
