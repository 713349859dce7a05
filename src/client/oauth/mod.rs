//! OAuth 2.1, as the MCP authorization chapter profiles it.

mod browser;
pub(crate) mod challenge;
mod discovery;
mod fetch;
mod flows;
pub(crate) mod guard;
mod halt;
mod identity;
mod keeper;
pub(crate) mod settings;
pub(crate) mod store;
#[cfg(test)]
mod tests;
mod token;

pub(crate) use browser::unguessable;
pub(crate) use discovery::{Authority, discover};
pub(crate) use fetch::Fetcher;
pub(crate) use halt::Halt;
pub(crate) use keeper::Keeper;
pub use settings::{OAuth, TokenAuthMethod};
