//! The `${…}` forms that clients fill in. We never read a variable's value for one.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::editors::SettingsFolders;
use crate::base::secrets;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{(?:(?<kind>env|input):)?(?<name>[A-Za-z0-9_.-]+)(?::-(?<default>[^}]*))?\}|\$(?<bare>[A-Z_][A-Z0-9_]*)").expect("the pattern is fixed")
});

fn name<'t>(placeholder: &Captures<'t>) -> &'t str {
    placeholder.name("name").or(placeholder.name("bare")).map_or("", |name| name.as_str())
}

/// The environment variable that makes up all of `value`.
pub(super) fn variable(value: &str) -> Option<&str> {
    let placeholder =
        PLACEHOLDER.captures(value).filter(|found| found.get_match().len() == value.len())?;
    placeholder.name("kind").is_none_or(|kind| kind.as_str() == "env").then(|| name(&placeholder))
}

/// Fills in folders and harmless defaults, and notes what is left for the user.
pub(super) fn expand(text: &str, folders: &SettingsFolders, notes: &mut Vec<String>) -> String {
    let filled = PLACEHOLDER.replace_all(text, |placeholder: &Captures<'_>| {
        let name = name(placeholder);
        let default = placeholder.name("default").filter(|_| !secrets::is_secret_name(name));
        match (name, &folders.home, default) {
            ("workspaceFolder", ..) => folders.project.display().to_string(),
            ("userHome" | "HOME", Some(home), _) => home.display().to_string(),
            (.., Some(default)) => default.as_str().to_owned(),
            _ => {
                notes.push(format!(
                    "Replace ${{{name}}} with its value: profiles have no placeholders."
                ));
                format!("${{{name}}}")
            }
        }
    });
    filled.into_owned()
}
