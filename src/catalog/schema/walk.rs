//! Finding the subschemas of a schema.

use serde_json::Value;

/// Keywords whose value is a schema or a list of schemas.
const APPLICATORS: &[&str] = &[
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "contentSchema",
];

/// Keywords whose value maps names to schemas.
const MAPS: &[&str] = &[
    "properties",
    "patternProperties",
    "$defs",
    "definitions",
    "dependentSchemas",
    "dependencies",
];

/// One object schema within a schema.
pub(crate) struct Subschema<'s> {
    pub(crate) schema: &'s Value,
    pub(crate) depth: usize,
    /// Whether the way from the root leads through `properties` alone.
    pub(crate) through_properties: bool,
    /// The position of its parent in the walk, the keyword, and the name under that keyword.
    step: Option<(usize, &'s str, Option<&'s str>)>,
}

/// A schema and all its subschemas, parents first. No `$ref` is followed.
pub(crate) struct Subschemas<'s>(Vec<Subschema<'s>>);

impl<'s> Subschemas<'s> {
    pub(crate) fn new(root: &'s Value) -> Self {
        let mut all =
            vec![Subschema { schema: root, depth: 0, through_properties: true, step: None }];
        let mut next = 0;
        while let Some(&Subschema { schema, depth, through_properties, .. }) = all.get(next) {
            for (keyword, value) in schema.as_object().into_iter().flatten() {
                let keyword = keyword.as_str();
                let mut add = |name: Option<&'s str>, schema: &'s Value| {
                    if schema.is_object() {
                        all.push(Subschema {
                            schema,
                            depth: depth + 1,
                            through_properties: through_properties && keyword == "properties",
                            step: Some((next, keyword, name)),
                        });
                    }
                };
                if MAPS.contains(&keyword) {
                    for (name, schema) in value.as_object().into_iter().flatten() {
                        add(Some(name), schema);
                    }
                } else if APPLICATORS.contains(&keyword) {
                    one_or_many(value).iter().for_each(|schema| add(None, schema));
                }
            }
            next += 1;
        }
        Self(all)
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, Subschema<'s>> {
        self.0.iter()
    }

    /// A short, escaped path such as `inputSchema.properties.city`.
    pub(crate) fn path(&self, root_name: &str, subschema: &Subschema<'s>) -> String {
        let mut parts = Vec::new();
        let mut step = subschema.step;
        while let Some((parent, keyword, name)) = step {
            parts.extend(name);
            parts.push(keyword);
            step = self.0[parent].step;
        }
        parts.push(root_name);
        parts.reverse();
        crate::catalog::text::field_path(&parts)
    }
}

pub(super) fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The target of a `$ref` that is a JSON Pointer into the same document.
pub(crate) fn resolve<'s>(root: &'s Value, reference: &str) -> Option<&'s Value> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?);
    root.pointer(&pointer.decode_utf8().ok()?)
}
