//! Check, attest, sign and verify, on a real server.

use super::{json_file, run};
use crate::support::{Ran, Workspace, installed};

#[test]
#[ignore = "needs server-everything"]
fn server_everything_is_checked_signed_and_gated() {
    let workspace = Workspace::new();
    let server = [
        installed("node/bin/node"),
        installed("servers/node_modules/@modelcontextprotocol/server-everything/dist/index.js"),
    ];
    let about_server =
        |line: &str| Ran::of(workspace.command(line.split(' ')).arg("--").args(&server));
    run(&workspace, "keygen --out ci").exits(0);

    let check = "check --output json --exit-zero --deny trigger-long-running-operation";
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
