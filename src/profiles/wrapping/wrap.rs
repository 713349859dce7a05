//! From an entry as its owner wrote it to one that starts the guard.

use serde_json::{Value, json};

use super::{
    Additions, Edited, Entry, header_variable, parked_name,
    record::{self, Record},
    strings,
};
use crate::{
    base::escape,
    profiles::{
        entry::{HEADER_MEMBERS, TYPE_MEMBERS, URL_MEMBERS},
        splice::UNUSUAL_LAYOUT,
    },
};

/// Members with which an editor signs in by itself, as it does only for a URL.
const SIGN_IN_MEMBERS: [&str; 9] = [
    "oauth",
    "auth",
    "authProviderType",
    "bearer_token",
    "headersHelper",
    "oauth_resource",
    "scopes",
    "targetAudience",
    "targetServiceAccount",
];

/// How an entry is to start the guard.
pub(crate) struct Guard {
    pub(crate) program: String,
    /// The bundle, and then the flags that are the same for every entry.
    pub(crate) arguments: Vec<String>,
    pub(crate) server: Guarded,
}

pub(crate) enum Guarded {
    Url,
    Process {
        /// The command as the entry has it, with its placeholders.
        words: Vec<String>,
        /// How many of them only fetch a package. `arguments` then names that package.
        runner_words: usize,
        variables: Vec<String>,
        /// A `PATH` to add.
        search_path: Option<String>,
    },
}

fn is_empty(value: &Value) -> bool {
    [json!(null), json!(false), json!(""), json!([]), json!({})].contains(value)
}

impl Entry {
    /// It succeeds only where unwrapping would give back the same bytes.
    pub(crate) fn wrap(&mut self, guard: &Guard, additions: &Additions) -> Edited {
        let (plain, launch) = (self.fragment.text.clone(), self.launch()?);
        if !launch["env"][record::VARIABLE].is_null() {
            let name = record::VARIABLE;
            return Err(format!("it has {name} and does not start mcpvouch; remove that variable"));
        }
        let mut record = Record::new();
        let mut head = [&["run".to_owned()], &guard.arguments[..], &additions.flags].concat();
        match &guard.server {
            Guarded::Url => self.wrap_url(&launch, head, &mut record)?,
            Guarded::Process { words, runner_words, variables, search_path } => {
                head.extend(
                    variables.iter().flat_map(|name| ["--stdio-env".to_owned(), name.clone()]),
                );
                record.variables.clone_from(variables);
                self.wrap_command(&launch, head, words, *runner_words, &mut record)?;
                self.require("env", json!({}), "args", &mut record)?;
                if let Some(search_path) = search_path {
                    self.insert(&["env"], None, "PATH", &json!(search_path))?;
                    record.path = Some(record::fingerprint(search_path));
                }
            }
        }
        let program = self.fragment.syntax.string(&guard.program);
        self.fragment.set(&self.at(&[self.program_member()]), &program)?;
        for (name, value) in &additions.variables {
            self.insert(&["env"], None, name, value)?;
        }
        self.insert(&["env"], None, record::VARIABLE, &json!(record.text()))?;

        let mut restored = self.clone();
        match restored.unwrap() {
            Ok(_) if restored.fragment.text == plain => Ok(()),
            _ => Err(UNUSUAL_LAYOUT.to_owned()),
        }
    }

    fn wrap_command(
        &mut self,
        launch: &Value,
        mut head: Vec<String>,
        words: &[String],
        runner_words: usize,
        record: &mut Record,
    ) -> Edited {
        if URL_MEMBERS.iter().any(|name| !is_empty(&launch[name])) {
            return Err(
                "it has both a command and a URL; remove the one that is not used".to_owned()
            );
        }
        let (syntax, member) = (self.fragment.syntax, self.program_member());
        let in_command = words.len().saturating_sub(strings(launch, "args")?.len());
        if launch[member] != words[..in_command].join(" ") {
            return Err("its command holds quotes or stray spaces; leave only the program there, with its arguments in args".to_owned());
        }
        self.require("args", json!([]), member, record)?;
        let mut written = match in_command {
            1 => vec![self.fragment.literal(&self.at(&[member]))?],
            _ => words[..in_command].iter().map(|word| syntax.string(word)).collect(),
        };
        written.extend(self.fragment.elements(&self.at(&["args"]))?);
        for (word, written) in words[..runner_words].iter().zip(&written) {
            record.note_spelling(syntax.string(word), written.clone());
        }
        (record.runner, record.joined) =
            (words[..runner_words].to_vec(), in_command.saturating_sub(1));
        head.push("--".to_owned());
        let moved = written.iter().take(in_command).skip(runner_words).cloned();
        let front = Vec::from_iter(head.iter().map(|word| syntax.string(word)).chain(moved));
        self.fragment.replace_front(
            &self.at(&["args"]),
            runner_words.saturating_sub(in_command),
            &front,
        )
    }

    fn wrap_url(&mut self, launch: &Value, mut head: Vec<String>, record: &mut Record) -> Edited {
        let whole = self.fragment.value()?;
        let is_set = |name: &str| !is_empty(&launch[name]) || !is_empty(&whole[name]);
        if let Some(name) = SIGN_IN_MEMBERS.into_iter().find(|name| is_set(name)) {
            return Err(format!(
                "the editor signs in by its {name}, and cannot do that for the guard; remove that, and use `mcpvouch login`"
            ));
        }
        let for_commands = ["command", "args", "env", "env_vars", "envFile", "cwd"];
        if let Some(name) = for_commands.into_iter().find(|name| is_set(name)) {
            return Err(format!(
                "it has both a URL and {name}, which is for a command; remove that"
            ));
        }
        let present = |names: &[&'static str]| {
            Vec::from_iter(names.iter().copied().filter(|name| launch.get(name).is_some()))
        };
        let (&[url_member], tables @ ([] | [_])) =
            (&present(&URL_MEMBERS)[..], &present(&HEADER_MEMBERS)[..])
        else {
            return Err("it has several URLs or tables of headers; keep one".to_owned());
        };
        if self.nested.is_some() && HEADER_MEMBERS.iter().any(|name| !is_empty(&whole[name])) {
            return Err("its headers are outside its transport; move them into it".to_owned());
        }
        for name in present(&for_commands[..4]) {
            self.park(name, &launch[name], record)?;
        }
        let syntax = self.fragment.syntax;
        for name in TYPE_MEMBERS {
            let Some(stated) = launch[name].as_str() else { continue };
            record.note_spelling(syntax.string(stated), self.fragment.literal(&self.at(&[name]))?);
            record.types.insert(name.to_owned(), stated.to_owned());
            self.fragment.set(&self.at(&[name]), &syntax.string("stdio"))?;
        }
        let forwarded = self.forward_credentials(launch, &mut head, record)?;
        if let Some(table) = tables.first() {
            self.move_headers(table, &launch[table], &mut head, record)?;
        }
        let url = self.fragment.literal(&self.at(&[url_member]))?;
        self.rename(&[url_member], "command", record)?;
        record.url = Some(url_member.to_owned());
        self.require("args", json!([]), "command", record)?;
        head.push("--endpoint".to_owned());
        let words = Vec::from_iter(head.iter().map(|word| syntax.string(word)).chain([url]));
        self.fragment.replace_front(&self.at(&["args"]), 0, &words)?;
        if !forwarded.is_empty() {
            self.require("env_vars", json!(forwarded), "args", record)?;
        }
        self.require("env", json!({}), "args", record)
    }

    /// Codex names the variables that hold credentials. Returns those, which it must now pass on.
    fn forward_credentials(
        &mut self,
        launch: &Value,
        head: &mut Vec<String>,
        record: &mut Record,
    ) -> Edited<Vec<String>> {
        let mut variables = Vec::new();
        if let Some(variable) = launch["bearer_token_env_var"].as_str() {
            head.extend(["--token-env".to_owned(), variable.to_owned()]);
            variables.push(variable.to_owned());
        }
        for (header, variable) in launch["env_http_headers"].as_object().into_iter().flatten() {
            let variable =
                variable.as_str().ok_or("its env_http_headers has a value that is not a string")?;
            head.extend(["--header-env".to_owned(), format!("{header}={variable}")]);
            variables.push(variable.to_owned());
        }
        if !variables.iter().all(|name| crate::profiles::resolved::is_variable_name(name)) {
            return Err("it has a value where the name of a variable belongs".to_owned());
        }
        for name in ["bearer_token_env_var", "env_http_headers"] {
            launch.get(name).map_or(Ok(()), |value| self.park(name, value, record))?;
        }
        record.variables.extend(variables.clone());
        Ok(variables)
    }

    /// The table becomes `env` where it stands, so its values and comments are not touched.
    fn move_headers(
        &mut self,
        table: &str,
        headers: &Value,
        head: &mut Vec<String>,
        record: &mut Record,
    ) -> Edited {
        let headers = match headers {
            Value::Null => return self.park(table, headers, record),
            other => other.as_object().ok_or_else(|| format!("its {table} is not an object"))?,
        };
        for (header, value) in headers {
            let variable = header_variable(header);
            let is_usable = reqwest::header::HeaderName::try_from(header).is_ok()
                && !header.starts_with('-')
                && value.as_str().is_some_and(|value| !value.trim().is_empty());
            if !is_usable || record.variables.contains(&variable) {
                // What is no name may be a misplaced secret.
                let name = escape::quote(header.split([':', ' ', '=']).next().unwrap_or_default());
                return Err(format!(
                    "its header {name} is empty, repeated or not valid; correct it"
                ));
            }
            self.rename(&[table, header], &variable, record)?;
            head.extend(["--header-env".to_owned(), format!("{header}={variable}")]);
            record.headers.push(header.clone());
            record.variables.push(variable);
        }
        record.table = Some(table.to_owned());
        self.rename(&[table], "env", record)
    }

    /// Adds `value` as a member, unless the entry has one of that kind.
    fn require(&mut self, name: &str, value: Value, after: &str, record: &mut Record) -> Edited {
        match self.launch()?.get(name) {
            None => {}
            Some(Value::Null) => self.park(name, &Value::Null, record)?,
            Some(own) if std::mem::discriminant(own) == std::mem::discriminant(&value) => {
                if self.fragment.blank(&self.at(&[name])).is_some_and(|it| !it.is_empty()) {
                    record.spaced.push(name.to_owned());
                }
                return Ok(());
            }
            Some(_) => {
                return Err(format!("its {name} is not of the kind that editors read; correct it"));
            }
        }
        record.added.push(name.to_owned());
        self.insert(&[], Some(after), name, &value)
    }

    fn park(&mut self, name: &str, value: &Value, record: &mut Record) -> Edited {
        record.parked.insert(name.to_owned(), value.clone());
        self.rename(&[name], &parked_name(name), record)
    }

    fn rename(&mut self, path: &[&str], new: &str, record: &mut Record) -> Edited {
        let (syntax, old) = (self.fragment.syntax, path.last().copied().unwrap_or_default());
        record.note_spelling(syntax.key(old), self.fragment.key(&self.at(path))?);
        self.fragment.rename(&self.at(path), &syntax.key(new))
    }
}
