//! `wrap`: find each entry's approval, and have the entry start the guard with it.

use std::{cell::RefCell, collections::HashMap, path::Path};

use super::{
    approvals::ApprovalsFolder,
    rewrite::{Outcome, Rewrite, Rewritten},
    search_path,
};
use crate::{
    base::{escape, possible_secrets, words},
    model::{Target, target},
    package::{runner::Fetch, variables},
    profiles::{
        draft::profile_name,
        editors::{ConfiguredServer, Projects, SettingsFolders},
        resolved::{Resolved, is_variable_name},
        wrapping::{Additions, Entry, Guard, Guarded},
    },
    verify::approvals::{self, Approval, Choice},
    workflow::Answer,
};

pub(crate) struct Wrapping {
    pub(crate) folders: SettingsFolders,
    pub(crate) approvals: ApprovalsFolder,
    /// Where mcpvouch is.
    pub(crate) program: String,
    /// The flags that every entry gives to `run`.
    pub(crate) flags: Vec<String>,
    /// The flags that say how a new approval is gated and signed.
    pub(crate) approve_flags: Vec<String>,
    /// Also rewrite a repository's own files.
    pub(crate) includes_repository: bool,
    pub(crate) dry_run: bool,
}

/// The file that is suggested for each target that has no approval.
type Suggested = RefCell<HashMap<String, String>>;

impl Wrapping {
    /// An entry with no approval, or one that is left, is reported and is no failure.
    pub(crate) fn run(&self) -> (Rewrite, Answer) {
        let suggested = Suggested::default();
        let wrap =
            |server: &ConfiguredServer, entry: &mut Entry| self.wrap(server, entry, &suggested);
        let rewrite =
            Rewrite::of_every_entry(&self.folders, Projects::Current, self.dry_run, |_| true, wrap);
        let answer = match rewrite.has(Outcome::Refused) {
            true => Answer::No,
            false if rewrite.problems.is_empty() && self.approvals.unbelieved.is_empty() => {
                Answer::Yes
            }
            false => Answer::Unknown,
        };
        (rewrite, answer)
    }

    fn wrap(
        &self,
        server: &ConfiguredServer,
        entry: &mut Entry,
        suggested: &Suggested,
    ) -> Result<Rewritten, String> {
        let additions = if server.guarded { entry.unwrap()? } else { Additions::default() };
        let plain = entry.server(server)?;
        let resolved = plain.resolve(&self.folders)?;
        let (target, package) = (resolved.target()?, Fetch::replaceable(&resolved.words));
        require_public_url(&resolved, &target)?;
        let (approval, others) = match approvals::choose(
            &self.approvals.believed,
            &target,
            package.as_ref(),
        ) {
            Choice::Approved(approval, others) => (approval, others),
            Choice::Refused(why) => {
                return Ok(Rewritten::because(server, Outcome::Refused, why));
            }
            Choice::Unapproved => {
                let about = package.map_or(target, |it| Target::package(&it.spec));
                let fills = resolved.has_placeholders();
                let approve = self.approve_command(&plain, fills, about, suggested);
                let is_open = fills && approve.as_ref().is_some_and(|line| line.contains("${"));
                let why = "an approval names the whole target, so give each ${…} in its command the value that the editor does";
                let stranded = "it is wrapped, so it does not start; approve it and run `wrap` again, or `unwrap`";
                let notes = [is_open.then_some(why), server.guarded.then_some(stranded)];
                let notes = notes.into_iter().flatten().map(str::to_owned).collect();
                return Ok(Rewritten {
                    approve,
                    notes,
                    ..Rewritten::new(server, Outcome::Unapproved)
                });
            }
        };
        let given = resolved
            .variables
            .iter()
            .filter_map(|(name, it)| Some((name.as_str(), it.as_deref()?)));
        if let Some(unmet) = approval.verified.unattested(variables::loading_code(given)) {
            return Err(format!(
                "the guard would say: {unmet}; remove it, or approve the server with it"
            ));
        }
        let project = self.folders.project.to_string_lossy();
        let mut filled = resolved.words.iter().filter(|word| !resolved.written.contains(word));
        let names_project = resolved.uses_project && filled.any(|word| word.contains(&*project));
        if names_project && server.scope == "user" && approval.lock().is_none() {
            return Err("its command names the open project, so one approval would stop it in every other; move it to the project's own file".to_owned());
        }
        let is_in_repository =
            || self.folders.project.ancestors().any(|it| it.join(".git").exists());
        let is_shared = server.came_with_project && is_in_repository();
        if is_shared && !self.includes_repository {
            return Err("its file is in a repository, and this machine's paths would break it for others; --project wraps it all the same".to_owned());
        }

        let bundle = approval.file.to_str().filter(|it| !it.contains('$'));
        let bundle =
            bundle.ok_or("its bundle has a path that an editor cannot pass on; rename it")?;
        let mut arguments = [&[bundle.to_owned()], &self.flags[..]].concat();
        let mut runner_words = 0;
        if let Some(package) = package.filter(|_| approval.lock().is_some()) {
            // With no version, so that a new bundle in the file's place is an upgrade.
            arguments.extend(["--package".to_owned(), Target::package(&package.spec).endpoint]);
            arguments.extend(package.bin.iter().flat_map(|bin| ["--bin", bin]).map(str::to_owned));
            runner_words = resolved.words.len() - package.arguments.len();
        }
        let guarded = match resolved.url {
            Some(_) => Guarded::Url,
            None => Guarded::Process {
                words: resolved.written.clone(),
                runner_words,
                variables: variable_names(&resolved)?,
                search_path: added_search_path(&resolved, approval, &additions)?,
            },
        };
        entry.wrap(
            &Guard { program: self.program.clone(), arguments, server: guarded },
            &additions,
        )?;

        let mut notes = notes(&resolved, approval, &others);
        notes.extend(
            is_shared
                .then(|| "its file now holds this machine's paths; do not commit that".to_owned()),
        );
        Ok(Rewritten {
            guarded: true,
            bundle: Some(approval.name()),
            pins: Some(approval.pins()),
            expires: approval.expiry.clone(),
            notes,
            ..Rewritten::new(
                server,
                if server.guarded { Outcome::Rewrapped } else { Outcome::Wrapped },
            )
        })
    }

    /// It names variables and masks secrets, and its file is one that no other server has.
    fn approve_command(
        &self,
        server: &ConfiguredServer,
        fills: bool,
        about: Target,
        suggested: &Suggested,
    ) -> Option<String> {
        let name = profile_name(&server.name);
        let draft = server.draft_filling(&name, &self.folders, fills).ok()?;
        let mut suggested = suggested.borrow_mut();
        let files = (1..).map(|number| match number {
            1 => self.approvals.path.join(format!("{name}.json")),
            _ => self.approvals.path.join(format!("{name}-{number}.json")),
        });
        let mut free = files.filter(|it| !it.exists()).map(|it| it.display().to_string());
        let free = free.find(|file| suggested.values().all(|taken| taken != file))?;
        let file = suggested.entry(about.endpoint).or_insert(free).clone();
        let start = ["mcpvouch", "approve", "--bundle", &file].map(str::to_owned);
        let words = [&start[..], &self.approve_flags, &draft.words()].concat();
        Some(Vec::from_iter(words.iter().map(|word| target::quote_word(word))).join(" "))
    }
}

/// The URL becomes an argument, which every user of the machine can read.
fn require_public_url(resolved: &Resolved, target: &Target) -> Result<(), String> {
    let Some(Ok(mut url)) = resolved.url.as_deref().map(target::parse_url) else { return Ok(()) };
    url.set_fragment(None);
    let is_public = url.as_str().trim_end_matches('?') == target.endpoint
        && possible_secrets::mask_words(&[url.into()]).1.is_empty();
    is_public.then_some(()).ok_or_else(|| {
        "its URL holds a secret, which the process list would show; move it to a header".to_owned()
    })
}

/// The server gets `PATH` in any case.
fn variable_names(resolved: &Resolved) -> Result<Vec<String>, String> {
    let names = resolved.variables.iter().map(|(name, _)| name).filter(|name| *name != "PATH");
    let checked = names.map(|name| is_variable_name(name).then(|| name.clone()));
    checked
        .collect::<Option<_>>()
        .ok_or_else(|| "its env has a key that is no variable's name; correct it".to_owned())
}

/// `None` where the entry has its own, or the guard looks nothing up.
fn added_search_path(
    resolved: &Resolved,
    approval: &Approval,
    earlier: &Additions,
) -> Result<Option<String>, String> {
    let program = resolved.words.first().map_or("", String::as_str);
    let needed = match approval.lock() {
        Some(lock) => search_path::runtime_of(lock.registry),
        None if Path::new(program).components().count() == 1 => &[program],
        None => return Ok(None),
    };
    let own = resolved.variable("PATH");
    // A second `wrap`, from another shell, changes nothing while the first one's still serves.
    let earlier =
        earlier.search_path.clone().filter(|it| search_path::first_missing(needed, it).is_none());
    let used =
        own.map(str::to_owned).or(earlier).unwrap_or_else(|| search_path::for_program(program));
    match search_path::first_missing(needed, &used) {
        None => Ok(own.is_none().then_some(used)),
        // The editor may know where it is, and then so does the guard.
        Some(_) if approval.lock().is_none() => Ok(None),
        Some(missing) if own.is_some() => {
            Err(format!("the guard needs {missing}, which is not on its PATH; add its folder"))
        }
        Some(missing) => {
            Err(format!("the guard needs {missing}, which is not on PATH; install it"))
        }
    }
}

fn notes(resolved: &Resolved, approval: &Approval, others: &[&Approval]) -> Vec<String> {
    let listed = |names: Vec<&String>| {
        (!names.is_empty()).then(|| words::first_of(names.iter().map(|it| escape::clip(it, 60)), 5))
    };
    let plan = approval.statement().plan();
    let is_named = |name: &String| resolved.variables.iter().any(|(own, _)| own == name);
    let unnamed =
        plan.iter().flat_map(|plan| &plan.environment).filter(|it| !is_named(it) && *it != "PATH");
    let unset =
        resolved.variables.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| name);
    let signs_in = resolved.url.is_some()
        && resolved.headers.is_empty()
        && plan.is_some_and(|plan| !plan.credentials.sends_nothing());
    let notes = [
        (!others.is_empty()).then(|| {
            let others = words::first_of(others.iter().map(|it| it.name()), 5);
            format!("{} was chosen over {others}; keep one bundle for a server", approval.name())
        }),
        listed(unnamed.collect()).map(|names| {
            format!("it was approved with {names}, which it gets only if its env names that")
        }),
        listed(unset.collect())
            .map(|names| format!("it does without {names}, which is not set here")),
        signs_in.then(|| {
            "the guard cannot use the editor's sign-in; run `mcpvouch login` with its URL"
                .to_owned()
        }),
    ];
    notes.into_iter().flatten().collect()
}
