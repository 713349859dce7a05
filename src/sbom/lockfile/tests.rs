//! testdata/lockfiles holds one small project for each ecosystem, in each of its formats.

use std::{fs, path::Path, time::UNIX_EPOCH};

use serde_json::json;

use crate::sbom::{
    Bom, Error, Scope,
    tests::{SAMPLES, sample},
};

fn bom_from_files(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<Bom, Error> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    Bom::from_path(folder.path(), Scope::All)
}

/// A sample with its lockfile changed.
fn edited(name: &str, edit: impl Fn(&str) -> Vec<u8>) -> Result<Bom, Error> {
    let folder = Path::new(SAMPLES).join(name);
    let file = |name: String| {
        let text = fs::read_to_string(folder.join(&name)).unwrap();
        let bytes = if super::reader(&name).is_some() { edit(&text) } else { text.into() };
        (name, bytes)
    };
    bom_from_files(&names_in(&folder).into_iter().map(file).collect::<Vec<_>>())
}

fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// A line for each entry: its purl up to the qualifiers, its marks, and what it needs.
fn outline(bom: &Bom) -> Vec<String> {
    let line = |(entry, needs): (&crate::sbom::bom::Entry, &Vec<usize>)| {
        let mut words = vec![entry.purl.split('=').next().unwrap().to_owned()];
        words.extend(entry.package.hashes.iter().map(|hash| hash.alg.to_string()));
        words.extend(entry.package.is_dev.then(|| "dev".to_owned()));
        words.extend(entry.unverifiable.map(|reason| format!("({reason})")));
        words.extend(needs.iter().map(|to| format!(">{to}")));
        words.join(" ")
    };
    bom.entries.iter().zip(&bom.needs).map(line).collect()
}

#[test]
fn every_node_format_gives_the_same_graph() {
    let expected = [
        "pkg:npm/app@1.0.0 >1 >2 >3 >4",
        "pkg:npm/%40s/web@1.2.0 SHA-512 >5",
        "pkg:npm/fork@0.1.0?vcs_url (git source)",
        "pkg:npm/lint@3.0.0 SHA-512 dev >4",
        "pkg:npm/util@1.0.0 SHA-512",
        "pkg:npm/util@2.0.0 SHA-512",
    ];
    let without = |words: &[&str]| {
        expected.map(|line| words.iter().fold(line.to_owned(), |line, word| line.replace(word, "")))
    };
    for name in ["npm3", "pnpm5", "pnpm6", "pnpm9", "yarn1"] {
        assert_eq!(outline(&sample(name)), expected, "{name}");
    }
    assert_eq!(outline(&sample("npm1")), without(&["@0.1.0"]));
    assert_eq!(outline(&sample("bun"))[1..], without(&["@0.1.0"])[1..]);
    assert_eq!(outline(&sample("yarn8")), without(&[" SHA-512"]));
}

#[test]
fn python_formats_hash_the_source_distribution_or_a_lone_file() {
    let expected = [
        "pkg:pypi/app@1.0.0 >1 >2 >4",
        "pkg:pypi/fork@0.1.0?vcs_url (git source)",
        "pkg:pypi/lint@3.0.0 SHA-256 dev",
        "pkg:pypi/native-part@2.0",
        "pkg:pypi/web-kit@1.2.0 SHA-256 >3",
    ];
    for name in ["uv", "poetry1", "poetry2", "pylock"] {
        let bom = sample(name);
        let expected = expected
            .map(|line| if name == "pylock" { line.trim_end_matches(" dev") } else { line });
        assert_eq!(outline(&bom), expected, "{name}");
        assert_eq!(bom.entries[4].package.hashes[0].content, crate::Digest::of("web").to_string());
    }
    assert_eq!(
        outline(&sample("requirements"))[1..],
        [
            "pkg:pypi/fork?vcs_url (git source)",
            "pkg:pypi/lint@3.0.0 SHA-256",
            "pkg:pypi/native-part@2.0",
            "pkg:pypi/web-kit@1.2.0 (no checksum)",
        ]
    );
}

#[test]
fn cargo_and_go_keep_local_packages_out_of_the_registry() {
    for name in ["cargo1", "cargo4"] {
        let expected = [
            "pkg:cargo/app@1.0.0 >1 >3 >4",
            "pkg:cargo/fork@0.1.0?vcs_url (git source)",
            "pkg:cargo/util@1.0.0 SHA-256",
            "pkg:cargo/util@2.0.0%2Bbuild SHA-256",
            "pkg:generic/helper@0.1.0 (path source) >2",
        ];
        assert_eq!(outline(&sample(name)), expected, "{name}");
    }
    let expected = [
        "pkg:golang/code.example/app >1 >2 >3 >4",
        "pkg:generic/code.example/local (path source)",
        "pkg:golang/code.example/Web/v5@v5.1.0",
        "pkg:golang/code.example/new@v1.1.0",
        "pkg:golang/private.example/unsummed@v2.0.0%2Bincompatible (no checksum)",
    ];
    assert_eq!(outline(&sample("go")), expected);
    assert_eq!(outline(&sample("go/go.sum")), expected);
    assert!(!edited("go", |text| text.replace("1.25.0", "1.16").into()).unwrap().is_complete());
}

#[test]
fn windows_line_ends_and_encodings_give_the_same_bytes() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for name in names_in(SAMPLES) {
        let clean = sample(&name).to_cyclonedx(UNIX_EPOCH);
        assert!(sample(&name).is_complete(), "{name}");
        let windows = |text: &str| format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
        for bom in [
            edited(&name, |text| windows(text).into()),
            edited(&name, |text| utf16(&windows(text))),
        ] {
            assert_eq!(bom.unwrap().to_cyclonedx(UNIX_EPOCH), clean, "{name}");
        }
    }
}

#[test]
fn a_merge_conflict_or_an_unknown_version_is_named() {
    for name in names_in(SAMPLES) {
        let error = edited(&name, |text| format!("\n<<<<<<< HEAD\n{text}").into()).unwrap_err();
        assert!(error.to_string().contains("line 2 is a merge-conflict marker"), "{error}");
    }
    for (name, known, unknown) in [
        ("npm3", "Version\": 3", "Version\": 4"),
        ("bun", "Version\": 1", "Version\": 4"),
        ("pnpm9", "'9.0'", "'10.0'"),
        ("yarn1", "lockfile v1", "lockfile v3"),
        ("yarn8", "version: 8", "version: 99"),
        ("uv", "version = 1\n", "version = 2\n"),
        ("poetry2", "\"2.1\"", "\"3.0\""),
        ("pylock", "version = \"1.0\"", "version = \"2.0\""),
        ("cargo4", "version = 4", "version = 5"),
    ] {
        let error = edited(name, |text| text.replace(known, unknown).into()).unwrap_err();
        assert!(error.to_string().contains("unknown version"), "{name}: {error}");
    }
}

/// requirements.txt, go.mod and pylock.toml are still valid when they are cut between two lines.
#[test]
fn a_cut_that_loses_a_package_is_never_silent() {
    for name in names_in(SAMPLES) {
        let whole = sample(&name).purls().len();
        for step in 0..60 {
            let Ok(bom) = edited(&name, |text| text.as_bytes()[..text.len() * step / 60].into())
            else {
                continue;
            };
            let is_told = !bom.is_complete() || [0, whole].contains(&bom.purls().len());
            assert!(is_told || ["requirements", "go", "pylock"].contains(&&*name), "{name} {step}");
        }
    }
    for (name, text) in [
        ("requirements.txt", "a==1 \\\n"),
        ("requirements.txt", "a==1 --hash=sha256:ab"),
        ("requirements.txt", "a=="),
        ("go.mod", "module a.example\nrequire (\n b.example v1.0.0\n"),
    ] {
        let error = bom_from_files(&[(name, text)]).unwrap_err();
        assert!(error.to_string().contains("cut short"), "{error}");
    }
}

#[test]
fn requirements_that_hide_packages_make_it_incomplete() {
    for (line, cause) in [
        ("-r base.txt", "not followed"),
        ("--requirement=base.txt", "not followed"),
        ("--pre --requirem base.txt", "not followed"),
        ("# a comment\r-r base.txt", "not followed"),
        ("b>=1.0", "no == pin"),
        ("b==1.*", "no == pin"),
        ("-e /home/me/tool", "without naming"),
    ] {
        let files = [("requirements.txt", format!("a==1\n{line}\n")), ("base.txt", "c==1".into())];
        let bom = bom_from_files(&files).unwrap();
        assert!(!bom.is_complete() && bom.warnings().any(|it| it.contains(cause)), "{line}");
        assert!(!bom.purls().any(|purl| purl.contains("/c@")));
    }
}

#[test]
fn no_credential_or_local_path_reaches_the_document() {
    let text = "a @ git+https://me:hunter2@git.example/a.git@v1\n\
                b @ https://files.example/b.tar.gz?token=hunter2\n\
                c @ file:///home/hunter2/c\n\
                -e git+file:///home/hunter2/d#egg=d\n\
                /home/hunter2/e-1.0-py3-none-any.whl\n";
    let bom = bom_from_files(&[("requirements.txt", text)]).unwrap();
    assert_eq!(
        bom.purls().collect::<Vec<_>>(),
        [
            "pkg:generic/c",
            "pkg:generic/d",
            "pkg:generic/e@1.0",
            "pkg:pypi/a?vcs_url=git%2Bhttps:%2F%2Fgit.example%2Fa.git%40v1",
            "pkg:pypi/b?download_url=https:%2F%2Ffiles.example%2Fb.tar.gz",
        ]
    );
    assert!(!bom.to_cyclonedx(UNIX_EPOCH).contains("hunter2"));
}

#[test]
fn npm_copies_bundles_and_links_are_told_apart() {
    let sha1 = |letter: &str| format!("sha1-{}A=", letter.repeat(26));
    let lockfile = json!({"lockfileVersion": 3, "packages": {
        "": {"name": "app", "dependencies": {"a": "1", "gone": "1"}},
        "node_modules/a": {"version": "1.0.0", "integrity": sha1("A")},
        "node_modules/a/node_modules/inside": {"version": "1.0.0", "inBundle": true},
        "node_modules/a/node_modules/twin": {"version": "1.0.0", "integrity": sha1("B")},
        "node_modules/loose": {"version": "1.0.0", "inBundle": true},
        "node_modules/member": {"link": true, "resolved": "packages/m"},
        "node_modules/sheet": {"version": "1.0.0", "resolved": "https://cdn.example/sheet-1.0.0.tgz", "integrity": sha1("A")},
        "node_modules/twin": {"version": "1.0.0", "integrity": sha1("C")},
        "packages/m": {"version": "2.0.0"},
    }});
    let bom = bom_from_files(&[("npm-shrinkwrap.json", lockfile.to_string())]).unwrap();
    assert_eq!(
        outline(&bom)[1..],
        [
            "pkg:generic/member@2.0.0 (workspace source)",
            "pkg:npm/a@1.0.0 SHA-1",
            "pkg:npm/inside@1.0.0",
            "pkg:npm/loose@1.0.0 (no checksum)",
            "pkg:npm/sheet@1.0.0?download_url SHA-1",
            "pkg:npm/twin@1.0.0 SHA-1 SHA-1 (conflicting checksums)",
        ]
    );
    assert!(bom.warnings().any(|warning| warning.contains("no entry for \"gone\"")));
}

#[test]
fn deep_nesting_and_alias_bombs_are_refused() {
    let deep = "[".repeat(100_000);
    let nested = r#"{"a":{"dependencies":"#.repeat(5_000) + "{}" + &"}}".repeat(5_000);
    let bomb = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| {
        format!("{text}a{n}: &a{n} [*a{m}, *a{m}, *a{m}]\n", m = n - 1)
    });
    for (name, text) in [
        ("package-lock.json", format!(r#"{{"lockfileVersion":1,"dependencies":{nested}}}"#)),
        ("bun.lock", format!(r#"{{"packages":{{"a":{deep}"#)),
        ("pnpm-lock.yaml", format!("dependencies: {{a: {deep}")),
        ("pnpm-lock.yaml", format!("lockfileVersion: 5.4\n{bomb}dependencies: {{a: *a29}}")),
        ("uv.lock", format!("a = {deep}")),
    ] {
        assert!(bom_from_files(&[(name, text)]).is_err(), "{name}");
    }
}
