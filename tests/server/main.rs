//! The servers that the tests run against. They share no code with what they test.
//!
//!     test-server rmcp stdio|http
//!     test-server scripted stdio|http|sse SCRIPT
//!
//! SCRIPT is a JSON file, read again for each request, or the JSON itself: see `script.rs`. Over
//! HTTP a server prints its URL, and ends when its stdin closes.
#![allow(clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr)]

mod behaviour;
mod http;
mod listen;
mod methods;
mod script;
mod sdk;
mod stdio;
mod wire;

use std::{sync::Arc, time::Duration};

use methods::Server;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let scripted = |source: &str| Arc::new(Server::new(source));
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["rmcp", "stdio", ..] => sdk::over_stdio().await,
        ["rmcp", "http", ..] => listen::serve(sdk::router(), "/mcp", None).await,
        ["scripted", "stdio", source, ..] => stdio::serve(scripted(source)).await,
        ["scripted", "http", source, ..] => http::serve(scripted(source), "/mcp").await,
        ["scripted", "sse", source, ..] => http::serve(scripted(source), "/sse").await,
        // The child that the `leaves_child` fault leaves.
        ["linger"] => tokio::time::sleep(Duration::from_secs(120)).await,
        _ => {
            eprintln!("usage: test-server rmcp stdio|http, or scripted stdio|http|sse SCRIPT");
            std::process::exit(64);
        }
    }
    // A pending read of stdin would hold up the runtime's own shutdown.
    std::process::exit(0);
}
