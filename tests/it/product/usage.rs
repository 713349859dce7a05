//! Slips on the command line.

use crate::support::{Workspace, project};

#[test]
fn every_way_to_ask_for_help_lists_the_commands_by_job() {
    for (words, code) in [(&["--help"][..], 0), (&["-h"], 0), (&["help"], 0), (&[], 1)] {
        let help = Workspace::new().run(words).exits(code);
        help.says("\nGuard an editor:\n  run  ").says("\nSet up:\n").says("--log-level");
    }
}

#[test]
fn a_dash_never_becomes_a_file() {
    let workspace = Workspace::new();
    workspace.run(["keygen", "--out", "-"]).exits(1).says("give --out a prefix");
    workspace.run(["config", "init", "-"]).exits(0).says("[defaults]");
    let locked = project("testdata/lockfiles/cargo4");
    let bom = workspace.run(["sbom", locked.to_str().unwrap(), "--out", "-"]).exits(0).json();
    assert_eq!(bom["bomFormat"], "CycloneDX");
    workspace.run(["check", "--report-dir", "-", "--", "true"]).exits(1).says("give it a name");
    assert_eq!(workspace.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_second_file_is_named_and_half_of_a_credential_is_not() {
    let run = |line: &str| Workspace::new().run(line.split(' ')).exits(1);
    for line in ["verify a.json b.json --key ci.pub", "verify --key ci.pub a.json b.json"] {
        run(line).says("unexpected argument 'b.json'").says("--against");
    }
    run("verify-artifact a.tar b.json --key ci.pub").says("'b.json'").says("--bundle");
    run("verify a.json stray --key ci.pub").says("'stray'");
    for line in [
        "check https://mcp.example/mcp --token Bearer planted",
        "verify a.json https://mcp.example/mcp?token=planted&pw=planted",
    ] {
        assert!(!run(line).says("unexpected argument").stderr.contains("planted"), "{line}");
    }
}
