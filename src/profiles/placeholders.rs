//! The `${…}` forms that clients fill in. Only a [`Filler`] reads a variable's value for one.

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

/// Fills placeholders as one editor does, from this process's variables.
pub(super) struct Filler<'f> {
    editor: &'static str,
    folders: &'f SettingsFolders,
    /// Those that had no value, and were left as they are.
    pub(super) unfilled: Vec<String>,
    /// Whether one stood for the project's folder.
    pub(super) names_project: bool,
}

impl<'f> Filler<'f> {
    pub(super) fn new(editor: &'static str, folders: &'f SettingsFolders) -> Self {
        Self { editor, folders, unfilled: Vec::new(), names_project: false }
    }

    pub(super) fn variable(&mut self, name: &str) -> String {
        std::env::var(name).unwrap_or_else(|_| {
            // It may be the secret, written where its name belongs.
            let is_name = name == name.to_uppercase() || !secrets::looks_generated(name);
            self.unfilled.push(format!("${}", if is_name { name } else { secrets::MASK }));
            String::new()
        })
    }

    pub(super) fn fill(&mut self, text: &str) -> String {
        let filled = PLACEHOLDER.replace_all(text, |placeholder: &Captures<'_>| {
            self.value(placeholder).unwrap_or_else(|| placeholder[0].to_owned())
        });
        filled.into_owned()
    }

    fn value(&mut self, placeholder: &Captures<'_>) -> Option<String> {
        let (name, kind) = (name(placeholder), placeholder.name("kind").map(|kind| kind.as_str()));
        let is_bare = placeholder.name("bare").is_some();
        let has_folders = matches!(self.editor, "vscode" | "cursor");
        let (project, home) = (&self.folders.project, self.folders.home.as_deref());
        let value = match (self.editor, kind) {
            ("claude-desktop" | "zed" | "codex", _) => return None,
            (editor, _) if is_bare && editor != "gemini-cli" => return None,
            (_, Some("input")) => None,
            (_, None) if has_folders && name == "workspaceFolder" => {
                self.names_project = true;
                Some(project.display().to_string())
            }
            (_, None) if has_folders && name == "workspaceFolderBasename" => {
                project.file_name().map(|name| name.display().to_string())
            }
            (_, None) if has_folders && name == "userHome" => {
                home.map(|it| it.display().to_string())
            }
            (_, None) if has_folders && name == "pathSeparator" => {
                Some(std::path::MAIN_SEPARATOR.into())
            }
            ("vscode" | "cline", None) => return None,
            _ => std::env::var(name).ok(),
        };
        let value = value.or_else(|| placeholder.name("default").map(|it| it.as_str().to_owned()));
        if value.is_none() {
            self.unfilled.push(placeholder[0].to_owned());
        }
        value
    }
}
