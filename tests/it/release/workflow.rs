//! The steps of release.yml that pack, sign and verify, with stand-ins for the binaries and a key in
//! the place of the workflow's identity.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use serde_json::Value;

use crate::support::{BINARY, Ran, Workspace, installed, project};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const WINDOWS: &str = "x86_64-pc-windows-msvc";

struct Runner {
    folder: Workspace,
    jobs: Value,
}

impl Runner {
    fn shell(&self, script: &str) -> Ran {
        let [shims, node] = [self.folder.path("shims"), installed("node/bin")];
        let mut shell = Command::new("unshare");
        shell.args(["--map-root-user", "--net", "bash", "-eo", "pipefail", "-c", script]);
        shell.current_dir(self.folder.path("")).env_clear().env("HOME", self.folder.path(""));
        shell.env("PATH", format!("{}:{}:/usr/bin:/bin", shims.display(), node.display()));
        shell.env("PYTHON", installed("wheel/bin/python")).env("COSIGN_PASSWORD", "");
        shell.env("COSIGN", installed("cosign/bin/cosign")).env("BINARY", BINARY);
        Ran::of(shell.env("GITHUB_REF_NAME", format!("v{VERSION}")))
    }

    /// The job's one step that has a name.
    fn step(&self, job: &str) -> Ran {
        let mut steps = self.jobs[job]["steps"].as_array().unwrap().iter();
        self.shell(steps.find(|it| it["name"].is_string()).unwrap()["run"].as_str().unwrap())
    }

    fn program(&self, name: &str, script: &str) {
        let path = self.folder.write(name, format!("#!/bin/bash\n{script}\n"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// What the job `build` hands over. Each program verifies with the key, and names its target
    /// and the versions of glibc that it needs.
    fn built(&self) -> Vec<&str> {
        let matrix = self.jobs["build"]["strategy"]["matrix"]["include"].as_array().unwrap();
        let targets = Vec::from_iter(matrix.iter().map(|it| it["target"].as_str().unwrap()));
        for target in &targets {
            let ending = if *target == WINDOWS { ".exe" } else { "" };
            let names = format!("{target} GLIBC_2.2.5 GLIBC_2.34 GLIBC_2.9");
            let script = format!(r#"exec "$BINARY" "${{@:1:4}}" --key cosign.pub # {names}"#);
            self.program(&format!("built/{target}/mcpvouch{ending}"), &script);
            let bom = format!(r#"{{"bomFormat": "CycloneDX", "serialNumber": "{target}"}}"#);
            self.folder.write(&format!("built/{target}/bom.cdx.json"), bom);
            self.folder.write(&format!("built/{target}/THIRD-PARTY-LICENSES.yml"), "");
        }
        targets
    }
}

#[test]
#[ignore = "needs npm, wheel and cosign"]
fn every_platforms_packages_are_packed_and_signed_with_their_bom() {
    let text = fs::read_to_string(project(".github/workflows/release.yml")).unwrap();
    let workflow: Value = serde_saphyr::from_str(&text).unwrap();
    let runner = Runner { folder: Workspace::new(), jobs: workflow["jobs"].clone() };
    let targets = runner.built();
    runner.program(
        "scripts/package",
        &format!("exec '{}' \"$@\"", project("scripts/package").display()),
    );
    let offline = "--key cosign.key --signing-config config.json --trusted-root root.json";
    runner.program("shims/cosign", &format!(r#"exec "$COSIGN" "$@" {offline}"#));
    let keys = "$COSIGN generate-key-pair; $COSIGN trusted-root create --out root.json
        $COSIGN signing-config create --out config.json";
    runner.shell(keys).exits(0);

    for job in ["pack", "sign", "verify"] {
        runner.step(job).exits(0);
    }
    // An archive, an npm package, a wheel and a BOM of each, and the npm package that picks one.
    let sums = runner.shell("cd dist; sha256sum --check SHA256SUMS").exits(0);
    assert_eq!(sums.stdout.lines().count(), 4 * targets.len() + 1);
    sums.says("manylinux_2_34_x86_64.whl").says("manylinux_2_34_aarch64.whl");
    runner
        .shell("scripts/package other x86_64-unknown-linux-gnu cosign.pub")
        .exits(1)
        .says("glibc");

    let (zip, wheel) = ("dist/*-windows-msvc.zip", "dist/*-py3-none-win_amd64.whl");
    for (install, program) in [
        (format!("$PYTHON -m zipfile -e {zip} zip"), "zip/*"),
        (
            format!(
                "$PYTHON -m pip install --no-index --platform win_amd64 --only-binary :all: --target pip {wheel}"
            ),
            "pip/bin",
        ),
        (
            format!(
                "npm install --offline --force --os win32 --cpu x64 --prefix npm ./dist/mcpvouch-{VERSION}.tgz ./dist/*-win32-x64-*.tgz"
            ),
            "npm/node_modules/@mcpvouch/win32-x64",
        ),
    ] {
        let same = format!("cmp {program}/mcpvouch.exe built/{WINDOWS}/mcpvouch.exe");
        runner.shell(&format!("{install}; {same}")).exits(0);
    }
    let with_bom = format!(
        "$BINARY verify-artifact {wheel} --bundle {wheel}.bom.sigstore.json --key cosign.pub \
         --predicate-type https://cyclonedx.org/bom --output json"
    );
    runner.shell(&with_bom).exits(0).says(WINDOWS);

    runner.shell(&format!("echo | tee --append {zip}")).exits(0);
    assert_ne!(runner.step("verify").code, Some(0));
}
