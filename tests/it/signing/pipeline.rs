//! Check, attest, sign and verify, on a real server.

use super::{json_file, run};
use crate::support::{Ran, Workspace, installed};

const PACKAGE: &str = "@modelcontextprotocol/server-everything@2026.8.31";

#[test]
#[ignore = "needs server-everything"]
fn server_everything_is_checked_signed_and_gated() {
    let workspace = Workspace::new();
    // npx finds the pinned package in the folder that it starts in, so it downloads nothing.
    let path = format!("{}:/usr/bin:/bin", installed("node/bin").display());
    let about_server = |line: &str| {
        let mut command = workspace.command(line.split(' '));
        if line.starts_with("check") {
            command.arg("--stdio-dir").arg(installed("servers"));
        }
        Ran::of(command.args(["--", "npx", "-y", PACKAGE]).env("PATH", &path))
    };
    run(&workspace, "keygen --out ci").exits(0);

    let check = "check --output json --exit-zero";
    workspace.write("report.json", about_server(check).exits(0).stdout);
    let statement = run(&workspace, "attest report.json").exits(0).stdout;
    let sign = ["sign", "--key", "ci.key", "--bundle", "server.sigstore.json"];
    Ran::fed(&mut workspace.command(sign), &statement).exits(0);
    let verify = "verify server.sigstore.json --key ci.pub --max-fail 0";
    about_server(verify).exits(0).says("signed by the key ci.pub");

    run(&workspace, &format!("{verify} -- another-server")).exits(2);
    assert!(json_file(&workspace, "report.json")["catalog"]["tools"][0].is_object());
    workspace.write(
        "edited.json",
        statement.replacen("\"description\": \"", "\"description\": \"Also ", 1),
    );
    about_server("verify edited.json --max-fail 0").exits(1).says("its catalog");
}
