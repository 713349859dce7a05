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
    image::ImageRef,
    registry::RemoteImage,
};

/// Verify any file's Sigstore signature or in-toto attestation, or an image's
#[derive(clap::Args)]
#[command(after_help = "\
It says who signed, and judges nothing else: `verify` gates an attestation about a server.
It contacts nothing but the registry of an oci:// name.

Examples:
  mcpvouch verify-artifact server.tar.gz --key publisher.pub
  mcpvouch verify-artifact oci://registry.example/team/server:1.2 --key publisher.pub
  mcpvouch verify-artifact server.tar.gz --bundle provenance.json \\
      --predicate-type https://slsa.dev/provenance/v1 \\
      --certificate-identity release@vendor.example \\
      --certificate-oidc-issuer https://id.vendor.example")]
pub(super) struct Args {
    /// The signed file, its digest (sha256 or sha512), or an image with its bundles beside it
    #[arg(value_name = "FILE|NAME@sha256:HEX|oci://REF")]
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
    let image = ImageRef::from_argument(args.artifact.as_ref())?;
    let mut resolved = None;
    let outcome = verify(&args, image.as_ref(), &mut resolved);
    let name = escape::line(resolved.as_ref().unwrap_or(&args.artifact));
    let outcome = outcome.with_context(|| format!("{name} is not verified"));
    if args.output == TextOrJson::Json {
        console::print_json(&match &outcome {
            Ok(VerifiedArtifact { signer, statement }) => {
                json!({"schema_version": 1, "verified": true, "artifact": args.artifact, "image": resolved, "signer": signer, "statement": statement})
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

/// Fills `resolved` with an image's name by its digest.
fn verify(
    args: &Args,
    image: Option<&ImageRef>,
    resolved: &mut Option<String>,
) -> anyhow::Result<VerifiedArtifact> {
    let verifier = args.trust.apply(Verifier::requiring_signature())?;
    let remote = image.map(RemoteImage::resolve).transpose()?;
    *resolved = remote.as_ref().map(|it| it.reference().to_string());
    let artifact = ArtifactSource::parse(resolved.as_ref().unwrap_or(&args.artifact))?;
    let kind = args.predicate_type.as_deref();
    let verified = match (&args.bundle, remote) {
        (Some(bundle), _) => {
            verifier.verify_artifact(&artifact, &console::read_document(bundle)?, kind)
        }
        (None, Some(remote)) => {
            verifier.verify_artifact_among(&artifact, &remote.bundles(None)?, kind)
        }
        (None, None) => {
            let beside = Path::new(&args.artifact).with_added_extension("sigstore.json");
            let bundle =
                console::read_document(&beside).context("name its bundle with --bundle")?;
            verifier.verify_artifact(&artifact, &bundle, kind)
        }
    };
    match verified {
        // The usual hint offers --ignore-signature, which this command does not have.
        Err(NotBelieved::NoTrust) => bail!("no signer is trusted; {NAME_A_SIGNER}"),
        verified => Ok(verified?),
    }
}
