//! A small Sigstore for tests: an authority, and one key for both of its logs.

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose, PublicKeyData, SanType, SigningKey,
};
use serde_json::{Value, json};

use crate::{
    attest::{Verifier, bundle::PAYLOAD_TYPE},
    base::{digest::Digest, json::canonical},
    package::{Lock, Provenance, Registry},
};

pub(crate) const ISSUER: &str = "https://token.actions.githubusercontent.com";
pub(crate) const REPOSITORY: &str = "https://github.com/example/server";
pub(crate) const WORKFLOW: &str = ".github/workflows/release.yml";
pub(crate) const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
pub(crate) const SLSA: &str = "https://slsa.dev/provenance/v1";
const SIGNED_AT: u64 = 1_700_000_000;

/// What a certificate says of a CI job.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) issuer: String,
    pub(crate) identity: String,
    pub(crate) repository: String,
    pub(crate) config: String,
    pub(crate) commit: String,
}

impl Job {
    pub(crate) fn of(repository: &str) -> Self {
        let config = format!("{repository}/{WORKFLOW}@refs/heads/main");
        Self {
            issuer: ISSUER.into(),
            identity: config.clone(),
            repository: repository.into(),
            config,
            commit: COMMIT.into(),
        }
    }
}

pub(crate) struct Sigstore {
    authority: CertifiedIssuer<'static, KeyPair>,
    log: KeyPair,
}

impl Sigstore {
    pub(crate) fn new() -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "authority.example");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, p256());
        Self { authority: authority.unwrap(), log: p256() }
    }

    /// Makes the verifier take this Sigstore's root.
    pub(crate) fn trusted_by(&self, verifier: Verifier) -> Verifier {
        let since = json!({"start": "2020-01-01T00:00:00Z"});
        let log = json!({
            "baseUrl": "https://log.example",
            "hashAlgorithm": "SHA2_256",
            "publicKey": {
                "rawBytes": BASE64.encode(self.log.subject_public_key_info()),
                "keyDetails": "PKIX_ECDSA_P256_SHA_256",
                "validFor": since,
            },
            "logId": {"keyId": BASE64.encode(self.log_id().as_bytes())},
        });
        let root = json!({
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "tlogs": [log],
            "ctlogs": [log],
            "certificateAuthorities": [{
                "subject": {"organization": "example", "commonName": "authority.example"},
                "uri": "https://authority.example",
                "certChain": {"certificates": [{"rawBytes": BASE64.encode(self.authority.der())}]},
                "validFor": since,
            }],
            "timestampAuthorities": [],
        });
        verifier.with_trusted_root(root.to_string().as_bytes()).unwrap()
    }

    /// Provenance that holds for the lock, from [`WORKFLOW`] of a repository on GitHub.
    pub(crate) fn attested(&self, lock: &Lock, repository: &str) -> Provenance {
        let bundle = |subject| self.bundle(&Job::of(repository), SLSA, subject);
        Provenance::Attested {
            repository: repository.into(),
            workflow: WORKFLOW.into(),
            commit: COMMIT.into(),
            bundles: subjects(lock).into_iter().map(bundle).collect(),
        }
    }

    /// A logged attestation by the job. Its predicate names another repository, as it is free to.
    pub(crate) fn bundle(&self, job: &Job, predicate_type: &str, subject: Value) -> Value {
        let payload = json!({
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [subject],
            "predicateType": predicate_type,
            "predicate": {"repository": "https://source.example/claimed"},
        })
        .to_string();
        let key = p256();
        let certificate = self.certificate(job, &key);
        let signed =
            format!("DSSEv1 {} {PAYLOAD_TYPE} {} {payload}", PAYLOAD_TYPE.len(), payload.len());
        let signature = BASE64.encode(key.sign(signed.as_bytes()).unwrap());
        let hash = json!({"algorithm": "sha256", "value": Digest::of(&payload).to_string()});
        let signatures =
            [json!({"signature": signature, "verifier": BASE64.encode(certificate.pem())})];
        let spec = json!({"envelopeHash": hash, "payloadHash": hash, "signatures": signatures});
        let body = canonical(&json!({"apiVersion": "0.0.1", "kind": "dsse", "spec": spec}));
        json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {
                "certificate": {"rawBytes": BASE64.encode(certificate.der())},
                "tlogEntries": [self.only_entry(&body)],
            },
            "dsseEnvelope": {
                "payload": BASE64.encode(payload),
                "payloadType": PAYLOAD_TYPE,
                "signatures": [{"sig": signature}],
            },
        })
    }

    fn log_id(&self) -> Digest {
        Digest::of(self.log.subject_public_key_info())
    }

    /// The entry of a log that holds nothing else.
    fn only_entry(&self, body: &[u8]) -> Value {
        let (id, root) =
            (self.log_id(), BASE64.encode(Digest::of([&[0], body].concat()).as_bytes()));
        let note = format!("log.example - 1\n1\n{root}\n");
        let signature = [&id.as_bytes()[..4], &self.log.sign(note.as_bytes()).unwrap()].concat();
        let checkpoint = format!("{note}\n\u{2014} log.example {}\n", BASE64.encode(signature));
        let body = BASE64.encode(body);
        let promised = json!({"body": body, "integratedTime": SIGNED_AT, "logIndex": 0, "logID": id.to_string()});
        let promise = BASE64.encode(self.log.sign(&canonical(&promised)).unwrap());
        json!({
            "logIndex": "0",
            "logId": {"keyId": BASE64.encode(id.as_bytes())},
            "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": SIGNED_AT.to_string(),
            "inclusionPromise": {"signedEntryTimestamp": promise},
            "inclusionProof": {
                "logIndex": "0", "rootHash": root, "treeSize": "1", "hashes": [],
                "checkpoint": {"envelope": checkpoint},
            },
            "canonicalizedBody": body,
        })
    }

    fn certificate(&self, job: &Job, key: &KeyPair) -> rcgen::Certificate {
        let mut params = CertificateParams::default();
        params.serial_number = Some(1.into());
        params.subject_alt_names = vec![SanType::URI(job.identity.as_str().try_into().unwrap())];
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::CodeSigning];
        let claims: [(u64, &str); 5] = [
            (8, &job.issuer),
            (12, &job.repository),
            (13, &job.commit),
            (14, "refs/heads/main"),
            (18, &job.config),
        ];
        params.custom_extensions.extend(claims.map(|(last, text)| {
            let oid = [1, 3, 6, 1, 4, 1, 57264, 1, last];
            CustomExtension::from_oid_content(&oid, der(0x0c, text.as_bytes()))
        }));
        // RFC 6962: the log signs the certificate as it is without the log's own extension.
        let draft = params.signed_by(key, &self.authority).unwrap();
        let (_, draft) = x509_parser::parse_x509_certificate(draft.der()).unwrap();
        let time = (SIGNED_AT * 1000).to_be_bytes();
        let issuer = Digest::of(self.authority.key().subject_public_key_info());
        let draft = sized(draft.tbs_certificate.as_ref());
        let signed =
            [&[0, 0][..], &time, &[0, 1], issuer.as_bytes(), &[0], &draft, &[0, 0]].concat();
        let signature = sized(&self.log.sign(&signed).unwrap());
        let stamp = [&[0][..], self.log_id().as_bytes(), &time, &[0, 0, 4, 3], &signature].concat();
        params.custom_extensions.push(CustomExtension::from_oid_content(
            &[1, 3, 6, 1, 4, 1, 11129, 2, 4, 2],
            der(0x04, &sized(&sized(&stamp))),
        ));
        params.signed_by(key, &self.authority).unwrap()
    }
}

fn p256() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&u16::try_from(bytes.len()).unwrap().to_be_bytes(), bytes].concat()
}

fn der(tag: u8, bytes: &[u8]) -> Vec<u8> {
    match u8::try_from(bytes.len()).unwrap() {
        short @ ..128 => [&[tag, short], bytes].concat(),
        long => [&[tag, 0x81, long], bytes].concat(),
    }
}

/// The subject that a publisher writes for each archive of the lock's own package.
pub(crate) fn subjects(lock: &Lock) -> Vec<Value> {
    let root = lock.root();
    let purl = format!("pkg:npm/{}@{}", root.name.replace('@', "%40"), root.version);
    let subjects = root.archives.iter().map(|it| match lock.registry {
        Registry::Npm => json!({"name": purl, "digest": {"sha512": it.sha512}}),
        Registry::Pypi => json!({"name": it.file, "digest": {"sha256": it.sha256}}),
    });
    subjects.collect()
}

pub(crate) fn lock(registry: &str, name: &str, version: &str, archives: Value) -> Lock {
    let packages = [json!({"name": name, "version": version, "archives": archives})];
    let lock =
        json!({"lockVersion": 1, "registry": registry, "bin": "server", "packages": packages});
    serde_json::from_value(lock).unwrap()
}

pub(crate) fn npm_lock() -> Lock {
    let archive = json!({"sha256": Digest::of("tarball"), "sha512": "ab".repeat(64)});
    lock("npm", "@example/server", "1.0.0", json!([archive]))
}

/// A wheel and a source distribution.
pub(crate) fn pypi_lock() -> Lock {
    let files = ["my_server-1.0-py2.py3-none-any.whl", "my_server-1.0.tar.gz"];
    let archives = files.map(|file| json!({"file": file, "sha256": Digest::of(file)}));
    lock("pypi", "my-server", "1.0", json!(archives))
}

/// The bundle as the attestation object of PEP 740.
pub(crate) fn pep740(bundle: &Value) -> Value {
    let (material, envelope) = (&bundle["verificationMaterial"], &bundle["dsseEnvelope"]);
    json!({
        "version": 1,
        "verification_material": {
            "certificate": material["certificate"]["rawBytes"],
            "transparency_entries": material["tlogEntries"],
        },
        "envelope": {"statement": envelope["payload"], "signature": envelope["signatures"][0]["sig"]},
    })
}

/// Changes one letter of the statement, so that it still parses and has the same subject.
pub(crate) fn altered(bundle: &Value) -> Value {
    let mut bundle = bundle.clone();
    let payload = &mut bundle["dsseEnvelope"]["payload"];
    let text = String::from_utf8(BASE64.decode(payload.as_str().unwrap()).unwrap()).unwrap();
    *payload = json!(BASE64.encode(text.replacen("\"predicate\":", "\"predicatf\":", 1)));
    bundle
}
