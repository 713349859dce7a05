//! The picker, as lines that fit a window.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::state::{Picker, ToolRow, completions};
use crate::{
    base::{escape, words},
    model::Status,
    render::{
        summary::kind_tone,
        text::{ACCENT, BOLD, DIM, PLAIN, colour, paint},
    },
};

/// The rows that are not the list.
const FRAME_ROWS: usize = 8;
/// The columns that are not a tool's name.
const FRAME_COLUMNS: usize = 38;
const HELP: [(&str, &str); 8] = [
    ("space", "pick or unpick the tool"),
    ("ctrl+a, /all", "pick every tool on show"),
    ("ctrl+n, /none", "unpick every tool on show"),
    ("/TEXT", "show only the names or kinds that hold it"),
    ("/sort", "by name, kind or policy; tab completes"),
    ("enter", "call the picked tools"),
    ("esc, /quit", "leave without calling any"),
    ("?, /help", "this list; any key closes it"),
];

pub(super) fn lines(picker: &Picker, width: usize, height: usize) -> Vec<String> {
    let mut lines = vec![title(picker), String::new()];
    if picker.shows_help {
        lines.extend(
            HELP.map(|(keys, does)| format!("  {}{does}", paint(ACCENT, format!("{keys:<16}")))),
        );
    } else {
        lines.extend(list(picker, width, height));
        lines.extend([status(picker, width), String::new(), prompt(picker)]);
    }
    lines.truncate(height.max(1));
    lines
}

fn title(picker: &Picker) -> String {
    let picked = || picker.rows.iter().filter(|row| row.is_picked);
    let count = paint(DIM, format!("{} of {} picked", picked().count(), picker.rows.len()));
    let caution = match picked().filter(|row| row.changes_something).count() {
        0 => String::new(),
        n => paint(colour(Status::Warn), format!("  {n} may change data")),
    };
    format!("{}  {count}{caution}", paint(BOLD, "Pick the tools to call"))
}

fn list(picker: &Picker, width: usize, height: usize) -> Vec<String> {
    let shown = picker.shown();
    let room = height.saturating_sub(FRAME_ROWS).clamp(1, picker.rows.len().max(1));
    let first = picker.cursor.saturating_sub(room / 2).min(shown.len().saturating_sub(room));
    let longest = picker.rows.iter().map(|row| escape::line(&row.name).width()).max();
    let names = longest.unwrap_or_default().min(width.saturating_sub(FRAME_COLUMNS)).max(8);
    let mut lines = vec![paint(DIM, format!("      {:<names$}  {:<13}Policy", "Tool", "Kind"))];
    for (at, index) in shown.iter().enumerate().skip(first).take(room) {
        lines.push(row(&picker.rows[*index], at == picker.cursor, names));
    }
    // The list keeps its height, so that the prompt stays put while a filter is typed.
    lines.resize(room + 1, String::new());
    let footer = match picker.filter() {
        "" if shown.len() > room => format!("      {} of {}", picker.cursor + 1, shown.len()),
        "" => String::new(),
        filter => format!("      {} with \"{filter}\"", words::count(shown.len(), "tool")),
    };
    lines.push(paint(DIM, footer));
    lines
}

fn row(row: &ToolRow, is_current: bool, names: usize) -> String {
    let (tick, policy, style) = match row {
        ToolRow { barred: Some(_), .. } => (" – ", "cannot run", DIM),
        ToolRow { is_picked: false, .. } => ("[ ]", "will not run", DIM),
        ToolRow { changes_something: true, .. } => ("[x]", "will run, once", colour(Status::Warn)),
        _ => ("[x]", "will run", PLAIN),
    };
    format!(
        "{} {} {}  {}{}",
        paint(ACCENT, if is_current { "❯" } else { " " }),
        paint(if row.is_picked { ACCENT } else { DIM }, tick),
        paint(if is_current { BOLD } else { PLAIN }, fitted(&row.name, names)),
        paint(colour(kind_tone(row.kind)), format!("{:<13}", row.kind)),
        paint(style, policy),
    )
}

/// A notice, or else what the server says of the current tool.
fn status(picker: &Picker, width: usize) -> String {
    if let Some(notice) = &picker.notice {
        return paint(colour(Status::Warn), format!("  {notice}"));
    }
    let current = picker.shown().get(picker.cursor).map(|index| &picker.rows[*index]);
    let first_line = current.and_then(|row| row.description.trim().lines().next());
    format!("  {}", fitted(first_line.unwrap_or_default(), width.saturating_sub(3)).trim_end())
}

fn prompt(picker: &Picker) -> String {
    let keys = "space picks · ctrl+a all · ctrl+n none · / filter · enter runs · esc leaves";
    let Some(typed) = &picker.typed else { return paint(DIM, keys) };
    let offered = completions(typed).collect::<Vec<_>>().join(" · ");
    format!("{}{}▏ {}", paint(ACCENT, "/"), paint(PLAIN, typed), paint(DIM, offered))
}

/// Escaped text, cut or padded to exactly this many columns.
fn fitted(text: &str, columns: usize) -> String {
    let mut text = escape::excerpt(text, columns * 4);
    if text.width() > columns {
        let mut used = 0;
        let fits = |c: &char| {
            used += c.width().unwrap_or(0);
            used < columns
        };
        text = text.chars().take_while(fits).chain(['…']).collect();
    }
    let padding = " ".repeat(columns.saturating_sub(text.width()));
    text + &padding
}
