//! OpenSSL's timestamp authority, on loopback.

use std::{process::Command, sync::Arc};

use axum::{Router, body::Bytes, routing::post};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::support::{Loopback, Ran, Workspace};

pub(super) const ECDSA: &str = "ec -pkeyopt ec_paramgen_curve:P-256";
pub(super) const RSA: &str = "rsa:2048";

const CONFIG: &str = "
[req]
distinguished_name = name
[name]
[ca]
basicConstraints = critical,CA:true
keyUsage = critical,keyCertSign
[stamping]
keyUsage = critical,digitalSignature
extendedKeyUsage = critical,timeStamping
[serving]
extendedKeyUsage = critical,serverAuth
[plain]
keyUsage = critical,digitalSignature
[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = stamping.pem
signer_key = leaf.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha1, sha256
ess_cert_id_alg = sha256
clock_precision_digits = 3
accuracy = secs:1
ordering = yes
tsa_name = yes
";

pub(super) struct Authority {
    folder: Arc<Workspace>,
    server: Loopback,
}

fn openssl(folder: &Workspace, line: &str) {
    let mut command = Command::new("openssl");
    Ran::of(command.args(line.split_whitespace()).current_dir(folder.path(""))).exits(0);
}

fn reply(folder: &Workspace) -> Vec<u8> {
    openssl(folder, "ts -reply -config openssl.cnf -queryfile query -out reply");
    std::fs::read(folder.path("reply")).unwrap()
}

impl Authority {
    /// One key has three certificates: for `stamping`, for `serving`, and a `plain` one.
    pub(super) fn start(kind_of_key: &str) -> Self {
        let folder = Arc::new(Workspace::new());
        folder.write("openssl.cnf", CONFIG);
        folder.write("serial", "01\n");
        let request = "req -config openssl.cnf -nodes -x509 -days 30";
        let ca = format!("-newkey {kind_of_key} -keyout ca.key -subj /CN=root -extensions ca");
        openssl(&folder, &format!("{request} {ca} -out ca.pem"));
        let mut key = format!("-newkey {kind_of_key} -keyout leaf.key");
        for usage in ["stamping", "serving", "plain"] {
            let issued = format!("-CA ca.pem -CAkey ca.key -subj /CN=tsa -extensions {usage}");
            openssl(&folder, &format!("{request} {key} {issued} -out {usage}.pem"));
            key = "-key leaf.key".to_owned();
        }
        let shared = folder.clone();
        let stamp = async move |query: Bytes| {
            shared.write("query", query);
            ([("content-type", "application/timestamp-reply")], reply(&shared))
        };
        Self { folder, server: Loopback::bind().serve(Router::new().route("/", post(stamp))) }
    }

    pub(super) fn url(&self) -> &str {
        &self.server.origin
    }

    pub(super) fn chain(&self, usage: &str) -> String {
        self.folder.read(&format!("{usage}.pem")) + &self.folder.read("ca.pem")
    }

    /// A trusted root that lists it by one of its certificates.
    pub(super) fn root(&self, usage: &str) -> Value {
        let chain = pem::parse_many(self.chain(usage)).unwrap();
        let chain = chain.iter().map(|it| json!({"rawBytes": STANDARD.encode(it.contents())}));
        json!({
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "timestampAuthorities": [{
                "subject": {"organization": "example", "commonName": "tsa"},
                "uri": "https://tsa.example",
                "certChain": {"certificates": Vec::from_iter(chain)},
                "validFor": {"start": "2020-01-01T00:00:00Z"},
            }],
        })
    }

    /// An entry of `rfc3161Timestamps` for this bundle, asked for by OpenSSL with that hash.
    pub(super) fn stamp(&self, bundle: &Value, hash: &str) -> Value {
        let signature = bundle["dsseEnvelope"]["signatures"][0]["sig"].as_str().unwrap();
        self.folder.write("signature", STANDARD.decode(signature).unwrap());
        openssl(&self.folder, &format!("ts -query -data signature -{hash} -out query"));
        json!({"signedTimestamp": STANDARD.encode(reply(&self.folder))})
    }
}
