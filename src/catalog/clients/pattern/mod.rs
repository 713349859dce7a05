//! Whether a regular expression is well formed to JavaScript, with the `u` flag, or to Python.
//!
//! One pass, with nothing compiled or run. What is too rare to be worth knowing is let through.

mod escapes;

use std::collections::HashSet;

use escapes::Escape;

use crate::base::escape::quote;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    JavaScript,
    Python,
}

/// The error is an escaped predicate about the schema that holds the pattern.
pub(super) fn check(source: &str, syntax: Syntax) -> Result<(), String> {
    let is_python = syntax == Syntax::Python;
    let mut parser = Parser { rest: source, is_python, ..Parser::default() };
    parser.parse().map_err(|why| {
        let language = if is_python { "Python" } else { "JavaScript" };
        format!("has the pattern {}, in which {language} finds {why}", quote(source))
    })
}

type Parsed<T = ()> = Result<T, &'static str>;

/// How many characters something matches, where that is one number.
type Width = Option<usize>;

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Plain,
    Lookahead,
    Lookbehind,
}

struct Group {
    kind: Kind,
    /// Of the alternatives that have ended.
    agreed: Option<Width>,
    /// Of the present alternative, less `last`.
    width: Width,
    /// What a quantifier would repeat.
    last: Option<Width>,
}

impl Default for Group {
    fn default() -> Self {
        Self { kind: Kind::Plain, agreed: None, width: Some(0), last: None }
    }
}

impl Group {
    fn push(&mut self, next: Option<Width>) {
        if let Some(last) = std::mem::replace(&mut self.last, next) {
            self.width = self.width.zip(last).map(|(width, last)| width.saturating_add(last));
        }
    }

    fn end_alternative(&mut self) -> Width {
        self.push(None);
        let width = self.width.replace(0);
        *self.agreed.insert(width.filter(|_| self.agreed.is_none_or(|agreed| agreed == width)))
    }
}

#[derive(Default)]
struct Parser<'p> {
    rest: &'p str,
    is_python: bool,
    group: Group,
    outer: Vec<Group>,
    has_begun: bool,
    captures: usize,
    names: HashSet<&'p str>,
    /// JavaScript lets a backreference come before its group.
    wanted_captures: usize,
    wanted_names: Vec<&'p str>,
}

impl<'p> Parser<'p> {
    /// No engine nests groups this deep.
    const NESTING: usize = 100_000;

    fn parse(&mut self) -> Parsed {
        while let Some(next) = self.next() {
            match next {
                '(' => {
                    self.open()?;
                    continue;
                }
                ')' => self.close()?,
                '|' => drop(self.group.end_alternative()),
                '^' | '$' => self.group.push(None),
                '*' | '+' | '?' => self.repeat(None)?,
                '{' => match self.bounds()? {
                    Some(times) => self.repeat(times)?,
                    None if self.is_python => self.group.push(Some(Some(1))),
                    None => return Err("a bracket that needs a backslash"),
                },
                '}' | ']' if !self.is_python => return Err("a bracket that needs a backslash"),
                '[' => self.class()?,
                '\\' => match self.escape(false)? {
                    Escape::Assertion => self.group.push(None),
                    _ => self.group.push(Some(Some(1))),
                },
                _ => self.group.push(Some(Some(1))),
            }
            self.has_begun = true;
        }
        if !self.outer.is_empty() {
            return Err("a group that is not closed");
        }
        let are_named = self.wanted_names.iter().all(|name| self.names.contains(name));
        ensure(are_named && self.wanted_captures <= self.captures, "a reference to no group")
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool) -> &'p str {
        let end = self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }

    fn name(&mut self, end: &str) -> Parsed<&'p str> {
        let is_python = self.is_python;
        let name = self.take(|c| c.is_alphanumeric() || c == '_' || (c == '$' && !is_python));
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit()) && self.eat(end);
        ensure(is_name, "a bad name for a group").map(|()| name)
    }

    fn open(&mut self) -> Parsed {
        const UNKNOWN: &str = "a kind of group that it does not have";
        let mut kind = Kind::Plain;
        if !self.eat("?") {
            self.captures += 1;
        } else if self.eat("=") || self.eat("!") {
            kind = Kind::Lookahead;
        } else if self.eat("<=") || self.eat("<!") {
            kind = Kind::Lookbehind;
        } else if self.eat(if self.is_python { "P<" } else { "<" }) {
            let name = self.name(">")?;
            // JavaScript allows it in different alternatives.
            ensure(self.names.insert(name) || !self.is_python, "two groups of one name")?;
            self.captures += 1;
        } else if self.is_python && self.eat("P=") {
            let name = self.name(")")?;
            self.group.push(Some(Some(1)));
            return ensure(self.names.contains(name), "a reference to no group");
        } else if self.is_python && self.eat("#") {
            self.take(|c| c != ')');
            return ensure(self.eat(")"), "a group that is not closed");
        } else if self.is_python && self.eat("(") {
            self.take(|c| c != ')');
            self.eat(")");
        } else if !(self.eat(":") || (self.is_python && self.eat(">"))) {
            let known = if self.is_python { "aimsux-" } else { "ims-" };
            let flags = self.take(|c| known.contains(c));
            ensure(flags.contains(char::is_alphabetic), UNKNOWN)?;
            if flags.contains('x') {
                // From here on it may hold comments.
                *self = Self::default();
                return Ok(());
            }
            if self.is_python && self.eat(")") {
                return ensure(!self.has_begun, "flags that are not at the start");
            }
            ensure(self.eat(":"), UNKNOWN)?;
        }
        self.has_begun = true;
        self.outer.push(std::mem::replace(&mut self.group, Group { kind, ..Group::default() }));
        ensure(self.outer.len() < Self::NESTING, "groups that nest too deeply")
    }

    fn close(&mut self) -> Parsed {
        let outer = self.outer.pop().ok_or("a group that was not opened")?;
        let mut inner = std::mem::replace(&mut self.group, outer);
        let width = inner.end_alternative();
        self.group.push(match inner.kind {
            Kind::Plain => Some(width),
            _ => self.is_python.then_some(Some(0)),
        });
        let must_be_fixed = self.is_python && inner.kind == Kind::Lookbehind;
        ensure(!must_be_fixed || width.is_some(), "a lookbehind whose length varies")
    }

    /// After a `{`: how often it repeats, or `None` if it begins no quantifier.
    fn bounds(&mut self) -> Parsed<Option<Width>> {
        let start = self.rest;
        let least = self.take(|c| c.is_ascii_digit());
        let has_comma = self.eat(",");
        let most = if has_comma { self.take(|c| c.is_ascii_digit()) } else { least };
        if !self.eat("}") || (least.is_empty() && !(self.is_python && has_comma)) {
            self.rest = start;
            return Ok(None);
        }
        let least = if least.is_empty() { 0 } else { least.parse().unwrap_or(usize::MAX) };
        let most = most.parse().unwrap_or(usize::MAX);
        ensure(least <= most, "bounds that are out of order")?;
        Ok(Some((least == most).then_some(least)))
    }

    fn repeat(&mut self, times: Width) -> Parsed {
        let once = self.group.last.ok_or("nothing to repeat")?;
        let width = once.zip(times).map(|(once, times)| once.saturating_mul(times));
        self.group.last = Some(if once == Some(0) || times == Some(0) { Some(0) } else { width });
        self.group.push(None);
        if !self.eat("?") && self.is_python {
            self.eat("+");
        }
        Ok(())
    }

    fn class(&mut self) -> Parsed {
        self.group.push(Some(Some(1)));
        self.eat("^");
        // To Python, a `]` that comes first is a member.
        let mut may_end = !self.is_python;
        while !(may_end && self.eat("]")) {
            may_end = true;
            let from = self.class_member()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                continue;
            }
            match (from, self.class_member()?) {
                (Escape::Character(from), Escape::Character(to)) if from <= to => {}
                (Escape::Unknown, _) | (_, Escape::Unknown) => {}
                _ => return Err("a bad range of characters"),
            }
        }
        Ok(())
    }

    fn class_member(&mut self) -> Parsed<Escape> {
        match self.next().ok_or("a class that is not closed")? {
            '\\' => self.escape(true),
            plain => Ok(Escape::Character(plain.into())),
        }
    }
}

fn ensure(condition: bool, otherwise: &'static str) -> Parsed {
    if condition { Ok(()) } else { Err(otherwise) }
}
