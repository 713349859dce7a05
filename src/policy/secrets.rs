//! Where a policy's text holds a secret, so that no message repeats it.

use std::ops::Range;

use super::{
    rule,
    syntax::{Node, Value},
};
use crate::{
    base::secrets::MASK,
    model::{Target, Transport, target},
    sign::uri::KeyUri,
};

/// A part of the text, and what is shown in its place.
#[derive(Clone, Debug)]
pub(super) struct Masked {
    pub(super) span: Range<usize>,
    pub(super) shown: String,
}

/// In the order of the text. `root` is absent when the text does not parse.
pub(super) fn find(text: &str, root: Option<&Node>) -> Vec<Masked> {
    let Some(root) = root else {
        // Where the value ends is unknown, so the rest of its line goes.
        let endpoints =
            regex::regex!(r#"(?:endpoint["']?[ \t]*[=:]?|://|(?i:pkcs11):)[ \t]*([^\r\n]+)"#);
        let values = endpoints.captures_iter(text).filter_map(|found| found.get(1));
        return values.map(|it| Masked { span: it.range(), shown: MASK.to_owned() }).collect();
    };
    let mut found = Vec::new();
    collect(root, false, &mut found);
    found.sort_by_key(|masked| masked.span.start);
    found
}

/// A misspelt or misplaced key counts too, since the error about it shows its line.
fn collect(node: &Node, is_target: bool, found: &mut Vec<Masked>) {
    match &node.value {
        Value::Text(text) if is_target => found.extend(without_secrets(text).map(|public| {
            Masked { span: node.span.clone(), shown: serde_json::Value::from(public).to_string() }
        })),
        Value::Text(text) => {
            let public = KeyUri::parse(text).filter(|it| !it.secrets().is_empty());
            let shown = public.map(|it| serde_json::Value::from(it.to_string()).to_string());
            found.extend(shown.map(|shown| Masked { span: node.span.clone(), shown }));
        }
        Value::List(items) if is_target && items.iter().all(|item| item.text().is_ok()) => {
            let words: Vec<&str> = items.iter().filter_map(|item| item.text().ok()).collect();
            let public = Target::stdio(&words).command.filter(|public| *public != words);
            let shown = public.map(|public| serde_json::Value::from(public).to_string());
            found.extend(shown.map(|shown| Masked { span: node.span.clone(), shown }));
        }
        Value::List(items) => items.iter().for_each(|item| collect(item, is_target, found)),
        Value::Table(members) => members.iter().for_each(|member| {
            let names_target = ["target", "endpoint", "url"].contains(&member.key.as_str());
            collect(&member.node, is_target || names_target, found);
        }),
        _ => {}
    }
}

/// The target's public name, if that leaves something out.
fn without_secrets(endpoint: &str) -> Option<String> {
    match target::parse_url(endpoint) {
        Ok(url) => Some(Target::from_url(&url).endpoint).filter(|public| public != url.as_str()),
        Err(_) => {
            let command = rule::endpoint(Transport::Stdio, endpoint);
            Some(command.map_or_else(|_| MASK.to_owned(), |it| it.endpoint))
                .filter(|public| public.contains(MASK))
        }
    }
}
