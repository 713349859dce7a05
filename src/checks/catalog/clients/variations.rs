//! Conversations with a good server, and variations of every member of them.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    checks::fixture::{Fixture, merged},
    model::{Label, ListKind},
};

pub(super) const OLD: &str = "2025-11-25";
pub(super) const NEW: &str = "2026-07-28";
const SEED: u64 = 0x6d63_7076;
const DRAFT_07: &str = "http://json-schema.org/draft-07/schema#";

#[derive(Clone, Serialize)]
pub(super) struct Case {
    pub(super) revision: &'static str,
    pub(super) steps: Vec<Step>,
    /// What was varied.
    pub(super) about: String,
}

#[derive(Clone, Serialize)]
pub(super) struct Step {
    pub(super) method: &'static str,
    /// The last is repeated. A list ends with an empty page, for a client that follows a cursor.
    responses: Vec<Value>,
}

impl Case {
    /// A good server's answers, up to and including this method's.
    pub(super) fn good(revision: &'static str, method: &'static str) -> Self {
        let opening = if revision == NEW { "server/discover" } else { "initialize" };
        let listing = (method == "tools/call").then_some("tools/list");
        let mut methods: Vec<_> = [opening].into_iter().chain(listing).chain([method]).collect();
        methods.dedup();
        let step = |method| {
            let mut results = vec![result(revision, method)];
            results.extend(list_kind(method).map(|kind| page(revision, kind, json!([]))));
            let respond = |result| json!({"jsonrpc": "2.0", "result": result});
            Step { method, responses: results.into_iter().map(respond).collect() }
        };
        Self { revision, steps: methods.into_iter().map(step).collect(), about: method.to_owned() }
    }

    /// Sets or removes a member of the last response.
    pub(super) fn with(self, pointer: &str, value: Option<Value>) -> Self {
        let last = self.steps.len() - 1;
        self.with_in(last, pointer, value)
    }

    fn with_in(mut self, step: usize, pointer: &str, value: Option<Value>) -> Self {
        let shown = value.as_ref().map_or("absent".to_owned(), Value::to_string);
        self.about = format!("{} {pointer}={shown}", self.about);
        let (parent, name) = pointer.rsplit_once('/').unwrap();
        let name = name.replace("~1", "/");
        match (self.steps[step].responses[0].pointer_mut(parent), value) {
            (Some(Value::Object(members)), Some(value)) => drop(members.insert(name, value)),
            (Some(Value::Object(members)), None) => drop(members.remove(&name)),
            (Some(Value::Array(items)), Some(value)) => {
                let place = name.parse().ok().and_then(|at: usize| items.get_mut(at));
                place.into_iter().for_each(|item| *item = value.clone());
            }
            (Some(Value::Array(items)), None) => items.clear(),
            // An earlier variation took its parent away.
            _ => {}
        }
        self
    }

    /// A call of a tool with this output schema, which returns this.
    pub(super) fn output(revision: &'static str, schema: Value, content: Value) -> Self {
        let case = Self::good(revision, "tools/call");
        let case = case.with_in(1, "/result/tools/0/outputSchema", Some(schema));
        case.with("/result/structuredContent", Some(content))
    }

    /// A list of this many pages.
    pub(super) fn paged(revision: &'static str, kind: ListKind, pages: usize) -> Self {
        let mut case = Self::good(revision, kind.method());
        let responses = &mut case.steps[1].responses;
        let leading = (1..pages).map(|number| {
            let mut response = responses[0].clone();
            response["result"]["nextCursor"] = number.to_string().into();
            response
        });
        *responses = leading.chain([responses[1].clone()]).collect();
        Self { about: format!("{pages} pages"), ..case }
    }

    pub(super) fn is_list(&self) -> bool {
        list_kind(self.steps[self.steps.len() - 1].method).is_some()
    }

    /// What a run would have recorded.
    pub(super) fn evidence(&self) -> Fixture {
        let mut run = Fixture::http("https://mcp.example/mcp").speaking(self.revision);
        run.0.exchanges.clear();
        for Step { method, responses } in &self.steps {
            let label = list_kind(method).map_or(Label::Call, ListKind::label);
            let mut params = json!({"name": "lookup", "uri": "notes://lookup"});
            for response in responses {
                let request = json!({"id": 1, "method": method, "params": params});
                let response = merged(response.clone(), json!({"id": 1}));
                run = run.exchange(&label, json!({"request": request, "response": response}));
                let Some(cursor) = response["result"]["nextCursor"].as_str() else { break };
                params["cursor"] = cursor.into();
            }
        }
        run
    }
}

fn list_kind(method: &str) -> Option<ListKind> {
    ListKind::ALL.into_iter().find(|kind| kind.method() == method)
}

fn enveloped(revision: &str, members: Value) -> Value {
    let meta = json!({"progressToken": 1, "io.modelcontextprotocol/related-task": {"taskId": "t"}});
    let stateless = json!({"resultType": "complete", "ttlMs": 0, "cacheScope": "private"});
    let result = merged(members, json!({"_meta": meta}));
    if revision == NEW { merged(result, stateless) } else { result }
}

fn page(revision: &str, kind: ListKind, entries: Value) -> Value {
    enveloped(revision, json!({kind.member(): entries}))
}

/// A result that has every member that any client reads.
fn result(revision: &str, method: &str) -> Value {
    let icon =
        json!({"src": "https://a.example/i", "mimeType": "a/b", "sizes": ["any"], "theme": "dark"});
    let named = |more: Value| {
        merged(json!({"name": "lookup", "title": "T", "description": "D", "icons": [icon]}), more)
    };
    let annotated = |more: Value| {
        let annotations =
            json!({"audience": ["user"], "priority": 0.5, "lastModified": "2026-01-31T10:00:00Z"});
        merged(json!({"annotations": annotations, "_meta": {}}), more)
    };
    let resource = annotated(named(json!({"uri": "notes://lookup", "mimeType": "a/b", "size": 1})));
    let text = json!({"uri": "notes://lookup", "mimeType": "a/b", "text": "T", "_meta": {}});
    let blob = json!({"uri": "notes://lookup", "mimeType": "a/b", "blob": "QQ==", "_meta": {}});
    let said = annotated(json!({"type": "text", "text": "T"}));
    let schema = json!({"$schema": DRAFT_07, "type": "object",
        "properties": {"id": {"type": "string"}}, "required": ["id"]});
    let capabilities = json!({"tools": {"listChanged": false}, "prompts": {"listChanged": false},
        "resources": {"listChanged": false, "subscribe": false}, "logging": {}, "completions": {},
        "experimental": {"a": {}}, "extensions": {"example.a/b": {}},
        "tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}});
    let info = named(json!({"version": "1", "websiteUrl": "https://a.example"}));
    let members = match method {
        "initialize" => json!({"protocolVersion": revision, "capabilities": capabilities,
            "serverInfo": info, "instructions": "I"}),
        "server/discover" => json!({"supportedVersions": ["2099-01-01", revision],
            "capabilities": capabilities, "instructions": "I"}),
        "tools/list" => {
            json!({"tools": [named(json!({"inputSchema": schema, "outputSchema": schema,
            "annotations": {"title": "T", "readOnlyHint": true, "destructiveHint": false,
                "idempotentHint": true, "openWorldHint": false},
            "execution": {"taskSupport": "forbidden"}, "_meta": {}}))]})
        }
        "prompts/list" => json!({"prompts": [named(json!({"_meta": {},
            "arguments": [{"name": "a", "title": "T", "description": "D", "required": true}]}))]}),
        "resources/list" => json!({"resources": [resource]}),
        "resources/templates/list" => json!({"resourceTemplates":
            [annotated(named(json!({"uriTemplate": "notes://{id}", "mimeType": "a/b"})))]}),
        "resources/read" => json!({"contents": [text, blob]}),
        "prompts/get" => {
            json!({"description": "D", "messages": [{"role": "user", "content": said}]})
        }
        _ => json!({"isError": false, "structuredContent": {"id": "a"}, "content": [
            said,
            annotated(json!({"type": "image", "data": "QQ==", "mimeType": "a/b"})),
            json!({"type": "audio", "data": "QQ==", "mimeType": "a/b"}),
            merged(resource, json!({"type": "resource_link"})),
            annotated(json!({"type": "resource", "resource": text})),
            json!({"type": "resource", "resource": blob}),
        ]}),
    };
    enveloped(revision, members)
}

fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    let members = value.as_object().into_iter().flatten();
    let members = members.map(|(name, member)| (name.replace('/', "~1"), member));
    let items = value.as_array().into_iter().flatten().enumerate();
    for (name, child) in members.chain(items.map(|(at, item)| (at.to_string(), item))) {
        all.push(format!("{at}/{name}"));
        pointers(child, &format!("{at}/{name}"), all);
    }
}

fn list(values: Value) -> Vec<Value> {
    serde_json::from_value(values).unwrap()
}

/// Absence, a value of each type, and those at the edges of what this member may be.
fn values_for(pointer: &str) -> Vec<Option<Value>> {
    let edges = match pointer.rsplit('/').next().unwrap() {
        "readOnlyHint" | "isError" | "subscribe" => json!(["true", "No", "1", " on", 0, 1, 1.0]),
        "priority" => json!([0, 1, 1.01, -0.1, "0.5", " .5", "1e-1", "nan", "2"]),
        "size" | "ttlMs" | "progressToken" => {
            json!([
                -1,
                -0.5,
                1.5,
                2.0,
                "3",
                "-3",
                " 3.0 ",
                "1_0",
                "1e3",
                "3.",
                9007199254740993_u64
            ])
        }
        "lastModified" => json!([
            "2026-01-31",
            "2026-01-31T10:00:00",
            "2026-01-31T10:00Z",
            "2026-01-31 10:00:00Z",
            "2026-01-31T10:00:00.123456+01:00",
            "2026-01-31T10:00:00+0100",
            "2026-02-29T10:00:00Z",
            "2024-02-29T10:00:00Z",
            "2026-01-31t10:00:00z",
            "2026-01-31T23:59:60Z",
        ]),
        "uri" => json!([
            "",
            "/a/b",
            "a:b",
            "file:///a b",
            "https://",
            "https://a b.example",
            "a://b:c",
            "my_notes://a",
            "a://{b}",
            "urn:a:b",
            "C:\\a",
            "a://b c",
            "https://é.example/é",
        ]),
        "data" | "blob" => json!([
            "",
            "QQ",
            "Q",
            "QQ=",
            "QUI=",
            "QQ==\n",
            "Q Q==",
            "QQ==QQ==",
            "-_-_",
            "QUJD=",
            "data:a/b;base64,QQ==",
        ]),
        "type" => json!(["array", "Object", ["object"], "image", "video", "resource_link"]),
        "role" => json!(["assistant", "system"]),
        "taskSupport" => json!(["optional", "never"]),
        "id" => json!([false, 1, "yes"]),
        _ => json!([]),
    };
    let of_each_type = list(json!([null, true, 7, "words", [], {}]));
    of_each_type.into_iter().chain(list(edges)).map(Some).chain([None]).collect()
}

fn members(revision: &'static str, random: &mut fastrand::Rng) -> Vec<Case> {
    let opening = Case::good(revision, "prompts/get").steps[0].method;
    let methods = [opening, "tools/call", "resources/read", "prompts/get"];
    let mut cases = Vec::new();
    for method in methods.into_iter().chain(ListKind::ALL.map(ListKind::method)) {
        let good = Case::good(revision, method);
        let mut places: Vec<String> = ["/jsonrpc", "/result/unknown"].map(str::to_owned).into();
        places.extend(good.is_list().then(|| "/result/nextCursor".to_owned()));
        pointers(&result(revision, method), "/result", &mut places);
        // Without a revision in common there is no session, and so nothing for this check to judge.
        places.retain(|place| !place.ends_with("Version") && !place.contains("Versions"));
        places.extend((method == "server/discover").then(|| "/result/supportedVersions/0".into()));
        let mut changes: Vec<(&str, Option<Value>)> = vec![("/error", Some(Value::Null))];
        for place in &places {
            changes.extend(values_for(place).into_iter().map(|value| (place.as_str(), value)));
        }
        changes.retain(|change| *change != ("/result/supportedVersions/0", None));
        let changed = |case: Case, (place, value): &(&str, Option<Value>)| {
            let case = case.with(place, value.clone());
            // A schema that is listed is then used.
            let call = place.contains("outputSchema").then(|| Case::good(revision, "tools/call"));
            let mut steps = case.steps;
            steps.extend(call.and_then(|mut call| call.steps.pop()));
            Case { steps, ..case }
        };
        cases.extend(changes.iter().map(|change| changed(good.clone(), change)));
        cases.extend((0..40).map(|_| {
            let mut draw = || random.choice(&changes).unwrap().clone();
            let (first, second) = (draw(), draw());
            let case = good.clone().with(first.0, first.1).with(second.0, second.1);
            // A schema that clients cannot use shows only in a call.
            if case.about.contains("outputSchema") { good.clone() } else { case }
        }));
    }
    cases
}

/// A schema with this one for a member that the result leaves out, so that it is only compiled.
fn unused(revision: &'static str, dialect: Option<&str>, part: &Value) -> Case {
    let schema = json!({"type": "object", "properties": {"a": part},
        "$defs": {"b": {"type": "string"}, "c d": {"$anchor": "e"}}});
    let declared = dialect.map_or(json!({}), |dialect| json!({"$schema": dialect}));
    Case::output(revision, merged(schema, declared), json!({}))
}

fn keywords() -> Vec<Case> {
    let keywords = "$id $ref $anchor $comment $defs $dynamicRef id type nullable const enum format \
        pattern minimum exclusiveMinimum multipleOf minLength maxItems uniqueItems minContains \
        required items prefixItems additionalItems contains properties patternProperties \
        additionalProperties unevaluatedProperties propertyNames dependencies dependentRequired \
        dependentSchemas allOf anyOf oneOf not if then title examples discriminator";
    let values = list(json!([null, true, -1, "words", [], [null], {}, {"a": null}, {"id": 1}]));
    let mut parts: Vec<Value> = Vec::new();
    for keyword in keywords.split_whitespace() {
        parts.extend(values.iter().map(|value| json!({keyword: value})));
    }
    let bad = json!({"type": "text"});
    parts.extend(list(json!([
        {"type": ["string", "null"]}, {"type": ["string", "string"]}, {"required": ["a", "a"]},
        {"type": "string", "nullable": true}, {"type": "null", "nullable": false},
        {"anyOf": [{}, bad]}, {"anyOf": [bad]}, {"oneOf": [{}, bad]}, {"items": [bad]},
        {"items": [{}]}, {"prefixItems": [bad]}, {"items": [{}], "additionalItems": bad},
        {"if": bad, "then": {}}, {"if": {}, "then": bad}, {"if": bad, "else": false},
        {"$defs": {"a": bad}}, {"dependencies": {"a": ["b"]}}, {"dependentSchemas": {"a": bad}},
        {"patternProperties": {"(": {}}}, {"patternProperties": {"\\_": {"type": "string"}}},
        {"patternProperties": {"\\_": {}}, "additionalProperties": false},
        {"patternProperties": {"\\_": {}}, "additionalProperties": true},
        {"$defs": {"a": {"pattern": "\\p{L}"}}}, {"definitions": {"a": {"pattern": "\\p{L}"}}},
        {"$ref": "#"}, {"$ref": "#/$defs/b"}, {"$ref": "#/$defs/c%20d"}, {"$ref": "#/$defs/c d"},
        {"$ref": "#e"}, {"$ref": "#g"}, {"$ref": "#/definitions/b"},
        {"$ref": "#/$defs/b", "type": "text"}, {"$ref": "https://a.example/b.json"},
        {"$ref": DRAFT_07}, {"$ref": "https://json-schema.org/draft/2020-12/schema"},
        {"$ref": "#/properties/a/$defs/f", "$defs": {"f": {"$ref": "#/properties/a/$defs/f"}}},
        {"$anchor": "1"}, {"$anchor": "e"}, {"$id": "#h"},
        {"allOf": [{"$id": "A", "type": "string"}, {"$ref": "A"}]},
        {"allOf": [{"$id": "A", "type": "string"}, {"$id": "A", "type": "string"}]},
        {"$id": "https://a.example/a", "items": {"$ref": "#/$defs/b"}},
        {"$id": "https://a.example/a", "items": {"$ref": "#/$defs/z"}, "$defs": {"z": {}}},
        {"$id": "urn:a:b", "items": {"$ref": "#/$defs/z"}, "$defs": {"z": {}}},
        {"minimum": 1, "exclusiveMinimum": true},
    ])));
    let mut cases = Vec::new();
    for part in &parts {
        cases.extend([unused(OLD, None, part), unused(OLD, Some(DRAFT_07), part)]);
    }
    for dialect in [
        "http://json-schema.org/draft-04/schema#",
        "http://json-schema.org/draft-06/schema#",
        "https://json-schema.org/draft-07/schema",
        "https://json-schema.org/draft/2019-09/schema",
        "https://json-schema.org/draft/2020-12/schema#",
        "http://json-schema.org/schema#",
    ] {
        for part in list(json!([{}, {"items": [{}]}, {"required": []}, {"minContains": "a"}])) {
            cases.extend([OLD, NEW].map(|revision| unused(revision, Some(dialect), &part)));
        }
    }
    cases
}

fn patterns(random: &mut fastrand::Rng) -> Vec<Case> {
    let pieces = r"a z é - . ^ $ | * + ? *? {2} {2,} {,2} {3,2} { } ] [a-z] [z-a] [\w-.] [\w.-] [^] []a]
        [\-\b] [\_] [[:alpha:]] (a) (a|bc) (?:a) ( ) (?=a) (?!a) (?<=a) (?<!a+) (?<=a|bc) (?<n>a)
        (?P<n>a) (?P=n) (?i) (?i:a) (?#a) (?>a) \k<n> \1 \2 \0 \01 \d \b \A \Z \h \- \_ \/ \@ \. \cA
        \x41 \x4 \u0041 \u{41} [\uD83D\uDE00-\uD83D\uDE4F] \p{L} \pL \p{Han} \p{Script=Han}
        \p{Alpha} \p{Alnum} \P{Emoji} \";
    let pieces: Vec<&str> = pieces.split_whitespace().collect();
    let drawn = (0..500).map(|_| {
        (0..random.usize(2..5)).map(|_| *random.choice(&pieces).unwrap()).collect::<String>()
    });
    let sources = pieces.iter().map(|piece| (*piece).to_owned()).chain(drawn);
    sources.map(|source| unused(OLD, None, &json!({"pattern": source}))).collect()
}

/// Values that the clients' validators hold to a schema in different ways.
fn contents(revision: &'static str) -> Vec<Case> {
    let format = |name: &str, values: Value| (json!({"format": name}), values);
    let pairs = [
        (json!({"type": "string"}), json!(["a", 1, null])),
        (json!({"type": "string", "nullable": true}), json!(["a", 1, null])),
        (json!({"prefixItems": [{"type": "string"}]}), json!([["a"], [1]])),
        (json!({"prefixItems": [{}], "items": false}), json!([[], [1], [1, 2]])),
        (json!({"$ref": "#/$defs/b", "minLength": 2}), json!(["a", "ab", 1])),
        (json!({"contentEncoding": "base64"}), json!(["!"])),
        format("date-time", json!(["2026-01-31T10:00:00Z", "2026-01-31 10:00:00+0100", 1])),
        format("date-time", json!(["2026-01-31T10:00:00", "2026-01-31", ""])),
        format("date", json!(["2026-01-31", "2026-13-01", "2026-01-31T10:00:00Z"])),
        format("time", json!(["10:00:00.5Z", "10:00:00"])),
        format("duration", json!(["P1DT2H", "PT1.5S", "1h"])),
        format("uri", json!(["https://a.example/b?c=%20#d", "a:b", "/a", "", "a:b c", "a:é"])),
        format("uri-reference", json!(["/a", "", "a b"])),
        format("email", json!(["a+b@c.example", "a@b", ""])),
        format("hostname", json!(["a-b.example", "a_b"])),
        format("ipv4", json!(["192.0.2.1", "192.0.2"])),
        format("ipv6", json!(["2001:db8::1", "::", "192.0.2.1"])),
        format("uuid", json!(["123e4567-e89b-12d3-a456-426614174000", "1"])),
        format("int32", json!([1, 1.5, 2147483648_u32, "a"])),
        format("int64", json!([2147483648_u32, 1.5])),
        format("unheard-of", json!(["a"])),
    ];
    let mut cases = Vec::new();
    for (part, values) in pairs {
        for value in list(values) {
            let content = Some(json!({"a": value}));
            let case = unused(revision, None, &part).with("/result/structuredContent", content);
            cases.extend([case.clone().with("/result/isError", Some(true.into())), case]);
        }
    }
    for is_error in list(json!([true, "true", 1])) {
        let case = Case::good(revision, "tools/call").with("/result/isError", Some(is_error));
        cases.push(case.with("/result/structuredContent", None));
    }
    cases
}

fn headers(revision: &'static str) -> Vec<Case> {
    let parameters = list(json!([
        {"type": "string", "x-mcp-header": "A"}, {"type": "number", "x-mcp-header": "A"},
        {"type": ["string", "null"], "x-mcp-header": "A"}, {"x-mcp-header": "A"},
        {"type": "string", "x-mcp-header": "A B"}, {"type": "string", "x-mcp-header": 1},
        {"items": {"type": "string", "x-mcp-header": "A"}},
    ]));
    let place = "/result/tools/0/inputSchema/properties/id";
    let case = |parameter| Case::good(revision, "tools/list").with(place, Some(parameter));
    parameters.into_iter().map(case).collect()
}

pub(super) fn all() -> Vec<Case> {
    let random = &mut fastrand::Rng::with_seed(SEED);
    let mut cases = [keywords(), patterns(random)].concat();
    for revision in [OLD, NEW] {
        cases.extend([members(revision, random), contents(revision), headers(revision)].concat());
        cases.extend([64, 65].map(|pages| Case::paged(revision, ListKind::Prompts, pages)));
    }
    cases
}
