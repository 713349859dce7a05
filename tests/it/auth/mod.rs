//! Signing in, and credentials that cannot leak.

mod interop;
mod issuer;
mod leaks;
mod login;
mod machine;
mod renewal;
mod static_credentials;
mod target_name;

use std::{
    io::{BufRead, BufReader, Read},
    process::Stdio,
};

use serde_json::Value;
use url::Url;

use crate::support::{Ran, Workspace, finding};

/// Where a workspace keeps its sign-ins.
const STORE: &str = "store/tokens.json";

fn command(workspace: &Workspace, args: &[&str]) -> std::process::Command {
    let mut command = workspace.command(args);
    command.env("MCPVOUCH_TOKEN_STORE", STORE);
    command
}

fn run(workspace: &Workspace, args: &[&str]) -> Ran {
    Ran::of(&mut command(workspace, args))
}

/// A check, as JSON, of the phases up to the handshake.
fn sign_in(workspace: &Workspace, url: &str, flags: &[&str]) -> Ran {
    run(
        workspace,
        &[&["check", url, "--output", "json", "--phases", "discovery,auth,handshake"], flags]
            .concat(),
    )
}

#[track_caller]
fn assert_statuses(report: &Value, expected: &[(&str, &str)]) {
    for (id, status) in expected {
        let finding = finding(report, id);
        assert_eq!(finding["status"], *status, "{finding}");
    }
}

/// Runs `login`, with a browser that approves whatever it is asked.
fn log_in(workspace: &Workspace, url: &str, flags: &[&str]) -> Ran {
    let mut command =
        command(workspace, &[&["login", url, "--redirect-port", "0"], flags].concat());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = String::new();
    for line in BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap) {
        if line.starts_with("  http") {
            browse(line.trim().parse().unwrap());
        }
        stderr += &format!("{line}\n");
    }
    let mut stdout = String::new();
    child.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
    Ran { code: child.wait().unwrap().code(), stdout, stderr }
}

/// Follows redirects on loopback, with cookies.
fn browse(mut url: Url) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (browser, mut cookies) = (issuer::loopback_client(), Vec::<String>::new());
    loop {
        assert_eq!(url.host_str(), Some("127.0.0.1"));
        let request = browser.get(url.clone()).header("cookie", cookies.join("; "));
        let page = runtime.block_on(async { request.send().await }).unwrap();
        for cookie in page.headers().get_all("set-cookie") {
            cookies.insert(0, cookie.to_str().unwrap().split(';').next().unwrap().to_owned());
        }
        let Some(next) = page.headers().get("location") else {
            return assert_eq!(page.status(), 200, "{url}");
        };
        url = url.join(next.to_str().unwrap()).unwrap();
    }
}
