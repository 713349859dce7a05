//! Reading policies.

use serde_json::{Value, json};

use super::*;
use crate::{
    attest::{Believed, SignedBy},
    catalog::Catalog,
    model::Phase,
    policy::schema::PolicyFile,
};

const TOML: &str = include_str!("../../../testdata/formats/policy-1.toml");
const JSON: &str = include_str!("../../../testdata/formats/policy-1.json");

/// Everything that a policy decides, less the places in its file.
#[track_caller]
fn meaning(bytes: &[u8]) -> Value {
    let run = fixture::believed(with(&[("protocol.ping", "minor")]));
    let decision = Policy::parse(bytes, "policy").unwrap().gate(&run, &at(NOW)).unwrap();
    let mut decision = json!(decision);
    for list in ["gates", "exemptions"] {
        decision[list].as_array_mut().unwrap().iter_mut().for_each(|row| row["source"] = ().into());
    }
    decision
}

#[track_caller]
fn refusal(text: &str) -> String {
    let policy = Policy::parse(text.as_bytes(), "policy.toml");
    policy.and_then(|policy| policy.validate(None).and(policy.trust())).unwrap_err().to_string()
}

#[test]
fn every_way_of_saving_a_policy_means_the_same() {
    let clean = meaning(TOML.as_bytes());
    assert_eq!(clean["gates"].as_array().unwrap().len(), 19);
    let quoted = TOML.replace("2026-08-02", "\"2026-08-02\"");
    let shouted = TOML.replace("\"major\"", "\"MAJOR\"").replace("\"handshake\"", "\"Handshake\"");
    for text in [TOML, JSON, &quoted, &shouted] {
        let windows = format!("\u{FEFF}\r\n{}", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), windows.as_bytes(), &utf16] {
            assert_eq!(meaning(bytes), clean);
        }
    }
}

#[test]
fn the_published_schema_accepts_what_the_reader_does() {
    let schema = jsonschema::validator_for(schemars::schema_for!(PolicyFile).as_value()).unwrap();
    schema.validate(&serde_json::from_str(JSON).unwrap()).unwrap();
    for bad in [
        json!({"version": 1, "max_fail": null}),
        json!({"version": 1, "signers": []}),
        json!({"version": 1, "signers": [{"identity": "a"}]}),
        json!({"version": 2}),
    ] {
        assert!(!schema.is_valid(&bad), "{bad}");
        refusal(&bad.to_string());
    }
}

#[test]
fn a_mistake_is_shown_on_its_line_with_what_to_do() {
    let exemption = "[[exemptions]]\ncheck = 'protocol.ping'";
    for (rules, line, advice) in [
        ("max_fial = 0", 2, "did you mean \"max_fail\"?"),
        ("[catalog]\ndeny_tool = []", 3, "did you mean \"deny_tools\"?"),
        ("[catalog]\nmax_fail = 0", 3, "belongs at the top"),
        ("must_pass = [\n'protocol.ping',\n'protocol.orgin']", 4, "\"protocol.origin\"?"),
        ("min_category_score = { protocl = 1 }", 2, "\"protocol\"?"),
        ("max_fail = -1", 2, "whole number"),
        ("max_fail = '0'", 2, "without quotes"),
        ("min_score = nan", 2, "0 to 100"),
        ("max_age = '7'", 2, "7d"),
        ("max_age = '30M'", 2, "30min"),
        ("forbid_severity = 'high'", 2, "minor, major and critical"),
        ("require_phases = []", 2, "empty"),
        ("max_fail = 0\nmax_fail = 9", 3, "duplicate"),
        ("[target]\nendpoint = 'npx server'", 3, "stdio"),
        ("signers = []", 2, "nobody could have signed"),
        ("[[signers]]\nidentity = 'a'", 2, "`issuer` is missing"),
        ("[[signers]]\nkey = 'a'\nidentity = 'b'\nissuer = 'c'", 2, "`key` alone"),
        ("[[signers]]\nidentity_regexp = '('\nissuer = 'c'", 3, "regular expression"),
        ("[[signers]]\nkey = 'absent.pub'", 3, "relative to the policy"),
        ("[[signers]]\nkey = 'hashivault://ci'", 3, "keygen --from hashivault://ci --out"),
        ("[exemptions]\ncheck = 'a'", 2, "[[name]]"),
        (&format!("{exemption}\nexpires = 2027-01-01"), 2, "`reason` is missing"),
        (&format!("{exemption}\nreason = 'r'"), 2, "`expires` is missing"),
        (&format!("{exemption}\nreason = ' '\nexpires = 2027-01-01"), 4, "reason must"),
        (&format!("{exemption}\nreason = 'r'\nexpires = '01/02/2027'"), 5, "YYYY-MM-DD"),
        (&format!("{exemption}\nitems = []"), 4, "empty"),
        (
            &format!(
                "must_pass = ['protocol.ping']\n{exemption}\nreason = 'r'\nexpires = 2020-01-01"
            ),
            4,
            "both required and exempted",
        ),
    ] {
        let said = refusal(&format!("version = 1\n{rules}"));
        assert!(said.contains(&format!("policy.toml:{line}:")) && said.contains(advice), "{said}");
    }
    for (text, advice) in [
        ("", "empty"),
        ("max_fail = 0", "version = 1"),
        ("version = 2\nnew_key = 1", "upgrade mcpvouch"),
        ("{\"version\": 1,\n\"max_fail\": 0,\n\"max_fail\": 9}", "policy.toml:3:"),
        ("{\"version\": 1,\n\"max_fial\": 0}", "policy.toml:2:"),
        ("{\"version\": 1", "not valid JSON"),
    ] {
        assert!(refusal(text).contains(advice), "{}", refusal(text));
    }
}

#[test]
fn no_error_shows_the_pin_in_a_key_uri() {
    for line in [
        "key = 'pkcs11:object=ci;pin-value=4711'",
        "key = 'hsm://slot/1?pin=4711'",
        "kye = 'pkcs11:object=ci?pin-value=4711'",
        "key = 'pkcs11:object=ci?pin-value=4711",
    ] {
        let error = refusal(&format!("version = 1\n[[signers]]\n{line}"));
        assert!(error.contains("policy.toml:3") && !error.contains("4711"), "{error}");
    }
}

#[test]
fn a_damaged_or_hostile_file_gets_a_short_escaped_error() {
    let deep = "[".repeat(100_000);
    for text in [format!("a = {deep}"), format!("{{\"a\": {deep}"), "é\x1b[2J".repeat(9000)] {
        let said = refusal(&text);
        assert!(said.len() < 2000 && !said.contains('\x1b'), "{said}");
    }
    for whole in [TOML, JSON] {
        for end in 0..whole.len() {
            let cut = format!("{}\u{202E}é", &whole[..end]);
            assert!(Policy::parse(cut.as_bytes(), "p").is_err(), "{cut}");
        }
    }
}

#[test]
fn a_check_that_only_the_statement_knows_may_be_named() {
    let policy = policy("must_pass = ['protocol.newer']");
    assert!(policy.gate(&fixture::believed(|_| {}), &at(NOW)).is_err());
    let newer = fixture::believed(with(&[("protocol.newer", "pass")]));
    assert!(policy.gate(&newer, &at(NOW)).unwrap().passed());
}

#[track_caller]
fn shipped(name: &str, now: &str, change: impl FnOnce(&mut Report)) -> Vec<String> {
    let policy =
        Policy::load(format!("{}/policies/{name}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
    policy.validate(None).unwrap();
    let signer = SignedBy::Identity {
        identity: "ci".into(),
        issuer: "https://id.example".into(),
        unlogged: false,
    };
    let signed = Believed::assumed(&fixture::report(change), signer);
    unmet(&policy.gate(&signed, &at(now)).unwrap()).into_iter().map(str::to_owned).collect()
}

#[test]
fn the_development_policy_stops_only_what_is_dangerous() {
    let unmet = |change: &dyn Fn(&mut Report)| shipped("development", NOW, change);
    assert!(unmet(&with(&[("protocol.origin", "major")])).is_empty());
    assert!(unmet(&|run| run.plan.phases.retain(|phase| *phase <= Phase::Catalog)).is_empty());
    assert_eq!(unmet(&with(&[("catalog.text.hidden", "critical")])), ["forbid_severity"]);
}

#[test]
fn the_production_policy_wants_a_whole_recent_clean_run() {
    assert!(shipped("production", NOW, with(&[("protocol.origin", "warn")])).is_empty());
    assert_eq!(shipped("production", NOW, with(&[("protocol.ping", "minor")])), ["max_fail"]);
    assert_eq!(shipped("production", "2026-08-09T00:00:00Z", |_| {}), ["max_age"]);
    assert_eq!(shipped("production", NOW, |run| _ = run.plan.phases.pop()), ["complete"]);
}

#[test]
fn what_the_production_policy_suggests_in_comments_is_valid() {
    let text = include_str!("../../../policies/production.toml");
    let is_setting = |line: &&str| line.starts_with('[') || line.contains(" = ");
    let lines = text.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line));
    let policy = Policy::parse(lines.collect::<Vec<_>>().join("\n").as_bytes(), "p").unwrap();
    policy.validate(None).unwrap();
    assert_eq!((policy.signers.len(), policy.exemptions.len()), (2, 1));
}

#[test]
fn the_read_only_policy_refuses_a_tool_that_writes() {
    assert!(shipped("read-only", NOW, |_| {}).is_empty());
    let tool = json!({"name": "add", "annotations": {"destructiveHint": false}});
    let writes =
        |run: &mut Report| run.catalog = Some(Catalog::new(None, vec![tool], vec![], vec![]));
    assert_eq!(shipped("read-only", NOW, writes), ["catalog.allow_mutating"]);
}
