//! Edited files, installs at once, killed installs and pruning.

use std::{process::Stdio, thread, time::Duration};

use super::*;

#[test]
fn an_empty_store_is_listed_and_pruned_without_being_made() {
    let folder = Workspace::new();
    let run = |action| {
        Ran::of(folder.command(["store", action]).env("MCPVOUCH_STORE", folder.path("store")))
    };
    run("list").exits(0).says("holds 0 packages");
    run("prune").exits(0).says("Removed 0 packages");
    assert!(!folder.path("store").exists());
}

#[test]
#[ignore = "needs npm"]
fn an_edited_file_is_never_run_and_a_data_file_is_kept() {
    let machine = Machine::new();
    let writes = "(require('fs').appendFileSync(__dirname + '/memory.jsonl', 'x'), 'greet')";
    machine.publish_server(writes, json!({}), &[]);
    machine.lock("npm:server");
    machine.start().exits(0);
    machine.start().exits(0).says("tool greet");
    assert!(fs::read(machine.installed("server/memory.jsonl")).unwrap().len() >= 2);

    let mark = machine.folder.path("ran");
    let edited = format!("require('fs').writeFileSync({}, '')", json!(mark));
    fs::write(machine.installed("server/cli.js"), edited).unwrap();
    machine.start().exits(1).says("server/cli.js").says("not as it was installed");
    assert!(!mark.exists());

    assert_eq!(machine.store("prune")[0]["package"], "npm:server@1.0.0");
    machine.start().exits(0).says("tool greet");
}

#[test]
#[ignore = "needs npm"]
fn several_processes_install_one_lock_at_once() {
    let machine = Machine::new();
    machine.publish_server("'greet'", json!({}), &[]);
    machine.lock("npm:server");
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| machine.start().exits(0).says("tool greet"));
        }
    });
    assert_eq!(machine.folders(), 1);
}

#[test]
#[ignore = "needs npm"]
fn a_killed_install_is_never_used_and_is_swept() {
    let machine = Machine::new();
    // The script holds the install open for as long as `hold` exists.
    let (hold, reached) = (machine.folder.write("hold", ""), machine.folder.path("reached"));
    let script = format!(
        "echo > '{}'; while [ -e '{}' ]; do sleep 0.1; done",
        reached.display(),
        hold.display()
    );
    machine.publish_server("'greet'", json!({"scripts": {"install": script}}), &[]);
    machine.lock("npm:server server server");
    let mut install = machine.example("start lock.json").stdout(Stdio::null()).spawn().unwrap();
    while !reached.exists() {
        assert_eq!(install.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(20));
    }
    assert!(machine.store("prune").is_empty());
    assert_eq!(machine.folders(), 1, "an install under way was pruned");

    install.kill().unwrap();
    install.wait().unwrap();
    assert!(machine.store("list").is_empty());
    [hold, reached.clone()].iter().for_each(|it| fs::remove_file(it).unwrap());
    machine.start().exits(0).says("tool greet");
    assert!(reached.exists(), "the killed install was used");
    assert_eq!(machine.folders(), 1);
}
