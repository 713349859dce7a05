//! Endless files, cut files and a full disk, for every command that reads or writes one.

use std::{fs, process::Command};

use crate::support::{BINARY, Ran, Workspace, project};

const SERVER: &str = "-- mcpvouch demo --serve";

/// Each command, with `FILE` where it reads one, and a whole file of that kind.
const READERS: &[(&str, &str)] = &[
    ("attest FILE", "report-1.json"),
    ("attest report-1.json --sbom FILE", "bom-1.cdx.json"),
    ("sign FILE --key throwaway-key-1.pem", "statement-1.json"),
    ("sign statement-1.json --key FILE", "throwaway-key-1.pem"),
    ("verify FILE", "statement-1.json"),
    ("verify FILE --ignore-signature", "bundle-1.sigstore.json"),
    ("verify statement-1.json --bundle FILE --ignore-signature", "bundle-1.sigstore.json"),
    ("verify bundle-1.sigstore.json --key FILE", "bundle-1.pub"),
    ("verify statement-1.json --policy FILE", "policy-1.json"),
    ("verify statement-1.json --evidence FILE", "evidence-1.json"),
    ("verify statement-1.json --against FILE", "statement-1.json"),
    ("verify statement-1.json --sbom FILE", "bom-1.cdx.json"),
    ("verify-artifact statement-1.json --key bundle-1.pub --bundle FILE", "bundle-1.sigstore.json"),
    ("diff FILE report-1.json", "report-1.json"),
    ("diff bom-1.cdx.json FILE", "bom-1.cdx.json"),
    ("check --catalog FILE", "baseline-1.json"),
    ("check --from-evidence FILE", "evidence-1.json"),
    ("check --baseline FILE -- true", "baseline-1.json"),
    ("check --ca-file FILE https://127.0.0.1:0/", "bundle-1.pub"),
    ("watch --once --baseline FILE -- true", "baseline-1.json"),
    ("overlap FILE report-1.json", "report-1.json"),
    ("badge FILE", "report-1.json"),
    ("explain FILE", "report-1.json"),
    ("serve FILE", "report-1.json"),
    ("policy validate FILE", "policy-1.json"),
    ("config validate FILE", "policy-1.json"),
    ("fleet --config FILE", "policy-1.json"),
    ("sbom FILE", "policy-1.json"),
];

fn with_stored_files() -> Workspace {
    let workspace = Workspace::new();
    for file in fs::read_dir(project("testdata/formats")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), workspace.path(file.file_name().to_str().unwrap())).unwrap();
    }
    std::os::unix::fs::symlink(BINARY, workspace.path("mcpvouch")).unwrap();
    workspace
}

/// Runs a line of shell under a 1 GiB cap on memory.
fn capped(workspace: &Workspace, line: &str) -> Ran {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("ulimit -d 1048576; {line}")])
        .current_dir(workspace.path(""))
        .env_clear();
    shell
        .env("PATH", format!("{}:/usr/bin:/bin", workspace.path("").display()))
        .env("HOME", workspace.path(""));
    Ran::of(shell.env("MCPVOUCH_KEY_PASSWORD", "a password"))
}

#[track_caller]
fn refuses(workspace: &Workspace, line: &str) -> Ran {
    let ran = capped(workspace, line);
    assert!(
        ran.code == Some(1) && ran.stderr.contains("error: ") && !ran.stderr.contains("Usage:"),
        "{line}: {ran:.600?}"
    );
    ran
}

#[test]
fn an_endless_file_is_refused() {
    let workspace = with_stored_files();
    for (command, _) in READERS {
        refuses(&workspace, &format!("mcpvouch {}", command.replace("FILE", "/dev/zero")));
    }
    for command in ["attest", "verify -", "badge", "sign --key throwaway-key-1.pem"] {
        refuses(&workspace, &format!("mcpvouch {command} < /dev/zero")).says("limit of 64 MiB");
    }
    refuses(&workspace, "mcpvouch attest report-1.json --artifact /dev/zero");
    refuses(&workspace, "ln -s /dev/zero package-lock.json; mcpvouch sbom .");
}

#[test]
fn a_file_that_is_cut_short_or_nests_without_end_is_refused() {
    let workspace = with_stored_files();
    workspace.write("deep.json", r#"{"a":"#.repeat(100_000));
    for (command, sample) in READERS {
        let whole = fs::read(workspace.path(sample)).unwrap();
        workspace.write("cut.json", &whole[..whole.len() / 2]);
        for file in ["cut.json", "deep.json"] {
            refuses(&workspace, &format!("mcpvouch {}", command.replace("FILE", file)));
        }
    }
}

#[test]
fn a_file_of_tiny_values_is_refused_within_the_cap() {
    let workspace = with_stored_files();
    workspace.write("wide.json", format!(r#"{{"findings":[{}0]}}"#, "0,".repeat(30_000_000)));
    for command in [
        "verify",
        "attest",
        "check --catalog",
        "badge",
        "overlap report-1.json",
        "attest report-1.json --sbom",
    ] {
        refuses(&workspace, &format!("mcpvouch {command} wide.json"));
    }
}

#[test]
fn a_full_standard_output_is_an_error() {
    let workspace = with_stored_files();
    let check = format!("check --phases handshake {SERVER}");
    for command in [
        "attest report-1.json",
        "verify statement-1.json",
        "badge report-1.json",
        "doctor",
        "completions bash",
        &check,
    ] {
        refuses(&workspace, &format!("mcpvouch {command} > /dev/full")).says("standard output");
    }
}

/// A limit on file size, with its signal ignored, fails a write as a full disk does.
#[test]
fn a_write_that_fails_leaves_the_old_file_and_no_part_of_the_new() {
    let workspace = with_stored_files();
    workspace
        .write("c.json", r#"{"profiles": {"a": {"command": ["mcpvouch", "demo", "--serve"]}}}"#);
    let baseline = workspace.read("baseline-1.json");
    for (command, kept) in [
        (
            "sign statement-1.json --key throwaway-key-1.pem --bundle out/kept".to_owned(),
            "out/kept",
        ),
        (format!("check --phases catalog --report-dir out {SERVER}"), "out/report.json"),
        (format!("watch --once --approve --baseline out/kept {SERVER}"), "out/kept"),
        ("fleet --config c.json --phases catalog --state out".to_owned(), "out/summary.json"),
        ("keygen --out out/new".to_owned(), "out/kept"),
        ("policy init out/new.toml".to_owned(), "out/kept"),
    ] {
        _ = fs::remove_dir_all(workspace.path("out"));
        workspace.write(kept, &baseline);
        refuses(&workspace, &format!("trap '' XFSZ; ulimit -f 0; mcpvouch {command}"));
        assert_eq!(workspace.read(kept), baseline);
        assert_eq!(capped(&workspace, "find out -type f").stdout.trim(), kept, "{command}");
    }
}
