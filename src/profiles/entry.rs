//! One server in a client's settings, whichever dialect describes it.

use std::{fmt, path::Path};

use serde::Serialize;
use serde_json::Value;

use super::{
    command_line::{self, CommandLine},
    draft::{Draft, DraftTarget, variable_name},
    editors::{SettingsFile, SettingsFolders},
    placeholders, wrapping,
};
use crate::{
    base::{possible_secrets, secrets},
    package::runner::Fetch,
};

pub(super) const URL_MEMBERS: [&str; 3] = ["httpUrl", "serverUrl", "url"];
pub(super) const HEADER_MEMBERS: [&str; 2] = ["headers", "http_headers"];
pub(super) const TYPE_MEMBERS: [&str; 3] = ["type", "transportType", "transport"];

/// It serializes without the definition, which may hold secrets.
#[derive(Clone, Serialize)]
pub(crate) struct ConfiguredServer {
    pub(crate) name: String,
    pub(crate) client: &'static str,
    /// `user` or `project`.
    pub(crate) scope: &'static str,
    pub(crate) file: String,
    pub(crate) transport: ConfiguredTransport,
    pub(crate) credentials: bool,
    pub(crate) enabled: bool,
    /// A runner such as `npx` fetches its code.
    pub(crate) unpinned: bool,
    /// The flags that name the same package, without the server's arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pin_with: Option<String>,
    /// It is started through `mcpvouch run`.
    pub(crate) guarded: bool,
    #[serde(skip)]
    pub(crate) came_with_project: bool,
    /// The names that lead to it in its file.
    #[serde(skip)]
    pub(super) place: Vec<String>,
    #[serde(skip)]
    pub(super) definition: Definition,
    /// What it was before `wrap` rewrote it.
    #[serde(skip)]
    unwrapped: Option<Definition>,
}

/// How a client's settings say to reach a server.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ConfiguredTransport {
    Stdio,
    Http,
    Sse,
    WebSocket,
    Unknown,
}

impl fmt::Display for ConfiguredTransport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A server's object in the editor's file.
#[derive(Clone)]
pub(super) struct Definition(pub(super) Value);

impl ConfiguredServer {
    pub(super) fn new(
        file: &SettingsFile,
        scope: &'static str,
        place: Vec<String>,
        definition: &Value,
    ) -> Self {
        let undefined = Self {
            name: place.last().cloned().unwrap_or_default(),
            client: file.client,
            scope,
            file: file.shown.clone(),
            transport: ConfiguredTransport::Unknown,
            credentials: false,
            enabled: true,
            unpinned: false,
            pin_with: None,
            guarded: false,
            came_with_project: file.came_with_project,
            place,
            definition: Definition(Value::Null),
            unwrapped: None,
        };
        undefined.redefined(definition)
    }

    /// The entry in the same place, with this definition.
    pub(super) fn redefined(&self, written: &Value) -> Self {
        let definition = Definition::new(written);
        let transport = definition.transport(self.client);
        let is_stdio = matches!(transport, ConfiguredTransport::Stdio);
        let command = definition.command_as_written();
        let guarded = is_stdio && wrapping::is_guard(&command);
        // The guard starts a package itself, and hands it the words after `--`.
        let started = match command.iter().position(|word| word == "--").filter(|_| guarded) {
            Some(at) if command[..at].iter().any(|word| word == "--package") => &[],
            Some(at) => &command[at + 1..],
            None => &command[..],
        };
        let fetch = Fetch::of(started).filter(|_| is_stdio);
        let unwrapped = guarded.then(|| wrapping::unwrapped(written)).flatten();
        let unwrapped = unwrapped.as_ref().map(Definition::new);
        Self {
            transport,
            unpinned: fetch.is_some(),
            pin_with: fetch.and_then(|fetch| fetch.equivalent()).map(|same| same.flags()),
            credentials: unwrapped.as_ref().unwrap_or(&definition).has_credentials(),
            enabled: definition.0["disabled"] != true && definition.0["enabled"] != false,
            guarded,
            definition,
            unwrapped,
            ..self.clone()
        }
    }

    pub(super) fn is_copy_of(&self, other: &Self) -> bool {
        let identity = |it: &Self| (it.client, it.scope, it.enabled);
        self.name == other.name
            && identity(self) == identity(other)
            && self.definition.words() == other.definition.words()
            && self.definition.url() == other.definition.url()
    }

    /// A profile that names variables where the client's file has values. The error completes a
    /// sentence that starts with the server's name.
    pub(crate) fn draft(
        &self,
        name: &str,
        folders: &SettingsFolders,
    ) -> Result<Draft, &'static str> {
        self.draft_filling(name, folders, true)
    }

    /// Without `fills`, what looks like a placeholder is taken as it is written.
    pub(crate) fn draft_filling(
        &self,
        name: &str,
        folders: &SettingsFolders,
        fills: bool,
    ) -> Result<Draft, &'static str> {
        const UNUSABLE: &str = "has no command or HTTP URL that mcpvouch can use";
        let definition = self.unwrapped.as_ref().unwrap_or(&self.definition);
        let mut draft = Draft::new(name, format!("From {}, {}", self.client, self.file));
        let private = definition.secret_values();
        let public = |text: &str, draft: &mut Draft| {
            let expanded = match fills {
                true => placeholders::expand(text, folders, &mut draft.notes),
                false => text.to_owned(),
            };
            private.iter().fold(expanded, |text, secret| text.replace(secret, secrets::MASK))
        };
        match (definition.transport(self.client), definition.url()) {
            (ConfiguredTransport::Stdio, _) => {
                let words = definition.split_words(folders, &mut draft.notes)?;
                let words: Vec<String> =
                    words.iter().map(|word| public(word, &mut draft)).collect();
                draft.target = DraftTarget::command(&words);
                draft.suggest_package();
                if let Some(folder) = definition.0["cwd"].as_str() {
                    let folder = public(folder, &mut draft);
                    draft.set("stdio-dir", folder);
                }
                definition.add_variables(&mut draft);
            }
            (ConfiguredTransport::Http | ConfiguredTransport::Sse, Some(url)) => {
                draft.target = DraftTarget::endpoint(&public(url, &mut draft)).ok_or(UNUSABLE)?;
                definition.add_headers(&mut draft);
            }
            _ => return Err(UNUSABLE),
        }
        Ok(draft)
    }
}

fn pairs(table: &Value) -> impl Iterator<Item = (&str, &str)> {
    let members = table.as_object().into_iter().flatten();
    members.map(|(name, value)| (name.as_str(), value.as_str().unwrap_or_default().trim()))
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

impl Definition {
    /// Cline nests what other clients keep at the top, under `transport`.
    fn new(written: &Value) -> Self {
        let mut flat = written.clone();
        if let Some((members, nested)) = flat.as_object_mut().zip(written["transport"].as_object())
        {
            members.extend(nested.clone());
        }
        Self(flat)
    }

    pub(super) fn url(&self) -> Option<&str> {
        URL_MEMBERS.iter().find_map(|member| self.0[member].as_str())
    }

    /// Zed also writes the command as `{path, args, env}`.
    pub(super) fn launch(&self) -> &Value {
        if self.0["command"].is_object() { &self.0["command"] } else { &self.0 }
    }

    fn words(&self) -> Vec<&str> {
        let launch = self.launch();
        let program = launch["command"].as_str().or(launch["path"].as_str());
        let Some(program) = program.filter(|it| !it.trim().is_empty()) else { return Vec::new() };
        [program].into_iter().chain(strings(&launch["args"])).collect()
    }

    /// Like [`Self::split_words`], with no placeholder filled and nothing refused.
    fn command_as_written(&self) -> Vec<String> {
        let mut words: Vec<String> = self.words().into_iter().map(str::to_owned).collect();
        let line = words.first().map_or("", String::as_str);
        let is_file = |path: &str| Path::new(path).is_file();
        if let CommandLine::Words(first) = command_line::parse(line, std::env::consts::OS, is_file)
        {
            words.splice(..1, first);
        }
        words
    }

    /// Like [`Self::words`], where `command` may also hold the first arguments.
    pub(super) fn split_words(
        &self,
        folders: &SettingsFolders,
        notes: &mut Vec<String>,
    ) -> Result<Vec<String>, &'static str> {
        let mut words: Vec<String> = self.words().into_iter().map(str::to_owned).collect();
        let filled = |text: &str| placeholders::expand(text, folders, &mut Vec::new());
        let folder = folders.project.join(filled(self.0["cwd"].as_str().unwrap_or_default()));
        let line = words.first().map_or("", String::as_str);
        match command_line::parse(line, folders.os, |path| folder.join(filled(path)).is_file()) {
            CommandLine::Program => {}
            CommandLine::Words(first) => _ = words.splice(..1, first),
            CommandLine::Ambiguous => notes.push(
                "The program has a space, and was not found. If it holds arguments, make each a string of its own.".to_owned(),
            ),
            CommandLine::NeedsShell => {
                return Err("has a command that only a shell can run (write it with `sh -c`, or as a script)");
            }
        }
        Ok(words)
    }

    fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        pairs(&self.launch()["env"]).chain(strings(&self.0["env_vars"]).map(|name| (name, "")))
    }

    pub(super) fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        HEADER_MEMBERS.iter().flat_map(|member| pairs(&self.0[member]))
    }

    fn transport(&self, client: &str) -> ConfiguredTransport {
        use ConfiguredTransport::*;
        let stated = TYPE_MEMBERS.iter().find_map(|it| self.0[it].as_str());
        let has_command = !self.words().is_empty();
        match (stated.map(|it| it.trim().to_ascii_lowercase()).as_deref(), self.url()) {
            (None | Some("stdio"), _) | (_, None) if has_command => Stdio,
            (_, None) => Unknown,
            (_, Some(url)) if url.starts_with("ws") => WebSocket,
            (Some("sse"), _) => Sse,
            // There a `url` with no `type` means the old HTTP+SSE transport.
            (None, _) if client == "cline" && self.0["httpUrl"].is_null() => Sse,
            _ => Http,
        }
    }

    fn has_credentials(&self) -> bool {
        let others = pairs(&self.0["env_http_headers"]).chain(pairs(&self.0["settings"]));
        let mut named = self.variables().chain(self.headers()).chain(others);
        let values = self.variables().map(|(_, value)| value);
        let texts = self.words().into_iter().chain(self.url()).chain(values);
        let texts: Vec<String> = texts.map(str::to_owned).collect();
        let members = ["bearer_token_env_var", "bearer_token", "oauth", "auth", "envFile"];
        let is_secret_flag = |word: &String| word.starts_with('-') && secrets::is_secret_name(word);
        named.any(|(name, value)| secrets::is_secret_name(name) || secrets::looks_generated(value))
            || members.iter().any(|member| !self.0[member].is_null())
            || !secrets::mask_words(&texts).1.is_empty()
            || !possible_secrets::mask_words(&texts).1.is_empty()
            || self.url().and_then(DraftTarget::endpoint).is_some_and(|it| it.lost_a_secret())
            || texts.windows(2).any(|pair| is_secret_flag(&pair[0]))
    }

    /// Values that must not reach a profile through the command or the URL either.
    fn secret_values(&self) -> Vec<&str> {
        let named = self.variables().chain(self.headers());
        let secret =
            named.filter(|(name, value)| secrets::is_secret_name(name) && value.len() >= 6);
        let last_words = secret.filter_map(|(_, value)| value.rsplit(' ').next());
        last_words.filter(|word| !word.is_empty()).collect()
    }

    fn add_variables(&self, draft: &mut Draft) {
        for (name, value) in self.variables() {
            draft.add("stdio-env", name);
            draft.notes.push(match placeholders::variable(value) {
                Some(source) if source != name => {
                    format!("Export {name} with the value of {source}.")
                }
                None if !value.is_empty() => format!("Export {name}: its value was not copied."),
                _ => continue,
            });
        }
        if !self.0["envFile"].is_null() {
            let note = "The client also reads an envFile: add its variables to stdio-env.";
            draft.notes.push(note.to_owned());
        }
    }

    fn add_headers(&self, draft: &mut Draft) {
        let mut bearer = self.0["bearer_token_env_var"].as_str().map(str::to_owned);
        for (header, value) in self.headers() {
            let token = value.split_once(' ').filter(|(scheme, _)| {
                header.eq_ignore_ascii_case("authorization")
                    && scheme.eq_ignore_ascii_case("bearer")
            });
            let named = placeholders::variable(token.map_or(value, |(_, token)| token));
            let made_up = || variable_name(&draft.name, token.map_or(header, |_| "token"));
            let variable = named.map_or_else(made_up, str::to_owned);
            if named.is_none() {
                let why = format!("the value of the {header} header was not copied");
                draft.notes.push(format!("Export {variable}: {why}."));
            }
            match token {
                Some(_) => bearer = Some(variable),
                None => draft.add("header-env", format!("{header}={variable}")),
            }
        }
        pairs(&self.0["env_http_headers"])
            .for_each(|(header, variable)| draft.add("header-env", format!("{header}={variable}")));
        if let Some(variable) = bearer {
            draft.set("token-env", variable);
        }
    }
}
