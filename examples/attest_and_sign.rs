//! Binds a report to the file that is deployed and to its bill of materials, and signs it.
//!
//! ```sh
//! KEY_PASSWORD=... cargo run --example attest_and_sign -- report.json server.tar project/ ci.key
//! ```

use std::{env, error::Error, fs, time::SystemTime};

use mcpvouch::{
    attest::{Artifact, Binding, Statement},
    model::Report,
    sbom::{Bom, Scope},
    sign::SigningKey,
};

fn main() -> Result<(), Box<dyn Error>> {
    let [report, artifact, project, key] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: attest_and_sign REPORT ARTIFACT PROJECT KEY".into());
    };
    let bom = Bom::from_path(project.as_ref(), Scope::All)?.to_cyclonedx(SystemTime::now());
    let binding = Binding::default()
        .with_artifact(Artifact::from_file(artifact.as_ref())?)
        .with_sbom(bom.as_bytes())?;
    let mut report = Report::parse(&fs::read(report)?)?;
    binding.apply(&mut report)?;

    let key = SigningKey::from_pem(&fs::read(key)?, env::var("KEY_PASSWORD").ok().as_deref())?;
    fs::write("server.sigstore.json", Statement::from_report(&report)?.sign(&key)?)?;
    Ok(fs::write("bom.cdx.json", bom)?)
}
