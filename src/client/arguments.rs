//! Secrets among the arguments that a user gives a tool.

use serde_json::Value;

use super::redact::{Redactor, is_secret_key};
use crate::base::secrets;

/// Teaches the redactor each secret in `value`, and masks it there.
pub(crate) fn mask(name: &str, value: &mut Value, redactor: &Redactor) {
    let is_secret = is_secret_key(name);
    match value {
        Value::String(text) if secrets::is_secret_name(name) => {
            // A `key` or an `issue_key` is as often a record's, and may be the schema's own example.
            if is_secret {
                redactor.learn(text);
            } else {
                redactor.suspect(text);
            }
            *text = secrets::MASK.to_owned();
        }
        Value::Number(number) if is_secret => {
            redactor.learn(&number.to_string());
            *value = secrets::MASK.into();
        }
        Value::String(text) => *text = redactor.text(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask(name, item, redactor)),
        Value::Object(members) => members.iter_mut().for_each(|(inner, member)| {
            mask(if is_secret { name } else { inner }, member, redactor);
        }),
        _ => {}
    }
}
