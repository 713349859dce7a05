//! Bills of materials and VEX documents, as other programs write them.

use std::{fs, process::Command};

use super::*;
use crate::support::{installed, project};

const VERIFY: &str = "run.sigstore.json --key ci.pub --sbom bom.json --policy p.toml";
const WEB: &str = "pkg:npm/%40s/web@1.2.0";

impl Pipeline {
    /// With the lockfile of `app@1.0.0` in `root/app`.
    fn with_app() -> Self {
        let ci = Self::of(TestServer::stdio(json!({})));
        let lockfile = fs::read(project("testdata/lockfiles/npm3/package-lock.json")).unwrap();
        ci.folder.write("root/app/package-lock.json", lockfile);
        ci.attest("run", "");
        ci
    }

    /// Whose BOM has an advisory about [`WEB`], which `p.toml` forbids.
    fn vulnerable() -> Self {
        let ci = Self::with_app();
        let advisory = json!({
            "id": "GHSA-test", "aliases": ["CVE-2026-0001"], "modified": "2026-01-01T00:00:00Z",
            "affected": [{"package": {"ecosystem": "npm", "name": "@s/web"}, "versions": ["1.2.0"]}],
        });
        ci.folder.write("osv/all.zip", crate::sbom::osv::dump(&[advisory]));
        ci.folder.write("bom.json", ci.run("sbom root/app --osv-db osv").exits(0).stdout);
        ci.folder.write(
            "p.toml",
            "version = 1\nmax_fail = 0\nsbom.forbid_vulnerability_severity = 'high'",
        );
        ci.bind_bom();
        ci.verify(VERIFY).exits(2).says("GHSA-test");
        ci
    }

    fn bind_bom(&self) {
        self.folder
            .write("run.json", self.run("attest run.report.json --sbom bom.json").exits(0).stdout);
        self.sign("run", "ci");
    }

    /// Runs an installed program with no network.
    #[track_caller]
    fn offline(&self, program: &str, line: &str) {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--net"]).arg(installed(program)).args(line.split(' '));
        let path = format!("{}:/usr/bin:/bin", installed("node/bin").display());
        command.current_dir(self.folder.path("")).env_clear().env("PATH", path);
        command.env("HOME", self.folder.path("")).env("SYFT_CHECK_FOR_APP_UPDATE", "false");
        Ran::of(&mut command).exits(0);
    }

    #[track_caller]
    fn gates_foreign_bom(&self, tool: &str, denied: &[&str]) {
        self.bind_bom();
        let verify = |rules: String| {
            self.folder.write("p.toml", format!("version = 1\n[sbom]\n{rules}"));
            self.verify(VERIFY)
        };
        verify("required = true".into()).exits(2).says("accept_from");
        let accepting = |rule: &str| verify(format!("accept_from = ['{tool}']\n{rule}"));
        accepting("required = true\ndeny_packages = ['web', 'util@3', 'pkg:deb/debian/curl', 'pkg:pypi/*']").exits(0);
        accepting("forbid_vulnerability_severity = 'critical'").exits(2).says("no lookup");
        accepting("max_unverifiable = 0").exits(2);
        for pattern in ["@s/web", WEB, "util@2"].iter().chain(denied) {
            accepting(&format!("deny_packages = ['{pattern}']")).exits(2).says("1 denied");
        }
    }
}

#[test]
#[ignore = "needs syft"]
fn the_rules_read_what_syft_writes() {
    let ci = Pipeline::with_app();
    ci.folder.write("root/etc/os-release", "ID=debian\nVERSION_ID=\"12\"\n");
    ci.folder.write(
        "root/var/lib/dpkg/status",
        "Package: zlib1g\nStatus: install ok installed\nArchitecture: amd64\nSource: zlib\nVersion: 1:1.2.13.dfsg-1\n\n",
    );
    let pasted =
        "pkg:deb/debian/zlib1g@1%3A1.2.13.dfsg-1?arch=amd64&distro=debian-12&upstream=zlib";
    for version in ["1.4", "1.5", "1.6"] {
        ci.offline("scanners/bin/syft", &format!("dir:root -o cyclonedx-json@{version}=bom.json"));
        assert!(ci.folder.read("bom.json").contains(&format!("\"specVersion\":\"{version}\"")));
        ci.gates_foreign_bom("syft", &["zlib1g@1.2.13.*", pasted]);
    }
}

#[test]
#[ignore = "needs cdxgen"]
fn the_rules_read_what_cdxgen_writes() {
    let ci = Pipeline::with_app();
    let cdxgen = |flags: &str| {
        let app = ci.folder.path("root/app").display().to_string();
        let line = format!("{app} -t npm --no-install-deps -o bom.json {flags}");
        ci.offline("cdxgen/node_modules/.bin/cdxgen", &line);
    };
    for version in ["1.5", "1.7"] {
        cdxgen(&format!("--spec-version {version}"));
        ci.gates_foreign_bom("cdxgen", &["app"]);
    }
    cdxgen("--filter web");
    ci.bind_bom();
    ci.folder.write(
        "p.toml",
        "version = 1\n[sbom]\naccept_from = ['cdxgen']\ndeny_packages = ['@s/web']",
    );
    ci.verify(VERIFY).exits(2).says("may be incomplete");
}

#[test]
#[ignore = "needs vexctl"]
fn what_vexctl_writes_excuses_until_a_later_statement_withdraws_it() {
    let ci = Pipeline::vulnerable();
    let vexctl = |line: &str| ci.offline("vex/bin/vexctl", &format!("{line} --vuln CVE-2026-0001"));
    let excuse = format!(
        "--subcomponents {WEB} --status not_affected --justification component_not_present"
    );
    let verify = || ci.verify(&format!("{VERIFY} --vex vex.json"));
    vexctl(&format!("create --file vex.json --product pkg:npm/app@0.9.0 {excuse}"));
    verify().exits(2).says("unused   VEX of CVE-2026-0001");
    vexctl(&format!("add -i vex.json --product pkg:npm/app@1.0.0 {excuse}"));
    verify().exits(0).says("applied  VEX of CVE-2026-0001");
    vexctl("add -i vex.json --product pkg:npm/app@1.0.0 --status affected");
    verify().exits(2).says("superseded");
}

#[test]
fn every_command_that_applies_the_rules_takes_vex() {
    let ci = Pipeline::vulnerable();
    let document = json!({
        "@context": "https://openvex.dev/ns/v0.2.0", "author": "Ven\u{1b}dor", "timestamp": "2026-01-01T00:00:00Z",
        "statements": [{"vulnerability": {"name": "GHSA-test"}, "products": [{"@id": WEB}], "status": "fixed"}],
    });
    ci.folder.write("vex.json", format!("\u{feff}{document:#}").replace('\n', "\r\n"));
    let excused = format!("{VERIFY} --vex vex.json");
    assert!(
        !ci.verify(&excused).exits(0).says("applied  VEX of GHSA-test").stdout.contains('\u{1b}')
    );
    let json = ci.verify(&format!("{excused} --output json --summary svr.json")).exits(0).json();
    assert_eq!([&json["vex"][0]["state"], &json["vex"][0]["file"]], ["applied", "vex.json"]);
    let summary = ci.folder.read("svr.json");
    assert!(summary.contains("vex.json") && !summary.contains("MCPVOUCH_POLICY_MET"));
    ci.run(&format!("run {VERIFY}")).exits(2);
    ci.run(&format!("run {excused}")).exits(0);
    ci.check("--sbom bom.json --policy p.toml").exits(2);
    ci.check("--sbom bom.json --policy p.toml --vex vex.json").exits(0);
    ci.verify(&format!("{VERIFY} --vex bom.json")).exits(1).says("cannot use bom.json as OpenVEX");
}
