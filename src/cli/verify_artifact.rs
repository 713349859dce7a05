use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde_json::json;

use super::{
    console,
    flags::{TextOrJson, TrustFlags},
    hints::{self, NAME_A_SIGNER},
};
use crate::{
    attest::{ArtifactSource, NotBelieved, VerifiedArtifact, Verifier},
    base::escape,
};

/// Verify any file's Sigstore signature or in-toto attestation, with no network
#[derive(clap::Args)]
#[command(after_help = "\
It says who signed, and judges nothing else: `verify` gates an attestation about a server.

Examples:
  mcpvouch verify-artifact server.tar.gz --key publisher.pub
  mcpvouch verify-artifact server.tar.gz --bundle provenance.json \\
      --predicate-type https://slsa.dev/provenance/v1 \\
      --certificate-identity release@vendor.example \\
      --certificate-oidc-issuer https://id.vendor.example")]
pub(super) struct Args {
    /// The signed file, or its digest: sha256 or sha512
    #[arg(value_name = "FILE|NAME@sha256:HEX")]
    artifact: String,
    /// The Sigstore bundle, JSON Lines of them, or npm's or PyPI's attestations; `-` is standard input [default: FILE.sigstore.json]
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,
    /// Require an in-toto attestation with exactly this predicate type
    #[arg(long, value_name = "URI")]
    predicate_type: Option<String>,
    /// How to print the result; json includes the verified statement
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "text")]
    output: TextOrJson,
    #[command(flatten)]
    trust: TrustFlags,
}

pub(super) fn run(args: Args) -> anyhow::Result<()> {
    let name = escape::line(&args.artifact);
    let outcome = verify(&args).with_context(|| format!("{name} is not verified"));
    if args.output == TextOrJson::Json {
        console::print_json(&match &outcome {
            Ok(VerifiedArtifact { signer, statement }) => {
                json!({"schema_version": 1, "verified": true, "artifact": args.artifact, "signer": signer, "statement": statement})
            }
            Err(error) => {
                json!({"schema_version": 1, "verified": false, "artifact": args.artifact, "reason": hints::describe(error)})
            }
        })?;
    }
    let verified = outcome?;
    let signer = &verified.signer;
    match verified.predicate_type().map(escape::quote) {
        _ if args.output == TextOrJson::Json => Ok(()),
        Some(kind) => console::print(format!(
            "Verified: {name} is a subject of a {kind} attestation, {signer}\n"
        )),
        None => console::print(format!("Verified: {name} is {signer}\n")),
    }
}

fn verify(args: &Args) -> anyhow::Result<VerifiedArtifact> {
    let verifier = args.trust.apply(Verifier::requiring_signature())?;
    let (path, artifact) = (Path::new(&args.artifact), ArtifactSource::parse(&args.artifact)?);
    let bundle = match &args.bundle {
        Some(bundle) => console::read_document(bundle)?,
        None => console::read_document(&path.with_added_extension("sigstore.json"))
            .context("name its bundle with --bundle")?,
    };
    match verifier.verify_artifact(&artifact, &bundle, args.predicate_type.as_deref()) {
        // The usual hint offers --ignore-signature, which this command does not have.
        Err(NotBelieved::NoTrust) => bail!("no signer is trusted; {NAME_A_SIGNER}"),
        verified => Ok(verified?),
    }
}
