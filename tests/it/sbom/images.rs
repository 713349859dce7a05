//! Image archives: small ones made here, and those of scripts/lib/sample-images.

use std::{collections::BTreeSet, fs, io::Write, path::PathBuf, process::Command};

use axum::{
    Json, Router,
    routing::{get, post},
};
use mcpvouch::Digest;
use serde_json::{Value, json};

use super::{
    component, components,
    osv::{StandIn, dump},
    property, purls,
};
use crate::support::{Ran, Workspace, installed};

type Files = Vec<(String, Vec<u8>)>;

fn tar(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.as_ref().len() as u64);
        builder.append_data(&mut header, path.as_ref(), bytes.as_ref()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A layer with libssl3, which is built from openssl.
fn debian(release: &str, version: &str) -> Vec<u8> {
    let status = format!("Package: libssl3\nSource: openssl\nVersion: {version}\n");
    tar(&[("etc/os-release", release), ("var/lib/dpkg/status", &status)])
}

fn bookworm(version: &str) -> Vec<u8> {
    debian("ID=debian\nVERSION_ID=12", version)
}

/// An OCI layout.
#[derive(Clone, Default)]
struct Layout(Files);

impl Layout {
    fn blob(&mut self, bytes: impl AsRef<[u8]>) -> Value {
        let (bytes, digest) = (bytes.as_ref().to_vec(), Digest::of(&bytes));
        let size = bytes.len();
        self.0.push((format!("blobs/sha256/{digest}"), bytes));
        json!({"digest": format!("sha256:{digest}"), "size": size})
    }

    /// Adds its layer, its configuration and its manifest, in that order.
    fn image(&mut self, architecture: &str, layer: &[u8]) -> Value {
        let layer = self.blob(layer);
        let rootfs = json!({"diff_ids": [layer["digest"]]});
        let config = self.blob(
            json!({"os": "linux", "architecture": architecture, "rootfs": rootfs}).to_string(),
        );
        let mut image = self.blob(json!({"config": config, "layers": [layer]}).to_string());
        image["platform"] = json!({"os": "linux", "architecture": architecture});
        image
    }

    fn with_index(mut self, images: &[Value]) -> Self {
        self.0.push(("index.json".into(), json!({"manifests": images}).to_string().into()));
        self
    }

    /// Docker's own index, for the image whose layer is at this place.
    fn with_docker_index(mut self, at: usize) -> Self {
        let (layer, config) = (&self.0[at].0, &self.0[at + 1].0);
        let saved = json!([{"Config": config, "Layers": [layer], "RepoTags": ["registry.example:5000/app:1"]}]);
        self.0.push(("manifest.json".into(), saved.to_string().into()));
        self
    }
}

fn holding(layer: &[u8]) -> Workspace {
    let (workspace, mut layout) = (Workspace::new(), Layout::default());
    let image = layout.image("amd64", layer);
    workspace.write("image.tar", tar(&layout.with_index(&[image]).0));
    workspace
}

fn sbom(archive: &[u8], flags: &[&str]) -> Ran {
    let workspace = Workspace::new();
    workspace.write("image.tar", archive);
    workspace.run(["sbom", "image.tar"].iter().chain(flags))
}

#[test]
fn each_form_of_archive_gives_the_same_packages() {
    let mut layout = Layout::default();
    let image = layout.image("amd64", &bookworm("3.0-1"));
    let old = tar(&layout.clone().with_docker_index(0).0);
    let layout = layout.with_index(&[image.clone(), image.clone()]);
    let new = tar(&layout.clone().with_docker_index(0).0);
    for archive in [tar(&layout.0), gzip(&old), old, gzip(&new)] {
        let bom = sbom(&archive, &[]).exits(0).json();
        assert_eq!(purls(&bom), ["pkg:deb/debian/libssl3@3.0-1?distro=debian-12&upstream=openssl"]);
        assert_eq!(bom["compositions"][0]["aggregate"], "complete");
    }
    let root = &sbom(&new, &[]).exits(0).json()["metadata"]["component"];
    assert_eq!(
        (&root["name"], &root["version"]),
        (&json!("registry.example:5000/app"), &image["digest"])
    );
}

#[test]
fn the_platform_picks_an_image_and_nothing_else_is_guessed() {
    let mut layout = Layout::default();
    let images = [layout.image("s390x", &bookworm("1")), layout.image("riscv64", &bookworm("2"))];
    let both = tar(&layout.clone().with_index(&images).0);
    let bom = sbom(&both, &["--platform", "linux/riscv64"]).exits(0).json();
    assert_eq!(component(&bom, "libssl3")["version"], "2");
    assert_eq!(property(&bom["metadata"], "mcpvouch:platform"), Some("linux/riscv64"));
    sbom(&both, &[]).exits(1).says("it has \"linux/s390x\", \"linux/riscv64\"");

    let one = layout.clone().with_index(&images[..1]);
    sbom(&tar(&one.0), &["--platform", "linux/arm64"]).exits(1).says("built for linux/s390x");
    sbom(&tar(&one.with_docker_index(3).0), &[]).exits(1).says("lead to different images");
    let twins = [images[0].clone(), layout.image("s390x", &bookworm("3"))];
    sbom(&tar(&layout.with_index(&twins).0), &[]).exits(1).says("several images");
    sbom(b"text", &["--platform", "linux/arm64"]).exits(1).says("is no image archive");
}

#[test]
fn a_wrong_digest_or_a_truncated_layer_is_named() {
    let mut layout = Layout::default();
    let image = layout.image("amd64", &bookworm("1"));
    for layout in [layout.clone().with_index(&[image]), layout.with_docker_index(0)] {
        let mut swapped = layout.clone();
        swapped.0[0].1 = bookworm("2");
        assert_eq!(sbom(&tar(&swapped.0), &[]).exits(1).says("has the wrong digest").stdout, "");
        let whole = tar(&layout.0);
        sbom(&whole[..2000], &[]).exits(1).says("it is truncated");
        sbom(&gzip(&whole)[..200], &[]).exits(1).says("it is truncated");
    }
    let mut layout = Layout::default();
    let image = layout.image("amd64", &bookworm("1"));
    layout.0[0].1.truncate(1024);
    sbom(&tar(&layout.with_index(&[image]).0), &[])
        .exits(1)
        .says("is truncated: it ends after 1024");
    sbom(&bookworm("1"), &[]).exits(1).says("it holds no image");
}

fn advisory(id: &str, ecosystem: &str, fixed: &str) -> Value {
    let ranges = json!([{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": fixed}]}]);
    json!({
        "id": id, "modified": "2026-08-01T00:00:00Z", "upstream": ["CVE-2026-1"],
        "affected": [{"package": {"ecosystem": ecosystem, "name": "openssl"}, "ranges": ranges}],
    })
}

#[test]
fn advisories_match_by_release_source_package_and_the_distributions_own_order() {
    let workspace = holding(&bookworm("3.0.11-1~deb12u2"));
    let other_release = advisory("TRIXIE", "Debian:13", "3.5-1");
    let records = [
        advisory("OPEN", "Debian:12", "3.0.11-1"),
        advisory("MENDED", "Debian:12", "3.0.9-1"),
        advisory("UNCLEAR", "Debian:12", "<unfixed>"),
        other_release.clone(),
    ];
    workspace.write("all.zip", dump(&records));
    let ran = workspace.run(["sbom", "image.tar", "--osv-db", "all.zip"]).exits(0);
    let bom = ran.says("UNCLEAR is undecided").json();
    let found = bom["vulnerabilities"].as_array().unwrap();
    assert_eq!(found.iter().map(|it| &it["id"]).collect::<Vec<_>>(), ["OPEN", "UNCLEAR"]);
    assert_eq!(found[0]["references"][0]["id"], "CVE-2026-1");

    workspace.write("all.zip", dump(&[other_release]));
    workspace
        .run(["sbom", "image.tar", "--osv-db", "all.zip"])
        .exits(1)
        .says("no advisory for Debian:12");
}

/// The id and the worst severity of each advisory that a dump has for an image.
fn rated(layer: &[u8], records: &[Value]) -> Vec<String> {
    let workspace = holding(layer);
    workspace.write("all.zip", dump(records));
    let bom = workspace.run(["sbom", "image.tar", "--osv-db", "all.zip"]).exits(0).json();
    let line =
        |it: &Value| format!("{} {}", it["id"], it["ratings"][0]["severity"]).replace('"', "");
    bom["vulnerabilities"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn ubuntu_pro_records_apply_to_their_release_and_alone_judge_its_builds() {
    let mut both = advisory("BOTH", "Ubuntu:Pro:22.04:LTS", "1-1+esm1");
    let unmended = advisory("", "Ubuntu:22.04:LTS", "9")["affected"][0].take();
    both["affected"].as_array_mut().unwrap().push(unmended);
    both["severity"] = json!([{"type": "Ubuntu", "score": "negligible"}]);
    let records = [
        both,
        advisory("PRO", "Ubuntu:Pro:22.04:LTS", "1-1+esm2"),
        advisory("FIPS", "Ubuntu:Pro:FIPS-updates:22.04:LTS", "9"),
        advisory("OLDER", "Ubuntu:Pro:20.04:LTS", "9"),
    ];
    let jammy = |version| debian("ID=ubuntu\nVERSION_ID=22.04", version);
    assert_eq!(rated(&jammy("1-1"), &records), ["BOTH low", "PRO low"]);
    assert_eq!(rated(&jammy("1-1+esm1"), &records), ["PRO unknown"]);

    // The service lists a record if any of its entries holds.
    let listed = json!({"results": [{"vulns": [{"id": "BOTH"}]}]});
    let [both, ..] = records;
    let service = StandIn::of(
        Router::new()
            .route("/v1/querybatch", post(|| async move { Json(listed) }))
            .route("/v1/vulns/BOTH", get(|| async move { Json(both) })),
    );
    for (version, count) in [("1-1", 1), ("1-1+esm1", 0)] {
        let bom = service.run(&holding(&jammy(version)), &["image.tar"]).exits(0).json();
        assert_eq!(bom["vulnerabilities"].as_array().unwrap().len(), count);
    }
}

#[test]
fn a_distributions_own_words_rate_its_records_and_no_others() {
    let record = |id: &str, upstream: &[&str], urgency: &str| {
        let mut record = advisory(id, "Debian:12", "2");
        record["upstream"] = json!(upstream);
        record["affected"][0]["ecosystem_specific"] = json!({"urgency": urgency});
        record
    };
    let mut of_python = advisory("PYSEC-1", "PyPI", "2");
    of_python["aliases"] = json!(["CVE-1"]);
    of_python["summary"] = json!("Low: a word that rates nothing here");
    let records = [
        record("DEBIAN-CVE-1", &["CVE-1"], "unimportant"),
        record("DEBIAN-CVE-2", &["CVE-2"], "medium**"),
        record("DEBIAN-CVE-3", &["CVE-3"], "not yet assigned"),
        record("DSA-1", &["CVE-1", "CVE-2", "DEBIAN-CVE-1", "DEBIAN-CVE-2"], ""),
        record("DSA-2", &["CVE-1", "CVE-3"], ""),
        of_python,
    ];
    let layer = tar(&[
        ("etc/os-release", "ID=debian\nVERSION_ID=12"),
        ("var/lib/dpkg/status", "Package: openssl\nVersion: 1"),
        ("opt/openssl-1.dist-info/METADATA", "Name: openssl\nVersion: 1"),
    ]);
    let expected = [
        "DEBIAN-CVE-1 low",
        "DEBIAN-CVE-2 medium",
        "DEBIAN-CVE-3 unknown",
        "DSA-1 medium",
        "DSA-2 unknown",
        "PYSEC-1 unknown",
    ];
    assert_eq!(rated(&layer, &records), expected);

    let packed = fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/rpm/Packages.gz"));
    let mut database = Vec::new();
    std::io::copy(&mut flate2::read::GzDecoder::new(packed.unwrap()), &mut database).unwrap();
    let release = b"ID=almalinux\nVERSION_ID=9.4".to_vec();
    let layer = tar(&[("etc/os-release", release), ("var/lib/rpm/Packages", database)]);
    let records = ["Important", "Moderate"].map(|word| {
        let mut record = advisory(word, "AlmaLinux:9", "3:1-1");
        record["affected"][0]["package"]["name"] = json!("tool");
        record["summary"] = json!(format!("{word}: tool:1 security update"));
        record
    });
    assert_eq!(rated(&layer, &records), ["Important high", "Moderate medium"]);
}

#[test]
fn osv_is_asked_by_its_own_name_for_the_distribution_or_not_at_all() {
    let apk = |release| {
        tar(&[("etc/os-release", release), ("lib/apk/db/installed", "P:libssl3\nV:1\no:openssl")])
    };
    let (service, batches) = StandIn::faithful();
    for (layer, ecosystem) in [
        (bookworm("1"), "Debian:12"),
        (debian("ID=ubuntu\nVERSION_ID=\"24.04\"\nVERSION=\"24.04.1 LTS\"", "1"), "Ubuntu:24.04"),
        (apk("ID=alpine\nVERSION_ID=3.20.3"), "Alpine:v3.20"),
    ] {
        service.run(&holding(&layer), &["image.tar"]).exits(0);
        let expected =
            json!([{"package": {"ecosystem": ecosystem, "name": "openssl"}, "version": "1"}]);
        assert_eq!(batches.lock().unwrap().last().unwrap()["queries"], expected);
    }
    let unknown = holding(&debian("ID=debian", "1"));
    unknown.write("all.zip", dump(&[advisory("A", "Debian:12", "2")]));
    service.run(&unknown, &["image.tar"]).exits(1).says("would only look clean");
    unknown
        .run(["sbom", "image.tar", "--osv-db", "all.zip"])
        .exits(1)
        .says("would only look clean");
    let bom = service.run(&unknown, &["image.tar", "--osv-exclude", "pkg:deb/*"]).exits(0).json();
    assert_eq!(property(&bom["metadata"], "mcpvouch:osv-skipped"), Some("1"));
}

#[test]
fn diff_orders_a_distributions_versions() {
    let workspace = Workspace::new();
    for (name, version) in [("old.json", "3.0.11-1"), ("new.json", "3.0.11-1~deb12u2")] {
        workspace
            .write(name, holding(&bookworm(version)).run(["sbom", "image.tar"]).exits(0).stdout);
    }
    let drift = workspace.run(["diff", "old.json", "new.json", "--output", "json"]).exits(0).json();
    assert_eq!(
        (&drift["packages"][0]["name"], &drift["packages"][0]["change"]),
        (&json!("libssl3"), &json!("downgraded"))
    );
}

#[test]
fn a_package_that_a_new_release_keeps_has_not_changed() {
    let changes = |release: &str| {
        let workspace = Workspace::new();
        for (name, layer) in [("old.json", bookworm("1")), ("new.json", debian(release, "1"))] {
            workspace.write(name, holding(&layer).run(["sbom", "image.tar"]).exits(0).stdout);
        }
        let drift = workspace.run(["diff", "old.json", "new.json", "--output", "json"]).json();
        drift["packages"].as_array().unwrap().iter().filter(|it| it["name"] == "libssl3").count()
    };
    assert_eq!(changes("ID=debian\nVERSION_ID=13"), 0);
    assert_eq!(changes("ID=ubuntu\nVERSION_ID=24.04"), 1);
}

fn sample(name: &str) -> PathBuf {
    installed("sample-images").join(name)
}

/// The complete BOM of a sample image.
fn bom_of(name: &str) -> Value {
    let workspace = Workspace::new();
    let ran = Ran::of(workspace.command(["sbom"]).arg(sample(name))).exits(0);
    assert_eq!(ran.json()["compositions"][0]["aggregate"], "complete", "{}", ran.stderr);
    ran.json()
}

/// What a package manager listed.
fn listed(name: &str) -> BTreeSet<String> {
    let text = fs::read_to_string(sample(name)).unwrap();
    assert!(text.lines().count() > 5, "{text}");
    text.lines().map(str::to_owned).collect()
}

/// The `name version` of each package of a purl type that lies under a folder, if it has a path.
fn releases(bom: &Value, kind: &str, folder: &str) -> BTreeSet<String> {
    let is_wanted = |it: &&Value| {
        it["purl"].as_str().unwrap().starts_with(&format!("pkg:{kind}/"))
            && property(it, "mcpvouch:path").is_none_or(|path| path.starts_with(folder))
    };
    let text = |it: &Value, key: &str| it[key].as_str().unwrap().to_owned();
    components(bom)
        .iter()
        .filter(is_wanted)
        .map(|it| text(it, "name") + " " + &text(it, "version"))
        .collect()
}

/// Each of syft's purls of these types is one of ours. Ours is `generic` for a local package, and
/// leaves a colon as it is, which the purl specification asks for.
fn assert_syft_agrees(bom: &Value, source: &str, name: &str, kinds: &[&str]) {
    let workspace = Workspace::new();
    let mut syft = Command::new(installed("scanners/bin/syft"));
    syft.args(["scan", &format!("{source}:{}", sample(name).display()), "--output", "purls"]);
    let ran =
        Ran::of(syft.env("HOME", workspace.path("")).env("SYFT_CHECK_FOR_APP_UPDATE", "false"))
            .exits(0);
    let ours = purls(bom);
    let is_ours = |purl: &str| {
        let local = format!("pkg:generic/{}", purl.split_once('/').unwrap().1);
        ours.contains(&&*purl.replace("%3A", ":")) || ours.contains(&&*local)
    };
    for kind in kinds {
        let theirs: Vec<&str> =
            ran.stdout.lines().filter(|it| it.starts_with(&format!("pkg:{kind}/"))).collect();
        let missed: Vec<_> = theirs.iter().filter(|it| !is_ours(it)).collect();
        assert!(!theirs.is_empty() && missed.is_empty(), "{kind}: {missed:#?}");
    }
}

#[test]
#[ignore = "needs scripts/interop"]
fn a_debian_image_has_what_dpkg_npm_and_syft_list() {
    let bom = bom_of("debian-docker.tar");
    assert_eq!(releases(&bom, "deb", "/"), listed("debian.dpkg"));
    assert_eq!(releases(&bom, "npm", "/app/"), listed("debian.npm"));
    assert_syft_agrees(&bom, "docker-archive", "debian-docker.tar", &["deb", "npm", "cargo"]);
    let workspace = Workspace::new();
    let program = Ran::of(workspace.command(["sbom"]).arg(installed("scanners/bin/osv-scanner")))
        .exits(0)
        .json();
    assert!(releases(&program, "golang", "/").is_subset(&releases(
        &bom,
        "golang",
        "/usr/local/bin/"
    )));
    assert_eq!(bom_of("debian-oci.tar")["components"], bom["components"]);
}

#[test]
#[ignore = "needs scripts/interop"]
fn an_alpine_format_image_has_what_pip_and_syft_list() {
    let bom = bom_of("alpine.tar");
    assert_eq!(releases(&bom, "apk", "/"), listed("alpine.apk"));
    let normal = |line: &String| line.to_lowercase().replace('_', "-");
    assert_eq!(
        releases(&bom, "pypi", "/opt/venv/"),
        listed("alpine.pip").iter().map(normal).collect()
    );
    assert_syft_agrees(&bom, "docker-archive", "alpine.tar", &["apk", "pypi"]);
}

#[test]
#[ignore = "needs scripts/interop"]
fn an_rpm_image_has_what_rpm_and_syft_list() {
    for backend in ["sqlite", "bdb"] {
        let bom = bom_of(&format!("rpm-{backend}.tar"));
        assert_eq!(releases(&bom, "rpm", "/"), listed(&format!("rpm-{backend}.rpm")));
        assert_syft_agrees(&bom, "docker-archive", &format!("rpm-{backend}.tar"), &["rpm"]);
    }
}
