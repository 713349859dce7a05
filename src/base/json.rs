//! Reading and writing JSON, with guards against repeated keys and oversized documents.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Serialize,
    de::{self, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value, map::Entry};

use super::{escape, indented::Indented, limits, log_commands};

/// Parses JSON and refuses a repeated key, which readers resolve in different ways.
pub(crate) fn parse_strict(text: &str) -> serde_json::Result<Value> {
    fits(text, limits::DOCUMENT_VALUES)?;
    serde_json::from_str(text).map(|Parsed::<true>(value)| value)
}

/// Parses a server's JSON. For a repeated key the last value wins, as in most clients.
pub(crate) fn parse_as_clients_do(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes).map(|Parsed::<false>(value)| value)
}

/// Refuses JSON with more than `most_values` values, before parsing allocates them.
pub(crate) fn fits(text: &str, most_values: usize) -> serde_json::Result<()> {
    // A value takes two bytes at least, so a short text need not be measured.
    if text.len() / 2 > most_values && Shape::measure(text.as_bytes()).values > most_values {
        return Err(de::Error::custom(format!("it holds more than {most_values} values")));
    }
    Ok(())
}

/// The same as `value.get(key)`. In a small object, comparing every key is quicker than hashing one.
pub(crate) fn get<'v>(value: &'v Value, key: &str) -> Option<&'v Value> {
    match value.as_object()? {
        members if members.len() > 12 => members.get(key),
        members => members.iter().find(|(name, _)| *name == key).map(|(_, member)| member),
    }
}

/// The same as `value[key]`, by way of [`get`].
pub(crate) fn member<'v>(value: &'v Value, key: &str) -> &'v Value {
    get(value, key).unwrap_or(&Value::Null)
}

/// The strings of an array. Anything else has none.
pub(crate) fn strings(array: &Value) -> impl Iterator<Item = &str> {
    array.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Indented JSON with a final newline: how every document of ours is written.
pub(crate) fn pretty(document: &impl Serialize) -> String {
    pretty_in(128, document)
}

/// Like [`pretty`], for a document of about this many bytes.
pub(crate) fn pretty_in(capacity: usize, document: &impl Serialize) -> String {
    let mut bytes = Vec::with_capacity(capacity);
    let mut writer = serde_json::Serializer::with_formatter(&mut bytes, Indented::default());
    document.serialize(&mut writer).expect("our documents have string keys");
    bytes.push(b'\n');
    safe_to_print(String::from_utf8(bytes).expect("JSON is UTF-8"))
}

/// JSON escapes only the first 32 controls. The others, the characters that reorder or hide text,
/// and a CI runner's commands become `\u` escapes too, which changes no value.
pub(crate) fn safe_to_print(mut json: String) -> String {
    let is_hidden = |c: char| c >= '\x7f' && escape::is_hidden(c);
    if (!json.is_ascii() || json.contains('\x7f')) && json.contains(is_hidden) {
        json = with_unicode_escapes(&json, is_hidden);
    }
    match log_commands::escape(&json) {
        Cow::Owned(escaped) => escaped,
        Cow::Borrowed(_) => json,
    }
}

/// The RFC 8785 form.
pub(crate) fn canonical(document: &impl Serialize) -> Vec<u8> {
    serde_json_canonicalizer::to_vec(document).expect("JSON values hold only finite numbers")
}

/// How large a tree some JSON would make, measured without building it.
#[derive(Default)]
pub(crate) struct Shape {
    pub(crate) depth: usize,
    pub(crate) values: usize,
}

impl Shape {
    pub(crate) fn measure(bytes: &[u8]) -> Self {
        let (mut shape, mut depth, mut in_string) = (Self::default(), 0_usize, false);
        let mut bytes = bytes.iter();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => in_string = !in_string,
                b'\\' if in_string => _ = bytes.next(),
                _ if in_string => {}
                b'{' | b'[' => {
                    depth += 1;
                    shape = Self { depth: shape.depth.max(depth), values: shape.values + 1 };
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                b',' => shape.values += 1,
                _ => {}
            }
        }
        shape
    }
}

/// serde_json's own `Value` gives this key a meaning: it parses the string under it as more JSON.
const RESERVED_KEY: &str = "$serde_json::private::RawValue";

struct Parsed<const REFUSES_REPEATS: bool>(Value);

impl<'de, const REFUSES_REPEATS: bool> Deserialize<'de> for Parsed<REFUSES_REPEATS> {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ParsedVisitor::<REFUSES_REPEATS>).map(Parsed)
    }
}

struct ParsedVisitor<const REFUSES_REPEATS: bool>;

impl<'de, const REFUSES_REPEATS: bool> Visitor<'de> for ParsedVisitor<REFUSES_REPEATS> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut array = Vec::new();
        while let Some(Parsed::<REFUSES_REPEATS>(item)) = items.next_element()? {
            array.push(item);
        }
        Ok(Value::Array(array))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = members.next_key::<String>()? {
            if key == RESERVED_KEY {
                return Err(de::Error::custom(format!("reserved key {RESERVED_KEY}")));
            }
            let place = object.entry(key);
            if REFUSES_REPEATS && matches!(place, Entry::Occupied(_)) {
                let key = escape::quote(place.key());
                return Err(de::Error::custom(format!("duplicate key {key}")));
            }
            *place.or_insert(Value::Null) = members.next_value::<Parsed<REFUSES_REPEATS>>()?.0;
        }
        Ok(Value::Object(object))
    }
}

/// JSON text with these characters written as `\u` escapes.
pub(crate) fn with_unicode_escapes(text: &str, is_escaped: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len() + 64);
    for c in text.chars() {
        if is_escaped(c) {
            escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_may_repeat_a_key_but_not_hide_json_in_a_string() {
        assert_eq!(parse_as_clients_do(br#"{"k":1,"k":2}"#).unwrap()["k"], 2);
        assert!(parse_as_clients_do(br#"{"\u0024serde_json::private::RawValue":"[]"}"#).is_err());
    }

    #[test]
    fn a_repeated_key_is_refused_at_any_depth_and_in_any_spelling() {
        let error = parse_strict(r#"{"a":[{"k":1,"\u006b":2}]}"#).unwrap_err();
        assert!(error.to_string().contains("duplicate key \"k\""), "{error}");
        let clean = r#"{"a":[{"k":1.5},{"k":null}],"b":-2,"c":true}"#;
        assert_eq!(parse_strict(clean).unwrap().to_string(), clean);
    }
}
