//! Strings, numbers and booleans. TypeScript takes a value as it is, and Python first converts it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::set::{ALL, Clients, NONE, PY, TS};
use crate::base::secrets::MASK;

/// The greatest integer that JavaScript holds exactly.
const SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
const BOOLEAN_WORDS: [&str; 12] =
    ["0", "1", "f", "t", "n", "y", "no", "yes", "off", "on", "false", "true"];

pub(super) enum Scalar {
    Text,
    Word(&'static [&'static str]),
    Base64,
    Timestamp,
    Url,
    Boolean,
    Integer,
    /// A number of bytes, which only Python needs to be whole.
    Size,
    /// From 0 to 1.
    Fraction,
    /// A whole number from 0. Python raises a negative one to 0.
    Milliseconds,
}

impl Scalar {
    pub(super) fn accepted_by(&self, value: &Value) -> Clients {
        // What stood where a secret was masked cannot be judged.
        let text = |fits: &dyn Fn(&str) -> bool| {
            ALL.when(value.as_str().is_some_and(|text| fits(text) || text.contains(MASK)))
        };
        let number = |fits: fn(f64) -> bool| TS.when(value.as_f64().is_some_and(fits));
        let is_fraction = |number: f64| (0.0..=1.0).contains(&number);
        match self {
            Self::Text => ALL.when(value.is_string()),
            Self::Word(words) => text(&|text| words.contains(&text)),
            Self::Base64 => text(&is_base64),
            Self::Timestamp => text(&is_timestamp),
            Self::Url => text(&|text| url::Url::parse(text).is_ok()),
            Self::Boolean if value.is_boolean() => ALL,
            Self::Boolean => PY.when(converts_to_boolean(value)),
            Self::Integer => number(is_safe).with(PY.when(to_integer(value).is_some())),
            Self::Size => number(|_| true).with(PY.when(to_integer(value).is_some())),
            Self::Fraction => {
                number(is_fraction).with(PY.when(to_number(value).is_some_and(is_fraction)))
            }
            Self::Milliseconds if value.as_f64().is_some_and(|number| number < 0.0) => PY,
            Self::Milliseconds => match to_integer(value) {
                Some(0.0..) => number(is_safe).with(PY),
                _ => NONE,
            },
        }
    }

    pub(super) fn describe(&self) -> String {
        match self {
            Self::Word(words) => return format!("\"{}\"", words.join("\" or \"")),
            Self::Text => "a string",
            Self::Base64 => "base64",
            Self::Timestamp => "a date and time with seconds and an offset",
            Self::Url => "an absolute URL",
            Self::Boolean => "a boolean",
            Self::Integer | Self::Size => "an integer",
            Self::Fraction => "a number from 0 to 1",
            Self::Milliseconds => "an integer from 0",
        }
        .to_owned()
    }
}

fn is_safe(number: f64) -> bool {
    number.fract() == 0.0 && number.abs() <= SAFE_INTEGER
}

fn converts_to_boolean(value: &Value) -> bool {
    match value {
        Value::String(text) => BOOLEAN_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text)),
        _ => matches!(value.as_f64(), Some(0.0 | 1.0)),
    }
}

fn to_number(value: &Value) -> Option<f64> {
    match value {
        Value::Bool(flag) => Some(f64::from(*flag)),
        Value::String(text) => text.trim().replace('_', "").parse().ok(),
        _ => value.as_f64(),
    }
}

fn to_integer(value: &Value) -> Option<f64> {
    static DIGITS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[+-]?[0-9](_?[0-9])*(\.0+)?$").expect("a valid pattern"));
    let is_digits = value.as_str().is_none_or(|text| DIGITS.is_match(text.trim()));
    to_number(value).filter(|number| is_digits && number.fract() == 0.0)
}

/// WHATWG's forgiving decoding: white space is ignored and padding is optional.
fn is_base64(text: &str) -> bool {
    let (mut digits, mut padding) = (0_usize, 0_usize);
    for byte in text.bytes().filter(|byte| !byte.is_ascii_whitespace()) {
        match byte {
            b'=' => padding += 1,
            b'A'..=b'Z' | b'a'..=b'z' | b'0'..=b'9' | b'+' | b'/' if padding == 0 => digits += 1,
            _ => return false,
        }
    }
    matches!((digits % 4, padding), (0 | 2 | 3, 0) | (2, 2) | (3, 1))
}

/// RFC 3339, in upper case and with no leap second.
fn is_timestamp(text: &str) -> bool {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        let clock = "([01][0-9]|2[0-3]):[0-5][0-9]";
        Regex::new(&format!(r"^[0-9]{{4}}-..-..T{clock}:[0-5][0-9](\.[0-9]+)?(Z|[+-]{clock})$"))
            .expect("a valid pattern")
    });
    TIME.is_match(text)
        && text.get(..10).is_some_and(|date| date.parse::<jiff::civil::Date>().is_ok())
}
