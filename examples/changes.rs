//! Reads what changed between two runs, and each warning, as values.
//!
//! ```sh
//! cargo run --example changes -- policy.toml approved.sigstore.json new.sigstore.json
//! ```
#![allow(clippy::print_stdout)]

use std::{env, error::Error, process::ExitCode};

use mcpvouch::{
    drift::{Options, TextEdit},
    policy::{Policy, Warning},
    verify::{Attestation, Verification},
};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [policy, older, newer] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: changes POLICY OLDER_BUNDLE NEWER_BUNDLE".into());
    };
    let verified = Verification::new(Policy::load(policy)?)
        .against(Attestation::read(older)?, Options::default())
        .verify(&Attestation::read(newer)?)?;

    for drift in verified.decision().gates().iter().filter_map(|gate| gate.drift.as_ref()) {
        for change in drift.verdicts() {
            println!("{}: {:?}", change.id, change.change);
        }
        // Names and words are the server's, so they are printed escaped.
        for change in drift.catalog() {
            println!("{:?} {:?} changed ({})", change.kind, change.name, change.severity);
            for edit in &change.words {
                if let TextEdit::Added(words) = edit {
                    println!("  new words: {words:?}");
                }
            }
        }
    }
    for warning in verified.decision().warnings() {
        match warning {
            Warning::NoTarget => println!("add [target] to {policy}"),
            other => println!("warning: {other}"),
        }
    }
    Ok(if verified.passed() { ExitCode::SUCCESS } else { ExitCode::from(2) })
}
