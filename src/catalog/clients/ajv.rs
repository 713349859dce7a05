//! The schemas that Ajv, the TypeScript clients' validator, cannot compile.
//!
//! It is not asked to check a schema against its dialect, so it takes many an invalid one. It also
//! refuses some valid ones.

use std::{collections::HashSet, ptr, rc::Rc};

use jsonschema::Draft::{self, Draft7, Draft201909, Draft202012};
use serde_json::Value;
use url::Url;

use super::{
    pattern::{self, Syntax},
    references::{References, Target, rebased},
};
use crate::base::escape;

const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "null", "object", "array"];
/// Bounds a chain of subschemas that hold only a `$ref`.
const ALIASES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Anything,
    Boolean,
    Number,
    Text,
    Array,
    Object,
    Schema,
    SchemaArray,
    SchemaMap,
}

/// What a keyword takes, in a dialect that has it.
fn takes(keyword: &str, argument: &Value, draft: Draft) -> Option<Takes> {
    let is_later = draft != Draft7;
    Some(match keyword {
        "id" | "type" | "const" | "$comment" => Takes::Anything,
        "nullable" | "uniqueItems" => Takes::Boolean,
        "maximum" | "minimum" | "exclusiveMaximum" | "exclusiveMinimum" | "multipleOf"
        | "maxLength" | "minLength" | "maxItems" | "minItems" | "maxProperties"
        | "minProperties" => Takes::Number,
        "$ref" | "pattern" | "format" => Takes::Text,
        "enum" | "required" => Takes::Array,
        "items" if argument.is_array() && draft != Draft202012 => Takes::SchemaArray,
        "items"
        | "contains"
        | "additionalProperties"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else" => Takes::Schema,
        "additionalItems" if draft != Draft202012 => Takes::Schema,
        "allOf" | "anyOf" | "oneOf" => Takes::SchemaArray,
        "prefixItems" if draft == Draft202012 => Takes::SchemaArray,
        "properties" | "patternProperties" | "dependencies" => Takes::SchemaMap,
        "$recursiveAnchor" if is_later => Takes::Boolean,
        "maxContains" | "minContains" if is_later => Takes::Number,
        "$dynamicAnchor" | "$dynamicRef" | "$recursiveRef" if is_later => Takes::Text,
        "dependentRequired" if is_later => Takes::Object,
        "unevaluatedProperties" | "unevaluatedItems" if is_later => Takes::Schema,
        "dependentSchemas" if is_later => Takes::SchemaMap,
        _ => return None,
    })
}

impl Takes {
    /// What is wanted, if this is not it.
    fn lacking(self, argument: &Value) -> Option<&'static str> {
        let (fits, wanted) = match self {
            Self::Anything => return None,
            Self::Boolean => (argument.is_boolean(), "a boolean"),
            Self::Number => (argument.is_number(), "a number"),
            Self::Text => (argument.is_string(), "a string"),
            Self::Array | Self::SchemaArray => (argument.is_array(), "an array"),
            Self::Object | Self::SchemaMap => (argument.is_object(), "an object"),
            Self::Schema => (argument.is_object() || argument.is_boolean(), "a schema"),
        };
        (!fits).then_some(wanted)
    }
}

/// The dialect that TypeScript 2 reads a schema in. TypeScript 1 reads every schema as draft-07.
pub(super) fn declared_draft(root: &Value) -> Option<Draft> {
    let Some(address) = root["$schema"].as_str() else { return Some(Draft202012) };
    let address = address.strip_prefix("https://").or(address.strip_prefix("http://"))?;
    match address.strip_suffix('#').unwrap_or(address).strip_prefix("json-schema.org/")? {
        "draft/2020-12/schema" => Some(Draft202012),
        "draft/2019-09/schema" => Some(Draft201909),
        "draft-07/schema" | "draft-06/schema" => Some(Draft7),
        _ => None,
    }
}

/// The first subschema that stops the compiler, and an escaped predicate about it.
pub(super) fn fault(root: &Value, draft: Draft) -> Option<(&Value, String)> {
    let (mut references, base) = References::new(root);
    if let Some(fault) = references.fault.take() {
        return Some(fault);
    }
    let mut compiler = Compiler { draft, references, pending: vec![(root, Rc::new(base))] };
    let mut seen = HashSet::new();
    while let Some((schema, base)) = compiler.pending.pop() {
        if seen.insert(ptr::from_ref(schema))
            && let Err(why) = compiler.compile(schema, &base)
        {
            return Some((schema, why));
        }
    }
    None
}

struct Compiler<'s> {
    draft: Draft,
    references: References<'s>,
    /// Only what a keyword uses is compiled, so a fault in an unused definition does no harm.
    pending: Vec<(&'s Value, Rc<Url>)>,
}

impl<'s> Compiler<'s> {
    fn compile(&mut self, schema: &'s Value, base: &Rc<Url>) -> Result<(), String> {
        if is_truthy(&schema["$id"]) && !schema["$id"].is_string() {
            return Err("has an $id that is not a string".to_owned());
        }
        check_type(schema)?;
        for (keyword, argument) in schema.as_object().into_iter().flatten() {
            let Some(takes) = takes(keyword, argument, self.draft) else { continue };
            if let Some(wanted) = takes.lacking(argument) {
                return Err(format!("has a value of {keyword} that is not {wanted}"));
            }
            self.keyword(schema, keyword, argument, base)?;
            let children: Vec<&Value> = match (takes, argument) {
                _ if self.is_passed_over(schema, keyword) => continue,
                (Takes::Schema, _) => vec![argument],
                (Takes::SchemaArray, Value::Array(list)) => list.iter().collect(),
                (Takes::SchemaMap, Value::Object(map)) => map.values().collect(),
                _ => continue,
            };
            if children.iter().any(|child| child.is_null()) {
                return Err(format!("has null for a schema in {keyword}"));
            }
            for child in children {
                if !self.allows_all(child) {
                    let own = child.get("$id").map(|_| Rc::new(rebased(base, child)));
                    self.pending.push((child, own.unwrap_or_else(|| Rc::clone(base))));
                }
            }
        }
        Ok(())
    }

    fn keyword(
        &mut self,
        schema: &Value,
        keyword: &str,
        argument: &Value,
        base: &Url,
    ) -> Result<(), String> {
        match (keyword, argument) {
            ("id", _) => Err("has the keyword id, which is now $id".to_owned()),
            ("enum", Value::Array(values)) if values.is_empty() => {
                Err("has an empty enum".to_owned())
            }
            ("pattern", Value::String(source)) => pattern::check(source, Syntax::JavaScript),
            ("patternProperties", Value::Object(map)) if self.matches_names(schema) => {
                map.keys().try_for_each(|source| pattern::check(source, Syntax::JavaScript))
            }
            ("dependentRequired", Value::Object(map)) if !map.values().all(Value::is_array) => {
                Err("has a member of dependentRequired that is not an array".to_owned())
            }
            ("$dynamicRef" | "$recursiveRef", Value::String(to)) if !to.starts_with('#') => {
                Err(format!("has a {keyword} that is not a fragment"))
            }
            ("$ref", Value::String(reference)) => self
                .follow(reference, base)
                .map_err(|why| format!("has the $ref {}, which {why}", escape::quote(reference))),
            _ => Ok(()),
        }
    }

    fn follow(&mut self, reference: &str, base: &Url) -> Result<(), &'static str> {
        match self.references.target(base, reference) {
            None => Ok(()),
            Some(Target::Nowhere | Target::Schema(Value::Null, _)) => Err("leads nowhere"),
            Some(Target::Elsewhere(document)) if self.is_built_in(&document) => Ok(()),
            Some(Target::Elsewhere(_)) => Err("is outside it"),
            Some(Target::Schema(target, base)) if self.is_circular(target, &base) => {
                Err("leads only to itself")
            }
            Some(Target::Schema(target, base)) => {
                self.pending.push((target, Rc::new(base)));
                Ok(())
            }
        }
    }

    fn is_circular(&self, start: &'s Value, base: &Url) -> bool {
        let next = |(schema, base): &(&'s Value, Url)| {
            let members = schema.as_object().filter(|members| members.len() == 1)?;
            let reference = members.get("$ref")?.as_str().filter(|to| to.len() < 256)?;
            match self.references.target(base, reference)? {
                Target::Schema(target, base) if reference != "#" => Some((target, base)),
                _ => None,
            }
        };
        let chain = std::iter::successors(Some((start, base.clone())), next);
        chain.skip(1).take(ALIASES).any(|(schema, _)| ptr::eq(schema, start))
    }

    /// Each dialect's compiler holds that dialect's own meta-schemas.
    fn is_built_in(&self, document: &Url) -> bool {
        let folder = match self.draft {
            Draft7 => "http://json-schema.org/draft-07/",
            Draft201909 => "https://json-schema.org/draft/2019-09/",
            _ => "https://json-schema.org/draft/2020-12/",
        };
        document.as_str().starts_with(folder)
            || document.as_str() == "http://json-schema.org/schema"
    }

    fn allows_all(&self, schema: &Value) -> bool {
        let mut members = schema.as_object().into_iter().flatten();
        *schema != false && !members.any(|(key, value)| takes(key, value, self.draft).is_some())
    }

    fn restricts(&self, schema: &Value, keyword: &str) -> bool {
        schema.get(keyword).is_some_and(|child| !self.allows_all(child))
    }

    /// Whether the subschemas of a keyword could change nothing, and so are not compiled.
    fn is_passed_over(&self, schema: &Value, keyword: &str) -> bool {
        let has = |sibling: &str| schema.get(sibling).is_some();
        match keyword {
            "if" => !self.restricts(schema, "then") && !self.restricts(schema, "else"),
            "then" | "else" => !has("if"),
            "additionalItems" => !schema["items"].is_array(),
            "unevaluatedProperties" => has("additionalProperties"),
            "unevaluatedItems" => has("items") && !schema["items"].is_array(),
            "anyOf" if self.draft == Draft7 => {
                let branches = schema[keyword].as_array().into_iter().flatten();
                branches.take_while(|branch| !branch.is_null()).any(|one| self.allows_all(one))
            }
            _ => false,
        }
    }

    /// Whether the patterns of `patternProperties` are ever tried on a name.
    fn matches_names(&self, schema: &Value) -> bool {
        let mut children = schema["patternProperties"].as_object().into_iter().flatten();
        children.any(|(_, child)| !self.allows_all(child))
            || self.restricts(schema, "additionalProperties")
            || (self.draft != Draft7 && schema.get("additionalProperties").is_none())
    }
}

fn check_type(schema: &Value) -> Result<(), String> {
    let types = match schema.get("type") {
        Some(Value::Array(types)) => types.as_slice(),
        Some(one) if one != "" => std::slice::from_ref(one),
        _ => &[],
    };
    let fault = if !types.iter().all(|name| TYPES.iter().any(|known| name == known)) {
        "has a type that JSON does not have"
    } else if types.is_empty() && schema.get("nullable").is_some() {
        "has nullable and no type"
    } else if schema["nullable"] == false && types.iter().any(|name| name == "null") {
        "has the type null, and nullable is false"
    } else {
        return Ok(());
    };
    Err(fault.to_owned())
}

fn is_truthy(value: &Value) -> bool {
    !(value.is_null() || *value == false || value == "" || value.as_f64() == Some(0.0))
}
