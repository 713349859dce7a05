//! Signs in as a machine, lists a server's tools, and calls one if it is named.
//!
//! ```sh
//! CLIENT_ID=ci CLIENT_SECRET=... cargo run --example client_credentials -- \
//!     https://mcp.example/mcp search '{"query": "rust"}'
//! ```
#![allow(clippy::print_stdout)]

use std::{env, error::Error};

use mcpvouch::client::{Client, Credentials, OAuth, Server};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut args = env::args().skip(1);
    let url = args.next().ok_or("usage: client_credentials URL [TOOL [JSON]]")?;
    let variable = |name| env::var(name).map_err(|_| format!("set {name}"));
    let oauth = OAuth::client_credentials(variable("CLIENT_ID")?, variable("CLIENT_SECRET")?);

    let client =
        Client::connect(Server::http(&url)?.credentials(Credentials::oauth(oauth))).await?;
    for tool in client.catalog().await?.tools() {
        println!("{} is {}", tool.name().escape_debug(), tool.kind());
    }
    if let Some(tool) = args.next() {
        let arguments = serde_json::from_str(args.next().as_deref().unwrap_or("{}"))?;
        println!("{:#}", client.call_tool(&tool, arguments).await?);
    }
    client.close().await;
    Ok(())
}
