//! What the picker holds, and what each key does to it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::{
    catalog::ToolKind,
    model::{Plan, listing::Listing},
    selection::{Withheld, choose},
    terminal::screen,
};

const COMMANDS: [&str; 7] =
    ["all", "help", "none", "quit", "sort kind", "sort name", "sort policy"];
const PAGE: usize = 10;

pub(super) struct ToolRow {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) kind: ToolKind,
    pub(super) changes_something: bool,
    /// Why picking it would not get it called.
    pub(super) barred: Option<Withheld>,
    pub(super) is_picked: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Ending {
    Run,
    Leave,
}

#[derive(Default)]
pub(super) struct Picker {
    pub(super) rows: Vec<ToolRow>,
    /// A position among the rows on show.
    pub(super) cursor: usize,
    /// What is being typed after `/`.
    pub(super) typed: Option<String>,
    filter: String,
    pub(super) shows_help: bool,
    pub(super) notice: Option<String>,
}

impl Picker {
    /// The tools that the plan would call start out picked.
    pub(super) fn new(listings: &[Listing], plan: &Plan) -> Self {
        let mut widest = plan.clone();
        widest.tools.only.clear();
        widest.permissions.allow_destructive = true;
        let choices = choose(plan, listings).into_iter().zip(choose(&widest, listings));
        let rows = choices.map(|(planned, at_most)| ToolRow {
            name: planned.tool.name().to_owned(),
            description: planned.tool.description().unwrap_or_default().to_owned(),
            kind: planned.kind,
            changes_something: planned.changes_something(),
            barred: at_most.withheld,
            is_picked: planned.withheld.is_none(),
        });
        Self { rows: rows.collect(), ..Self::default() }
    }

    /// Calls the picked tools and no other.
    pub(super) fn applied_to(&self, mut plan: Plan, listings: &[Listing]) -> Plan {
        let picked = || self.rows.iter().filter(|row| row.is_picked);
        plan.tools.only = picked().map(|row| row.name.clone()).collect();
        plan.permissions.picked_tools =
            picked().filter(|row| row.changes_something).map(|row| row.name.clone()).collect();
        // An empty `only` names every tool, and so may a name with a `*` in it.
        let called = choose(&plan, listings).into_iter().filter(|choice| choice.withheld.is_none());
        let unpicked = called.map(|choice| choice.tool.name().to_owned());
        let unpicked: Vec<String> =
            unpicked.filter(|name| !plan.tools.only.contains(name)).collect();
        plan.tools.deny.extend(unpicked);
        plan
    }

    /// It follows what is typed, until that becomes a command.
    pub(super) fn filter(&self) -> &str {
        self.typed.as_deref().filter(|typed| !is_command(typed)).unwrap_or(&self.filter).trim()
    }

    pub(super) fn shown(&self) -> Vec<usize> {
        let filter = self.filter().to_lowercase();
        let matches =
            |row: &ToolRow| format!("{} {}", row.name, row.kind).to_lowercase().contains(&filter);
        (0..self.rows.len()).filter(|index| matches(&self.rows[*index])).collect()
    }

    pub(super) fn press(&mut self, key: KeyEvent) -> Option<Ending> {
        self.notice = None;
        if screen::is_ctrl_c(key) {
            return Some(Ending::Leave);
        }
        if std::mem::take(&mut self.shows_help) {
            return None;
        }
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        let mut ending = None;
        match key.code {
            KeyCode::Char('a') if is_control => self.pick_shown(true),
            KeyCode::Char('n') if is_control => self.pick_shown(false),
            _ if is_control => {}
            KeyCode::Up => self.cursor = self.cursor.saturating_sub(1),
            KeyCode::Down => self.cursor += 1,
            KeyCode::PageUp => self.cursor = self.cursor.saturating_sub(PAGE),
            KeyCode::PageDown => self.cursor += PAGE,
            KeyCode::Home => self.cursor = 0,
            KeyCode::End => self.cursor = self.rows.len(),
            code => match self.typed.take() {
                Some(typed) => ending = self.press_while_typing(code, typed),
                None => ending = self.press_in_list(code),
            },
        }
        self.cursor = self.cursor.min(self.shown().len().saturating_sub(1));
        ending
    }

    fn press_in_list(&mut self, code: KeyCode) -> Option<Ending> {
        match code {
            KeyCode::Enter => return Some(Ending::Run),
            KeyCode::Esc if !self.filter.is_empty() => self.filter.clear(),
            KeyCode::Esc | KeyCode::Char('q') => return Some(Ending::Leave),
            KeyCode::Char('/') => self.typed = Some(String::new()),
            KeyCode::Char('?') => self.shows_help = true,
            KeyCode::Char(' ') => {
                let index = *self.shown().get(self.cursor)?;
                let row = &mut self.rows[index];
                match row.barred {
                    Some(why) => self.notice = Some(format!("It cannot be picked: {why}.")),
                    None => row.is_picked = !row.is_picked,
                }
            }
            _ => {}
        }
        None
    }

    fn press_while_typing(&mut self, code: KeyCode, mut typed: String) -> Option<Ending> {
        match code {
            KeyCode::Enter => return self.submit(typed.trim()),
            KeyCode::Esc => return None,
            KeyCode::Backspace => _ = typed.pop()?,
            KeyCode::Tab => typed = completed(&typed),
            KeyCode::Char(c) => typed.push(c),
            _ => {}
        }
        self.typed = Some(typed);
        None
    }

    fn submit(&mut self, typed: &str) -> Option<Ending> {
        match typed {
            "all" => self.pick_shown(true),
            "none" => self.pick_shown(false),
            "help" => self.shows_help = true,
            "quit" => return Some(Ending::Leave),
            "sort name" => self.rows.sort_by(|a, b| a.name.cmp(&b.name)),
            "sort kind" => self.rows.sort_by_key(|row| row.kind),
            "sort policy" => self.rows.sort_by_key(|row| (!row.is_picked, row.barred.is_some())),
            _ if is_command(typed) => {
                self.notice = Some("Sort by name, kind or policy.".to_owned())
            }
            filter => filter.clone_into(&mut self.filter),
        }
        None
    }

    fn pick_shown(&mut self, is_picked: bool) {
        for index in self.shown() {
            let row = &mut self.rows[index];
            row.is_picked = is_picked && row.barred.is_none();
        }
    }
}

fn is_command(typed: &str) -> bool {
    COMMANDS.contains(&typed.trim()) || typed.split(' ').next() == Some("sort")
}

pub(super) fn completions(typed: &str) -> impl Iterator<Item = &'static str> {
    COMMANDS.into_iter().filter(move |command| command.starts_with(typed))
}

/// As much as every command that begins this way has in common.
fn completed(typed: &str) -> String {
    let common = completions(typed)
        .reduce(|a, b| &a[..a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()]);
    common.unwrap_or(typed).to_owned()
}
