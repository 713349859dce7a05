//! The environment variables that the release reads.

use serde_json::json;

use super::{GOOD_SERVER, command, oauth_server, with_stored_files};
use crate::{
    support::{Ran, project},
    test_server::TestServer,
};

fn run_with(variables: &[(&str, &str)], line: &str) -> Ran {
    let workspace = with_stored_files();
    let mut command = command(&workspace, line);
    Ran::of(command.env_remove("MCPVOUCH_KEY_PASSWORD").envs(variables.iter().copied()))
}

#[test]
fn credentials_come_from_variables() {
    let server = oauth_server();
    let connect = format!("connect {}", server.url());
    run_with(&[], &connect).exits(1);
    run_with(&[("MCPVOUCH_TOKEN", "throwaway-access-token")], &connect).exits(0);
    let client = [("MCPVOUCH_CLIENT_ID", "ci"), ("MCPVOUCH_CLIENT_SECRET", "a-client-secret")];
    run_with(&client, &connect).exits(0);

    let basic = json!({"authorization": "Basic dXNlcjpwYXNzd29yZA=="});
    let server = TestServer::http(json!({"requireHeaders": basic}));
    run_with(&[("MCPVOUCH_BASIC", "user:password")], &format!("connect {}", server.url())).exits(0);
}

#[test]
fn a_keys_password_comes_from_either_variable() {
    let sign = "sign runs/good/attestation.json --key throwaway.key";
    for name in ["MCPVOUCH_KEY_PASSWORD", "COSIGN_PASSWORD"] {
        run_with(&[(name, "test password")], sign).exits(0);
        run_with(&[(name, "another password")], sign).exits(1);
    }
}

#[test]
fn the_configuration_and_the_log_level_come_from_variables() {
    run_with(&[("MCPVOUCH_CONFIG", "fleet.toml")], "connect --profile notes").exits(0);
    let call = format!("call echo --arg text=hi -- {GOOD_SERVER}");
    assert_ne!(run_with(&[], &call).exits(0).stderr, "");
    assert_eq!(run_with(&[("MCPVOUCH_LOG_LEVEL", "error")], &call).exits(0).stderr, "");
}

#[test]
fn a_boms_time_comes_from_source_date_epoch() {
    let workspace = with_stored_files();
    let mut sbom = command(&workspace, "sbom");
    sbom.arg(project("testdata/lockfiles/npm3")).env("SOURCE_DATE_EPOCH", "86400");
    assert_eq!(Ran::of(&mut sbom).exits(0).json()["metadata"]["timestamp"], "1970-01-02T00:00:00Z");
}
