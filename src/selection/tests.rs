use serde_json::{Value, json};

use super::*;
use crate::model::{Listing, Plan};

fn listing(tools: Value) -> Listing {
    serde_json::from_value(json!({"tools": {"entries": tools}})).unwrap()
}

fn reader(name: &str, fields: &[&str]) -> Value {
    let properties: Value = fields.iter().map(|field| (*field, json!({}))).collect();
    json!({"name": name, "annotations": {"readOnlyHint": true}, "inputSchema": {"properties": properties, "required": fields}})
}

fn mixed() -> [Listing; 1] {
    let mut task = reader("research", &[]);
    task["execution"] = json!({"taskSupport": "required"});
    [listing(json!([
        reader("read", &["path"]),
        reader("delete_user", &[]),
        {"name": "append", "annotations": {"destructiveHint": false}},
        {"name": "plain"},
        {"name": "wipe", "annotations": {"destructiveHint": true}},
        {"name": "both", "annotations": {"readOnlyHint": true, "destructiveHint": true}},
        {"name": "quoted", "annotations": {"readOnlyHint": "true"}},
        task,
    ]))]
}

fn plan(change: impl FnOnce(&mut Plan)) -> Plan {
    let mut plan = Plan::default();
    change(&mut plan);
    plan
}

fn called(listings: &[Listing], change: impl FnOnce(&mut Plan)) -> Vec<&str> {
    let choices = choose(&plan(change), listings).into_iter();
    choices.filter(|choice| choice.withheld.is_none()).map(|choice| choice.tool.name()).collect()
}

#[test]
fn each_permission_adds_only_its_own_tools() {
    let tools = mixed();
    assert_eq!(called(&tools, |_| ()), ["read"]);
    assert_eq!(
        called(&tools, |plan| plan.permissions.allow_mutations = true),
        ["read", "delete_user", "append"]
    );
    assert_eq!(called(&tools, |plan| plan.permissions.allow_destructive = true).len(), 7);
    assert_eq!(
        called(&tools, |plan| plan.permissions.picked_tools = vec!["wipe".into(), "*".into()]),
        ["read", "wipe"]
    );
}

#[test]
fn only_and_arg_permit_nothing_and_deny_wins() {
    let tools = mixed();
    assert!(called(&tools, |plan| plan.tools.only = vec!["wipe".into()]).is_empty());
    assert_eq!(
        called(&tools, |plan| _ = plan.tools.arguments.insert("wipe.x".into(), 1.into())),
        ["read"]
    );
    let chosen = called(&tools, |plan| {
        plan.permissions.allow_destructive = true;
        plan.tools.only = vec!["wipe".into(), "read".into()];
        plan.tools.deny = vec!["w*".into()];
    });
    assert_eq!(chosen, ["read"]);
}

#[test]
fn a_tool_is_read_only_only_if_every_definition_says_so() {
    let (safe, unsafe_twin) = (reader("a", &[]), json!({"name": "a"}));
    assert!(called(&[listing(json!([safe, unsafe_twin]))], |_| ()).is_empty());
    assert!(called(&[listing(json!([safe])), listing(json!([unsafe_twin]))], |_| ()).is_empty());
    assert_eq!(called(&[listing(json!([safe, safe])), listing(json!([]))], |_| ()), ["a"]);
}

#[test]
fn without_invention_a_tool_needs_its_arguments_given() {
    let tools = mixed();
    assert!(called(&tools, |plan| plan.tools.invent_args = false).is_empty());
    let chosen = called(&tools, |plan| {
        plan.tools.invent_args = false;
        plan.tools.arguments.insert("read.path".into(), "a".into());
    });
    assert_eq!(chosen, ["read"]);
}

#[test]
fn names_and_fields_may_both_hold_dots() {
    let tools = [listing(json!([reader("fs", &["read.mode"]), reader("fs.read", &["path"])]))];
    let arguments =
        [("fs.read.mode".to_owned(), json!(1)), ("fs.read.path".to_owned(), json!(2))].into();
    let given = UserArguments::new(&arguments, &tools);
    assert_eq!(Value::from(given.for_tool("fs")), json!({"read.mode": 1}));
    assert_eq!(Value::from(given.for_tool("fs.read")), json!({"path": 2}));
}

#[test]
fn a_name_that_matches_nothing_is_a_mistake() {
    let tools = mixed();
    let mistakes = |plan: Plan| unmatched_names(&plan, &tools, &choose(&plan, &tools)).join("\n");
    let giving = |key: &str| plan(|plan| _ = plan.tools.arguments.insert(key.to_owned(), 1.into()));
    assert_eq!(
        mistakes(plan(|plan| plan.tools.only = vec!["raed".into()])),
        r#"--only "raed" names no tool (did you mean "read"?)"#
    );
    assert!(mistakes(giving("reed.path")).contains("names no tool or prompt"));
    assert!(mistakes(giving("read.pth")).contains(r#"no field of "read" (did you mean "path"?)"#));
    assert_eq!(mistakes(giving("read.path")), "");
    let denying = |name: &str, allow_destructive| {
        mistakes(plan(|plan| {
            plan.tools.deny = vec![name.to_owned()];
            plan.permissions.allow_destructive = allow_destructive;
        }))
    };
    assert!(denying("Wipee", true).contains(r#"did you mean "wipe""#));
    assert_eq!(denying("Wipee", false) + &denying("another_servers_tool", true), "");
}
