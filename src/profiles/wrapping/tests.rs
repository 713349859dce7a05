use serde_json::json;

use super::*;
use crate::profiles::splice::Syntax::{self, Json, Toml};

const RUNNER: usize = 3;

fn entry(syntax: Syntax, text: &str) -> Entry {
    Entry::new(Fragment::of(text, syntax, &["s".to_owned()]).unwrap()).unwrap()
}

fn finish(entry: Entry, text: &str) -> String {
    assert_eq!(entry.fragment.split().unwrap().1, entry.surroundings);
    let mut text = text.to_owned();
    entry.fragment.put_back(&mut text);
    text
}

/// Wraps the entry `s`. A command that starts with `npx` is taken for a package.
fn wrap(syntax: Syntax, text: &str) -> Edited<String> {
    let mut entry = entry(syntax, text);
    let launch = entry.launch()?;
    let line = launch[entry.program_member()].as_str().unwrap_or_default();
    let mut words = shlex::split(&line.replace('\\', r"\\")).unwrap();
    words.extend(strings(&launch, "args").unwrap_or_default());
    let server = match words.first() {
        None => Guarded::Url,
        Some(program) => Guarded::Process {
            runner_words: if program == "npx" { RUNNER } else { 0 },
            variables: launch["env"]
                .as_object()
                .into_iter()
                .flat_map(|it| it.keys().cloned())
                .collect(),
            search_path: Some("/bin".to_owned()),
            words,
        },
    };
    let guard = Guard { program: "/mcpvouch".into(), arguments: vec!["/b.json".into()], server };
    entry.wrap(&guard, &Additions::default()).map(|()| finish(entry, text))
}

fn unwrap(syntax: Syntax, text: &str) -> Edited<String> {
    let mut entry = entry(syntax, text);
    entry.unwrap()?.require_none().map(|()| finish(entry, text))
}

fn launch(syntax: Syntax, text: &str) -> Value {
    entry(syntax, text).launch().unwrap()
}

const LAYOUTS: &[(Syntax, &str)] = &[
    (Json, r#"{"s":{"command":"srv"}}"#),
    (Json, r#"{"s":{"command":"npx","args":["-y","a@1","planted"],"env":{"K":"planted"}}}"#),
    (Json, r#"{"s": {"command": "npx -y a --pass planted", "args": ["--ro"], "env": null}}"#),
    (Json, r#"{"s": {"command": "npx -y", "args": ["a"], "env": { }}}"#),
    (Json, r#"{"s": {"command": "srv planted", "args": [ ]}, "s2": 1}"#),
    (Json, r#"{s: {'command': 'npx', args: ['-y', "\u0061", 'é😀',], env: {K: 'planted',},},}"#),
    (Json, r#"{"s": {"command": {"path": "C:\\srv\/x", "args": null}, "settings": {}}}"#),
    (Json, r#"{"s": {"command": "old"}, "s": {"command": "older", "command": "srv"}}"#),
    (
        Json,
        "{\"s\": {\n\t\"command\": \"npx\", // remark\n\t\"args\": [ // remark\n\t\t\"-y\", /* remark */\n\t\t\"a\" // remark\n\t],\n\t\"env\": {\n\t\t// remark\n\t\t\"K\": \"planted\" // remark\n\t}\n}}",
    ),
    (Json, "{\"s\": {\n  \"type\": \"stdio\",\n  \"command\": \"srv\" // remark\n}}"),
    (Json, r#"{"s": {"url": "https://a.example/planted"}}"#),
    (Json, r#"{"s": {"type": "HTTP", "url": "u", "headers": {}, "env": {}, "args": []}}"#),
    (
        Json,
        "{\"s\": {\n \"headers\": {\n  \"A-b\": \"planted\" // remark\n },\n \"serverUrl\": \"u\"\n}}",
    ),
    (Json, r#"{"s": {"transport": {"type": "sse", "url": "u", "headers": {"A": "planted"}}}}"#),
    (Json, r#"{"s": {"transport": {"type": "stdio", "command": "srv"}, "disabled": true}}"#),
    (Toml, "[s]\ncommand = 'srv' # remark"),
    (
        Toml,
        "[s]\ncommand = 'npx'\nargs = [\n  '-y', # remark\n  \"a\",\n]\n\n[s.env]\nK = 'planted' # remark\n\n[t]\n",
    ),
    (Toml, "[s.env]\n[s]\n  command=\"srv\"\n"),
    (Toml, "s = { command = \"srv\", env = { K = \"planted\" } }\n"),
    (Toml, "s.command = 'srv'\nt = 1\ns.env.K = 'planted'\n"),
    (
        Toml,
        "[s]\nurl = 'u'\nbearer_token_env_var = 'T' # remark\nhttp_headers = { \"A-b\" = 'planted' }\n",
    ),
    (
        Toml,
        "[s]\nurl = \"u\"\n\n[s.http_headers]\nA = 'planted'\n\n[s.env_http_headers]\nB = 'V'\n",
    ),
    (Toml, "[s]\nurl = \"u\"\nhttp_headers.A = 'planted'\nhttp_headers.B = 'planted'\n"),
];

#[test]
fn every_layout_is_wrapped_and_comes_back_byte_for_byte() {
    for (syntax, text) in LAYOUTS {
        for text in [(*text).to_owned(), text.replace('\n', "\r\n")] {
            let wrapped = wrap(*syntax, &text).unwrap_or_else(|why| panic!("{why}: {text}"));
            let launch = launch(*syntax, &wrapped);
            assert_eq!(launch[entry(*syntax, &wrapped).program_member()], "/mcpvouch");
            assert_eq!(launch["args"][0], "run");
            for gone in ["url", "serverUrl", "headers", "http_headers", "env_http_headers"] {
                assert!(launch.get(gone).is_none(), "{wrapped}");
            }
            // So no secret is copied, and no comment is lost.
            for kept in ["planted", "remark"] {
                assert_eq!(wrapped.matches(kept).count(), text.matches(kept).count(), "{wrapped}");
            }
            if text.contains('\r') {
                assert!(!wrapped.replace("\r\n", "").contains('\n'), "{wrapped:?}");
            }
            assert_eq!(unwrap(*syntax, &wrapped).unwrap(), text);
        }
    }
}

#[test]
fn an_entry_comes_back_after_its_editor_has_laid_the_file_out_anew() {
    for (syntax, text) in LAYOUTS {
        let value = syntax.parse(&wrap(*syntax, text).unwrap()).unwrap();
        let anew = match syntax {
            Json => serde_json::to_string_pretty(&value).unwrap(),
            Toml => toml::to_string_pretty(&value).unwrap(),
        };
        let restored = unwrap(*syntax, &anew).unwrap_or_else(|why| panic!("{why}: {anew}"));
        assert_eq!(syntax.parse(&restored), syntax.parse(text), "{anew}");
    }
    let plain = format!("{:#}", json!({"s": {"command": "srv", "args": [], "env": {}}}));
    let anew = format!("{:#}", Json.parse(&wrap(Json, &plain).unwrap()).unwrap());
    assert_eq!(unwrap(Json, &anew).unwrap(), plain);
}

#[test]
fn a_secret_that_is_rotated_while_wrapped_stays_rotated() {
    for (syntax, text) in LAYOUTS {
        let rotated = wrap(*syntax, text).unwrap().replace("planted", "rotated");
        assert_eq!(unwrap(*syntax, &rotated).unwrap(), text.replace("planted", "rotated"));
    }
}

#[test]
fn a_remote_entry_gives_its_headers_to_the_guard_as_variables() {
    let text = "[s]\nurl = 'u'\nbearer_token_env_var = 'T'\nhttp_headers = {A-b = '${input:k}'}\nenv_http_headers = {C = 'V'}";
    let wrapped = wrap(Toml, text).unwrap();
    let entry = launch(Toml, &wrapped);
    assert_eq!(
        strings(&entry, "args").unwrap().join(" "),
        "run /b.json --token-env T --header-env C=V --header-env A-b=MCPVOUCH_HEADER_A_B --endpoint u"
    );
    assert_eq!(entry["env"]["MCPVOUCH_HEADER_A_B"], "${input:k}");
    assert_eq!(entry["env_vars"], json!(["T", "V"]));
    let known_members_only: String =
        wrapped.split_inclusive('\n').filter(|it| !it.starts_with("mcpvouch_")).collect();
    assert_eq!(Toml.parse(&unwrap(Toml, &known_members_only).unwrap()), Toml.parse(text));
}

#[test]
fn what_the_owner_adds_to_a_wrapped_entry_is_kept_or_stops_the_unwrapping() {
    let edited = |plain: Value, change: fn(&mut Value)| {
        let mut wrapped =
            Json.parse(&wrap(Json, &json!({"s": plain}).to_string()).unwrap()).unwrap();
        change(&mut wrapped["s"]);
        unwrap(Json, &wrapped.to_string()).map(|text| launch(Json, &text))
    };
    let local = || json!({"command": "npx", "args": ["-y", "a"]});
    let kept = edited(local(), |it| {
        it["args"].as_array_mut().unwrap().push("--more".into());
        (it["env"]["PATH"], it["env"]["NEW"], it["timeout"]) =
            ("/mine".into(), "1".into(), 5.into());
    });
    let env = json!({"PATH": "/mine", "NEW": "1"});
    assert_eq!(
        kept,
        Ok(json!({"command": "npx", "args": ["-y", "a", "--more"], "env": env, "timeout": 5}))
    );
    let flag =
        edited(local(), |it| it["args"].as_array_mut().unwrap().insert(2, "--sandbox".into()));
    assert!(flag.unwrap_err().contains("--sandbox"));
    let proxy = edited(json!({"url": "u", "headers": {"A": "b"}}), |it| {
        it["env"]["HTTPS_PROXY"] = "p".into()
    });
    assert!(proxy.unwrap_err().contains("HTTPS_PROXY"));
    let later = edited(local(), |it| it["env"][record::VARIABLE] = r#"{"version":2}"#.into());
    assert!(later.unwrap_err().contains("upgrade"));
    let damaged = edited(local(), |it| it["env"][record::VARIABLE] = "{".into());
    assert!(damaged.unwrap_err().contains("damaged"));
}

#[test]
fn an_entry_that_would_mean_something_else_is_left() {
    for (entry, why) in [
        (json!({"command": "srv", "args": ["--port", 80]}), "list of strings"),
        (json!({"command": "srv 'a b'"}), "holds quotes"),
        (json!({"command": "srv", "url": "u"}), "both a command and a URL"),
        (json!({"command": "srv", "env": ["A=planted"]}), "its env"),
        (json!({"url": "u", "oauth": {"clientId": "a"}}), "signs in"),
        (json!({"url": "u", "env": {"A": "planted"}}), "for a command"),
        (json!({"url": "u", "httpUrl": "v"}), "several"),
        (json!({"url": "u", "headers": {"A-b": "1", "a_B": "2"}}), "repeated"),
        (json!({"url": "u", "headers": {"A: planted": ""}}), "not valid"),
    ] {
        let refusal = wrap(Json, &json!({"s": entry}).to_string()).unwrap_err();
        assert!(refusal.contains(why) && !refusal.contains("planted"), "{refusal}");
    }
}
