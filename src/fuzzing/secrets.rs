//! Secrets must not survive masking.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::split;
use crate::{
    base::secrets::MASK,
    client::{oauth::challenge, redact::Redactor},
    model::{Target, exchange::Exchange},
};

/// Where the secret goes in a text or an exchange.
const PLACE: &str = "SECRET";

/// `u`: a URL. `c`: a command, a word a line. `x`: an exchange, then a secret. Else a text, then a
/// secret.
pub fn secrets(input: &[u8]) -> bool {
    let (mode, [subject, secret, _]) = split(input);
    let (Ok(subject), Ok(secret)) = (str::from_utf8(subject), str::from_utf8(secret)) else {
        return false;
    };
    match mode {
        b'u' => url(subject),
        b'c' => command(subject),
        // A shorter one may be an ordinary word, which is masked only where it stands alone.
        _ if secret.trim().len() < 20 || secret.contains(MASK) => false,
        b'x' => exchange(subject, secret.trim()),
        _ => text(subject, secret.trim()),
    }
}

/// A statement's endpoint, given back as a target, must name the same server.
fn url(url: &str) -> bool {
    Redactor::default().url(url);
    let Ok(target) = Target::http(url) else { return false };
    assert_eq!(Target::http(&target.endpoint).ok(), Some(target));
    true
}

fn command(words: &str) -> bool {
    let target = Target::stdio(words.split('\n'));
    assert_eq!(Target::stdio(target.command.iter().flatten()), target);
    true
}

fn knowing(secret: &str) -> Redactor {
    let redactor = Redactor::default();
    redactor.add_secret(secret);
    redactor
}

/// What stands between a JSON string's quotes.
fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn text(text: &str, secret: &str) -> bool {
    let redactor = knowing(secret);
    let in_form = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    for form in [secret.to_owned(), escaped(secret), in_form, STANDARD.encode(secret)] {
        let text = text.replace(PLACE, &form);
        for masked in [redactor.text(&text), redactor.url(&text)] {
            assert!(!masked.contains(&form), "{form:?} survived in {masked:?}");
        }
    }
    true
}

fn exchange(exchange: &str, secret: &str) -> bool {
    let exchange = exchange.replace(PLACE, &escaped(secret));
    let Ok(mut exchange) = serde_json::from_str::<Exchange>(&exchange) else { return false };
    challenge::from_exchange(&exchange);
    knowing(secret).exchange(&mut exchange);
    let http = exchange.http.as_ref();
    let not_ours = json!([
        exchange.subject,
        exchange.request.get("params"),
        exchange.response,
        exchange.response_text,
        exchange.interim,
        exchange.failure,
        http.map(|http| (
            &http.url,
            &http.request_headers,
            &http.response_headers,
            &http.redirects
        )),
    ]);
    assert!(!holds(&not_ours, secret), "{secret:?} survived in {not_ours}");
    true
}

fn holds(json: &Value, secret: &str) -> bool {
    match json {
        Value::String(text) => text.contains(secret),
        Value::Array(items) => items.iter().any(|item| holds(item, secret)),
        Value::Object(members) => {
            members.iter().any(|(name, member)| name.contains(secret) || holds(member, secret))
        }
        _ => false,
    }
}
