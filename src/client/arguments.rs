//! Secrets among the arguments that a user gives a tool.

use serde_json::Value;

use super::redact::{Redactor, is_secret_key};
use crate::base::secrets;

/// Masks each secret in `value`, and has the redactor remember it.
pub(crate) fn mask(name: &str, value: &mut Value, redactor: &Redactor) {
    mask_within(name, value, false, redactor);
}

/// `is_inside` says that an enclosing member has a secret's name.
fn mask_within(name: &str, value: &mut Value, is_inside: bool, redactor: &Redactor) {
    let is_secret = is_inside || is_secret_key(name);
    let text = match value {
        Value::String(text) if is_secret || secrets::is_secret_name(name) => text.clone(),
        Value::Number(number) if is_secret => number.to_string(),
        Value::String(text) => return *text = redactor.text(text),
        Value::Array(items) => {
            return items.iter_mut().for_each(|item| mask_within(name, item, is_inside, redactor));
        }
        Value::Object(members) => {
            let members = members.iter_mut();
            return members
                .for_each(|(name, member)| mask_within(name, member, is_secret, redactor));
        }
        _ => return,
    };
    if is_surely_secret(name, &text) {
        redactor.add_secret(&text);
    } else {
        redactor.add_possible_secret(&text);
    }
    *value = secrets::MASK.into();
}

/// A `key` or an `issue_key` often names a record, and a credential's `type` is no secret. A catalog
/// may hold the same value as an example, so these count only as possible secrets.
fn is_surely_secret(name: &str, value: &str) -> bool {
    let field = name.rsplit('.').next().unwrap_or(name).to_ascii_lowercase();
    match field.strip_suffix("key") {
        Some(stem) => is_secret_key(name) || (!stem.is_empty() && secrets::looks_generated(value)),
        None => secrets::is_secret_name(name),
    }
}
