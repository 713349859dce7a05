//! Small edits to JSON with comments, or TOML, that leave every other byte as it is. Removing what
//! was inserted gives back the text from before.

use std::ops::Range;

use jsonc_parser::{ast, common::Ranged};
use serde_json::Value;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::base;

pub(super) const UNUSUAL_LAYOUT: &str =
    "it is written in a way that cannot be edited and then restored exactly; write it more plainly";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Json,
    Toml,
}

impl Syntax {
    /// An empty JSON file is null. The error holds none of the text.
    pub(super) fn parse(self, text: &str) -> Result<Value, String> {
        match self {
            Self::Toml => base::toml::parse(text),
            Self::Json => {
                jsonc_parser::parse_to_serde_value::<Option<Value>>(text, &Default::default())
                    .map(Option::unwrap_or_default)
                    .map_err(|error| {
                        format!("it is not valid JSON at line {}", error.line_display())
                    })
            }
        }
    }

    pub(super) fn string(self, text: &str) -> String {
        match self {
            Self::Json => Value::from(text).to_string(),
            Self::Toml => base::toml::quote(text),
        }
    }

    pub(super) fn key(self, name: &str) -> String {
        let is_bare =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if self == Self::Toml && is_bare && !name.is_empty() {
            name.to_owned()
        } else {
            self.string(name)
        }
    }

    /// On one line.
    pub(super) fn literal(self, value: &Value) -> String {
        match value {
            Value::String(text) => self.string(text),
            Value::Array(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(|it| self.literal(it))).join(", "))
            }
            Value::Object(members) => {
                let members = members.iter().map(|(name, it)| self.member(name, &self.literal(it)));
                format!("{{{}}}", Vec::from_iter(members).join(", "))
            }
            other => other.to_string(),
        }
    }

    fn member(self, name: &str, literal: &str) -> String {
        let sign = if self == Self::Json { ": " } else { " = " };
        format!("{}{sign}{literal}", self.key(name))
    }

    fn tree(self, text: &str) -> Option<Node> {
        match self {
            Self::Json => {
                let parsed =
                    jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
                Some(Node::from_json(&parsed.ok()?.value?))
            }
            Self::Toml => {
                let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
                Some(Node::from_toml(&Spanned::new(0..0, root), text))
            }
        }
    }
}

struct Node {
    name: String,
    /// For an element of a list it is empty, and at the value's start.
    key: Range<usize>,
    /// Of a table that is written line by line, only its header.
    span: Range<usize>,
    /// A TOML table with no braces.
    is_lines: bool,
    children: Vec<Node>,
}

impl Node {
    fn new(span: Range<usize>, children: Vec<Self>) -> Self {
        Self { name: String::new(), key: span.start..span.start, span, is_lines: false, children }
    }

    fn from_json(value: &ast::Value<'_>) -> Self {
        let member = |it: &ast::ObjectProp<'_>| Self {
            name: it.name.as_str().to_owned(),
            key: it.name.start()..it.name.end(),
            ..Self::from_json(&it.value)
        };
        let children = match value {
            ast::Value::Array(list) => list.elements.iter().map(Self::from_json).collect(),
            ast::Value::Object(table) => table.properties.iter().map(member).collect(),
            _ => Vec::new(),
        };
        Self::new(value.start()..value.end(), children)
    }

    fn from_toml(value: &Spanned<DeValue<'_>>, text: &str) -> Self {
        let mut children = match value.get_ref() {
            DeValue::Array(items) => items.iter().map(|it| Self::from_toml(it, text)).collect(),
            DeValue::Table(table) => Vec::from_iter(table.iter().map(|(key, it)| Self {
                name: key.get_ref().to_string(),
                key: key.span(),
                ..Self::from_toml(it, text)
            })),
            _ => Vec::new(),
        };
        children.sort_by_key(|child| child.key.start);
        let is_lines = value.get_ref().is_table() && !text[value.span().start..].starts_with('{');
        Self { is_lines, ..Self::new(value.span(), children) }
    }

    /// Of two members with one name, editors take the last.
    fn position(&self, name: &str) -> Option<usize> {
        self.children.iter().rposition(|child| child.name == name)
    }

    fn child(mut self, name: &str) -> Option<Self> {
        Some(self.children.swap_remove(self.position(name)?))
    }
}

/// One object of a document. Paths are relative to it, and a literal is a value as it is written.
#[derive(Clone)]
pub(super) struct Fragment {
    pub(super) syntax: Syntax,
    /// In JSON only the object, so that a large file is not parsed at every edit.
    pub(super) text: String,
    origin: Range<usize>,
    place: Vec<String>,
}

type Edited<T = ()> = Result<T, String>;

fn unusual() -> String {
    UNUSUAL_LAYOUT.to_owned()
}

impl Fragment {
    pub(super) fn of(text: &str, syntax: Syntax, place: &[String]) -> Edited<Self> {
        let whole =
            Self { syntax, text: text.to_owned(), origin: 0..text.len(), place: place.to_vec() };
        if syntax == Syntax::Toml {
            return Ok(whole);
        }
        let origin = whole.node(&[])?.span;
        Ok(Self { syntax, text: text[origin.clone()].to_owned(), origin, place: Vec::new() })
    }

    pub(super) fn put_back(self, document: &mut String) {
        document.replace_range(self.origin, &self.text);
    }

    pub(super) fn value(&self) -> Edited<Value> {
        Ok(self.split()?.0)
    }

    /// The object, and all else that the text holds.
    pub(super) fn split(&self) -> Edited<(Value, Value)> {
        let mut rest = self.syntax.parse(&self.text).map_err(|_| unusual())?;
        let object = self.place.iter().try_fold(&mut rest, |value, name| value.get_mut(name));
        let object = object.ok_or_else(unusual)?.take();
        Ok((object, rest))
    }

    fn node(&self, path: &[&str]) -> Edited<Node> {
        let mut names = self.place.iter().map(String::as_str).chain(path.iter().copied());
        let root = self.syntax.tree(&self.text);
        root.and_then(|root| names.try_fold(root, Node::child)).ok_or_else(unusual)
    }

    pub(super) fn literal(&self, path: &[&str]) -> Edited<String> {
        Ok(self.text[self.node(path)?.span].to_owned())
    }

    pub(super) fn key(&self, path: &[&str]) -> Edited<String> {
        Ok(self.text[self.node(path)?.key].to_owned())
    }

    pub(super) fn elements(&self, path: &[&str]) -> Edited<Vec<String>> {
        let elements = self.node(path)?.children.into_iter();
        Ok(elements.map(|element| self.text[element.span].to_owned()).collect())
    }

    pub(super) fn set(&mut self, path: &[&str], literal: &str) -> Edited {
        let span = self.node(path)?.span;
        self.text.replace_range(span, literal);
        Ok(())
    }

    pub(super) fn rename(&mut self, path: &[&str], key: &str) -> Edited {
        // A table of dotted keys is named once for each of its members.
        for _ in 0..self.node(path)?.children.len().max(1) {
            let Ok(node) = self.node(path) else { break };
            self.text.replace_range(node.key, key);
        }
        Ok(())
    }

    /// Adds a member beside the one named `after`, or else beside the last.
    pub(super) fn insert(
        &mut self,
        table: &[&str],
        after: Option<&str>,
        name: &str,
        literal: &str,
    ) -> Edited {
        let (table, member) = (self.node(table)?, self.syntax.member(name, literal));
        let last = || table.children.iter().rposition(|child| !child.is_lines);
        let place = after.and_then(|name| table.position(name)).or_else(last);
        let (at, added) = match place.map(|place| (place, &table.children[place])) {
            anchor if table.is_lines => {
                let anchor = anchor.map(|(_, node)| node);
                // The indentation, and what a dotted key begins with.
                let lead =
                    anchor.map_or("", |it| &self.text[self.line_start(it.key.start)..it.key.start]);
                let at = self.line_end(anchor.unwrap_or(&table).span.end);
                (at, format!("{}{lead}{member}", self.line_break()))
            }
            None => (table.span.start + 1, member),
            Some((place, anchor)) => {
                let gap = self.gap(&table, place);
                let rest = self.text[anchor.span.end..].trim_start_matches([',', ' ', '\t']);
                // A comment stays on the line of the member that it is about.
                match rest.starts_with(['/', '#']) {
                    true => (anchor.key.start, format!("{member},{gap}")),
                    false => (anchor.span.end, format!(",{gap}{member}")),
                }
            }
        };
        self.text.insert_str(at, &added);
        Ok(())
    }

    pub(super) fn remove(&mut self, table: &[&str], name: &str) -> Edited {
        let table = self.node(table)?;
        self.remove_child(&table, table.position(name).ok_or_else(unusual)?);
        Ok(())
    }

    /// Puts these in the place of a list's first `count` elements, keeping the comments among them.
    pub(super) fn replace_front(
        &mut self,
        path: &[&str],
        count: usize,
        literals: &[String],
    ) -> Edited {
        let list = self.node(path)?;
        let old = list.children.get(..count).ok_or_else(unusual)?;
        for (element, literal) in old.iter().rev().zip(literals.iter().rev()) {
            self.text.replace_range(element.span.clone(), literal);
        }
        for _ in literals.len()..count {
            self.remove_child(&self.node(path)?, 0);
        }
        let (list, more) = (self.node(path)?, &literals[..literals.len().saturating_sub(count)]);
        let (at, added) = match list.children.first() {
            None => (list.span.start + 1, more.join(", ")),
            Some(first) => {
                let gap = self.gap(&list, 0);
                (first.span.start, more.iter().map(|it| format!("{it},{gap}")).collect())
            }
        };
        self.text.insert_str(at, &added);
        Ok(())
    }

    /// What stands between the brackets of a list or a table that holds nothing, not even a comment.
    pub(super) fn blank(&self, path: &[&str]) -> Option<&str> {
        let node = self.node(path).ok().filter(|node| node.children.is_empty())?;
        if node.is_lines {
            return Some("");
        }
        let inside = self.text[node.span].strip_prefix(['[', '{'])?.strip_suffix([']', '}'])?;
        inside.trim().is_empty().then_some(inside)
    }

    fn remove_child(&mut self, parent: &Node, place: usize) {
        let child = &parent.children[place];
        let (start, end) = (child.key.start, child.span.end);
        if parent.is_lines {
            let above = &self.text[..self.line_start(start)];
            let above = above.strip_suffix("\r\n").or(above.strip_suffix('\n')).unwrap_or(above);
            return self.text.replace_range(above.len()..end, "");
        }
        let previous = place.checked_sub(1).map(|place| parent.children[place].span.end);
        let before = previous.map_or("", |previous| &self.text[previous..start]);
        if before.trim() == "," {
            self.text.replace_range(start - before.len()..end, "");
        } else if let Some(rest) = self.text[end..].trim_start().strip_prefix(',') {
            let next = self.text.len() - rest.trim_start().len();
            self.text.replace_range(start..next, "");
        } else {
            let comma =
                before.trim_start().starts_with(',').then(|| start - before.trim_start().len());
            self.text.replace_range(start..end, "");
            comma.into_iter().for_each(|at| _ = self.text.remove(at));
        }
    }

    /// The white space that goes before a neighbour of this child.
    fn gap(&self, parent: &Node, place: usize) -> &str {
        let before = &self.text[..parent.children[place].key.start];
        let space = &before[before.trim_end().len()..];
        if place > 0 || space.contains(['\n', '\r']) { space } else { " " }
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |found| found + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find(['\r', '\n']).map_or(self.text.len(), |found| at + found)
    }

    fn line_break(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }
}
