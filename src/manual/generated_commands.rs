//! docs/commands.md, generated from the command line's own definition.

use std::{collections::HashMap, fmt::Write, fs, path::Path};

use clap::{Arg, Command};

use crate::cli::{
    groups::{GROUPS, members},
    man::{examples, root, with_descendants},
};

fn full_name(command: &Command) -> &str {
    command.get_bin_name().unwrap_or(command.get_name())
}

fn link(command: &Command) -> String {
    let name = full_name(command);
    format!("[`{}`](#{})", name.trim_start_matches("mcpvouch "), name.replace(' ', "-"))
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn row(arg: &Arg) -> String {
    let mut meaning = arg.get_help().map(ToString::to_string).unwrap_or_default();
    if arg.get_action().takes_values() {
        let values = arg.get_possible_values();
        let values: Vec<String> =
            values.iter().map(|value| format!("`{}`", value.get_name())).collect();
        if !values.is_empty() {
            _ = write!(meaning, ". One of {}", values.join(", "));
        }
        for default in arg.get_default_values() {
            _ = write!(meaning, ". Default: `{}`", default.display());
        }
    }
    if let Some(variable) = arg.get_env() {
        _ = write!(meaning, ". Variable: `{}`", variable.display());
    }
    let short = arg.get_short().map_or(String::new(), |short| format!("-{short}, "));
    let cell = |text: &str| text.replace('|', "\\|").replace('\n', " ");
    format!("| `{}` | {} |\n", cell(&format!("{short}{arg}")), cell(&meaning))
}

/// The rows of a command's arguments under each of its headings.
fn tables(command: &Command, global: bool) -> Vec<(&str, String)> {
    let mut tables: Vec<(&str, String)> = Vec::new();
    let is_listed = |arg: &&Arg| {
        let is_clap_s = matches!(arg.get_id().as_str(), "help" | "version");
        arg.is_global_set() == global && !arg.is_hide_set() && !is_clap_s
    };
    for arg in command.get_arguments().filter(is_listed) {
        let heading = arg.get_help_heading().unwrap_or("Arguments");
        match tables.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, rows)) => rows.push_str(&row(arg)),
            None => tables.push((heading, row(arg))),
        }
    }
    tables
}

fn reference() -> String {
    let root = root();
    let of = |names| members(&root, names).flat_map(with_descendants);
    let mut page = "# Commands\n\n\
        Generated from the program's own help; `MCPVOUCH_BLESS=1 cargo test --lib generated_` rewrites it.\n\n\
        Every command exits 0 for yes, 2 for no, and 1 when it has no answer.\n"
        .to_owned();
    for (job, names) in GROUPS {
        _ = write!(page, "\n| {job} | |\n|---|---|\n");
        page.extend(of(names).map(|it| format!("| {} | {} |\n", link(it), about(it))));
    }
    page.push_str("\n| On every command | |\n|---|---|\n");
    page.extend(tables(&root, true).into_iter().map(|(_, rows)| rows));
    let mut first_seen = HashMap::new();
    for (job, names) in GROUPS {
        _ = write!(page, "\n## {job}\n");
        page.extend(of(names).map(|command| section(command, &mut first_seen)));
    }
    page
}

/// `first_seen` links each table to the command that first had it, so that it is written once.
fn section(command: &Command, first_seen: &mut HashMap<String, String>) -> String {
    let mut text = format!("\n### {}\n\n{}.\n", full_name(command), about(command));
    text.extend(examples(command).map(|examples| format!("\n```text\n{examples}\n```\n")));
    for (heading, rows) in tables(command, false) {
        _ = match first_seen.get(&rows).filter(|_| rows.lines().count() > 2) {
            Some(earlier) => write!(text, "\n{heading}: as for {earlier}.\n"),
            None => write!(text, "\n| {heading} | |\n|---|---|\n{rows}"),
        };
        first_seen.entry(rows).or_insert_with(|| link(command));
    }
    text
}

#[test]
fn the_command_reference_is_fresh() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/commands.md");
    if std::env::var_os("MCPVOUCH_BLESS").is_some_and(|value| value == "1") {
        fs::write(&path, reference()).unwrap();
    }
    let is_fresh = fs::read_to_string(path).unwrap().replace('\r', "") == reference();
    assert!(is_fresh, "docs/commands.md is stale; run this test with MCPVOUCH_BLESS=1");
}

#[test]
fn every_command_has_examples_and_every_argument_has_help() {
    let root = root();
    let mut lacking = Vec::new();
    for command in &with_descendants(&root)[1..] {
        let name = full_name(command);
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        if !help.contains("Examples:") || !help.contains(name) {
            lacking.push(format!("{name} has no example of itself"));
        }
        let unexplained = command.get_arguments().filter(|arg| arg.get_help().is_none());
        lacking.extend(unexplained.map(|arg| format!("{name} {arg} has no help")));
    }
    assert!(lacking.is_empty(), "{lacking:#?}");
}
