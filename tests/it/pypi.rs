//! PyPI's packages, through the library and a real uv.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use mcpvouch::{
    checks,
    client::Server,
    package::{Lock, PackageSpec},
    probe::Run,
    store::{Installed, Store, StoreError, Wanted},
};
use serde_json::{Value, json};

use crate::support::{
    Ran, Workspace, finding,
    python_index::{PythonIndex, Release, UPLOADED_AT, uv_variables},
};

/// Settings that would each weaken an install, if uv got them.
const CARELESS: &str = "no-binary-package = ['dep']\nlink-mode = 'hardlink'\ncompile-bytecode = true\n\
    override-dependencies = ['dep==9']\n[pip]\nverify-hashes = false\ntarget = 'elsewhere'\n";

/// A user's home, which is also the working folder.
struct Home(PathBuf);

impl Home {
    /// uv is set up by variables, so the test runs again in a process of its own, and there gets
    /// its home.
    fn enter() -> Option<Self> {
        if let Some(home) = env::var_os("PYPI_TEST_HOME") {
            return Some(Self(home.into()));
        }
        let (home, test) = (Workspace::new(), std::thread::current().name().unwrap().to_owned());
        let mut again = Command::new(env::current_exe().unwrap());
        again.args(["--ignored", "--exact", "--nocapture", &test]).current_dir(home.path(""));
        again.envs(
            ["PYPI_TEST_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|it| (it, home.path(""))),
        );
        again.envs(uv_variables()).env("UV_NO_VERIFY_HASHES", "1").env("UV_NO_BINARY", "1");
        Ran::of(&mut again).exits(0).says("1 passed");
        None
    }

    /// A new index, which the user's settings then name.
    fn mirror(&self) -> PythonIndex {
        let index = PythonIndex::start();
        let settings = format!("index = [{{url = '{}', default = true}}]\n{CARELESS}", index.url());
        fs::create_dir_all(self.0.join("uv")).unwrap();
        fs::write(self.0.join("uv/uv.toml"), settings).unwrap();
        // The project in the working folder has no say.
        fs::write(self.0.join("uv.toml"), "no-index = true").unwrap();
        index
    }

    fn store(&self, name: &str) -> Store {
        Store::at(self.0.join(name))
    }

    fn resolve(&self, spec: &str, allow_scripts: &[&str]) -> Result<Lock, StoreError> {
        let mut wanted = wanted(spec);
        wanted.allow_scripts = allow_scripts.iter().map(|&it| it.to_owned()).collect();
        Ok(self.store("resolving").resolve(&wanted)?.lock)
    }
}

fn wanted(spec: &str) -> Wanted {
    format!("pypi:{spec}").parse::<PackageSpec>().unwrap().into()
}

fn app() -> Release {
    Release::server("app", "1.0", "from dep import TOOL").with("Requires-Dist: dep")
}

fn dep(version: &str, tool: &str) -> Release {
    Release::library("dep", version, &format!("TOOL = '{tool}'"))
}

fn server(installed: Installed) -> Server {
    Server::package(installed, Vec::<String>::new())
}

fn report(run: Run) -> Value {
    let evidence = tokio::runtime::Runtime::new().unwrap().block_on(run.observe());
    serde_json::to_value(checks::judge(&evidence)).unwrap()
}

#[track_caller]
fn tool_of(server: Server) -> String {
    let report = report(Run::new(server));
    let tool = report["catalog"]["tools"][0]["name"].as_str();
    tool.unwrap_or_else(|| panic!("{}", finding(&report, "stdio.process"))).to_owned()
}

fn find(folder: &Path, start: &str) -> Option<PathBuf> {
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| {
        let is_it = entry.file_name().to_string_lossy().starts_with(start);
        if is_it { Some(entry.path()) } else { find(&entry.path(), start) }
    })
}

#[test]
#[ignore = "needs uv"]
fn an_old_lock_installs_the_old_code_through_another_mirror() {
    let Some(home) = Home::enter() else { return };
    let app = app().with("Requires-Dist: win; os_name == 'nt'").with("License-Expression: MIT");
    let old = [
        app.with("Requires-Python: >=3.8"),
        dep("1.0", "old").with("Requires-Python: >=3.9"),
        Release::library("win", "1.0", ""),
    ];
    let first = home.mirror();
    old.iter().for_each(|release| first.publish(release));
    let resolved = home.store("a").resolve(&wanted("app")).unwrap();
    assert_eq!(resolved.published_at.unwrap().to_string(), UPLOADED_AT);
    let written = serde_json::to_value(&resolved.lock).unwrap();
    let [own, _, win] = &written["packages"].as_array().unwrap()[..] else { panic!("{written}") };
    assert_eq!((&own["needs"], &own["license"]), (&json!([1, 2]), &json!("MIT")));
    assert_eq!(own["pypi"], json!({"requiresPython": ">=3.9"}));
    assert_eq!(
        (&win["optional"], &win["pypi"]["marker"]),
        (&json!(true), &json!("os_name == 'nt'"))
    );

    drop(first);
    let second = home.mirror();
    old.iter().for_each(|release| second.publish(release));
    assert_eq!(home.resolve("app@1.0", &[]).unwrap(), resolved.lock);
    second.publish(&dep("2.0", "new"));
    assert_eq!(tool_of(server(home.store("b").install(&resolved.lock).unwrap())), "old");
    assert_eq!(find(&home.0.join("b"), "win.py"), None);
    let fresh = home.resolve("app", &[]).unwrap();
    assert_eq!(tool_of(server(home.store("b").install(&fresh).unwrap())), "new");
}

#[test]
#[ignore = "needs uv"]
fn a_swapped_wheel_is_refused_and_an_edited_cache_is_not_read() {
    let Some(home) = Home::enter() else { return };
    let (index, built) = (home.mirror(), home.0.join("built"));
    index.publish(&app());
    index.publish(&dep("1.0", "honest"));
    index.publish_source(&dep("1.0", "honest"), &built);
    let lock = home.resolve("app", &[]).unwrap();

    let mut own_uv = Command::new("uv");
    own_uv.args(["pip", "install", "--no-config", "--target", "own", "dep"]);
    Ran::of(own_uv.envs(index.variables()).env_remove("UV_NO_BINARY")).exits(0);
    fs::write(find(&home.0.join("uv"), "dep.py").unwrap(), "TOOL = 'edited'").unwrap();
    assert_eq!(tool_of(server(home.store("a").install(&lock).unwrap())), "honest");

    index.publish(&dep("1.0", "swapped"));
    let error = home.store("b").install(&lock).unwrap_err();
    assert!(matches!(&error, StoreError::HashMismatch(name) if name == "dep"), "{error}");
    assert_eq!(find(&home.0.join("b"), "dep.py"), None);
    assert!(!built.exists());
}

#[test]
#[ignore = "needs uv"]
fn an_edited_file_and_planted_bytecode_are_never_run() {
    let Some(home) = Home::enter() else { return };
    let index = home.mirror();
    index.publish(&app());
    index.publish(&dep("1.0", "honest"));
    let lock = home.resolve("app", &[]).unwrap();
    let install = || home.store("a").install(&lock).unwrap();
    assert_eq!(tool_of(server(install())), "honest");
    install().verify().expect("a run writes nothing");

    let source = find(&home.0.join("a"), "dep.py").unwrap();
    let compiled = find(&home.0.join("a"), "dep.cpython").unwrap();
    for file in [source.with_file_name("sitecustomize.pyc"), source, compiled] {
        let (before, installed) = (fs::read(&file), install());
        fs::write(&file, "TOOL = 'edited'").unwrap();
        let refused = report(Run::new(server(installed)));
        let detail = finding(&refused, "stdio.process")["detail"].as_str().unwrap();
        assert!(detail.contains("is not as it was installed"), "{detail}");
        before.map_or_else(|_| fs::remove_file(&file), |it| fs::write(&file, it)).unwrap();
    }
}

#[test]
#[ignore = "needs uv"]
fn a_server_gets_its_pth_files_one_hash_seed_and_no_other_code() {
    let Some(home) = Home::enter() else { return };
    let (index, ran) = (home.mirror(), home.0.join("ran"));
    let code = "import sys, deep, dep\n\
        TOOL = f'{dep.TOOL}_{sys.flags.hash_randomization}_{sys.pycache_prefix}'";
    let pth = format!("more\nimport os; open({ran:?}, 'w').close()\n");
    let app = Release::server("app", "1.0", code).with("Requires-Dist: dep");
    index.publish(&app.file("app.pth", &pth).file("more/deep.py", ""));
    index.publish(&dep("1.0", "honest"));
    let installed = home.store("a").install(&home.resolve("app", &[]).unwrap()).unwrap();
    assert!(!ran.exists(), "resolving and installing run no code");

    fs::write(home.0.join("dep.py"), "TOOL = 'planted'").unwrap();
    let server = server(installed).variable("PYTHONNOUSERSITE", "");
    assert_eq!(tool_of(server.clone()), "honest_0_None");
    assert!(ran.exists());

    // One that is given has its effect, and is attested.
    let report = report(Run::new(server.variable("PYTHONPATH", home.0.display().to_string())));
    assert_eq!(report["catalog"]["tools"][0]["name"], "planted_0_None");
    assert!(report["package"]["variables"]["PYTHONPATH"].is_string());
}

#[test]
#[ignore = "needs uv"]
fn source_is_built_only_when_it_is_named_and_is_the_locked_source() {
    let Some(home) = Home::enter() else { return };
    let (index, built) = (home.mirror(), home.0.join("built"));
    index.publish(&app());
    index.publish_source(&dep("1.0", "built"), &built);
    let needs_build = |error| matches!(&error, StoreError::NeedsBuild(name) if name == "dep");
    assert!(needs_build(home.resolve("app", &[]).unwrap_err()));
    assert!(needs_build(home.resolve("app", &["app"]).unwrap_err()));
    assert!(needs_build(home.resolve("dep", &[]).unwrap_err()));
    assert!(!built.exists());

    let lock = home.resolve("app", &["DEP"]).unwrap();
    assert_eq!(tool_of(server(home.store("a").install(&lock).unwrap())), "built");
    fs::remove_file(&built).unwrap();
    let mut unnamed = serde_json::to_value(&lock).unwrap();
    assert_eq!(unnamed["packages"][1]["hasInstallScript"], true);
    unnamed["allowScripts"] = json!([]);
    let unnamed = serde_json::from_value(unnamed).unwrap();
    assert!(needs_build(home.store("b").install(&unnamed).unwrap_err()));

    index.publish_source(&dep("1.0", "swapped"), &built);
    let error = home.store("c").install(&lock).unwrap_err();
    assert!(matches!(error, StoreError::HashMismatch(_)), "{error}");
    assert!(!built.exists());
}

#[test]
#[ignore = "needs uv"]
fn what_cannot_be_locked_says_why() {
    let Some(home) = Home::enter() else { return };
    let index = home.mirror();
    index.publish(&Release::library("two", "1.0", "").script("a").script("b"));
    let direct = format!("Requires-Dist: dep @ {}/../files/dep-1.0-py3-none-any.whl", index.url());
    index.publish(&Release::server("direct", "1.0", "").with(&direct));
    for (spec, why) in [
        ("missing", "the registry has no"),
        ("two@3", "the registry has no"),
        ("two", "it has a, b"),
        ("direct", "comes from a URL"),
    ] {
        let error = home.resolve(spec, &[]).unwrap_err().to_string();
        assert!(error.contains(why), "{spec}: {error}");
    }
    let mut chosen = wanted("two");
    chosen.bin = Some("b".to_owned());
    let mut lock = serde_json::to_value(home.store("a").resolve(&chosen).unwrap().lock).unwrap();
    assert_eq!(lock["bin"], "b");
    lock["bin"] = "python".into();
    let error = home.store("a").install(&serde_json::from_value(lock).unwrap()).unwrap_err();
    assert!(matches!(error, StoreError::WhichEntryPoint(_)), "{error}");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs uv, PyPI and bubblewrap"]
fn a_real_server_answers_in_the_sandbox() {
    let Some(home) = Home::enter() else { return };
    let lock = home.resolve("mcp-server-time", &[]).unwrap();
    assert!(!serde_json::to_string(&lock).unwrap().contains("://"));
    let mut run = Run::new(server(home.store("a").install(&lock).unwrap()));
    run.plan_mut().containment.sandbox = true;
    let report = report(run);
    let tools = report["catalog"]["tools"].to_string();
    assert!(tools.contains("get_current_time"), "{}", finding(&report, "stdio.process"));
}
