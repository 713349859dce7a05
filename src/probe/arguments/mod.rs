//! Arguments for a call, made from its schema. The same schema and seed give the same arguments.

mod generator;
mod numbers;
mod pattern;
mod shape;
mod strings;
#[cfg(test)]
mod tests;

use fastrand::Rng;
use generator::Generator;
use serde_json::{Map, Value, json};

use crate::{
    catalog::{
        name_of,
        schema::{Fit, Schema},
    },
    model::plan::ToolPlan,
};

pub(crate) type Arguments = Map<String, Value>;

const ATTEMPTS: usize = 12;
/// Nothing is invented for a larger schema.
const SCHEMA_BYTES: usize = 1 << 20;

/// `given`, and a valid value for all else that the schema asks for. `None` when there is no such
/// thing within our bounds. What the user gave is sent even where the schema rejects it.
pub(crate) fn for_tool(schema: &Value, given: Arguments, plan: &ToolPlan) -> Option<Arguments> {
    let given = typed(schema, given);
    if !plan.invent_args {
        return Some(given);
    }
    if schema.to_string().len() > SCHEMA_BYTES {
        return Some(given).filter(|given| !given.is_empty());
    }
    let compiled = Schema::compile(schema).ok();
    let mut rng = Rng::with_seed(plan.seed);
    let mut first = None;
    let mut generator = Generator::new(schema, rng.clone());
    for attempt in 0..ATTEMPTS {
        generator.restart(rng.fork());
        generator.varied = attempt % (ATTEMPTS / 2) > 0;
        // Optional members may exclude one another, so the later attempts do without.
        generator.fill_optional = plan.fill_optional && attempt < ATTEMPTS / 2;
        let Some(arguments) = generator.arguments(&given) else { continue };
        let fit = compiled.as_ref().map(|schema| schema.apply(&arguments.clone().into()));
        if !matches!(fit, Some(Fit::Invalid(_))) {
            return Some(arguments);
        }
        first.get_or_insert(arguments);
    }
    first.filter(|_| !given.is_empty())
}

/// `--arg tool.id=7` parses as a number, but means text where only text is allowed.
fn typed(schema: &Value, mut given: Arguments) -> Arguments {
    let mut generator = Generator::new(schema, Rng::with_seed(0));
    let shape = generator.shape(vec![schema]);
    for (name, value) in given.iter_mut().filter(|(_, value)| !value.is_string()) {
        let member = generator.shape(shape.member(name));
        let mut branches = member.lists("anyOf").chain(member.lists("oneOf")).flatten().peekable();
        let is_optional_text = !value.is_null()
            && branches.peek().is_some()
            && branches.all(|branch| branch["type"] == "string" || branch["type"] == "null");
        if is_optional_text || (member.allows("string") && !member.allows_type_of(value)) {
            *value = value.to_string().into();
        }
    }
    given
}

/// A required argument that a server has no excuse to do without: one with a type, which is not
/// null, and with no default.
pub(crate) fn indispensable(schema: &Value) -> Option<&str> {
    let mut generator = Generator::new(schema, Rng::with_seed(0));
    let shape = generator.shape(vec![schema]);
    shape.required().take(64).find(|name| {
        let member = generator.shape(shape.member(name));
        member.all("default").next().is_none() && !member.allows("null")
    })
}

/// The schema that a prompt's arguments amount to. They are all text.
pub(crate) fn prompt_schema(prompt: &Value) -> Value {
    let arguments = prompt["arguments"].as_array().map_or(&[][..], Vec::as_slice);
    let text = |argument| (name_of(argument).to_owned(), json!({"type": "string"}));
    let required = arguments.iter().filter(|argument| argument["required"] == true);
    json!({
        "type": "object",
        "properties": arguments.iter().map(text).collect::<Arguments>(),
        "required": required.map(name_of).collect::<Vec<_>>(),
    })
}
