//! Which of an image's bundles decides, and which digest is verified.

use base64::{Engine, prelude::BASE64_STANDARD};
use mcpvouch::sign::{Signer, SigningKey};

use super::*;
use crate::test_server::TestServer;

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";

impl Cluster {
    /// The digest that a passing gate gives the deploy.
    #[track_caller]
    fn deployed(&self, flags: &str) -> String {
        let line = format!("verify {flags} --key ci.pub --max-fail 0 --digest-file deploy.txt");
        let reference = self.run(&format!("{line} --output json")).exits(0).json()["image"].take();
        assert_eq!(format!("{}\n", reference.as_str().unwrap()), self.folder.read("deploy.txt"));
        self.run(&line).exits(0).says(reference.as_str().unwrap());
        reference.as_str().unwrap().to_owned()
    }

    /// `NAME.json` with another time.
    fn redate(&self, name: &str, ran_at: &str) {
        let mut statement: Value =
            serde_json::from_str(&self.folder.read(&format!("{name}.json"))).unwrap();
        statement["predicate"]["ranAt"] = ran_at.into();
        self.folder.write(&format!("{name}.json"), statement.to_string());
    }
}

#[test]
fn a_tag_passes_until_it_is_moved_even_if_its_bundle_moves_with_it() {
    let cluster = Cluster::new(true);
    let image = cluster.push("1", json!({}));
    cluster.attest("run", "--image REPO:1");
    let bundle = cluster.attach("run", "ci", "1");
    assert_eq!(cluster.deployed("oci://REPO:1"), cluster.pinned(&image));
    assert_eq!(cluster.deployed("run.ci.json --image REPO:1"), cluster.pinned(&image));
    cluster.run("verify oci://REPO:1 --max-fail 0").exits(1).says("--key");
    cluster.run("verify oci://REPO:1 --key other.pub").exits(1).says("other.pub");

    let other = cluster.push("2", json!({}));
    cluster.registry.tag("1", &other);
    cluster.gate("1").exits(1).says("no bundle");
    cluster.registry.put_beside(&other, BUNDLE, &bundle);
    cluster
        .run("verify oci://REPO:1 --key ci.pub --digest-file deploy.txt")
        .exits(2)
        .says(digest(&other));
    assert!(!cluster.folder.path("deploy.txt").exists());
    cluster.run("verify run.ci.json --key ci.pub --image REPO:1").exits(2);
    cluster.run("verify-artifact oci://REPO:1 --key ci.pub").exits(1).says("about another");
}

#[test]
fn the_newest_believed_run_decides_in_whichever_order_they_were_attached() {
    for lists_referrers in [true, false] {
        let cluster = Cluster::new(lists_referrers);
        let image = cluster.push("1", json!({}));
        cluster.attest("good", "--image REPO:1");
        cluster.behave(&image, faulty());
        cluster.attest("bad", "--image REPO:1");
        cluster.attach("bad", "other", "1");
        cluster.attach("good", "ci", "1");
        cluster.gate("1").exits(0);

        let bad = cluster.attach("bad", "ci", "1");
        cluster.attach("good", "ci", "1");
        cluster.gate("1").exits(2).says("max_fail");
        // This is the rollback that only max_age bounds.
        cluster.registry.contents().stored.remove(&crate::support::oci_registry::digest_of(bad));
        cluster.gate("1").exits(0).says("has been deleted");
    }
}

#[test]
fn a_pass_cannot_hide_a_failure_behind_the_same_time_or_a_future_one() {
    for good_at in ["2026-01-01T00:00:00Z", "2999-01-01T00:00:00Z"] {
        let cluster = Cluster::new(true);
        let image = cluster.push("1", json!({}));
        cluster.attest("good", "--image REPO:1");
        cluster.behave(&image, faulty());
        cluster.attest("bad", "--image REPO:1");
        cluster.redate("good", good_at);
        cluster.redate("bad", "2026-01-01T00:00:00Z");
        for name in ["good", "bad", "good"] {
            cluster.attach(name, "ci", "1");
        }
        cluster.gate("1").exits(2).says("max_fail");
    }
}

#[test]
fn a_trusted_statement_that_cannot_be_read_is_not_passed_over_for_an_older_one() {
    let changes: [fn(&mut Value); 2] = [
        |it| it["predicateType"] = "urn:mcpvouch:evaluation:v2".into(),
        |it| it["predicate"] = json!({"began": "later"}),
    ];
    for change in changes {
        let cluster = Cluster::new(true);
        let image = cluster.push("1", json!({}));
        let mut statement = cluster.attest("run", "--image REPO:1");
        let mut bundle: Value = serde_json::from_str(&cluster.attach("run", "ci", "1")).unwrap();
        change(&mut statement);
        let (kind, payload) = ("application/vnd.in-toto+json", statement.to_string());
        let message = format!("DSSEv1 {} {kind} {} {payload}", kind.len(), payload.len());
        bundle["dsseEnvelope"]["payload"] = BASE64_STANDARD.encode(payload).into();
        for (key, status) in [("other.key", 0), ("ci.key", 1)] {
            let key =
                SigningKey::from_pem(cluster.folder.read(key).as_bytes(), Some("test password"));
            let signature = key.unwrap().sign(message.as_bytes()).unwrap();
            bundle["dsseEnvelope"]["signatures"][0]["sig"] =
                BASE64_STANDARD.encode(signature).into();
            cluster.registry.put_beside(&image, BUNDLE, &bundle.to_string());
            cluster.gate("1").exits(status);
        }
    }
}

#[test]
fn what_others_attach_neither_opens_the_gate_nor_shuts_it() {
    let cluster = Cluster::new(true);
    let (image, other) = (cluster.push("1", json!({})), cluster.push("2", faulty()));
    let statement = cluster.attest("run", "--image REPO:1");
    for (kind, file) in
        [(BUNDLE, "not JSON"), (BUNDLE, &statement.to_string()), ("text/spdx", "SPDX")]
    {
        cluster.registry.put_beside(&image, kind, file);
    }
    cluster.run("verify oci://REPO:1 --max-fail 0").exits(1).says("no bundle");

    let mut forged: Value = serde_json::from_str(&cluster.attach("run", "ci", "1")).unwrap();
    cluster.attest("elsewhere", "--image REPO:2");
    let elsewhere = cluster.attach("elsewhere", "ci", "2");
    cluster.registry.put_beside(&image, BUNDLE, &elsewhere);
    let wrong: Value = serde_json::from_str(&elsewhere).unwrap();
    forged["dsseEnvelope"]["signatures"] = wrong["dsseEnvelope"]["signatures"].clone();
    cluster.registry.put_beside(&image, BUNDLE, &forged.to_string());
    cluster.gate("1").exits(0);
    cluster.run("verify-artifact oci://REPO:1 --key ci.pub").exits(0).says(&cluster.pinned(&image));
    cluster.gate("2").exits(2).says(digest(&other));
}

#[test]
fn two_signers_of_one_statement_meet_min_signers_and_of_two_statements_do_not() {
    let cluster = Cluster::new(false);
    cluster.push("1", json!({}));
    let policy = "version = 1\nmax_fail = 0\nmin_signers = 2\n[[signers]]\nkey = 'ci.pub'\n[[signers]]\nkey = 'other.pub'";
    cluster.folder.write("two.toml", policy);
    let gate = || cluster.run("verify oci://REPO:1 --policy two.toml");
    for (name, key) in [("first", "ci"), ("second", "other")] {
        cluster.attest(name, "--image REPO:1");
        cluster.attach(name, key, "1");
        cluster.attach(name, key, "1");
        gate().exits(1);
    }
    cluster.attach("first", "other", "1");
    gate().exits(0).says("a newer run");
}

#[test]
fn each_platform_of_an_index_is_gated_by_its_own_run() {
    let cluster = Cluster::new(false);
    let ours = cluster.push("ours", json!({}));
    let theirs = cluster.build("theirs", "s390x", faulty());
    let index = cluster.registry.index(&[&theirs, &ours]);
    cluster.registry.tag("1", &index);
    cluster.approve("1");
    assert_eq!(cluster.deployed("oci://REPO:1 --require-observed"), cluster.pinned(&ours));
    assert_eq!(cluster.deployed("oci://REPO:ours"), cluster.pinned(&ours));
    cluster.gate("1").says(digest(&index));
    cluster
        .run("verify oci://REPO:1 --key ci.pub --platform linux/s390x")
        .exits(2)
        .says(digest(&theirs));
    cluster
        .run("verify oci://REPO:1 --key ci.pub --platform linux/arm/v6")
        .exits(1)
        .says("linux/s390x");

    cluster.attest("theirs", "--image REPO:1 --platform linux/s390x");
    cluster.attach("theirs", "ci", "1");
    cluster.gate("1").exits(0);
    let of_index = format!("verify theirs.json --artifact {}", cluster.pinned(&index));
    cluster.run(&of_index).exits(2).says("of that index, only");
    cluster.run("verify oci://REPO:1 --key ci.pub --max-fail 0 --summary summary.json").exits(0);
    let summary = cluster.folder.read("summary.json");
    assert!(summary.contains(&digest(&ours)[7..]) && !summary.contains(&digest(&index)[7..]));

    let asserted =
        cluster.run(&format!("attest report.json --artifact {}", cluster.pinned(&index)));
    cluster.folder.write("theirs.json", asserted.exits(0).stdout);
    cluster.run(&of_index).exits(0);
    cluster.run(&format!("{of_index} --require-observed")).exits(2).says("asserted");
}

#[test]
fn a_newer_run_counts_though_its_clock_is_a_little_ahead() {
    let cluster = Cluster::new(true);
    let image = cluster.push("1", faulty());
    cluster.attest("bad", "--image REPO:1");
    cluster.behave(&image, json!({}));
    cluster.attest("good", "--image REPO:1");
    let ahead = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(50);
    cluster.redate("good", &format!("{ahead:.0}"));
    for name in ["bad", "good"] {
        cluster.attach(name, "ci", "1");
    }
    cluster.gate("1").exits(0);
}

#[test]
fn a_bom_decides_between_two_statements_of_a_run_and_must_be_of_that_image() {
    let cluster = Cluster::new(true);
    for tag in ["1", "2"] {
        cluster.push(tag, json!({}));
        let bom = cluster.run(&format!("sbom oci://REPO:{tag} --allow-empty")).exits(0).stdout;
        cluster.folder.write(&format!("{tag}.cdx.json"), bom);
    }
    cluster.attest("bare", "--image REPO:1");
    cluster.attach("bare", "ci", "1");
    cluster.folder.write("bom.toml", "version = 1\nmax_fail = 0\n[sbom]\nrequired = true\n");
    let gate = |bom: &str| {
        let statement = cluster.run(&format!("attest report.json --sbom {bom}")).exits(0).stdout;
        cluster.folder.write("bound.json", statement);
        cluster.attach("bound", "ci", "1");
        cluster.run(&format!("verify oci://REPO:1 --key ci.pub --policy bom.toml --sbom {bom}"))
    };
    gate("2.cdx.json").exits(2);
    cluster
        .run("verify bound.ci.json --key ci.pub --policy bom.toml --sbom 2.cdx.json")
        .exits(2)
        .says("of another image");
    gate("1.cdx.json").exits(0);
}

#[test]
fn an_index_of_one_image_is_that_image() {
    let cluster = Cluster::new(true);
    let mut provenance = cluster.registry.image("BuildKit's attestations", "unknown", &[]);
    provenance["platform"]["os"] = "unknown".into();
    let index = cluster.registry.index(&[&cluster.build("only", "s390x", json!({})), &provenance]);
    cluster.registry.tag("1", &index);
    cluster.approve("1");
    assert_eq!(cluster.deployed("oci://REPO:1 --require-observed"), cluster.pinned(&index));
}

#[test]
fn an_asserted_image_passes_unless_the_policy_wants_it_observed() {
    let (cluster, staging) = (Cluster::new(true), TestServer::http(json!({})));
    let pinned = cluster.pinned(&cluster.push("1", json!({})));
    let approve =
        format!("approve --samples 1 {} --artifact {pinned} --key ci.key --attach", staging.url());
    cluster.run(&approve).exits(0);
    assert_eq!(cluster.deployed("oci://REPO:1"), pinned);
    cluster.folder.write("observed.toml", "version = 1\nrequire_observed = true\n");
    let strict = || cluster.run("verify oci://REPO:1 --key ci.pub --policy observed.toml");
    strict().exits(2).says("asserted");
    cluster.run("verify oci://REPO:1 --key ci.pub --live").exits(1).says("--endpoint");
    cluster.run("verify oci://REPO:1 --key ci.pub -- another server").exits(2);
    cluster.approve("1");
    strict().exits(0);
}

#[test]
fn production_is_held_to_the_catalog_of_the_image_that_staging_attested() {
    let cluster = Cluster::new(true);
    let pinned = cluster.pinned(&cluster.push("1", json!({})));
    cluster.attest("run", "--image REPO:1");
    cluster.attach("run", "ci", "1");
    cluster.run("verify oci://REPO:1 --key ci.pub --live").exits(0);
    cluster.run("verify oci://REPO:1 --key ci.pub --reproduce --samples 1").exits(0);

    let production = TestServer::http(json!({"bearer": "production-token"}));
    let live = |flags: &str| {
        let line = format!("verify {flags} --key ci.pub --live --endpoint {}", production.url());
        Ran::of(cluster.command(&line).env("MCPVOUCH_TOKEN", "production-token"))
    };
    let wrong = cluster.registry.name(&format!("@sha256:{}", "0".repeat(64)));
    live("oci://REPO:1").exits(2).says("another target");
    live("run.ci.json --allow-target-change").exits(2).says("no digest");
    live(&format!("run.ci.json --allow-target-change --artifact {wrong}")).exits(2);
    assert_eq!(production.requests(), [Value::Null; 0]);

    live("oci://REPO:1 --allow-target-change --against run.ci.json")
        .exits(2)
        .says("another target");
    live("oci://REPO:1 --allow-target-change").exits(0).says("not which image");
    live(&format!("run.ci.json --allow-target-change --artifact {pinned}")).exits(0);
    production.rewrite(json!({"bearer": "production-token", "tools": [tool("new")]}));
    live("oci://REPO:1 --allow-target-change").exits(2).says("another catalog");
}

#[test]
fn as_of_another_time_the_run_that_was_newest_decides_and_nothing_is_to_deploy() {
    let cluster = Cluster::new(true);
    let image = cluster.push("1", json!({}));
    cluster.attest("good", "--image REPO:1");
    cluster.behave(&image, faulty());
    cluster.attest("bad", "--image REPO:1");
    for (name, ran_at) in [("good", "2026-01-10T00:00:00Z"), ("bad", "2026-02-10T00:00:00Z")] {
        cluster.redate(name, ran_at);
        cluster.attach(name, "ci", "1");
    }
    let at =
        |day| cluster.run(&format!("verify oci://REPO:1 --key ci.pub --max-fail 0 --at {day}"));
    assert!(!at("2026-01-20").exits(0).stdout.contains("Deploy"));
    assert_eq!(at("2026-01-20 --output json").exits(0).json()["image"], Value::Null);
    at("2026-01-20 --digest-file deploy.txt").exits(1).says("--at");
    at("2026-02-20").exits(2).says("1 failed");
    at("2026-01-01").exits(2).says("a run made by");
}
