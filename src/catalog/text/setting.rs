//! What the words and punctuation around a name say of it.

use super::{
    chunks::Chunk,
    vocabulary::{self as class, VOCABULARY},
};

/// What one word says about a name beside it.
#[derive(Clone, Copy, Default)]
pub(super) struct Cue {
    pub(super) is_tool_word: bool,
    pub(super) is_use: bool,
    is_invoked: bool,
    is_call_word: bool,
    is_thing_word: bool,
    is_argument_word: bool,
    is_article: bool,
    /// Whether punctuation parts it from the next word.
    ends_phrase: bool,
}

impl Cue {
    /// `word` is what is written, less its punctuation and English capitals.
    pub(super) fn of(written: &str, word: &str) -> Self {
        let classes = VOCABULARY.classes_in_any_language(word);
        Self {
            is_tool_word: classes.intersects(class::TOOL_WORD),
            is_use: classes.intersects(class::USE),
            is_invoked: classes.intersects(class::INVOKED),
            is_call_word: classes.intersects(class::CALL_WORD),
            is_thing_word: classes.intersects(class::THING_WORD),
            is_argument_word: classes.intersects(class::ARGUMENT_WORD),
            is_article: word == "the",
            ends_phrase: matches!(written.as_bytes(), [.., b',' | b';' | b'.']),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Setting {
    pub(super) is_quoted: bool,
    pub(super) has_article: bool,
    /// As in "the search tool".
    pub(super) precedes_tool_word: bool,
    /// As in "the tool `search`".
    pub(super) follows_tool_word: bool,
    /// As in "call `search`" and "`search` is used".
    pub(super) is_invoked: bool,
    /// As in "every `search` request".
    pub(super) precedes_call_word: bool,
    /// As in "the `edit_posts` permission".
    pub(super) precedes_thing_word: bool,
    /// As in "the `sort_by` argument" and "sort_by=date".
    pub(super) is_called_argument: bool,
}

impl Setting {
    /// `from_last` starts at the name's own last word.
    pub(super) fn between(before: &[Chunk<'_>], from_last: &[Chunk<'_>]) -> Self {
        let after = if from_last[0].cue.ends_phrase { &[] } else { &from_last[1..] };
        let cue = |chunk: Option<&Chunk<'_>>| chunk.map(|it| it.cue).unwrap_or_default();
        let (next, second) = (cue(after.first()), cue(after.get(1)));
        let previous = cue(before.last().filter(|it| !it.cue.ends_phrase));
        Self {
            is_quoted: false,
            has_article: previous.is_article,
            precedes_tool_word: next.is_tool_word,
            precedes_call_word: next.is_call_word,
            precedes_thing_word: next.is_thing_word,
            follows_tool_word: previous.is_tool_word,
            is_invoked: previous.is_use | next.is_invoked | second.is_invoked,
            is_called_argument: next.is_argument_word | previous.is_argument_word,
        }
    }
}
