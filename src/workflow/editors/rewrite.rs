//! Going through every editor's file, and writing each one once, whole.

use serde::Serialize;

use crate::{
    policy::expiry::Expiry,
    profiles::{
        editors::{self, ConfiguredServer, Projects, SettingsFolders, UnreadableFile},
        wrapping::Entry,
    },
    verify::approvals::Pins,
    workflow::Answer,
};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Wrapped,
    Rewrapped,
    Unchanged,
    Unwrapped,
    /// No bundle is about it.
    Unapproved,
    /// A bundle is about it, and will not do.
    Refused,
    /// It cannot be rewritten without changing its meaning, or its file was not written.
    Left,
}

/// What became of one entry. It holds none of the entry's secrets.
#[derive(Serialize)]
pub(crate) struct Rewritten {
    pub(crate) name: String,
    pub(crate) client: &'static str,
    pub(crate) scope: &'static str,
    pub(crate) file: String,
    pub(crate) outcome: Outcome,
    /// Whether it goes through the guard afterwards.
    pub(crate) guarded: bool,
    pub(crate) bundle: Option<String>,
    pub(crate) pins: Option<Pins>,
    pub(crate) expires: Option<Expiry>,
    /// The command that would approve it.
    pub(crate) approve: Option<String>,
    pub(crate) notes: Vec<String>,
}

impl Rewritten {
    pub(super) fn new(server: &ConfiguredServer, outcome: Outcome) -> Self {
        Self {
            name: server.name.clone(),
            client: server.client,
            scope: server.scope,
            file: server.file.clone(),
            outcome,
            guarded: server.guarded,
            bundle: None,
            pins: None,
            expires: None,
            approve: None,
            notes: Vec::new(),
        }
    }

    pub(super) fn because(server: &ConfiguredServer, outcome: Outcome, why: String) -> Self {
        Self { notes: vec![why], ..Self::new(server, outcome) }
    }

    pub(crate) fn changes_the_file(&self) -> bool {
        matches!(self.outcome, Outcome::Wrapped | Outcome::Rewrapped | Outcome::Unwrapped)
    }
}

/// It serializes as `wrap` and `unwrap` print it.
#[derive(Serialize)]
pub(crate) struct Rewrite {
    schema_version: u32,
    pub(crate) dry_run: bool,
    pub(crate) servers: Vec<Rewritten>,
    /// Files that could not be read or written.
    pub(crate) problems: Vec<UnreadableFile>,
}

impl Rewrite {
    pub(crate) fn has(&self, outcome: Outcome) -> bool {
        self.servers.iter().any(|server| server.outcome == outcome)
    }

    /// `change` edits a copy of the entry, which is kept only where its outcome says so.
    pub(super) fn of_every_entry(
        folders: &SettingsFolders,
        projects: Projects,
        dry_run: bool,
        is_wanted: impl Fn(&ConfiguredServer) -> bool,
        change: impl Fn(&ConfiguredServer, &mut Entry) -> Result<Rewritten, String>,
    ) -> Self {
        let mut rewrite =
            Self { schema_version: 1, dry_run, servers: Vec::new(), problems: Vec::new() };
        for file in editors::settings_files(folders) {
            let (mut document, mut servers) = match file.open(folders, projects) {
                Ok(opened) => opened,
                Err(message) => {
                    rewrite.problems.push(file.problem(message));
                    continue;
                }
            };
            servers.retain(&is_wanted);
            let mut edit = |server: &ConfiguredServer| {
                let mut entry = Entry::of(&document, server)?;
                let mut row = change(server, &mut entry)?;
                if row.changes_the_file() && !entry.commit(&mut document)? {
                    row.outcome = Outcome::Unchanged;
                }
                Ok(row)
            };
            let left = |server, why| Rewritten::because(server, Outcome::Left, why);
            let mut rows = Vec::from_iter(
                servers.iter().map(|it| edit(it).unwrap_or_else(|why| left(it, why))),
            );
            if !dry_run && let Err(error) = document.save() {
                rewrite.problems.push(file.problem(format!("it was not written: {error}")));
                for (row, server) in
                    rows.iter_mut().zip(&servers).filter(|(it, _)| it.changes_the_file())
                {
                    *row = left(server, "its file was not written".to_owned());
                }
            }
            rewrite.servers.extend(rows);
        }
        rewrite
    }
}

/// Puts back every wrapped entry, those of Claude Code's other projects included.
pub(crate) fn unwrap(folders: &SettingsFolders, dry_run: bool) -> (Rewrite, Answer) {
    let restore = |server: &ConfiguredServer, entry: &mut Entry| {
        entry.unwrap()?.require_none()?;
        Ok(Rewritten { guarded: false, ..Rewritten::new(server, Outcome::Unwrapped) })
    };
    let rewrite =
        Rewrite::of_every_entry(folders, Projects::All, dry_run, |it| it.guarded, restore);
    let is_done = rewrite.problems.is_empty() && !rewrite.has(Outcome::Left);
    (rewrite, if is_done { Answer::Yes } else { Answer::Unknown })
}
