//! A tool's `outputSchema`: whether each client can use it, and whether a result then fits it.

use jsonschema::{
    Draft::{self, Draft4, Draft6, Draft7, Draft201909, Draft202012},
    error::ValidationErrorKind,
};
use serde_json::{Map, Value, json};

use super::{
    Loss, Refusal, ajv, merged,
    pattern::{self, Syntax},
    set::{Clients, PY, TS, TS1, TS2},
};
use crate::{
    base::escape,
    catalog::{
        Tool,
        schema::{Fit, Schema, Subschemas},
    },
};

/// Past these, a schema is not held to its meta-schema.
const SUBSCHEMAS: usize = 20_000;
const NESTING: usize = 64;

/// Opens a group that matches nothing, and carries a format's name into the validator's message.
const FORMAT_MARK: &str = "(?:format ";

const DIALECTS: [(Draft, &str); 5] = [
    (Draft4, "http://json-schema.org/draft-04/schema"),
    (Draft6, "http://json-schema.org/draft-06/schema"),
    (Draft7, "http://json-schema.org/draft-07/schema"),
    (Draft201909, "https://json-schema.org/draft/2019-09/schema"),
    (Draft202012, "https://json-schema.org/draft/2020-12/schema"),
];

/// Why clients cannot use a tool's schema. TypeScript 1 compiles it on listing, TypeScript 2 before
/// a call, and Python on each result that is no error.
pub(super) fn unusable(tool: Tool<'_>, clients: Clients) -> Vec<Refusal> {
    let Some(root) = tool.output_schema().filter(|root| root.is_object()) else {
        return Vec::new();
    };
    let subschemas = Subschemas::new(root);
    let uncompiled = |draft: Draft| {
        let (schema, why) = ajv::fault(root, draft)?;
        let found = subschemas.iter().find(|sub| std::ptr::eq(sub.schema, schema));
        let path = found.map(|sub| subschemas.path("outputSchema", sub));
        Some(format!("{} {why}", path.as_deref().unwrap_or("a part of outputSchema")))
    };
    let typescript_2 = || match ajv::declared_draft(root) {
        Some(draft) => uncompiled(draft),
        None => {
            let dialect = escape::quote(root["$schema"].as_str()?);
            Some(format!("outputSchema.$schema is {dialect}, not draft-06 or a later dialect"))
        }
    };
    let refusal = |judged: Clients, loss: Loss, why: &dyn Fn() -> Option<String>| {
        let judged = Some(clients.among(judged)).filter(|judged| !judged.is_empty())?;
        Refusal::by(judged, loss, why()?)
    };
    let refusals = [
        refusal(TS1, Loss::List, &|| uncompiled(Draft7)),
        refusal(TS2, Loss::Calls, &typescript_2),
        refusal(PY, Loss::Calls, &|| python_fault(root, &subschemas)),
    ];
    refusals.into_iter().flatten().collect()
}

/// Python reads a dialect that it does not know as the newest. It knows draft-03, and we do not.
fn python_draft(root: &Value) -> Option<Draft> {
    let declared = root["$schema"].as_str().unwrap_or_default().trim_end_matches('#');
    let known = DIALECTS.iter().find(|(_, address)| *address == declared);
    (declared != "http://json-schema.org/draft-03/schema")
        .then(|| known.map_or(Draft202012, |(draft, _)| *draft))
}

/// Python holds a schema to its meta-schema, and the patterns in it to its own syntax.
fn python_fault(root: &Value, subschemas: &Subschemas<'_>) -> Option<String> {
    let draft = python_draft(root)?;
    if subschemas.iter().len() > SUBSCHEMAS || subschemas.iter().any(|sub| sub.depth > NESTING) {
        return None;
    }
    let meta = match draft {
        Draft4 => jsonschema::draft4::meta::validator(),
        Draft6 => jsonschema::draft6::meta::validator(),
        Draft7 => jsonschema::draft7::meta::validator(),
        Draft201909 => jsonschema::draft201909::meta::validator(),
        _ => jsonschema::draft202012::meta::validator(),
    };
    if !meta.is_valid(root)
        && let Some(error) = meta.iter_errors(root).find(|error| !is_about_format(error.kind()))
    {
        let path = escape::excerpt(&error.instance_path().as_str().replace('/', "."), 200);
        return Some(format!("outputSchema{path} is not valid in its dialect"));
    }
    subschemas.iter().find_map(|sub| {
        let names = sub.schema["patternProperties"].as_object().filter(|_| draft != Draft4);
        let names = names.into_iter().flatten().map(|(name, _)| name.as_str());
        let mut sources = names.chain(sub.schema["pattern"].as_str());
        let why = sources.find_map(|source| pattern::check(source, Syntax::Python).err())?;
        let path = subschemas.path("outputSchema", sub);
        // To an older dialect `$defs` is no keyword, so its meta-schema does not look there.
        let is_seen = draft >= Draft201909 || !path.contains(".$defs.");
        is_seen.then(|| format!("{path} {why}"))
    })
}

fn is_about_format(kind: &ValidationErrorKind) -> bool {
    match kind {
        ValidationErrorKind::Format { .. } => true,
        ValidationErrorKind::PropertyNames { error } => is_about_format(error.kind()),
        ValidationErrorKind::AnyOf { context } => {
            context.iter().any(|branch| branch.iter().all(|error| is_about_format(error.kind())))
        }
        _ => false,
    }
}

/// A tool's schema as each client reads it, written so that our validator reads it alike.
pub(crate) struct OutputSchema {
    clients: Clients,
    readings: Vec<(Clients, Value)>,
}

impl OutputSchema {
    pub(crate) fn new(tool: Tool<'_>, clients: Clients) -> Option<Self> {
        let root = tool.output_schema().filter(|root| root.is_object())?;
        let drafts =
            [(TS1, Some(Draft7)), (TS2, ajv::declared_draft(root)), (PY, python_draft(root))];
        let readings = drafts.into_iter().filter_map(|(readers, draft)| {
            let (_, address) = DIALECTS.iter().find(|(known, _)| Some(*known) == draft)?;
            let readers = Some(readers.among(clients)).filter(|readers| !readers.is_empty())?;
            let mut reading = root.clone();
            rewrite(&mut reading, !readers.among(TS).is_empty());
            reading["$schema"] = (*address).into();
            Some((readers, reading))
        });
        Some(Self { clients, readings: readings.collect() })
    }

    /// The refusals of each of these `tools/call` results.
    pub(crate) fn refusals(&self, results: &[&Value]) -> Vec<Vec<Refusal>> {
        let compiled: Vec<(Clients, Schema<'_>)> = (self.readings.iter())
            .filter_map(|(readers, root)| Some((*readers, Schema::compile(root).ok()?)))
            .collect();
        let refusals = |result: &&Value| {
            let failed = erring(&result["isError"]);
            let Some(content) = result.get("structuredContent") else {
                let why = "structuredContent is missing, and the tool has an outputSchema";
                return Vec::from_iter(Refusal::by(
                    self.clients.without(failed),
                    Loss::Result,
                    why,
                ));
            };
            merged(compiled.iter().filter_map(|(readers, schema)| {
                // TypeScript 1 validates what an error holds, too.
                let readers = readers.without(failed.without(TS1));
                let Fit::Invalid(why) = schema.apply_masked(content) else { return None };
                let why = format!("structuredContent breaks outputSchema: {}", naming_format(why));
                Refusal::by(readers, Loss::Result, why)
            }))
        };
        results.iter().map(refusals).collect()
    }
}

/// The clients to which this `isError` means that the call failed.
fn erring(is_error: &Value) -> Clients {
    let is_true =
        |word: &str| ["1", "t", "y", "on", "yes", "true"].contains(&&*word.to_lowercase());
    let converts = is_error.as_f64() == Some(1.0) || is_error.as_str().is_some_and(is_true);
    TS.when(*is_error == true).with(PY.when(*is_error == true || converts))
}

/// Spells out what Ajv adds to the specification, and drops what no client asserts.
fn rewrite(schema: &mut Value, is_ajv: bool) {
    let members = match schema {
        Value::Array(list) => return list.iter_mut().for_each(|child| rewrite(child, is_ajv)),
        Value::Object(members) => members,
        _ => return,
    };
    for (keyword, child) in members.iter_mut() {
        match (keyword.as_str(), child) {
            ("const" | "enum" | "default" | "examples", _) => {}
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(map)) => {
                map.values_mut().for_each(|child| rewrite(child, is_ajv));
            }
            (_, child) => rewrite(child, is_ajv),
        }
    }
    members.remove("contentEncoding");
    members.remove("contentMediaType");
    if is_ajv {
        extend(members);
    }
}

fn extend(members: &mut Map<String, Value>) {
    if members.get("nullable") == Some(&Value::Bool(true))
        && let Some(types) = members.get_mut("type")
    {
        let mut names = types.as_array().cloned().unwrap_or_else(|| vec![types.take()]);
        names.retain(|name| name != "null");
        names.push("null".into());
        *types = names.into();
    }
    if let Some(Value::Array(names)) = members.get_mut("required") {
        let others = names.iter_mut().filter(|name| !name.is_string());
        others.for_each(|name| *name = name.to_string().into());
    }
    let format = members.get("format").and_then(Value::as_str).and_then(asserted);
    // Ajv applies the siblings of a `$ref` in every dialect.
    let has_siblings = members.len() > 1;
    let reference = has_siblings.then(|| members.remove("$ref")).flatten();
    for part in format.into_iter().chain(reference.map(|to| json!({"$ref": to}))) {
        if let Value::Array(parts) = members.entry("allOf").or_insert(json!([])) {
            parts.push(part);
        }
    }
}

/// A schema that every value in this format fits. Some that are not in it fit too.
fn asserted(format: &str) -> Option<Value> {
    const DATE: &str = "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])";
    const TIME: &str = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?([Zz]|[+-][0-9]{2}(:?[0-9]{2})?)";
    const URI_TEXT: &str = r"[!#-;=?-\[\]_a-z~]*";
    let pattern = match format {
        "date" => DATE.to_owned(),
        "time" => TIME.to_owned(),
        "date-time" => format!(r"{DATE}[Tt\s]{TIME}"),
        "duration" => "P[0-9T][0-9YMWDTHS]+".to_owned(),
        "uri" => format!("[A-Za-z][A-Za-z0-9+.-]*:{URI_TEXT}"),
        "uri-reference" => format!("{URI_TEXT}(\"{URI_TEXT})*"),
        "email" => r"[!-?A-~]+@([A-Za-z0-9-]+\.)+[A-Za-z0-9-]+".to_owned(),
        "hostname" => "[A-Za-z0-9][A-Za-z0-9.-]*".to_owned(),
        "ipv4" => r"[0-9]{1,3}(\.[0-9]{1,3}){3}".to_owned(),
        "ipv6" => "[0-9A-Fa-f]*:[0-9A-Fa-f:.]+".to_owned(),
        "uuid" => "([A-Za-z]{3}:[A-Za-z]{4}:)?[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"
            .to_owned(),
        "int32" => return Some(json!({"minimum": i32::MIN, "maximum": i32::MAX, "multipleOf": 1})),
        "int64" => return Some(json!({"multipleOf": 1})),
        _ => return None,
    };
    Some(json!({"pattern": format!("{FORMAT_MARK}{format}){{0}}^{pattern}$")}))
}

/// Names the format, where the validator quotes the pattern that stood for it.
fn naming_format(why: String) -> String {
    let parts = why.split_once(&format!("does not match \"{FORMAT_MARK}"));
    let named = parts.and_then(|(value, rest)| Some((value, rest.split_once(')')?.0)));
    named.map(|(value, format)| format!("{value}is not in the format {format}")).unwrap_or(why)
}
