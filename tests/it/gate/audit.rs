//! What an auditor does with a bundle: `show`, `explain`, `badge` and `verify --at`.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::*;

const EXEMPTING: &str = "version = 1\nmax_fail = 0\n[[exemptions]]\ncheck = 'protocol.origin'\n\
    reason = 'Behind a gateway'\n";

/// Each command that shows a bundle, with what it says of a verified one and of an unchecked one.
const READERS: [(&str, &str, &str); 5] = [
    ("show", "Signature verified", "NOT checked"),
    ("show --output html", "Signature verified", "NOT checked"),
    ("explain", "Signature verified", "NOT checked"),
    ("explain --output json", r#""signature_verified": true"#, r#""kind": "unchecked""#),
    ("badge", ", verified", ", unchecked"),
];

impl Pipeline {
    fn predicate(&self, bundle: &str) -> Value {
        let bundle: Value = serde_json::from_str(&self.folder.read(bundle)).unwrap();
        let payload = STANDARD.decode(bundle["dsseEnvelope"]["payload"].as_str().unwrap()).unwrap();
        serde_json::from_slice::<Value>(&payload).unwrap()["predicate"].take()
    }

    fn approve_under(&self, policy: &str, flags: &str) -> Ran {
        self.folder.write("gates/p.toml", policy);
        self.approve(&format!("--key ci.key --policy gates/p.toml {flags}"))
    }
}

#[test]
fn nothing_is_called_verified_unless_a_named_signer_signed_it() {
    let ci = Pipeline::of(TestServer::http(failing_origin()));
    ci.attest("run", "");
    for (reader, verified, unchecked) in READERS {
        ci.run(&format!("{reader} run.sigstore.json --key ci.pub")).exits(0).says(verified);
        let shown = ci.run(&format!("{reader} run.sigstore.json")).exits(0).says(unchecked).stdout;
        let bare = ci.run(&format!("{reader} run.json")).exits(0).stdout;
        assert!(!shown.contains(verified) && !bare.contains(verified), "{reader}");
        assert!(bare.to_lowercase().contains("unsigned"), "{reader}");
        for refused in [
            "run.sigstore.json --key other.pub",
            "run.json --key ci.pub",
            "run.report.json --key ci.pub",
        ] {
            assert_eq!(ci.run(&format!("{reader} {refused}")).exits(1).stdout, "", "{reader}");
        }
    }
    let colour =
        |flags: &str| ci.run(&format!("badge run.sigstore.json {flags}")).json()["color"].take();
    assert_eq!([colour(""), colour("--key ci.pub")], ["lightgrey", "red"]);
    ci.run("explain run.sigstore.json").says("protocol.origin").says("**Fix:**");
    ci.run("show run.sigstore.json --key ci.pub")
        .says("only the signer's word")
        .says("Not ready")
        .says("None is recorded");

    ci.run("sign run.json --key ci.key --blob --bundle blob.json").exits(0);
    ci.run("show run.json --bundle blob.json --key ci.pub").exits(0).says("Signature verified");
    ci.run("show blob.json").exits(1).says("--bundle");
    ci.edit("run.json", |statement| statement["predicate"]["counts"]["fail"] = 0.into());
    ci.run("show run.json").exits(1).says("does not hold together");
}

#[test]
fn whatever_a_statement_says_stays_text() {
    let hostile = "<script>x</script>\x1b[2J\u{202e}\n::error::x";
    let ci = Pipeline::of(TestServer::stdio(describing(hostile)));
    ci.attest("run", "");
    ci.edit("run.json", |statement| {
        let (predicate, file) = (&mut statement["predicate"], json!({"name": hostile, "digest": "0".repeat(64)}));
        predicate["target"]["server"]["name"] = hostile.into();
        predicate["instrument"]["name"] = hostile.into();
        predicate["policy"] = json!({
            "judgedAt": "2026-01-01T00:00:00Z", "name": hostile, "file": file, "acceptFrom": [hostile],
            "rules": [{"gate": hostile, "asked": "a", "entries": [hostile], "found": hostile}],
            "exemptions": [{"kind": hostile, "id": hostile, "reason": hostile, "applied": true}],
        });
    });
    for reader in ["show", "show --output html", "explain"] {
        let shown = ci.run(&format!("{reader} run.json")).exits(0).stdout;
        assert!(!shown.contains(['\x1b', '\u{202e}']), "{reader}");
        assert!(shown.lines().all(|line| !line.trim_start().starts_with("::")), "{reader}");
        assert_eq!(shown.contains("<script>x"), reader == "show");
    }
}

#[test]
fn an_approval_records_its_rules_and_exemptions_and_no_secret() {
    let ci = Pipeline::of(TestServer::http(failing_origin()));
    let url = ci.server.args(&[]).remove(0);
    let denied = Vec::from_iter((0..12).map(|number| format!("drop_{number}")));
    let policy = format!(
        "{EXEMPTING}expires = 2999-01-01\n[catalog]\ndeny_tools = {denied:?}\n\
         [target]\nendpoint = '{url}?token=s3cret'\n[[signers]]\nkey = '../ci.pub'"
    );
    ci.approve_under(&policy, "").exits(0);
    let recorded = ci.predicate("server.json")["policy"].take();
    assert_eq!(
        recorded["file"],
        json!({"name": "p.toml", "digest": mcpvouch::Digest::of(&policy)})
    );
    let rule = |gate| recorded["rules"].as_array().unwrap().iter().find(|it| it["gate"] == gate);
    assert_eq!(rule("catalog.deny_tools").unwrap()["entries"], json!(denied));
    assert_eq!(rule("signers").unwrap().get("found"), None);
    assert_eq!(recorded["exemptions"][0]["applied"], true);
    assert!(!recorded.to_string().contains("s3cret"));
    for output in ["text", "html"] {
        ci.run(&format!("show server.json --key ci.pub --output {output}"))
            .says("gateway")
            .says("drop_11");
    }
    // The signer's exemption is not the verifier's.
    ci.verify("server.json --key ci.pub --max-fail 0").exits(2);
}

#[test]
fn a_renewal_asks_where_the_policy_asks_less_and_only_there() {
    let ci = Pipeline::of(TestServer::http(failing_origin()));
    let policy = |top: &str, last_day: &str| format!("{top}\n{EXEMPTING}expires = {last_day}\n");
    // An earlier statement records no policy, so nobody is known to have accepted the exemption.
    ci.attest("old", "");
    ci.folder.write("server.json", ci.folder.read("old.sigstore.json"));
    ci.approve_under(&policy("", "2999-01-01"), "").exits(2).says("exemption of protocol.origin");
    ci.approve_under(&policy("", "2999-01-01"), "--yes").exits(0);

    let unused = "[[exemptions]]\ncheck = 'net.tls'\nreason = 'r'\nexpires = 2999-01-01";
    ci.approve_under(&(policy("min_score = 20 # new", "2998-01-01") + unused), "").exits(0);
    let approved = ci.folder.read("server.json");
    for (looser, shown) in [
        (
            policy("min_score = 10", "2998-01-01"),
            "at least 20, and now asks for a score of at least 10",
        ),
        (policy("", "2998-01-01"), "min_score no longer asks"),
        (policy("min_score = 20", "2998-01-02"), "through 2998-01-02"),
    ] {
        ci.approve_under(&looser, "").exits(2).says("The policy has changed").says(shown);
        assert_eq!(ci.folder.read("server.json"), approved);
    }
}

#[test]
fn at_judges_as_of_then_says_so_and_opens_no_deploy() {
    let ci = Pipeline::of(TestServer::http(failing_origin()));
    ci.attest("run", "");
    ci.edit("run.json", |it| it["predicate"]["ranAt"] = "2026-03-01T10:00:00Z".into());
    ci.sign("run", "ci");
    ci.folder.write("p.toml", format!("max_age = '7d'\n{EXEMPTING}expires = 2026-03-04"));
    let verify = |flags: &str| ci.verify(&format!("run.sigstore.json --key ci.pub {flags}"));
    let at = |time: &str| verify(&format!("--policy p.toml --at {time}"));
    verify("--policy p.toml").exits(2);
    at("2026-03-04").exits(0).says("Passed as of 2026-03-04T23:59:59Z").says("no reason to deploy");
    at("2026-03-05T01:00:00+02:00").exits(0);
    at("2026-03-05T00:00:00Z").exits(2).says("expired");
    verify("--max-age 7d --at 2026-03-09").exits(2).says("8 days old");
    verify("--at 2026-02-28").exits(2).says("a run made by");
    assert_eq!(at("2026-03-02 --output json").exits(0).json()["as_of"], "2026-03-02T23:59:59Z");
    assert_eq!(verify("--output json").exits(0).json().get("as_of"), None);
    for unclear in ["2026-03-02T10:00:00", "03/02/2026", "yesterday", "2026-02-30"] {
        at(unclear).exits(1).says("such as 2026-03-31");
    }

    verify("--max-fail 1 --summary svr.json").exits(0);
    for of_today in ["--live", "--reproduce", "--osv", "--summary svr.json"] {
        at(&format!("2026-03-02 {of_today}")).exits(1).says("--at");
    }
    assert!(!ci.folder.path("svr.json").exists());
}
