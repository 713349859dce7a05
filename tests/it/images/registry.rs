//! Signing in to a registry, and what it may answer.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;
use crate::support::oci_registry::{Contents, SignIn, TOKEN, digest_of};

fn approved(lists_referrers: bool) -> (Cluster, Value, String) {
    let cluster = Cluster::new(lists_referrers);
    let image = cluster.push("1", json!({}));
    cluster.attest("run", "--image REPO:1");
    let bundle = cluster.attach("run", "ci", "1");
    (cluster, image, bundle)
}

#[test]
fn credentials_come_from_dockers_and_podmans_files_and_helpers() {
    let (cluster, ..) = approved(true);
    let (host, auth) = (cluster.registry.host(), BASE64_STANDARD.encode("me:hunter2"));
    let helper = "#!/bin/sh\nread -r host\necho '{\"Username\":\"me\",\"Secret\":\"hunter2\"}'\n";
    executable(&cluster.folder, "docker-credential-ours", helper);
    let in_file = json!({"auths": {host: {"auth": auth}}});
    let as_saved_on_windows = format!("\u{feff}{in_file:#}\n\n").replace('\n', "\r\n");
    for (sign_in, file, settings) in [
        (SignIn::Basic, ".docker/config.json", as_saved_on_windows),
        (SignIn::Bearer, ".config/containers/auth.json", in_file.to_string()),
        (SignIn::Bearer, ".docker/config.json", json!({"credHelpers": {host: "ours"}}).to_string()),
        (SignIn::Basic, ".docker/config.json", json!({"credsStore": "ours"}).to_string()),
        (
            SignIn::Bearer,
            ".docker/config.json",
            json!({"auths": {host: {"identitytoken": "identity"}}}).to_string(),
        ),
    ] {
        cluster.registry.contents().sign_in = sign_in;
        cluster.gate("1").exits(1).says("401").says(&format!("docker login {host}"));
        let path = cluster.folder.write(file, &settings);
        for line in
            ["verify oci://REPO:1 --key ci.pub", "sign run.json --key ci.key --attach REPO:1"]
        {
            let ran = Ran::of(cluster.command(line).env("PATH", cluster.folder.path(""))).exits(0);
            assert!(!ran.stderr.contains("hunter2") && !ran.stderr.contains(TOKEN));
        }
        fs::remove_file(path).unwrap();
    }
}

#[test]
fn a_refusal_says_which_credentials_were_wrong_or_missing() {
    let (cluster, ..) = approved(true);
    let host = cluster.registry.host();
    for (settings, why) in [
        (
            json!({"auths": {host: {"username": "me", "password": "stale"}}}).to_string(),
            "are current",
        ),
        (json!({"credsStore": "absent"}).to_string(), "helper is not on PATH"),
        ("{".to_owned(), "not Docker's JSON"),
    ] {
        cluster.folder.write(".docker/config.json", settings);
        cluster.registry.contents().sign_in = SignIn::None;
        cluster.gate("1").exits(0);
        cluster.registry.contents().sign_in = SignIn::Bearer;
        cluster.gate("1").exits(1).says("401").says("config.json").says(why);
    }
}

#[test]
fn credentials_reach_neither_the_storage_of_blobs_nor_a_plain_realm() {
    let ((cluster, ..), storage) = (approved(true), Registry::start(false));
    let settings =
        json!({"auths": {cluster.registry.host(): {"username": "me", "password": "hunter2"}}});
    cluster.folder.write(".docker/config.json", settings.to_string());
    storage.contents().stored = cluster.registry.contents().stored.clone();
    cluster.registry.contents().storage = Some(storage.origin().into());
    cluster.registry.contents().sign_in = SignIn::Bearer;
    cluster.gate("1").exits(0);
    assert_eq!(storage.contents().authorizations, ["", ""]);

    cluster.registry.contents().realm = Some("http://tokens.example/token".into());
    cluster.gate("1").exits(1).says("not HTTPS");
}

#[test]
fn bytes_that_are_not_those_of_their_digest_are_no_answer() {
    let (cluster, image, bundle) = approved(true);
    let changed = |digest: &str, change: fn(&mut Vec<u8>), line: &str| {
        let kept = cluster.registry.contents().stored[digest].clone();
        change(cluster.registry.contents().stored.get_mut(digest).unwrap());
        let ran = cluster.run(line).exits(1);
        cluster.registry.contents().stored.insert(digest.into(), kept);
        ran
    };
    let by_tag = "verify oci://REPO:1 --key ci.pub";
    let by_digest = format!("verify oci://{} --key ci.pub", cluster.pinned(&image));
    for line in [by_tag, &by_digest, "check --image REPO:1", "sbom oci://REPO:1"] {
        changed(digest(&image), |it| it.push(b' '), line).says("wrong digest");
    }
    changed(&digest_of(&bundle), |it| it[3] ^= 1, by_tag).says("wrong digest");
    changed(&digest_of(&bundle), |it| it.truncate(100), by_tag).says("truncated");
    changed(digest(&image), |it| it.resize(5 << 20, b' '), by_tag).says("more than 4");
    cluster.run(&by_digest).exits(0);
}

#[test]
fn a_list_that_may_lack_the_newest_bundle_is_no_answer() {
    for lists_referrers in [true, false] {
        let (cluster, image, _) = approved(lists_referrers);
        cluster.behave(&image, faulty());
        cluster.attest("later", "--image REPO:1");
        let later = digest_of(cluster.attach("later", "ci", "1"));
        cluster.gate("1").exits(2);
        let list = if lists_referrers { "page=1" } else { "manifests/sha256-" };
        for (path, status, why) in
            [(list, 429, "limits the rate"), (list, 403, "refused access"), (&later, 503, "503")]
        {
            cluster.registry.contents().fault = Some((path.into(), status));
            let ran = cluster.gate("1").exits(1).says(why).says("not now");
            assert!(!ran.stderr.contains('\u{1b}'));
        }
    }
}

#[test]
fn a_registry_that_gains_the_referrers_api_keeps_the_bundles_under_its_tag() {
    let (cluster, ..) = approved(false);
    let upgraded = Cluster { registry: Registry::start(true), folder: cluster.folder };
    upgraded.registry.contents().stored = cluster.registry.contents().stored.clone();
    upgraded.registry.contents().tags = cluster.registry.contents().tags.clone();
    upgraded.gate("1").exits(0);
}

#[test]
fn each_way_of_lacking_the_referrers_api_leads_to_the_tag() {
    let website = Registry::start(false);
    website.contents().fault = Some(("referrers".into(), 403));
    let quirks: [&dyn Fn(&mut Contents); 3] =
        [&|it| it.acknowledges_subjects = true, &|it| it.takes_tags_for_digests = true, &|it| {
            it.website = Some(website.origin().into())
        }];
    for quirk in quirks {
        let cluster = Cluster::new(false);
        quirk(&mut cluster.registry.contents());
        cluster.push("1", json!({}));
        cluster.gate("1").exits(1).says("no bundle");
        cluster.approve("1");
        cluster.gate("1").exits(0);
    }
}

#[test]
fn a_bundle_is_attached_once_and_only_to_its_subject() {
    for lists_referrers in [true, false] {
        let (cluster, _, bundle) = approved(lists_referrers);
        let reference = cluster.registry.name(":1").parse().unwrap();
        mcpvouch::registry::attach(&reference, bundle.as_bytes()).unwrap();
        assert_eq!(cluster.registry.contents().tags.len(), if lists_referrers { 1 } else { 2 });
        cluster.push("2", json!({}));
        cluster.run("sign run.json --key ci.key --attach REPO:2").exits(1).says("not about");
        assert_eq!(cluster.registry.contents().referrer_count(), 1);
    }
}

#[test]
fn the_bom_of_an_image_in_a_registry_is_made_only_from_whole_layers() {
    let cluster = Cluster::new(true);
    let manifest = br#"{"name": "left-pad", "version": "1.3.0"}"#;
    let (mut layer, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(manifest.len() as u64);
    layer
        .append_data(&mut header, "app/node_modules/left-pad/package.json", &manifest[..])
        .unwrap();
    let layer = layer.into_inner().unwrap();
    let image = cluster.registry.image("one", "s390x", std::slice::from_ref(&layer));
    cluster.registry.tag("1", &cluster.registry.index(&[&image]));
    cluster
        .run("sbom oci://REPO:1")
        .exits(0)
        .says("pkg:npm/left-pad@1.3.0")
        .says(&digest(&image)[7..]);

    let stored =
        |bytes: &[u8]| cluster.registry.contents().stored.insert(digest_of(&layer), bytes.into());
    stored(&layer[..1024]);
    cluster.run("sbom oci://REPO:1").exits(1).says("truncated");
    stored(String::from_utf8(layer.clone()).unwrap().replace("1.3.0", "1.3.1").as_bytes());
    cluster.run("sbom oci://REPO:1").exits(1).says("wrong digest");
    cluster.registry.contents().fault = Some((digest_of(&layer), 429));
    cluster.run("sbom oci://REPO:1").exits(1).says("limits the rate");
}
