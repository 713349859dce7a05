//! Whether two values are equal but for tokens of the same kind at the same places.

use std::collections::HashSet;

use serde_json::Value;

use super::tokens::Reader;
use crate::base::json;

/// Texts that take longer to align are taken to differ. A real pair takes about one step a byte.
const STEPS_PER_BYTE: usize = 32;

pub(super) fn values(approved: &Value, served: &Value, readers: &[Reader<'_>; 2]) -> bool {
    match (approved, served) {
        (Value::String(old), Value::String(new)) => old == new || texts(old, new, readers),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| values(a, b, readers))
        }
        (Value::Object(old), Value::Object(new)) => {
            old.len() == new.len()
                && old.iter().all(|(key, a)| new.get(key).is_some_and(|b| values(a, b, readers)))
        }
        // As for the digest, `1` and `1.0` are one number.
        (Value::Number(old), Value::Number(new)) => {
            old == new || json::canonical(old) == json::canonical(new)
        }
        _ => approved == served,
    }
}

/// Masking each text by itself would not do: an example such as `/home/user` may be a token on one
/// side alone. So each pair of tokens is tried both as a pair and as plain text.
fn texts(old: &str, new: &str, [old_reader, new_reader]: &[Reader<'_>; 2]) -> bool {
    let old_tokens = old_reader.tokens(old);
    if old_tokens.is_empty() {
        return false;
    }
    let new_tokens = new_reader.tokens(new);
    let (old, new) = (old.as_bytes(), new.as_bytes());
    let (mut pending, mut tried) = (vec![(0, 0)], HashSet::new());
    for _ in 0..STEPS_PER_BYTE * old.len() {
        let Some((here, there)) = pending.pop() else { break };
        if (here, there) == (old.len(), new.len()) {
            return true;
        }
        if let Some(ends) = old_tokens.get(&here)
            && let Some(other_ends) = new_tokens.get(&there)
        {
            if !tried.insert((here, there)) {
                continue;
            }
            for (end, kind) in ends {
                let alike = other_ends.iter().filter(|(_, other)| other == kind);
                pending.extend(alike.map(|(other_end, _)| (*end, *other_end)));
            }
        }
        if old.get(here).is_some_and(|byte| new.get(there) == Some(byte)) {
            pending.push((here + 1, there + 1));
        }
    }
    false
}
