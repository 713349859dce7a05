//! Verifies a bundle with gates set in code, then checks that the running server still matches.
//!
//! ```sh
//! cargo run --example live_gates -- server.sigstore.json ci.pub https://mcp.example/mcp
//! ```
#![allow(clippy::print_stdout)]

use std::{env, error::Error, fs, process::ExitCode, time::Duration};

use mcpvouch::{
    attest::{TrustedSigner, Verifier},
    client::Server,
    drift,
    policy::Policy,
    probe::Run,
    verify::{Attestation, Verification},
};

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [bundle, key, url] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: live_gates BUNDLE PUBLIC_KEY URL".into());
    };
    let server = Server::http(url)?;
    let policy = Policy::default()
        .about(&server.target())
        .max_fail(0)
        .min_score(80.0)
        .max_age(Duration::from_hours(24))
        .must_pass("catalog.text.hidden");
    let signer = TrustedSigner::key(key, &fs::read(key)?)?;
    let verification = Verification::new(policy)
        .with_verifier(Verifier::requiring_signature().trusting(signer.into()));

    let verified = verification.verify(&Attestation::read(bundle)?)?;
    let verified = verified.live(Run::new(server.clone())).await?;
    let verified = verified.reproduce(Run::new(server), drift::Options::default()).await?;
    for gate in verified.decision().gates() {
        println!(
            "{} {}: {:?}",
            if gate.refuses() { "NOT MET" } else { "met" },
            gate.gate,
            gate.found
        );
    }
    Ok(if verified.passed() { ExitCode::SUCCESS } else { ExitCode::from(2) })
}
