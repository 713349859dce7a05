use super::*;
use crate::support::{
    npm_registry::{NpmRegistry, server_code},
    python_index::{PythonIndex, Release},
};

#[test]
#[ignore = "needs npm"]
fn a_runners_entry_gets_the_approved_package_under_a_bare_path() {
    let (laptop, registry) = (Laptop::new(), NpmRegistry::start());
    let manifest = json!({"name": "greeter", "version": "1.0.0", "bin": "index.js"});
    registry.publish(manifest, &[("index.js", &server_code("process.env.WORD || 'greet'"))]);
    let approve = "approve --package npm:greeter --samples 1 --key ../ci.key --bundle ../approvals/g.json --stdio-set WORD=hello";
    Ran::of(registry.point(&mut laptop.command(approve))).exits(0);
    let npx = |package: &str, env: Value| json!({"command": "npx", "args": ["-y", package, "x"], "env": env});
    laptop.configure(
        CURSOR,
        json!({
            "any": npx("greeter@latest", json!({"WORD": "hello"})),
            "other": npx("greeter@2.0.0", json!({})),
            "range": npx("greeter@^2", json!({})),
            "loading": npx("greeter", json!({"NODE_OPTIONS": "--require ./planted.js"})),
            "pathless": npx("greeter", json!({"PATH": "/nowhere"})),
        }),
    );
    let plain = laptop.home.read(CURSOR);
    let rows = laptop.rows(WRAP, 2);
    assert_eq!(column(&rows, "outcome"), "wrapped refused refused left left");
    assert_eq!(rows[0]["pins"], "code_and_catalog");
    assert!(
        laptop.entry("any")["args"]
            .to_string()
            .ends_with(r#""npm:greeter","--stdio-env","WORD","--","x"]"#)
    );
    laptop.tools_through("any").exits(0).says("hello");

    let wrapped = laptop.home.read(CURSOR);
    let longer = format!("{}:/more", std::env::var("PATH").unwrap());
    Ran::of(laptop.command(WRAP).env("PATH", longer)).says("unchanged");
    assert_eq!(laptop.home.read(CURSOR), wrapped);
    laptop.run("unwrap").exits(0);
    assert_eq!(laptop.home.read(CURSOR), plain);

    laptop.edit(|servers| servers.as_object_mut().unwrap().retain(|name, _| name == "any"));
    laptop.run(WRAP).exits(0);
    laptop.run("doctor --check").exits(0).says("code and catalog");
    laptop.edit(|servers| servers["any"]["env"]["WORD"] = "bye".into());
    laptop.run("doctor --check").exits(2).says("tool bye");
}

#[test]
#[ignore = "needs uv"]
fn a_python_runners_entry_must_name_the_approved_entry_point() {
    let (laptop, index) = (Laptop::new(), PythonIndex::start());
    index.publish(&Release::server("app", "1.0", "TOOL = 'greet'"));
    let run = |line: &str| Ran::of(laptop.command(line).envs(index.variables()));
    run("approve --package pypi:app --samples 1 --key ../ci.key --bundle ../approvals/a.json")
        .exits(0);
    let uvx = |words: &[&str]| json!({"command": "uvx", "args": words});
    let servers = json!({"a": uvx(&["App==1.0.0"]), "b": uvx(&["--from", "app", "other"])});
    laptop.configure(CURSOR, servers);
    run(WRAP).exits(2).says("cursor/b: it starts other");
    laptop.tools_through("a").exits(0).says("greet");
}
