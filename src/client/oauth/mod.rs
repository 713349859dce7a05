//! OAuth 2.1, as the MCP authorization chapter profiles it.

mod browser;
pub(crate) mod challenge;
mod discovery;
mod error;
mod fetch;
mod flows;
pub(crate) mod guard;
mod identity;
mod renewal;
pub(crate) mod settings;
pub(crate) mod store;
#[cfg(test)]
mod tests;
mod token;
mod token_source;

pub(crate) use browser::unguessable;
pub(crate) use discovery::{Authority, discover};
pub(crate) use error::SignInError;
pub(crate) use fetch::Fetcher;
#[cfg(feature = "cli")]
pub(crate) use renewal::finish_renewals;
pub use settings::{OAuth, TokenAuthMethod};
pub(crate) use store::usual_store_path;
pub(crate) use token_source::TokenSource;
