use serde_json::{Value, json};

use super::{fixture::*, *};
use crate::{
    attest::{ArtifactSource, TrustedSigner, attestations},
    base::digest::Digest,
};

fn recorded(bundles: Vec<Value>) -> Provenance {
    let (repository, workflow, commit) = (REPOSITORY.into(), WORKFLOW.into(), COMMIT.into());
    Provenance::Attested { repository, workflow, commit, bundles }
}

fn edited(provenance: &Provenance, member: &str, value: Value) -> Provenance {
    let mut document = json!(provenance);
    document[member] = value;
    serde_json::from_value(document).unwrap()
}

fn sigstore() -> (Sigstore, Verifier) {
    let sigstore = Sigstore::new();
    let verifier = sigstore.trusted_by(Verifier::default());
    (sigstore, verifier)
}

#[track_caller]
fn refused<T: std::fmt::Debug>(outcome: Result<T, NotBelieved>, cause: &str) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn what_is_recorded_must_be_what_the_certificate_says() {
    let (sigstore, verifier) = sigstore();
    for lock in [npm_lock(), pypi_lock()] {
        let good = sigstore.attested(&lock, REPOSITORY);
        for provenance in [&good, &Provenance::Unknown, &Provenance::Absent] {
            verifier.check_provenance(&lock, provenance).unwrap();
        }
        for (member, value) in [
            ("repository", "https://source.example/claimed"),
            ("workflow", ".github/workflows/other.yml"),
            ("commit", &"f".repeat(40)),
        ] {
            let other = edited(&good, member, json!(value));
            refused(verifier.check_provenance(&lock, &other), "but was signed by");
        }
        refused(verifier.check_provenance(&lock, &recorded(vec![])), "no bundle");
    }
}

#[test]
fn no_setting_of_the_verifier_loosens_the_check() {
    let (sigstore, lock) = (Sigstore::new(), npm_lock());
    let loose = || Verifier::dangerous_ignore_signature().dangerous_accept_unlogged();
    let good = sigstore.bundle(&Job::of(REPOSITORY), SLSA, subjects(&lock).remove(0));
    refused(loose().check_provenance(&lock, &recorded(vec![good.clone()])), "does not verify");
    let verifier = sigstore.trusted_by(loose());
    let (mut unlogged, mut keyed) = (good.clone(), good.clone());
    unlogged["verificationMaterial"]["tlogEntries"] = json!([]);
    keyed["verificationMaterial"] = json!({"publicKey": {"hint": "x"}});
    for (bad, cause) in [
        (altered(&good), "does not verify"),
        (unlogged, "no transparency log entry"),
        (keyed, "with a key"),
        (json!(7), "not a Sigstore bundle"),
    ] {
        refused(verifier.check_provenance(&lock, &recorded(vec![good.clone(), bad])), cause);
    }
    let stranger = TrustedSigner::identity("ci@example.example", "https://id.example").unwrap();
    verifier.trusting(stranger.into()).check_provenance(&lock, &recorded(vec![good])).unwrap();
}

#[test]
fn the_subject_must_be_the_locked_name_version_and_digest() {
    let (sigstore, verifier) = sigstore();
    let changes: [fn(&mut crate::package::Locked); 3] = [
        |root| root.name = "other".into(),
        |root| root.version = "2.0".into(),
        |root| {
            root.archives[0].sha256 = Some(Digest::of("other"));
            root.archives[0].sha512 = Some("cd".repeat(64));
        },
    ];
    for lock in [npm_lock(), pypi_lock()] {
        let good = sigstore.attested(&lock, REPOSITORY);
        for change in changes {
            let mut other = lock.clone();
            change(&mut other.packages[0]);
            refused(verifier.check_provenance(&other, &good), "another name, version or digest");
        }
    }
    let mut lock = pypi_lock();
    let good = sigstore.attested(&lock, REPOSITORY);
    lock.packages[0].archives[0].file = Some("My.Server-1.0.0-py3.py2-none-any.whl".into());
    verifier.check_provenance(&lock, &good).unwrap();
    lock.packages[0].archives[0].file = Some("my_server-1.0-py3-none-win32.whl".into());
    refused(verifier.check_provenance(&lock, &good), "another name");
}

#[test]
fn every_archive_must_be_covered_by_the_same_build() {
    let ((sigstore, verifier), lock) = (sigstore(), pypi_lock());
    let by = |job: &Job, at| sigstore.bundle(job, SLSA, subjects(&lock).remove(at));
    let job = Job::of(REPOSITORY);
    let twice = recorded(vec![by(&job, 0), by(&job, 0)]);
    refused(verifier.check_provenance(&lock, &twice), "not cover \"my_server-1.0.tar.gz\"");
    let later = Job { commit: "f".repeat(40), ..job.clone() };
    let mixed = recorded(vec![by(&job, 0), by(&later, 1)]);
    refused(verifier.check_provenance(&lock, &mixed), "two builds");
    let mut doubled = lock.clone();
    doubled.packages.push(lock.root().clone());
    doubled.packages[1].archives[0].sha256 = Some(Digest::of("other"));
    let good = sigstore.attested(&lock, REPOSITORY);
    refused(verifier.check_provenance(&doubled, &good), "does not cover");
}

#[test]
fn only_a_build_that_its_issuer_can_vouch_for_is_an_origin() {
    let ((sigstore, verifier), lock) = (sigstore(), npm_lock());
    let by =
        |job: &Job, kind| recorded(vec![sigstore.bundle(job, kind, subjects(&lock).remove(0))]);
    let job = || Job::of(REPOSITORY);
    let config = |config: String| Job { config, ..job() };
    for (job, cause) in [
        (Job { issuer: format!("{ISSUER}.example"), ..job() }, "neither GitHub Actions nor"),
        (Job { issuer: "https://gitlab.com".into(), ..job() }, "cannot vouch"),
        (Job::of("https://github.com.example/example/server"), "cannot vouch"),
        (Job { commit: "main".into(), ..job() }, "no commit"),
        (config(format!("{REPOSITORY}-fork/{WORKFLOW}@refs/heads/main")), "no workflow"),
        (config(format!("{REPOSITORY}/{WORKFLOW}@x.yml@refs/heads/main")), "but was signed by"),
        // A stranger calls the project's reusable workflow.
        (Job { identity: job().identity, ..Job::of("https://github.com/a/b") }, "but was signed"),
    ] {
        refused(verifier.check_provenance(&lock, &by(&job, SLSA)), cause);
    }
    let review = by(&job(), "https://review.example/v1");
    refused(verifier.check_provenance(&lock, &review), "is no build's");

    let repository = "https://gitlab.com/example/group/server";
    let gitlab = Job {
        issuer: "https://gitlab.com".into(),
        config: format!("{repository}//.gitlab-ci.yml@refs/heads/main"),
        ..Job::of(repository)
    };
    let gitlab = edited(&by(&gitlab, SLSA), "repository", json!(repository));
    verifier
        .check_provenance(&lock, &edited(&gitlab, "workflow", json!(".gitlab-ci.yml")))
        .unwrap();
}

#[test]
fn an_artifact_is_verified_by_any_one_bundle_of_each_kind_of_file() {
    let ((sigstore, verifier), job) = (sigstore(), Job::of(REPOSITORY));
    let verifier =
        verifier.trusting(TrustedSigner::identity(&job.identity, ISSUER).unwrap().into());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "tarball").unwrap();
    let sha512 = hex::encode(<sha2::Sha512 as sha2::Digest>::digest("tarball"));
    let subject = json!({"name": "server", "digest": {"sha512": sha512}});
    let good = sigstore.bundle(&job, SLSA, subject.clone());
    let other_file = sigstore.bundle(&job, SLSA, subjects(&npm_lock()).remove(0));
    let verify = |artifact: &str, text: &str, kind| {
        verifier.verify_artifact(&ArtifactSource::parse(artifact).unwrap(), text.as_bytes(), kind)
    };
    let stated = format!("sha512:{sha512}");
    let listed = [pep740(&other_file), pep740(&good)];
    for text in [
        json!({"attestations": [{"bundle": other_file}, 7, {"bundle": good}]}).to_string(),
        json!({"version": 1, "attestation_bundles": [{"attestations": listed}]}).to_string(),
        pep740(&good).to_string(),
        format!("{other_file}\r\n\r\n{good}\r\n"),
    ] {
        for artifact in [file.path().to_str().unwrap(), &stated, &format!("@a/b@{stated}")] {
            assert_eq!(verify(artifact, &text, Some(SLSA)).unwrap().predicate_type(), Some(SLSA));
        }
        refused(verify(&format!("sha512:{}", "0".repeat(128)), &text, None), "another file");
        refused(
            verify(&format!("sha256:{}", Digest::of("tarball")), &text, None),
            "no subject has",
        );
    }

    // The signer of one bundle and the type of another do not add up.
    let stranger = sigstore.bundle(&Job::of("https://github.com/a/b"), SLSA, subject.clone());
    let review = sigstore.bundle(&job, "https://review.example/v1", subject);
    let mut newer = pep740(&good);
    newer["version"] = json!(2);
    for (text, cause) in [
        (format!("{other_file}\n{review}\n{stranger}"), "it is signed by https://github.com/a/b"),
        (format!("{other_file}\n{}", altered(&good)), "does not verify"),
        (format!("{good}\n{{\"cut"), "line 2"),
        ("{}\n".repeat(1_001), "more than 1000"),
        (json!({"attestations": []}).to_string(), "is empty"),
        (newer.to_string(), "version is 2"),
    ] {
        refused(verify(&stated, &text, Some(SLSA)), cause);
    }
    assert!(ArtifactSource::parse("sha512:abcd").is_err());
    assert!(ArtifactSource::parse(&stated).unwrap().resolve().is_err());
}

#[test]
#[ignore = "needs real attestations"]
fn corpus_real_provenance_holds_for_its_own_package_alone() {
    let folder =
        std::path::Path::new(&std::env::var_os("MCPVOUCH_DATA").unwrap()).join("provenance");
    let read = |file: &str| std::fs::read(folder.join(file)).unwrap();
    let lock_of = |registry, name, version, file: &str| {
        let bundle = bundle::read(attestations::parse(&read(file)).unwrap().remove(0)).unwrap();
        let statement = validation::parse_json(bundle::payload(&bundle).unwrap().unwrap()).unwrap();
        let mut archive = statement["subject"][0]["digest"].clone();
        archive["file"] = statement["subject"][0]["name"].clone();
        (
            lock(registry, name, version, json!([archive])),
            validation::parse_json(&read(file)).unwrap(),
        )
    };
    let verifier = Verifier::default();
    for ((lock, answer), due) in [
        (
            lock_of("npm", "sigstore", "0.4.0", "npm/valid-attestations.json"),
            ["sigstore/sigstore-js", "publish.yml", "8a2ee2fd20dda58ffa4a8d808a65cb1e04711c03"],
        ),
        (
            lock_of(
                "pypi",
                "pypi-attestations",
                "0.0.19",
                "pypi/pypi_attestations-0.0.19.tar.gz.provenance",
            ),
            [
                "trailofbits/pypi-attestations",
                "release.yml",
                "08802efe1f8e5fec4ad842d6b8ce97656092ee72",
            ],
        ),
    ] {
        let good = verifier.provenance_from(&lock, vec![answer]).unwrap();
        let shown = json!(good);
        assert_eq!(shown["repository"], format!("https://github.com/{}", due[0]));
        assert_eq!(shown["workflow"], format!(".github/workflows/{}", due[1]));
        assert_eq!(shown["commit"], due[2]);
        verifier.check_provenance(&lock, &good).unwrap();
        // A private root for statements does not hide the public one.
        sigstore().1.check_provenance(&lock, &good).unwrap();

        let mut other = lock.clone();
        other.packages[0].archives[0].sha256 = Some(Digest::of("other"));
        other.packages[0].archives[0].sha512 = Some("ab".repeat(64));
        refused(verifier.check_provenance(&other, &good), "another name, version or digest");
        let other = edited(&good, "workflow", json!(".github/workflows/other.yml"));
        refused(verifier.check_provenance(&lock, &other), "but was signed by");
        let other = edited(&good, "bundles", json!([altered(&shown["bundles"][0])]));
        refused(verifier.check_provenance(&lock, &other), "does not verify");
    }

    // A person signed this one, through Sigstore's staging instance.
    let file = "pypi/rfc8785-0.1.2-py3-none-any.whl.publish.attestation";
    let (lock, answer) = lock_of("pypi", "rfc8785", "0.1.2", file);
    let outcome = verifier.provenance_from(&lock, vec![answer.clone()]);
    let is_of_unknown_root = |why: &str| why.ends_with(crate::attest::error::STALE_ROOT);
    assert!(
        matches!(&outcome, Err(Unproven::Unjudged(why)) if is_of_unknown_root(why)),
        "{outcome:?}"
    );
    let staging = sigstore_trust_root::SIGSTORE_STAGING_TRUSTED_ROOT.as_bytes();
    let outcome = verifier.with_trusted_root(staging).unwrap().provenance_from(&lock, vec![answer]);
    assert!(
        matches!(&outcome, Err(Unproven::Unjudged(why)) if !is_of_unknown_root(why)),
        "{outcome:?}"
    );
}
