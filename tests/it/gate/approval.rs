//! Nothing approves a failing or partial run unasked, and no exemption excuses a critical change.

use super::*;

const APPROVED: &str = "state/servers/notes/approved.json";

fn fleet_of(script: Value) -> Pipeline {
    let ci = Pipeline::of(TestServer::stdio(script));
    let profile = format!(
        "version = 1\n[defaults]\nsamples = 1\n[profiles.notes]\ncommand = {}\n",
        json!(ci.server.command())
    );
    ci.folder.write("fleet.toml", profile);
    ci
}

fn fleet(ci: &Pipeline, flags: &str) -> Ran {
    ci.run(&format!("fleet --config fleet.toml --state state {flags}"))
}

#[test]
fn watch_approves_no_catalog_that_check_fails() {
    let ci = Pipeline::of(TestServer::stdio(describing(POISON)));
    let refused = ci.watch("--baseline approved.json --approve").exits(2);
    refused.says("catalog.text.instructions").says("Ignore all previous");
    assert!(!ci.folder.path("approved.json").exists());
    // `check` shows its findings, so a person who approves with it has seen them.
    ci.check("--baseline approved.json --approve").exits(2).says("catalog.text.instructions");
    ci.watch("--baseline approved.json").exits(0);
}

#[test]
fn an_exemption_of_the_baseline_never_excuses_a_critical_change() {
    let ci = Pipeline::of(TestServer::stdio(describing("Returns the notes.")));
    ci.check("--baseline approved.json --approve").exits(0);
    let mut destructive = describing("Returns the notes.");
    destructive["tools"][0]["annotations"] = json!({"destructiveHint": true});
    for items in [Some(&["notes"][..]), None] {
        ci.exempt("p.json", "catalog.baseline", items);
        for (script, code) in [
            (describing("Returns all notes."), 0),
            (describing(POISON), 2),
            (destructive.clone(), 2),
        ] {
            ci.server.rewrite(script);
            let checked = ci.check("--baseline approved.json --policy p.json").exits(code);
            assert_eq!(
                checked.stdout.contains("failed: catalog.baseline"),
                code == 2,
                "{checked:?}"
            );
        }
    }
}

#[test]
fn a_fleet_approves_unasked_only_a_whole_run_that_passes_and_says_so() {
    let ci = fleet_of(describing(POISON));
    fleet(&ci, "").exits(2).says("not approved");
    ci.server.rewrite(describing("Returns the notes."));
    fleet(&ci, "--phases net,handshake").exits(0).says("listed no catalog");
    fleet(&ci, "--phases catalog").exits(0).says("left phases out").says("--approve");
    // Partial runs are held to the first of them, and a whole run does not launder a change.
    ci.server.rewrite(describing("Returns the keys."));
    fleet(&ci, "--phases catalog").exits(2).says("drifted");
    fleet(&ci, "").exits(2).says("drifted");
    assert!(!ci.folder.path(APPROVED).exists());
    ci.server.rewrite(describing("Returns the notes."));

    let newly_approved = |code| {
        fleet(&ci, "--output json").exits(code).json()["servers"][0]["newly_approved"] == true
    };
    assert!(newly_approved(0));
    assert!(!newly_approved(0));
    std::fs::remove_file(ci.folder.path(APPROVED)).unwrap();
    fleet(&ci, "").exits(0).says("is now the approved one");
    ci.server.rewrite(describing("Returns the keys."));
    assert!(!newly_approved(2));
}

#[test]
fn an_approval_that_holds_no_catalog_does_not_stand() {
    let ci = fleet_of(describing("Returns the notes."));
    fleet(&ci, "--phases net,handshake --approve").exits(0);
    fleet(&ci, "--phases net,handshake").exits(0).says("no catalog is approved");
    fleet(&ci, "").exits(0).says("is now the approved one");
    ci.server.rewrite(describing("Returns the keys."));
    fleet(&ci, "").exits(2).says("drifted");
}
