//! Secrets that a target's name keeps, because the rules in [`super::secrets`] are frozen.
//!
//! These rules change no digest, so they may grow.

use regex::{Captures, regex};

use super::secrets::{MASK, is_secret_name};

const LAST_WORDS: &[&str] = &["pass", "pw", "pin", "otp", "sid", "tok", "ticket", "creds", "hmac"];
const ENDINGS: &[&str] =
    &["passcode", "pswd", "session", "sessionid", "sessid", "secretid", "accesscode", "authcode"];

/// A URL, or a command's words, with these secrets masked; and their names.
pub(crate) fn mask_words(words: &[String]) -> (Vec<String>, Vec<String>) {
    let mut names = Vec::new();
    let previous = std::iter::once("").chain(words.iter().map(String::as_str));
    let masked = previous.zip(words).map(|(previous, word)| {
        let is_flag = previous.starts_with("--") && !previous.contains(['=', ' ']);
        // A flag that the frozen rules know, and whose value they kept, is a switch.
        let takes_value = is_flag && !is_secret_name(previous) && !word.starts_with('-');
        if takes_value && may_be_secret(previous, word) {
            names.push(previous.to_owned());
            return MASK.to_owned();
        }
        mask_pairs(word, &mut names)
    });
    (masked.collect(), names)
}

fn mask_pairs(word: &str, names: &mut Vec<String>) -> String {
    if !word.contains('=') {
        return word.to_owned();
    }
    // A `?` ends a value, so that the query of `--url=URL` is searched too.
    let pairs = regex!(r#"(?<name>[A-Za-z0-9_.-]+)=(?<value>[^=&;?\s'"][^&;?\s'"]*)"#);
    let masked = pairs.replace_all(word, |pair: &Captures<'_>| {
        if !may_be_secret(&pair["name"], &pair["value"]) {
            return pair[0].to_owned();
        }
        names.push(pair["name"].to_owned());
        format!("{}={MASK}", &pair["name"])
    });
    masked.into_owned()
}

fn may_be_secret(name: &str, value: &str) -> bool {
    let is_switch = ["", "0", "1", "true", "false", "yes", "no", "on", "off", "none"]
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word));
    if is_switch || value.contains(MASK) || value.starts_with('$') {
        return false;
    }
    let name = regex!("([a-z0-9])([A-Z])").replace_all(name, "${1}_$2").to_ascii_lowercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let (last, joined) = (words.last().copied().unwrap_or_default(), words.concat());
    LAST_WORDS.contains(&last)
        || ENDINGS.iter().any(|ending| joined.ends_with(ending))
        || is_secret_name(&name)
        // `auth` more often names a mode, such as `oauth2`.
        || (last == "auth" && value.len() >= 8 && value.contains(|c: char| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(line: &str) -> String {
        mask_words(&line.split(' ').map(str::to_owned).collect::<Vec<_>>()).0.join(" ")
    }

    #[test]
    fn short_and_camel_case_names_are_found_in_urls_flags_and_variables() {
        for line in [
            "https://a.example/?pass=s3cr3t-9&a=b",
            "https://a.example/?a=b&PW=s3cr3t-9",
            "https://a.example/;jsessionid=s3cr3t-9",
            "https://a.example/?userKey=s3cr3t-9&auth=s3cr3t-9",
            "srv --url=https://a.example/?session=s3cr3t-9",
            "env DB_PASS=s3cr3t-9 srv --db-pass s3cr3t-9 --pw=s3cr3t-9",
        ] {
            assert_eq!(masked(line), line.replace("s3cr3t-9", MASK));
        }
    }

    #[test]
    fn settings_and_switches_stay() {
        for line in [
            "https://a.example/?bypass=cache&session=false&auth=oauth2&tenant=acme",
            "srv --pass --root / --no-token server.js --session-timeout 30 --pw ${PW}",
            "uvx mcp-1password==1.0.0",
        ] {
            assert_eq!(masked(line), line);
        }
    }
}
