//! TOML and JSON as one tree, in which every value knows where it was written.

use std::ops::Range;

use jsonc_parser::{ast, common::Ranged};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::base::{escape, json, words};

/// Something wrong at one place in a policy.
#[derive(Clone, Debug)]
pub(super) struct Problem {
    pub(super) span: Range<usize>,
    pub(super) message: String,
}

pub(super) type Parsed<T> = Result<T, Problem>;

pub(super) struct Node {
    pub(super) span: Range<usize>,
    pub(super) value: Value,
}

pub(super) enum Value {
    Null,
    Bool(bool),
    Number(f64),
    /// A string, or a bare TOML date.
    Text(String),
    List(Vec<Node>),
    Table(Vec<Member>),
}

pub(super) struct Member {
    pub(super) key: String,
    pub(super) key_span: Range<usize>,
    pub(super) node: Node,
}

/// No TOML document starts with a brace, so the text itself says which it is.
pub(super) fn parse(text: &str) -> Parsed<Node> {
    if text.trim_start().starts_with('{') { parse_json(text) } else { parse_toml(text) }
}

fn parse_toml(text: &str) -> Parsed<Node> {
    let root = DeTable::parse(text).map_err(|error| Problem {
        span: error.span().unwrap_or(0..0),
        message: format!("this is not valid TOML: {}", error.message()),
    })?;
    Ok(from_toml(&Spanned::new(0..0, DeValue::Table(root.into_inner()))))
}

fn from_toml(spanned: &Spanned<DeValue<'_>>) -> Node {
    let value = match spanned.get_ref() {
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Datetime(date) => Value::Text(date.to_string()),
        DeValue::Boolean(flag) => Value::Bool(*flag),
        DeValue::Float(number) => Value::Number(number.as_str().parse().unwrap_or(f64::NAN)),
        DeValue::Integer(number) => Value::Number(
            i64::from_str_radix(number.as_str(), number.radix()).map_or(f64::NAN, |n| n as f64),
        ),
        DeValue::Array(items) => Value::List(items.iter().map(from_toml).collect()),
        DeValue::Table(table) => {
            let mut members: Vec<Member> = table
                .iter()
                .map(|(key, value)| Member {
                    key: key.get_ref().to_string(),
                    key_span: key.span(),
                    node: from_toml(value),
                })
                .collect();
            members.sort_by_key(|member| member.key_span.start);
            Value::Table(members)
        }
    };
    Node { span: spanned.span(), value }
}

fn parse_json(text: &str) -> Parsed<Node> {
    let invalid = |at: usize, why| Problem {
        span: at..at,
        message: format!("this is not valid JSON: {why}"),
    };
    // jsonc-parser knows where each value is, but also takes comments and repeated keys.
    json::parse_strict(text).map_err(|error| {
        let before = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let at = before.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        invalid(text.floor_char_boundary(at), error.to_string())
    })?;
    let tree = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
        .map_err(|error| invalid(error.range().start, error.to_string()))?;
    Ok(tree.value.as_ref().map_or(Node { span: 0..0, value: Value::Null }, from_json))
}

fn from_json(value: &ast::Value<'_>) -> Node {
    let span = value.start()..value.end();
    let member = |property: &ast::ObjectProp<'_>| Member {
        key: property.name.as_str().to_owned(),
        key_span: property.name.start()..property.name.end(),
        node: from_json(&property.value),
    };
    let value = match value {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(flag) => Value::Bool(flag.value),
        ast::Value::NumberLit(number) => Value::Number(number.value.parse().unwrap_or(f64::NAN)),
        ast::Value::StringLit(text) => Value::Text(text.value.to_string()),
        ast::Value::Array(list) => Value::List(list.elements.iter().map(from_json).collect()),
        ast::Value::Object(table) => Value::Table(table.properties.iter().map(member).collect()),
    };
    Node { span, value }
}

impl Node {
    pub(super) fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { span: self.span.clone(), message: message.into() }
    }

    /// Text that is not blank.
    pub(super) fn text(&self) -> Parsed<&str> {
        match &self.value {
            Value::Text(text) if text.trim().is_empty() => Err(self.problem("this is empty")),
            Value::Text(text) => Ok(text),
            _ => Err(self.problem("expected text in quotes")),
        }
    }

    /// Text, where blank text counts as none.
    pub(super) fn optional_text(&self) -> Parsed<Option<String>> {
        match &self.value {
            Value::Text(text) if text.trim().is_empty() => Ok(None),
            _ => self.text().map(|text| Some(text.to_owned())),
        }
    }

    pub(super) fn text_as<T, E: ToString>(&self, read: impl Fn(&str) -> Result<T, E>) -> Parsed<T> {
        read(self.text()?).map_err(|error| self.problem(error.to_string()))
    }

    pub(super) fn flag(&self) -> Parsed<bool> {
        match self.value {
            Value::Bool(flag) => Ok(flag),
            _ => Err(self.problem("expected true or false, without quotes")),
        }
    }

    pub(super) fn count(&self) -> Parsed<usize> {
        match self.value {
            Value::Number(number) if number >= 0.0 && number.fract() == 0.0 => Ok(number as usize),
            _ => Err(self.problem("expected a whole number, 0 or more, without quotes")),
        }
    }

    pub(super) fn score(&self) -> Parsed<f64> {
        match self.value {
            Value::Number(number @ 0.0..=100.0) => Ok(number),
            _ => Err(self.problem("expected a number from 0 to 100, without quotes")),
        }
    }

    pub(super) fn list(&self) -> Parsed<&[Self]> {
        match &self.value {
            Value::List(items) => Ok(items),
            Value::Table(_) => Err(self.problem("expected a list of tables: [[name]] in TOML")),
            _ => Err(self.problem("expected a list in square brackets")),
        }
    }

    /// A table that holds no key but these.
    pub(super) fn table(&self, keys: &[&str]) -> Parsed<Table<'_>> {
        let Value::Table(members) = &self.value else {
            return Err(self.problem(format!("expected a table of {}", keys.join(", "))));
        };
        let Some(unknown) = members.iter().find(|member| !keys.contains(&member.key.as_str()))
        else {
            return Ok(Table { node: self, members });
        };
        let key = unknown.key.as_str();
        let hint = if super::read::TOP_KEYS.iter().any(|(top, _)| *top == key) {
            "it belongs at the top of the policy, above the first [table]".to_owned()
        } else {
            hint(key, keys.iter().copied())
                .unwrap_or_else(|| format!("the keys here are {}", keys.join(", ")))
        };
        let message = format!("unknown key {}; {hint}", escape::quote(key));
        Err(Problem { span: unknown.key_span.clone(), message })
    }
}

/// `did you mean "x"?`, where a candidate is close.
pub(super) fn hint<'c>(typed: &str, known: impl IntoIterator<Item = &'c str>) -> Option<String> {
    let typed = escape::clip(typed, 100);
    words::nearest(&typed, known).map(|nearest| format!("did you mean {}?", escape::quote(nearest)))
}

pub(super) struct Table<'n> {
    node: &'n Node,
    pub(super) members: &'n [Member],
}

impl<'n> Table<'n> {
    pub(super) fn get(&self, key: &str) -> Option<&'n Node> {
        self.members.iter().find(|member| member.key == key).map(|member| &member.node)
    }

    pub(super) fn require(&self, key: &str, why: &str) -> Parsed<&'n Node> {
        self.get(key).ok_or_else(|| self.node.problem(format!("`{key}` is missing; {why}")))
    }
}
