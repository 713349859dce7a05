use std::{io::Write, time::SystemTime};

use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::*;

const A: &str = "pkg:npm/a@1.0.0";
const B: &str = "pkg:npm/b@1.0.0";
const MANIFEST_OF_A: &str = r#"{"name": "a", "version": "1.0.0"}"#;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn pax(records: &[(&str, &str)]) -> Vec<u8> {
    let record =
        |(key, value): &(&str, &str)| format!("{:03} {key}={value}\n", key.len() + value.len() + 6);
    records.iter().map(record).collect::<String>().into_bytes()
}

#[track_caller]
fn assert_refused(result: Result<Bom, crate::sbom::Error>, expected: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn the_root_is_the_image_by_its_digest() {
    let mut blobs = Memory::default();
    let image = blobs.add_image(&[tar().npm("a").0]);
    let mut listed = blobs.add(image.to_string().as_bytes());
    listed["platform"] = json!(crate::image::Platform::host());
    let index = json!({"manifests": [listed]});
    let digest = crate::base::digest::Digest::of(index.to_string());
    let text = blobs.bom(&index).unwrap().to_cyclonedx(SystemTime::UNIX_EPOCH);
    let root = &serde_json::from_str::<Value>(&text).unwrap()["metadata"]["component"];
    assert_eq!(root["type"], "container");
    assert_eq!(
        root["purl"],
        format!("pkg:oci/app@sha256:{digest}?repository_url=registry.example%2Fteam%2FApp")
    );
    assert_eq!(root["hashes"][0]["content"], digest.to_string());
}

#[test]
fn every_part_of_a_compressed_layer_is_read() {
    let (a, b) = (tar().npm("a").0, tar().npm("b").0);
    let zstd = |bytes: &[u8]| compress_to_vec(bytes, CompressionLevel::Fastest);
    let skipped = b"\x50\x2a\x4d\x18\x02\0\0\0..".to_vec();
    assert_eq!(purls([Tar([gzip(&a), gzip(&b)].concat())]), [A, B]);
    assert_eq!(purls([Tar([zstd(&a), skipped.clone(), zstd(&b), skipped].concat())]), [A, B]);
}

#[test]
fn a_whiteout_hides_only_what_lower_layers_hold() {
    let both = || tar().npm("a").npm("b");
    assert_eq!(purls([both(), tar().file("app/node_modules/.wh.a", "")]), [B]);
    assert_eq!(purls([tar().npm("a"), tar().npm("b").file("app/.wh..wh..opq", "")]), [B]);
    assert_eq!(purls([both().file("app/node_modules/.wh.a", "")]), [A, B]);
    assert_eq!(purls([both(), tar().file(".wh.app", ""), tar().npm("a")]), [A]);
}

#[test]
fn what_an_overlay_would_keep_is_kept() {
    let linked = tar().npm("a").symlink("short", "app/node_modules");
    assert_eq!(purls([linked.clone(), tar().file("short/.wh.a", "")]), [A]);
    assert_eq!(purls([tar().npm("a"), tar().file(".wh..wh..opq", "")]), [A]);
    assert_eq!(purls([tar().npm("a"), tar().header(b'3', "app", "", 0)]), [A]);
    assert_gap([linked, tar().file("short/a/package.json", "{}")], "engines may differ");
    assert_gap([tar().npm("a"), tar().file("app", "").folder("app")], "engines may differ");
}

#[test]
fn a_member_of_another_kind_replaces_what_was_there() {
    assert_eq!(purls([tar().npm("a").npm("b"), tar().file("app/node_modules/a", "")]), [B]);
    assert_eq!(
        purls([tar().npm("a"), tar().symlink("app", "gone"), tar().folder("app").npm("b")]),
        [B]
    );
    assert_eq!(purls([tar().npm("a"), tar().folder("app/").folder("./")]), [A]);
}

#[test]
fn odd_paths_land_where_an_engine_puts_them() {
    for path in ["./app//node_modules/a", "/app/node_modules/a", "../../app/x/../node_modules/./a"]
    {
        let upper = tar().file(&format!("{path}/package.json"), MANIFEST_OF_A);
        assert_eq!(
            purls([tar().manifest("app/node_modules/a", json!({"version": "2"})), upper]),
            [A]
        );
    }
    let named = |name: &[u8]| tar().member(b'L', "", name);
    let lower = named(b"\xff/node_modules/a/package.json\0").file("cut", MANIFEST_OF_A);
    assert_eq!(purls([lower, named(b".wh.\xfe").file("cut", "")]), [A]);
}

#[test]
fn a_link_leads_to_a_file_of_any_name_in_any_lower_layer() {
    let stored = || tar().file("store/3f9a", MANIFEST_OF_A);
    let path = "app/node_modules/a/package.json";
    assert_eq!(purls([stored().hard_link(path, "./store/3f9a"), tar().file(".wh.store", "")]), [A]);
    assert_eq!(purls([stored(), tar().symlink(path, "../../../../store/3f9a")]), [A]);
    assert_gap([tar().symlink(path, "package.json")], "no package.json that can be read");
    assert_gap([tar().hard_link(path, "gone")], "engines may differ");
}

#[test]
fn headers_are_read_as_go_reads_them() {
    let path = "app/node_modules/a/package.json";
    let twice = pax(&[("path", "readme"), ("path", path)]);
    let smuggled = pax(&[("comment", "\n15 path=readme")]);
    assert_eq!(purls([tar().member(b'x', "", &twice).file("readme", MANIFEST_OF_A)]), [A]);
    assert_eq!(purls([tar().member(b'x', "", &smuggled).npm("a")]), [A]);
    // Neither a folder's size, nor one that PAX overrides, swallows the member after it.
    assert_eq!(purls([tar().header(b'5', "x", "", 1024).npm("a")]), [A]);
    assert_eq!(
        purls([tar()
            .member(b'x', "", &pax(&[("size", "0")]))
            .header(b'0', "x", "", 1024)
            .npm("a")]),
        [A]
    );
    let sparse = tar().member(b'x', "", &pax(&[("GNU.sparse.name", path)])).file("x", "");
    assert_refused(fixture::bom(&[sparse.0]), "sparse");
}

#[test]
fn a_layer_that_is_not_the_described_one_is_refused() {
    let plain = tar().npm("a").file("filler", [7; 4096]).0;
    for layer in [plain.clone(), gzip(&plain)] {
        let changed = |change: fn(&mut Vec<u8>)| {
            let mut blobs = Memory::default();
            let manifest = blobs.add_image(&[tar().npm("b").0, layer.clone()]);
            change(blobs.0.values_mut().find(|it| **it == layer).unwrap());
            blobs.bom(&manifest)
        };
        assert_refused(changed(|it| it.truncate(it.len() / 2)), "is truncated: it ends after");
        assert_refused(changed(|it| it[40] ^= 1), "has the wrong digest");
        assert_refused(changed(|it| *it.last_mut().unwrap() ^= 1), "layer 2 of 2: sha256:");

        let mut blobs = Memory::default();
        let mut manifest = blobs.add_image(&[tar().npm("b").0]);
        manifest["layers"][0] = blobs.add(&layer);
        assert_refused(blobs.bom(&manifest), "the configuration says");
        manifest["layers"] = json!([]);
        assert_refused(blobs.bom(&manifest), "list 0 and 1 layers");
        manifest["config"] = blobs.add(br#"{"rootfs": {"diff_ids": []}, "RootFS": {}}"#);
        assert_refused(blobs.bom(&manifest), "letter case");
    }
    assert_refused(fixture::bom(&[plain[..2000].to_vec()]), "it is truncated");
    assert_refused(fixture::bom(&[vec![b'x'; 512]]), "is no tar");
}

#[test]
fn links_cannot_multiply_what_is_held() {
    // Each member has a short path, and each link adds to the real one.
    let name = "n".repeat(90);
    let layer = (0..30).fold(tar().folder("l0"), |layer, at| {
        let folder = format!("l{at}/{name}");
        layer.folder(&folder).symlink(&format!("l{}", at + 1), &folder)
    });
    assert!(fixture::bom(std::slice::from_ref(&layer.0)).is_ok());
    let long = format!("l30/{}", "m/".repeat(100) + &"m".repeat(2000));
    assert_refused(
        fixture::bom(&[layer.member(b'L', "", long.as_bytes()).file("x", "").0]),
        "4096 bytes",
    );

    let needs: String = (0..1000).map(|at| format!("Requires-Dist: a; {at}\n")).collect();
    let linked = (0..2001).fold(python(tar(), "a", &needs), |layer, at| {
        layer.symlink(&format!("{SITE}/a-{at}.dist-info"), "a-1.0.dist-info")
    });
    assert_refused(fixture::bom(&[linked.0]), "2,000,000 declared dependencies");
}

#[test]
fn what_is_past_a_limit_is_refused_before_it_is_read() {
    let refused = |layer: Tar, limit| assert_refused(fixture::bom(&[layer.0]), limit);
    refused(tar().header(b'0', "huge", "", 33 << 30), "limit of 32 GiB");
    refused(tar().header(b'L', "", "", 1 << 30), "limit of 1 MiB");
    refused(tar().member(b'L', "", &[b'a'; 5000]).file("x", ""), "4096 bytes in a path");
    refused(
        tar().member(b'L', "", "a/".repeat(300).as_bytes()).file("x", ""),
        "256 nested folders",
    );
    refused(tar().file("lib/apk/db/installed", "P:a\n\n".repeat(300_000)), "250,000 packages");
    assert_refused(fixture::bom(&vec![Vec::new(); 513]), "limit of 512 layers");

    let mut blobs = Memory::default();
    let mut manifest = blobs.add_image(&[Vec::new()]);
    manifest["layers"][0]["size"] = json!(u64::MAX);
    assert_refused(blobs.bom(&manifest), "limit of 32 GiB");
}
