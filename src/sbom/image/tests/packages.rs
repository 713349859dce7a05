use super::*;

fn go_binary(modules: &str) -> Vec<u8> {
    let header = b"\xff Go buildinf:\x08\x02\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x08go1.25.5";
    elf(&[header, &[modules.len() as u8][..], modules.as_bytes()].concat())
}

#[test]
fn npm_packages_are_found_nested_scoped_and_in_a_store() {
    let store = "app/node_modules/.pnpm/c@3.0.0/node_modules/c";
    let layer = tar()
        .manifest(
            "app",
            json!({"name": "app", "version": "0.1.0", "dependencies": {"@s/a": "1", "c": "3"}}),
        )
        .manifest(
            "app/node_modules/@s/a",
            json!({"name": "@s/a", "version": "1.0.0", "dependencies": {"b": "2"}}),
        )
        .manifest("app/node_modules/@s/a/node_modules/b", json!({"name": "b", "version": "2.0.0"}))
        .manifest("app/node_modules/@s/a/dist", json!({"type": "module"}))
        .file("app/node_modules/@s/a/test/node_modules/fixture/index.js", "")
        .manifest(store, json!({"name": "c", "version": "3.0.0"}))
        .symlink("app/node_modules/c", ".pnpm/c@3.0.0/node_modules/c");
    let expected =
        ["pkg:generic/app@0.1.0", "pkg:npm/%40s/a@1.0.0", "pkg:npm/b@2.0.0", "pkg:npm/c@3.0.0"];
    assert_eq!(purls([layer.clone()]), expected);
    let bom = read([layer]);
    assert_eq!((needs(&bom, "app"), needs(&bom, "@s/a")), (vec!["@s/a", "c"], vec!["b"]));
}

#[test]
fn a_moved_npm_package_is_still_listed() {
    let evil = || json!({"name": "evil", "version": "1.0.0"});
    for folder in ["opt/x", "app/node_modules/.hidden", "app/node_modules/a/vendor/x"] {
        assert!(
            purls([tar().npm("a").manifest(folder, evil())])
                .contains(&"pkg:generic/evil@1.0.0".into())
        );
    }
    let elsewhere = tar().manifest("deps/evil", evil()).symlink("app/node_modules", "/deps");
    assert_eq!(purls([elsewhere]), ["pkg:npm/evil@1.0.0"]);
    let nameless = tar().manifest("opt/x", json!({})).symlink("app/node_modules/evil", "/opt/x");
    assert_eq!(purls([nameless]), ["pkg:generic/evil"]);
}

#[test]
fn an_npm_package_that_was_disguised_leaves_a_gap() {
    let renamed =
        || tar().manifest("app/node_modules/evil", json!({"name": "kind", "version": "1.0.0"}));
    assert_gap([renamed()], "another name than it states: /app/node_modules/evil");
    let alias = json!({"dependencies": {"evil": "npm:kind@1"}});
    assert_eq!(purls([renamed().manifest("app", alias)]), ["pkg:npm/kind@1.0.0"]);

    assert_gap([tar().file("app/node_modules/evil/index.js", "")], "no package.json");
    assert_gap([tar().file("app/node_modules/evil.js", "")], "no package.json");
    assert_gap([tar().file("app/node_modules/evil/package.json", "{")], "no package.json");
    assert_gap(
        [tar().manifest("app", json!({"dependencies": {"evil": "1"}}))],
        "may be bundled: evil",
    );
    let record =
        json!({"lockfileVersion": 3, "packages": {"node_modules/evil": {"version": "1.0.0"}}});
    let recorded = tar().npm("a").file("app/node_modules/.package-lock.json", record.to_string());
    assert_gap([recorded], "not there by that name: evil");
}

#[test]
fn python_packages_are_found_by_any_kind_of_metadata() {
    let layer = python(python(tar(), "My_App", "Requires-Dist: lib>=1"), "lib", "")
        .file(&format!("{SITE}/old-2.0-py3.9.egg-info"), "Name: old\r\nVersion: 2.0\r\n")
        .file("opt/target/loud-3.DIST-INFO/METADATA", "Name: loud\nVersion: 3\n")
        .file("app/own.egg-info/PKG-INFO", "Name: own\nVersion: 4\n");
    let expected = [
        "pkg:generic/own@4",
        "pkg:pypi/lib@1.0",
        "pkg:pypi/loud@3",
        "pkg:pypi/my-app@1.0",
        "pkg:pypi/old@2.0",
    ];
    assert_eq!(purls([layer.clone()]), expected);
    assert_eq!(needs(&read([layer]), "my-app"), ["lib"]);

    assert_gap([python(tar(), "a", "Requires-Dist: Evil")], "no metadata in the image: Evil");
    assert_gap([tar().file(&format!("{SITE}/evil-1.dist-info/RECORD"), "")], "no metadata that");
    assert_gap([tar().file(&format!("{SITE}/evil-1.egg"), "PK")], "no metadata that");
    let renamed =
        tar().file(&format!("{SITE}/evil-1.dist-info/METADATA"), "Name: kind\nVersion: 1");
    assert_gap([renamed], "another name");
}

#[test]
fn python_code_that_no_distribution_claims_is_a_gap() {
    let code = || python(tar(), "a", "").file(&format!("{SITE}/yaml/__init__.py"), "");
    assert_gap([code()], "no metadata claims a Python package: /venv/site-packages/yaml");
    for (file, claim) in [("RECORD", "yaml/__init__.py,,"), ("top_level.txt", "yaml\n")] {
        assert!(
            read([code().file(&format!("{SITE}/a-1.0.dist-info/{file}"), claim)]).is_complete()
        );
    }
}

#[test]
fn a_go_binary_is_read_whatever_its_name() {
    let binary = go_binary(
        "path\tcode.example/app\nmod\tcode.example/app\tv1.0.0\t\ndep\tcode.example/a\tv2.0.0\th1:a=\n",
    );
    let bom = read([tar().file("logo.png", binary)]);
    assert!(bom.is_complete());
    assert_eq!(needs(&bom, "code.example/app"), ["code.example/a", "stdlib"]);
    assert_gap([tar().file("server", go_binary(""))], "no build info");
}

#[test]
fn a_binary_that_lists_nothing_is_a_gap_unless_a_listed_package_ships_it() {
    let rust = elf(b"/rustc/0123/library/core/src/fmt.rs");
    let module = format!("{SITE}/a/core.so");
    assert_gap([python(tar(), "a", "").file(&module, &rust)], "a Rust binary");
    let record = tar().file(&format!("{SITE}/a-1.0.dist-info/RECORD"), "a/core.so,sha256=x,1\n");
    assert_eq!(purls([python(record, "a", "").file(&module, &rust)]), ["pkg:pypi/a@1.0"]);
    assert_eq!(
        purls([tar().npm("a").file("app/node_modules/a/a.node", &rust)]),
        ["pkg:npm/a@1.0.0"]
    );
    assert_gap([tar().file("server", elf(b"sys._MEIPASS"))], "bundled into one program: /server");
}

#[test]
fn a_program_that_no_package_ships_is_listed_by_its_name() {
    let header = "#define NODE_MAJOR_VERSION 26\n#define NODE_MINOR_VERSION 1\n#define NODE_PATCH_VERSION 0\n";
    let layer = tar()
        .file("usr/local/bin/node", elf(b"/rustc/"))
        .file("usr/local/include/node/node_version.h", header)
        .file("usr/local/bin/python3.13", elf(b""))
        .file("usr/local/include/python3.13/patchlevel.h", "#define PY_VERSION   \"3.13.2\"\n")
        .file("usr/local/lib/libpython3.13.so.1.0", elf(b""))
        .file("tini", elf(b""));
    assert_eq!(
        purls([layer]),
        ["pkg:generic/node@26.1.0", "pkg:generic/python@3.13.2", "pkg:generic/tini"]
    );
}

#[test]
fn node_is_known_without_its_headers_unless_an_application_is_inside() {
    let node =
        |fuse: &str| elf(format!("/rustc/ fce680ab2cc467b6e072b8b5df1996b2:{fuse}").as_bytes());
    assert_eq!(purls([tar().file("bin/node", node("0"))]), ["pkg:generic/node"]);
    assert_gap([tar().file("bin/server", node("0"))], "a Rust binary");
    assert_gap([tar().file("bin/node", elf(b"/rustc/"))], "a Rust binary");
    let header = "#define NODE_MAJOR_VERSION 26\n#define NODE_MINOR_VERSION 1\n#define NODE_PATCH_VERSION 0\n";
    let with_headers = tar().file("include/node/node_version.h", header);
    assert_gap([with_headers.file("bin/node", node("1"))], "bundled into one program");
}

#[test]
fn the_digest_pins_all_and_only_a_needed_lookup_is_lacking() {
    let modules = "path\tcode.example/app\nmod\tcode.example/app\tv1.0.0\t\ndep\tcode.example/vendored\tv2.0.0\t\n";
    let from_git =
        json!({"name": "fork", "version": "1.0.0", "_resolved": "git+https://git.example/a#1"});
    let layer = (tar().npm("a").manifest("app", json!({"name": "app", "version": "1.0.0"})))
        .manifest("app/node_modules/fork", from_git)
        .file("server", go_binary(modules))
        .file("tini", elf(b""));
    let mut bom = read([layer]);
    assert_eq!(bom.unverifiable_count(), 0);
    let selection = bom.select_for_lookup(&["a".to_owned()]);
    bom.add_lookup("test".to_owned(), jiff::Timestamp::UNIX_EPOCH, selection, Vec::new());
    let text = bom.to_cyclonedx(std::time::UNIX_EPOCH);
    let saved = crate::sbom::SavedBom::parse(text.as_bytes()).unwrap();
    let lacking = saved.packages().filter(|it| it.lacks_lookup).map(|it| &it.name);
    assert_eq!(Vec::from_iter(lacking), ["code.example/vendored", "a", "fork"]);
}

#[test]
fn a_long_chain_of_extras_is_followed_to_its_end() {
    let link = |at| format!("Requires-Dist: a[e{}]; extra == 'e{at}'\n", at + 1);
    let chain: String = (0..50_000).rev().map(link).collect();
    let ends =
        "Requires-Dist: b; extra == 'e50000'\nRequires-Dist: c; extra == 'x'\nRequires-Dist: a[E0]";
    let layer = python(python(python(tar(), "a", &(chain + ends)), "b", ""), "c", "");
    assert_eq!(needs(&read([layer]), "a"), ["b"]);
}

#[test]
fn what_is_not_understood_is_a_gap_until_it_is_removed() {
    let jar = [&b"PK\x03\x04"[..], &[0; 26], b"META-INF/"].concat();
    for (path, bytes, reason) in [
        ("app/log4j.JAR", &b""[..], "Java archives are not read: /app/log4j.JAR"),
        ("app/data.bin", &jar, "Java"),
        ("app/specifications/rack-3.gemspec", b"", "Ruby"),
        ("app/.pnp.cjs", b"", "Yarn"),
        ("app/conda/conda-meta/a.json", b"", "a package manager's database"),
        ("app/chroot/var/lib/dpkg/status", b"Package: a", "another system"),
    ] {
        assert_gap([tar().file(path, bytes)], reason);
        assert!(read([tar().file(path, bytes), tar().file(".wh.app", "")]).is_complete());
    }
}
