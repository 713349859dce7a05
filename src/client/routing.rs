//! The headers that mirror a stateless request's body, for proxies to route on.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

/// `Mcp-Method`, `Mcp-Name`, and an `Mcp-Param-*` for each argument that `input_schema` marks.
pub(super) fn headers(message: &Value, input_schema: Option<&Value>) -> Vec<(String, String)> {
    let (method, params) = (message["method"].as_str().unwrap_or_default(), &message["params"]);
    let mut headers = vec![("mcp-method".to_owned(), encode(method))];
    let name = match method {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ => None,
    };
    headers.extend(name.map(|name| ("mcp-name".to_owned(), encode(name))));
    if let Some(schema) = input_schema {
        mirror(schema, &params["arguments"], &mut headers);
    }
    headers
}

/// Only properties that a chain of `properties` keys reaches may be mirrored.
fn mirror(schema: &Value, arguments: &Value, headers: &mut Vec<(String, String)>) {
    for (name, value) in arguments.as_object().into_iter().flatten() {
        let property = &schema["properties"][name];
        let text = match value {
            Value::String(text) => text.clone(),
            // JSON Schema counts 42.0 as an integer, and the header holds an integer's digits.
            Value::Number(number) if number.is_f64() => {
                number.as_f64().unwrap_or_default().to_string()
            }
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => {
                mirror(property, value, headers);
                continue;
            }
        };
        let header = property["x-mcp-header"].as_str();
        headers.extend(header.map(|header| (format!("mcp-param-{header}"), encode(&text))));
    }
}

fn encode(value: &str) -> String {
    let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && value.trim() == value
        && !(value.starts_with("=?base64?") && value.ends_with("?="));
    if is_plain {
        value.to_owned()
    } else {
        format!("=?base64?{}?=", BASE64_STANDARD.encode(value))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn marked_arguments_are_mirrored_and_unsafe_values_encoded() {
        let schema = json!({"properties": {
            "zone": {"x-mcp-header": "Zone"},
            "gone": {"x-mcp-header": "Gone"},
            "page": {"properties": {"size": {"x-mcp-header": "Size"}}},
        }});
        let arguments =
            json!({"zone": "a\r\nb", "gone": null, "page": {"size": 7.0}, "other": "x"});
        let call = json!({"method": "tools/call", "params": {"name": "é", "arguments": arguments}});
        let lines: Vec<String> = headers(&call, Some(&schema))
            .iter()
            .map(|(name, value)| format!("{name}: {value}"))
            .collect();
        assert_eq!(
            lines,
            [
                "mcp-method: tools/call",
                "mcp-name: =?base64?w6k=?=",
                "mcp-param-Zone: =?base64?YQ0KYg==?=",
                "mcp-param-Size: 7",
            ]
        );
    }

    #[test]
    fn padding_and_a_look_alike_are_encoded() {
        assert_eq!(encode("a b"), "a b");
        assert_eq!(encode(" a"), "=?base64?IGE=?=");
        assert_ne!(encode("=?base64?x?="), "=?base64?x?=");
    }
}
