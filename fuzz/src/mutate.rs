//! Changes that keep a document well formed, so that most inputs get past its syntax.

use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::Value;

/// Values at the edges of their types, and schemas that are hard to meet.
static AWKWARD: LazyLock<Vec<Value>> =
    LazyLock::new(|| serde_json::from_str(include_str!("awkward.json")).expect("a JSON array"));

pub fn mutate(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    if size < 2 || rng.u8(..10) == 0 || str::from_utf8(&data[1..size]).is_err() {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    }
    let mut parts: Vec<Vec<u8>> = data[1..size].split(|byte| *byte == 0).map(Vec::from).collect();
    let at = if rng.bool() { 0 } else { rng.usize(..parts.len()) };
    parts[at] = match serde_json::from_slice(&parts[at]) {
        Ok(mut document) => {
            change_json(&mut document, &mut rng);
            document.to_string().into_bytes()
        }
        Err(_) => change_lines(&String::from_utf8_lossy(&parts[at]), &mut rng).into_bytes(),
    };
    let body = parts.join(&0);
    if body.len() >= most {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    }
    data[1..=body.len()].copy_from_slice(&body);
    body.len() + 1
}

fn change_json(document: &mut Value, rng: &mut Rng) {
    let mut all = Vec::new();
    pointers(document, String::new(), &mut all);
    let other = document.pointer(&all[rng.usize(..all.len())]).cloned().unwrap_or_default();
    let awkward = rng.choice(AWKWARD.iter()).cloned().unwrap_or_default();
    let Some(node) = document.pointer_mut(&all[rng.usize(..all.len())]) else { return };
    match (rng.u8(..8), node) {
        (0, node) => *node = other,
        (1, node) => *node = awkward,
        (_, Value::String(text)) => *text = change_text(text, rng),
        (_, Value::Bool(flag)) => *flag = !*flag,
        (_, node @ Value::Number(_)) => *node = awkward_like(Value::is_number, rng),
        (2..5, Value::Array(items)) if !items.is_empty() => {
            items.remove(rng.usize(..items.len()));
        }
        (_, Value::Array(items)) => items.push(rng.choice(&*items).cloned().unwrap_or(other)),
        (choice @ 2..5, Value::Object(members)) if !members.is_empty() => {
            let name = members.keys().nth(rng.usize(..members.len())).cloned().unwrap_or_default();
            if let Some(member) = members.remove(&name).filter(|_| choice == 2) {
                members.insert(change_text(&name, rng), member);
            }
        }
        (choice, Value::Object(members)) => {
            let donor = if choice == 5 { other } else { awkward_like(Value::is_object, rng) };
            members.extend(donor.as_object().cloned().unwrap_or_default());
        }
        (_, node) => *node = awkward,
    }
}

fn pointers(node: &Value, pointer: String, all: &mut Vec<String>) {
    for (at, item) in node.as_array().into_iter().flatten().enumerate() {
        pointers(item, format!("{pointer}/{at}"), all);
    }
    for (name, member) in node.as_object().into_iter().flatten() {
        let name = name.replace('~', "~0").replace('/', "~1");
        pointers(member, format!("{pointer}/{name}"), all);
    }
    all.push(pointer);
}

fn awkward_like(kind: fn(&Value) -> bool, rng: &mut Rng) -> Value {
    let fitting: Vec<&Value> = AWKWARD.iter().filter(|value| kind(value)).collect();
    rng.choice(fitting).cloned().unwrap_or_default()
}

fn change_lines(text: &str, rng: &mut Rng) -> String {
    let mut lines: Vec<String> = text.split('\n').map(str::to_owned).collect();
    let (at, other) = (rng.usize(..lines.len()), rng.usize(..lines.len()));
    match rng.u8(..6) {
        0 => drop(lines.remove(at)),
        1 => lines.insert(at, lines[other].clone()),
        2 | 3 => {
            // One quoted string or one word, which leaves the line's syntax whole.
            let mark = if lines[at].contains('"') { "\"" } else { " " };
            let mut pieces: Vec<String> = lines[at].split(mark).map(str::to_owned).collect();
            let piece = (rng.usize(..pieces.len()) | 1).min(pieces.len() - 1);
            pieces[piece] = change_text(&pieces[piece], rng);
            lines[at] = pieces.join(mark);
        }
        _ => lines[at] = change_text(&lines[at], rng),
    }
    lines.join("\n")
}

fn change_text(text: &str, rng: &mut Rng) -> String {
    let awkward = awkward_like(Value::is_string, rng);
    let awkward = awkward.as_str().unwrap_or_default();
    let (before, after) = text.split_at(text.floor_char_boundary(rng.usize(..=text.len())));
    match rng.u8(..8) {
        0 => awkward.to_owned(),
        1 => before.to_owned(),
        2 => after.to_owned(),
        3..6 => [before, awkward, after].concat(),
        _ => {
            let mut bytes = [text.as_bytes(), &[b' '; 32]].concat();
            let size = libfuzzer_sys::fuzzer_mutate(&mut bytes, text.len().max(1), text.len() + 32);
            String::from_utf8_lossy(&bytes[..size]).into_owned()
        }
    }
}
