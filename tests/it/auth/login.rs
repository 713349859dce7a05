//! `login`, `logout` and the token store.

use serde_json::{Value, json};

use super::{STORE, assert_statuses, issuer::Issuer, log_in, run, sign_in};
use crate::support::{Ran, Workspace};

pub(super) fn logged_in() -> (Issuer, Workspace, String) {
    let (issuer, workspace) = (Issuer::before(json!({})), Workspace::new());
    let url = issuer.at("/mcp");
    log_in(&workspace, &url, &[]).exits(0).says("Signed in");
    (issuer, workspace, url)
}

fn store(workspace: &Workspace) -> Value {
    serde_json::from_str(&workspace.read(STORE)).unwrap()
}

pub(super) fn expire(issuer: &Issuer, workspace: &Workspace) {
    let mut aged = store(workspace);
    aged["sign_ins"][0]["token"]["obtained_at"] = json!("2020-01-01T00:00:00Z");
    workspace.write(STORE, aged.to_string());
    issuer.books().live.clear();
}

pub(super) fn renew(workspace: &Workspace, url: &str) -> Ran {
    run(workspace, &["check", url, "--output", "json", "--phases", "auth,resilience"])
}

#[test]
fn a_login_serves_later_runs_until_logout() {
    let (issuer, workspace, url) = logged_in();
    assert_eq!(
        sign_in(&workspace, &url, &[]).exits(0).json()["plan"]["credentials"]["mode"],
        "authorization-code"
    );
    sign_in(&workspace, &url, &["--auth", "none"]).exits(1);
    assert_eq!(issuer.books().token_requests.len(), 1);
    // Revoked before its time, then expired.
    issuer.books().live.clear();
    run(&workspace, &["call", &url, "echo", "--arg", "text=hello"]).exits(0).says("hello");
    expire(&issuer, &workspace);
    assert_statuses(
        &renew(&workspace, &url).exits(0).json(),
        &[("auth.token", "pass"), ("resilience.token_refresh", "pass")],
    );

    run(&workspace, &["logout", &url]).exits(0).says("is revoked");
    assert!(issuer.books().refresh_tokens.is_empty());
    assert_eq!(store(&workspace)["sign_ins"], json!([]));
    run(&workspace, &["logout", &url]).exits(0).says("No sign-in");
}

#[test]
fn runs_at_once_neither_damage_the_store_nor_lose_a_rotated_refresh_token() {
    let (issuer, workspace, url) = logged_in();
    expire(&issuer, &workspace);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                assert_statuses(
                    &renew(&workspace, &url).exits(0).json(),
                    &[("resilience.token_refresh", "pass")],
                )
            });
        }
    });
    let books = issuer.books();
    assert_eq!(books.stale_refreshes, 0);
    assert!(
        books
            .refresh_tokens
            .contains(store(&workspace)["sign_ins"][0]["token"]["refresh_token"].as_str().unwrap())
    );
}

#[test]
fn a_renewal_that_is_refused_fails_its_check_and_once_the_token_is_spent_blocks() {
    let (issuer, workspace, url) = logged_in();
    issuer.books().refresh_tokens.clear();
    assert_statuses(
        &renew(&workspace, &url).exits(2).json(),
        &[("resilience.token_refresh", "fail")],
    );
    expire(&issuer, &workspace);
    renew(&workspace, &url).exits(1).says("Run `mcpvouch login` again");
}

#[test]
fn a_stored_token_goes_to_no_other_server_and_is_not_used_for_another_issuer() {
    let (issuer, workspace, url) = logged_in();
    let other = Issuer::before(json!({}));
    other.books().resource_metadata =
        json!({"resource": url, "authorization_servers": [issuer.at("")]});
    other.books().live = issuer.books().live.clone();
    sign_in(&workspace, &other.at("/mcp"), &["--allow-resource-mismatch"])
        .exits(1)
        .says("no credentials were given");
    sign_in(&workspace, &url, &["--issuer", &other.at("")]).exits(1).says("is for another issuer");
    sign_in(&workspace, &url, &["--scope", "write"]).exits(1).says("is for another scope");
    issuer.books().resource_metadata =
        json!({"authorization_servers": [other.at(""), issuer.at("")]});
    sign_in(&workspace, &url, &[]).exits(0);
    issuer.books().resource_metadata = json!({"authorization_servers": [other.at("")]});
    sign_in(&workspace, &url, &[]).exits(1).says("the server now names");
    let sent = issuer.upstream.requests().len();
    sign_in(&workspace, &url, &["--issuer", &issuer.at("")]).exits(1).says("If it has moved");
    issuer.books().resource_metadata = json!({"authorization_servers": [other.at("/no-metadata")]});
    sign_in(&workspace, &url, &[]).exits(1).says("no metadata was found");
    issuer.books().resource_metadata = json!({"resource": other.at("/mcp")});
    sign_in(&workspace, &url, &[]).exits(1).says("--allow-resource-mismatch");
    assert_eq!(issuer.upstream.requests().len(), sent);
}

#[test]
fn no_browser_is_sent_where_pkce_is_not_promised() {
    let issuer = Issuer::before(json!({}));
    issuer.books().server_metadata = json!({"code_challenge_methods_supported": ["plain"]});
    log_in(&Workspace::new(), &issuer.at("/mcp"), &[]).exits(1).says("PKCE");
    assert!(issuer.books().issued.is_empty());
    log_in(&Workspace::new(), issuer.upstream.url(), &[]).exits(0).says("asks for no sign-in");
}

#[cfg(unix)]
#[test]
fn the_store_is_private_and_one_that_is_not_is_refused() {
    use std::{fs, os::unix::fs::PermissionsExt};

    let (_issuer, workspace, url) = logged_in();
    let mode = |name| fs::metadata(workspace.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("store"), mode(STORE)), (0o700, 0o600));
    fs::set_permissions(workspace.path(STORE), fs::Permissions::from_mode(0o640)).unwrap();
    sign_in(&workspace, &url, &[]).exits(1).says("chmod 600");
    log_in(&workspace, &url, &[]).exits(1).says("chmod 600");
}

#[test]
fn an_issuer_that_takes_no_public_client_is_asked_for_a_secret() {
    let issuer = Issuer::before(json!({}));
    issuer.books().refuses_public_clients = true;
    log_in(&Workspace::new(), &issuer.at("/mcp"), &[]).exits(0);
    assert!(issuer.books().token_requests[0]["authorization"].starts_with("Basic "));
}
