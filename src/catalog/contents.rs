use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Tool;
use crate::base::{canonical::Canonical, digest::Digest, json};

/// All that a server tells a model, with each entry whole and sorted by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Catalog {
    /// Absent when the server gives none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) instructions: Option<String>,
    pub(crate) tools: Vec<Value>,
    pub(crate) prompts: Vec<Value>,
    pub(crate) resource_templates: Vec<Value>,
    /// SHA-256 of the RFC 8785 form of the other members.
    digest: Digest,
}

/// Which part of a catalog an entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EntryKind {
    /// The server's instructions to the model.
    Instructions,
    /// An entry of `tools/list`.
    Tool,
    /// An entry of `prompts/list`.
    Prompt,
    /// An entry of `resources/templates/list`.
    Template,
    /// An entry of `skills/list`.
    Skill,
    /// The `ui://` resource of an MCP App.
    App,
    /// The capabilities that the server declares.
    Capabilities,
    /// What the server says that it is.
    #[serde(rename = "server_info")]
    ServerInfo,
}

impl EntryKind {
    /// The name that reports give it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Template => "template",
            Self::Skill => "skill",
            Self::App => "app",
            Self::Capabilities => "capabilities",
            Self::ServerInfo => "server_info",
        }
    }
}

/// The members that the digest covers, in the order that RFC 8785 gives them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Digested<'c> {
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'c str>,
    prompts: Vec<Canonical<'c>>,
    resource_templates: Vec<Canonical<'c>>,
    tools: Vec<Canonical<'c>>,
}

impl Catalog {
    pub(crate) fn new(
        instructions: Option<String>,
        mut tools: Vec<Value>,
        mut prompts: Vec<Value>,
        mut resource_templates: Vec<Value>,
    ) -> Self {
        for entries in [&mut tools, &mut prompts, &mut resource_templates] {
            entries.sort_by(by_name);
        }
        let mut catalog =
            Self { instructions, tools, prompts, resource_templates, digest: Digest::of("") };
        catalog.digest = catalog.computed_digest();
        catalog
    }

    /// The digest as recorded. In a believed statement it is also the digest of the contents.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The server's instructions to the model.
    pub fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }

    /// The tools, malformed ones included.
    pub fn tools(&self) -> impl ExactSizeIterator<Item = Tool<'_>> + Clone {
        self.tools.iter().map(Tool::new)
    }

    /// The prompts, as the server listed them.
    pub fn prompts(&self) -> &[Value] {
        &self.prompts
    }

    /// The resource templates, as the server listed them.
    pub fn resource_templates(&self) -> &[Value] {
        &self.resource_templates
    }

    /// The digest of the contents, which a catalog read from a file may not have recorded truly.
    pub(crate) fn computed_digest(&self) -> Digest {
        Digest::of_json(&Digested {
            instructions: self.instructions(),
            prompts: sorted(&self.prompts),
            resource_templates: sorted(&self.resource_templates),
            tools: sorted(&self.tools),
        })
    }
}

/// An entry's name, or the empty string for a malformed entry.
pub(crate) fn name_of(entry: &Value) -> &str {
    json::member(entry, "name").as_str().unwrap_or_default()
}

fn sorted(entries: &[Value]) -> Vec<Canonical<'_>> {
    let mut entries: Vec<_> = entries.iter().map(Canonical).collect();
    entries.sort_by(|a, b| by_name(a.0, b.0));
    entries
}

/// Entries that share a name are ordered by content, so that their listed order never matters.
fn by_name(a: &Value, b: &Value) -> std::cmp::Ordering {
    name_of(a).cmp(name_of(b)).then_with(|| json::canonical(a).cmp(&json::canonical(b)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn digest(tools: Value) -> Digest {
        Catalog::new(None, serde_json::from_value(tools).unwrap(), vec![], vec![]).digest()
    }

    #[test]
    fn the_digest_is_over_the_canonical_form() {
        let canonical = r#"{"prompts":[],"resourceTemplates":[],"tools":[{"name":"a"},{"description":"d","name":"b"}]}"#;
        assert_eq!(
            digest(json!([{"name": "b", "description": "d"}, {"name": "a"}])),
            Digest::of(canonical)
        );
    }

    #[test]
    fn the_digest_is_the_canonicalizers_for_a_catalog_with_every_member() {
        let entries = vec![json!({"name": "a", "description": "long ".repeat(5000), "n": 1.0})];
        let catalog = Catalog::new(Some("é\n".into()), entries.clone(), entries.clone(), entries);
        let mut members = serde_json::to_value(&catalog).unwrap();
        members.as_object_mut().unwrap().remove("digest");
        assert_eq!(catalog.digest(), Digest::of(json::canonical(&members)));
    }

    #[test]
    fn order_does_not_matter_even_between_twins_but_a_word_does() {
        let (one, two) = (json!({"name": "a", "title": "1"}), json!({"name": "a", "title": "2"}));
        assert_eq!(digest(json!([one, two])), digest(json!([two, one])));
        assert_ne!(digest(json!([one])), digest(json!([two])));
    }
}
