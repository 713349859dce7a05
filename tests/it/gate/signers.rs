//! `min_signers`, and several bundles of one statement.

use mcpvouch::{
    attest::{ArtifactSource, NotBelieved, TrustedSigner, Verifier},
    policy::{Context, Policy},
    verify::{Attestation, Verification, VerifyError},
};

use super::*;

const BOTH: &str =
    "version = 1\nmax_fail = 0\nmin_signers = 2\nsigners = [{key = 'ci.pub'}, {key = 'other.pub'}]";

/// `run.json`, with its bundles `ci.json`, `again.json` (also by `ci`), `other.json` and
/// `stranger.json`, and the policy `two.toml`.
fn signed_by_all() -> Pipeline {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "--artifact ci.pub");
    let stranger = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    ci.folder.write("stranger.key", stranger.serialize_pem());
    ci.folder.write("stranger.pub", stranger.public_key_pem());
    for (key, bundle) in
        [("ci", "ci"), ("ci", "again"), ("other", "other"), ("stranger", "stranger")]
    {
        ci.run(&format!("sign run.json --key {key}.key --bundle {bundle}.json")).exits(0);
    }
    ci.folder.write("two.toml", BOTH);
    ci
}

impl Pipeline {
    fn cat(&self, names: &[&str], into: &str) {
        self.folder
            .write(into, names.iter().map(|name| self.folder.read(name)).collect::<String>());
    }
}

#[test]
fn two_signers_are_believed_however_their_bundles_are_given() {
    let ci = signed_by_all();
    ci.run("sign run.json --key other.key --blob --bundle blob.json").exits(0);
    ci.cat(&["stranger.json", "ci.json", "again.json", "other.json"], "joined.json");
    let line = |name| serde_json::from_str::<Value>(&ci.folder.read(name)).unwrap();
    ci.folder.write(
        "lines.json",
        format!("\u{feff}{}\r\n\r\n\u{feff}{}", line("ci.json"), line("other.json")),
    );
    ci.folder.write("cut.json", &ci.folder.read("ci.json")[..200]);
    ci.edit("again.json", |bundle| bundle["mediaType"] = "damaged".into());
    for given in [
        "run.json --bundle ci.json --bundle other.json",
        "run.json --bundle joined.json",
        "ci.json --bundle other.json",
        "ci.json --bundle blob.json",
        "stranger.json --bundle cut.json --bundle ci.json --bundle other.json",
        "again.json --bundle ci.json --bundle other.json",
        "joined.json",
        "lines.json",
        "joined.json --key ci.pub --key other.pub",
    ] {
        let json = ci.verify(&format!("{given} --policy two.toml --output json")).exits(0).json();
        let names = json["signers"].as_array().unwrap().iter().map(|it| &it["name"]);
        assert_eq!(Vec::from_iter(names), ["ci.pub", "other.pub"], "{given}");
        assert_eq!(json["signer"], json["signers"][0]);
    }
    let text = ci.verify("joined.json --policy two.toml").exits(0).says("min_signers").stdout;
    assert_eq!(text.lines().filter(|line| line.starts_with("Signature")).count(), 2);
    ci.verify("joined.json --key other.pub").exits(0);
    ci.run("diff joined.json run.json").exits(0);
}

#[test]
fn one_signer_never_passes_for_two() {
    let ci = signed_by_all();
    ci.attest("later", "");
    ci.sign("later", "other");
    ci.run("sign later.json --key other.key --blob --bundle blob.json").exits(0);
    for given in [
        "ci.json",
        "ci.json --bundle ci.json",
        "ci.json --bundle again.json",
        "ci.json --bundle stranger.json",
        "ci.json --bundle stranger.json --key ci.pub --key other.pub",
        "ci.json --bundle later.sigstore.json",
        "ci.json --bundle blob.json",
        "ci.json --bundle other.json --key ci.pub",
        "ci.json --bundle other.json --against ci.json",
    ] {
        ci.verify(&format!("{given} --policy two.toml"))
            .exits(1)
            .says("needs 2 different signers")
            .says("only signed by the key ci.pub");
    }
    let both = "ci.json --bundle other.json --policy two.toml";
    ci.verify(&format!("{both} --against ci.json --against-bundle other.json")).exits(0);
    ci.verify(&format!("{both} --ignore-signature")).exits(1);
    ci.verify("later.json --bundle ci.json --bundle other.json --policy two.toml").exits(1);
    ci.cat(&["ci.json", "later.sigstore.json"], "mixed.json");
    ci.verify("mixed.json --policy two.toml").exits(1).says("different statements");

    // The flags trust a third key, and the policy does not.
    ci.verify("ci.json --bundle stranger.json --key ci.pub --key stranger.pub --policy two.toml")
        .exits(1)
        .says("needs 2");
    // A key under two names, beside one that has not signed.
    ci.folder.write("copy.pub", ci.folder.read("ci.pub").replace('\n', "\r\n"));
    ci.folder.write("three.toml", BOTH.replace("}]", "}, {key = 'copy.pub'}]"));
    ci.verify("ci.json --bundle again.json --policy three.toml").exits(1).says("needs 2");
}

#[test]
fn a_policy_that_can_never_be_met_is_invalid() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.folder.write("copy.pub", ci.folder.read("ci.pub"));
    for (policy, cause) in [
        (BOTH.replace("= 2", "= 3"), "never be reached"),
        (BOTH.replace("other.pub", "copy.pub"), "listed twice"),
        (BOTH.replace("= 2", "= 0"), "1 or more"),
        ("version = 1\nmin_signers = 2".to_owned(), "[[signers]]"),
    ] {
        ci.folder.write("p.toml", policy);
        ci.run("policy validate p.toml").exits(1).says(cause).says("min_signers");
    }
    ci.folder.write("p.toml", BOTH);
    ci.run("policy validate p.toml").exits(0).says("2 different signers");
    ci.check("--policy p.toml").exits(0).says("n/a      min_signers");
}

#[test]
fn run_wrap_and_approve_hold_to_it() {
    let ci = signed_by_all();
    ci.cat(&["ci.json", "other.json"], "two/server.json");
    ci.cat(&["ci.json", "again.json"], "one/server.json");
    ci.run("run two/server.json --policy two.toml --audit-log audit").exits(0);
    assert!(ci.folder.read("audit").contains("other.pub"));
    ci.run("run one/server.json --policy two.toml").exits(1).says("needs 2");
    let command = ci.server.command();
    let entry = json!({"mcpServers": {"a": {"command": command[0], "args": command[1..]}}});
    ci.folder.write(".cursor/mcp.json", entry.to_string());
    ci.run("wrap --approvals one --policy two.toml").exits(1).says("needs 2");
    assert!(!ci.folder.read(".cursor/mcp.json").contains("two.toml"));
    ci.run("wrap --approvals two --policy two.toml").exits(0);
    assert!(ci.folder.read(".cursor/mcp.json").contains("two.toml"));

    // One other signer's word is no approval to renew unasked.
    let approve = |bundle: &str| {
        let line =
            "approve --samples 1 --artifact ci.pub --policy two.toml --key other.key --bundle";
        let words = Vec::from_iter(line.split(' ').chain([bundle]));
        ci.folder.run(ci.server.args(&words))
    };
    approve("one/server.json").exits(2).says("as the policy asks");
    approve("two/server.json").exits(0).says("1 of the 2 signatures");
    ci.run("run two/server.json --policy two.toml").exits(1).says("needs 2");
}

#[test]
fn the_library_tells_too_few_signers_from_none_and_has_no_way_round() {
    let ci = signed_by_all();
    let (policy, read) =
        (Policy::load(ci.folder.path("two.toml")).unwrap(), |it| ci.folder.read(it));
    let refusal =
        |name| match Verification::new(policy.clone()).verify(&Attestation::new("a", read(name))) {
            Err(VerifyError::NotBelieved(_, refusal)) => refusal,
            other => panic!("{other:?}"),
        };
    assert!(matches!(refusal("ci.json"), NotBelieved::TooFewSigners { needed: 2, .. }));
    assert!(matches!(refusal("stranger.json"), NotBelieved::Untrusted(_)));

    let key = TrustedSigner::key("ci.pub", read("ci.pub").as_bytes()).unwrap();
    let believed =
        Verifier::requiring_signature().trusting(key.into()).believe(read("ci.json").as_bytes());
    assert!(!policy.gate(&believed.unwrap(), &Context::now()).unwrap().passed());

    let verifier = Verifier::requiring_signature().trusting(policy.trust().unwrap().unwrap());
    let file = ArtifactSource::File(ci.folder.path("ci.pub"));
    let verifies = |second| {
        verifier.verify_artifact(&file, (read("ci.json") + &read(second)).as_bytes(), None).is_ok()
    };
    assert!(verifies("other.json") && !verifies("again.json"));
}
