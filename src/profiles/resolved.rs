//! An entry as its editor would use it: with the placeholders filled in, and so with its secrets.

use std::path::PathBuf;

use regex::regex;
use serde_json::Value;

use super::{
    editors::{ConfiguredServer, SettingsFolders},
    entry::ConfiguredTransport,
    placeholders::Filler,
};
use crate::{
    base::{files, json, limits, windows},
    model::Target,
};

#[derive(Default)]
pub(crate) struct Resolved {
    /// The command, with its placeholders. It is empty for a URL.
    pub(crate) written: Vec<String>,
    pub(crate) words: Vec<String>,
    pub(crate) url: Option<String>,
    /// One that the editor only passes on has no value where it is not set here.
    pub(crate) variables: Vec<(String, Option<String>)>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) folder: Option<PathBuf>,
    /// The placeholders that only the editor can fill, or whose variable is not set here.
    pub(crate) unfilled: Vec<String>,
    /// Whether it leads into whichever project is open.
    pub(crate) uses_project: bool,
}

impl Resolved {
    pub(crate) fn target(&self) -> Result<Target, String> {
        let Some(url) = &self.url else { return Ok(Target::stdio(&self.words)) };
        Target::http(url).map_err(|_| match self.unfilled.first() {
            Some(placeholder) => format!("its URL cannot be told while {placeholder} has no value"),
            None => "its URL is not one of HTTP".to_owned(),
        })
    }

    /// Whether the editor fills something into its command or its URL.
    pub(crate) fn has_placeholders(&self) -> bool {
        self.url.is_some() || self.words != self.written || !self.unfilled.is_empty()
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let is_named = |own: &str| windows::is_same_variable(std::env::consts::OS, own, name);
        self.variables.iter().find(|(own, _)| is_named(own))?.1.as_deref()
    }
}

pub(crate) fn is_variable_name(text: &str) -> bool {
    regex!(r"^[A-Za-z0-9_][A-Za-z0-9_.()-]*$").is_match(text)
}

impl ConfiguredServer {
    /// The error is a sentence about "it", and holds no value.
    pub(crate) fn resolve(&self, folders: &SettingsFolders) -> Result<Resolved, String> {
        let (definition, mut resolved) = (&self.definition, Resolved::default());
        let mut filler = Filler::new(self.client, folders);
        match (self.transport, definition.url()) {
            (ConfiguredTransport::Stdio, _) => {
                let written = definition.split_words(folders, &mut Vec::new());
                resolved.written = written.map_err(|why| format!("it {why}"))?;
                resolved.words = resolved.written.iter().map(|word| filler.fill(word)).collect();
                let mut path = |member: &str| {
                    let path = PathBuf::from(filler.fill(definition.0[member].as_str()?));
                    resolved.uses_project |= path.is_relative();
                    Some(folders.project.join(path))
                };
                resolved.folder = path("cwd");
                // Other editors ignore this member.
                let reads_file = matches!(self.client, "vscode" | "cursor");
                let from_file = path("envFile").filter(|_| reads_file).map(read_variables);
                let forwarded = json::strings(&definition.0["env_vars"]);
                let forwarded = forwarded.map(|name| (name.to_owned(), std::env::var(name).ok()));
                let own = scalars(&definition.launch()["env"]);
                let own = own.map(|(name, value)| (name, Some(filler.fill(&value))));
                for variable in
                    forwarded.chain(from_file.transpose()?.into_iter().flatten()).chain(own)
                {
                    resolved.variables.retain(|(name, _)| {
                        !windows::is_same_variable(folders.os, name, &variable.0)
                    });
                    resolved.variables.push(variable);
                }
            }
            (ConfiguredTransport::Http | ConfiguredTransport::Sse, Some(url)) => {
                resolved.url = Some(filler.fill(url.trim()));
                for (name, value) in definition.headers() {
                    resolved.headers.push((name.to_owned(), filler.fill(value)));
                }
                for (header, variable) in scalars(&definition.0["env_http_headers"]) {
                    resolved.headers.extend(std::env::var(variable).ok().map(|it| (header, it)));
                }
                if let Some(variable) = definition.0["bearer_token_env_var"].as_str() {
                    let token = filler.variable(variable);
                    resolved.headers.push(("Authorization".to_owned(), format!("Bearer {token}")));
                }
            }
            (ConfiguredTransport::WebSocket, _) => {
                return Err("it is reached by WebSocket, which mcpvouch does not speak".to_owned());
            }
            _ => {
                return Err(
                    "it has no command or URL; an extension may supply the server".to_owned()
                );
            }
        }
        resolved.uses_project |= filler.names_project;
        Ok(Resolved { unfilled: filler.unfilled, ..resolved })
    }
}

/// A null takes a variable away.
fn scalars(table: &Value) -> impl Iterator<Item = (String, String)> {
    let members = table.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    members.map(|(name, value)| {
        (name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    })
}

fn read_variables(path: PathBuf) -> Result<Vec<(String, Option<String>)>, String> {
    let bytes = files::read(&path, limits::SETTINGS_BYTES)
        .map_err(|error| format!("its envFile cannot be read: {}", error.kind()))?;
    let text =
        files::text(&bytes).map_err(|error| format!("its envFile cannot be read: {error}"))?;
    // A quoted value may go on over lines, and those are not assignments.
    let assignment = regex!(
        r#"(?mR)^[ \t]*(?:export[ \t]+)?(?<name>[A-Za-z_][A-Za-z0-9_.-]*)[ \t]*=[ \t]*(?:"(?<double>(?:\\.|[^"\\])*)"|'(?<single>[^']*)'|(?<bare>[^\r\n#]*))"#
    );
    let variables = assignment.captures_iter(&text).map(|found| {
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        let value = part("double").replace("\\n", "\n") + part("single") + part("bare").trim();
        (part("name").to_owned(), Some(value))
    });
    Ok(variables.collect())
}
