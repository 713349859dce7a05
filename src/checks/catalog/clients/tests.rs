use serde_json::{Value, json};

use super::variations::{Case, NEW, OLD};
use crate::{
    base::{limits, secrets::MASK},
    checks::fixture::{Fixture, merged},
    model::{Label, ListKind, Status},
};

const ID: &str = "catalog.clients";
const TYPESCRIPT: &str = "the TypeScript 1 and TypeScript 2 clients";
const PYTHON: &str = "the Python 1 and Python 2 clients";

/// The one item of a major failure, as `kind name: detail`.
#[track_caller]
fn refusal(run: &Fixture) -> String {
    assert_eq!(run.verdict(ID), "major");
    let finding = run.finding(ID);
    let [item] = &finding.items[..] else { panic!("{:?}", finding.items) };
    format!("{} {}: {}", item.kind, item.name, item.detail)
}

fn varied(revision: &'static str, method: &'static str, pointer: &str, value: Value) -> Fixture {
    Case::good(revision, method).with(pointer, Some(value)).evidence()
}

fn tool(members: Value) -> Value {
    merged(json!({"name": "a", "inputSchema": {"type": "object"}}), members)
}

fn listing(tools: Value) -> Fixture {
    Fixture::stdio().speaking(OLD).tools(tools)
}

fn returning(member: Value) -> Fixture {
    listing(json!([tool(json!({"outputSchema": {"type": "object", "properties": {"b": member}}}))]))
}

#[test]
fn results_with_every_member_pass_in_both_eras() {
    let methods = ["tools/call", "resources/read", "prompts/get"];
    for method in ListKind::ALL.map(ListKind::method).into_iter().chain(methods) {
        for revision in [OLD, NEW] {
            assert_eq!(Case::good(revision, method).evidence().verdict(ID), "pass", "{method}");
        }
    }
}

#[test]
fn a_bad_entry_is_the_item_and_the_detail_names_the_clients_and_the_member() {
    assert_eq!(
        refusal(&listing(json!([tool(json!({})), tool(json!({"name": "b", "inputSchema": {}}))]))),
        "tool b: The whole list is refused by the TypeScript 1, TypeScript 2 and Python 2 \
         clients: inputSchema.type is missing."
    );
    for (method, pointer, value, item, said) in [
        ("tools/list", "/tools/0/description", json!(null), "tool lookup", TYPESCRIPT),
        ("tools/list", "/tools/0", json!(7), "tool #1", "it is 7, not an object"),
        ("tools/list", "/nextCursor", json!(null), "list tools/list", "nextCursor is null"),
        ("prompts/list", "/prompts/0/arguments/0/title", json!(7), "prompt lookup", "Python 2"),
        ("resources/list", "/resources/0/uri", json!("a.txt"), "resource a.txt", "Python 1"),
        ("resources/list", "/resources", json!(null), "list resources/list", "not an array"),
        ("resources/templates/list", "/resourceTemplates/0/_meta", json!([]), "template", "_meta"),
        ("initialize", "/serverInfo/version", json!(1), "method initialize", "serverInfo.version"),
        ("tools/call", "/content/1/data", json!("a-b"), "tool lookup", "content[1].data"),
        ("resources/read", "/contents/0/text", json!(7), "resource notes://lookup", "text is 7"),
        ("prompts/get", "/messages/0/role", json!("system"), "prompt lookup", "messages[0].role"),
    ] {
        let refusal = refusal(&varied(OLD, method, &format!("/result{pointer}"), value));
        assert!(refusal.starts_with(item) && refusal.contains(said), "{refusal}");
    }
}

#[test]
fn typescript_refuses_a_null_error_beside_a_result() {
    let refusal = refusal(&varied(OLD, "tools/list", "/error", json!(null)));
    assert!(refusal.contains(&format!("{TYPESCRIPT}: the response has \"error\"")), "{refusal}");
}

#[test]
fn only_the_clients_that_speak_the_stateless_era_count_in_it() {
    let array = |revision| {
        varied(revision, "tools/list", "/result/tools/0/outputSchema/type", json!("array"))
    };
    assert_eq!([array(OLD).verdict(ID), array(NEW).verdict(ID)], ["major", "pass"]);
    let uncached = Case::good(NEW, "tools/list").with("/result/ttlMs", None).evidence();
    assert!(
        refusal(&uncached).ends_with("the TypeScript 2 and Python 2 clients: ttlMs is missing.")
    );
}

#[test]
fn an_output_schema_that_a_client_cannot_compile_fails_though_no_call_was_made() {
    let unlisted =
        "The whole list is refused by the TypeScript 1 client: outputSchema.properties.b";
    for (member, why) in [
        (json!({"$ref": "#/$defs/c"}), "leads nowhere"),
        (json!({"$ref": "https://a.example/c"}), "is outside it"),
        (json!({"nullable": true}), "nullable and no type"),
        (json!({"type": "text"}), "a type that JSON does not have"),
        (json!({"required": true}), "required that is not an array"),
        (json!({"enum": []}), "an empty enum"),
        (json!({"id": "c"}), "the keyword id"),
        (json!({"pattern": "(?P<c>d)"}), "a kind of group"),
        (json!({"pattern": r"^[a\_]$"}), "an escape"),
    ] {
        let refusal = refusal(&returning(member));
        assert!(refusal.contains(unlisted) && refusal.contains(why), "{refusal}");
    }
    for (member, clients) in [
        (json!({"pattern": r"\p{L}"}), PYTHON),
        (json!({"minLength": -1}), PYTHON),
        (json!({"prefixItems": [{"enum": []}]}), "the TypeScript 2 client"),
    ] {
        let refusal = refusal(&returning(member));
        assert!(
            refusal.starts_with(&format!("tool a: No call can succeed in {clients}")),
            "{refusal}"
        );
    }
}

#[test]
fn what_no_client_compiles_does_no_harm() {
    for member in [
        json!({"$defs": {"unused": {"$ref": "#/nowhere"}}}),
        json!({"properties": {"id": {"type": "string"}}, "default": {"id": 1}}),
        json!({"items": {"$ref": "#"}, "pattern": r"^(?!\.)([\w.-]+)\1{2,}$"}),
    ] {
        assert_eq!(returning(member).verdict(ID), "pass");
    }
    let input = json!({"type": "object", "properties": {"b": {"$ref": "#/nowhere"}}});
    assert_eq!(listing(json!([tool(json!({"inputSchema": input}))])).verdict(ID), "pass");
}

#[test]
fn structured_content_is_held_to_the_schema_as_each_client_holds_it() {
    let schema = json!({"type": "object", "properties": {"at": {"format": "date-time"}}});
    let at = |time: &str| Case::output(OLD, schema.clone(), json!({"at": time}));
    assert_eq!(at("2026-01-31T10:00:00Z").evidence().verdict(ID), "pass");
    assert_eq!(at(MASK).evidence().verdict(ID), "pass");
    let local = at("2026-01-31T10:00:00");
    let said = refusal(&local.evidence());
    assert!(
        said.contains(TYPESCRIPT) && said.ends_with("is not in the format date-time."),
        "{said}"
    );
    let error = local.clone().with("/result/isError", Some(true.into()));
    assert!(refusal(&error.evidence()).contains("by the TypeScript 1 client:"));
    assert_eq!(error.with("/result/structuredContent", None).evidence().verdict(ID), "pass");
    let bare = local.with("/result/structuredContent", None).evidence();
    assert!(refusal(&bare).contains("structuredContent is missing"));
}

#[test]
fn a_tool_with_a_bad_header_annotation_is_left_out_in_the_stateless_era() {
    let place = "/result/tools/0/inputSchema/properties/id";
    let run = |revision| varied(revision, "tools/list", place, json!({"x-mcp-header": "Id"}));
    assert_eq!(run(OLD).verdict(ID), "pass");
    assert!(refusal(&run(NEW)).contains("left out by the TypeScript 2 and Python 2 clients"));
    let over_stdio = run(NEW).with(|evidence| evidence.target = Fixture::stdio().0.target);
    assert!(refusal(&over_stdio).contains("left out by the Python 2 client"));
}

#[test]
fn a_list_of_too_many_pages_fails_unless_it_is_of_resources() {
    let verdict = |kind, pages| Case::paged(OLD, kind, pages).evidence().verdict(ID);
    assert_eq!(verdict(ListKind::Tools, 64), "pass");
    assert_eq!(verdict(ListKind::Tools, 65), "major");
    assert_eq!(verdict(ListKind::Resources, 65), "warn");
}

#[test]
fn every_listing_counts_whatever_its_label_and_no_wrong_probe_does() {
    let bad = json!({"tools": [tool(json!({"title": null}))]});
    let after = |label: &str| listing(json!([])).answered(label, "tools/list", bad.clone());
    assert_eq!(after("execution.later").finding(ID).evidence, ["req#3"]);
    assert_eq!(after("execution.later").verdict(ID), "major");
    assert_eq!(after(Label::VersionHeader.as_ref()).verdict(ID), "pass");
    assert_eq!(after(Label::GarbageToken.as_ref()).verdict(ID), "pass");
}

#[test]
fn what_is_no_list_and_no_final_result_is_not_judged() {
    let error = json!({"request": {"method": "tools/list"}, "response": {"error": {"code": -1}}});
    let unread = Fixture::stdio().speaking(OLD).exchange(Label::ListTools, error);
    assert_eq!(unread.verdict(ID), "undetermined");
    let opening = json!({"protocolVersion": OLD, "capabilities": {},
        "serverInfo": {"name": "a", "version": "1"}});
    let undeclared = Fixture::stdio().opened_with(OLD, opening);
    assert_eq!(
        undeclared.answered(Label::ListPrompts, "prompts/list", json!({})).verdict(ID),
        "pass"
    );
    let asking = json!({"resultType": "input_required", "requestState": "a"});
    assert_eq!(varied(NEW, "tools/call", "/result", asking).verdict(ID), "pass");
}

#[test]
fn hostile_lists_give_bounded_findings_of_plain_text() {
    let finding = listing(json!(vec![0; limits::LIST_ENTRIES + 9])).finding(ID);
    assert_eq!(finding.items.len(), limits::LIST_ENTRIES + 1);
    assert_eq!(finding.items[limits::LIST_ENTRIES].name, "tools/list");

    let noise = "\u{1b}[2J\n".repeat(10_000);
    let schema = json!({"type": "object", "properties": {&noise: noise}});
    let noisy = tool(json!({"inputSchema": schema, "icons": vec![&noise; 100]}));
    let said = refusal(&listing(json!([noisy])));
    assert!(said.len() < 4_000 && !said.contains(char::is_control), "{said}");

    let link = |n: usize| (n.to_string(), json!({"items": {"$ref": format!("#/$defs/{}", n + 1)}}));
    let chain: Value = (0..30_000).map(link).collect();
    let schema = json!({"type": "object", "$ref": "#/$defs/0", "$defs": chain});
    assert!(refusal(&listing(json!([tool(json!({"outputSchema": schema}))]))).contains("nowhere"));
}

#[test]
fn a_dot_in_a_name_and_a_draft_07_output_schema_only_warn_of_a_host() {
    let draft_07 = json!({"$schema": "http://json-schema.org/draft-07/schema#", "type": "object",
        "properties": {"a.b": {}}});
    let with = |members| listing(json!([merged(tool(json!({"inputSchema": draft_07})), members)]));
    assert_eq!(with(json!({})).verdict("catalog.tools.host_compat"), "pass");
    for (members, why) in
        [(json!({"name": "a.b"}), "a dot"), (json!({"outputSchema": draft_07}), "draft-07")]
    {
        let run = with(members);
        let finding = run.finding("catalog.tools.host_compat");
        assert_eq!((finding.status, run.verdict(ID).as_str()), (Status::Warn, "pass"));
        assert!(finding.items[0].detail.contains(why), "{}", finding.items[0].detail);
    }
}
