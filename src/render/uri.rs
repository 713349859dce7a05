//! Targets as RFC 3986 URIs, for the formats whose schemas ask for one.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::model::Target;

/// What a WHATWG URL may hold and a URI may not.
const NOT_IN_A_URI: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub(super) fn for_url(url: &str) -> String {
    utf8_percent_encode(url, NOT_IN_A_URI).to_string()
}

pub(super) fn for_command(target: &Target) -> String {
    format!("stdio:{}", utf8_percent_encode(&target.endpoint, RESERVED))
}

/// A relative path, as a relative reference.
pub(crate) fn for_path(path: &str) -> String {
    let segments = path.trim_start_matches("./").split(['/', '\\']);
    let encoded = segments.map(|name| utf8_percent_encode(name, RESERVED).to_string());
    encoded.collect::<Vec<_>>().join("/")
}
