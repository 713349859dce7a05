use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::catalog::Tool;

fn object(value: Value) -> Arguments {
    serde_json::from_value(value).unwrap()
}

fn invent(schema: &Value) -> Option<Value> {
    for_tool(schema, Arguments::new(), &ToolPlan::default()).map(Value::Object)
}

fn requiring(name: &str, member: &Value) -> Value {
    json!({"type": "object", "properties": {name: member}, "required": [name]})
}

fn member(name: &str, schema: Value) -> Option<Value> {
    invent(&requiring(name, &schema)).map(|arguments| arguments[name].clone())
}

/// Stricter than the product: formats are asserted.
fn is_valid(schema: &Value, value: &Value) -> bool {
    jsonschema::options().should_validate_formats(true).build(schema).unwrap().is_valid(value)
}

#[test]
fn what_the_schema_suggests_comes_first_unless_it_is_invalid() {
    assert_eq!(member("a", json!({"const": 7, "default": 8})).unwrap(), 7);
    assert_eq!(member("a", json!({"default": "d", "examples": ["e"]})).unwrap(), "d");
    assert_eq!(member("a", json!({"default": null, "examples": ["e"]})).unwrap(), "e");
    assert_eq!(member("a", json!({"default": "x", "enum": ["y"]})).unwrap(), "y");
    assert_eq!(member("a", json!({"type": "integer", "default": 0, "minimum": 500})).unwrap(), 500);
}

#[test]
fn each_keyword_is_met() {
    let formats = "date date-time time duration email hostname ipv4 ipv6 uri \
        uuid json-pointer";
    let cases = json!([
        {"type": "integer", "exclusiveMinimum": 10, "exclusiveMaximum": 12},
        {"type": "integer", "maximum": -5, "multipleOf": 7},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.001},
        {"type": "number", "minimum": 0.25, "maximum": 0.35, "multipleOf": 0.1},
        {"type": "string", "minLength": 40},
        {"type": "string", "maxLength": 2},
        {"type": "string", "pattern": "^\\d{4}-[A-F]{2}(-\\w+)?$"},
        {"type": "string", "pattern": "^[a-f0-9]+$", "minLength": 40, "maxLength": 40},
        {"type": "string", "pattern": "^(?!admin)(?=.*\\d)[a-z0-9]{8}$"},
        {"type": ["null", "boolean"]},
        {"type": "array", "items": {"enum": [1, 2, 3]}, "minItems": 3, "uniqueItems": true},
        {"type": "array", "items": {"type": "string"}, "minItems": 9, "uniqueItems": true},
        {"type": "array", "prefixItems": [{"type": "integer"}, {"const": "x"}], "items": false},
        {"type": "array", "contains": {"const": 5}, "minContains": 2},
        {"type": "object", "additionalProperties": {"type": "integer"}, "minProperties": 2},
        {"required": ["a"], "dependentRequired": {"a": ["b"]}},
        {"allOf": [{"type": "integer", "minimum": 5}, {"maximum": 5}]},
        {"anyOf": [false, {"type": "null"}, {"type": "integer", "minimum": 2, "maximum": 1}]},
        {"oneOf": [{"type": "integer"}, {"type": "number"}, {"type": "string"}]},
        {"properties": {"k": {"const": 1}}, "required": ["k"], "if": {"required": ["k"]}, "then": {"required": ["z"]}},
        {"type": "boolean", "not": {"const": false}},
        true,
    ]);
    let formats = formats.split(' ').map(|format| json!({"type": "string", "format": format}));
    for case in cases.as_array().unwrap().iter().cloned().chain(formats) {
        let schema = requiring("a", &case);
        let made = invent(&schema).unwrap_or_else(|| panic!("nothing for {case}"));
        assert!(is_valid(&schema, &made), "{made} for {case}");
    }
}

#[test]
fn invented_hosts_are_reserved_ones() {
    assert_eq!(member("a", json!({"format": "uri"})).unwrap(), "https://sample.example/");
    assert_eq!(member("callbackUrl", json!({})).unwrap(), "https://sample.example/");
    assert_eq!(member("db_host", json!({})).unwrap(), "sample.example");
    assert_eq!(member("a", json!({"pattern": "^https?://.+"})).unwrap(), "https://sample.example/");
    assert_eq!(member("a", json!({"pattern": "^https://[a-z]+\\.test$"})), None);
    assert_eq!(member("domain", json!({"pattern": "^[a-z]{5}\\.[a-z]{2}$"})), None);
    assert!(member("url", json!({"pattern": "^https://own\\.test/[a-z]+$"})).is_some());
}

#[test]
fn the_seed_decides_and_optional_members_are_left_out_unless_asked_for() {
    let schema = json!({"properties": {"a": {"type": "string"}, "b": {}}, "required": ["a"]});
    let made = |seed, fill_optional| {
        let plan = ToolPlan { seed, fill_optional, ..ToolPlan::default() };
        for_tool(&schema, Arguments::new(), &plan).unwrap()
    };
    assert_eq!(made(1, false), made(1, false));
    assert_ne!(made(1, false), made(2, false));
    assert_eq!((made(1, false).len(), made(1, true).len()), (1, 2));
}

#[test]
fn given_values_are_kept_and_become_text_where_only_text_is_allowed() {
    let schema = json!({"properties": {
        "id": {"type": "string"}, "n": {"type": "integer", "minimum": 9},
        "tag": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    }});
    let made =
        for_tool(&schema, object(json!({"id": 7, "n": 1, "tag": true})), &ToolPlan::default());
    assert_eq!(made.unwrap(), object(json!({"id": "7", "n": 1, "tag": "true"})));
}

#[test]
fn recursion_ends_where_the_schema_allows_it() {
    let node = json!({"$ref": "#/$defs/node"});
    let pair = json!({"properties": {"l": node, "r": node}, "required": ["l", "r"]});
    let mut schema = requiring("tree", &node);
    schema["$defs"] = json!({"node": {"anyOf": [pair, {"type": "integer"}]}});
    assert!(is_valid(&schema, &invent(&schema).unwrap()));
    schema["$defs"] = json!({"node": pair});
    assert_eq!(invent(&schema), None);
    assert!(invent(&json!({"$ref": "#"})).is_some());
}

#[test]
fn schemas_that_would_never_finish_are_given_up() {
    assert_eq!(member("a", json!({"type": "array", "minItems": 1_000_000_000})), None);
    assert_eq!(member("a", json!({"type": "string", "minLength": 1_000_000_000})), None);
    assert_eq!(member("a", json!({"type": "object", "minProperties": 1_000_000_000})), None);
    assert_eq!(member("a", json!({"pattern": "^((a{1000}){1000}){1000}$"})), None);
    let wide = json!({"type": vec!["null"; 1000]});
    assert_eq!(member("a", json!({"type": "array", "minItems": 5000, "items": wide})), None);
    let nested =
        (0..9).fold(json!({}), |items, _| json!({"type": "array", "minItems": 10, "items": items}));
    assert_eq!(member("a", nested), None);
    let mut schema = requiring("a", &json!({"$ref": "#/$defs/0"}));
    for level in 0..20 {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        schema["$defs"][level.to_string()] = json!({"anyOf": [next, next, next, next]});
    }
    schema["$defs"]["20"] = false.into();
    assert_eq!(invent(&schema), None);
}

#[test]
fn patterns_share_one_allowance_however_often_they_are_met() {
    let after = |hopeless: Value| {
        let mut schema = requiring("a", &json!({"anyOf": vec![json!({"$ref": "#/$defs/h"}); 63]}));
        schema["properties"]["a"]["anyOf"].as_array_mut().unwrap().push(json!({"pattern": "^b$"}));
        schema["$defs"] = json!({"h": hopeless});
        invent(&schema)
    };
    // The last alternative is easy, but by then nothing is left to sample it with.
    assert_eq!(after(json!({"pattern": "^[a-z]{2000}$", "maxLength": 5})), None);
    // This one is slow only to compile, which happens once.
    assert_eq!(after(json!({"pattern": r"^\p{L}{8}$", "maxLength": 5})), Some(json!({"a": "b"})));
}

#[test]
fn flags_in_a_pattern_are_not_compiled() {
    assert_eq!(member("a", json!({"pattern": "(?i)^ab(?i:c)$"})).unwrap(), "abc");
}

#[test]
fn comparing_large_values_counts_against_the_budget() {
    let large = |last| [vec![0; 5000], vec![last]].concat();
    let items = json!({"const": 1, "default": large(1), "enum": [1, large(2)]});
    assert_eq!(member("a", json!({"type": "array", "minItems": 5000, "items": items})), None);
}

#[test]
fn an_argument_is_indispensable_only_with_a_type_and_no_default() {
    let schema = json!({"required": ["any", "defaulted", "nullable", "needed"], "properties": {
        "any": {}, "defaulted": {"$ref": "#/$defs/d"}, "nullable": {"type": ["string", "null"]}, "needed": {"type": "string"},
    }, "$defs": {"d": {"type": "string", "default": "x"}}});
    assert_eq!(indispensable(&schema), Some("needed"));
    assert_eq!(indispensable(&json!({"properties": {"a": {"type": "string"}}})), None);
}

fn any_schema() -> impl Strategy<Value = Value> {
    let keywords = "type|enum|const|default|examples|pattern|format|\\$ref|allOf|anyOf|oneOf|if|then|not|a|properties|required|items|prefixItems|contains|uniqueItems|dependencies|multipleOf|(min|max)(imum|Length|Items|Properties)";
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        (-3..9).prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "string|integer|number|array|object|a|#|#/properties/a|uri|\\PC{0,6}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 48, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((keywords, inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_json_as_a_schema_gives_small_arguments_or_none(case in any_schema(), name in "\\PC{0,8}") {
        let made = invent(&requiring(&name, &case));
        prop_assert!(made.is_none_or(|made| made.to_string().len() < 1 << 20));
    }
}

#[test]
#[ignore = "needs the folder given to scripts/interop --data"]
fn every_corpus_tool_gets_valid_arguments() {
    let folder = std::path::Path::new(&std::env::var_os("MCPVOUCH_DATA").unwrap()).join("catalogs");
    let (mut tools, mut faults) = (0, Vec::new());
    for file in std::fs::read_dir(folder).unwrap() {
        let catalog: Value =
            serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
        for tool in catalog["tools"].as_array().unwrap().iter().map(Tool::new) {
            tools += 1;
            let schema = tool.input_schema().unwrap();
            for (seed, fill_optional) in [(1, false), (2, false), (1, true), (2, true)] {
                let plan = ToolPlan { seed, fill_optional, ..ToolPlan::default() };
                let made = for_tool(schema, Arguments::new(), &plan).map(Value::Object);
                if !made.as_ref().is_some_and(|made| is_valid(schema, made)) {
                    let name = tool.name();
                    faults.push(format!("{name} with seed {seed}, fill {fill_optional}: {made:?}"));
                }
            }
        }
    }
    assert!(tools > 300 && faults.is_empty(), "of {tools} tools: {faults:#?}");
}
