use serde_json::{Map, json};

use super::*;

fn fit(schema: &Value, value: Value) -> Fit {
    match Schema::compile(schema) {
        Ok(schema) => schema.apply(&value),
        Err(Unusable::Unjudged(why)) => Fit::Unjudged(why),
        Err(other) => panic!("{other}"),
    }
}

/// Definitions that each refer to the next.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> Value {
    let mut definitions: Map<String, Value> = (0..length)
        .map(|n| (format!("d{n}"), link(json!({"$ref": format!("#/$defs/d{}", n + 1)}))))
        .collect();
    definitions.insert(format!("d{length}"), json!({"type": "string"}));
    json!({"$ref": "#/$defs/d0", "$defs": definitions})
}

#[test]
fn a_value_is_judged_by_the_declared_dialect() {
    let tuple = json!({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "string"}]});
    assert_eq!(fit(&tuple, json!(["a", 1])), Fit::Valid);
    assert_eq!(fit(&tuple, json!([1])), Fit::Invalid("at /0, 1 is not of type \"string\"".into()));
    assert!(matches!(fit(&json!({"$schema": "urn:other"}), json!(1)), Fit::Unjudged(_)));
}

#[test]
fn a_recursive_schema_and_a_lookahead_are_applied() {
    let tree = json!({"properties": {"next": {"$ref": "#"}, "id": {"pattern": "^(?=a)(.)\\1$"}}});
    assert_eq!(fit(&tree, json!({"next": {"id": "aa"}})), Fit::Valid);
    assert!(matches!(fit(&tree, json!({"next": {"id": "ab"}})), Fit::Invalid(_)));
}

#[test]
fn faults_are_told_from_references_that_are_never_fetched() {
    let fault = |schema: Value| Schema::compile(&schema).err().unwrap();
    assert!(matches!(fault(json!({"type": "text"})), Unusable::Invalid(_)));
    assert!(matches!(fault(json!({"$ref": "#/$defs/gone"})), Unusable::Invalid(_)));
    for outside in ["https://schemas.example/a.json", "file:///schemas/a.json", "a.json#/b"] {
        assert!(matches!(fault(json!({"$ref": outside})), Unusable::RemoteRef(_)));
    }
}

#[test]
fn cycles_exponential_composition_and_long_chains_are_left_unjudged() {
    let hostile = [
        json!({"$ref": "#"}),
        chain(40, |next| json!({"allOf": [next, next]})),
        chain(40, |next| json!({"anyOf": [next, next], "unevaluatedProperties": false})),
        chain(5_000, |next| json!({"properties": {"a": next}})),
    ];
    for schema in hostile {
        assert!(matches!(fit(&schema, json!(1)), Fit::Unjudged(_)));
    }
}

#[test]
fn work_that_doubles_with_the_depth_of_the_value_is_left_unjudged() {
    let step = json!({"items": {"$ref": "#"}});
    let deep = (0..40).fold(json!(1), |inner, _| json!([inner]));
    assert!(matches!(fit(&json!({"allOf": [step, step]}), deep), Fit::Unjudged(_)));
    let wide = chain(60, |next| json!({"properties": {"a": next, "b": next}}));
    assert_eq!(fit(&wide, json!({"a": {}})), Fit::Valid);
}

#[test]
fn a_catastrophic_pattern_is_no_failure() {
    let pattern = json!({"pattern": "^(a|a?)+\\1(?=b)$"});
    for schema in [json!({"anyOf": [pattern, false]}), pattern] {
        assert!(matches!(fit(&schema, json!("a".repeat(60))), Fit::Unjudged(_)));
    }
}

#[test]
fn a_pattern_that_folds_the_case_of_many_classes_is_not_compiled() {
    let wide = format!("(?i){}", "[ -\u{10ffff}]".repeat(300));
    for schema in [json!({"pattern": wide}), json!({"patternProperties": {wide: {}}})] {
        assert!(matches!(Vetted::new(&schema), Err(Unusable::Unjudged(_))));
    }
    assert!(Vetted::new(&json!({"pattern": "(?i)^[a-z]+$"})).is_ok());
}

#[test]
fn few_patterns_with_unicode_properties_are_compiled() {
    let holding = |count: usize| json!({"allOf": vec![json!({"pattern": r"\p{L}{20}"}); count]});
    assert!(matches!(Vetted::new(&holding(250)), Err(Unusable::Unjudged(_))));
    assert!(Vetted::new(&holding(20)).is_ok());
}

#[test]
fn a_masked_secret_is_excused_and_the_faults_beside_it_are_not() {
    let schema = json!({"properties": {"key": {"pattern": "^k-"}, "n": {"type": "integer"}}});
    let schema = Schema::compile(&schema).unwrap();
    assert!(matches!(schema.apply_masked(&json!({"key": MASK, "n": 1})), Fit::Unjudged(_)));
    assert!(matches!(schema.apply_masked(&json!({"key": MASK, "n": "1"})), Fit::Invalid(_)));
}
