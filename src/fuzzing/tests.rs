use super::*;
use crate::{attest::fixture, base::json};

type Target = fn(&[u8]) -> bool;

fn input(mode: char, parts: &[&str]) -> Vec<u8> {
    format!("{mode}{}", parts.join("\0")).into_bytes()
}

#[test]
fn every_target_gets_past_its_parser_and_refuses_noise() {
    let report = json::pretty(&fixture::report(|_| ()));
    let attested = fixture::believed(|_| ()).to_json();
    let schema = r#"{"required": ["a"], "properties": {"a": {"pattern": "^x+$"}}}"#;
    let cases: [(Target, char, &[&str]); 14] = [
        (guard, '0', &[r#"{"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "b"}]}}"#]),
        (image, '0', &["Package: a\nVersion: 1\n"]),
        (advisory, 'o', &[r#"{"id": "A-1"}"#, "a==1.0"]),
        (settings, 't', &[include_str!("../../testdata/formats/config-1.toml")]),
        (settings, '1', &[include_str!("../../testdata/clients/vscode.json")]),
        (wire, 's', &["{\"jsonrpc\": \"2.0\", \"id\": 1}\n"]),
        (wire, 'e', &["data: {\"jsonrpc\": \"2.0\", \"id\": 1}\n\n"]),
        (lockfile, '4', &[include_str!("../../testdata/lockfiles/uv/uv.lock")]),
        (policy, 't', &[include_str!("../../policies/development.toml"), &attested]),
        (statement, 's', &[&attested]),
        (run, 'r', &[&report]),
        (server, 'c', &[r#"{"tools": [{"name": "a", "description": "Reads a note."}]}"#]),
        (arguments, '1', &[schema, r#"{"a": 1}"#]),
        (secrets, 't', &["sent SECRET", "correct horse/battery staple"]),
    ];
    for (at, (target, mode, parts)) in cases.into_iter().enumerate() {
        assert!(target(&input(mode, parts)), "case {at}");
        assert!(!target(&input(mode, &["{{ noise"])), "case {at}");
    }
}

#[test]
fn noise_is_no_executable() {
    assert!(!binary(b"\x7fELF noise"));
}
