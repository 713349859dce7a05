//! Reading OpenVEX 0.2.0.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::{digest::Digest, escape, files, json, shaped};

const CONTEXT: &str = "https://openvex.dev/ns/v0.2.0";

/// A file that is not OpenVEX 0.2.0.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidVex(String);

#[derive(Debug)]
pub(in crate::policy) struct Document {
    pub(in crate::policy) file: String,
    pub(in crate::policy) digest: Digest,
    pub(super) author: String,
    pub(super) timestamp: Timestamp,
    pub(super) statements: Vec<Statement>,
}

#[derive(Deserialize)]
struct Head {
    author: String,
    timestamp: Timestamp,
    statements: Vec<Value>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Statement {
    pub(super) vulnerability: Vulnerability,
    pub(super) products: Vec<Component>,
    pub(super) status: VexStatus,
    pub(super) justification: Option<Justification>,
    pub(super) impact_statement: Option<String>,
    pub(super) timestamp: Option<Timestamp>,
    pub(super) last_updated: Option<Timestamp>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Vulnerability {
    pub(super) name: String,
    #[serde(default)]
    pub(super) aliases: Vec<String>,
}

/// A product or a subcomponent. An unknown member is refused, since a misspelt `subcomponents`
/// would make a statement cover the whole product.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Component {
    #[serde(rename = "@id")]
    id: Option<String>,
    identifiers: BTreeMap<String, String>,
    pub(super) hashes: BTreeMap<String, String>,
    pub(super) subcomponents: Vec<Component>,
    /// Not in the specification, but OpenVEX's own library writes it.
    #[serde(rename = "supplier")]
    _supplier: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum VexStatus {
    NotAffected,
    Affected,
    Fixed,
    UnderInvestigation,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Justification {
    ComponentNotPresent,
    VulnerableCodeNotPresent,
    VulnerableCodeNotInExecutePath,
    VulnerableCodeCannotBeControlledByAdversary,
    InlineMitigationsAlreadyExist,
}

impl Document {
    pub(in crate::policy) fn parse(file: &str, bytes: &[u8]) -> Result<Self, InvalidVex> {
        Self::read(file, bytes).map_err(|why| {
            InvalidVex(escape::excerpt(&format!("cannot use {file} as OpenVEX: {why}"), 800))
        })
    }

    fn read(file: &str, bytes: &[u8]) -> Result<Self, String> {
        let text = files::text(bytes).map_err(|error| error.to_string())?;
        if text.trim().is_empty() {
            return Err("it is empty; did the step that writes it fail?".to_owned());
        }
        let document =
            json::parse_strict(&text).map_err(|error| format!("it is not valid JSON: {error}"))?;
        if document["@context"] != CONTEXT {
            return Err(format!(
                "its @context is not {CONTEXT}; `vexctl create` writes such a file"
            ));
        }
        let Head { author, timestamp, statements } =
            shaped::from_value(document).map_err(|error| error.to_string())?;
        let statements = statements.into_iter().enumerate().map(|(at, statement)| {
            Statement::read(statement).map_err(|why| format!("in statement {}, {why}", at + 1))
        });
        let statements = statements.collect::<Result<_, _>>()?;
        Ok(Self { file: file.to_owned(), digest: Digest::of(bytes), author, timestamp, statements })
    }
}

impl Statement {
    fn read(written: Value) -> Result<Self, String> {
        // They stood here before 0.2.0. Ignoring them would widen the statement.
        if written.get("subcomponents").is_some() {
            return Err("`subcomponents` belongs inside a product".to_owned());
        }
        let statement: Self = shaped::from_value(written).map_err(|error| error.to_string())?;
        let is_explained = statement.justification.is_some()
            || statement.impact_statement.as_ref().is_some_and(|text| !text.trim().is_empty());
        if statement.status == VexStatus::NotAffected && !is_explained {
            return Err("not_affected needs a justification or an impact_statement".to_owned());
        }
        if statement.products.is_empty() || !statement.products.iter().all(Component::is_named) {
            return Err(
                "a product or a subcomponent is not identified; give its purl as @id".to_owned()
            );
        }
        Ok(statement)
    }

    pub(super) fn excuses(&self) -> bool {
        matches!(self.status, VexStatus::NotAffected | VexStatus::Fixed)
    }
}

impl Component {
    /// Its `@id`, then its purl and other identifiers.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.id.iter().chain(self.identifiers.values()).map(|name| name.trim())
    }

    pub(super) fn label(&self) -> Option<&str> {
        self.names().chain(self.hashes.values().map(String::as_str)).find(|it| !it.is_empty())
    }

    fn is_named(&self) -> bool {
        self.label().is_some() && self.subcomponents.iter().all(Self::is_named)
    }
}
