//! An MCP client that records every exchange and repairs nothing that a server sends.
//!
//! [`Client`] connects, lists and calls. [`Connections`] does so across several named servers.

mod api;
pub(crate) mod arguments;
mod connections;
pub(crate) mod connector;
mod container;
pub(crate) mod credentials;
pub(crate) mod egress;
pub(crate) mod http;
mod http_sse;
mod inbox;
mod kill_switch;
pub(crate) mod message;
pub(crate) mod negotiate;
pub(crate) mod oauth;
pub(crate) mod recorder;
pub(crate) mod redact;
#[cfg(feature = "cli")]
pub(crate) mod relay;
pub(crate) mod request;
mod routing;
pub(crate) mod sandbox;
pub(crate) mod secret;
pub(crate) mod server;
pub(crate) mod session;
mod start_paths;
pub(crate) mod stdio;
pub(crate) mod streamable;
pub(crate) mod throttle;

pub use api::{Client, Error};
pub use connections::Connections;
pub use container::{EngineError, PulledImage};
pub use credentials::Credentials;
pub use oauth::{OAuth, TokenAuthMethod};
pub use secret::Secret;
pub use server::Server;
