use super::*;

const CHECK: &str = "doctor --check --samples 1";

#[test]
fn a_server_that_is_not_guarded_is_checked_with_its_own_credentials() {
    let (laptop, local) = (Laptop::new(), TestServer::stdio(describing("Returns the notes.")));
    let remote = TestServer::http(json!({"bearer": "planted-token"}));
    let headers = json!({"Authorization": "Bearer ${env:TOKEN}"});
    let off = json!({"command": "no-such-program", "disabled": true});
    laptop.configure(
        CURSOR,
        json!({"a": entry_of(&local), "b": {"url": remote.url(), "headers": headers}, "c": off}),
    );
    laptop.run("doctor").exits(0);
    assert!(local.pids().is_empty() && remote.requests().is_empty());
    assert_eq!(column(&laptop.rows(CHECK, 1), "status"), "ok unchecked disabled");
    assert!(remote.requests().is_empty());
    let check = || Ran::of(laptop.command(CHECK).env("TOKEN", "planted-token"));
    check().exits(0).says("2 ok, 0 guarded");
    local.rewrite(describing(POISON));
    check().exits(2).says("cursor/a: it fails catalog.text");
    laptop.configure(CURSOR, json!({"c": {"command": "no-such-program"}}));
    assert_eq!(column(&laptop.rows(CHECK, 1), "status"), "no_answer");
    laptop.run("doctor --check --token planted").exits(1).says("its own entry");
}

#[test]
fn a_guarded_server_is_held_to_its_approval() {
    let (laptop, local) = (Laptop::new(), TestServer::stdio(describing("Returns the notes.")));
    let remote = TestServer::http(json!({"bearer": "planted-token"}));
    laptop.approve("local", &local, "");
    laptop.approve("remote", &remote, "--token planted-token");
    let (mut entry, headers) = (entry_of(&local), json!({"Authorization": "Bearer planted-token"}));
    entry["env"] = json!({"API_KEY": "planted"});
    laptop.configure(CURSOR, json!({"a": entry, "b": {"url": remote.url(), "headers": headers}}));
    laptop.run(WRAP).exits(0);
    laptop.run(CHECK).exits(0).says("2 ok, 2 guarded").says("catalog only").says("never");

    local.rewrite(json!({"tools": [tool("clock")]}));
    laptop.run(CHECK).exits(0).says("does not list the approved tool notes");
    local.rewrite(describing("Returns the keys."));
    laptop.run(CHECK).exits(2).says("no longer matches its approval: tool notes");

    // As an editor does, the guard passes over a variable that is not set.
    local.rewrite(describing("Returns the notes."));
    laptop.edit(|servers| _ = servers["a"]["env"].as_object_mut().unwrap().remove("API_KEY"));
    laptop.run(CHECK).exits(0);
    laptop.tools_through("a").exits(0);

    let started = local.pids();
    fs::create_dir(laptop.home.path("logs")).unwrap();
    laptop.run(&format!("{WRAP} --audit-log ../logs/a.ndjson")).exits(0);
    fs::remove_dir_all(laptop.home.path("logs")).unwrap();
    laptop.run(CHECK).exits(2).says("cannot write to");
    laptop.run(WRAP).exits(0);
    laptop.home.write("approvals/local.json", laptop.home.read("approvals/remote.json"));
    laptop.home.write("approvals/remote.json", "{}");
    assert_eq!(column(&laptop.rows(CHECK, 2), "status"), "refused refused");
    assert_eq!(local.pids(), started);
}

#[test]
fn a_users_own_entry_runs_nothing_of_the_project_unasked() {
    let laptop = Laptop::new();
    laptop.home.write("work/start.sh", "echo > \"$HOME/ran\"");
    let by_bundle = ["run", "b.json", "--key", "b.pub"];
    laptop.configure(
        CURSOR,
        json!({
            "a": {"command": "sh", "args": ["${workspaceFolder}/start.sh"]},
            "b": {"command": "sh", "args": ["start.sh"], "cwd": "."},
            "c": {"command": crate::support::BINARY, "args": by_bundle},
            "d": {"command": "sh", "args": ["start.sh"]},
        }),
    );
    assert_eq!(column(&laptop.rows(CHECK, 1), "status"), "unchecked unchecked unchecked no_answer");
    assert!(!laptop.home.path("ran").exists());
    laptop.run(&format!("{CHECK} --project")).exits(2).says("b.pub");
    assert!(laptop.home.path("ran").exists());
}

#[test]
fn nothing_that_a_projects_own_file_names_is_started_or_contacted_unasked() {
    let (laptop, local, remote) =
        (Laptop::new(), TestServer::stdio(json!({})), TestServer::http(json!({})));
    laptop.approve("local", &local, "");
    laptop.configure("work/.mcp.json", json!({"a": entry_of(&local), "b": {"url": remote.url()}}));
    let started = local.pids();
    laptop.run(CHECK).exits(1).says("--project");
    laptop.run(WRAP).exits(0);
    assert_eq!(column(&laptop.rows(CHECK, 1), "status"), "unchecked unchecked");
    assert!(local.pids() == started && remote.requests().is_empty());
    laptop.run(&format!("{CHECK} --project")).exits(0).says("2 ok, 1 guarded");
}
