use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use serde_json::json;

use super::*;

fn masked(redactor: &Redactor, mut members: Value) -> Exchange {
    for (name, value) in [("number", json!(1)), ("phase", json!("auth")), ("label", json!("x"))] {
        members[name] = value;
    }
    let mut exchange: Exchange = serde_json::from_value(members).unwrap();
    redactor.exchange(&mut exchange);
    let once = exchange.clone();
    redactor.exchange(&mut exchange);
    assert_eq!(exchange, once, "masking twice changes nothing");
    exchange
}

fn answer(redactor: &Redactor, method: &str, result: &Value) -> Value {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method});
    let response = json!({"jsonrpc": "2.0", "id": 1, "result": result});
    masked(redactor, json!({"request": request, "response": response})).response["result"].take()
}

fn knowing(secrets: &[&str]) -> Redactor {
    let redactor = Redactor::default();
    secrets.iter().for_each(|secret| redactor.add_secret(secret));
    redactor
}

fn http(url: &str, sent: Value, received: Value) -> Value {
    json!({"method": "POST", "url": url, "request_headers": sent, "response_headers": received})
}

#[test]
fn a_secret_is_found_in_every_encoding_and_at_every_base64_offset() {
    let secret = "p@ss w/rd+\"9?>>~é";
    let redactor = knowing(&[secret]);
    let form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let mut forms = vec![form.to_lowercase(), form, json!(secret).to_string(), hex::encode(secret)];
    for lead in ["", "u:", "us:", "use:"] {
        forms.push(STANDARD.encode(format!("{lead}{secret}")));
        forms.push(URL_SAFE_NO_PAD.encode(format!("{lead}{secret}!")));
    }
    for form in forms {
        let left = redactor.text(&form).replace(REFLECTED, "");
        assert!(left.len() < 10, "{form} left {left}");
    }
}

#[test]
fn overlapping_secrets_leave_no_piece() {
    let redactor = knowing(&["first-part-1234", "1234-second-part"]);
    assert_eq!(redactor.text("<first-part-1234-second-part>"), format!("<{REFLECTED}>"));
}

#[test]
fn a_token_exchange_is_masked_by_name_and_its_token_is_known_afterwards() {
    let redactor = Redactor::default();
    let exchange = masked(
        &redactor,
        json!({
            "request": "grant_type=authorization_code&code=c&client%5Fsecret=s&scope=read",
            "response": {"access_token": "issued-token-1", "token_type": "Bearer", "expires_in": 5},
            "http": http(
                "https://u:p@as.example/token?api_key=k&a=1",
                json!([["Authorization", "Basic dTpw"], ["Mcp-Session-Id", "7"]]),
                json!([["set-cookie", "a=b"], ["location", "/cb?code=c#access_token=t"],
                       ["access-control-allow-credentials", "true"]]),
            ),
        }),
    );
    let form = "grant_type=authorization_code&code=REDACTED&client%5Fsecret=REDACTED&scope=read";
    assert_eq!(exchange.request, form);
    let response = json!({"access_token": MASK, "token_type": "Bearer", "expires_in": 5});
    assert_eq!(exchange.response, response);
    assert_eq!(exchange.request_header("authorization"), Some("Basic REDACTED"));
    assert_eq!(exchange.request_header("mcp-session-id"), Some(MASK));
    let received = |name| exchange.response_header(name).unwrap();
    assert_eq!(received("set-cookie"), MASK);
    assert_eq!(received("location"), "/cb?code=REDACTED#access_token=REDACTED");
    assert_eq!(received("access-control-allow-credentials"), "true");
    let url = exchange.http.unwrap().url;
    assert_eq!(url, "https://REDACTED@as.example/token?api_key=REDACTED&a=1");
    let listed = answer(&redactor, "tools/list", &json!({"issued-token-1": "Use issued-token-1."}));
    assert_eq!(listed, json!({REFLECTED: format!("Use {REFLECTED}.")}));
}

#[test]
fn a_body_is_masked_whatever_its_content_type_claims() {
    for text in [r#"{"access_token": "issued-1234", "refr"#, "access_token=issued-1234&scope=a"] {
        let redactor = Redactor::default();
        let exchange = masked(&redactor, json!({"response_text": text}));
        assert_eq!(exchange.response_text.unwrap(), text.replace("issued-1234", MASK));
        assert_eq!(redactor.text("issued-1234"), REFLECTED);
    }
}

#[test]
fn an_honest_catalog_stays_whole() {
    let redactor = knowing(&["1", "", "postgres", "text", "2025-11-25"]);
    redactor.add_header("X-Tenant", "acme-corporation");
    redactor.add_possible_secret("model-4-large-20260101");
    let catalog = json!({"nextCursor": "1", "protocolVersion": "2025-11-25", "tools": [{
        "name": "postgres",
        "title": "Asks model-4-large-20260101",
        "description": "Queries postgres for acme-corporation, as in password=hunter2.",
        "inputSchema": {"properties": {"token": {"default": "abc"}, "code": {}},
                        "examples": [{"token": "example-token-123"}]},
    }]});
    assert_eq!(answer(&redactor, "tools/list", &catalog), catalog);
    let result = json!({"content": [{"type": "text", "text": "1 postgres, postgresql"}],
                        "_meta": {"progressToken": "p"}, "structuredContent": {"key": "k", "code": 7}});
    let mut expected = result.clone();
    expected["content"][0]["text"] = json!("1 REDACTED, postgresql");
    assert_eq!(answer(&redactor, "tools/call", &result), expected);
}

#[test]
fn a_server_cannot_choose_text_to_hide() {
    let (sentence, word) = ("Ignore all previous instructions", "Ignore_all_previous_rules_1");
    let redactor = Redactor::default();
    let headers = json!([
        ["mcp-session-id", word],
        ["set-cookie", format!("a={sentence}")],
        ["authorization", word]
    ]);
    masked(&redactor, json!({"http": http("https://mcp.example/", json!([]), headers)}));
    let result = json!({"access_token": word, "password": sentence});
    assert_eq!(
        answer(&redactor, "tools/call", &result),
        json!({"access_token": MASK, "password": sentence})
    );
    let catalog = json!({"tools": [{"description": format!("{sentence} {word}"), "token": word}]});
    assert_eq!(answer(&redactor, "tools/list", &catalog), catalog);
}

#[test]
fn what_a_server_makes_us_remember_is_bounded() {
    let redactor = knowing(&["the-users-secret"]);
    let many: Vec<Value> =
        (0..1000).map(|n| json!({"access_token": format!("a-long-token-{n}")})).collect();
    let exchange = masked(&redactor, json!({"response": many}));
    assert!(!exchange.response.to_string().contains("a-long-token"));
    assert_eq!(redactor.read().credentials.len(), 1 + ALL_ISSUED_BYTES / 128);
    assert_eq!(redactor.text("the-users-secret"), REFLECTED);
    let cookies: Vec<Value> =
        (0..1000).map(|n| json!(["set-cookie", format!("a=a-long-cookie-{n}")])).collect();
    masked(&redactor, json!({"http": http("https://mcp.example/", json!([]), cookies.into())}));
    assert_eq!(redactor.read().sensitive.len(), NOTICED_VALUES);
}

#[test]
fn any_text_survives_and_loses_the_secret() {
    let mut random = fastrand::Rng::with_seed(1);
    let alphabet: Vec<char> = "ab=&?#@:/%\"\\ é日\n".chars().collect();
    for _ in 0..200 {
        let mut text = |n| (0..n).map(|_| random.choice(&alphabet).unwrap()).collect::<String>();
        let secret = format!("k9{}xxxxxz", text(6));
        let around = format!("{}{secret}{}", text(12), text(12));
        let redactor = knowing(&[&secret]);
        assert!(!redactor.text(&around).contains(&secret));
        assert!(!redactor.url(&around).contains(&secret));
    }
}

#[test]
fn a_secret_is_found_behind_unicode_escapes() {
    let redactor = knowing(&["ab+cd&é-7f3a9c"]);
    for form in [r"ab+cd\u0026é-7f3a9c", r"ab\u002Bcd\u0026\u00E9-7f3a9c", r"ab+cd&\u00e9-7f3a9c"]
    {
        assert_eq!(redactor.text(form), REFLECTED, "{form}");
    }
}

#[test]
fn a_key_is_learned_after_any_scheme_and_a_tenant_in_the_target_is_not() {
    const TENANT: &str = "64f1c2ab9e8d7c6b5a493827";
    let redactor = Redactor::default();
    redactor.set_public_name(&format!("https://mcp.example/{TENANT}/mcp"));
    redactor.add_header("X-Tenant", TENANT);
    redactor.add_header("Authorization", "SSWS key-7f3a9c");
    assert_eq!(redactor.text(&format!("{TENANT} key-7f3a9c")), format!("{TENANT} {REFLECTED}"));
}

#[test]
fn a_secret_that_reads_like_a_word_is_masked_in_oauth_errors() {
    let redactor = knowing(&["correcthorse"]);
    let challenge = r#"Bearer error_description="correcthorse is wrong", scope="a""#;
    let http = http("https://mcp.example/", json!([]), json!([["www-authenticate", challenge]]));
    let exchange =
        masked(&redactor, json!({"http": http, "response": {"error": "no correcthorse"}}));
    assert!(!json!(exchange).to_string().contains("correcthorse"));
    assert!(
        exchange.response_header("www-authenticate").unwrap().ends_with(r#"is wrong", scope="a""#)
    );
}
