//! Policy files, through the commands and through the library.

use super::*;
use crate::support::BINARY;

#[test]
fn a_refusal_shows_the_policys_line_and_flags_add_to_it() {
    let ci = Pipeline::of(TestServer::http(failing_origin()));
    ci.attest("run", "");
    ci.folder.write("strict.toml", "version = 1\n\nmax_fail = 0 # none\n");
    ci.verify("run.json --policy strict.toml --max-fail 5")
        .exits(2)
        .says("1 failed: protocol.origin")
        .says("strict.toml:3: max_fail = 0 # none");
    ci.folder.write("lax.toml", "version = 1\nmax_fail = 5\n");
    ci.verify("run.json --policy lax.toml").exits(0);
    ci.verify("run.json --policy lax.toml --max-fail 0").exits(2);

    let exempting = |expires: &str| {
        let policy = format!(
            "\u{FEFF}version = 1\r\nmax_fail = 0\r\n[[exemptions]]\r\ncheck = 'protocol.origin'\r\n\
             reason = 'Behind a proxy'\r\nexpires = {expires}\r\n"
        );
        ci.folder.write("p.toml", policy);
        ci.verify("run.json --policy p.toml")
    };
    exempting("2999-01-01").exits(0).says("applied  exemption of protocol.origin");
    exempting("'2999-01-01'").exits(0).says("Behind a proxy");
    exempting("2020-01-01").exits(2).says("expired");
}

#[test]
fn a_deny_list_that_can_never_match_passes_no_server_and_is_not_valid() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    ci.folder.write("p.toml", "version = 1\n[catalog]\ndeny_tools = ['a.b', '^delete_']");
    ci.verify("run.json --policy p.toml").exits(2).says("write \"delete_*\"");
    ci.check("--policy p.toml").exits(2).says("write \"delete_*\"");
    ci.run("policy validate p.toml").exits(1).says("p.toml:3:").says("write \"delete_*\"");
}

#[test]
fn trust_from_a_policy_and_from_flags_must_both_hold() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    let signers =
        |keys: &str| ci.folder.write("rules/p.toml", format!("version = 1\nsigners = [{keys}]"));
    let verify = |more: &str| ci.verify(&format!("--policy rules/p.toml {more}"));
    signers("{key = '../other.pub'}, {key = '../ci.pub'}");
    verify("run.sigstore.json").exits(0);
    verify("run.sigstore.json --key ci.pub").exits(0);
    verify("run.sigstore.json --key other.pub").exits(1);
    verify("run.sigstore.json --ignore-signature").exits(1);
    verify("run.json").exits(1);
    signers("{key = '../other.pub'}");
    verify("run.sigstore.json --key ci.pub").exits(1);
    signers("{key = 'ci.pub'}");
    verify("run.sigstore.json").exits(1).says("relative to the policy");
    signers("");
    verify("run.json").exits(1);
}

#[test]
fn with_check_the_policy_alone_decides() {
    let ci = Pipeline::of(TestServer::http(failing_origin()));
    let check = |rules: &str, flags: &str| {
        ci.folder.write("p.toml", format!("version = 1\n{rules}"));
        ci.check(&format!("--policy p.toml {flags}"))
    };
    check("max_fial = 1", "").exits(1).says("did you mean \"max_fail\"?");
    check("must_pass = ['protocol.orgin']", "").exits(1).says("\"protocol.origin\"?");
    assert!(ci.server.requests().is_empty(), "a bad policy let the run begin");

    check("max_fail = 1", "--report-dir out").exits(0);
    let written: Value = serde_json::from_str(&ci.folder.read("out/policy.json")).unwrap();
    assert_eq!(written["passed"], true);
    check("signers = [{key = 'absent.pub'}]", "").exits(2).says("not applicable").says("1 failed");
    check("max_fail = 0", "--phases net --output json").exits(2).json();
    check("max_fail = 0", "--phases net --allow-partial").exits(0);
}

#[test]
fn each_template_is_valid_and_passes_a_good_server() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    for name in ["development", "editor", "production", "read-only"] {
        ci.run(&format!("policy init --template {name} {name}.toml")).exits(0);
        ci.run(&format!("policy validate {name}.toml")).exits(0).says("is valid");
        ci.verify(&format!("run.sigstore.json --key ci.pub --policy {name}.toml")).exits(0);
    }
    ci.folder.write("policy.toml", "version = 1\nmin_scor = 1");
    ci.run("policy init").exits(1).says("already exists");
    ci.run("policy validate").exits(1).says("policy.toml:2:").says("\"min_score\"?");
}

#[test]
fn the_example_gateway_admits_only_the_attested_server() {
    let ci = Pipeline::of(TestServer::http(json!({})));
    ci.attest("run", "");
    ci.folder.write("p.toml", "version = 1\nmax_fail = 0\nsigners = [{key = 'ci.pub'}]");
    let name = format!("examples/gateway{}", std::env::consts::EXE_SUFFIX);
    let program = std::path::Path::new(BINARY).with_file_name(name);
    assert!(program.exists(), "run `cargo build --example gateway` first");
    let gateway = |bundle: &str, url: &str| {
        let files = [ci.folder.path("p.toml"), ci.folder.path(bundle)];
        Ran::of(std::process::Command::new(&program).args(files).arg(url))
    };
    gateway("run.sigstore.json", ci.server.url()).exits(0).says("expose \"echo\"");
    gateway("run.sigstore.json", "https://other.example/mcp").exits(2).says("refuse");
    gateway("run.json", ci.server.url()).exits(1);
}
