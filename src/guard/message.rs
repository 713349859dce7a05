//! Reading a message only as far as the guard must, and only where every parser would agree.

use std::fmt;

use serde::{
    Deserializer,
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
    /// If not, it broke off after those members, and is never passed on.
    pub(super) is_whole: bool,
}

/// A request's id. A number and a string are never the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Id {
    Text(String),
    Number(String),
}

/// The messages of a line. A batch is taken apart.
pub(super) fn split(text: &str) -> Vec<Message<'_>> {
    let text = text.trim_start_matches('\u{feff}').trim_matches([' ', '\t', '\r', '\n']);
    match text.bytes().next() {
        None => Vec::new(),
        Some(b'[') => match crate::base::json::fits(text, limits::MESSAGE_VALUES)
            .and_then(|()| serde_json::from_str::<Vec<&RawValue>>(text))
        {
            Ok(batch) if (1..=MOST_MEMBERS).contains(&batch.len()) => {
                batch.into_iter().map(|it| Message::parse(it.get())).collect()
            }
            _ => vec![Message::parse(text)],
        },
        Some(_) => vec![Message::parse(text)],
    }
}

impl<'t> Message<'t> {
    fn parse(text: &'t str) -> Self {
        let (mut members, mut reader) =
            (Object(Vec::new()), serde_json::Deserializer::from_str(text));
        let is_whole = reader.deserialize_map(&mut members).and_then(|()| reader.end()).is_ok();
        Self { text, members, is_whole }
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
        Some(Message::parse(raw.get())).filter(|it| it.is_whole).map(|it| it.members)
    }

    /// Each value that some parser would take for this member.
    pub(super) fn readings(&self, name: &str) -> impl Iterator<Item = &'t RawValue> {
        self.0.iter().filter(move |(key, _)| could_be_read_as(key, name)).map(|(_, value)| *value)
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

/// Go matches a key in any letter case, Python's models take `snake_case` and `meta` too, C stops at a NUL, and
/// JavaScript can inherit any member from `__proto__`.
pub(super) fn could_be_read_as(key: &str, name: &str) -> bool {
    fn folded(key: &str) -> impl Iterator<Item = char> {
        let letters = key.char_indices().take_while(|(_, c)| *c != '\0');
        let letters = letters.filter(|(at, c)| *at == 0 || !matches!(c, '_' | '-'));
        letters.flat_map(|(_, c)| c.to_uppercase()).flat_map(char::to_lowercase)
    }
    let mut spellings = [name].into_iter().chain(name.strip_prefix('_'));
    key == name || key == "__proto__" || spellings.any(|name| folded(key).eq(folded(name)))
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

impl<'de> Visitor<'de> for &mut Object<'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(member) = members.next_entry()? {
            if self.0.len() == MOST_MEMBERS {
                return Err(de::Error::custom("too many members"));
            }
            self.0.push(member);
        }
        Ok(())
    }
}
