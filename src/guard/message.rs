//! Reading a message only as far as the guard must, and only where every parser would agree.

use std::fmt;

use serde::{
    Deserialize,
    de::{self, MapAccess, Visitor},
};
use serde_json::{Value, json, value::RawValue};

use crate::base::limits;

const MOST_MEMBERS: usize = 10_000;

/// A JSON object whose members keep their text, repeats included.
pub(super) struct Object<'t>(Vec<(String, &'t RawValue)>);

/// Two parsers could take different values for a member.
pub(super) struct Ambiguous;

pub(super) struct Message<'t> {
    text: &'t str,
    pub(super) members: Object<'t>,
}

/// A request's id. A number and a string are never the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Id {
    Text(String),
    Number(String),
}

/// The messages of a line, with `None` for anything else. A batch is taken apart.
pub(super) fn split(bytes: &[u8]) -> Vec<Option<Message<'_>>> {
    let Ok(text) = str::from_utf8(bytes) else { return vec![None] };
    let text = text.trim_start_matches('\u{feff}').trim_matches([' ', '\t', '\r', '\n']);
    match text.bytes().next() {
        None => Vec::new(),
        Some(b'[') => match crate::base::json::fits(text, limits::MESSAGE_VALUES)
            .and_then(|()| serde_json::from_str::<Vec<&RawValue>>(text))
        {
            Ok(batch) if (1..=MOST_MEMBERS).contains(&batch.len()) => {
                batch.into_iter().map(|it| Message::parse(it.get())).collect()
            }
            _ => vec![None],
        },
        Some(_) => vec![Message::parse(text)],
    }
}

impl<'t> Message<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        Some(Self { text, members: serde_json::from_str(text).ok()? })
    }

    /// As it came.
    pub(super) fn line(&self) -> String {
        one_line(self.text)
    }

    /// With the JSON of some members replaced.
    pub(super) fn line_with(&self, replaced: &[(&str, &str)]) -> String {
        let members = self.members.0.iter().map(|(key, value)| {
            let value = replaced.iter().find(|(it, _)| it == key).map_or(value.get(), |it| it.1);
            format!("{}:{value}", Value::from(key.as_str()))
        });
        one_line(&format!("{{{}}}", members.collect::<Vec<_>>().join(",")))
    }
}

/// Some readers end a line at a carriage return too, and would find a second message inside this
/// one. In valid JSON either break is only white space.
fn one_line(json: &str) -> String {
    if json.contains('\r') || json.contains('\n') {
        json.replace(['\r', '\n'], " ")
    } else {
        json.to_owned()
    }
}

impl<'t> Object<'t> {
    pub(super) fn parse(raw: &'t RawValue) -> Option<Self> {
        serde_json::from_str(raw.get()).ok()
    }

    pub(super) fn get(&self, name: &str) -> Result<Option<&'t RawValue>, Ambiguous> {
        let mut alike = self.0.iter().filter(|(key, _)| could_be_read_as(key, name));
        match (alike.next(), alike.next()) {
            (None, _) => Ok(None),
            (Some((key, value)), None) if key == name => Ok(Some(value)),
            _ => Err(Ambiguous),
        }
    }

    /// `None` also where the member is no string.
    pub(super) fn text(&self, name: &str) -> Result<Option<String>, Ambiguous> {
        Ok(self.get(name)?.and_then(|raw| serde_json::from_str(raw.get()).ok()))
    }
}

/// Go matches a key in any letter case, Python's models take `snake_case` too, C stops at a NUL, and
/// JavaScript can inherit any member from `__proto__`.
pub(super) fn could_be_read_as(key: &str, name: &str) -> bool {
    fn folded(key: &str) -> impl Iterator<Item = char> {
        let letters = key.char_indices().take_while(|(_, c)| *c != '\0');
        let letters = letters.filter(|(at, c)| *at == 0 || !matches!(c, '_' | '-'));
        letters.flat_map(|(_, c)| c.to_uppercase()).flat_map(char::to_lowercase)
    }
    key == name || key == "__proto__" || folded(key).eq(folded(name))
}

impl Id {
    /// `None` for JSON that is no id, such as `null`.
    pub(crate) fn new(json: &str) -> Option<Self> {
        if json.starts_with('"') {
            serde_json::from_str(json).ok().map(Self::Text)
        } else if json.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
            Some(Self::Number(json.to_owned()))
        } else {
            // A server may write `1.0` back as `1`, or the other way round.
            json.parse::<f64>().ok().map(|number| Self::Number(number.to_string()))
        }
    }
}

/// An error of our own, for the request whose id is this JSON.
pub(crate) fn error_response(id: &str, code: i64, reason: &str) -> String {
    let error = json!({"code": code, "message": format!("mcpvouch: {reason}")});
    one_line(&format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#))
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_entry()? {
            if self.0.len() == MOST_MEMBERS {
                return Err(de::Error::custom("too many members"));
            }
            self.0.push(member);
        }
        Ok(self)
    }
}
