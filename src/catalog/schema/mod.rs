//! JSON Schemas from a server, compiled and applied within bounds. Nothing is ever fetched.

mod cost;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::HashSet;

use jsonschema::{Draft, PatternOptions, ValidationError, Validator, error::ValidationErrorKind};
use serde_json::Value;
pub(crate) use walk::{Subschema, Subschemas, resolve};

use crate::base::{escape, json, secrets::MASK};

const SUBSCHEMAS: usize = 20_000;
/// How deep compiling may recurse, through nesting and references together.
const NESTING: usize = 128;
const PATTERNS: usize = 256;
const PATTERN_BYTES: usize = 1 << 20;
const BACKTRACKS: usize = 20_000;
const EXCUSED_ERRORS: usize = 100;

/// Why a schema cannot be applied. Each text is an escaped clause with no full stop.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unusable {
    /// The server's fault, reported by `catalog.tools.schema_valid`.
    #[error("{0}")]
    Invalid(String),
    #[error("it refers to {0}, which is outside it and was not fetched")]
    RemoteRef(String),
    /// Too complex, or in a dialect that we do not support. That is not the server's fault.
    #[error("{0}")]
    Unjudged(String),
}

/// How a value fits a schema. Each text is an escaped clause with no full stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fit {
    Valid,
    Invalid(String),
    /// Too complex to judge, which is no failure.
    Unjudged(String),
}

/// A schema that is valid in its dialect, self-contained, and safe to compile.
pub(crate) struct Vetted {
    draft: Draft,
    /// Why it is not 2020-12, where it declares no dialect and is valid only in an older one.
    pub(crate) not_default_dialect: Option<String>,
}

/// A compiled schema. `format` is an annotation and is not checked.
pub(crate) struct Schema<'s> {
    root: &'s Value,
    validator: Validator,
}

impl Vetted {
    pub(crate) fn new(root: &Value) -> Result<Self, Unusable> {
        let draft = Draft::default().detect(root);
        if draft == Draft::Unknown {
            let dialect = escape::quote(root["$schema"].as_str().unwrap_or_default());
            return Err(Unusable::Unjudged(format!("its dialect {dialect} is not supported")));
        }
        let bounded = check_bounds(root);
        if bounded == Err(too_large()) {
            return Err(too_large());
        }
        let mut vetted = Self { draft, not_default_dialect: None };
        if let Some(fault) = meta_schema_error(root, draft) {
            // Revisions before 2025-11-25 named no default dialect.
            let older = [Draft::Draft7, Draft::Draft4].into_iter().find(|older| {
                root.get("$schema").is_none() && meta_schema_error(root, *older).is_none()
            });
            vetted.draft = older.ok_or_else(|| Unusable::Invalid(fault.clone()))?;
            vetted.not_default_dialect = Some(fault);
        }
        bounded.map(|()| vetted)
    }

    /// How a value fits one subschema. One that refers to others is not judged.
    pub(crate) fn apply_part(&self, part: &Value, value: &Value) -> Fit {
        if Subschemas::new(part).iter().any(|sub| sub.schema.get("$ref").is_some()) {
            return Fit::Unjudged("it refers to other schemas".to_owned());
        }
        match Schema::build(part, self.draft) {
            Ok(schema) => schema.apply(value),
            Err(why) => Fit::Unjudged(why.to_string()),
        }
    }
}

impl<'s> Schema<'s> {
    pub(crate) fn compile(root: &'s Value) -> Result<Self, Unusable> {
        Self::build(root, Vetted::new(root)?.draft)
    }

    fn build(root: &'s Value, draft: Draft) -> Result<Self, Unusable> {
        let patterns = PatternOptions::fancy_regex()
            .backtrack_limit(BACKTRACKS)
            .size_limit(PATTERN_BYTES)
            .dfa_size_limit(PATTERN_BYTES);
        jsonschema::options()
            .with_draft(draft)
            .offline()
            .should_validate_formats(false)
            .with_pattern_options(patterns)
            .build(root)
            .map(|validator| Self { root, validator })
            // What is left is mostly a pattern that ECMA-262 allows and our engine does not.
            .map_err(|error| {
                Unusable::Unjudged(format!("it did not compile: {}", describe(&error)))
            })
    }

    pub(crate) fn apply(&self, value: &Value) -> Fit {
        let mut budget = cost::Budget::new(self.root, cost::nodes(self.root) + cost::nodes(value));
        if budget.apply(self.root, value, 0).is_none() {
            return Fit::Unjudged("the schema is too complex to apply to this value".to_owned());
        }
        match self.validator.validate(value) {
            Ok(()) => Fit::Valid,
            Err(error) if gave_up(&error) => {
                Fit::Unjudged("a pattern is too complex to apply to this value".to_owned())
            }
            Err(error) => Fit::Invalid(describe(&error)),
        }
    }

    /// Like [`Self::apply`], for a recorded value: a masked secret need not fit as the real one did.
    pub(crate) fn apply_masked(&self, value: &Value) -> Fit {
        let holds_mask = |value: &Value| value.to_string().contains(MASK);
        let fit = self.apply(value);
        if !matches!(fit, Fit::Invalid(_)) || !holds_mask(value) {
            return fit;
        }
        let is_excused = |error: &ValidationError<'_>| match error.kind() {
            ValidationErrorKind::Type { .. } | ValidationErrorKind::Required { .. } => false,
            _ => gave_up(error) || holds_mask(error.instance()),
        };
        let mut errors = self.validator.iter_errors(value).take(EXCUSED_ERRORS);
        match errors.find(|error| !is_excused(error)) {
            Some(error) => Fit::Invalid(describe(&error)),
            None => Fit::Unjudged("it holds a masked secret".to_owned()),
        }
    }
}

fn gave_up(error: &ValidationError<'_>) -> bool {
    match error.kind() {
        ValidationErrorKind::BacktrackLimitExceeded { .. } => true,
        ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } => {
            context.iter().flatten().any(gave_up)
        }
        ValidationErrorKind::PropertyNames { error } => gave_up(error),
        _ => false,
    }
}

fn describe(error: &ValidationError<'_>) -> String {
    let value = escape::clip(&error.instance().to_string(), 60).into_owned();
    let fault = error.masked_with(value).to_string();
    let text = match error.instance_path().as_str() {
        "" => fault,
        path => format!("at {}, {fault}", escape::clip(path, 120)),
    };
    escape::excerpt(&text, 300)
}

fn meta_schema_error(root: &Value, draft: Draft) -> Option<String> {
    let meta = match draft {
        Draft::Draft4 => jsonschema::draft4::meta::validator(),
        Draft::Draft6 => jsonschema::draft6::meta::validator(),
        Draft::Draft7 => jsonschema::draft7::meta::validator(),
        Draft::Draft201909 => jsonschema::draft201909::meta::validator(),
        _ => jsonschema::draft202012::meta::validator(),
    };
    if meta.is_valid(root) {
        return None;
    }
    meta.iter_errors(root).find(|error| !is_tolerated(error)).map(|error| describe(&error))
}

/// Formats are annotations, and `catalog.tools.input_schema` reports a name that is required twice.
fn is_tolerated(error: &ValidationError<'_>) -> bool {
    match error.kind() {
        ValidationErrorKind::Format { .. } => true,
        ValidationErrorKind::UniqueItems => !error.instance_path().as_str().ends_with("/type"),
        ValidationErrorKind::AnyOf { context } => {
            context.iter().any(|branch| branch.iter().all(is_tolerated))
        }
        _ => false,
    }
}

fn too_large() -> Unusable {
    Unusable::Unjudged("it is too large or too deep to judge".to_owned())
}

/// Follows every reference once, and refuses what compiling could not finish.
fn check_bounds(root: &Value) -> Result<(), Unusable> {
    let mut targets = vec![root];
    let mut seen = HashSet::from(["#"]);
    let mut all = Vec::new();
    let (mut nesting, mut deepest, mut patterns) = (0, 0, 0);
    let (mut is_rebased, mut unresolved) = (false, None);
    while let Some(target) = targets.pop() {
        let mut deepest_reference = 0;
        for &Subschema { schema, depth, .. } in Subschemas::new(target).iter() {
            all.push(schema);
            deepest = deepest.max(depth);
            let keyword = |name| json::member(schema, name);
            let keys = keyword("patternProperties").as_object().into_iter().flatten();
            let sources = keys.map(|(key, _)| key.as_str()).chain(keyword("pattern").as_str());
            patterns += sources.map(cost::compile_cost).sum::<usize>();
            is_rebased |= !std::ptr::eq(schema, root)
                && (keyword("$id").is_string() || keyword("id").is_string());
            let Some(reference) = keyword("$ref").as_str() else { continue };
            deepest_reference = deepest_reference.max(depth + 1);
            match resolve(root, reference) {
                Some(next) if seen.insert(reference) => targets.push(next),
                Some(_) => {}
                None => unresolved = unresolved.or(Some(reference)),
            }
        }
        nesting += deepest_reference;
        if all.len() > SUBSCHEMAS || deepest > NESTING / 2 {
            return Err(too_large());
        }
    }
    let unjudged = |why: &str| Err(Unusable::Unjudged(why.to_owned()));
    let is_dynamic = all.iter().any(|schema| {
        json::get(schema, "$dynamicRef").or(json::get(schema, "$recursiveRef")).is_some()
    });
    if is_dynamic || (is_rebased && nesting > 0) {
        return unjudged("it resolves references dynamically or against a nested $id");
    }
    if let Some(reference) = unresolved {
        return Err(unresolved_reference(root, &all, reference));
    }
    let mut budget = cost::Budget::new(root, all.len());
    let ends =
        nesting == 0 || all.iter().all(|schema| budget.apply(schema, &Value::Null, 0).is_some());
    if !ends || nesting > NESTING || patterns > PATTERNS {
        return unjudged("its references, composition or patterns are too complex to judge");
    }
    Ok(())
}

/// Why a `$ref` that is not a working JSON Pointer makes the schema unusable.
fn unresolved_reference(root: &Value, all: &[&Value], reference: &str) -> Unusable {
    let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
    let is_anchor =
        |schema: &&Value| schema["$anchor"] == fragment || schema["$dynamicAnchor"] == fragment;
    let quoted = escape::quote(reference);
    if root["$id"] == document || reference.is_empty() || all.iter().any(is_anchor) {
        Unusable::Unjudged(format!("its $ref {quoted} is not a JSON Pointer"))
    } else if document.is_empty() {
        Unusable::Invalid(format!("its $ref {quoted} leads nowhere"))
    } else {
        Unusable::RemoteRef(quoted)
    }
}
