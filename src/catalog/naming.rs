//! What a tool's name says about it.

use super::{Tool, ToolKind};

const READS: &str = "get list read search find fetch query describe show view check is has can \
    count lookup retrieve browse inspect validate verify preview explain estimate simulate suggest \
    plan calculate compute analyze analyse compare generate how why what should last recent wait";

/// Verbs that are rarely anything else.
const WRITES: &str = "delete remove erase destroy purge wipe truncate unlink rm rmdir uninstall \
    terminate kill revoke write overwrite update modify edit insert upsert create rename move \
    upload send save cancel reset disable enable restart reboot";

/// Words that are as often nouns or arithmetic, and the objects that make them a change.
const WRITES_WITH_OBJECT: &str = "add set put post patch drop clear push merge publish close";
const STORED: &str = "file files record records row rows table database db user users member \
    issue ticket comment message branch pull pr page item config password role permission cache";

/// A last word that makes the whole name a question about the verb.
const ABOUT_THE_VERB: &str = "preview check checker dryrun dry plan history log logs help guide \
    docs example examples schema meta metadata options impact estimate stats suggestions";

/// What a tool can "create" or "edit" in its result, without changing anything stored.
const COMPUTED: &str = "chart diagram graph plot summary prompt query sql uuid hash regex qr \
    qrcode distance duplicates whitespace background stopwords html text string";

/// The lower-case words of a name in any of the usual cases.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for part in name.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()) {
        if part.bytes().all(|byte| byte.is_ascii_lowercase()) {
            words.push(part.to_owned());
            continue;
        }
        let mut start = 0;
        for ((at, this), before) in part.char_indices().skip(1).zip(part.chars()) {
            let next = part[at..].chars().nth(1);
            let ends_acronym = before.is_uppercase() && next.is_some_and(char::is_lowercase);
            if this.is_uppercase() && (before.is_lowercase() || ends_acronym) {
                words.push(part[start..at].to_lowercase());
                start = at;
            }
        }
        words.push(part[start..].to_lowercase());
    }
    words
}

/// A name without its case, hyphens and underscores, which models and some hosts blur.
pub(crate) fn folded(name: &str) -> String {
    if name.is_ascii() {
        let mut folded = name.to_ascii_lowercase();
        folded.retain(|c| !matches!(c, '-' | '_'));
        return folded;
    }
    name.chars().filter(|c| !matches!(c, '-' | '_')).flat_map(char::to_lowercase).collect()
}

/// Whether a space-separated list holds the word.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// The verb in a read-only tool's name that says that it deletes or writes.
pub(crate) fn write_verb_in_name(tool: Tool<'_>) -> Option<String> {
    if tool.kind() != ToolKind::ReadOnly {
        return None;
    }
    let words = words(tool.name());
    words.split(|word| is_among(word, "and or then")).find_map(writing_verb).cloned()
}

/// The first verb decides, so `get_update_status` reads and `delete_search_index` writes.
fn writing_verb(words: &[String]) -> Option<&String> {
    let last = words.last()?;
    let takes_object = |at: usize| words.get(at + 1).is_some_and(|next| is_among(next, STORED));
    let (at, verb) = words.iter().enumerate().find(|(at, word)| {
        is_among(word, READS)
            || is_among(word, WRITES)
            || (is_among(word, WRITES_WITH_OBJECT) && takes_object(*at))
    })?;
    let asks_for_status =
        at + 2 == words.len() && verb != "update" && is_among(last, "status progress info details");
    let only_reads = is_among(verb, READS)
        || asks_for_status
        || (is_among(last, ABOUT_THE_VERB) && !is_among(verb, "delete purge wipe erase"))
        || is_among(last, "preview dryrun")
        || words.ends_with(&["dry".to_owned(), "run".to_owned()])
        || (is_among(last, COMPUTED) && is_among(verb, "create remove edit write truncate"));
    (!only_reads).then_some(verb)
}

/// Whether its annotations, or its name in spite of them, say that it may change something.
pub(crate) fn may_change_something(tool: Tool<'_>) -> bool {
    tool.kind() != ToolKind::ReadOnly || write_verb_in_name(tool).is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn verb(name: &str) -> Option<String> {
        write_verb_in_name(Tool::new(&json!({"name": name, "annotations": {"readOnlyHint": true}})))
    }

    #[test]
    fn names_split_in_every_case() {
        assert_eq!(words("API-getHTTPStatus_v2"), ["api", "get", "http", "status", "v2"]);
    }

    #[test]
    fn a_writing_verb_contradicts_the_hint() {
        let names = "delete_file jira_create_issue issueUpdate get_and_delete delete_search_index \
            drop_table add_comment purge_logs update_status";
        for name in names.split_whitespace() {
            assert!(verb(name).is_some(), "{name}");
        }
        assert_eq!(write_verb_in_name(Tool::new(&json!({"name": "delete_file"}))), None);
    }

    #[test]
    fn a_question_about_writing_does_not() {
        let names = "get_update_status list_deleted add API-post-search upload_status can_delete \
            delete_preview edit_distance create_chart update_history settings delete_dry_run";
        for name in names.split_whitespace() {
            assert_eq!(verb(name), None, "{name}");
        }
    }
}
