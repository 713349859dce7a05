//! Rules that are well formed and can never match, and how to write what they meant.
//!
//! Such a policy still loads, since a release accepted it. Each function here gives `None` for
//! sound text, and otherwise what is wrong with it.

mod packages;
mod tools;
mod wildcards;

pub(super) use packages::package;
pub(super) use tools::tool;

use super::{
    evaluate::Unmet,
    rule::{BomGate, Gate},
};
use crate::{
    attest::Statement,
    base::escape,
    model::{Target, TargetId, Transport},
};

/// A deny list that matches nothing would pass every server, so it passes none.
pub(super) fn require_sound(gate: &Gate, run: &Statement) -> Result<(), Unmet> {
    let fault = match gate {
        Gate::DenyTools(patterns) | Gate::WithholdTools(patterns) => {
            patterns.iter().find_map(|one| tool(one)).or_else(|| tools::ambiguity(patterns, run))
        }
        Gate::Bom(BomGate::DenyPackages(patterns)) => patterns.iter().find_map(|one| package(one)),
        Gate::Target(pin) if *pin != run.target_id() => target(pin),
        _ => None,
    };
    fault.map_or(Ok(()), |fault| Err(Unmet::Found(fault)))
}

pub(super) fn target(pin: &TargetId) -> Option<String> {
    let why = match (pin.transport, Target::http(pin.endpoint.trim_matches('\''))) {
        (Transport::Stdio, Ok(_)) => "a URL is no command; set the transport to http",
        (_, Ok(url)) if url.host.as_ref().is_some_and(|host| host.contains('*')) => {
            "an endpoint takes no wildcard; write the server's whole URL"
        }
        _ => return None,
    };
    Some(format!("this target can never match, since {why}"))
}

pub(super) fn identity(written: &str) -> Option<String> {
    if written.contains('*') || written.starts_with('^') {
        return Some(never(written, "an identity is exact", "use identity_regexp for a pattern"));
    }
    padded(written)
}

pub(super) fn issuer(written: &str) -> Option<String> {
    if written.contains('*') || written.starts_with('^') {
        return Some(never(written, "an issuer is exact", "list a signer for each issuer"));
    }
    if !written.contains("://") {
        let url = format!("https://{}", written.trim());
        return Some(never(written, "an issuer is a URL", &write(&[url])));
    }
    padded(written)
}

/// An entry of an exemption's `items`.
pub(super) fn item(written: &str) -> Option<String> {
    let (kind, name) = written.split_once(':').unwrap_or(("tool", written));
    match kind {
        // A URI may hold any sign.
        "resource" | "template" => None,
        "tools" | "prompts" | "resources" | "templates" | "hosts" => {
            let singular = format!("{}:{name}", kind.trim_end_matches('s'));
            Some(never(written, "a kind of item is singular", &write(&[singular])))
        }
        _ => (name.contains('*') || wildcards::is_other_syntax(name)).then(|| {
            let advice = "name each one, or leave `items` out to excuse the whole check";
            never(written, "an item is one exact name", advice)
        }),
    }
}

/// An exemption's `vulnerability`.
pub(super) fn advisory(written: &str) -> Option<String> {
    let is_id = |text: &str| {
        text.contains('-') && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
    };
    let last_segment = written.rsplit('/').next().filter(|segment| is_id(segment));
    let advice =
        last_segment.map_or("write an exemption for each id".to_owned(), |id| write(&[id]));
    (!is_id(written)).then(|| never(written, "a vulnerability is one advisory's id", &advice))
}

fn padded(written: &str) -> Option<String> {
    let trimmed = written.trim();
    (trimmed != written).then(|| never(written, "its spaces count", &write(&[trimmed])))
}

fn never(written: &str, why: &str, advice: &str) -> String {
    format!("{} can never match, since {why}; {advice}", escape::quote(written))
}

/// `write "a", "b"`.
fn write(spellings: &[impl AsRef<str>]) -> String {
    let quoted: Vec<String> = spellings.iter().map(|one| escape::quote(one.as_ref())).collect();
    format!("write {}", quoted.join(", "))
}
