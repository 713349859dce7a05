//! Every command in the manual and in the help is one that the parser takes.

use std::{fs, path::Path};

use clap::{Parser, error::ErrorKind};
use regex::Regex;

use crate::cli::Cli;

/// The words of each `mcpvouch …` that starts a line, a list item or a stage of a pipeline.
fn commands(text: &str) -> Vec<Vec<String>> {
    let joined = Regex::new(r"\\\n\s*").unwrap().replace_all(text, " ");
    let command = Regex::new(
        r#"(?m)(?:^[ \t$-]*|run: |\| |&& )(mcpvouch [a-z](?:'[^'\n]*'|"[^"\n]*"|[^\n|<>&#;])*)"#,
    )
    .unwrap();
    let word = Regex::new(r#"(?:'[^']*'|"[^"]*"|[^\s'"])+"#).unwrap();
    let words = |line: &str| {
        word.find_iter(line).map(|word| word.as_str().replace(['\'', '"'], "")).collect()
    };
    command.captures_iter(&joined).map(|found| words(&found[1])).collect()
}

fn refusals(text: &str) -> Vec<String> {
    let refusal = |words: Vec<String>| {
        let error = Cli::try_parse_from(&words).err();
        let error = error.filter(|error| error.kind() != ErrorKind::DisplayHelp)?;
        // A shell variable or pattern stands for values that only the reader has.
        if error.kind() == ErrorKind::TooFewValues && words.iter().any(|word| word.contains('*')) {
            return None;
        }
        let is_about_a_variable =
            error.kind() == ErrorKind::ValueValidation && error.to_string().contains('$');
        (!is_about_a_variable).then(|| format!("{}: {error}", words.join(" ")))
    };
    commands(text).into_iter().filter_map(refusal).collect()
}

#[test]
fn the_manuals_commands_parse() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|page| page.unwrap().path());
    let pages = docs.chain([root.join("README.md")]);
    let is_shell = |block: &&str| block.starts_with("sh\n") || block.starts_with("yaml\n");
    let mut code = String::new();
    for page in pages.filter(|page| page.is_file() && !page.ends_with("commands.md")) {
        let text = fs::read_to_string(page).unwrap();
        code.extend(text.split("```").skip(1).step_by(2).filter(is_shell));
    }
    assert!(commands(&code).len() > 50);
    assert_eq!(refusals(&code), [""; 0]);
}

#[test]
fn the_helps_examples_parse() {
    let cli = Cli::described();
    let all = cli.get_subcommands().flat_map(|command| command.get_subcommands().chain([command]));
    let examples: String =
        all.filter_map(|command| Some(format!("{}\n", command.get_after_help()?))).collect();
    assert!(commands(&examples).len() > 50);
    assert_eq!(refusals(&examples), [""; 0]);
}
