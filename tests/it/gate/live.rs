//! `--live` and `--reproduce`.

use super::*;

#[test]
fn live_lists_in_both_eras_and_calls_nothing() {
    let ci = Pipeline::of(TestServer::http(describing("Returns the notes.")));
    ci.attest("run", "");
    let before = ci.server.requests().len();
    ci.verify("run.json --live").exits(0).says("the same catalog");
    for request in &ci.server.requests()[before..] {
        let method = request["body"]["method"].as_str().unwrap_or_default();
        assert!(!["tools/call", "resources/read", "prompts/get"].contains(&method), "{request}");
    }
    ci.verify("run.json --live --skip-era-check").exits(1);

    let mut script = describing("Returns the notes.");
    script["legacyTools"] = describing("Returns the keys.")["tools"].take();
    ci.server.rewrite(script);
    ci.verify("run.json --live").exits(2).says("in the handshake era");
    // A minor change passes `diff`, but it is not the catalog that was signed.
    let mut script = describing("Returns the notes.");
    script["tools"][0]["title"] = "Notes".into();
    ci.server.rewrite(script);
    ci.verify("run.json --live").exits(2);

    let Pipeline { folder, server } = ci;
    let url = server.url().to_owned();
    drop(server);
    let answer =
        folder.run(["verify", "run.json", "--live", "--endpoint", &url, "--output", "json"]);
    let answer = answer.exits(1).json();
    assert_eq!((&answer["believed"], &answer["passed"]), (&json!(true), &json!(false)));
}

#[test]
fn a_statement_or_a_policy_never_chooses_the_server() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    let (started, other) = (ci.server.pids(), TestServer::stdio(json!({})));
    let statement: Value = serde_json::from_str(&ci.folder.read("run.json")).unwrap();
    let line = statement["subject"][0]["name"].as_str().unwrap();
    let target = json!({"version": 1, "target": {"transport": "stdio", "endpoint": line}});
    ci.folder.write("p.json", target.to_string());
    let as_text = ["verify", "run.json", "--transport", "stdio", "--endpoint", line];
    ci.folder.run(as_text).exits(0);
    for flag in ["--live", "--reproduce"] {
        ci.run(&format!("verify run.json {flag} --policy p.json"))
            .exits(1)
            .says("this command line");
        ci.folder.run([&as_text[..], &[flag]].concat()).exits(1);
        ci.folder
            .run(other.args(&["verify", "run.json", flag]))
            .exits(2)
            .says("nothing was contacted");
    }
    assert_eq!((ci.server.pids(), other.pids()), (started, vec![]));
}

#[test]
fn reproduce_runs_the_recorded_plan_and_refuses_a_worse_result() {
    let ci = Pipeline::of(TestServer::http(json!({})));
    ci.attest("run", "--arg echo.text=recorded --skip-phases performance");
    let calls = ci.server.calls("echo").len();
    ci.verify("run.json --reproduce --allow-partial --strict").exits(0);
    let again = &ci.server.calls("echo")[calls..];
    assert!(again.len() == calls && again[0]["arguments"]["text"] == "recorded", "{again:?}");
    ci.server.rewrite(failing_origin());
    ci.verify("run.json --reproduce --allow-partial").exits(2).says("protocol.origin: pass → fail");
}

#[test]
fn a_statement_grants_no_permission() {
    let mut wipe = tool("wipe");
    wipe["annotations"] = json!({"destructiveHint": true});
    let ci = Pipeline::of(TestServer::stdio(json!({"tools": [wipe, tool("clock")]})));
    ci.attest("safe", "");
    ci.attest("bold", "--allow-destructive --stdio-set REGION=north");
    let calls = ci.server.calls("wipe").len();
    ci.verify("bold.json --reproduce").exits(1).says("add --allow-destructive");
    ci.verify("safe.json --reproduce --allow-destructive").exits(1).says("leave out");
    ci.verify("bold.json --live").exits(0);
    assert_eq!(ci.server.calls("wipe").len(), calls);
    ci.verify("bold.json --reproduce --allow-destructive").exits(0).says("variable \"REGION\"");
    assert!(ci.server.calls("wipe").len() > calls);
}

#[test]
fn a_run_that_sent_no_credentials_sends_none_and_one_that_did_needs_them_again() {
    let ci = Pipeline::of(TestServer::http(json!({})));
    ci.attest("open", "");
    for flags in ["--live", "--reproduce", "--reproduce --token sesame-1234"] {
        let line = format!("verify open.json --endpoint {} {flags}", ci.server.url());
        let mut verify = ci.folder.command(line.split_whitespace());
        Ran::of(verify.env("MCPVOUCH_TOKEN", "sesame-1234")).exits(0);
    }
    assert!(!json!(ci.server.requests()).to_string().contains("sesame"));

    ci.server.rewrite(json!({"bearer": "sesame-1234"}));
    let check = ci.server.args(&["check", "--output", "attestation", "--token-env", "CI_TOKEN"]);
    let statement = Ran::of(ci.folder.command(check).env("CI_TOKEN", "sesame-1234")).stdout;
    ci.folder.write("closed.json", statement);
    let mut verify = ci.folder.command(["verify", "closed.json", "--live", "--endpoint"]);
    Ran::of(verify.arg(ci.server.url()).env("CI_TOKEN", "sesame-1234")).exits(1);
    Ran::of(verify.args(["--token-env", "CI_TOKEN"])).exits(0);
}

#[test]
#[ignore = "needs server-everything"]
fn server_everything_meets_the_production_policy_live_and_reproduced() {
    let program = "servers/node_modules/@modelcontextprotocol/server-everything/dist/index.js";
    let server = ["node/bin/node", program].map(crate::support::installed);
    let folder = Workspace::new();
    let run = |line: &str| {
        Ran::of(folder.command(line.split_whitespace()).arg("--").args(&server)).exits(0)
    };
    // Timing could add a warning to either run on a busy machine.
    let quick = "--skip-phases performance --deny trigger-long-running-operation";
    folder.write("run.json", run(&format!("check --output attestation {quick}")).stdout);
    folder.run(["policy", "init"]).exits(0);
    KEYS.iter().for_each(|(name, pem)| _ = folder.write(name, pem));
    folder.run(["sign", "run.json", "--key", "ci.key", "--bundle", "run.sigstore.json"]).exits(0);
    run(
        "verify run.sigstore.json --key ci.pub --policy policy.toml --allow-partial --live --reproduce",
    );
}

#[test]
fn live_needs_the_attested_lists_whole_and_no_others() {
    let ci = Pipeline::of(TestServer::http(json!({})));
    ci.attest("run", "");
    // No prompt is attested, and a list that cannot be read has none either.
    ci.server.rewrite(json!({"behaviour": {"prompts/list": {"status": 500}}}));
    ci.verify("run.json --live").exits(2).says("could not be read");

    let endless = json!({"result": {"resources": [], "nextCursor": "again"}});
    ci.server.rewrite(json!({"behaviour": {"resources/list": endless}}));
    ci.verify("run.json --live").exits(0);
}

#[test]
fn live_excuses_only_a_list_that_the_server_did_not_have_when_it_was_attested() {
    let no_method = json!({"error": {"code": -32601, "message": "No such method"}});
    for (failure, found, code) in
        [(no_method, "was removed", 0), (json!({"status": 500}), "could not be read", 2)]
    {
        let ci = Pipeline::of(TestServer::http(json!({"prompts": [{"name": "greet"}]})));
        ci.attest("whole", "");
        ci.server.rewrite(json!({"behaviour": {"prompts/list": failure}}));
        ci.attest("broken", "");
        ci.verify("whole.json --live").exits(2).says(found);
        ci.verify("broken.json --live").exits(code);
    }
}

#[test]
fn a_server_that_is_not_contacted_needs_no_credentials() {
    let (ci, other) = (Pipeline::of(TestServer::http(json!({}))), TestServer::http(json!({})));
    ci.attest("run", "");
    let line = format!("verify run.json --live --endpoint {} --token-env UNSET", other.url());
    ci.run(&line).exits(2).says("nothing was contacted");
}

#[test]
fn a_gates_missing_file_does_not_undo_belief() {
    let ci = Pipeline::of(TestServer::stdio(json!({})));
    ci.attest("run", "");
    for flag in ["--sbom", "--against"] {
        let answer = ci.verify(&format!("run.json {flag} missing.json --output json"));
        assert_eq!(answer.exits(1).json()["believed"], true);
    }
}
