//! Bounded parsing of what a server sends.

use serde_json::{Value, json};

use crate::{
    base::{json, json::Shape, limits, words},
    model::{
        FailureKind,
        exchange::{Failure, code},
    },
};

/// Parses one message, after making sure that its tree will be small enough to hold.
pub(crate) fn parse(bytes: &[u8]) -> Result<Value, Failure> {
    let shape = Shape::measure(bytes);
    let is_nested = matches!(bytes.trim_ascii_start().first(), Some(b'{' | b'['));
    let excess = if is_nested && shape.depth > limits::MESSAGE_DEPTH {
        format!("nests deeper than {} levels", limits::MESSAGE_DEPTH)
    } else if is_nested && shape.values > limits::MESSAGE_VALUES {
        format!("holds more than {} values", limits::MESSAGE_VALUES)
    } else {
        return json::parse_as_clients_do(bytes).map_err(|error| {
            Failure::new(FailureKind::Malformed, format!("an answer that is not JSON ({error})"))
        });
    };
    Err(Failure::new(FailureKind::TooLarge, format!("an answer that {excess}")))
}

pub(super) fn too_large(limit: usize) -> Failure {
    Failure::new(FailureKind::TooLarge, format!("an answer larger than {}", words::size(limit)))
}

/// What a JSON value is to JSON-RPC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MessageKind {
    Response,
    Request,
    Notification,
    Other,
}

impl MessageKind {
    pub(super) fn new(message: &Value) -> Self {
        let has = |member: &str| message.get(member).is_some();
        match (has("jsonrpc"), message["method"].is_string(), has("id")) {
            (true, true, true) => Self::Request,
            (true, true, false) => Self::Notification,
            // A response that lacks a member is still handed on, for the checks to judge.
            (true, false, true) => Self::Response,
            (true, false, false) | (false, false, true) if has("result") || has("error") => {
                Self::Response
            }
            _ => Self::Other,
        }
    }
}

/// The one revision in which a server may send several messages as an array.
pub(super) const BATCHING_REVISION: &str = "2025-03-26";

/// Whether it answers `initialize` with that revision. It may itself come in a batch.
pub(super) fn agrees_to_batches(message: &Value) -> bool {
    message["result"]["protocolVersion"] == BATCHING_REVISION
}

/// Whether an array holds messages, and nothing else.
pub(super) fn is_batch(members: &[Value]) -> bool {
    !members.is_empty()
        && members.iter().all(|member| MessageKind::new(member) != MessageKind::Other)
}

/// Our answer to a server's own request. Nothing is granted, and there are no roots.
pub(super) fn answer(request: &Value) -> Value {
    if request["method"] == "ping" {
        json!({"jsonrpc": "2.0", "id": request["id"], "result": {}})
    } else if request["method"] == "roots/list" {
        json!({"jsonrpc": "2.0", "id": request["id"], "result": {"roots": []}})
    } else {
        let error =
            json!({"code": code::METHOD_NOT_FOUND, "message": "The client has no such capability"});
        json!({"jsonrpc": "2.0", "id": request["id"], "error": error})
    }
}

/// An id as text, so that an answer that turns `"7"` into `7` still finds its request.
pub(super) fn id_key(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> FailureKind {
        parse(text.as_bytes()).unwrap_err().kind
    }

    #[test]
    fn depth_and_breadth_are_bounded_before_parsing() {
        assert_eq!(refusal(&"[".repeat(100_000)), FailureKind::TooLarge);
        let wide = format!("[{}0]", "0,".repeat(limits::MESSAGE_VALUES));
        assert_eq!(refusal(&wide), FailureKind::TooLarge);
        assert_eq!(refusal("listening on stdio"), FailureKind::Malformed);
    }

    #[test]
    fn brackets_inside_strings_are_not_nesting() {
        let text = format!(r#"{{"a":"\"{}"}}"#, "[".repeat(500));
        assert!(parse(text.as_bytes()).is_ok());
    }

    #[test]
    fn a_batch_holds_only_messages() {
        let note = json!({"jsonrpc": "2.0", "method": "notifications/message"});
        assert!(is_batch(&[note.clone(), note.clone()]));
        assert!(!is_batch(&[note, json!("a log line")]));
        assert!(!is_batch(&[]));
    }

    #[test]
    fn a_json_log_line_is_no_message() {
        let kind = |message| MessageKind::new(&message);
        assert_eq!(kind(json!({"level": "info", "method": "GET", "id": 1})), MessageKind::Other);
        assert_eq!(kind(json!({"error": "oops"})), MessageKind::Other);
        assert_eq!(kind(json!({"jsonrpc": "2.0", "error": {}})), MessageKind::Response);
    }
}
