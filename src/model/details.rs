//! What a server gives a model or a host besides its catalog, and how that catalog was gathered.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Era, Evidence, Label, ListKind,
    contents::{Content, distinct},
    offer::{Addition, Offer, Seen},
};
use crate::base::{digest::Digest, json};

/// A longer `version` is text, and is pinned like the rest of `serverInfo`.
const LONGEST_VERSION: usize = 64;

/// All else that is pinned of one era.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct CatalogDetails {
    pub(crate) era: Era,
    /// Whether a client that declares every capability was tried too.
    pub(crate) capable_client: bool,
    /// Whether the lists were read again after the calls.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) listed_after_calls: bool,
    /// The method of each list that was not read to its end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unread: Vec<String>,
    /// The entries of the catalog, and the skills, that the first listing lacked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) conditional: Vec<Conditional>,
    /// Instructions that differ from the catalog's, and that another session was given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) other_instructions: Vec<Value>,
    /// Each distinct `serverInfo`, without a `version` that is one short word.
    pub(crate) server_info: Vec<Value>,
    /// What was declared to the first client, then to the capable one where that differs.
    pub(crate) capabilities: Vec<Value>,
    /// The entries of `skills/list`, by URI.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) skills: Vec<Value>,
    /// One for each prompt, by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) prompt_bodies: Vec<Content>,
    /// One for each `ui://` resource, by URI.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) apps: Vec<Content>,
}

/// An entry that the server does not always list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Conditional {
    /// For people. Only the digest is ever compared.
    pub(crate) name: String,
    /// Of the entry's RFC 8785 form.
    pub(crate) digest: Digest,
    pub(crate) seen: Seen,
}

impl CatalogDetails {
    pub(crate) fn left_unread(&self, kind: ListKind) -> bool {
        self.unread.iter().any(|method| method == kind.method())
    }

    /// `None` for a saved catalog.
    pub(crate) fn new(evidence: &Evidence, offer: &Offer) -> Option<Self> {
        let Offer { union, additions, relistings, gaps } = offer;
        let session = evidence.session_of(union)?;
        let capable = evidence.capable_opening(session.era);
        let unread =
            ListKind::WITH_SKILLS.into_iter().filter(|kind| gaps.iter().any(|it| it.kind == *kind));
        let additions = additions.iter().filter(|it| ListKind::ATTESTED.contains(&it.kind));
        let mut conditional: Vec<_> = additions.map(|it| Conditional::new(offer, it)).collect();
        conditional.sort_by_cached_key(|it| (it.name.clone(), it.digest.to_string()));
        let listings = || std::iter::once(union).chain(relistings.iter().map(|it| &it.listing));
        let instructions = listings().filter(|listing| listing.instructions != union.instructions);
        let instructions =
            instructions.filter_map(|it| it.instructions.as_deref().map(Value::from));
        let infos = listings().map(|listing| &listing.server_info).filter(|info| !info.is_null());
        let openings = [Some(evidence.opening_result(session)), capable.and_then(|it| it.result())];
        let mut skills = union.skills.entries.to_vec();
        skills.sort_by_cached_key(|skill| {
            (ListKind::Skills.name_of(skill).to_owned(), json::canonical(skill))
        });
        Some(Self {
            era: session.era,
            capable_client: capable.is_some(),
            listed_after_calls: evidence
                .labelled_in(session.era, Label::ListAfterCalls)
                .next()
                .is_some(),
            unread: unread.map(|kind| kind.method().to_owned()).collect(),
            conditional,
            other_instructions: distinct(instructions),
            server_info: distinct(infos.map(without_version)),
            capabilities: distinct(
                openings.into_iter().flatten().map(|it| it["capabilities"].clone()),
            ),
            skills,
            prompt_bodies: evidence.prompt_bodies(union),
            apps: evidence.apps(union),
        })
    }
}

impl Conditional {
    fn new(offer: &Offer, &Addition { kind, at, seen }: &Addition) -> Self {
        let entry = &offer.union.list(kind).entries[at];
        Self {
            name: kind.name_of(entry).to_owned(),
            digest: Digest::of(json::canonical(entry)),
            seen,
        }
    }
}

/// A new version alone changes nothing that a model is told.
pub(crate) fn without_version(info: &Value) -> Value {
    let mut info = info.clone();
    let is_word = |version: &str| {
        version.len() <= LONGEST_VERSION && version.bytes().all(|byte| byte.is_ascii_graphic())
    };
    if let Some(members) = info.as_object_mut() {
        members.retain(|key, member| key != "version" || !member.as_str().is_some_and(is_word));
    }
    info
}
