//! Usage errors: tips that clap cannot give, and no secret in what it quotes.

use std::{ffi::OsString, path::Path};

use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::console;
use crate::{
    base::{escape, possible_secrets, secrets},
    model::Target,
};

pub(super) fn improve(error: &mut clap::Error, words: &[OsString]) {
    if let Some(tip) = second_file(error).or_else(|| misplaced_server(error)) {
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    mask_auth_value(error);
    mask_stray_word(error, words);
}

/// The words that clap quotes may have come from a server, by way of a script.
pub(super) fn print(error: &clap::Error) {
    let mut quoted = error.context().map(|(_, value)| value.to_string());
    if !error.use_stderr() {
        _ = error.print();
    } else if quoted.any(|text| escape::lines(&text) != text) {
        console::eprint(&escape::lines(&error.render().to_string()));
    } else {
        console::eprint(&error.render().ansi().to_string());
    }
}

fn names_a_file(word: &str) -> bool {
    !word.contains("://") && (word.ends_with(".json") || Path::new(word).is_file())
}

/// What a second file may be meant as, for the commands that verify one.
fn second_file(error: &clap::Error) -> Option<&'static str> {
    let word = error.get(ContextKind::InvalidArg)?.to_string();
    let usage = error.get(ContextKind::Usage)?.to_string();
    if error.kind() != ErrorKind::UnknownArgument || word.starts_with('-') || !names_a_file(&word) {
        None
    } else if usage.contains(" verify-artifact ") {
        Some("verify-artifact takes one file; name its bundle with --bundle")
    } else {
        usage.contains(" verify ").then_some(
            "verify takes one file; name its bundle with --bundle, or an older attestation with --against",
        )
    }
}

/// How to name a server, for a command that takes one and was given a stray word.
fn misplaced_server(error: &clap::Error) -> Option<&'static str> {
    let word = error.get(ContextKind::InvalidArg)?.to_string();
    let usage = error.get(ContextKind::Usage)?.to_string();
    // We have few short flags, so an unknown one is likely the server's, as in `npx -y`.
    let is_stray = error.kind() == ErrorKind::UnknownArgument && !word.starts_with("--");
    if !is_stray || !usage.contains("<COMMAND>...") {
        None
    } else if !word.contains("://") {
        Some("a server's command goes last, after --, as in `-- node server.js`")
    } else {
        usage.contains(" verify ").then_some("verify takes a server's URL as `--endpoint URL`")
    }
}

fn takes_a_secret(word: &str) -> bool {
    let flag = word.split_once('=').map_or(word, |(flag, _)| flag);
    ["--basic", "--header", "--otlp-header", "--param", "--stdio-set"].contains(&flag)
        || secrets::is_secret_flag(flag)
}

/// clap quotes a word that it cannot place. That may be a URL with a key in it, or the second half
/// of a credential that the shell split, as in `--token Bearer abc`.
fn mask_stray_word(error: &mut clap::Error, words: &[OsString]) {
    let kind = match error.kind() {
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        _ => return,
    };
    let word = error.get(kind).map(ToString::to_string).unwrap_or_default();
    let last_place = words.iter().rposition(|typed| *typed == *word).unwrap_or(words.len());
    let mut earlier = words[..last_place].iter().filter_map(|word| word.to_str());
    let may_be_secret =
        earlier.any(takes_a_secret) && !word.starts_with('-') && !names_a_file(&word);
    let shown = match Target::http(&word) {
        Ok(target) => possible_secrets::mask_words(&[target.endpoint]).0.concat(),
        Err(_) if word.contains("://") || may_be_secret => secrets::MASK.to_owned(),
        Err(_) => return,
    };
    error.insert(kind, ContextValue::String(shown));
}

/// `--auth` takes a mode, and is easily given the credential itself.
pub(super) fn mask_auth_value(error: &mut clap::Error) {
    let said = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let is_a_slip =
        said(ContextKind::InvalidValue).chars().all(|c| c.is_ascii_lowercase() || c == '-');
    if said(ContextKind::InvalidArg).starts_with("--auth ") && !is_a_slip {
        error.insert(ContextKind::InvalidValue, ContextValue::String(secrets::MASK.to_owned()));
    }
}
