//! An AI Catalog: a host's list of what it offers, of which we read the MCP server cards.

use serde_json::Value;

use super::well_known::DocumentKind;
use crate::base::escape;

pub(crate) struct Entry {
    pub(crate) identifier: String,
    /// A server card, or a further catalog.
    pub(crate) kind: DocumentKind,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    Inline(Value),
    Url(String),
    Missing,
}

/// Entries of other types, such as agents and data sets, are left out.
pub(crate) fn entries(catalog: &Value) -> Result<Vec<Entry>, String> {
    let stated = &catalog["specVersion"];
    let version = stated.as_str().map_or_else(|| stated.to_string(), str::to_owned);
    if !stated.is_null() && version.trim().split('.').next() != Some("1") {
        let version = escape::quote(&version);
        return Err(format!("its specVersion is {version}, and this mcpvouch reads 1.x"));
    }
    let listed = catalog["entries"].as_array().ok_or("it has no list of entries")?;
    Ok(listed.iter().filter_map(entry).collect())
}

fn entry(listed: &Value) -> Option<Entry> {
    // Earlier drafts call it `mediaType`.
    let media_type = listed["type"].as_str().or(listed["mediaType"].as_str())?;
    let essence = media_type.split(';').next()?.trim();
    let mut kinds = [DocumentKind::Card, DocumentKind::Catalog].into_iter();
    let kind = kinds.find(|kind| kind.media_type().eq_ignore_ascii_case(essence))?;
    let content = match (&listed["data"], listed["url"].as_str()) {
        (data @ Value::Object(_), _) => Content::Inline(data.clone()),
        (_, Some(url)) => Content::Url(url.to_owned()),
        _ => Content::Missing,
    };
    let identifier = listed["identifier"].as_str().unwrap_or_default().to_owned();
    Some(Entry { identifier, kind, content })
}
