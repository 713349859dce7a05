//! What lies behind an entry of a list: the body of a prompt, and the page of an MCP App.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use jiff::Timestamp;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Evidence, Exchange, Label, ListKind, Listing, upstream};
use crate::base::{digest::Digest, json};

/// A longer string in a prompt's body, such as an image, is pinned by its digest.
const LONGEST_KEPT: usize = 32 << 10;
/// The value of every required argument. It also reads as a number, and is the same in every run.
const ARGUMENT: &str = "1";
/// The member of a pinned app that stands for its page.
pub(crate) const PAGE_DIGEST: &str = "sha256";

/// Dates, times of day and Unix times. A body that tells the time is otherwise the same each day.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\
        (?:uary|ruary|ch|il|e|y|ust|tember|ober|ember)?";
    let weekday = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:day|sday|nesday|rsday|urday)?,? )?";
    let time =
        "(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]{1,9})?)?(?:Z|[ \u{202F}][AP]M)?";
    let readings = [
        format!("20[0-9]{{2}}-[01][0-9]-[0-3][0-9](?:T{time})?"),
        "[0-3]?[0-9][/.][0-3]?[0-9][/.]20[0-9]{2}".to_owned(),
        format!("{weekday}(?:{month} [0-9]{{1,2}},?|[0-9]{{1,2}} {month}) 20[0-9]{{2}}"),
        time.to_owned(),
        "(?<unix>[0-9]{10})(?:[0-9]{3})?".to_owned(),
    ];
    Regex::new(&format!(r"(?-u:\b)(?:{})(?-u:\b)", readings.join("|"))).expect("a test compiles it")
});

/// Why a body or a page is not pinned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) enum Unpinned {
    /// Two answers to the same request differed.
    Varies,
    /// The server answered with an error.
    Refused,
    /// A request for it got no answer that tells.
    Unread,
    /// The plan or a limit left it out.
    NotAsked,
}

/// A prompt's body or an app's page, as far as it is the same each time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Content {
    /// The prompt's name, or the app's URI.
    pub(crate) name: String,
    /// Present where the body or the page is not pinned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unpinned: Option<Unpinned>,
    /// Each distinct form that was seen. An app whose page varies keeps its `_meta` here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) forms: Vec<Value>,
}

impl Listing {
    /// The `ui://` resources that a tool names or that are listed.
    pub(crate) fn app_uris(&self) -> BTreeSet<&str> {
        let named = self.tools.entries.iter().map(|tool| &tool["_meta"]).flat_map(|meta| {
            [&meta["ui"]["resourceUri"], &meta["ui/resourceUri"], &meta["openai/outputTemplate"]]
        });
        let listed = self.resources.entries.iter().map(|resource| &resource["uri"]);
        named.chain(listed).filter_map(Value::as_str).filter(|uri| is_app(uri)).collect()
    }

    pub(crate) fn prompts_by_name(&self) -> BTreeMap<&str, &Value> {
        let prompts = self.prompts.entries.iter().rev();
        prompts.filter_map(|prompt| Some((prompt["name"].as_str()?, prompt))).collect()
    }
}

impl Evidence {
    /// The requests that one probe made in this listing's era, by what they asked for.
    fn by_subject(&self, listing: &Listing, label: Label) -> BTreeMap<&str, Vec<&Exchange>> {
        let mut asked: BTreeMap<&str, Vec<&Exchange>> = BTreeMap::new();
        for exchange in self.labelled(label).filter(|exchange| exchange.era == listing.era) {
            asked
                .entry(exchange.subject.as_deref().unwrap_or_default())
                .or_default()
                .push(exchange);
        }
        asked
    }

    pub(crate) fn prompt_bodies(&self, listing: &Listing) -> Vec<Content> {
        let asked = self.by_subject(listing, Label::PromptBody);
        let body = |name: &str| {
            let gets = asked.get(name).map_or(&[][..], Vec::as_slice);
            let mut body = Content::new(
                name,
                gets,
                gets.iter().filter_map(|it| body(it.result()?, self.started_at)),
            );
            if body.forms.len() > 1 {
                (body.unpinned, body.forms) = (Some(Unpinned::Varies), Vec::new());
            }
            body
        };
        listing.prompts_by_name().into_keys().map(body).collect()
    }

    pub(crate) fn apps(&self, listing: &Listing) -> Vec<Content> {
        let [asked, read_later] =
            [Label::AppPage, Label::Read].map(|it| self.by_subject(listing, it));
        // A host falls back on the list's entry where a page states no policy.
        let mut listed: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
        for entry in &listing.resources.entries {
            listed
                .entry(ListKind::Resources.name_of(entry))
                .or_default()
                .extend(entry.get("_meta"));
        }
        let app = |uri: &str| {
            let reads = asked.get(uri).map_or(&[][..], Vec::as_slice);
            let later = read_later.get(uri).filter(|_| !reads.is_empty()).into_iter().flatten();
            let listed = listed.get(uri).map_or(&[][..], Vec::as_slice);
            let pages = reads.iter().chain(later).filter_map(|read| page(read.result()?, listed));
            let app = Content::new(uri, reads, pages);
            match app.forms.iter().all(|form| form[PAGE_DIGEST] == app.forms[0][PAGE_DIGEST]) {
                true => app,
                false => Content { unpinned: Some(Unpinned::Varies), ..app.without_page() },
            }
        };
        listing.app_uris().into_iter().map(app).collect()
    }
}

impl Content {
    fn new(name: &str, asked: &[&Exchange], forms: impl Iterator<Item = Value>) -> Self {
        let forms = distinct(forms);
        let unpinned = if asked.is_empty() {
            Some(Unpinned::NotAsked)
        } else if asked.iter().any(|exchange| is_unread(exchange)) {
            Some(Unpinned::Unread)
        } else {
            forms.is_empty().then_some(Unpinned::Refused)
        };
        Self { name: name.to_owned(), unpinned, forms }
    }

    /// An app's policy and permissions alone.
    pub(crate) fn without_page(&self) -> Self {
        let forms = self.forms.iter().cloned().map(|mut form| {
            _ = form.as_object_mut().map(|members| members.shift_remove(PAGE_DIGEST));
            form
        });
        Self { forms: distinct(forms), ..self.clone() }
    }
}

/// Whether another try, or one with a network, might have been given the content.
pub(crate) fn is_unread(exchange: &Exchange) -> bool {
    exchange.says_nothing()
        || exchange.failure.is_some()
        || exchange.is_refusal()
        || exchange.error_message().is_some_and(upstream::is_unreachable)
}

pub(super) fn distinct(values: impl Iterator<Item = Value>) -> Vec<Value> {
    let mut seen = BTreeSet::new();
    values.filter(|value| seen.insert(json::canonical(value))).collect()
}

pub(crate) fn is_app(uri: &str) -> bool {
    uri.get(..5).is_some_and(|it| it.eq_ignore_ascii_case("ui://"))
}

/// The arguments for which a prompt's body is pinned.
pub(crate) fn pinned_arguments(prompt: &Value) -> Map<String, Value> {
    let arguments = prompt["arguments"].as_array().into_iter().flatten();
    let required = arguments.filter(|argument| argument["required"] == true);
    required
        .filter_map(|argument| Some((argument["name"].as_str()?.to_owned(), ARGUMENT.into())))
        .collect()
}

/// The form in which a result of `prompts/get` is pinned.
pub(crate) fn body(result: &Value, now: Timestamp) -> Option<Value> {
    result["messages"].as_array()?;
    let members = ["description", "messages"].into_iter();
    let members = members.filter_map(|member| Some((member, steadied(result.get(member)?, now))));
    Some(members.collect())
}

fn without_clock(text: &str, now: Timestamp) -> Cow<'_, str> {
    CLOCK.replace_all(text, |reading: &Captures<'_>| {
        let whole = reading.get_match();
        let seconds = reading.name("unix").and_then(|digits| digits.as_str().parse::<i64>().ok());
        // The end of `10.0.0.1:22` is no time, and nor is just any number of ten digits.
        let is_other = text[..whole.start()].ends_with('.')
            || seconds.is_some_and(|it| it.abs_diff(now.as_second()) > 86_400);
        if is_other { whole.as_str() } else { "{clock}" }.to_owned()
    })
}

fn steadied(value: &Value, now: Timestamp) -> Value {
    match value {
        Value::String(text) => match without_clock(text, now) {
            long if long.len() > LONGEST_KEPT => format!("sha256:{}", Digest::of(&*long)).into(),
            text => text.into(),
        },
        Value::Array(items) => items.iter().map(|item| steadied(item, now)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key, steadied(it, now))).collect()
        }
        other => other.clone(),
    }
}

/// The first block's `_meta` in the clear, for a reviewer, and a digest of all the rest.
pub(crate) fn page(result: &Value, listed: &[&Value]) -> Option<Value> {
    let mut blocks = result["contents"].as_array()?.clone();
    let meta = blocks.first_mut()?.as_object_mut()?.shift_remove("_meta");
    let (digest, listed) = (Digest::of(json::canonical(&blocks)), listed.iter().copied().cloned());
    Some(
        json!({PAGE_DIGEST: digest, "_meta": meta.unwrap_or(json!({})), "listed": distinct(listed)}),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_of_the_clock_is_no_part_of_a_body() {
        let now = Timestamp::from_second(1_798_538_600).unwrap();
        let said = |text: &str| steadied(&json!(format!("It is {text} now.")), now);
        for [one, other] in [
            ["2026-12-29T10:04:05.123Z", "2027-01-02T23:59:00.9Z"],
            ["9:04:05 AM", "10:04:06\u{202F}PM"],
            ["Tuesday, December 29, 2026", "Friday, January 1, 2027"],
            ["Tue, 29 Dec 2026 10:00:00 GMT", "Wed, 3 Feb 2027 11:00:01 GMT"],
            ["12/29/2026", "1/2/2027"],
            ["1798538645", "1798538999123"],
        ] {
            assert_eq!(said(one), said(other));
        }
        for [one, other] in [
            ["worth 500 dollars", "worth 900 dollars"],
            ["Decline 29, 2026", "Decide 29, 2026"],
            ["account 1234567890", "account 2999888777"],
            ["10.0.0.1:8080", "10.0.0.6:4480"],
            ["10.0.0.1:22", "10.0.0.2:22"],
        ] {
            assert_ne!(said(one), said(other));
        }
    }
}
