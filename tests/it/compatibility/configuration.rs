//! The settings that the release accepted, and how it merged them with flags.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{
    GOOD_SERVER, command,
    command_line::{CommandLine, Flag},
    run, with_stored_files,
};
use crate::{
    support::{Ran, Workspace},
    test_server::TestServer,
};

/// A copy of the stored files, whose `c.json` has these defaults and profiles.
fn configured(defaults: Value, profiles: Value) -> Workspace {
    let workspace = with_stored_files();
    workspace.write("c.json", json!({"defaults": defaults, "profiles": profiles}).to_string());
    workspace
}

/// Runs a line with `c.json`, and with the variables that the tests' settings name.
fn run_configured(workspace: &Workspace, line: &str) -> Ran {
    let variables = [("A_TOKEN", "token-in-variable"), ("A_SECRET", "secret-in-variable")];
    Ran::of(command(workspace, &format!("--config c.json {line}")).envs(variables))
}

fn over_stdio(settings: Value) -> Value {
    json!({"command": GOOD_SERVER.split(' ').collect::<Vec<_>>(), "settings": settings})
}

fn over_http(server: &TestServer, settings: Value) -> Value {
    json!({"endpoint": server.url(), "settings": settings})
}

/// The same settings, typed as flags.
fn as_flags(settings: &Value) -> String {
    let flag = |(key, value): (&String, &Value)| match value {
        Value::Bool(_) => format!("--{key} "),
        Value::Array(items) => {
            items.iter().map(|item| format!("--{key} {} ", item.as_str().unwrap())).collect()
        }
        Value::String(text) => format!("--{key} {text} "),
        number => format!("--{key} {number} "),
    };
    settings.as_object().unwrap().iter().map(flag).collect()
}

/// The plan of a check of this profile.
#[track_caller]
fn plan(defaults: &Value, profile: Value, flags: &str) -> Value {
    let workspace = configured(defaults.clone(), json!({"a": profile}));
    run_configured(&workspace, &format!("check --profile a --output json {flags}")).json()["plan"]
        .take()
}

fn authorizations(server: &TestServer) -> Vec<Value> {
    let requests = server.requests();
    assert!(!requests.is_empty());
    let mut sent: Vec<Value> =
        requests.into_iter().map(|mut it| it["headers"]["authorization"].take()).collect();
    sent.dedup();
    sent
}

/// The ways to write a typical value in a file.
fn typical_values(flag: &Flag) -> Vec<Value> {
    let Some(text) = flag.values.first() else { return vec![true.into(), false.into()] };
    let mut values = vec![json!(text)];
    values.extend(text.parse::<u64>().map(Value::from));
    values.extend(flag.repeats.then(|| [json!([text, text]), json!([])]).into_iter().flatten());
    values
}

#[test]
fn every_key_is_accepted_in_every_spelling() {
    let released = CommandLine::released();
    // Where commands share a flag, the setting is that of `check`.
    let readers = ["fleet", "watch", "logout", "login", "call", "tools", "connect", "check"];
    let flags = readers.iter().flat_map(|name| &released.commands[*name].flags);
    let mut keys: BTreeMap<&str, &Flag> =
        flags.chain(&released.global).map(|(name, flag)| (&name[2..], flag)).collect();
    let workspace = Workspace::new();
    for key in ["config", "profile", "stdio", "all", "json", "approve"] {
        let flag = keys.remove(key).unwrap();
        workspace.write("c.json", json!({"defaults": {key: typical_values(flag)[0]}}).to_string());
        run(&workspace, "config validate c.json").exits(1);
    }
    for (key, flag) in keys {
        let values = typical_values(flag);
        let mut profiles = Map::new();
        for spelling in [key.to_owned(), key.replace('-', "_"), key.to_uppercase()] {
            for value in &values {
                profiles
                    .insert(format!("p{}", profiles.len()), over_stdio(json!({&spelling: value})));
            }
        }
        let file = json!({"defaults": {key: values[0]}, "profiles": profiles});
        workspace.write("c.json", file.to_string());
        let ran = run(&workspace, "config validate c.json");
        assert_eq!(ran.code, Some(0), "{key}: {}", ran.stderr);
    }
}

#[test]
fn a_setting_gives_the_plan_that_its_flag_does() {
    let settings = json!({
        "phases": "handshake,catalog", "skip-phases": ["catalog"], "protocol-version": "2025-11-25",
        "skip-era-check": true, "rps": 50.5, "timeout": "45s", "startup-timeout": "3m",
        "deadline": "4m", "samples": "2", "concurrency": 3, "max-resources": 4, "max-prompts": "5",
        "only": "echo", "deny": ["a", "b"], "arg": ["echo.text=hi"], "fill-optional": true,
        "seed": 6, "no-invent-args": true, "allow-mutations": true, "allow-destructive": true,
        "allow-load": true, "insecure-allow-http-auth": true, "insecure-allow-private-hosts": true,
        "allow-resource-mismatch": true, "stdio-env": "A_TOKEN", "stdio-set": ["MODE=test"],
        "watch-egress": true, "allow-egress": ["api.example"], "fault-upstream": true,
    });
    let typed = plan(&json!({}), over_stdio(json!({})), &as_flags(&settings));
    assert_eq!(typed["tools"]["deny"], json!(["a", "b"]));
    assert_eq!(plan(&settings, over_stdio(json!({})), ""), typed);
    assert_eq!(plan(&json!({}), over_stdio(settings), ""), typed);
}

#[test]
fn a_stronger_list_replaces_a_weaker_one() {
    let defaults = json!({"phases": "handshake", "deny": ["default"]});
    for (settings, flags, expected) in [
        (json!({}), "", json!(["default"])),
        (json!({"deny": "profile"}), "", json!(["profile"])),
        (json!({"deny": []}), "", json!([])),
        (json!({"deny": "profile"}), "--deny flag", json!(["flag"])),
    ] {
        assert_eq!(plan(&defaults, over_stdio(settings), flags)["tools"]["deny"], expected);
    }
}

#[test]
fn a_stronger_way_to_sign_in_displaces_a_weaker_one() {
    let server = TestServer::http(json!({}));
    let ways = [
        json!({"token": "token-in-file"}),
        json!({"token-env": "A_TOKEN"}),
        json!({"basic": "user:password"}),
        json!({"client-id": "ci", "client-secret": "secret-in-file"}),
        json!({"client-id": "ci", "client-secret-env": "A_SECRET"}),
    ];
    let credentials = |defaults: &Value, settings: &Value, flags: &str| {
        let flags = format!("--phases net {flags}");
        plan(defaults, over_http(&server, settings.clone()), &flags)["credentials"].take()
    };
    let none = json!({});
    let alone = ways.each_ref().map(|way| credentials(&none, &none, &as_flags(way)));
    for (stronger, expected) in ways.iter().zip(&alone) {
        assert_eq!(alone.iter().filter(|it| *it == expected).count(), 1, "{expected}");
        for weaker in ways.iter().filter(|it| *it != stronger) {
            let case = format!("{stronger} over {weaker}");
            assert_eq!(credentials(&none, weaker, &as_flags(stronger)), *expected, "flags {case}");
            assert_eq!(credentials(weaker, stronger, ""), *expected, "profile {case}");
        }
    }
}

#[test]
fn a_displaced_setting_displaces_no_default() {
    let server = TestServer::http(json!({}));
    let defaults = json!({"client-secret-env": "A_SECRET"});
    let profile = over_http(&server, json!({"token-env": "A_TOKEN"}));
    let credentials = plan(&defaults, profile, "--phases net --client-id ci")["credentials"].take();
    let given = credentials["given"].as_array().unwrap().iter().map(|it| &it["what"]);
    assert_eq!(given.collect::<Vec<_>>(), ["client id", "client secret"]);
}

#[test]
fn settings_that_are_no_alternatives_add_up() {
    let server = TestServer::http(json!({}));
    let defaults = json!({"client-id": "ci", "header": "X-Team: docs"});
    let profile = over_http(&server, json!({"client-secret-env": "A_SECRET"}));
    let credentials =
        plan(&defaults, profile, "--phases net --param audience=docs")["credentials"].take();
    let given: Vec<_> =
        credentials["given"].as_array().unwrap().iter().map(|it| &it["what"]).collect();
    assert_eq!(given, ["client id", "client secret", "parameter audience", "header X-Team"]);
}

#[test]
fn alternatives_in_one_table_are_refused() {
    let workspace = configured(json!({"token": "a-token", "basic": "user:password"}), json!({}));
    run_configured(&workspace, "config validate").exits(1);
}

#[test]
fn only_a_default_is_left_out_for_the_other_transport() {
    let server = TestServer::http(json!({}));
    let for_http =
        json!({"token-env": "UNSET", "header": "X-Team: docs", "ca-file": "missing.pem"});
    let for_stdio = json!({"stdio-env": "UNSET", "sandbox": true, "watch-egress": true});
    for (settings, profile, target) in [
        (for_http, over_stdio(json!({})), format!("-- {GOOD_SERVER}")),
        (for_stdio, over_http(&server, json!({})), server.url().to_owned()),
    ] {
        let mut mistaken = profile.clone();
        mistaken["settings"] = settings.clone();
        let workspace = configured(settings, json!({"a": profile, "mistaken": mistaken}));
        run_configured(&workspace, &format!("connect {target}")).exits(0);
        run_configured(&workspace, "connect --profile a").exits(0);
        run_configured(&workspace, "fleet --phases handshake --profile a").exits(0);
        run_configured(&workspace, "connect --profile mistaken").exits(1);
    }
}

#[test]
fn a_command_for_many_servers_sends_only_each_profiles_credentials() {
    for line in ["fleet --phases catalog", "tools --all"] {
        let (open, own) = (TestServer::http(json!({})), TestServer::http(json!({})));
        let workspace = configured(
            json!({"token": "token-in-defaults", "header": "X-Team: docs"}),
            json!({
                "open": over_http(&open, json!({})),
                "own": over_http(&own, json!({"token-env": "A_TOKEN"})),
            }),
        );
        run_configured(&workspace, &format!("{line} --token typed-token")).exits(1);
        assert!(open.requests().is_empty() && own.requests().is_empty());

        let mut many = command(&workspace, &format!("{line} --config c.json"));
        many.envs([("A_TOKEN", "own-token"), ("MCPVOUCH_TOKEN", "ambient-token")]);
        Ran::of(&mut many).exits(0).says("[defaults]");
        assert_eq!(authorizations(&open), [Value::Null]);
        assert!(authorizations(&own).contains(&json!("Bearer own-token")));
        for request in [open.requests(), own.requests()].concat() {
            let headers = request["headers"].to_string();
            assert!(
                !["x-team", "token-in-defaults", "ambient"].iter().any(|it| headers.contains(it))
            );
        }
    }
}

#[test]
fn a_default_ca_file_is_no_credential() {
    let server = TestServer::http(json!({"tls": {}}));
    let workspace = configured(
        json!({"ca-file": server.ca_file()}),
        json!({"a": over_http(&server, json!({}))}),
    );
    run_configured(&workspace, "fleet --phases handshake").exits(0);
    run_configured(&workspace, "tools --all").exits(0);
}

#[test]
fn in_a_fleet_a_flag_beats_the_profile_which_beats_the_defaults() {
    let workspace = configured(
        json!({"phases": "handshake", "seed": 2, "samples": 2, "max-prompts": 2, "token": "unused"}),
        json!({"a": over_stdio(json!({"seed": 3, "samples": 3}))}),
    );
    run_configured(&workspace, "fleet --state out --seed 4").exits(0);
    let report: Value = serde_json::from_str(&workspace.read("out/servers/a/report.json")).unwrap();
    let (tools, pacing) = (&report["plan"]["tools"], &report["plan"]["pacing"]);
    assert_eq!([&tools["seed"], &pacing["samples"], &pacing["max_prompts"]], [4, 3, 2]);
}

#[test]
fn a_bad_profile_in_a_fleet_is_only_its_own_error() {
    for bad in [
        json!({"timeout": "soon"}),
        json!({"policy": "missing.toml"}),
        json!({"stdio-env": "UNSET"}),
        json!({"token": "for-a-url"}),
        json!({"allow-partial": true}),
    ] {
        let profiles = json!({"bad": over_stdio(bad.clone()), "good": over_stdio(json!({}))});
        let workspace = configured(json!({"phases": "handshake"}), profiles);
        let summary = run_configured(&workspace, "fleet --output json").exits(1).json();
        let statuses = [&summary["servers"][0]["status"], &summary["servers"][1]["status"]];
        assert_eq!(statuses, ["error", "passed"], "{bad}");
        run_configured(&workspace, "connect --profile good").exits(0);
    }
}

#[test]
fn output_applies_only_where_the_command_has_that_format() {
    let is_json = |ran: Ran| {
        let printed = serde_json::from_str::<Value>(&ran.exits(0).stdout).unwrap_or_default();
        printed["schema_version"].is_number() || printed["runs"].is_array()
    };
    for (format, expected) in [
        // Whether `connect`, `call`, `watch` and `fleet` print JSON.
        ("json", [true, true, false, true]),
        ("ndjson", [false, false, true, false]),
        ("sarif", [true, false, false, false]),
    ] {
        let workspace = configured(
            json!({"output": format, "phases": "handshake"}),
            json!({"a": over_stdio(json!({}))}),
        );
        let lines = [
            "connect --profile a",
            "call a:echo --arg text=hi",
            "watch --profile a --once --baseline baseline.json",
            "fleet",
        ];
        assert_eq!(
            lines.map(|line| is_json(run_configured(&workspace, line))),
            expected,
            "{format}"
        );
    }
}

#[test]
fn call_takes_no_arg_from_the_file() {
    let server = TestServer::http(json!({}));
    let settings = json!({"arg": "echo.text=from-the-file"});
    let workspace = configured(settings.clone(), json!({"a": over_http(&server, settings)}));
    run_configured(&workspace, r#"call a:echo --json {"text":"typed"}"#).exits(0);
    assert_eq!(server.calls("echo")[0]["arguments"], json!({"text": "typed"}));
}

#[test]
fn the_file_may_give_what_a_flag_requires() {
    for (needed, line) in [
        (json!({"baseline": "new.json"}), "check --profile a --phases catalog --approve"),
        (json!({"baseline": "new.json"}), "watch --profile a --once --approve"),
        (json!({"baseline": "baseline.json"}), "watch --profile a --once"),
        (json!({"policy": "p.toml"}), "check --profile a --phases handshake --allow-partial"),
    ] {
        let none = json!({});
        for (defaults, settings, code) in
            [(&none, &none, 1), (&needed, &none, 0), (&none, &needed, 0)]
        {
            let workspace =
                configured(defaults.clone(), json!({"a": over_stdio(settings.clone())}));
            workspace.write("p.toml", "version = 1\nmax_fail = 0\n");
            run_configured(&workspace, line).exits(code);
            assert_eq!(
                workspace.path("new.json").exists(),
                code == 0 && line.ends_with("--approve")
            );
        }
    }
}

#[test]
fn the_file_may_give_a_fleet_its_state() {
    let profiles = json!({"a": over_stdio(json!({"phases": "handshake"}))});
    let without = configured(json!({}), profiles.clone());
    let with = configured(json!({"state": "out"}), profiles);
    for line in ["fleet --approve", "fleet --key throwaway.key", "fleet --summarize"] {
        run_configured(&without, line).exits(1);
        run_configured(&with, line).exits(0);
    }
    assert!(with.path("out/servers/a/attestation.sigstore.json").exists());
}

#[test]
fn a_flag_may_give_what_a_setting_requires() {
    let defaults = json!({"phases": "handshake", "allow-partial": true});
    let workspace = configured(defaults, json!({"a": over_stdio(json!({}))}));
    workspace.write("p.toml", "version = 1\nmax_fail = 0\n");
    run_configured(&workspace, "check --profile a --policy p.toml").exits(0);
}

#[test]
fn the_log_level_of_the_file_yields_to_a_variable_and_a_flag() {
    let workspace = configured(
        json!({"log-level": "error", "log-format": "json"}),
        json!({"quiet": over_stdio(json!({})), "loud": over_stdio(json!({"log-level": "info"}))}),
    );
    let log = |line: &str, variable: Option<&str>| {
        let mut call = command(&workspace, &format!("{line} --arg text=hi --config c.json"));
        Ran::of(call.envs(variable.map(|level| ("MCPVOUCH_LOG_LEVEL", level)))).exits(0).stderr
    };
    assert_eq!(log("call quiet:echo", None), "");
    assert_eq!(log("call loud:echo", Some("error")), "");
    for (line, variable) in [
        ("call loud:echo", None),
        ("call quiet:echo", Some("info")),
        ("call quiet:echo --log-level info", Some("error")),
        ("--log-level info call quiet:echo", None),
    ] {
        assert!(log(line, variable).contains(r#""level":"info""#), "{line}");
    }
}

#[test]
fn paths_start_at_the_file_or_at_home_and_a_flags_at_the_working_folder() {
    let workspace = with_stored_files();
    let image = format!("image@sha256:{}", "0".repeat(64));
    let settings = json!({
        "phases": "catalog", "report-dir": "out", "baseline": "~/baseline.json",
        "artifact": image, "sbom": "../bom.cdx.json",
        "sarif-location": "src/server.js",
    });
    // The profile's command names a file in the working folder.
    workspace.write("team/c.json", json!({"profiles": {"a": over_stdio(settings)}}).to_string());
    let check = "check --config team/c.json --profile a";
    let report = run(&workspace, &format!("{check} --output json")).exits(0).json();
    assert!(workspace.path("team/out/report.json").exists());
    assert_eq!(report["artifacts"][0]["name"], "image");

    workspace.write("servers/good.json", workspace.read("servers/changed.json"));
    let sarif =
        run(&workspace, &format!("{check} --output sarif --report-dir typed")).exits(2).json();
    assert!(workspace.path("typed/report.json").exists());
    let location = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "src/server.js");
}

#[test]
fn a_fleets_paths_start_at_the_file_and_a_key_may_be_a_variable() {
    let workspace = with_stored_files();
    let mut profile = over_stdio(json!({"stdio-dir": "../servers"}));
    profile["command"][3] = "good.json".into();
    for key in ["../throwaway.key", "env://SIGNING_KEY"] {
        let defaults = json!({"phases": "handshake", "state": "out", "key": key});
        let file = json!({"defaults": defaults, "profiles": {"a": profile}});
        workspace.write("team/c.json", file.to_string());
        let mut fleet = command(&workspace, "fleet --config team/c.json");
        Ran::of(fleet.env("SIGNING_KEY", workspace.read("throwaway.key"))).exits(0);
        std::fs::remove_file(workspace.path("team/out/servers/a/attestation.sigstore.json"))
            .unwrap();
    }
}
