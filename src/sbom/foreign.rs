//! What another tool's CycloneDX file says of itself.

use serde::Deserialize;
use serde_json::Value;

use super::{cyclonedx::BomDocument, saved::SavedComponent};
use crate::base::escape;

/// The versions that are known to list components only where we look for them.
const SPEC_VERSIONS: [&str; 4] = ["1.4", "1.5", "1.6", "1.7"];

#[derive(Clone, Debug)]
pub(crate) struct Foreign {
    /// The names of the tools that wrote it, in lower case.
    pub(crate) tools: Vec<String>,
    /// Why it cannot stand for a whole list, even where its tool is accepted.
    pub(crate) flaw: Option<String>,
    /// The image that it describes, where that has no purl, as in syft's files.
    pub(crate) image: Option<SavedComponent>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    tools: Value,
}

impl Foreign {
    pub(super) fn read(text: &str, document: &BomDocument) -> Self {
        let tools = serde_json::from_str::<Head>(text).unwrap_or_default().metadata.tools;
        // A plain list up to CycloneDX 1.4.
        let tools = tools.as_array().or(tools["components"].as_array()).into_iter().flatten();
        let tools = tools.filter_map(|tool| Some(tool["name"].as_str()?.to_lowercase())).collect();
        let root = &document.metadata.component;
        let image = (root.stated_kind == "container" && root.purl.is_empty()).then(|| {
            let name = root.name.rsplit('/').next().unwrap_or_default();
            SavedComponent { purl: format!("pkg:oci/{name}"), ..SavedComponent::new(root, false) }
        });
        Self { tools, flaw: flaw(document), image }
    }
}

fn flaw(document: &BomDocument) -> Option<String> {
    if !SPEC_VERSIONS.contains(&document.spec_version.as_str()) {
        let version = escape::quote(&document.spec_version);
        return Some(format!("its specVersion is {version}, and only 1.4 to 1.7 are read"));
    }
    let mut claims = document.compositions.iter().map(|claim| claim.aggregate.as_str());
    let gap = claims.find(|claim| !["complete", "unknown", "not_specified"].contains(claim))?;
    Some(format!("its compositions call it {}", escape::quote(gap)))
}
