//! Takes secrets out of everything that is recorded: by name, and by value.
//!
//! Checks and the catalog's digest read what is left, so masking is also a way to deceive them.
//! Three rules prevent that. Nothing in a catalog is masked by name. A value that could be there
//! honestly, such as the password `postgres` or a session id, is masked only outside catalogs. And
//! a credential masked inside one leaves [`REFLECTED`], which `catalog.secret_reflected` fails.

mod names;
#[cfg(test)]
mod tests;
mod values;

use std::{
    borrow::Cow,
    collections::BTreeSet,
    sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

use serde_json::Value;

pub(crate) use self::names::{is_credential_header, is_secret_key, is_secret_parameter};
use self::{
    names::{cookies, mask_form, mask_url, split_scheme},
    values::Values,
};
use crate::{
    base::secrets::MASK,
    model::{Exchange, auth::REFLECTED, contents, exchange::HttpRecord},
};

/// The longest value that an authorization server may issue.
pub(crate) const ISSUED_BYTES: usize = 16 * 1024;
/// Bounds on what a server can make us remember. Past them, the oldest issued value and any further
/// value found by its name are masked by name only.
const ALL_ISSUED_BYTES: usize = 3 * ISSUED_BYTES;
const NOTICED_VALUES: usize = 64;
const NOTICED_BYTES: usize = 512;

#[derive(Default)]
pub(crate) struct Redactor(RwLock<KnownSecrets>);

#[derive(Default)]
struct KnownSecrets {
    /// Masked wherever they turn up.
    credentials: Values,
    /// Masked as whole words, and never in a catalog or a protocol field.
    sensitive: Values,
    /// Headers that the user gave, in lower case.
    headers: BTreeSet<String>,
    /// The target's name, which every report shows.
    public: String,
}

/// How much of a part of a message may be altered.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    /// Catalogs and protocol fields: only credentials, by value.
    Exact,
    /// Metadata and requests: credentials, and members by name.
    Named,
    /// Results, errors and logs: all that looks secret.
    Free,
}

impl Redactor {
    /// Every report shows the target's name, so a part of it, such as a tenant, is no possible secret.
    pub(crate) fn set_public_name(&self, endpoint: &str) {
        endpoint.clone_into(&mut self.write().public);
    }

    /// Remembers a credential, to mask it wherever it turns up.
    pub(crate) fn add_secret(&self, secret: &str) {
        self.write().add_secret(secret);
    }

    /// Like [`Self::add_secret`], for what a server issued and will replace.
    pub(crate) fn add_issued_secret(&self, secret: &str) {
        self.write().add_issued_secret(secret);
    }

    /// Remembers a value that may be a credential, or only a setting such as a tenant or a model.
    /// It is masked in a catalog only if it looks random.
    pub(crate) fn add_possible_secret(&self, value: &str) {
        let is_random = |run: &str| {
            run.len() >= 16
                && run.contains(|c: char| c.is_ascii_digit())
                && run.contains(char::is_alphabetic)
        };
        if self.read().public.contains(value) {
            return;
        }
        if value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random) {
            self.add_secret(value);
        } else {
            self.add_sensitive(value);
        }
    }

    /// Remembers a value to keep out of results, errors and logs. A catalog may hold it honestly.
    pub(crate) fn add_sensitive(&self, value: &str) {
        if value.len() >= 8 && !value.contains(MASK) {
            self.write().sensitive.insert(value);
        }
    }

    /// Remembers a header that the user gave, whose value may or may not be a credential.
    pub(crate) fn add_header(&self, name: &str, value: &str) {
        let name = name.to_ascii_lowercase();
        if is_credential_header(&name) {
            self.write().add_header_value(&name, value);
        } else {
            self.add_possible_secret(value);
        }
        if !names::is_protocol_header(&name) {
            self.write().headers.insert(name);
        }
    }

    /// Masks free text, such as a log or an error. Not for catalogs or identifiers.
    pub(crate) fn text(&self, text: &str) -> String {
        self.read().mask(text, Part::Free).into_owned()
    }

    /// Masks a URL's user, its secret parameters, and credentials anywhere in it.
    pub(crate) fn url(&self, url: &str) -> String {
        let named = mask_url(url, &mut |_, _| ());
        self.read().mask(&named, Part::Exact).into_owned()
    }

    /// Remembers the secrets that an exchange names, and masks it. It may be applied again.
    pub(crate) fn exchange(&self, exchange: &mut Exchange) {
        let is_mcp = exchange.era.is_some() || exchange.request.get("jsonrpc").is_some();
        // An app's page is pinned by its digest, which must be that of what a client is given.
        let reads_app = exchange.request["params"]["uri"].as_str().is_some_and(contents::is_app);
        let lists = reads_app
            || exchange.method().is_some_and(|method| {
                method.ends_with("/list") || ["initialize", "server/discover"].contains(&method)
            });
        {
            let known = &mut *self.write();
            if let Some(http) = &mut exchange.http {
                known.mask_http_by_name(http);
            }
            known.mask_bodies_by_name(exchange, is_mcp, lists);
        }
        let known = self.read();
        if let Some(http) = &mut exchange.http {
            known.mask_http(http);
        }
        // The method is ours. A token spelled like one must not hide what an exchange was.
        match exchange.request.as_object_mut() {
            Some(members) if is_mcp => members
                .iter_mut()
                .filter(|(name, _)| *name != "method")
                .for_each(|(_, member)| known.mask_json(member, Part::Exact)),
            _ => known.mask_json(&mut exchange.request, Part::Exact),
        }
        if let Some(arguments) = exchange.request.pointer_mut("/params/arguments") {
            known.mask_json(arguments, Part::Free);
        }
        match exchange.response.as_object_mut() {
            Some(members) if is_mcp => {
                for (name, member) in members.iter_mut() {
                    let exact = names::is_protocol_member(name) || (lists && name == "result");
                    known.mask_json(member, if exact { Part::Exact } else { Part::Free });
                }
                known.mask_keys(members);
            }
            _ => known.mask_json(&mut exchange.response, Part::Named),
        }
        exchange.interim.iter_mut().for_each(|message| known.mask_json(message, Part::Free));
        exchange.subject.iter_mut().for_each(|subject| known.mask_in_place(subject, Part::Exact));
        let failure = exchange.failure.iter_mut().map(|failure| &mut failure.message);
        for text in exchange.response_text.iter_mut().chain(failure) {
            known.mask_in_place(text, Part::Free);
        }
    }

    fn read(&self) -> RwLockReadGuard<'_, KnownSecrets> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, KnownSecrets> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Remembering secrets, and masking by name.
impl KnownSecrets {
    fn add_secret(&mut self, secret: &str) {
        let secret = secret.trim();
        if secret.len() >= 4 && !is_mask(secret) {
            self.values_like(secret).insert(secret);
        }
    }

    fn values_like(&mut self, secret: &str) -> &mut Values {
        if is_distinctive(secret) { &mut self.credentials } else { &mut self.sensitive }
    }

    fn add_header_value(&mut self, name: &str, value: &str) {
        match name {
            "cookie" => cookies(value).for_each(|cookie| self.add_secret(cookie)),
            // Its first word is a scheme, whether or not we know that one.
            "authorization" => {
                self.add_secret(value.split_once(' ').map_or(value, |(_, rest)| rest))
            }
            _ => self.add_secret(split_scheme(value).1),
        }
    }

    /// Remembers a value that a server chose, and that we found only by its name.
    fn add_server_value(&mut self, value: &str) {
        let fits = value.len() <= NOTICED_BYTES && self.sensitive.len() < NOTICED_VALUES;
        if fits && names::is_opaque(value) && !value.contains(MASK) {
            self.sensitive.insert(value);
        }
    }

    fn add_issued_secret(&mut self, secret: &str) {
        if (4..=ISSUED_BYTES).contains(&secret.len()) && !is_mask(secret) {
            self.values_like(secret).insert_evictable(secret, ALL_ISSUED_BYTES);
        }
    }

    fn add_from_response(&mut self, name: &str, value: &str) {
        if names::is_issued(name) && is_distinctive(value) {
            self.add_issued_secret(value);
        } else {
            self.add_server_value(value);
        }
    }

    fn mask_http_by_name(&mut self, http: &mut HttpRecord) {
        for url in urls(http) {
            *url = mask_url(url, &mut |_, value| self.add_server_value(value));
        }
        let sent = http.request_headers.iter_mut().map(|header| (true, header));
        let received = http.response_headers.iter_mut().map(|header| (false, header));
        for (is_ours, (name, value)) in sent.chain(received) {
            let name = name.to_ascii_lowercase();
            if ["location", "content-location", "referer"].contains(&name.as_str()) {
                *value = mask_url(value, &mut |_, value| self.add_server_value(value));
            } else if names::is_secret_header(&name) || (is_ours && self.headers.contains(&name)) {
                let (scheme, credential) = split_scheme(value);
                match name.as_str() {
                    "authorization" | "proxy-authorization" if is_ours => {
                        self.add_issued_secret(credential)
                    }
                    "set-cookie" => {
                        cookies(value).take(1).for_each(|cookie| self.add_server_value(cookie))
                    }
                    _ => self.add_server_value(credential),
                }
                if !credential.is_empty() {
                    *value = [scheme, MASK].concat();
                }
            }
        }
    }

    fn mask_bodies_by_name(&mut self, exchange: &mut Exchange, is_mcp: bool, lists: bool) {
        let noticed = &mut |_: &str, value: &str| self.add_server_value(value);
        if is_mcp {
            // Invented arguments come from the server's schema, so their values are not remembered.
            if let Some(arguments) = exchange.request.pointer_mut("/params/arguments") {
                mask_arguments(arguments, false);
            }
            let members = exchange.response.as_object_mut().into_iter().flatten();
            for (name, member) in members.filter(|(name, _)| !lists || *name != "result") {
                mask_member(name, member, Part::Free, noticed);
            }
        } else {
            match &mut exchange.request {
                Value::String(form) => *form = mask_form(form, noticed),
                body => mask_members(body, Part::Named, noticed),
            }
            let found = &mut |name: &str, value: &str| self.add_from_response(name, value);
            mask_members(&mut exchange.response, Part::Named, found);
            if let Some(text) = &mut exchange.response_text {
                *text = names::mask_pairs(text, found).into_owned();
            }
        }
        for message in &mut exchange.interim {
            mask_members(message, Part::Free, &mut |_, value| self.add_server_value(value));
        }
    }
}

/// Masking by value.
impl KnownSecrets {
    fn mask<'t>(&self, text: &'t str, part: Part) -> Cow<'t, str> {
        let mut text = self.credentials.replace(text, REFLECTED, |_| true);
        if part != Part::Free {
            return text;
        }
        let bytes = text.as_bytes();
        let continues = |at: Option<usize>| {
            at.and_then(|at| bytes.get(at)).is_some_and(u8::is_ascii_alphanumeric)
        };
        let stands_alone = |span: std::ops::Range<usize>| {
            span.len() >= 12 || !(continues(span.start.checked_sub(1)) || continues(Some(span.end)))
        };
        if let Cow::Owned(masked) = self.sensitive.replace(&text, MASK, stands_alone) {
            text = masked.into();
        }
        if let Cow::Owned(masked) = names::mask_pairs(&text, &mut |_, _| ()) {
            text = masked.into();
        }
        text
    }

    fn mask_in_place(&self, text: &mut String, part: Part) {
        if let Cow::Owned(masked) = self.mask(text, part) {
            *text = masked;
        }
    }

    fn mask_http(&self, http: &mut HttpRecord) {
        urls(http).for_each(|url| self.mask_in_place(url, Part::Exact));
        for (name, value) in http.request_headers.iter_mut().chain(&mut http.response_headers) {
            let exact = names::is_protocol_header(&name.to_ascii_lowercase());
            self.mask_in_place(name, Part::Exact);
            self.mask_in_place(value, if exact { Part::Exact } else { Part::Free });
            if let Some(prose) = names::error_description(value).filter(|_| exact) {
                let masked = self.mask(&value[prose.clone()], Part::Free).into_owned();
                value.replace_range(prose, &masked);
            }
        }
    }

    fn mask_json(&self, json: &mut Value, part: Part) {
        match json {
            Value::String(text) => self.mask_in_place(text, part),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item, part)),
            Value::Object(members) => {
                for (name, member) in members.iter_mut() {
                    let part = match part {
                        Part::Free if names::is_protocol_member(name) => Part::Exact,
                        Part::Named if ["error", "error_description"].contains(&name.as_str()) => {
                            Part::Free
                        }
                        part => part,
                    };
                    self.mask_json(member, part);
                }
                self.mask_keys(members);
            }
            _ => {}
        }
    }

    fn mask_keys(&self, members: &mut serde_json::Map<String, Value>) {
        if members.keys().any(|name| matches!(self.mask(name, Part::Exact), Cow::Owned(_))) {
            *members = std::mem::take(members)
                .into_iter()
                .map(|(name, member)| (self.mask(&name, Part::Exact).into_owned(), member))
                .collect();
        }
    }
}

fn urls(http: &mut HttpRecord) -> impl Iterator<Item = &mut String> {
    http.redirects.iter_mut().flat_map(|hop| [&mut hop.from, &mut hop.to]).chain([&mut http.url])
}

fn is_mask(value: &str) -> bool {
    value.contains(MASK) || REFLECTED.contains(&value.to_uppercase())
}

/// Whether a value is unlikely to be a word, a number or a date in anyone's text.
fn is_distinctive(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let is_mixed = has(u8::is_ascii_alphabetic) && has(|byte| !byte.is_ascii_alphabetic());
    value.len() >= 20 || (value.len() >= 8 && is_mixed)
}

fn mask_members(json: &mut Value, part: Part, found: &mut impl FnMut(&str, &str)) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| mask_members(item, part, found)),
        Value::Object(members) => {
            members.iter_mut().for_each(|(name, member)| mask_member(name, member, part, found));
        }
        _ => {}
    }
}

/// A tool's arguments hold no schema, so all that is under a secret's name goes.
fn mask_arguments(json: &mut Value, is_secret: bool) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| mask_arguments(item, is_secret)),
        Value::Object(members) => members.iter_mut().for_each(|(name, member)| {
            mask_arguments(member, is_secret || is_secret_key(name));
        }),
        Value::String(text) if text.is_empty() || text.contains(MASK) => {}
        Value::String(_) | Value::Number(_) if is_secret => *json = MASK.into(),
        _ => {}
    }
}

/// Only strings are masked, so a schema's property called `token` stays whole. In a result, prose
/// stays too: the checks must see it whatever its key.
fn mask_member(name: &str, member: &mut Value, part: Part, found: &mut impl FnMut(&str, &str)) {
    let Value::String(value) = member else { return mask_members(member, part, found) };
    if value.is_empty() || !is_secret_key(name) || value.contains(MASK) {
        return;
    }
    let (scheme, credential) = split_scheme(value);
    if part == Part::Named || credential.bytes().all(|byte| byte.is_ascii_graphic()) {
        found(name, credential);
        *value = [scheme, MASK].concat();
    }
}
