//! A gateway that admits an MCP server only on a signed attestation that meets its policy, and
//! exposes only the tools that were attested. It uses the offline core alone:
//!
//!     cargo run --no-default-features --example gateway -- \
//!         policy.toml server.sigstore.json https://mcp.example/mcp
#![allow(clippy::print_stdout, clippy::print_stderr)]

use std::{env, error::Error, process::ExitCode};

use mcpvouch::{
    model::Target,
    policy::Policy,
    verify::{Attestation, Verification},
};

fn main() -> ExitCode {
    match admits() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(2),
        Err(error) => {
            let cause = error.source().map(|cause| format!(": {cause}"));
            eprintln!("error: {error}{}", cause.unwrap_or_default());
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
    // A statement that none of the policy's signers has signed is an error.
    let verified = Verification::new(policy).verify(&Attestation::read(bundle)?)?;
    let (believed, decision) = (verified.statement(), verified.decision());

    for warning in decision.warnings() {
        eprintln!("warning: {warning}");
    }
    // `asked` and `found` may quote the server, so they are printed escaped.
    for gate in decision.gates().iter().filter(|gate| gate.refuses()) {
        println!("refuse {url}: asked {:?}, found {:?}", gate.asked, gate.found);
    }
    if decision.passed() {
        println!("admit {url}, {}", believed.signer());
        for tool in believed.catalog().into_iter().flat_map(|catalog| catalog.tools()) {
            println!("  expose {:?} ({})", tool.name(), tool.kind());
        }
    }
    Ok(decision.passed())
}
