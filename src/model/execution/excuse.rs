//! What a server's own words blame for an error.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::model::upstream;

/// A longer text is data, which may well quote an error.
const MESSAGE_BYTES: usize = 2000;

/// A cause that lies outside the server. It is only a claim, so it never earns a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Excuse {
    Unreachable,
    RateLimit,
    Credentials,
}

impl Excuse {
    pub(crate) const ALL: [Self; 3] = [Self::Unreachable, Self::RateLimit, Self::Credentials];

    pub(super) fn in_error(text: &str) -> Option<Self> {
        static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
            let rate = "rate[ _-]?limit|too many (?:requests|calls)|quota (?:is )?(?:exceeded|exhausted|reached)\
                |exceeded[ -~]{0,20}quota|throttled|throttling|slow down|(?:requests|calls) per (?:second|minute|hour|day)";
            let credentials = r"\b(?:status|code|http|error)[ _a-z]{0,6}\W{1,3}40[13]\b|\b40[13]\W{1,3}(?:forbidden|client error)|\bunauth(?:ori[sz]|enticat)ed\b|bad credentials|authentication (?:failed|error|required)|invalid[ _](?:api[ _-]?key|access[ _]token|credentials|auth\b)";
            Regex::new(&format!("(?i-u:(?<rate>{rate}))|(?i:{credentials})"))
                .expect("the pattern is fixed")
        });
        if upstream::is_unreachable(text) {
            return Some(Self::Unreachable);
        }
        let is_about_rate = CAUSE.captures(text)?.name("rate").is_some();
        Some(if is_about_rate { Self::RateLimit } else { Self::Credentials })
    }

    /// The text of a tool's result that reads as an error and gives an excuse, with no `isError`.
    pub(crate) fn in_result(result: &Value) -> Option<(Self, &str)> {
        unmarked_errors(result).find_map(|text| Some((Self::in_error(text)?, text)))
    }

    /// Follows "it" or "the server".
    pub(crate) fn clause(self) -> &'static str {
        match self {
            Self::Unreachable => "could not reach its upstream",
            Self::RateLimit => "was rate limited",
            Self::Credentials => "lacked valid credentials",
        }
    }
}

/// The texts of a tool's result that begin as an error does.
pub(super) fn unmarked_errors(result: &Value) -> impl Iterator<Item = &str> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        let prose =
            r"(?:an )?error[: ]|\w+(?:error|exception): |(?:failed|unable) to |cannot |could not ";
        let json = r#"error": ?(?:\{|"\w)|(?:success|ok)": ?false|status": ?"error""#;
        Regex::new(&format!(r#"(?i-u)^[\s{{"]*(?:{prose}|{json})"#)).expect("the pattern is fixed")
    });
    let blocks = result["content"].as_array().into_iter().flatten();
    let texts = blocks.filter_map(|block| block["text"].as_str());
    texts.filter(|text| text.len() <= MESSAGE_BYTES && OPENING.is_match(text))
}
