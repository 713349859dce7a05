//! Which headers, parameters and JSON keys hold a secret.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

use crate::base::secrets::{MASK, is_secret_name};

/// What an authorization server issues.
pub(super) fn is_issued(name: &str) -> bool {
    ["access_token", "refresh_token", "id_token", "client_secret", "registration_access_token"]
        .contains(&name)
}

/// `name` is in lower case.
pub(super) fn is_secret_header(name: &str) -> bool {
    name == "mcp-session-id" || (is_secret_name(name) && !name.starts_with("access-control-"))
}

/// Headers that checks read. `name` is in lower case.
pub(super) fn is_protocol_header(name: &str) -> bool {
    ["mcp-", "content-", "accept"].iter().any(|prefix| name.starts_with(prefix))
        || ["www-authenticate", "allow", "retry-after", "origin", "host"].contains(&name)
}

pub(crate) fn is_secret_parameter(name: &str) -> bool {
    is_secret_name(name)
        || ["code", "code_verifier", "assertion", "client_assertion"].contains(&name)
}

/// In data, a `key` is seldom a credential and a `pageToken` never is.
pub(super) fn is_secret_key(name: &str) -> bool {
    if !is_secret_name(name) {
        return false;
    }
    let joined = name.to_ascii_lowercase().replace(['-', '_', '.'], "");
    let ends_in = |stems: &[&str], ending: &str| {
        joined.strip_suffix(ending).map(|rest| stems.iter().any(|stem| rest.ends_with(stem)))
    };
    ends_in(&["page", "progress", "next", "continuation", "sync", "pagination"], "token")
        .map(|is_cursor| !is_cursor)
        .or_else(|| ends_in(&["api", "access", "secret", "private"], "key"))
        .unwrap_or(!["pat", "pwd", "sig", "signature"].contains(&joined.as_str()))
}

/// Members whose values the protocol fixes or a later request repeats.
pub(super) fn is_protocol_member(name: &str) -> bool {
    [
        "jsonrpc",
        "id",
        "method",
        "type",
        "resultType",
        "cacheScope",
        "mimeType",
        "role",
        "status",
        "uri",
        "nextCursor",
        "progressToken",
    ]
    .contains(&name)
}

/// Masks `name=value`, `"name": "value"` and `Bearer value` in text that may be a form, cut-off
/// JSON or a log. A value is one word, so that a name cannot hide a sentence.
pub(super) fn mask_pairs<'t>(text: &'t str, found: &mut impl FnMut(&str, &str)) -> Cow<'t, str> {
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?x-u)
            (?<lead>
                (?<name>[A-Za-z0-9_.-]*(?i:token|secret|password|passwd|passphrase|key|credentials?|cookie|jwt))
                (?:=|\\?["']\ ?:\ ?\\?["'])
              | \bBearer\ )
            (?<value>[A-Za-z0-9._~+/=%!@\#$*^-]+)"#;
        Regex::new(pattern).expect("the pattern is fixed")
    });
    if !text.contains(['=', ':', ' ']) {
        return text.into();
    }
    PAIR.replace_all(text, |pair: &Captures<'_>| {
        let (name, value) = (pair.name("name").map(|name| name.as_str()), &pair["value"]);
        let is_secret = name.map_or_else(|| is_opaque(value), is_secret_key);
        if !is_secret || value.contains(MASK) || ["Bearer", "Basic"].contains(&value) {
            return pair[0].to_owned();
        }
        found(name.unwrap_or_default(), value);
        [&pair["lead"], MASK].concat()
    })
}

/// Whether a value looks made by a machine, and so is no part of anyone's prose.
pub(super) fn is_opaque(value: &str) -> bool {
    value.len() >= 12
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && (value.len() >= 24 || value.bytes().any(|byte| byte.is_ascii_digit()))
}
