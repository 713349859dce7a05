//! What a secret looks like, from its name or its shape alone.
//!
//! A target's digest is taken after these rules, so a change here changes which statements match a
//! command line. spec/ states them, with test vectors.

use std::ops::Range;

use regex::{Captures, regex};

/// The text that replaces a secret.
pub(crate) const MASK: &str = "REDACTED";

const SECRET_ENDINGS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "authkey",
    "appkey",
    "accountkey",
    "licensekey",
    "masterkey",
    "subscriptionkey",
    "credential",
    "credentials",
    "authorization",
    "cookie",
];
const SECRET_LAST_WORDS: &[&str] = &["key", "pat", "pwd", "sig", "signature", "jwt", "bearer"];

/// Whether a header, parameter, variable or flag with this name holds a secret.
pub(crate) fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    has_secret_ending(&words.concat())
        || words.last().is_some_and(|word| SECRET_LAST_WORDS.contains(word))
}

/// `joined` is a name in lower case, without its separators.
pub(crate) fn has_secret_ending(joined: &str) -> bool {
    SECRET_ENDINGS.iter().any(|ending| joined.ends_with(ending))
}

/// Whether a query parameter is a credential. `code` and `auth` count only with a long value.
pub(crate) fn is_secret_pair(name: &str, value: &str) -> bool {
    let is_either = ["code", "auth"].iter().any(|either| name.eq_ignore_ascii_case(either));
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    is_secret_name(name) || (is_either && (value.len() >= 32 || runs.any(|run| run.len() >= 16)))
}

/// Whether a value looks like a random token, and so is a secret under any name. Masking every
/// value instead would also mask ordinary words, such as `production`, in a server's catalog.
#[cfg(feature = "client")]
pub(crate) fn looks_generated(value: &str) -> bool {
    value.len() >= 16
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && !value.starts_with('/')
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_+/=.".contains(c))
}

/// A command's words with their secrets masked, and the secrets that were found.
pub(crate) fn mask_words(words: &[String]) -> (Vec<String>, Vec<String>) {
    let mut found = Vec::new();
    let mut previous = String::new();
    let masked = words.iter().map(|word| {
        let mut masked = word.clone();
        if let Some(secret) = whole_secret(&previous, word) {
            found.push(word[secret.clone()].to_owned());
            masked.replace_range(secret, MASK);
        }
        let masked = mask_named(&mask_inline(&masked, &mut found), &mut found);
        // Masking can create a new match. Mask that too, so that masking twice changes nothing.
        let masked = mask_inline(&masked, &mut Vec::new());
        // `env` takes any number of assignments.
        if previous != "env" || !masked.contains('=') {
            previous.clone_from(&masked);
        }
        masked
    });
    (masked.collect(), found)
}

/// The range of the secret in an argument that is not a shell script. No shell interprets it, so
/// the whole value is masked, punctuation included.
fn whole_secret(previous: &str, word: &str) -> Option<Range<usize>> {
    if is_secret_flag(previous) && !word.is_empty() && !word.starts_with('-') {
        return Some(0..word.len());
    }
    if let Some((name, value)) = word.split_once('=').filter(|(_, value)| !value.is_empty()) {
        let is_variable = ["-e", "--env", "env"].contains(&previous) && !name.contains(' ');
        if is_secret_flag(name) || (is_variable && is_secret_name(name)) {
            return Some(word.len() - value.len()..word.len());
        }
    }
    let letters =
        previous.strip_prefix('-').filter(|it| it.bytes().all(|c| c.is_ascii_alphabetic()));
    let is_script = previous == "/c" || letters.is_some_and(|letters| letters.ends_with('c'));
    let found = match previous {
        // `${VAR}` is a placeholder and no secret, and a script is masked piece by piece.
        _ if word.contains("${") || is_script => None,
        "-H" | "--header" => {
            let header = regex!(r"^(?<name>[A-Za-z0-9_-]+): *(?:Bearer |Basic )?(?<secret>[^ ].*)$");
            header.captures(word).filter(|header| is_secret_name(&header["name"]))
        }
        // Most commands hold no URL with a user, and need not pay for compiling the pattern.
        _ if !word.contains("://") || !word.contains('@') => None,
        // The password may not hold `/`, `?`, `#` or `\`, or masking it could hide the real host.
        _ => regex!(
            r"^(?:[A-Za-z0-9_.-]+=)?[A-Za-z0-9+.:-]+://[^/:@\t\n\r ]*:(?<secret>[^/?#\\\t\n\r ]+)@[^@\t\n\r ]*$"
        )
        .captures(word),
    };
    Some(found?.name("secret")?.range())
}

/// `--no-token` and its kin are switches: the next word is not their value.
pub(crate) fn is_secret_flag(word: &str) -> bool {
    let is_switch = ["--no-", "--use-", "--with-", "--without-", "--require-", "--skip-"]
        .iter()
        .any(|prefix| word.starts_with(prefix));
    word.starts_with('-') && !word.contains(['=', ' ']) && !is_switch && is_secret_name(word)
}

fn mask_inline(word: &str, found: &mut Vec<String>) -> String {
    let inline = regex!(
        r"(?x)
          (?<url>://[^/:@\t\n\r\ ]*:)(?<password>[^/@\t\n\r\ '\x22`$;&|<>()]+)@
        | (?<scheme>(?-u:\b)(?:Bearer|Basic)\ )(?<credential>[A-Za-z0-9._~+/=-]{8,})
        | (?-u:\b)(?<known>(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk_live_|sk-ant-|sk-proj-)[A-Za-z0-9_-]{16,})"
    );
    let masked = inline.replace_all(word, |hit: &Captures<'_>| {
        let part = |name| hit.name(name).map_or("", |part| part.as_str());
        found.push([part("password"), part("credential"), part("known")].concat());
        let at = if hit.name("url").is_some() { "@" } else { "" };
        [part("url"), part("scheme"), MASK, at].concat()
    });
    masked.into_owned()
}

fn mask_named(word: &str, found: &mut Vec<String>) -> String {
    let named = regex!(r#"(?<name>[A-Za-z0-9_.-]+)(?<sign>=|: |": ?"| )"#);
    let mut masked = String::new();
    let mut rest = word;
    while let Some(hit) = named.captures(rest) {
        let (before, after) = rest.split_at(hit.get_match().end());
        masked.push_str(before);
        rest = after;
        let names_secret = match &hit["sign"] {
            " " => is_secret_flag(&hit["name"]) && !rest.starts_with('-'),
            // `mcp-1password==1.2` pins a version.
            "=" if rest.starts_with('=') => false,
            _ => is_secret_name(&hit["name"]),
        };
        // A value ends at whatever a shell would act on, so that a mask never hides a command.
        let value =
            regex!(r#"^[^\t\n\r '"`$;&|<>(){}\\]+"#).find(rest).map_or("", |value| value.as_str());
        if names_secret && !["", MASK, "Bearer", "Basic"].contains(&value) {
            found.push(value.to_owned());
            masked.push_str(MASK);
            rest = &rest[value.len()..];
        }
    }
    masked + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(words: &[&str]) -> String {
        let words: Vec<String> = words.iter().map(|word| (*word).to_owned()).collect();
        mask_words(&words).0.join(" ")
    }

    #[track_caller]
    fn masks(words: &[&str], expected: &str) {
        assert_eq!(masked(words), expected);
    }

    #[test]
    fn names() {
        for name in ["X-Api-Key", "apiKey", "GITHUB_TOKEN", "client_secret", "--password", "key"] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["--key-file", "max_tokens", "monkey", "token_url", "path", "Content-Type"] {
            assert!(!is_secret_name(name), "{name}");
        }
    }

    #[test]
    fn secrets_in_a_command_are_masked() {
        masks(&["srv", "--token", "abc", "-v"], "srv --token REDACTED -v");
        masks(&["--api-key=abc", "A_TOKEN=d"], "--api-key=REDACTED A_TOKEN=REDACTED");
        masks(&["postgres://u:pw@db.example/x"], "postgres://u:REDACTED@db.example/x");
        masks(&["https://a.example/?a=1&token=t&b=2"], "https://a.example/?a=1&token=REDACTED&b=2");
        masks(&["Authorization: Bearer abcdefgh"], "Authorization: Bearer REDACTED");
        masks(&[r#"{"apiKey":"abc"}"#], r#"{"apiKey":"REDACTED"}"#);
        masks(&["srv --token abc | tee"], "srv --token REDACTED | tee");
    }

    #[test]
    fn a_password_with_punctuation_is_masked_whole() {
        let words = ["--password", "a&b c", "--secret=a;b", "-e", "DB_PASSWORD=a$b", "-v"];
        masks(&words, "--password REDACTED --secret=REDACTED -e DB_PASSWORD=REDACTED -v");
    }

    #[test]
    fn a_header_a_url_and_each_of_envs_assignments_lose_their_secret_whole() {
        masks(&["--header", "X-Api-Key:a$b"], "--header X-Api-Key:REDACTED");
        masks(&["-H", "Authorization: token a"], "-H Authorization: REDACTED");
        masks(&["-H", "Cookie: a=b; sid=c"], "-H Cookie: REDACTED");
        masks(&["--db=pg://u:a$(b@db.example/x"], "--db=pg://u:REDACTED@db.example/x");
        masks(&["env", "A=1", "DB_PASSWORD=a$b", "srv"], "env A=1 DB_PASSWORD=REDACTED srv");
    }

    #[test]
    fn a_urls_password_hides_neither_its_key_nor_its_host() {
        masks(&["pg://u:a$b@db.example/?key=c"], "pg://u:REDACTED@db.example/?key=REDACTED");
        assert!(masked(&["https://u:pw@other.example#@good.example/"]).contains("other.example"));
        masks(
            &["-token=abc", "pg://u:a$b@db.example"],
            "-token=REDACTED pg://u:REDACTED@db.example",
        );
    }

    #[test]
    fn a_code_is_a_key_only_if_it_looks_like_one() {
        assert!(is_secret_pair("code", "0e61Xk29dPq7Lm4Z_a=="));
        assert!(!is_secret_pair("code", "acme-production-eu"));
    }

    #[test]
    fn a_pin_a_placeholder_and_a_script_stay() {
        for words in [
            &["uvx", "mcp-1password==1.0.0"],
            &["--header", "Authorization:${AUTH_HEADER}"],
            &["--header", "Accept: a/b"],
            &["-lc", "pg://u:;other;@db.example"],
        ] {
            assert_eq!(masked(words), words.join(" "));
        }
    }

    #[test]
    fn masking_again_changes_nothing() {
        let once = masked(&["Bearer A_KEY=d"]);
        assert_eq!((once.as_str(), masked(&[&once])), ("Bearer REDACTED", once.clone()));
    }

    #[test]
    fn a_mask_hides_no_command_and_no_flag() {
        masks(&["TOKEN=$(other) srv"], "TOKEN=$(other) srv");
        masks(&["TOKEN=a;other"], "TOKEN=REDACTED;other");
        masks(&["--token", "--root", "/"], "--token --root /");
        masks(&["--no-token", "server.js"], "--no-token server.js");
    }
}
