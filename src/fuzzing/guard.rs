//! A hostile server's lines, through the guard.

use jiff::Timestamp;
use jsonc_parser::{ast, common::Ranged};
use serde_json::{Value, json};

use crate::{catalog::Catalog, guard::Guard, model::baseline::Baseline};

const ASKED: [(&str, &str); 4] = [
    ("tools/list", "tools"),
    ("prompts/list", "prompts"),
    ("resources/templates/list", "resourcetemplates"),
    ("initialize", "instructions"),
];

/// The mode picks the request with id 1, and a `ping` has id 2. What the client gets is read again
/// by another parser, in every way in which a lenient client could.
pub fn guard(input: &[u8]) -> bool {
    let Some((mode, lines)) = input.split_first() else { return false };
    let (method, member) = ASKED[usize::from(*mode) % ASKED.len()];
    let signed = json!({"name": "a", "description": "Signed."});
    let list = || vec![signed.clone()];
    let catalog = Catalog::new(Some("Signed.".to_owned()), list(), list(), list());
    let mut guard =
        Guard::holding_to(Baseline::new(Some(&catalog), None).expect("it has a catalog"), &[]);
    for (id, method) in [(1, method), (2, "ping")] {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method}).to_string();
        _ = guard.client_sent(request.as_bytes(), Timestamp::UNIX_EPOCH);
    }
    let steps = lines
        .split(|byte| *byte == b'\n')
        .map(|line| guard.server_sent(line, Timestamp::UNIX_EPOCH));
    let mut answers = 0;
    for line in steps.flat_map(|step| step.to_client) {
        assert!(!line.contains(['\r', '\n']), "{line:?}");
        let parsed = jsonc_parser::parse_to_ast(&line, &Default::default(), &Default::default());
        // It refuses half a surrogate pair, which the guard passes where nothing is defined.
        let Some(message) = parsed.ok().and_then(|it| it.value) else { continue };
        assert!(message.as_object().is_some(), "{line}");
        let is_one = |id: &ast::Value<'_>| {
            id.text(&line).trim_matches('"').trim().parse::<f64>().is_ok_and(|it| it.trunc() == 1.0)
        };
        let results: Vec<_> = readings(&message, "result").collect();
        if results.is_empty() || !readings(&message, "id").any(is_one) {
            continue;
        }
        answers += 1;
        for given in results.into_iter().flat_map(|result| readings(result, member)) {
            let harmless = [json!(null), json!(""), json!("Signed."), signed.clone()];
            for entry in given.as_array().map_or(std::slice::from_ref(given), |it| &it.elements) {
                let members = entry.as_object().map_or(2, |it| it.properties.len());
                let entry: Value = serde_json::from_str(entry.text(&line)).expect("it is JSON");
                assert!(harmless.contains(&entry) && members == 2, "{line}");
            }
        }
    }
    assert!(answers <= 1);
    answers == 1
}

/// Each value that some parser would take for this member.
fn readings<'v, 't>(
    object: &'v ast::Value<'t>,
    name: &str,
) -> impl Iterator<Item = &'v ast::Value<'t>> {
    let members = object.as_object().into_iter().flat_map(|it| &it.properties);
    let is_named =
        move |key: &str| key.to_uppercase().to_lowercase().split('\0').next() == Some(name);
    members.filter(move |it| is_named(it.name.as_str())).map(|it| &it.value)
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        sample::select,
        test_runner::{Config, RngSeed},
    };

    fn object(
        keys: &'static [&str],
        value: impl Strategy<Value = String>,
    ) -> impl Strategy<Value = String> {
        let member = (select(keys), select(&["", " ", "\r"][..]), value);
        let member = member.prop_map(|(key, gap, value)| format!(r#""{key}":{gap}{value}{gap}"#));
        prop::collection::vec(member, 0..3).prop_map(|members| members.join(","))
    }

    fn line() -> impl Strategy<Value = String> {
        let entries = r#"\[(\{"name":"a","description":"(Signed|Other)\."(,"description":"Signed\.")?\},){0,2}\{"name":"[ab]"\}\]"#;
        let result = || {
            object(&["tools", "tools", "Tools", "toolſ", r"t\u006fols", r"tools\u0000"], entries)
        };
        let id = || {
            select(&["1", "1", "2", "\"1\"", "1.0", "1.5", "null", "[1]"][..])
                .prop_map(String::from)
        };
        let value = prop_oneof![id(), result().prop_map(|it| format!("{{{it}}}"))];
        let more = object(&["id", "ID", "result", "Result", "method", "error", "x"], value);
        (id(), result(), more, any::<bool>()).prop_map(|(id, result, more, is_batch)| {
            let comma = if more.is_empty() { "" } else { "," };
            let message =
                format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{{result}}}{comma}{more}}}"#);
            if is_batch { format!("[{message},{message}]") } else { message }
        })
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn no_reading_of_any_line_holds_an_unsigned_tool(lines in prop::collection::vec(line(), 1..4)) {
            super::guard(format!("0{}", lines.join("\n")).as_bytes());
        }
    }
}
