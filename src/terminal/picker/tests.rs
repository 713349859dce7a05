use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde_json::json;

use super::*;
use crate::{render::sample::HOSTILE, selection::choose};

fn listings() -> [Listing; 1] {
    let reader = |name: &str| json!({"name": name, "annotations": {"readOnlyHint": true}});
    let tools = json!([
        {"name": "wipe", "annotations": {"destructiveHint": true}, "description": HOSTILE},
        reader("read"),
        {"name": "append", "annotations": {"destructiveHint": false}},
        reader("*"),
        {"name": HOSTILE},
    ]);
    [serde_json::from_value(json!({"tools": {"entries": tools}})).unwrap()]
}

/// Presses keys, written as the bytes that a terminal sends, with `↓` for the arrow.
fn after(plan: &Plan, keys: &str) -> (Picker, Option<Ending>) {
    let mut picker = Picker::new(&listings(), plan);
    let ending = keys.chars().find_map(|key| {
        picker.press(match key {
            '\r' => KeyCode::Enter.into(),
            '\t' => KeyCode::Tab.into(),
            '\x1b' => KeyCode::Esc.into(),
            '↓' => KeyCode::Down.into(),
            '\x01'..='\x1a' => {
                KeyEvent::new(KeyCode::Char((key as u8 + b'a' - 1).into()), KeyModifiers::CONTROL)
            }
            _ => KeyCode::Char(key).into(),
        })
    });
    (picker, ending)
}

/// The tools that would be called, and those that the plan records as permitted.
fn outcome(plan: Plan, keys: &str) -> (Vec<String>, Vec<String>) {
    let (picker, ending) = after(&plan, keys);
    assert_eq!(ending, Some(Ending::Run));
    let listings = listings();
    let plan = picker.applied_to(plan, &listings);
    let called = choose(&plan, &listings).into_iter().filter(|choice| choice.withheld.is_none());
    (called.map(|choice| choice.tool.name().to_owned()).collect(), plan.permissions.picked_tools)
}

#[test]
fn picking_a_tool_that_changes_something_permits_that_tool_alone() {
    assert_eq!(outcome(Plan::default(), "\r").0, ["read", "*"]);
    let (called, permitted) = outcome(Plan::default(), "\x0e \r");
    assert_eq!((called, permitted), (vec!["wipe".to_owned()], vec!["wipe".to_owned()]));
}

#[test]
fn nothing_unpicked_is_called_whatever_the_flags_or_the_names() {
    let mut plan = Plan::default();
    plan.permissions.allow_destructive = true;
    assert!(outcome(plan.clone(), "/none\r\r").0.is_empty());
    assert_eq!(outcome(plan, "\x0e↓↓↓ \r").0, ["*"]);
}

#[test]
fn a_denied_tool_cannot_be_picked() {
    let mut plan = Plan::default();
    plan.tools.deny = vec!["wipe".to_owned()];
    assert!(after(&plan, " ").0.notice.unwrap().contains("--deny"));
    assert_eq!(outcome(plan, "\x01\r").0, ["read", "append", "*", HOSTILE]);
}

#[test]
fn all_and_none_take_only_what_the_filter_shows() {
    assert_eq!(outcome(Plan::default(), "\x0e/APP\r/al\t\r\r").0, ["append"]);
    assert_eq!(outcome(Plan::default(), "/no such\r \x0e\x1b\r").0, ["read", "*"]);
}

#[test]
fn commands_complete_sort_and_leave() {
    let first = |keys: &str| after(&Plan::default(), keys).0.rows.remove(0).name;
    assert_eq!(
        [first("/s\tn\t\r"), first("/sort kind\r"), first("↓ /s\tp\t\r")],
        ["*", "read", "*"]
    );
    assert!(after(&Plan::default(), "/h\t\r").0.shows_help);
    assert!(after(&Plan::default(), "/sort size\r").0.notice.is_some());
    for keys in ["\x1b", "/q\t\r", "/x\x03"] {
        assert_eq!(after(&Plan::default(), keys).1, Some(Ending::Leave));
    }
}

#[test]
fn it_fits_any_window_and_keeps_a_server_s_text_escaped() {
    let (picker, _) = after(&Plan::default(), "");
    for (width, height) in [(80, 24), (80, 10), (3, 2), (0, 0)] {
        let lines = view::lines(&picker, width, height);
        assert!(lines.len() <= height.max(1));
        assert!(
            !lines.concat().contains(['\n', '\0', '\x07']) && !lines.concat().contains("\x1b[2J")
        );
    }
}
