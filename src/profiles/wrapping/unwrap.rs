//! From a wrapped entry back to its owner's, with whatever they have changed in it since.

use serde_json::Value;

use super::{
    Edited, Entry, header_variable, parked_name,
    record::{self, Record},
    strings,
};
use crate::base::{escape, words};

/// The flags with a value that each `wrap` decides afresh.
const OWN_FLAGS: [&str; 11] = [
    "--key",
    "--certificate-identity",
    "--certificate-identity-regexp",
    "--certificate-oidc-issuer",
    "--trusted-root",
    "--policy",
    "--on-drift",
    "--audit-log",
    "--package",
    "--bin",
    "--endpoint",
];

/// What only a wrapped entry has a place for, and the next wrapping keeps.
#[derive(Default)]
pub(crate) struct Additions {
    /// Words that the owner gave to `run`, such as `--sandbox`.
    pub(super) flags: Vec<String>,
    /// Variables that the owner gave to a remote server's guard, such as a proxy.
    pub(super) variables: Vec<(String, Value)>,
    /// The `PATH` that was added by wrapping.
    pub(crate) search_path: Option<String>,
}

impl Additions {
    /// Refuses to go on where something of the owner's would be lost.
    pub(crate) fn require_none(&self) -> Edited {
        if self.flags.is_empty() && self.variables.is_empty() {
            return Ok(());
        }
        let flags = self.flags.iter().filter(|word| word.starts_with("--"));
        let flags = flags.filter_map(|flag| flag.split([' ', '=']).next());
        let names =
            Vec::from_iter(flags.chain(self.variables.iter().map(|(name, _)| name.as_str())));
        let names = match &names[..] {
            [] => "arguments of run".to_owned(),
            names => words::first_of(names.iter().map(|name| escape::clip(name, 60)), 5),
        };
        Err(format!("it has additions that would be lost ({names}); remove them first"))
    }
}

impl Entry {
    pub(crate) fn unwrap(&mut self) -> Edited<Additions> {
        let launch = self.launch()?;
        let record = launch["env"][record::VARIABLE].as_str();
        let record = Record::parse(
            record.ok_or("it goes through the guard by a line that `wrap` did not write")?,
        )?;
        if let Some(added) =
            record.table.iter().chain(&record.url).find(|it| launch.get(it).is_some())
        {
            return Err(format!(
                "its {} was added while it was wrapped, and is not used; remove that, `unwrap`, and add it then",
                escape::line(added)
            ));
        }
        let arguments = strings(&launch, "args")?;
        let own = match record.url {
            Some(_) => &arguments[..],
            None => arguments.split(|word| word == "--").next().unwrap_or_default(),
        };
        let mut additions =
            Additions { flags: added_flags(own, &launch, &record)?, ..Default::default() };
        self.fragment.remove(&self.at(&["env"]), record::VARIABLE)?;
        let search_path = launch["env"]["PATH"].as_str();
        if let Some(ours) = search_path.filter(|it| Some(record::fingerprint(it)) == record.path) {
            additions.search_path = Some(ours.to_owned());
            self.fragment.remove(&self.at(&["env"]), "PATH")?;
        }
        match &record.url {
            Some(member) => additions.variables = self.restore_url(member, &arguments, &record)?,
            None => self.restore_command(&arguments, own.len(), &record)?,
        }
        for name in ["args", "env", "env_vars"] {
            self.tidy(name, &record)?;
        }
        if let Some(table) = &record.table {
            self.restore_name(&["env"], table, &record)?;
        }
        for (name, value) in &record.parked {
            let (now, parked) = (self.launch()?, parked_name(name));
            match (now.get(name), now.get(&parked)) {
                (Some(_), _) => {}
                (None, Some(_)) => self.restore_name(&[&parked], name, &record)?,
                (None, None) => self.insert(&[], None, name, value)?,
            }
        }
        Ok(additions)
    }

    fn restore_command(
        &mut self,
        arguments: &[String],
        separator: usize,
        record: &Record,
    ) -> Edited {
        let (syntax, path) = (self.fragment.syntax, self.at(&["args"]));
        let first = arguments.len().min(separator + 1);
        let words = [&record.runner[..], &arguments[first..]].concat();
        let mut written =
            Vec::from_iter(record.runner.iter().map(|it| record.spelled(syntax.string(it))));
        written.extend(self.fragment.elements(&path)?.into_iter().skip(first));
        let is_simple = |word: &&String| !word.is_empty() && !word.contains([' ', '\t', '"', '\'']);
        let in_command = 1 + words.iter().skip(1).take(record.joined).take_while(is_simple).count();
        let command = match in_command {
            1 => written.first().ok_or("no command follows its --; put one back")?.clone(),
            _ => syntax.string(&words[..in_command].join(" ")),
        };
        self.fragment.set(&self.at(&[self.program_member()]), &command)?;
        let count = first + in_command.saturating_sub(record.runner.len());
        let front = written.get(in_command..record.runner.len()).unwrap_or_default();
        self.fragment.replace_front(&path, count, front)
    }

    /// Returns the variables that are no header's.
    fn restore_url(
        &mut self,
        member: &str,
        arguments: &[String],
        record: &Record,
    ) -> Edited<Vec<(String, Value)>> {
        let (syntax, launch, path) = (self.fragment.syntax, self.launch()?, self.at(&["args"]));
        let (flag, written) =
            (arguments.iter().position(|it| it == "--endpoint"), self.fragment.elements(&path)?);
        let url = flag
            .and_then(|flag| written.get(flag + 1))
            .ok_or("it has lost its --endpoint URL; put that back")?;
        self.fragment.set(&self.at(&["command"]), url)?;
        self.restore_name(&["command"], member, record)?;
        self.fragment.replace_front(&path, arguments.len(), &[])?;
        for (name, stated) in record.types.iter().filter(|(name, _)| launch[name].is_string()) {
            self.fragment.set(&self.at(&[name]), &record.spelled(syntax.string(stated)))?;
        }
        let forwarded = strings(&launch, "env_vars")?;
        if !forwarded.iter().all(|name| record.variables.contains(name)) {
            return Err(
                "its env_vars has additions that would be lost; remove them first".to_owned()
            );
        }
        if !forwarded.is_empty() {
            self.fragment.replace_front(&self.at(&["env_vars"]), forwarded.len(), &[])?;
        }
        let mut others = Vec::new();
        let variables = launch["env"].as_object().into_iter().flatten();
        for (name, value) in variables.filter(|(name, _)| *name != record::VARIABLE) {
            match record.headers.iter().find(|header| header_variable(header) == *name) {
                Some(header) => self.restore_name(&["env", name], header, record)?,
                None => {
                    self.fragment.remove(&self.at(&["env"]), name)?;
                    others.push((name.clone(), value.clone()));
                }
            }
        }
        Ok(others)
    }

    /// Removes a member that was added and is empty again. An editor that lays the file out anew
    /// leaves line breaks in one that was not added.
    fn tidy(&mut self, name: &str, record: &Record) -> Edited {
        let (path, is_among) =
            (self.at(&[name]), |names: &[String]| names.iter().any(|it| it == name));
        match self.fragment.blank(&path).map(str::is_empty) {
            Some(_) if is_among(&record.added) => self.fragment.remove(&self.at(&[]), name),
            Some(false) if !is_among(&record.spaced) => {
                self.fragment.set(&path, if name == "env" { "{}" } else { "[]" })
            }
            _ => Ok(()),
        }
    }

    fn restore_name(&mut self, path: &[&str], name: &str, record: &Record) -> Edited {
        let key = record.spelled(self.fragment.syntax.key(name));
        self.fragment.rename(&self.at(path), &key)
    }
}

/// The words among `run BUNDLE …` that `wrap` does not write.
fn added_flags(words: &[String], launch: &Value, record: &Record) -> Edited<Vec<String>> {
    if words.get(1).is_none_or(|bundle| bundle.starts_with('-')) {
        return Err("its bundle no longer follows the word run; put it back there".to_owned());
    }
    let is_ours = |variable: &str| record.variables.iter().any(|name| name == variable);
    let (mut rest, mut added) = (&words[2..], Vec::new());
    while let [flag, after @ ..] = rest {
        let is_own_pair = after.first().is_some_and(|value| match flag.as_str() {
            "--stdio-env" => is_ours(value) || launch["env"].get(value).is_some(),
            "--token-env" | "--header-env" => value.rsplit('=').next().is_some_and(is_ours),
            flag => OWN_FLAGS.contains(&flag),
        });
        if !is_own_pair && flag != "--allow-unlogged" {
            added.push(flag.clone());
        }
        rest = &after[usize::from(is_own_pair)..];
    }
    Ok(added)
}
