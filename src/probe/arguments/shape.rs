//! Several schemas that one value must meet, read as one.

use serde_json::Value;

use crate::base::json;

/// Schemas whose `$ref`, `allOf` and chosen alternatives are already among them.
#[derive(Clone, Default)]
pub(super) struct Constraints<'s>(pub(super) Vec<&'s Value>);

/// Null is last, because it exercises the least.
const TYPES: [&str; 7] = ["boolean", "integer", "number", "string", "array", "object", "null"];

impl<'s> Constraints<'s> {
    pub(super) fn holds(&self, schema: &Value) -> bool {
        self.0.iter().any(|held| std::ptr::eq(*held, schema))
    }

    pub(super) fn all(&self, keyword: &str) -> impl Iterator<Item = &'s Value> {
        self.0.iter().filter_map(move |schema| schema.get(keyword))
    }

    pub(super) fn lists(&self, keyword: &str) -> impl Iterator<Item = &'s Vec<Value>> {
        self.all(keyword).filter_map(Value::as_array)
    }

    pub(super) fn text(&self, keyword: &str) -> Option<&'s str> {
        self.all(keyword).find_map(Value::as_str)
    }

    /// The tightest of a pair of limits such as `minItems` and `maxItems`.
    pub(super) fn counts(&self, min: &str, max: &str) -> (usize, usize) {
        let counts = |keyword| self.all(keyword).filter_map(Value::as_f64).map(|n| n as usize);
        (counts(min).max().unwrap_or(0), counts(max).min().unwrap_or(usize::MAX))
    }

    pub(super) fn required(&self) -> impl Iterator<Item = &'s str> {
        self.all("required").flat_map(json::strings)
    }

    pub(super) fn property_names(&self) -> impl Iterator<Item = &'s str> {
        let properties = self.all("properties").filter_map(Value::as_object);
        properties.flat_map(|properties| properties.keys().map(String::as_str))
    }

    /// The schemas that one member of an object must meet.
    pub(super) fn member(&self, name: &str) -> Vec<&'s Value> {
        let of = |schema: &&'s Value| {
            let others = schema.get("additionalProperties");
            schema["properties"]
                .get(name)
                .or(others.filter(|_| schema["patternProperties"].is_null()))
        };
        self.0.iter().filter_map(of).collect()
    }

    /// The schemas that one item of an array must meet, in either dialect's form of a tuple.
    pub(super) fn item(&self, index: usize) -> Vec<&'s Value> {
        let of = |schema: &&'s Value| match (schema.get("prefixItems"), schema.get("items")) {
            (_, Some(Value::Array(tuple))) => tuple.get(index).or(schema.get("additionalItems")),
            (tuple, rest) => tuple.and_then(|tuple| tuple.get(index)).or(rest),
        };
        self.0.iter().filter_map(of).collect()
    }

    /// The types that every schema allows, or else the one that the keywords suggest.
    pub(super) fn types(&self) -> Vec<&'static str> {
        if self.all("type").next().is_some() {
            return TYPES.into_iter().filter(|name| self.allows(name)).collect();
        }
        let has = |keywords: &[&str]| keywords.iter().any(|key| self.all(key).next().is_some());
        if has(&["properties", "required", "additionalProperties"]) {
            vec!["object"]
        } else if has(&["items", "prefixItems", "minItems"]) {
            vec!["array"]
        } else if has(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]) {
            vec!["integer", "number"]
        } else {
            vec!["string"]
        }
    }

    pub(super) fn allows(&self, name: &str) -> bool {
        let names = |stated: &Value| stated == name || (name == "integer" && stated == "number");
        self.all("type").all(|stated| match stated {
            Value::Array(stated) => stated.iter().take(TYPES.len()).any(names),
            stated => names(stated),
        })
    }

    /// Whether a value that the schema itself suggests has a type that it allows.
    pub(super) fn allows_type_of(&self, value: &Value) -> bool {
        self.allows(match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.as_f64().is_some_and(|n| n.fract() == 0.0) => "integer",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        })
    }
}
