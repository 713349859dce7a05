//! Usage errors: tips that clap cannot give, and no secret in what it quotes.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::{base::secrets, model::Target};

pub(super) fn improve(error: &mut clap::Error, words: &[OsString]) {
    if let Some(tip) = misplaced_server(error) {
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    mask_auth_value(error);
    mask_stray_word(error, words.iter().filter_map(|word| word.to_str()).any(takes_a_secret));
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
fn mask_stray_word(error: &mut clap::Error, has_secret: bool) {
    let kind = match error.kind() {
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        _ => return,
    };
    let word = error.get(kind).map(ToString::to_string).unwrap_or_default();
    let shown = match Target::http(&word) {
        Ok(target) => target.endpoint,
        Err(_) if word.contains("://") || (has_secret && !word.starts_with('-')) => {
            secrets::MASK.to_owned()
        }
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
