//! `fleet --approve-reviewed`, and approvals that are signed and kept.

use std::fs;

use serde_json::{Value, json};

use super::{at, described};
use crate::{
    gate::with_keys,
    support::{Ran, Workspace, project},
    test_server::TestServer,
};

const KEY: &str = "--key ci.key";

/// One server under the profiles `a` and `b`. Only `a` is run unless another is named.
struct Fleet(Workspace, TestServer);

impl Fleet {
    /// Which has approved "Finds a bird." on first use.
    fn started(flags: &str) -> Self {
        let fleet = Self(with_keys(), TestServer::http(described("Finds a bird.")));
        let profiles = json!({"a": at(&fleet.1), "b": at(&fleet.1)});
        fleet.0.write("c.json", json!({"profiles": profiles}).to_string());
        fleet.run(flags).exits(0).says("now the approved one");
        fleet
    }

    fn run(&self, flags: &str) -> Ran {
        let profile = if flags.contains("--profile") { "" } else { "--profile a" };
        let line = format!("fleet --config c.json --state s --samples 1 --rps 0 {profile} {flags}");
        self.0.run(line.split_whitespace())
    }

    fn serve(&self, animal: &str) {
        self.1.rewrite(described(&format!("Finds a {animal}.")));
    }

    fn read(&self, file: &str) -> String {
        self.0.read(&format!("s/servers/a/{file}"))
    }

    fn copy(&self, from: &str, to: &str) {
        self.0.write(&format!("s/servers/a/{to}"), self.read(from));
    }

    fn remove(&self, file: &str) {
        let path = self.0.path(&format!("s/servers/a/{file}"));
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }
}

fn hinted_flags(ran: &Ran) -> String {
    ran.stdout.lines().find(|line| line.contains("--approve-reviewed=")).unwrap().to_owned()
}

#[test]
fn the_hint_approves_the_very_run_that_was_reviewed() {
    let fleet = Fleet::started("");
    fleet.serve("fish");
    let hint = hinted_flags(&fleet.run("").exits(2).says("[-bird-]{+fish+}"));
    // A scheduled run that sees the same does not void the review.
    assert_eq!(hinted_flags(&fleet.run("").exits(2)), hint);
    let (first, reviewed) = (fleet.read("approved.json"), fleet.read("attestation.json"));
    fleet.run(&hint).exits(0).says("a · Approved: 1 rewording").says("[-bird-]{+fish+}");
    assert_eq!(fleet.read("approved.json"), reviewed);
    assert_eq!([1, 2].map(|n| fleet.read(&format!("approvals/000{n}.json"))), [first, reviewed]);
    fleet.run("").exits(0);
}

#[test]
fn a_change_after_the_review_is_shown_and_not_approved() {
    let fleet = Fleet::started("");
    fleet.serve("fish");
    fleet.run("").exits(2);
    fleet.serve("key");
    let ran = fleet.run("--approve-reviewed").exits(2);
    ran.says("[-bird-]{+fish+}").says("Changed since the review").says("[-fish-]{+key+}");
    let hint = hinted_flags(&fleet.run("--approve-reviewed").exits(2).says("by its ID"));
    assert!(!fleet.read("approved.json").contains("Finds a key"));

    let mut titled = described("Finds a key.");
    titled["tools"][0]["title"] = "Lookup".into();
    fleet.1.rewrite(titled);
    let row = fleet.run(&format!("{hint} --output json")).exits(2).json()["servers"][0].take();
    assert_eq!(row["approved_changes"]["catalog"][0]["new"], "Finds a key.");
    assert_eq!(row["drift"]["catalog"][0]["severity"], "minor");
    assert_eq!((&row["approved_reviewed"], &row["newly_approved"]), (&json!(true), &Value::Null));
    fleet.run("").exits(0).says("a · Changed: 1 new text");
}

#[test]
fn a_run_that_came_between_the_review_and_the_approval_is_not_approved() {
    let fleet = Fleet::started("");
    let approved = fleet.read("approved.json");
    fleet.serve("fish");
    let hint = hinted_flags(&fleet.run("").exits(2));
    fleet.serve("key");
    fleet.run("").exits(2);
    fleet.run(&hint).exits(2).says("has replaced the reviewed one").says("[-bird-]{+key+}");
    assert_eq!(fleet.read("approved.json"), approved);
}

#[test]
fn nothing_is_approved_as_reviewed_without_a_whole_last_run() {
    let fleet = Fleet::started("");
    let approved = fleet.read("approved.json");
    fleet.run("--approve-reviewed --profile b").exits(1).says("no earlier run");
    assert!(!fleet.0.path("s/servers/b/approved.json").exists());
    fleet.run("--phases net").exits(1);
    fleet.run("--approve-reviewed").exits(1).says("listed no catalog");
    fleet.1.rewrite(json!({"behaviour": {"tools/list": {"status": 503}}}));
    fleet.run("");
    fleet.serve("bird");
    fleet.run("--approve-reviewed").exits(1).says("not approved");
    assert_eq!(fleet.read("approved.json"), approved);
    fleet.run("--approve-reviewed=12").exits(1).says("32 hex digits");
    fleet.run("--approve-reviewed --approve").exits(1);
}

#[test]
fn approve_takes_a_new_run_and_shows_what_that_accepts() {
    let fleet = Fleet::started("");
    fleet.serve("fish");
    fleet.run("--approve").exits(0).says("Approved: 1 rewording").says("[-bird-]{+fish+}");
    fleet.run("--approve --profile b").exits(0).says("tool lookup").says("│ Finds a fish.");
}

#[test]
fn a_signed_approval_verifies_alone_and_a_swapped_one_is_not_trusted() {
    let fleet = Fleet::started(KEY);
    let verify = "verify-artifact s/servers/a/approved.json --key ci.pub \
                  --bundle s/servers/a/approvals/0001.sigstore.json";
    fleet.0.run(verify.split_whitespace()).exits(0);
    assert_eq!(
        fleet.run(&format!("{KEY} --output json")).exits(0).json()["servers"][0]["detail"],
        ""
    );
    fleet.run("").exits(0).says("no key was given");
    fleet.run("--key other.key").exits(1).says("does not verify");

    fleet.serve("key");
    fleet.run(KEY).exits(2);
    fleet.copy("attestation.json", "approved.json");
    fleet.run(KEY).exits(2).says("is not the signed approval").says("[-bird-]{+key+}");
    // The key signed this bundle too, but as a run and not as an approval.
    fleet.copy("attestation.json", "approvals/0002.json");
    fleet.copy("attestation.sigstore.json", "approvals/0002.sigstore.json");
    fleet.run(KEY).exits(2).says("this key did not sign");
    fleet.run("--approve").exits(0);
    fleet.run(KEY).exits(2).says("this key did not sign");
    fleet.remove("approvals/0001.json");
    // With nothing to compare with, all of it is shown.
    fleet.run(KEY).exits(1).says("does not verify").says("│ Finds a key.");
    fleet.run(&format!("{KEY} --approve-reviewed")).exits(0).says("│ Finds a key.");
    fleet.run(KEY).exits(0);
}

#[test]
fn an_approval_holds_only_for_its_profile_and_its_place() {
    let fleet = Fleet::started(KEY);
    fleet.serve("key");
    fleet.run(&format!("{KEY} --profile b")).exits(0);
    let place = |from: &str, to: &str| {
        fleet.copy(&format!("{from}.json"), "approved.json");
        for end in ["json", "sigstore.json"] {
            fleet.copy(&format!("{from}.{end}"), &format!("{to}.{end}"));
        }
    };
    fleet.run(&format!("{KEY} --approve")).exits(0);
    fleet.serve("bird");
    place("approvals/0001", "approvals/0003");
    fleet.run(KEY).exits(2).says("this key did not sign");
    fleet.remove("approvals");
    fleet.serve("key");
    place("../b/approvals/0001", "approvals/0001");
    fleet.run(KEY).exits(1).says("does not verify");
}

#[test]
fn a_deleted_or_older_copy_gives_way_to_the_signed_approval() {
    let fleet = Fleet::started(KEY);
    fleet.serve("fish");
    fleet.run(&format!("{KEY} --approve")).exits(0);
    fleet.copy("approvals/0001.json", "approved.json");
    fleet.run(KEY).exits(0).says("restored");
    assert_eq!(fleet.read("approved.json"), fleet.read("approvals/0002.json"));
    fleet.serve("key");
    fleet.remove("approved.json");
    fleet.run(KEY).exits(2).says("restored").says("[-fish-]{+key+}");
}

#[test]
fn an_unsigned_approval_is_never_signed_unasked_and_can_be_refused() {
    let fleet = Fleet::started("");
    let required = format!("{KEY} --require-signature");
    fleet.remove("approvals");
    let released = fleet.read("approved.json");
    fleet.run(KEY).exits(0).says("its approval is not signed").says("--approve-reviewed=");
    fleet.run(&required).exits(1).says("no signed approval");
    fleet.run(&format!("{required} --profile b")).exits(1).says("--approve-reviewed=");
    assert!(!fleet.0.path("s/servers/b/approved.json").exists());
    fleet.run(&format!("{required} --approve-reviewed")).exits(0);
    fleet.run(&required).exits(0);
    assert_eq!(fleet.read("approvals/0001.json"), released);
    fleet.run("--require-signature").exits(1).says("needs --key");
}

#[test]
fn a_planted_approval_is_not_signed_without_showing_all_that_it_holds() {
    let fleet = Fleet::started(KEY);
    fleet.serve("key");
    fleet.run(KEY).exits(2);
    fleet.remove("approvals");
    fleet.copy("attestation.json", "approved.json");
    fleet.run(KEY).exits(0).says("│ Finds a key.").says("server_info, name");
    fleet.run(&format!("{KEY} --approve-reviewed")).exits(0).says("│ Finds a key.");
}

#[test]
fn an_approval_records_the_policy_that_its_run_met() {
    let fleet = Fleet::started(KEY);
    fleet.0.write("team.toml", "version = 1\nmax_fail = 0\n");
    fleet.run(&format!("{KEY} --policy team.toml --approve")).exits(0);
    fleet.0.run(["show", "s/servers/a/approved.json"]).exits(0).says("team.toml").says("max_fail");
}

#[test]
fn a_last_run_that_the_key_did_not_sign_is_not_approved() {
    let fleet = Fleet::started(KEY);
    fleet.serve("key");
    let approve = format!("{KEY} --approve-reviewed");
    for keeps_bundle in [true, false] {
        fleet.run("--profile b");
        fleet.copy("../b/attestation.json", "attestation.json");
        if !keeps_bundle {
            fleet.remove("attestation.sigstore.json");
        }
        fleet.run(&approve).exits(2).says("the last run is not signed by this key");
    }
    assert!(fleet.read("approved.json").contains("bird"));
}

#[test]
fn a_signed_approval_of_version_1_is_trusted() {
    let fleet = Fleet::started("");
    let stored = |name: &str| fs::read(project("testdata/formats").join(name)).unwrap();
    fleet.0.write("old.key", stored("throwaway-key-1.pem"));
    for (from, to) in [
        ("statement-1.json", "approved.json"),
        ("statement-1.json", "approvals/0001.json"),
        ("fleet-approval-1.sigstore.json", "approvals/0001.sigstore.json"),
    ] {
        fleet.0.write(&format!("s/servers/a/{to}"), stored(from));
    }
    let row = &fleet.run("--key old.key --require-signature --output json").json()["servers"][0];
    assert_eq!((&row["approval_doubted"], &row["drifted"]), (&Value::Null, &json!(true)), "{row}");
}
