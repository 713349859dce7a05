//! Other tools' bills of materials, and the packages of a distribution.

use serde_json::{Value, json};

use super::*;

/// What the rule found, as `Ok` where it is met.
fn outcome(rule: &str, change: impl FnOnce(&mut Value)) -> Result<String, String> {
    let mut bom = json!({
        "bomFormat": "CycloneDX", "specVersion": "1.6",
        "metadata": {"tools": {"components": [{"name": "syft"}]}},
        "components": [{"type": "library", "name": "a", "version": "1", "purl": "pkg:npm/a@1"}],
    });
    change(&mut bom);
    let (bom, rules) =
        (bom.to_string().into_bytes(), format!("[sbom]\naccept_from = ['Syft']\n{rule}"));
    let row = sbom::gate(&rules, Some(&bom), Some(&bom)).gates()[1].clone();
    if row.refuses() { Err(row.found) } else { Ok(row.found) }
}

#[track_caller]
fn denies(pattern: &str, component: &Value) -> bool {
    let rule = format!("deny_packages = ['{pattern}']");
    assert_eq!(spelling::refusal(&format!("sbom.{rule}")), None);
    let outcome = outcome(&rule, |bom| bom["components"][0]["components"] = json!([component]));
    outcome.map_err(|found| assert!(found.starts_with("1 denied"), "{found}")).is_err()
}

#[test]
fn a_file_is_accepted_only_from_a_named_tool_and_if_it_admits_no_gap() {
    assert!(outcome("required = true", |_| {}).unwrap().contains("may not list every package"));
    assert!(
        outcome("required = true", |it| it["metadata"]["tools"] = json!([{"name": "syft"}]))
            .is_ok()
    );
    for (member, value, cause) in [
        ("metadata", json!({"tools": [{"name": "cdxgen"}]}), "accept_from does not name cdxgen"),
        ("metadata", json!({}), "not written by"),
        ("specVersion", json!("2.0"), "1.4 to 1.7"),
        ("compositions", json!([{"aggregate": "incomplete_third_party_only"}]), "compositions"),
        ("components", json!([{"type": "file", "name": "a"}]), "no package"),
    ] {
        let found = outcome("deny_packages = ['b']", |bom| bom[member] = value).unwrap_err();
        assert!(found.contains(cause), "{found}");
    }
    assert!(Policy::parse(b"version = 1\nsbom.accept_from = ['sift']", "p.toml").is_err());
}

#[test]
fn no_rule_is_met_by_what_the_file_does_not_say() {
    let rule = "forbid_vulnerability_severity = 'critical'";
    let found = outcome(rule, |bom| bom["vulnerabilities"] = json!([])).unwrap_err();
    assert!(found.contains("no lookup"), "{found}");
    let marked = json!([{"name": "mcpvouch:evidence", "value": "lockfile"}]);
    assert!(
        outcome("max_unverifiable = 0", |it| it["components"][0]["properties"] = marked).is_err()
    );

    let no_purl = json!({"type": "library", "group": "@s", "name": "b", "version": "2.0.0"});
    for pattern in ["@s/b", "pkg:npm/%40s/b", "pkg:npm/@s/b@2.0.0", "pkg:npm/@s/*"] {
        assert!(denies(pattern, &no_purl), "{pattern}");
    }
    assert!(!denies("pkg:npm/@s/b@3.0.0", &no_purl) && !denies("pkg:npm/c", &no_purl));
    assert!(denies("b@2.0.0", &json!({"name": "b", "version": "UNKNOWN", "purl": "pkg:npm/b"})));
    let purl_only = json!({"name": "The B library", "purl": "pkg:npm/b@2.0.0"});
    assert!(denies("b@2.0.0", &purl_only) && !denies("b@2.0.1", &purl_only));
    assert!(!denies("*telnet*", &json!({"type": "file", "name": "/usr/share/telnet.md"})));
    let image =
        json!({"type": "container", "name": "registry.example/app", "version": "sha256:ab"});
    assert!(
        outcome("deny_packages = ['pkg:oci/app']", |it| it["metadata"]["component"] = image)
            .is_err()
    );
}

#[test]
fn a_system_package_is_denied_by_its_source_and_by_the_version_that_it_really_is() {
    let cases: [(_, _, _, &[&str], &[&str]); 5] = [
        (
            "pkg:deb/debian/liblzma5@5.6.0-1?arch=amd64&upstream=xz-utils",
            "liblzma5",
            "5.6.0-1",
            &["xz-utils", "xz-*@5.6.0", "pkg:deb/debian/xz-utils", "pkg:deb/xz-utils?arch=source"],
            &[
                "xz-utils@5.4",
                "pkg:deb/ubuntu/xz-utils",
                "pkg:deb/xz-utils?arch=amd64",
                "pkg:npm/xz-utils",
            ],
        ),
        (
            "pkg:deb/debian/bsdutils@1:9-1?upstream=util-linux%402.38.1-5",
            "bsdutils",
            "1:9-1",
            &["util-linux@2.38.1", "bsdutils@9"],
            &["util-linux@9", "bsdutils@2.38.1"],
        ),
        (
            "pkg:rpm/rocky/xz-libs@5.2.5-8.el9?upstream=xz-5.2.5-8.el9.src.rpm",
            "xz-libs",
            "5.2.5-8.el9",
            &["xz", "xz@5.2.5"],
            &["xz@5.6"],
        ),
        (
            "pkg:apk/alpine/libssl3@3.3.2-r0?upstream=openssl",
            "libssl3",
            "3.3.2-r0",
            &["openssl@3.3"],
            &[],
        ),
        (
            "pkg:deb/debian/liblzma5@5.6.1%2Breally5.4.5-1?upstream=xz-utils",
            "liblzma5",
            "5.6.1+really5.4.5-1",
            &["liblzma5@5.4.5", "xz-utils@5.4.*", "xz-utils", "liblzma5@5.6.1+really5.4.5-1"],
            &["liblzma5@5.6.1", "liblzma5@5.6", "xz-utils@5.6.*", "pkg:deb/debian/liblzma5@5.6*"],
        ),
    ];
    for (purl, name, version, denied, allowed) in cases {
        let component = json!({"name": name, "version": version, "purl": purl});
        for pattern in denied.iter().chain(allowed).chain([&purl]) {
            let rule = format!("sbom.deny_packages = ['{pattern}']");
            let in_ours = !sbom::passes(&rule, |bom| bom["components"] = json!([component]));
            let expected = !allowed.contains(pattern);
            assert_eq!([in_ours, denies(pattern, &component)], [expected; 2], "{pattern}");
        }
    }
}

#[test]
fn a_system_package_or_an_image_is_denied_with_or_without_its_qualifiers() {
    let deb = "pkg:deb/debian/zlib1g@1%3A1.2.13%2Bdfsg-1~deb12u1?arch=amd64&distro=debian-12";
    let rpm = "pkg:rpm/fedora/libstdc%2B%2B@14.1%5E2-1.fc40?arch=x86_64&epoch=2";
    let apk = "pkg:apk/alpine/musl@1.2.5-r0?arch=x86_64&distro=alpine-3.20.0";
    let oci = "pkg:oci/app@sha256%3Aab12?repository_url=registry.example%2Fapp&tag=v1";
    let cases: [(_, _, _, &[&str], &[&str]); 4] = [
        (
            deb,
            "zlib1g",
            "1:1.2.13+dfsg-1~deb12u1",
            &[
                "zlib1g",
                "zlib1g@1.2.13",
                "zlib1g@1.2",
                "zlib1g@1:1.2.13*",
                "pkg:deb/zlib1g",
                "pkg:deb/debian/zlib?g",
                "pkg:deb/*?distro=debian-1*",
                "pkg:deb/debian/zlib1g?distro=debian-12&upstream=zlib",
            ],
            &[
                "zlib1g@1.2.1",
                "zlib1g@2:1.2.13*",
                "pkg:deb/ubuntu/zlib1g",
                "pkg:deb/debian/zlib1g?arch=arm64",
                "pkg:apk/zlib1g",
            ],
        ),
        (
            rpm,
            "libstdc++",
            "2:14.1^2-1.fc40",
            &[
                "libstdc++",
                "pkg:rpm/fedora/libstdc++@14.1^2-1.fc40",
                "pkg:rpm/fedora/libstdc++@2:14.1^2-1.fc40",
            ],
            &["pkg:rpm/fedora/libstdc++?epoch=1"],
        ),
        (
            apk,
            "musl",
            "1.2.5-r0",
            &["musl@1.2.5", "musl==1.2.5-r0", "pkg:apk/*"],
            &["musl@1.2.5-r1"],
        ),
        (
            oci,
            "app",
            "sha256:ab12",
            &["pkg:oci/app@sha256:ab12", "pkg:oci/app?repository_url=registry.example/*"],
            &["pkg:oci/app@sha256:cd34", "pkg:oci/app?repository_url=other.example/app"],
        ),
    ];
    for (purl, name, version, denied, allowed) in cases {
        let component = json!({"name": name, "version": version, "purl": purl});
        let in_ours = |pattern: &str| {
            let rule = format!("sbom.deny_packages = ['{pattern}']");
            !sbom::passes(&rule, |bom| bom["components"] = json!([component]))
        };
        for pattern in denied.iter().chain([&purl]) {
            assert!(denies(pattern, &component) && in_ours(pattern), "{pattern}");
        }
        for pattern in allowed {
            assert!(!denies(pattern, &component) && !in_ours(pattern), "{pattern}");
        }
    }
    let as_cdxgen_names_it = json!({"group": "alpine", "name": "musl", "purl": apk});
    assert!(denies("musl@1.2.5", &as_cdxgen_names_it));
}
