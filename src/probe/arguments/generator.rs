//! One walk of a schema, within a fixed budget.

use std::collections::HashSet;

use fastrand::Rng;
use serde_json::{Map, Value};

use super::{numbers, pattern::Patterns, shape::Constraints, strings};
use crate::catalog::schema::resolve;

/// What one walk may spend. A small schema visited costs one, and so do sixteen bytes made.
const BUDGET: usize = 20_000;
const PATTERN_COST: usize = 200;
/// Values within values, and alternatives within alternatives.
const DEPTH: usize = 48;
/// Schemas that one value must meet at once.
const WIDTH: usize = 64;
/// Members of an `enum` that a value is looked for among.
const COMPARED: usize = 1000;
/// Optional members are filled in down to this many objects deep.
const OPTIONAL_DEPTH: usize = 3;

pub(super) struct Generator<'s> {
    root: &'s Value,
    rng: Rng,
    /// After a first try, choices are random and the schema's own suggestions may be passed over.
    pub(super) varied: bool,
    pub(super) fill_optional: bool,
    budget: usize,
    patterns: Patterns<'s>,
    depth: usize,
    /// The shapes of the values that enclose the one being made.
    enclosing: Vec<Constraints<'s>>,
}

/// A shape that is still being gathered.
#[derive(Clone, Default)]
struct Gathering<'s> {
    shape: Constraints<'s>,
    unread: Vec<&'s Value>,
    alternatives: Vec<&'s [Value]>,
}

impl<'s> Generator<'s> {
    pub(super) fn new(root: &'s Value, rng: Rng) -> Self {
        Self {
            root,
            rng,
            varied: false,
            fill_optional: false,
            budget: BUDGET,
            patterns: Patterns::default(),
            depth: 0,
            enclosing: Vec::new(),
        }
    }

    /// Begins another walk. What patterns have cost so far still counts.
    pub(super) fn restart(&mut self, rng: Rng) {
        (self.rng, self.budget) = (rng, BUDGET);
    }

    /// The arguments of a call: `given`, and what else the schema asks for.
    pub(super) fn arguments(&mut self, given: &Map<String, Value>) -> Option<Map<String, Value>> {
        let gathering = Gathering { unread: vec![self.root], ..Gathering::default() };
        self.choose(gathering, &|this, shape| this.object(shape, given))
    }

    /// What a value must meet whichever alternative is taken.
    pub(super) fn shape(&mut self, schemas: Vec<&'s Value>) -> Constraints<'s> {
        let mut gathering = Gathering { unread: schemas, ..Gathering::default() };
        self.gather(&mut gathering);
        gathering.shape
    }

    fn spend(&mut self, cost: usize) -> Option<()> {
        let left = self.budget.checked_sub(cost);
        self.budget = left.unwrap_or(0);
        left.map(drop)
    }

    fn gather(&mut self, gathering: &mut Gathering<'s>) -> Option<()> {
        while let Some(schema) = gathering.unread.pop() {
            self.spend(reading_cost(schema))?;
            if gathering.shape.holds(schema) {
                continue;
            }
            // A schema that already encloses itself is recursive: another alternative must end it.
            let recurs = self.enclosing.iter().filter(|shape| shape.holds(schema)).count() > 1;
            if recurs || *schema == false || gathering.shape.0.len() == WIDTH {
                return None;
            }
            gathering.shape.0.push(schema);
            let reference = schema["$ref"].as_str();
            gathering.unread.extend(reference.and_then(|target| resolve(self.root, target)));
            gathering.unread.extend(schema["allOf"].as_array().into_iter().flatten().take(WIDTH));
            for keyword in ["oneOf", "anyOf"] {
                gathering.alternatives.extend(schema[keyword].as_array().map(Vec::as_slice));
            }
            if self.varied && schema.get("if").is_some() {
                let side: &[&str] = if self.rng.bool() { &["if", "then"] } else { &["else"] };
                gathering.unread.extend(side.iter().filter_map(|keyword| schema.get(keyword)));
            }
        }
        Some(())
    }

    /// Tries alternatives until `make` can meet the shape that they give.
    fn choose<T>(
        &mut self,
        mut gathering: Gathering<'s>,
        make: &dyn Fn(&mut Self, &Constraints<'s>) -> Option<T>,
    ) -> Option<T> {
        self.spend(1).filter(|()| self.depth < DEPTH)?;
        self.gather(&mut gathering)?;
        self.depth += 1;
        let made = match gathering.alternatives.pop() {
            Some(branches) => self.in_order(branches).into_iter().find_map(|branch| {
                self.choose(Gathering { unread: vec![branch], ..gathering.clone() }, make)
            }),
            None => {
                self.enclosing.push(gathering.shape.clone());
                let made = make(self, &gathering.shape);
                self.enclosing.pop();
                made
            }
        };
        self.depth -= 1;
        made
    }

    fn in_order(&mut self, branches: &'s [Value]) -> Vec<&'s Value> {
        let mut branches: Vec<&Value> = branches.iter().take(WIDTH).collect();
        if self.varied {
            self.rng.shuffle(&mut branches);
        } else {
            branches.sort_by_key(|branch| branch["type"] == "null");
        }
        branches
    }

    fn value(&mut self, schemas: Vec<&'s Value>, name: &str) -> Option<Value> {
        let gathering = Gathering { unread: schemas, ..Gathering::default() };
        self.choose(gathering, &|this, shape| this.satisfying(shape, name))
    }

    fn satisfying(&mut self, shape: &Constraints<'s>, name: &str) -> Option<Value> {
        if let Some(stated) = self.stated(shape) {
            self.spend(stated.to_string().len() / 16)?;
            return Some(stated.clone());
        }
        let mut types = shape.types();
        if self.varied {
            self.rng.shuffle(&mut types);
        }
        types.into_iter().find_map(|kind| match kind {
            "boolean" => Some((self.varied && self.rng.bool()).into()),
            "integer" | "number" => {
                let wanted = self.rng.u8(1..=if self.varied { 100 } else { 3 });
                numbers::near(wanted.into(), shape, kind == "integer")
            }
            "string" => {
                let (least, _) = shape.counts("minLength", "maxLength");
                self.spend(least / 16 + shape.all("pattern").count() * PATTERN_COST)?;
                let Self { varied, patterns, rng, .. } = self;
                let text = strings::satisfying(shape, name, *varied, patterns, rng)?;
                self.spend(text.len().saturating_sub(least) / 16).map(|()| text.into())
            }
            "array" => self.array(shape, name).map(Value::Array),
            "object" => self.object(shape, &Map::new()).map(Value::Object),
            _ => Some(Value::Null),
        })
    }

    /// A value that the schema itself names.
    fn stated(&mut self, shape: &Constraints<'s>) -> Option<&'s Value> {
        let examples = shape.lists("examples").flatten().chain(shape.all("example"));
        let suggested =
            shape.all("default").chain(examples).take(WIDTH).find(|value| self.fits(shape, value));
        let suggested = suggested.filter(|_| !self.varied || self.rng.u8(..4) == 0);
        shape.all("const").next().or(suggested).or_else(|| {
            let listed = shape.lists("enum").min_by_key(|allowed| allowed.len())?;
            self.spend(listed.len().min(WIDTH))?;
            let fitting: Vec<&Value> =
                listed.iter().take(WIDTH).filter(|value| self.fits(shape, value)).collect();
            self.rng.choice(fitting).or(listed.first())
        })
    }

    fn fits(&mut self, shape: &Constraints<'s>, value: &Value) -> bool {
        !value.is_null()
            && shape.allows_type_of(value)
            && shape.lists("enum").all(|allowed| {
                let allowed = &allowed[..allowed.len().min(COMPARED)];
                // Each comparison may read the whole value.
                let cost = || value.to_string().len() * allowed.len().max(WIDTH) / 1024;
                self.budget > 0 && self.spend(cost()).is_some() && allowed.contains(value)
            })
    }

    fn array(&mut self, shape: &Constraints<'s>, name: &str) -> Option<Vec<Value>> {
        let (mut least, most) = shape.counts("minItems", "maxItems");
        let contained: Vec<&Value> = shape.all("contains").collect();
        let (least_contained, _) = shape.counts("minContains", "maxContains");
        let containing = if contained.is_empty() { 0 } else { least_contained.max(1) };
        least = least.max(containing);
        self.spend(least)?;
        let tuples = shape.lists("prefixItems").chain(shape.lists("items"));
        let wanted = tuples.map(Vec::len).max().unwrap_or(1).max(least).min(most);
        let unique = shape.all("uniqueItems").any(|unique| *unique == true);
        let was_varied = self.varied;
        let (mut items, mut seen) = (Vec::new(), HashSet::new());
        while items.len() < wanted {
            let mut schemas = shape.item(items.len());
            schemas.extend(contained.iter().filter(|_| items.len() < containing));
            self.varied |= unique && !items.is_empty();
            // What a name suggests is the same each time.
            let name = if unique && !items.is_empty() { "" } else { name };
            let mut tries = (0..WIDTH).map_while(|_| self.value(schemas.clone(), name));
            match tries.find(|item| !unique || seen.insert(item.clone())) {
                Some(item) => items.push(item),
                None => break,
            }
        }
        self.varied = was_varied;
        (items.len() >= least).then_some(items)
    }

    fn object(
        &mut self,
        shape: &Constraints<'s>,
        given: &Map<String, Value>,
    ) -> Option<Map<String, Value>> {
        let mut object = given.clone();
        for name in shape.required() {
            self.add_member(&mut object, shape, name)?;
        }
        let (least, most) = shape.counts("minProperties", "maxProperties");
        let fill = self.fill_optional && self.enclosing.len() <= OPTIONAL_DEPTH;
        for name in shape.property_names() {
            if object.len() >= if fill { most } else { least } || self.budget == 0 {
                break;
            }
            // One that cannot be made is left out, as the schema allows.
            _ = self.add_member(&mut object, shape, name);
        }
        while object.len() < least {
            let name = strings::word(&mut self.rng);
            self.add_member(&mut object, shape, &name)?;
        }
        let dependencies = shape.all("dependentRequired").chain(shape.all("dependencies"));
        for (present, needed) in dependencies.filter_map(Value::as_object).flatten() {
            self.spend(1)?;
            let needed = needed.as_array().filter(|_| object.contains_key(present));
            for name in needed.into_iter().flatten().map_while(Value::as_str) {
                self.add_member(&mut object, shape, name)?;
            }
        }
        Some(object)
    }

    fn add_member(
        &mut self,
        object: &mut Map<String, Value>,
        shape: &Constraints<'s>,
        name: &str,
    ) -> Option<()> {
        self.spend(1 + name.len() / 16)?;
        if !object.contains_key(name) {
            object.insert(name.to_owned(), self.value(shape.member(name), name)?);
        }
        Some(())
    }
}

/// Long lists and references are read again at every visit, so they cost more.
fn reading_cost(schema: &Value) -> usize {
    let members = schema.as_object().into_iter().flat_map(Map::values);
    let listed: usize =
        members.map(|member| member.as_array().map_or(1, |list| 1 + list.len())).sum();
    1 + (listed + schema["$ref"].as_str().map_or(0, str::len)) / 32
}
