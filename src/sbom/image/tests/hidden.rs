//! Code that no package accounts for, and packages under other names.

use super::*;

const BUNDLED: &str = "may have them bundled in";
const UNCLAIMED: &str = "no metadata claims a Python package";
const RENAMED: &str = "another name than it states";

#[track_caller]
fn assert_complete(layer: Tar) {
    purls([layer]);
}

fn with_node() -> Tar {
    tar().file("usr/local/bin/node", elf(b""))
}

#[test]
fn javascript_with_no_installed_packages_is_a_gap() {
    for path in ["app/index.js", "server.mjs", "app/.build/index.cjs", "usr/lib/server/main.js"] {
        assert_gap([with_node().file(path, "")], &format!("{BUNDLED}: /{path}"));
    }
    assert_gap([with_node().file("usr/bin/server", "#!/usr/bin/env node\n")], BUNDLED);
    let bundle = || with_node().file("app/dist/index.js", "");
    let manifest = json!({"name": "app", "version": "1.0.0", "devDependencies": {"a": "1"}});
    assert_gap([bundle().manifest("app", manifest)], BUNDLED);
    assert_gap([bundle().folder("app/node_modules/.bin")], BUNDLED);
    assert_gap([bundle().manifest("usr/local/lib/node_modules/npm", json!({}))], BUNDLED);

    assert_complete(bundle().npm("a"));
    assert_complete(bundle().npm("@s/a"));
    assert_complete(tar().file("app/page.js", ""));
    for path in ["opt/yarn-v1.22.22/lib/cli.js", "root/.nvm/a.js", "app/static/a.js"] {
        assert_complete(with_node().file(path, "").file("start", "#!/bin/sh\nnode"));
    }
}

#[test]
fn any_python_module_that_no_distribution_claims_is_a_gap() {
    for path in ["six.py", "six.pyc", "_c.abi3.so", "space/inner/b.py", "b/__init__.pyc"] {
        let code = || python(tar(), "a", "").file(&format!("{SITE}/{path}"), "");
        assert_gap([code()], UNCLAIMED);
        let source = path.replace(".pyc", ".py");
        assert_complete(code().file(&format!("{SITE}/a-1.0.dist-info/RECORD"), source + ",,"));
    }
    for path in ["_virtualenv.py", "__pycache__/six.cpython-313.pyc", "README.txt", "a.py"] {
        assert_complete(python(tar(), "a", "").file(&format!("{SITE}/{path}"), ""));
    }
    let egg = tar()
        .file(&format!("{SITE}/old-1.egg-info/PKG-INFO"), "Name: old\nVersion: 1")
        .file(&format!("{SITE}/old-1.egg-info/top_level.txt"), "space\n..\n/\n")
        .file(&format!("{SITE}/space/old/fast.so"), elf(b""));
    assert_eq!(purls([egg.clone()]), ["pkg:pypi/old@1"]);
    assert_gap([egg.file(&format!("{SITE}/six.py"), "")], UNCLAIMED);
}

#[test]
fn a_binary_that_no_package_ships_is_listed_whatever_its_name_or_place() {
    for path in [
        "usr/lib/libstray.so.1",
        "bin/my.socket",
        "opt/addon.node",
        "usr/lib/libpython3.13.so",
        "app/node_modules/.cache/tool",
        "app/node_modules/.cache/node_modules/x/tool",
        "app/node_modules/a/node_modules/.bin/tool",
    ] {
        let listed = format!("pkg:generic/{}", path.rsplit('/').next().unwrap());
        assert_eq!(purls([tar().npm("a").file(path, elf(b""))]), [&listed, "pkg:npm/a@1.0.0"]);
        assert_gap([tar().npm("a").file(path, elf(b"/rustc/"))], "a Rust binary");
    }
    let generated = tar()
        .manifest("app/node_modules/.db/client", json!({"name": "client", "version": "1.0.0"}))
        .file("app/node_modules/.db/client/engine.so.node", elf(b"/rustc/"));
    assert_eq!(purls([generated]), ["pkg:generic/client@1.0.0"]);
}

/// `kind` is installed as `@s/b`, and `a` has this manifest.
fn aliased(project: Value, mut of_a: Value) -> Tar {
    (of_a["name"], of_a["version"]) = (json!("a"), json!("1.0.0"));
    (tar().manifest("app", project).manifest("app/node_modules/a", of_a))
        .manifest("app/node_modules/@s/b", json!({"name": "kind", "version": "1.0.0"}))
}

#[test]
fn an_alias_may_come_from_any_kind_of_override() {
    let alias = "npm:kind@1";
    for project in [
        json!({"overrides": {"@s/b@1": alias}}),
        json!({"overrides": {"a": {"@s/b": {".": alias}}}}),
        json!({"overrides": {"@s/b": "$c"}, "devDependencies": {"c": alias}}),
        json!({"resolutions": {"**/a/@s/b": "npm:kind"}}),
        json!({"pnpm": {"overrides": {"a@>1>@s/b@>=1": alias}}}),
        json!({"devDependencies": {"@s/b": "https://files.example/b.tgz"}}),
    ] {
        assert_complete(aliased(project, json!({"dependencies": {"@s/b": "1"}})));
    }
    assert_complete(aliased(json!({}), json!({"dependencies": {"@s/b": alias}})));
    let in_store = ".pnpm/kind@1/node_modules/kind";
    let by_pnpm = tar()
        .manifest(&format!("app/node_modules/{in_store}"), json!({"name": "kind", "version": "1"}))
        .symlink("app/node_modules/b", in_store);
    assert_eq!(purls([by_pnpm]), ["pkg:npm/kind@1"]);
}

#[test]
fn an_alias_counts_only_for_its_package_and_from_who_may_make_it() {
    let alias = json!({"@s/b": "npm:kind@1"});
    for (project, of_a) in [
        (json!({"overrides": {"@s/b": "1.0.0"}}), json!({})),
        (json!({"dependencies": {"@s/b": "npm:other@1"}}), json!({})),
        (json!({}), json!({"overrides": alias})),
        (json!({}), json!({"devDependencies": alias})),
        (json!({"dependencies": {"@s/b": "1"}}), json!({"dependencies": alias})),
    ] {
        assert_gap([aliased(project, of_a)], RENAMED);
    }
    let plain = || aliased(json!({}), json!({}));
    assert_gap(
        [plain().manifest("other", json!({"dependencies": alias, "overrides": alias}))],
        RENAMED,
    );
    let itself =
        json!({"name": "kind", "version": "1.0.0", "dependencies": alias, "overrides": alias});
    assert_gap([plain(), tar().manifest("app/node_modules/@s/b", itself)], RENAMED);
}
