//! Build info, in files made here and in real programs.

use std::fs;

use super::{component, components, property};
use crate::support::{Ran, Workspace, finding, installed};

/// An ELF file's first bytes, then the block that Go's linker writes.
fn go_build_info(modules: &str) -> Vec<u8> {
    let mut bytes = b"\x7fELF".to_vec();
    bytes.resize(64, 0);
    bytes.extend(b"\xff Go buildinf:\x08\x02");
    bytes.resize(96, 0);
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

    workspace.write("cut", &go_build_info(modules)[..200]);
    workspace.write("archive", [vec![b'a'; 512], go_build_info(modules)].concat());
    workspace.run(["sbom", "archive"]).exits(1).says("no build info");
    workspace.run(["sbom", "cut"]).exits(1).says("no build info");
}

#[test]
#[cfg(unix)]
fn a_launcher_is_not_taken_for_the_server() {
    let report = Workspace::new().run(["check", "--output", "json", "--", "env", "true"]).json();
    assert!(
        finding(&report, "supply.buildinfo")["detail"].as_str().unwrap().contains("only launches")
    );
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
fn go_binaries_for_macos_and_windows_are_read() {
    for (file, platform) in
        [("darwin-arm64/bin/esbuild", "darwin/arm64"), ("win32-x64/esbuild.exe", "windows/amd64")]
    {
        let binary = installed("esbuild/node_modules/@esbuild").join(file);
        let bom = Workspace::new().run(["sbom", binary.to_str().unwrap()]).exits(0).json();
        assert_eq!(property(&bom["metadata"], "mcpvouch:platform"), Some(platform));
        assert_eq!(component(&bom, "stdlib")["version"], "1.23.12");
    }
}

#[test]
#[ignore = "needs scripts/interop"]
fn a_binary_built_with_cargo_auditable_gives_its_crates() {
    let (workspace, uv) = (Workspace::new(), installed("auditable/bin/uv"));
    let bom = workspace.run(["sbom", uv.to_str().unwrap()]).exits(0).json();
    assert_eq!(bom["metadata"]["component"]["purl"], "pkg:cargo/uv@0.13.15");
    assert_eq!(components(&bom).len(), 572);
    assert_eq!(component(&bom, "adler2")["purl"], "pkg:cargo/adler2@2.0.1");
    assert_eq!(property(component(&bom, "uv-cli"), "mcpvouch:unverifiable"), Some("path source"));

    let whole = fs::read(uv).unwrap();
    workspace.write("cut", &whole[..whole.len() / 2]);
    workspace.run(["sbom", "cut"]).exits(1);
}
