//! A gateway that admits an MCP server only on a signed attestation that meets its policy, and
//! exposes only the tools that were attested. It uses the offline core alone:
//!
//!     cargo run --no-default-features --example gateway -- \
//!         policy.toml server.sigstore.json https://mcp.example/mcp
#![allow(clippy::print_stdout, clippy::print_stderr)]

use std::{env, error::Error, fs, process::ExitCode};

use mcpvouch::{
    model::Target,
    policy::{Context, Policy},
};

fn main() -> ExitCode {
    match admits() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(2),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn admits() -> Result<bool, Box<dyn Error>> {
    let [policy, bundle, url] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: gateway POLICY BUNDLE URL".into());
    };
    // The route's own URL is pinned, so a good attestation of another server will not do.
    let policy = Policy::load(policy)?.about(&Target::http(url)?);
    if policy.trust()?.is_none() {
        return Err("the policy names no signers, so anyone could write the attestation".into());
    }
    let believed = policy.verifier()?.believe(&fs::read(bundle)?)?;
    let decision = policy.gate(&believed, &Context::now())?;

    // Both may quote the server, so they are printed escaped.
    for row in decision.gates().iter().filter(|row| row.refuses()) {
        println!("refuse {url}: asked {:?}, found {:?}", row.asked, row.found);
    }
    if decision.passed() {
        println!("admit {url}, {}", believed.signer());
        for tool in believed.catalog().into_iter().flat_map(|catalog| catalog.tools()) {
            println!("  expose {:?} ({})", tool.name(), tool.kind());
        }
    }
    Ok(decision.passed())
}
