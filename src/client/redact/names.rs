//! Which headers, parameters and JSON keys hold a secret.

use std::{borrow::Cow, ops::Range};

use percent_encoding::percent_decode_str;
use regex::{Captures, regex};

use crate::base::secrets::{MASK, has_secret_ending, is_secret_name};

/// What an authorization server issues.
pub(super) fn is_issued(name: &str) -> bool {
    ["access_token", "refresh_token", "id_token", "client_secret", "registration_access_token"]
        .contains(&name)
}

/// `name` is in lower case.
pub(super) fn is_secret_header(name: &str) -> bool {
    name == "mcp-session-id" || (is_secret_name(name) && !name.starts_with("access-control-"))
}

/// Whether a header that the user gave is a credential by its name, which is in lower case.
pub(crate) fn is_credential_header(name: &str) -> bool {
    is_secret_name(name) || name.split('-').any(|word| ["auth", "authentication"].contains(&word))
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
pub(crate) fn is_secret_key(name: &str) -> bool {
    if !is_secret_name(name) {
        return false;
    }
    let joined = name.to_ascii_lowercase().replace(['-', '_', '.'], "");
    const CURSORS: [&str; 6] = ["page", "progress", "next", "continuation", "sync", "pagination"];
    match joined.strip_suffix("token") {
        Some(stem) => !CURSORS.iter().any(|cursor| stem.ends_with(cursor)),
        None if joined.ends_with("key") => has_secret_ending(&joined),
        None => !["pat", "pwd", "sig", "signature"].contains(&joined.as_str()),
    }
}

/// Members whose values the protocol fixes or a later request repeats.
pub(super) fn is_protocol_member(name: &str) -> bool {
    let members = "jsonrpc id method type resultType cacheScope mimeType role \
        status uri nextCursor progressToken";
    members.split(' ').any(|member| member == name)
}

/// Masks `name=value`, `"name": "value"` and `Bearer value` in text that may be a form, cut-off
/// JSON or a log. A value is one word, so that a name cannot hide a sentence.
pub(super) fn mask_pairs<'t>(text: &'t str, found: &mut impl FnMut(&str, &str)) -> Cow<'t, str> {
    if !text.contains(['=', ':', ' ']) {
        return text.into();
    }
    let pairs = regex!(
        r#"(?x-u)
            (?<lead>
                (?<name>[A-Za-z0-9_.-]*(?i:token|secret|password|passwd|passphrase|key|credentials?|cookie|jwt))
                (?:=|\\?["']\ ?:\ ?\\?["'])
              | \bBearer\ )
            (?<value>[A-Za-z0-9._~+/=%!@\#$*^-]+)"#
    );
    pairs.replace_all(text, |pair: &Captures<'_>| {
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

pub(super) fn mask_url(url: &str, found: &mut impl FnMut(&str, &str)) -> String {
    let (url, fragment) = url.split_once('#').map_or((url, None), |(a, b)| (a, Some(b)));
    let (base, query) = url.split_once('?').map_or((url, None), |(a, b)| (a, Some(b)));
    let mut masked = base.to_owned();
    if let Some((scheme, rest)) = base.split_once("://")
        && let Some(at) = rest.split('/').next().and_then(|authority| authority.rfind('@'))
    {
        masked = format!("{scheme}://{MASK}{}", &rest[at..]);
    }
    for (sign, pairs) in [('?', query), ('#', fragment)] {
        if let Some(pairs) = pairs {
            masked.push(sign);
            masked.push_str(&mask_form(pairs, found));
        }
    }
    masked
}

pub(super) fn mask_form(form: &str, found: &mut impl FnMut(&str, &str)) -> String {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy();
    let pairs = form.split('&').map(|pair| match pair.split_once('=') {
        Some((name, value))
            if !value.is_empty()
                && (is_secret_parameter(&decode(name))
                    || ["sessionid", "session_id"].contains(&name.to_lowercase().as_str())) =>
        {
            found(name, &decode(value));
            format!("{name}={MASK}")
        }
        _ => pair.to_owned(),
    });
    pairs.collect::<Vec<_>>().join("&")
}

/// `Bearer ` or its kin, where there is one, and the rest.
pub(super) fn split_scheme(value: &str) -> (&str, &str) {
    let is_scheme = |word: &str| {
        ["bearer", "basic", "dpop", "token", "apikey"].contains(&word.to_lowercase().as_str())
    };
    match value.split_once(' ') {
        Some((word, _)) if is_scheme(word) => value.split_at(word.len() + 1),
        _ => ("", value),
    }
}

pub(super) fn cookies(header: &str) -> impl Iterator<Item = &str> {
    header.split(';').filter_map(|pair| Some(pair.split_once('=')?.1.trim()))
}

/// Where the free text is in a challenge.
pub(super) fn error_description(header: &str) -> Option<Range<usize>> {
    let (_, rest) = header.split_once("error_description=\"")?;
    let start = header.len() - rest.len();
    Some(start..start + rest.find('"').unwrap_or(rest.len()))
}
