use std::fs;

use crate::support::{Workspace, corpus};

const IDENTITY: &str = "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main";
const ISSUER: &str = "https://token.actions.githubusercontent.com";

#[test]
#[ignore = "needs the Sigstore conformance bundles"]
fn corpus_every_sigstore_conformance_case_comes_out_right() {
    let suite = corpus("sigstore-conformance");
    let cases = fs::read_dir(&suite).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = cases.filter(|case| case.is_dir()).collect();
    assert_eq!(cases.len(), 70);
    let workspace = Workspace::new();
    for case in cases {
        let own = |name: &str| Some(case.join(name)).filter(|path| path.exists());
        let stated = |name, usual: &str| {
            own(name)
                .map_or(usual.to_owned(), |path| fs::read_to_string(path).unwrap().trim().into())
        };
        let mut command = workspace.command(["verify-artifact"]);
        command.arg(own("artifact").unwrap_or(suite.join("a.txt")));
        command.arg("--bundle").arg(case.join("bundle.sigstore.json"));
        match own("key.pub") {
            Some(key) => command.arg("--key").arg(key),
            None => command
                .args(["--certificate-identity", &stated("identity", IDENTITY)])
                .args(["--certificate-oidc-issuer", &stated("issuer", ISSUER)]),
        };
        if let Some(root) = own("trusted_root.json") {
            command.arg("--trusted-root").arg(root);
        }
        let ran = crate::support::Ran::of(&mut command);
        let due = i32::from(case.to_string_lossy().ends_with("_fail"));
        println!("{}: {}", case.file_name().unwrap().display(), ran.stderr.trim());
        assert_eq!(ran.code, Some(due), "{}: {ran:?}", case.display());
        assert_eq!(ran.stderr.contains("is not verified"), due == 1, "{ran:?}");
    }
}
