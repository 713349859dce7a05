//! Rules that can never match.

use serde_json::json;

use super::*;

#[test]
fn each_purl_type_is_offered_once() {
    let advice = refusal("sbom.deny_packages = ['pkg:what/a']").unwrap();
    assert!(
        advice.contains("are apk, cargo, deb, golang, npm, pypi, rpm, oci, generic"),
        "{advice}"
    );
}
use crate::catalog::Catalog;

/// Why `policy validate` refuses these rules, which must load.
pub(super) fn refusal(rules: &str) -> Option<String> {
    policy(rules).lint(NOW.parse().unwrap()).err().map(|error| error.to_string())
}

fn deny_tools(pattern: &str) -> String {
    format!("catalog.deny_tools = ['other', {}]", json!(pattern))
}

/// What the gate found, where it refuses a server with this one tool.
fn refuses(pattern: &str, tool: &str) -> Option<String> {
    let catalog = Catalog::new(None, vec![json!({"name": tool})], vec![], vec![]);
    let decision = decide(&deny_tools(pattern), |run| run.catalog = Some(catalog));
    decision.gates().iter().find(|row| row.refuses()).map(|row| row.found.clone())
}

#[test]
fn a_tool_pattern_in_another_syntax_loads_is_not_met_and_gets_its_spelling() {
    for (pattern, advice) in [
        ("delete_.*", r#"write "delete_*""#),
        ("^delete_", r#"write "delete_*""#),
        ("exec|delete_all", r#"write "exec", "delete_all""#),
        ("exec, delete_all", r#"write "exec", "delete_all""#),
        ("^exec$", r#"write "exec""#),
        ("_all$", r#"write "*_all""#),
        (".*", r#"write "*""#),
        (".*shell.*", r#"write "*shell*""#),
        ("^(delete|drop)_.+", r#"write "delete_*", "drop_*""#),
        ("{delete,drop}_*", r#"write "delete_*", "drop_*""#),
        (r"/^fs\.rm$/", r#"write "fs.rm""#),
        (r"(?i)delete_\w+", r#"write "delete_*""#),
        ("delete_%", r#"write "delete_*""#),
        ("“exec”", r#"write "exec""#),
        ("tool:exec", r#"write "exec""#),
        ("[dD]elete_*", "list each name"),
        ("delete(_all)?", "list each name"),
        ("!search", "list each name"),
        ("exec\u{200b}", "invisible"),
    ] {
        let found = refuses(pattern, "harmless").expect(pattern);
        assert!(found.contains(advice), "{found}");
        let invalid = refusal(&deny_tools(pattern)).expect(pattern);
        assert!(invalid.contains(advice) && invalid.contains("policy.toml:2"), "{invalid}");
    }
}

#[test]
fn a_pattern_that_a_real_name_can_match_is_sound() {
    for (pattern, denied, allowed) in [
        ("a.b", "a.b", "a_b"),
        ("git.*", "git.push", "search"),
        ("*.*", "fs.rm", "fs_rm"),
        ("Delete Page (beta)", "delete page (beta)", "delete"),
        ("c++_build", "c++_build", "cc_build"),
        ("fs/rm", "fs/rm", "rm"),
        ("db:drop", "db:drop", "drop"),
        ("削除*", "削除する", "検索"),
    ] {
        assert_eq!(refusal(&deny_tools(pattern)), None);
        assert!(refuses(pattern, denied).unwrap().starts_with("1 denied"), "{pattern}");
        assert_eq!(refuses(pattern, allowed), None);
    }
}

#[test]
fn a_tool_that_only_the_regular_expression_would_deny_is_not_let_through() {
    for tool in ["delete_all", "deleteAll", "delete-all", "delete", "deleteall"] {
        let found = refuses("delete.*", tool).expect(tool);
        assert!(
            found.contains(r#""delete*" to deny"#) && found.contains(r#""delete.?*" to allow"#)
        );
        assert!(refuses("delete*", tool).unwrap().starts_with("1 denied"));
        assert_eq!(refuses("delete.?*", tool), None);
    }
}

#[test]
fn a_target_signer_or_exemption_that_can_never_match_is_invalid() {
    let signer = |identity: &str, issuer: &str| {
        format!("signers = [{{ identity = '{identity}', issuer = '{issuer}' }}]")
    };
    let exempt =
        |what: &str| format!("exemptions = [{{ {what}, reason = 'r', expires = 2099-01-01 }}]");
    let item = |item: &str| exempt(&format!("check = 'execution.content', items = ['{item}']"));
    let target = |rest: &str| format!("target = {{ endpoint = {rest} }}");
    for (rules, advice) in [
        (target("'https://*.example/mcp'"), "whole URL"),
        (target("'https://mcp.example/mcp?a=1', transport = 'stdio'"), "transport to http"),
        (signer("https://ci.example/team/*", "https://id.example"), "identity_regexp"),
        (signer("a@ci.example ", "https://id.example"), r#"write "a@ci.example""#),
        (signer("a@ci.example", "id.example"), r#"write "https://id.example""#),
        (signer("a@ci.example", "https://*.example"), "each issuer"),
        (item("export_*"), "name each one"),
        (item("prompts:greet"), r#"write "prompt:greet""#),
        (exempt("vulnerability = 'CVE-2026-*'"), "for each id"),
        (exempt("vulnerability = 'https://osv.example/GHSA-aaaa'"), r#"write "GHSA-aaaa""#),
    ] {
        let invalid = refusal(&rules).expect(&rules);
        assert!(invalid.contains(advice), "{invalid}");
    }
    for rules in [
        target("'https://mcp.example/*'"),
        target("'proxy https://mcp.example', transport = 'stdio'"),
        signer("https://ci.example/a.yml@refs/heads/main", "https://id.example/"),
        item("a.b"),
        item("template:file:///{path*}"),
        exempt("vulnerability = 'RHSA-2026:0001'"),
    ] {
        assert_eq!(refusal(&rules), None);
    }
    let decision = decide(&target("'https://*.example/mcp'"), |_| {});
    assert!(decision.gates().iter().any(|row| row.refuses() && row.found.contains("whole URL")));
}
