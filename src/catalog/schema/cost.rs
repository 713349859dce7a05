//! An upper estimate of the validator's work, made before it is asked to do any. A count rather
//! than a clock, so that the same evidence is always judged the same way.

use serde_json::Value;

use super::walk::{one_or_many, resolve};

const BASE_STEPS: usize = 5_000;
const STEPS_PER_NODE: usize = 64;
const DEPTH: usize = 160;
const PROPERTY_PATTERN: usize = 8;

pub(super) struct Budget<'s> {
    root: &'s Value,
    steps: usize,
}

impl<'s> Budget<'s> {
    /// Allows work in proportion to the number of nodes in the input.
    pub(super) fn new(root: &'s Value, nodes: usize) -> Self {
        Self { root, steps: BASE_STEPS + STEPS_PER_NODE * nodes }
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.checked_sub(steps)?;
        Some(())
    }

    /// Takes every branch that the validator might. `None` when that is too much.
    pub(super) fn apply(&mut self, schema: &Value, value: &Value, depth: usize) -> Option<()> {
        let depth = Some(depth + 1).filter(|depth| *depth <= DEPTH)?;
        self.spend(1)?;
        let Some(keywords) = schema.as_object() else { return Some(()) };
        // These two make the validator go over their siblings again.
        let passes = 1 + keywords.keys().filter(|key| key.starts_with("unevaluated")).count();
        for (keyword, argument) in std::iter::repeat_n(keywords, passes).flatten() {
            self.spend(1)?;
            self.keyword(keyword, argument, value, depth)?;
        }
        Some(())
    }

    fn keyword(&mut self, name: &str, argument: &Value, value: &Value, depth: usize) -> Option<()> {
        let named = || argument.as_object().into_iter().flatten();
        match (name, value) {
            ("$ref", _) => self.apply(resolve(self.root, argument.as_str()?)?, value, depth),
            ("allOf" | "not" | "if" | "then" | "else", _) => {
                one_or_many(argument).iter().try_for_each(|part| self.apply(part, value, depth))
            }
            ("anyOf" | "oneOf", _) => one_or_many(argument).iter().try_for_each(|branch| {
                // The error of each branch holds a copy of the value.
                self.spend(nodes(value))?;
                self.apply(branch, value, depth)
            }),
            ("dependentSchemas" | "dependencies", _) => {
                named().try_for_each(|(_, part)| self.apply(part, value, depth))
            }
            ("enum" | "required", _) => self.spend(one_or_many(argument).len() / 16),
            ("uniqueItems" | "minLength" | "maxLength", _) => self.spend(nodes(value)),
            ("pattern", Value::String(text)) => self.search(argument.as_str()?, text),
            ("properties", Value::Object(members)) => members
                .iter()
                .try_for_each(|(key, member)| self.apply(&argument[key], member, depth)),
            ("patternProperties", Value::Object(members)) => {
                named().try_for_each(|(pattern, part)| {
                    members.iter().try_for_each(|(key, member)| {
                        self.search(pattern, key)?;
                        self.apply(part, member, depth)
                    })
                })
            }
            ("additionalProperties" | "unevaluatedProperties", Value::Object(members)) => {
                members.values().try_for_each(|member| self.apply(argument, member, depth))
            }
            ("propertyNames", Value::Object(members)) => {
                members.keys().try_for_each(|key| self.apply(argument, &key.as_str().into(), depth))
            }
            (
                "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" | "contains",
                Value::Array(items),
            ) => items.iter().enumerate().try_for_each(|(at, item)| {
                self.apply(if argument.is_array() { &argument[at] } else { argument }, item, depth)
            }),
            _ => Some(()),
        }
    }

    /// Lookaround and backreferences need an engine that can scan the text again at each step.
    fn search(&mut self, pattern: &str, text: &str) -> Option<()> {
        let backtracks =
            ["(?=", "(?!", "(?<", "\\k", "\\b"].iter().any(|mark| pattern.contains(mark))
                || pattern.as_bytes().windows(2).any(|pair| matches!(pair, [b'\\', b'1'..=b'9']));
        let scans = if backtracks { text.len() } else { 1 + pattern.len() / 16 };
        self.spend(usize::from(backtracks) * 50 + scans.saturating_mul(text.len()) / 64)
    }
}

/// How many ordinary patterns this one counts as. A Unicode property takes milliseconds, and under
/// `(?i)` so does each wide class.
pub(super) fn compile_cost(pattern: &str) -> usize {
    let mut flags = pattern.split("(?").skip(1).filter_map(|group| group.split([':', ')']).next());
    let folds = flags.any(|flags| flags.contains('i') && !flags.starts_with(['=', '!', '<']));
    let classes = if folds { pattern.matches(['[', '\\']).count() } else { 0 };
    let has_property = pattern.contains("\\p") || pattern.contains("\\P");
    classes + if has_property { PROPERTY_PATTERN } else { 1 }
}

/// The size of a value, with long strings counted by their length.
pub(super) fn nodes(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(nodes).sum(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| key.len() / 64 + nodes(member)).sum()
        }
        Value::String(text) => text.len() / 64,
        _ => 0,
    }
}
