//! A refresh token that rotates, when the run cannot end well.
#![cfg(unix)]

use std::{
    fs,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

use super::{
    STORE, assert_statuses, command,
    issuer::Issuer,
    login::{expire, logged_in, renew},
};
use crate::support::{BINARY, Ran, Workspace, finding};

/// A check whose refresh token the issuer has just spent, and whose answer it holds back.
fn mid_renewal(issuer: &Issuer, workspace: &Workspace, url: &str) -> Child {
    let asked = issuer.books().token_requests.len();
    issuer.books().holds_answers = true;
    let mut check = command(workspace, &["check", url, "--phases", "auth,resilience"]);
    let child = check.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let started = Instant::now();
    while issuer.books().token_requests.len() == asked {
        assert!(started.elapsed() < Duration::from_mins(1), "no renewal was asked for");
        std::thread::sleep(Duration::from_millis(10));
    }
    child
}

#[track_caller]
fn assert_still_signed_in(issuer: &Issuer, workspace: &Workspace, url: &str) {
    let report = renew(workspace, url).exits(0).json();
    assert_statuses(&report, &[("resilience.token_refresh", "pass")]);
    assert_eq!(issuer.books().stale_refreshes, 0);
    assert_eq!(workspace.path("store").read_dir().unwrap().count(), 2, "the store and its lock");
}

#[track_caller]
fn assert_server_is_not_blamed(issuer: &Issuer, workspace: &Workspace, url: &str) {
    let report = renew(workspace, url).says("an earlier run renewed it").json();
    assert_eq!(finding(&report, "resilience.token_refresh")["status"], "skip");
    expire(issuer, workspace);
    renew(workspace, url).exits(1).says("an earlier run renewed it").says("mcpvouch login");
}

#[test]
fn an_interrupted_run_still_saves_the_new_token() {
    let (issuer, workspace, url) = logged_in();
    let child = mid_renewal(&issuer, &workspace, &url);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    std::thread::sleep(Duration::from_millis(500));
    issuer.books().holds_answers = false;
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(1));
    assert_still_signed_in(&issuer, &workspace, &url);
}

#[test]
fn with_no_room_for_the_new_token_the_old_one_is_not_spent() {
    let (issuer, workspace, url) = logged_in();
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 0; exec "$@""#, "sh", BINARY]);
    limited.args(["check", &url, "--phases", "auth,resilience"]).current_dir(workspace.path(""));
    limited.env_clear().env("HOME", workspace.path("")).env("MCPVOUCH_TOKEN_STORE", STORE);
    Ran::of(&mut limited).says("warning:").says("The sign-in is unchanged");
    assert_still_signed_in(&issuer, &workspace, &url);
}

#[test]
fn a_new_token_that_cannot_be_saved_ends_the_run_and_the_next_says_why() {
    let (issuer, workspace, url) = logged_in();
    let child = mid_renewal(&issuer, &workspace, &url);
    let (store, aside) = (workspace.path(STORE), workspace.path("aside"));
    fs::rename(&store, &aside).unwrap();
    fs::create_dir(&store).unwrap();
    issuer.books().holds_answers = false;
    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&ended.stderr).contains("the sign-in is lost"), "{ended:?}");
    fs::remove_dir(&store).unwrap();
    fs::rename(&aside, &store).unwrap();
    assert_server_is_not_blamed(&issuer, &workspace, &url);
}

#[test]
fn after_a_run_that_was_killed_the_next_says_why_until_a_new_login() {
    let (issuer, workspace, url) = logged_in();
    let mut child = mid_renewal(&issuer, &workspace, &url);
    child.kill().unwrap();
    child.wait().unwrap();
    issuer.books().holds_answers = false;
    assert_server_is_not_blamed(&issuer, &workspace, &url);
    super::log_in(&workspace, &url, &[]).exits(0);
    issuer.books().stale_refreshes = 0;
    assert_still_signed_in(&issuer, &workspace, &url);
}
