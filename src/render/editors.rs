//! What `wrap`, `unwrap` and `doctor --check` show.

use std::fmt::Write;

use anstyle::Style;

use super::text::{BOLD, DIM, PLAIN, colour, table};
use crate::{
    base::{escape, words},
    model::Status,
    policy::expiry::Expiry,
    verify::approvals::Pins,
    workflow::editors::{
        rewrite::{Outcome, Rewrite},
        vet::{Health, Vetting},
    },
};

fn name(name: &str) -> (Style, String) {
    (BOLD, escape::clip(name, 60).into_owned())
}

fn guard(is_guarded: bool, pins: Option<Pins>) -> (Style, String) {
    match (is_guarded, pins) {
        (true, Some(Pins::CodeAndCatalog)) => (PLAIN, "code and catalog".to_owned()),
        (true, Some(Pins::Catalog)) => (PLAIN, "catalog only".to_owned()),
        (true, None) => (PLAIN, "yes".to_owned()),
        (false, _) => (DIM, "no".to_owned()),
    }
}

fn expires(expiry: Option<&Expiry>, is_in_force: bool) -> (Style, String) {
    match expiry {
        Some(expiry) => (PLAIN, expiry.at.strftime("%Y-%m-%d").to_string()),
        None => (DIM, if is_in_force { "never" } else { "" }.to_owned()),
    }
}

fn add_notes(
    text: &mut String,
    client: &str,
    name: &str,
    notes: &[String],
    expiry: Option<&Expiry>,
) {
    let ends = expiry.map(|it| format!("its approval expires at {}: {}", it.at, it.cause));
    for note in notes.iter().chain(&ends) {
        _ = writeln!(text, "{client}/{}: {}", escape::clip(name, 60), escape::clip(note, 1000));
    }
}

fn paragraphs<const N: usize>(parts: [String; N]) -> String {
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n")
}

pub(crate) fn rewrite(rewrite: &Rewrite) -> String {
    if rewrite.servers.is_empty() {
        return "No editor has an entry to rewrite, for this user or this folder.\n".to_owned();
    }
    let rows = rewrite.servers.iter().map(|it| {
        let status = match it.outcome {
            Outcome::Refused => Status::Fail,
            Outcome::Unapproved | Outcome::Left => Status::Warn,
            _ => Status::Pass,
        };
        [
            name(&it.name),
            (PLAIN, it.client.to_owned()),
            (PLAIN, it.scope.to_owned()),
            (colour(status), words::variant(&it.outcome)),
            guard(it.guarded, it.pins),
            (PLAIN, it.bundle.clone().unwrap_or_default()),
            expires(it.expires.as_ref(), it.pins.is_some()),
        ]
    });
    let listing =
        table(["NAME", "CLIENT", "SCOPE", "OUTCOME", "GUARDED", "BUNDLE", "EXPIRES"], rows);
    let (mut notes, mut commands, mut files) = (String::new(), Vec::new(), Vec::new());
    for it in &rewrite.servers {
        add_notes(&mut notes, it.client, &it.name, &it.notes, it.expires.as_ref());
        let command = it.approve.as_ref().map(|line| format!("  {}\n", escape::line(line)));
        commands.extend(command.filter(|line| !commands.contains(line)));
        files.extend(
            Some(it.file.as_str()).filter(|file| it.changes_the_file() && !files.contains(file)),
        );
    }
    if !commands.is_empty() {
        let advice = "To approve the others, export the variables that each names, put back what is REDACTED, and run:\n";
        commands.insert(0, advice.to_owned());
    }
    let written = match (files.join(", "), rewrite.dry_run) {
        (files, _) if files.is_empty() => "Nothing was changed.\n".to_owned(),
        (files, true) => format!("This was a dry run. It would write {files}.\n"),
        (files, false) => format!("Wrote {files}. Restart those editors.\n"),
    };
    paragraphs([listing, notes, commands.concat(), written])
}

pub(crate) fn vetting(vetting: &Vetting) -> String {
    let rows = vetting.servers.iter().map(|it| {
        let status = match it.status {
            Health::Ok => Status::Pass,
            Health::Failed | Health::Refused | Health::Drifted => Status::Fail,
            Health::NoAnswer | Health::Unchecked => Status::Warn,
            Health::Disabled => Status::Skip,
        };
        [
            name(&it.server.name),
            (PLAIN, it.server.client.to_owned()),
            (PLAIN, it.server.scope.to_owned()),
            (colour(status), words::variant(&it.status)),
            guard(it.server.guarded, it.pins),
            expires(it.expires.as_ref(), it.pins.is_some() && it.status != Health::Refused),
        ]
    });
    let listing = table(["NAME", "CLIENT", "SCOPE", "STATUS", "GUARDED", "EXPIRES"], rows);
    let mut notes = String::new();
    for it in &vetting.servers {
        add_notes(&mut notes, it.server.client, &it.server.name, &it.notes, it.expires.as_ref());
    }
    let servers = &vetting.servers;
    let (ok, guarded) = (
        servers.iter().filter(|it| it.status == Health::Ok).count(),
        servers.iter().filter(|it| it.server.guarded).count(),
    );
    let summary =
        format!("{}: {ok} ok, {guarded} guarded.\n", words::count(servers.len(), "server"));
    paragraphs([listing, notes, summary])
}
