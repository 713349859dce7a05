//! Where a package was built, as its registry's attestation says.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What is known of where the server's own package was built.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "state", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Provenance {
    /// The registry does not say, as mirrors do not, or what it serves shows no one build.
    Unknown,
    /// The registry serves provenance, and has none for this release.
    Absent,
    /// A build attested the package's archives.
    #[non_exhaustive]
    Attested {
        /// The `https` URL of the source repository, with no `.git` and no final slash.
        repository: String,
        /// The path in the repository of the file that defines the build, with no ref.
        workflow: String,
        /// The commit that was built.
        commit: String,
        /// The Sigstore bundles that say so, which a verifier checks again.
        bundles: Vec<Value>,
    },
}
