//! Locks a package, and starts exactly that lock from the store. `command` starts any other
//! command with the same client, for comparison.
//!
//! ```sh
//! cargo run --example locked_package -- lock npm:NAME [BIN [ALLOWED_SCRIPT...]] >lock.json
//! cargo run --example locked_package -- start lock.json [ARGUMENT...]
//! cargo run --example locked_package -- command npx -y NAME
//! ```
#![allow(clippy::print_stdout)]

use std::{env, error::Error, fs};

use mcpvouch::{
    client::{Client, Server},
    package::PackageSpec,
    store::{Store, Wanted},
};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = env::args().skip(1).collect();
    let server = match words.as_slice() {
        [action, spec, rest @ ..] if action == "lock" => {
            let mut wanted = Wanted::from(spec.parse::<PackageSpec>()?);
            wanted.bin = rest.first().cloned();
            wanted.allow_scripts = rest.iter().skip(1).cloned().collect();
            let resolved = Store::usual()?.resolve(&wanted)?;
            println!("{}", serde_json::to_string_pretty(&resolved.lock)?);
            return Ok(());
        }
        [action, lock, arguments @ ..] if action == "start" => {
            let installed = Store::usual()?.install(&serde_json::from_slice(&fs::read(lock)?)?)?;
            for name in installed.withheld_scripts() {
                println!("withheld the script of {name}");
            }
            Server::package(installed, arguments)
        }
        [action, command @ ..] if action == "command" => Server::stdio(command),
        _ => return Err("usage: locked_package lock SPEC | start LOCK | command WORD...".into()),
    };
    let client = Client::connect(server).await?;
    for tool in client.catalog().await?.tools() {
        println!("tool {}", tool.name().escape_debug());
    }
    client.close().await;
    Ok(())
}
