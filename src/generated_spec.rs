//! The data files of spec/, which follow from the code. `MCPVOUCH_BLESS=1 cargo test` rewrites them.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::{
    attest::statement::Document,
    base::{json, secrets},
    catalog::Catalog,
    checks::{registry, rubric},
    model::{CheckId, Phase, Report, Severity, Status, Target, evidence::CHECK_INVENTORY},
    policy::schema::PolicyFile,
};

/// Statements are validated against these for good, so blessing leaves them alone.
const RELEASED: &[(&str, &str)] = &[
    ("inventory-1.json", "46f387b716376f15449c2f1b0b8bac4229a2a20f487d3332e87ee850ba265aed"),
    ("inventory-2.json", "b0223b743677eb70754b3fe66647a1e977aa001b3e724fb5c6cd3ae4f693926b"),
    ("rubric-1.json", "afd8a29f19509bb5d2fa9e1e558629bcc6680168288226cef883a013f2b5cc71"),
    ("rubric-2.json", "d4ae983d892714161e52595df040e4a2b95ef765396e8d183111b061ea28735b"),
];

const URLS: &[&str] = &[
    "https://mcp.example/mcp",
    "https://mcp.example/mcp/",
    "https://mcp.example",
    "HTTPS://MCP.Example:443/Mcp#part",
    "http://user:password@127.0.0.1:8080/a/../mcp",
    "https://bücher.example/a b",
    "https://mcp.example/mcp?b=2&api%5Fkey=s&a=%20&max_tokens=5",
    "https://mcp.example/mcp?token=s",
    "https://mcp.example/mcp?code=0123456789abcdef&auth=none",
];

const COMMANDS: &[&[&str]] = &[
    &["npx", "-y", "@scope/server@1.2.3"],
    &["server", "two words", "", "it's", "é"],
    &["server", "--token", "abc", "--verbose"],
    &["server", "--token", "--root", "/"],
    &["server", "--password", "a&b c", "--secret=a;b", "-e", "DB_PASSWORD=a$b"],
    &["server", "Bearer A_KEY=d"],
    &["server", "--no-token", "main.js"],
    &["server", "--api-key=abc", "--key-file=a.pem"],
    &["env", "SERVICE_TOKEN=abc", "server"],
    &["env", "A=1", "DB_PASSWORD=a$b", "server"],
    &["uvx", "mcp-1password==1.0.0"],
    &["server", "--header", "X-Api-Key:a$b", "-H", "Authorization:${AUTH}"],
    &["server", "--db=postgres://user:a$b@db.example/app?sslpassword=c"],
    &["server", "postgres://user:pw@db.example/app"],
    &["server", "https://api.example/?a=1&token=abc&b=2"],
    &["server", "--header", "Authorization: Bearer abcdefgh"],
    &["server", "--config", r#"{"apiKey":"abc"}"#],
    &["server", "glpat-0000000000000000"],
    &["sh", "-c", "server --token abc | tee log"],
    &["sh", "-c", "TOKEN=$(cat token) server"],
];

const NAMES: &[&str] = &[
    "X-Api-Key",
    "apiKey",
    "client_secret",
    "--password",
    "key",
    "sig",
    "monkey",
    "--key-file",
    "max_tokens",
    "token_url",
];

fn target_vectors() -> Value {
    let vector = |given: Value, target: Target| json!({"given": given, "transport": target.transport, "endpoint": target.endpoint, "sha256": target.digest()});
    let urls = URLS.iter().map(|url| vector(json!(url), Target::http(url).unwrap()));
    urls.chain(COMMANDS.iter().map(|words| vector(json!(words), Target::stdio(*words)))).collect()
}

fn catalog_vectors() -> Value {
    let tool = |name: &str, title: &str| json!({"title": title, "name": name});
    let numbers = json!({"name": "n", "inputSchema": {"maximum": 9_007_199_254_740_993_u64, "minimum": 1.0, "multipleOf": 1e-7}});
    let catalogs = [
        (None, vec![], vec![]),
        (
            Some("Use «search».\n"),
            vec![tool("b", ""), tool("a", ""), tool("B", "")],
            vec![tool("p", "")],
        ),
        (Some(""), vec![tool("a", "2"), tool("a", "1"), json!({"name": 7})], vec![]),
        (None, vec![tool("\u{1F600}", ""), tool("\u{FF5E}", "")], vec![]),
        (None, vec![numbers], vec![]),
    ];
    let vector = |(instructions, tools, prompts): (Option<&str>, Vec<Value>, Vec<Value>)| {
        let catalog = Catalog::new(instructions.map(Into::into), tools.clone(), prompts, vec![]);
        let mut members = json!(catalog);
        members.as_object_mut().unwrap().shift_remove("digest");
        let canonical = String::from_utf8(json::canonical(&members)).unwrap();
        assert_eq!(crate::Digest::of(&canonical), catalog.digest());
        members["tools"] = tools.into();
        json!({"given": members, "canonical": canonical, "digest": catalog.digest()})
    };
    catalogs.into_iter().map(vector).collect()
}

fn score_vectors() -> Value {
    use Phase::*;
    use Severity::*;
    use Status::*;
    let runs: &[&[(Phase, Status, Option<Severity>)]] = &[
        &[(Net, Skip, None), (Auth, Info, None)],
        &[(Net, Pass, None)],
        &[(Net, Fail, Some(Critical)), (Net, Warn, Some(Minor)), (Execution, Pass, None)],
        &[
            (Net, Pass, None),
            (Auth, Info, None),
            (Protocol, Fail, Some(Major)),
            (Resilience, Fail, Some(Minor)),
            (Catalog, Warn, Some(Minor)),
        ],
        &[(Discovery, Warn, Some(Minor)), (Auth, Warn, Some(Major))],
    ];
    let id = CheckId::from("any");
    let vector =
        |rubric: &rubric::Rubric, run: &[(Phase, Status, Option<Severity>)], undetermined| {
            let scored = run.iter().map(|&(phase, status, severity)| {
                let undetermined = undetermined && status == Skip;
                let mut given = json!({"phase": phase, "status": status, "severity": severity});
                if undetermined {
                    given["undetermined"] = true.into();
                }
                (rubric::Scored { id: &id, phase, status, severity, undetermined }, given)
            });
            let (scored, given): (Vec<_>, Vec<_>) = scored.unzip();
            let score = rubric.score(&scored).as_ref().map(crate::attest::AttestedScore::new);
            json!({"rubric": rubric.version, "verdicts": given, "score": score})
        };
    let told = runs.iter().map(|run| vector(rubric::ALL[0], run, false));
    told.chain([vector(rubric::CURRENT, &[(Net, Pass, None), (Auth, Skip, None)], true)]).collect()
}

fn files() -> Vec<(String, Value)> {
    let checks = registry::all().iter().map(|check| {
        json!({"id": check.id, "phase": check.phase, "advisory": check.is_advisory(), "title": check.title, "rule": check.rule, "source": check.source})
    });
    let names =
        NAMES.iter().map(|name| json!({"name": name, "secret": secrets::is_secret_name(name)}));
    let vectors = json!({
        "version": 1,
        "secretNames": names.collect::<Value>(),
        "targets": target_vectors(),
        "catalogs": catalog_vectors(),
        "scores": score_vectors(),
    });
    let mut files = vec![
        ("statement.schema.json".to_owned(), json!(schemars::schema_for!(Document))),
        ("report.schema.json".to_owned(), json!(schemars::schema_for!(Report))),
        ("policy.schema.json".to_owned(), json!(schemars::schema_for!(PolicyFile))),
        ("vectors.json".to_owned(), vectors),
        (
            format!("inventory-{CHECK_INVENTORY}.json"),
            json!({"version": CHECK_INVENTORY, "checks": checks.collect::<Value>()}),
        ),
    ];
    let rubrics = rubric::ALL.iter();
    files.extend(rubrics.map(|rubric| (format!("rubric-{}.json", rubric.version), json!(rubric))));
    files
}

#[test]
fn spec_is_fresh() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("spec");
    let blessing = std::env::var_os("MCPVOUCH_BLESS").is_some_and(|value| value == "1");
    for (name, document) in files() {
        let (path, due) = (folder.join(&name), json::pretty(&document));
        if blessing && !RELEASED.iter().any(|(frozen, _)| *frozen == name) {
            fs::write(&path, &due).unwrap();
        }
        let found = fs::read_to_string(&path).unwrap_or_default();
        assert!(
            found.lines().eq(due.lines()),
            "spec/{name} is stale; run `MCPVOUCH_BLESS=1 cargo test --lib generated_spec`, after raising its version if it is released"
        );
    }
}

#[test]
fn a_released_inventory_or_rubric_never_changes() {
    for (name, digest) in RELEASED {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("spec").join(name);
        let text = fs::read_to_string(file).unwrap().replace('\r', "");
        assert_eq!(crate::Digest::of(text).to_string(), *digest, "spec/{name} was edited");
    }
}
