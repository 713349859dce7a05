//! Derives a bundle's verdicts again from the evidence of its run, with no server.
//!
//! ```sh
//! cargo run --example audit -- server.sigstore.json ci.pub evidence.json
//! ```
#![allow(clippy::print_stdout)]

use std::{env, error::Error, fs, process::ExitCode};

use mcpvouch::attest::{AuditError, TrustedSigner, Verifier};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [bundle, key, evidence] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: audit BUNDLE PUBLIC_KEY EVIDENCE".into());
    };
    let signer = TrustedSigner::key(key, &fs::read(key)?)?;
    let believed =
        Verifier::requiring_signature().trusting(signer.into()).believe(&fs::read(bundle)?)?;
    match believed.audit(&fs::read(evidence)?) {
        Ok(audit) => {
            let derived = believed.verdicts().len() - audit.not_derived.len();
            println!("{derived} verdicts follow from the evidence");
            for id in audit.not_derived {
                println!("{id} is from an earlier check inventory, and was not derived again");
            }
            return Ok(ExitCode::SUCCESS);
        }
        Err(AuditError::OtherFile { attested, .. }) => {
            println!("ask the signer for sha256:{attested}")
        }
        Err(other) => println!("the evidence does not support the statement: {other}"),
    }
    Ok(ExitCode::FAILURE)
}
