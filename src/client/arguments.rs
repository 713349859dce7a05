//! Secrets among the arguments that a user gives a tool.

use serde_json::Value;

use super::redact::Redactor;
use crate::base::secrets;

/// Teaches the redactor each secret in `value`, and masks it there.
pub(crate) fn mask(name: &str, value: &mut Value, redactor: &Redactor) {
    match value {
        Value::String(text) if secrets::is_secret_name(name) => {
            // A bare `key` is as often a record's, and may be the schema's own example.
            if name.rsplit('.').next().is_some_and(|field| field.eq_ignore_ascii_case("key")) {
                redactor.suspect(text);
            } else {
                redactor.learn(text);
            }
            *text = secrets::MASK.to_owned();
        }
        Value::String(text) => *text = redactor.text(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask(name, item, redactor)),
        Value::Object(members) => {
            members.iter_mut().for_each(|(name, member)| mask(name, member, redactor))
        }
        _ => {}
    }
}
