//! Shapes of JSON values, and the walk that finds which clients a value does not suit.

use serde_json::Value;

use super::{
    scalar::Scalar,
    set::{ALL, Clients, NONE, PY, TS1},
};
use crate::base::{escape, json};

/// After this many faults, only a client that has found none goes on looking.
const FAULTS: usize = 3;

pub(super) enum Shape {
    Any,
    Scalar(Scalar),
    /// An object with these groups of members. Others are allowed.
    Object(&'static [&'static [Member]]),
    /// Any object. TypeScript 1 asks JavaScript's `typeof`, which an array satisfies too.
    Opaque,
    Array(&'static Shape),
    /// An object whose every member has this shape.
    Map(&'static Shape),
    AnyOf(&'static [Shape]),
}

/// One rule about a member. A name may have several, for different clients.
pub(super) struct Member {
    name: &'static str,
    shape: &'static Shape,
    read_by: Clients,
    required_by: Clients,
    nullable_for: Clients,
}

pub(super) const fn required(name: &'static str, shape: &'static Shape) -> Member {
    Member { name, shape, read_by: ALL, required_by: ALL, nullable_for: NONE }
}

/// Python reads null as an absent member, and TypeScript does not.
pub(super) const fn optional(name: &'static str, shape: &'static Shape) -> Member {
    Member { name, shape, read_by: ALL, required_by: NONE, nullable_for: PY }
}

impl Member {
    /// The other clients do not look at it.
    pub(super) const fn only(self, read_by: Clients) -> Self {
        Self { read_by, ..self }
    }

    pub(super) const fn unknown_to(self, clients: Clients) -> Self {
        self.only(ALL.without(clients))
    }

    /// These clients supply it when it is absent, though not when it is null.
    pub(super) const fn defaulted_by(self, clients: Clients) -> Self {
        Self { required_by: ALL.without(clients), ..self }
    }
}

#[derive(Clone, Copy)]
enum Step<'v> {
    Member(&'v str),
    Index(usize),
}

pub(super) struct Fault<'v> {
    pub(super) clients: Clients,
    path: Vec<Step<'v>>,
    /// `None` for a missing member.
    found: Option<&'v Value>,
    wanted: &'static Shape,
}

impl Fault<'_> {
    /// An escaped clause, such as `icons[0].src is 7, not a string`.
    pub(super) fn describe(&self) -> String {
        let steps = self.path.iter().map(|step| match step {
            Step::Member(name) => format!(".{}", escape::excerpt(name, 40)),
            Step::Index(at) => format!("[{at}]"),
        });
        let path: String = steps.collect();
        let place = path.strip_prefix('.').unwrap_or("it");
        let found = match self.found {
            None => return format!("{place} is missing"),
            Some(Value::String(text)) => escape::quote(text),
            Some(Value::Array(_)) => "an array".to_owned(),
            Some(Value::Object(_)) => "an object".to_owned(),
            Some(other) => other.to_string(),
        };
        format!("{place} is {found}, not {}", self.wanted.describe())
    }
}

impl Shape {
    fn describe(&self) -> String {
        match self {
            Self::Any => "a value".to_owned(),
            Self::Scalar(scalar) => scalar.describe(),
            Self::Object(_) | Self::Opaque | Self::Map(_) => "an object".to_owned(),
            Self::Array(_) => "an array".to_owned(),
            Self::AnyOf(shapes) => {
                let mut kinds: Vec<String> = shapes.iter().map(Self::describe).collect();
                kinds.dedup();
                kinds.join(" or ")
            }
        }
    }

    /// At least one fault for each of these clients that refuses the value.
    pub(super) fn faults<'v>(&'static self, value: &'v Value, clients: Clients) -> Vec<Fault<'v>> {
        let mut walk = Walk::default();
        walk.value(self, value, clients);
        walk.faults
    }
}

/// It goes no deeper than the shapes do, and none of them is recursive.
#[derive(Default)]
struct Walk<'v> {
    path: Vec<Step<'v>>,
    faults: Vec<Fault<'v>>,
    refusing: Clients,
}

impl<'v> Walk<'v> {
    fn value(&mut self, shape: &'static Shape, value: &'v Value, clients: Clients) {
        let clients = clients.without(self.refusing.when(self.faults.len() >= FAULTS));
        if clients.is_empty() {
            return;
        }
        match (shape, value) {
            (Shape::Any, _) | (Shape::Opaque, Value::Object(_)) => {}
            (Shape::Opaque, Value::Array(_)) => {
                self.fault(clients.without(TS1), Some(value), shape)
            }
            (Shape::Scalar(scalar), _) => {
                self.fault(clients.without(scalar.accepted_by(value)), Some(value), shape);
            }
            (Shape::Object(groups), Value::Object(_)) => {
                for member in groups.iter().copied().flatten() {
                    self.member(
                        member,
                        json::get(value, member.name),
                        clients.among(member.read_by),
                    );
                }
            }
            (Shape::Array(shape), Value::Array(items)) => {
                for (at, item) in items.iter().enumerate() {
                    self.within(Step::Index(at), |walk| walk.value(shape, item, clients));
                }
            }
            (Shape::Map(shape), Value::Object(members)) => {
                for (name, member) in members {
                    self.within(Step::Member(name), |walk| walk.value(shape, member, clients));
                }
            }
            (Shape::AnyOf(shapes), _) => self.any_of(shape, shapes, value, clients),
            _ => self.fault(clients, Some(value), shape),
        }
    }

    fn member(&mut self, member: &'static Member, found: Option<&'v Value>, clients: Clients) {
        self.within(Step::Member(member.name), |walk| match found {
            None => walk.fault(clients.among(member.required_by), None, member.shape),
            Some(value) => {
                let clients = clients.without(member.nullable_for.when(value.is_null()));
                walk.value(member.shape, value, clients);
            }
        });
    }

    /// A client refuses what fits no alternative. The faults are those of the nearest.
    fn any_of(
        &mut self,
        whole: &'static Shape,
        shapes: &'static [Shape],
        value: &'v Value,
        mut clients: Clients,
    ) {
        let mut tried = Vec::new();
        for shape in shapes {
            let mut walk = Self::default();
            walk.value(shape, value, clients);
            clients = walk.refusing;
            if clients.is_empty() {
                return;
            }
            tried.push(walk.faults);
        }
        let distance = |faults: &Vec<Fault<'v>>| {
            let is_tag = |fault: &Fault<'v>| matches!(fault.path[..], [Step::Member("type")]);
            (faults.iter().any(is_tag), faults.len())
        };
        for fault in tried.into_iter().min_by_key(distance).unwrap_or_default() {
            let wanted = if fault.path.is_empty() { whole } else { fault.wanted };
            let depth = self.path.len();
            self.path.extend(fault.path);
            self.fault(fault.clients.among(clients), fault.found, wanted);
            self.path.truncate(depth);
        }
    }

    fn within(&mut self, step: Step<'v>, visit: impl FnOnce(&mut Self)) {
        self.path.push(step);
        visit(self);
        self.path.pop();
    }

    fn fault(&mut self, clients: Clients, found: Option<&'v Value>, wanted: &'static Shape) {
        if !clients.is_empty() {
            self.refusing = self.refusing.with(clients);
            self.faults.push(Fault { clients, path: self.path.clone(), found, wanted });
        }
    }
}
