//! Signs through the `Signer` trait, as for a key in a vault or an HSM. A new Ed25519 key stands
//! in for one here, and its public half is written beside the bundle.
//!
//! ```sh
//! cargo run --example custom_signer -- statement.json
//! ```

use std::{env, error::Error, fs};

use aws_lc_rs::{
    encoding::AsDer,
    signature::{Ed25519KeyPair, KeyPair},
};
use mcpvouch::sign::{Form, Signable, Signer};

struct Vault {
    key: Ed25519KeyPair,
    public_der: Vec<u8>,
}

impl Signer for Vault {
    fn public_key(&self) -> &[u8] {
        &self.public_der
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Box<dyn Error + Send + Sync>> {
        Ok(self.key.try_sign(message)?.as_ref().to_vec())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let statement = env::args().nth(1).ok_or("usage: custom_signer STATEMENT")?;
    let key = Ed25519KeyPair::generate()?;
    let vault = Vault { public_der: key.public_key().as_der()?.as_ref().to_vec(), key };

    let bundle = Signable::new(&fs::read(statement)?, Form::Envelope)?.sign(&vault)?;
    fs::write("server.sigstore.json", bundle)?;
    Ok(fs::write("vault.pub", pem::encode(&pem::Pem::new("PUBLIC KEY", vault.public_der)))?)
}
