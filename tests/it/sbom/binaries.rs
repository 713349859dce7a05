//! Build info, in files made here and in real programs.

use std::{fs, process::Command};

use super::{component, components, property};
use crate::support::{Ran, Workspace, finding, installed};

/// The block that Go's linker writes.
fn go_build_info(modules: &str) -> Vec<u8> {
    let mut bytes = b"\xff Go buildinf:\x08\x02".to_vec();
    bytes.resize(32, 0);
    for text in ["go1.25.5", modules] {
        bytes.extend([(text.len() % 128) as u8 | 0x80, (text.len() / 128) as u8]);
        bytes.extend(text.bytes());
    }
    bytes
}

#[test]
fn go_build_info_gives_modules_replacements_and_the_standard_library() {
    let workspace = Workspace::new();
    let modules = "path\tcode.example/app/cmd\nmod\tcode.example/app\t(devel)\t\n\
        dep\tcode.example/a\tv1.0.0\th1:a=\n\
        dep\tcode.example/old\tv1.0.0\n=>\tcode.example/new\tv1.1.0\th1:b=\n\n\
        dep\tcode.example/local\tv0.0.0\n=>\t/home/me/local\t(devel)\t\n\n\
        build\tGOOS=linux\nbuild\tGOARCH=arm64\nbuild\tvcs.revision=abc\nbuild\tvcs.modified=true\n";
    workspace.write("server", go_build_info(modules));
    let ran = workspace.run(["sbom", "server"]).exits(0);
    let bom = ran.json();
    assert_eq!(
        components(&bom).iter().map(|it| it["purl"].as_str().unwrap()).collect::<Vec<_>>(),
        [
            "pkg:generic/code.example/local",
            "pkg:golang/code.example/a@v1.0.0",
            "pkg:golang/code.example/new@v1.1.0",
            "pkg:golang/stdlib@1.25.5",
        ]
    );
    let new = component(&bom, "code.example/new");
    assert_eq!(property(new, "mcpvouch:go-sum"), Some("h1:b="));
    assert_eq!(property(new, "mcpvouch:replaces"), Some("code.example/old@v1.0.0"));
    assert_eq!(property(new, "mcpvouch:evidence"), Some("binary"));
    assert!(new["hashes"].is_null() && !ran.stdout.contains("/home/me"));
    let stated = ["toolchain", "platform", "commit", "dirty"]
        .map(|name| property(&bom["metadata"], &format!("mcpvouch:{name}")).unwrap());
    assert_eq!(stated, ["go1.25.5", "linux/arm64", "abc", "true"]);

    workspace.write("cut", &go_build_info(modules)[..100]);
    workspace.run(["sbom", "cut"]).exits(1).says("no build info");
}

#[test]
#[ignore = "needs scripts/interop"]
fn cosign_is_found_through_path_and_gives_its_260_modules() {
    let mut command = Workspace::new().command(["sbom", "cosign"]);
    let bom =
        Ran::of(command.current_dir("/").env("PATH", installed("cosign/bin"))).exits(0).json();
    let summed = components(&bom).iter().filter(|it| property(it, "mcpvouch:go-sum").is_some());
    assert_eq!((summed.count(), components(&bom).len()), (260, 261));
    assert!(component(&bom, "stdlib")["version"].is_string());
}

#[test]
#[ignore = "needs scripts/interop"]
fn a_stdio_run_reads_the_programs_build() {
    let cosign = installed("cosign/bin/cosign");
    let args = ["check", "--output", "json", "--", cosign.to_str().unwrap(), "version"];
    let report = Workspace::new().run(args).json();
    assert!(
        finding(&report, "supply.buildinfo")["detail"].as_str().unwrap().contains("261 Go modules")
    );
    assert_eq!(finding(&report, "supply.provenance")["status"], "warn");
}

#[test]
#[ignore = "needs scripts/interop"]
fn a_binary_built_with_cargo_auditable_gives_its_crates() {
    let workspace = Workspace::new();
    let manifest =
        |name: &str| format!("[package]\nname = '{name}'\nversion = '1.2.3'\nedition = '2021'\n");
    let dependencies = "[dependencies]\nhelper.path = 'helper'\nhex = { version = '0.4', default-features = false }\n";
    workspace.write("Cargo.toml", manifest("server") + dependencies);
    workspace.write("src/main.rs", "fn main() {}");
    workspace.write("helper/Cargo.toml", manifest("helper"));
    workspace.write("helper/src/lib.rs", "");
    let mut build = Command::new(env!("CARGO"));
    build.args(["auditable", "build", "--offline", "--target-dir", "target"]);
    Ran::of(build.current_dir(workspace.path(""))).exits(0);

    let bom = workspace.run(["sbom", "target/debug/server"]).exits(0).json();
    assert_eq!(bom["metadata"]["component"]["purl"], "pkg:cargo/server@1.2.3");
    assert!(component(&bom, "hex")["purl"].as_str().unwrap().starts_with("pkg:cargo/hex@0.4."));
    assert_eq!(property(component(&bom, "helper"), "mcpvouch:unverifiable"), Some("path source"));
    assert_eq!(bom["dependencies"][0]["dependsOn"].as_array().unwrap().len(), 2);

    let whole = fs::read(workspace.path("target/debug/server")).unwrap();
    workspace.write("cut", &whole[..whole.len() / 2]);
    workspace.run(["sbom", "cut"]).exits(1);
}
