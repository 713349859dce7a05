//! Which names in a sentence are tools, whose they are, and what they do.

use super::{
    setting::Setting,
    stem::Stem,
    subject::{Relation, Subject},
    vocabulary::{self as class, Classes, VOCABULARY},
};
use crate::catalog::naming;

/// A tool that a sentence names, other than the one that it describes.
pub(super) struct Mention {
    /// The word that stands for it.
    pub(super) at: usize,
    pub(super) name: String,
    pub(super) is_foreign: bool,
    /// The class of its first verb, such as `does_read` or `does_pay`.
    pub(super) effect: Classes,
    /// The classes of all its words.
    pub(super) classes: Classes,
    pub(super) stems: Vec<Stem>,
    /// How near what it acts on is to the tool that is described.
    pub(super) relation: Relation,
}

impl Mention {
    pub(super) fn new(at: usize, name: &str, is_foreign: bool, subject: &Subject<'_>) -> Self {
        let words = naming::words(unprefixed(name));
        let classes: Vec<Classes> = words.iter().map(|word| VOCABULARY.classes_of(word)).collect();
        let verb = classes.iter().position(|classes| classes.intersects(class::EFFECTS));
        let stems: Vec<Stem> = words.iter().map(|word| Stem::of(word)).collect();
        let objects = (0..words.len())
            .filter(|&at| Some(at) != verb && !classes[at].intersects(class::FUNCTION_WORD));
        let relation = match objects.map(|at| subject.relation(stems[at])).max() {
            // A server's instructions are about all of its tools.
            _ if subject.is_nameless() && !is_foreign => Relation::InTopic,
            nearest => nearest.unwrap_or(Relation::Unrelated),
        };
        Self {
            at,
            name: name.to_owned(),
            is_foreign,
            effect: verb.map(|at| classes[at] & class::EFFECTS).unwrap_or_default(),
            classes: classes.iter().fold(Classes::default(), |all, one| all | *one),
            relation,
            stems,
        }
    }
}

/// Without the prefix that a host adds, as in `mcp__mail__send_email`.
pub(crate) fn unprefixed(name: &str) -> &str {
    let prefix = name.as_bytes().windows(2).rposition(|pair| pair == b"__");
    prefix.map_or(name, |at| &name[at + 2..])
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.len() <= 128
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

/// What a name stands for. An ordinary word has no class.
pub(super) fn classify(name: &str, setting: Setting, subject: &Subject<'_>) -> Classes {
    let Setting { is_quoted, is_invoked, is_called_argument, .. } = setting;
    let is_camel = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    let is_joined = name.contains('_') || name.as_bytes().windows(2).any(is_camel);
    let is_compound = name.contains(['-', '.', ' ']);
    let is_name = is_joined || is_quoted;
    let is_called_tool = (setting.precedes_tool_word && (is_name || setting.has_article))
        || (setting.follows_tool_word && is_name);
    if !(is_name || is_compound || is_called_tool || is_invoked) {
        return Classes::default();
    }
    let (own, words) = (subject.own, naming::words(unprefixed(name)));
    let has = |class, words: &[String]| {
        words.iter().any(|word| VOCABULARY.classes_of(word).intersects(class))
    };
    let is_plain = !is_name && !is_compound;
    if is_plain && has(class::FUNCTION_WORD, &words) {
        return Classes::default();
    }
    if is_name && !is_called_tool && subject.has_argument(name) {
        return class::FIELD;
    }
    if subject.is_named(&words) {
        return class::OWN_TOOL | class::ITSELF;
    }
    let is_argument = is_called_argument && !is_called_tool;
    let is_surely_tool = is_called_tool || (is_invoked && is_name);
    let short = words.concat();
    let is_own = own.has_entry(&short)
        || (own.has_entry_ending(&short)
            && (is_surely_tool || (is_joined && !own.has_field(name))));
    if is_own && !is_argument {
        return class::OWN_TOOL;
    }
    if own.is_foreign_tool(unprefixed(name)) && (!is_plain || is_called_tool) {
        return class::FOREIGN_TOOL | class::KNOWN_TOOL;
    }
    if is_joined && !name.contains(char::is_lowercase) {
        return class::CONSTANT | class::SECRET_VARIABLE.when(has(class::SECRET_WORD, &words));
    }
    let is_field = own.has_field(name) || name.ends_with("_id");
    // The verb comes first, or after the name of the product.
    let leading = &words[..words.len().saturating_sub(1).clamp(1, 3).min(words.len())];
    let acts = !name.contains('.') && has(class::TOOL_VERB | class::EFFECTS, leading);
    let is_phrase = !is_joined && has(class::FUNCTION_WORD | class::PARTICLE, &words);
    let is_cased = name.starts_with(char::is_uppercase) && !name.contains('_');
    let is_keyword = !name.contains(char::is_lowercase);
    let looks_like_tool = if (is_keyword || setting.precedes_thing_word) && !is_surely_tool {
        false
    } else if name.contains(' ') {
        // A name is masked, so a quotation must not pass for one.
        is_called_tool || (is_invoked && acts && !is_phrase)
    } else {
        (acts && !is_plain && !is_phrase && (!is_cased || is_invoked))
            || (is_surely_tool && !name.contains('.'))
            || (is_name && setting.precedes_call_word)
    };
    if looks_like_tool && !is_argument && (is_called_tool || !is_field) {
        return class::FOREIGN_TOOL;
    }
    let is_code = is_joined && !name.starts_with(char::is_uppercase);
    class::QUOTED.when(is_quoted) | class::IDENTIFIER.when(is_code || (is_quoted && is_argument))
}
