//! A gateway's view of one `tools/list`: the guard is given both messages, and says what the client
//! may see. It uses the offline core alone:
//!
//!     cargo run --no-default-features --example guard -- policy.toml server.sigstore.json tools.json
#![allow(clippy::print_stdout)]

use std::{env, error::Error, fs};

use jiff::Timestamp;
use mcpvouch::{
    guard::{Event, Guard},
    policy::Policy,
    verify::{Attestation, Verification},
};

fn main() -> Result<(), Box<dyn Error>> {
    let [policy, bundle, result] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: guard POLICY BUNDLE RESULT".into());
    };
    let verified = Verification::new(Policy::load(policy)?).verify(&Attestation::read(bundle)?)?;
    // One for each session. It refuses a statement that is unsigned or has not met its gates.
    let mut guard = Guard::new(&verified)?;

    let request = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
    for line in guard.client_sent(request.as_bytes(), Timestamp::now()).to_server {
        println!("to the server: {line}");
    }
    let answer = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{}}}"#, fs::read_to_string(result)?);
    let step = guard.server_sent(answer.as_bytes(), Timestamp::now());
    for event in step.events {
        if let Event::Unapproved { kind, name, reason, .. } = event {
            println!("the {} {name:?} {reason}", kind.as_str());
        }
    }
    step.to_client.iter().for_each(|line| println!("to the client: {line}"));
    Ok(())
}
