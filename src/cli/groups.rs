//! The commands by job, as `--help` and docs/commands.md list them.

use std::fmt::Write;

use clap::Command;

use crate::terminal;

pub(crate) const GROUPS: &[(&str, &[&str])] = &[
    ("Start here", &["demo"]),
    ("Approve a server", &["approve", "keygen", "policy", "store"]),
    ("Guard an editor", &["run", "wrap", "unwrap", "doctor"]),
    ("Gate an image or a deploy", &["verify", "verify-artifact", "trusted-root"]),
    ("Check a server", &["check", "connect", "tools", "call", "login", "logout"]),
    ("Attest step by step", &["sbom", "attest", "sign"]),
    ("Read the results", &["show", "diff", "explain", "serve", "badge"]),
    ("Keep track of many servers", &["fleet", "watch", "overlap"]),
    ("Set up", &["init", "discover", "config", "completions", "man", "version", "help"]),
];

/// The commands of a built `root` that have these names.
pub(crate) fn members<'c>(root: &'c Command, names: &[&str]) -> impl Iterator<Item = &'c Command> {
    names.iter().filter_map(|name| root.find_subcommand(name))
}

/// clap has one heading for all subcommands, so their list is written here.
pub(super) fn help_template(root: &Command) -> String {
    let (header, literal) = (root.get_styles().get_header(), root.get_styles().get_literal());
    let longest = root.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or_default();
    let indent = " ".repeat(longest + 4);
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (job, names) in GROUPS {
        _ = write!(template, "\n{header}{job}:{header:#}\n");
        for command in members(root, names) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let about =
                textwrap::fill(&about, terminal::width().saturating_sub(indent.len()).max(20));
            let (name, about) = (command.get_name(), about.replace('\n', &format!("\n{indent}")));
            _ = writeln!(template, "  {literal}{name:longest$}{literal:#}  {about}");
        }
    }
    format!("{template}\n{header}Options:{header:#}\n{{options}}")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        let root = Cli::described();
        let mut commands = Vec::from_iter(root.get_subcommands().map(Command::get_name));
        let mut grouped = Vec::from_iter(GROUPS.iter().flat_map(|(_, names)| *names).copied());
        commands.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, commands);
    }

    #[test]
    fn a_start_builds_the_flags_of_the_chosen_command_alone() {
        let mut root = Cli::command();
        root.try_get_matches_from_mut(["mcpvouch", "keygen"]).unwrap();
        let built = root.get_subcommands().filter(|command| {
            command.get_name() != "help" && command.get_arguments().any(|it| !it.is_global_set())
        });
        assert_eq!(Vec::from_iter(built.map(Command::get_name)), ["keygen"]);
    }
}
