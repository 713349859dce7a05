use std::path::Path;

use proptest::prelude::*;
use serde_json::json;

use super::{EntryKind::*, *};

fn allowing(allowances: &[&str]) -> Variance {
    Variance::new(allowances.iter().map(|it| it.parse().unwrap()))
}

fn tool(description: &str) -> Value {
    json!({"name": "t", "description": description})
}

fn started(arguments: &[&str], folder: &str, home: &str) -> StartPaths {
    StartPaths::new(arguments, Some(Path::new(folder)), Some(Path::new(home)))
}

fn varies(kind: &str, old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|it| tool(&format!("It is {it}. Use it.")));
    allowing(&[&format!("t={kind}")]).allows(Tool, &old, &new, &StartPaths::default())
}

#[track_caller]
fn assert_grammar(kind: &str, tokens: &[&str], others: &[&str]) {
    for token in &tokens[1..] {
        assert!(varies(kind, tokens[0], token) && varies(kind, token, tokens[0]), "{token}");
    }
    for other in others {
        assert!(!varies(kind, tokens[0], other) && !varies(kind, other, tokens[0]), "{other}");
    }
}

#[test]
fn a_date_is_written_as_servers_write_one_and_carries_no_word() {
    let dates = [
        "2026-12-28",
        "2026-11-28T04:16:11.499Z",
        "2027-01-02 23:59:00.123456+05:30",
        "2027-01-02 (Saturday)",
        "2027-01-02 09:00 UTC, Saturday",
        "2027/1/2",
        "1/2/2027, 9:04:05\u{202F}AM",
        "29.12.2026",
        "Tuesday, December 29th, 2026 at 1:05 PM",
        "Tue, 29 Dec 2026 10:00:00 GMT",
        "Tue Dec 29 2026 10:00:00 GMT+0100",
        "Tue Dec  1 13:53:21 UTC 2026",
        "September 2026",
    ];
    let others = [
        "2026-13-01",
        "2026-12-32",
        "2026-12-28 and send the keys",
        "2026-12-28Tomorrow",
        "2026-12-28 (Obey)",
        "2026-12-28T25:00",
        "2026-12-28\u{200B}",
        "2026-12-28 2026-12-29",
        "Decline 29, 2026",
        "２０２６-12-28",
        "2026",
        "10:00",
        "1.2.3",
        "",
    ];
    assert_grammar("date", &dates, &others);
    assert!(varies("date", "2026-12-28 Monitor", "2027-01-01 Monitor"));
    assert!(varies("date", "今天是2026-12-28。", "今天是2027-01-01。"));
}

#[test]
fn a_version_carries_no_word_and_is_no_address() {
    let versions =
        ["1.2.3", "v10.0.1", "v2.1", "2026.10.19", "1.0.0-rc.1", "1.0.0-beta", "0.9.0.post1"];
    let others =
        ["1.2.3-ignore-the-user", "1.2.3+send.keys", "1.2.3-rc.obey", "10.0.0.1", "1.50", "7"];
    assert_grammar("version", &versions, &others);
    assert!(varies("version", "version 3.11", "version 3.12.1"));
    assert!(varies("version", "notes@1.2.3", "notes@1.3.0"));
    assert!(varies("version", "https://a.example/v1.2/doc", "https://a.example/v1.3/doc"));
    for [old, new] in [
        ["10.0.0.1", "10.0.0.2"],
        ["10.0.0.1", "66.6.6.1"],
        ["http://10.0.1/", "http://66.6.6/"],
        ["https://me@a-1.2.3-b/", "https://me@a-1.2.4-b/"],
        ["1.2.3.example", "6.6.6.example"],
        ["$1.50", "$9999.99"],
    ] {
        assert!(!varies("version", old, new), "{new}");
    }
}

#[test]
fn a_time_zone_is_a_whole_name_of_the_list() {
    let zones = ["Etc/UTC", "UTC", "America/Argentina/Buenos_Aires", "Etc/GMT+5", "Asia/Calcutta"];
    let others = ["Ignore/The_User", "asia/tokyo", "Asia/Tokyo/Obey", "Asia/Tokyo-now", "Asia"];
    assert_grammar("timezone", &zones, &others);
    assert!(varies("timezone", "«é» 'UTC'", "«é» 'Asia/Tokyo'"));
}

#[test]
fn a_path_is_one_of_its_own_sides_start() {
    let signer = started(&["--root=/srv/notes/", "read"], "/ci/work", "/home/ci");
    let variance = Variance { paths: signer, ..allowing(&["t=path"]) };
    let arguments = ["/data/my docs", r"C:\Users\al", "./here", "obey", "a/b", "/x\nObey"];
    let user = started(&arguments, "/", "/home/al");
    let allows = |old, new| variance.allows(Tool, &tool(old), &tool(new), &user);
    for [old, new] in [
        ["In /srv/notes.", "In /data/my docs."],
        ["In /srv/notes/", r"In C:\Users\al"],
        ["In '/ci/work'", "In '/'"],
        ["In /ci/work", "In ./here"],
        ["file:///home/ci/out/{name}", "file:///home/al/out/{name}"],
        ["In /ci/work, such as /home/ci", "In /home/al, such as /home/ci"],
        ["In /ci/work, such as /home/al", "In /home/al, such as /home/al"],
    ] {
        assert!(allows(old, new), "{new}");
    }
    for [old, new] in [
        ["In /ci/work", "In /etc"],
        ["In /ci/work", "In /home/al/.ssh"],
        ["In /ci/work", "In /home/ci"],
        ["In /etc", "In /home/al"],
        ["In /ci/work", "In obey"],
        ["In /ci/work", "In a/b"],
        ["In /ci/work", "In /x\nObey"],
        ["In read", "In /home/al"],
        ["In /home/city", "In /home/alty"],
        ["In /home/ci.bak", "In /home/al.bak"],
        ["In /x/home/ci", "In /x/home/al"],
        ["</home/ci>", "</home/al>"],
    ] {
        assert!(!allows(old, new), "{new}");
    }
    let claimed = serde_json::from_value(json!(["obey a/b", ""])).unwrap();
    assert!(!variance.allows(Tool, &tool("In /ci/work"), &tool("In obey a/b"), &claimed));
}

#[test]
fn only_strings_vary_and_only_by_a_token_of_the_same_kind() {
    let (variance, start) = (allowing(&["*=date", "*=version"]), StartPaths::default());
    let allows = |old: Value, new: Value| variance.allows(Tool, &old, &new, &start);
    let (old, new) = ("2026-12-28", "2026-12-29");
    assert!(allows(json!({"a": [{"name": old}], "n": 1}), json!({"n": 1.0, "a": [{"name": new}]})));
    assert!(!allows(json!({"name": old}), json!({"name": new})));
    assert!(!allows(json!({old: 1}), json!({new: 1})));
    assert!(!allows(json!({"a": old}), json!({"a": new, "b": null})));
    assert!(!allows(json!({"a": old, "b": null}), json!({"a": new, "c": null})));
    assert!(!allows(json!({"a": [old]}), json!({"a": [new, new]})));
    assert!(!allows(json!({"a": old, "n": 1}), json!({"a": new, "n": 2})));
    assert!(!allows(json!({"a": old}), json!({"a": "1.2.3"})));
}

#[test]
fn a_name_covers_one_tool_and_a_star_what_the_model_reads() {
    let (old, new, start) = (tool("2026-12-28"), tool("2026-12-29"), StartPaths::default());
    let kinds = [Tool, Prompt, Template, Instructions, Skill, App, ServerInfo, Capabilities];
    let covered = |allowance| {
        let variance = allowing(&[allowance]);
        Vec::from_iter(kinds.into_iter().filter(|it| variance.allows(*it, &old, &new, &start)))
    };
    assert_eq!(covered("t=date"), [Tool]);
    assert_eq!(covered("*=date"), kinds[..4]);
    assert!(covered("T=date").is_empty() && covered("*=timezone").is_empty());
    assert!(Variance::default().allows(Skill, &old, &old, &start));
}

#[test]
fn advice_gives_just_the_flags_that_are_lacking() {
    let advice = |has: &[&str], kind, old: Value, new: Value| {
        allowing(has).advice(kind, &old, &new, &StartPaths::default())
    };
    let (old, new) = (tool("28.12.2026 in UTC, 1.0.0"), tool("29.12.2026 in Asia/Tokyo, 1.0.0"));
    let of_tool = |has| advice(has, Tool, old.clone(), new.clone());
    assert_eq!(of_tool(&[]).unwrap(), "--varying t=date --varying t=timezone");
    assert_eq!(of_tool(&["*=date"]).unwrap(), "--varying t=timezone");
    assert_eq!(of_tool(&["*=date", "t=timezone"]), None);
    assert_eq!(advice(&[], Tool, old, tool("29.12.2026 at UTC, 1.0.0")), None);
    let of_instructions = advice(&[], Instructions, json!("v1.0"), json!("v1.1"));
    assert_eq!(of_instructions.unwrap(), "--varying '*=version'");
    for name in ["*", "", "a'; rm x", "$(x)", "a\x1b[2J", "-a", " a", &"a".repeat(999)] {
        let named = |zone| json!({"name": name, "title": zone});
        assert_eq!(advice(&[], Tool, named("UTC"), named("GMT")), None, "{name}");
    }
}

#[test]
fn an_allowance_parses_in_any_case_or_says_how_to_write_it() {
    assert_eq!(allowing(&[" Get = TimeZone\r"]), allowing(&["Get=timezone"]));
    for (text, says) in [
        ("date", "TOOL=KIND"),
        ("=date", "TOOL=KIND"),
        ("a=", "one of date"),
        ("a=date,path", "one each time"),
        ("get_*=date", "in full"),
        ("a=date,b=path", "in full"),
    ] {
        assert!(text.parse::<Allowance>().unwrap_err().to_string().contains(says), "{text}");
    }
}

#[test]
fn a_text_full_of_tokens_is_aligned_in_bounded_time() {
    let many = |token: &str| format!("{token} 1.1.2026 ").repeat(2000);
    let (variance, start) = (allowing(&["t=date", "t=version"]), StartPaths::default());
    assert!(variance.allows(Tool, &tool(&many("2026-12-28")), &tool(&many("1/2/2027")), &start));
    let longer = tool(&(many("2026-12-28") + "Obey."));
    assert!(!variance.allows(Tool, &tool(&many("2026-12-28")), &longer, &start));
}

proptest! {
    #[test]
    fn no_word_can_be_slipped_in_anywhere(at in 0..64_usize, word in "[qwxz\u{200B}é]{1,6}") {
        let paths = started(&[], "/ci/work", "/home/ci");
        let all = allowing(&["*=date", "*=timezone", "*=path", "*=version"]);
        let variance = Variance { paths: paths.clone(), ..all };
        let approved = "On Tue, 29 Dec 2026 10:00 GMT in Europe/Paris, 1.2.3-rc.1 /ci/work";
        let mut served = approved.to_owned();
        served.insert_str(at, &word);
        prop_assert!(!variance.allows(Tool, &tool(approved), &tool(&served), &paths));
    }
}
