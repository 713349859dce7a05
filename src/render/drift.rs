//! Drift, for a terminal and for a pull request.

use std::fmt::Write;

use super::{
    markdown::{code, text as escaped},
    text::{BOLD, DIM, PLAIN, colour, paint},
};
use crate::{
    base::escape,
    drift::{
        BomDrift, CatalogChange, CodeChange, Drift, PackageChange, SubjectChange, TextEdit,
        VerdictChange,
    },
    model::{Conclusion, Status},
    policy::rule::listed,
};

/// Unchanged characters kept on each side of a change.
const CONTEXT_CHARS: usize = 60;
/// The most characters shown of one change. The JSON output has all of it.
const CHANGE_CHARS: usize = 2000;

/// Styled text: a heading, then [`changes`].
pub(crate) fn text(drift: &Drift) -> String {
    heading(drift.drifted(), &drift.summary()) + &review(drift)
}

/// Styled text: what the two are about, then [`changes`].
pub(crate) fn review(drift: &Drift) -> String {
    let mut out = String::new();
    for line in [targets(drift, |target| paint(PLAIN, target)), score(drift)].iter().flatten() {
        _ = writeln!(out, "{line}");
    }
    out + &changes(drift)
}

/// Styled text: each change, with reworded text as `[-removed-]{+added+}`.
pub(crate) fn changes(drift: &Drift) -> String {
    let mut out = String::new();
    if !drift.subject().is_empty() {
        _ = writeln!(out, "\n{}", paint(BOLD, "Subject"));
    }
    for change in drift.subject() {
        _ = writeln!(out, "  {} {}", mark(false), paint(PLAIN, replacement(change, str::to_owned)));
    }
    if !drift.verdicts().is_empty() {
        _ = writeln!(out, "\n{}", paint(BOLD, "Verdicts"));
    }
    for change in drift.verdicts() {
        let line = format!("{}: {}", change.id, movement(change));
        _ = writeln!(out, "  {} {}", mark(change.fails), paint(PLAIN, line));
    }
    if !drift.catalog().is_empty() {
        _ = writeln!(out, "\n{}", paint(BOLD, "Catalog"));
    }
    for change in drift.catalog() {
        let place = paint(BOLD, place(change, str::to_owned));
        let summary = paint(PLAIN, &change.summary);
        _ = writeln!(out, "  {} {place} ({}): {summary}", mark(change.fails), change.severity);
        let marked = |piece| match piece {
            TextEdit::Same(text) => paint(PLAIN, text),
            TextEdit::Removed(text) => paint(colour(Status::Fail), format!("[-{text}-]")),
            TextEdit::Added(text) => paint(colour(Status::Pass), format!("{{+{text}+}}")),
        };
        if !change.words.is_empty() {
            _ = writeln!(out, "      {}", shortened(&change.words).map(marked).collect::<String>());
        }
    }
    if !drift.code().is_empty() {
        _ = writeln!(out, "\n{}", paint(BOLD, "Code"));
    }
    for CodeChange { severity, summary, fails, .. } in &drift.code().changes {
        _ = writeln!(
            out,
            "  {} {}",
            mark(*fails),
            paint(PLAIN, format!("({severity}): {summary}"))
        );
    }
    out + &package_lines(&drift.code().packages) + &notes(&drift.notes)
}

fn package_lines(packages: &[PackageChange]) -> String {
    let line = |package: &PackageChange| {
        let line = format!("{:<12} {}", package.change, versions(package, str::to_owned));
        format!("  {} {}\n", mark(package.fails), paint(PLAIN, line))
    };
    packages.iter().map(line).collect()
}

fn package_items(packages: &[PackageChange]) -> String {
    let item = |package: &PackageChange| {
        format!(
            "- {}{}: {}\n",
            markdown_mark(package.fails),
            package.change,
            versions(package, code)
        )
    };
    packages.iter().map(item).collect()
}

pub(crate) fn markdown(drift: &Drift) -> String {
    let mut out = markdown_heading(drift.drifted(), &drift.summary());
    for line in [targets(drift, code), score(drift)].into_iter().flatten() {
        _ = writeln!(out, "\n{line}");
    }
    if !drift.subject().is_empty() {
        out += "\n### Subject\n\n";
    }
    for change in drift.subject() {
        _ = writeln!(out, "- {}", replacement(change, code));
    }
    if !drift.verdicts().is_empty() {
        out += "\n### Verdicts\n\n";
    }
    for change in drift.verdicts() {
        let (id, movement) = (code(change.id.as_str()), escaped(&movement(change)));
        _ = writeln!(out, "- {}{id}: {movement}", markdown_mark(change.fails));
    }
    if !drift.catalog().is_empty() {
        out += "\n### Catalog\n\n";
    }
    for change in drift.catalog() {
        let (mark, summary) = (markdown_mark(change.fails), escaped(&change.summary));
        _ = writeln!(out, "- {mark}{} ({}): {summary}", place(change, code), change.severity);
        let marked = |piece| match piece {
            TextEdit::Same(text) => escaped(&text),
            TextEdit::Removed(text) => format!("<del>{}</del>", escaped(&text)),
            TextEdit::Added(text) => format!("<ins>{}</ins>", escaped(&text)),
        };
        if !change.words.is_empty() {
            _ = writeln!(out, "  > {}", shortened(&change.words).map(marked).collect::<String>());
        }
    }
    if !drift.code().is_empty() {
        out += "\n### Code\n\n";
    }
    for CodeChange { severity, summary, fails, .. } in &drift.code().changes {
        _ = writeln!(out, "- {}({severity}): {}", markdown_mark(*fails), escaped(summary));
    }
    out + &package_items(&drift.code().packages) + &markdown_notes(&drift.notes)
}

pub(crate) fn bom_text(drift: &BomDrift) -> String {
    heading(drift.drifted, &drift.summary())
        + &package_lines(&drift.packages)
        + &notes(&drift.notes)
}

pub(crate) fn bom_markdown(drift: &BomDrift) -> String {
    let mut out = markdown_heading(drift.drifted, &drift.summary());
    if !drift.packages.is_empty() {
        out.push('\n');
    }
    out + &package_items(&drift.packages) + &markdown_notes(&drift.notes)
}

fn heading(drifted: bool, summary: &str) -> String {
    let (status, word) =
        if drifted { (Status::Fail, "Drifted") } else { (Status::Pass, "No drift") };
    format!("{}: {summary}\n", paint(colour(status).bold(), word))
}

fn markdown_heading(drifted: bool, summary: &str) -> String {
    format!("## {}: {summary}\n", if drifted { "Drifted" } else { "No drift" })
}

fn mark(fails: bool) -> String {
    if fails { paint(colour(Status::Fail), "✗") } else { paint(DIM, "·") }
}

fn markdown_mark(fails: bool) -> &'static str {
    if fails { "**✗** " } else { "" }
}

fn notes(notes: &[impl AsRef<str>]) -> String {
    notes.iter().map(|note| format!("\n{}\n", paint(DIM, note))).collect()
}

fn markdown_notes(notes: &[impl AsRef<str>]) -> String {
    notes.iter().map(|note| format!("\n{}\n", escaped(note.as_ref()))).collect()
}

fn targets(drift: &Drift, quoted: impl Fn(&str) -> String) -> Option<String> {
    let [old, new] = [&drift.old_target, &drift.new_target]
        .map(|target| target.as_ref().map(|target| quoted(&target.endpoint)));
    match (old, new) {
        (Some(old), Some(new)) if old != new => Some(format!("Target: {old} → {new}")),
        (old, new) => Some(format!("Target: {}", new.or(old)?)),
    }
}

fn score(drift: &Drift) -> Option<String> {
    let score = drift.score?;
    Some(format!("Score: {} → {} ({:+})", score.old, score.new, score.delta))
}

fn replacement(change: &SubjectChange, quoted: impl Fn(&str) -> String) -> String {
    let shown = |side: &Option<String>| {
        side.as_ref().map_or("none".to_owned(), |it| quoted(&escape::clip(it, 300)))
    };
    format!("{}: {} → {}", change.part, shown(&change.old), shown(&change.new))
}

fn movement(change: &VerdictChange) -> String {
    let shown =
        |grade: Option<Conclusion>| grade.map_or("not made".to_owned(), |one| one.to_string());
    let items = match change.items[..] {
        [] => String::new(),
        _ => format!(": {}", listed(&change.items)),
    };
    format!("{} → {}, {}{items}", shown(change.old), shown(change.new), change.change)
}

fn place(change: &CatalogChange, quoted: impl Fn(&str) -> String) -> String {
    let mut place = change.kind.as_str().to_owned();
    if change.name != place {
        place += &format!(" {}", quoted(&escape::clip(&change.name, 200)));
    }
    if !change.field.is_empty() {
        place += &format!(", {}", quoted(&change.field));
    }
    place + if change.legacy { ", in the handshake era" } else { "" }
}

fn versions(package: &PackageChange, quoted: impl Fn(&str) -> String) -> String {
    let mut versions: Vec<String> = (package.old.iter().chain(&package.new))
        .filter(|version| !version.is_empty())
        .map(|version| quoted(version))
        .collect();
    versions.dedup();
    format!("{} {} ({})", quoted(&package.name), versions.join(" → "), quoted(&package.ecosystem))
}

/// The pieces, with what is far from any change left out.
fn shortened(pieces: &[TextEdit]) -> impl Iterator<Item = TextEdit> {
    let whole = |text: &str| match text.chars().count().saturating_sub(CHANGE_CHARS) {
        0 => text.to_owned(),
        more => format!(
            "{} ({more} more characters: see --output json)",
            escape::clip(text, CHANGE_CHARS)
        ),
    };
    pieces.iter().enumerate().map(move |(index, piece)| match piece {
        TextEdit::Removed(text) => TextEdit::Removed(whole(text)),
        TextEdit::Added(text) => TextEdit::Added(whole(text)),
        TextEdit::Same(text) => {
            let head = if index == 0 { 0 } else { CONTEXT_CHARS };
            let tail = if index + 1 == pieces.len() { 0 } else { CONTEXT_CHARS };
            let length = text.chars().count();
            if length <= head + tail + CONTEXT_CHARS {
                return piece.clone();
            }
            let (head, tail) = (text.chars().take(head), text.chars().skip(length - tail));
            TextEdit::Same(head.chain(['…']).chain(tail).collect())
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::drift::{
        compare,
        tests::{STRICT, serving},
    };

    #[test]
    fn a_servers_words_stay_text_in_every_format() {
        let described = |text: &str| serving(json!([{"name": "a\x1b[2J", "description": text}]));
        let filler = "word ".repeat(500);
        let new = described(&format!("{filler}<img src=x> [a](b)\n# @team\u{202E}"));
        let drift = compare(&described(&filler), &new, STRICT).unwrap();
        let (text, markdown) = (super::text(&drift), super::markdown(&drift));
        for shown in [&text, &markdown] {
            assert!(!["\x1b[2J", "\u{202E}", "\n# "].iter().any(|raw| shown.contains(raw)));
            assert!(shown.contains("…") && shown.len() < 1500, "{shown}");
        }
        assert!(markdown.contains(r"<ins>\<img src=x\> \[a\](b)") && !markdown.contains("@team"));
    }
}
