//! Checks a server, with a plan of its own, and prints what to fix. Only tools that declare
//! themselves read-only are called.
//!
//! ```sh
//! TOKEN=... cargo run --example read_only_check -- https://mcp.example/mcp
//! ```
#![allow(clippy::print_stdout)]

use std::{env, error::Error, process::ExitCode};

use mcpvouch::{
    checks,
    client::{Credentials, Server},
    model::Verdict,
    probe::Run,
};

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn Error>> {
    let url = env::args().nth(1).ok_or("usage: read_only_check URL")?;
    let credentials = env::var("TOKEN").map(Credentials::bearer).unwrap_or_default();

    let mut run = Run::new(Server::http(&url)?.credentials(credentials));
    let plan = run.plan_mut();
    plan.pacing.timeout_ms = 10_000;
    plan.pacing.samples = 2;
    plan.tools.deny.push("slow_*".to_owned());

    let evidence = run.observe().await;
    let report = checks::judge(&evidence);
    for finding in report.findings.iter().filter(|finding| finding.status.is_problem()) {
        println!("{} {}: {}", finding.status, finding.id.as_str(), finding.detail);
    }
    if let Some(blocked) = &report.blocked {
        return Err(format!("{blocked}. {}", blocked.hint).into());
    }
    println!("{}", report.verdict);
    Ok(if report.verdict == Verdict::NotReady { ExitCode::from(2) } else { ExitCode::SUCCESS })
}
