//! The report for a terminal, with ANSI styles that the caller strips where they are not wanted.

mod catalog;
mod result;
mod sheet;
mod statement;
mod table;

pub(crate) use catalog::tools;
pub(crate) use result::tool_result;
use sheet::WrappedText;
pub(crate) use sheet::{ACCENT, BOLD, DIM, PLAIN, colour, paint};
pub(crate) use statement::statement;
pub(crate) use table::table;

use super::{
    outcome::Headline,
    summary::{self, Group},
};
use crate::{
    base::{escape, words},
    model::{Finding, Report, Score, Status},
};

/// Longer lines are hard to read, however wide the window.
pub(crate) const WIDEST: usize = 100;

const BRIEF_ITEMS: usize = 3;
const BRIEF_CHARS: usize = 600;
const CITATIONS: usize = 6;
const METER_CELLS: usize = 24;

#[derive(Clone, Copy)]
pub(crate) struct Options {
    /// Whether to list every check, and every item of each.
    pub(crate) verbose: bool,
    pub(crate) width: usize,
}

pub(crate) fn report(report: &Report, options: Options) -> String {
    let mut out = WrappedText::new(options.width);
    headline(&mut out, report);
    what_to_fix(&mut out, report, options.verbose);
    footnotes(&mut out, report);
    if let Some(score) = &report.score {
        meters(&mut out, score);
    }
    if options.verbose {
        every_check(&mut out, report);
    } else if let Some(worst) = summary::agenda(report).first() {
        out.gap();
        let hint = format!("For steps: mcpvouch explain {}. For every check: -v.", worst.id);
        out.line("", &paint(DIM, hint));
    }
    out.text
}

fn headline(out: &mut WrappedText, report: &Report) {
    let Headline { tone, title, causes, .. } = Headline::of(report);
    let style = colour(tone).bold();
    let verdict = paint(style, title);
    let score = report.score.as_ref().map_or(String::new(), |score| {
        format!("  {}", paint(BOLD, format!("{}/100, grade {}", score.total, score.grade)))
    });
    let tools = report.tool_coverage.map_or(String::new(), |tools| format!("  {tools}"));
    out.line(
        &format!("{} ", paint(style, summary::mark(tone))),
        &format!("{verdict}{score}{tools}"),
    );
    causes.iter().for_each(|cause| out.line("  ", &paint(PLAIN, cause)));
    for line in summary::reason(report).lines() {
        out.line("  ", &paint(PLAIN, line));
    }
    if let Some(blocked) = &report.blocked {
        out.line(&format!("  {} ", paint(ACCENT, "Try:")), &paint(PLAIN, &blocked.hint));
    }
    out.gap();
    let target = ("Target", report.target.endpoint.clone());
    for (label, value) in [target].into_iter().chain(summary::facts(report)) {
        out.line(&format!("  {}", paint(DIM, format!("{label:<9}"))), &paint(PLAIN, value));
    }
}

fn what_to_fix(out: &mut WrappedText, report: &Report, verbose: bool) {
    let problems = summary::agenda(report);
    if problems.is_empty() {
        return;
    }
    out.heading("What to fix");
    let digits = problems.len().to_string().len();
    let indent = " ".repeat(digits + 4);
    for (index, finding) in problems.iter().enumerate() {
        if index > 0 {
            out.gap();
        }
        let (id, standing) = (finding.id.as_str(), summary::standing(finding));
        let head = format!(
            "{}  {}",
            paint(BOLD, id),
            paint(colour(summary::finding_tone(finding)), standing)
        );
        out.line(&format!("  {:>digits$}. ", index + 1), &head);
        // One lost answer keeps several checks from being told.
        let is_alike =
            |earlier: &&Finding| earlier.detail == finding.detail && earlier.items == finding.items;
        if summary::is_untold(finding)
            && let Some(earlier) = problems[..index].iter().position(is_alike)
        {
            out.line(&indent, &paint(DIM, format!("For the same reason as {}.", earlier + 1)));
            continue;
        }
        let most_chars = if verbose { usize::MAX } else { BRIEF_CHARS };
        out.line(&indent, &paint(PLAIN, escape::clip(&finding.detail, most_chars)));
        let groups = summary::grouped(summary::offending(finding));
        let (shown, rest) =
            groups.split_at(if verbose { groups.len() } else { groups.len().min(BRIEF_ITEMS) });
        for group in shown {
            item_line(out, &indent, group, verbose);
        }
        if !rest.is_empty() {
            let more: usize = rest.iter().map(|group| group.names.len()).sum();
            out.line(&format!("{indent}  "), &paint(DIM, format!("and {more} more")));
        }
        if let Some(advice) = &finding.advice {
            out.line(&format!("{indent}{} ", paint(ACCENT, "Fix:")), &paint(PLAIN, advice));
        }
    }
}

fn footnotes(out: &mut WrappedText, report: &Report) {
    let footnotes = summary::footnotes(report);
    if !footnotes.is_empty() {
        out.heading(summary::FOOTNOTES);
    }
    for (finding, why) in footnotes {
        let (id, warn) = (paint(PLAIN, finding.id.as_str()), paint(colour(finding.status), "warn"));
        out.line("  ", &format!("{id}  {warn}  {}", paint(DIM, why)));
    }
}

fn item_line(out: &mut WrappedText, indent: &str, group: &Group<'_>, verbose: bool) {
    let (most_names, most_chars) =
        if verbose { (usize::MAX, usize::MAX) } else { (BRIEF_ITEMS, BRIEF_CHARS) };
    let names = group.names.iter().map(|name| escape::clip(name, most_chars));
    let names = paint(PLAIN, words::first_of(names, most_names));
    let detail = paint(PLAIN, escape::clip(&group.first.detail, most_chars));
    let bullet = format!("{indent}{} ", paint(colour(group.tone()), "•"));
    out.line(&bullet, &format!("{} {names}: {detail}", paint(DIM, group.kind())));
}

fn meters(out: &mut WrappedText, score: &Score) {
    out.gap();
    out.line("", &format!("{}  {}", paint(BOLD, "Score"), paint(DIM, summary::assessed(score))));
    let cells = METER_CELLS.min(out.width - 24);
    for category in &score.categories {
        let meter = match category.score {
            Some(points) => {
                let filled = cells * points.min(100) as usize / 100;
                let full = paint(colour(summary::score_tone(points)), "━".repeat(filled));
                format!("{full}{} {points:>3}", paint(DIM, "─".repeat(cells - filled)))
            }
            None => paint(DIM, "not assessed"),
        };
        out.line(&format!("  {}", paint(PLAIN, format!("{:<15}", category.name))), &meter);
    }
}

fn every_check(out: &mut WrappedText, report: &Report) {
    for findings in report.findings.chunk_by(|a, b| a.phase == b.phase) {
        out.heading(&format!("Phase {}", findings[0].phase));
        for finding in findings {
            check_lines(out, finding);
        }
    }
    out.gap();
    let (tool, trace) = (&report.tool, &report.trace_id);
    let stamp = format!("{} {}, {:.0}, trace {trace}", tool.name, tool.version, report.started_at);
    out.line("", &paint(DIM, stamp));
}

fn check_lines(out: &mut WrappedText, finding: &Finding) {
    const INDENT: &str = "        ";
    let tone = summary::finding_tone(finding);
    let (name, prose) = if tone == Status::Skip { (DIM, DIM) } else { (BOLD, PLAIN) };
    let mut head = paint(name, finding.id.as_str());
    if finding.undetermined {
        head = format!("{head}  {}", paint(colour(tone), summary::standing(finding)));
    }
    if !finding.evidence.is_empty() {
        let cited = finding.evidence.iter().map(|cited| summary::citation(cited));
        head = format!("{head}  {}", paint(DIM, words::first_of(cited, CITATIONS)));
    }
    let status =
        if summary::is_untold(finding) { "?".to_owned() } else { finding.status.to_string() };
    let status = paint(colour(tone), format!("{status:<4}"));
    out.line(&format!("  {status}  "), &head);
    out.line(INDENT, &paint(prose, &finding.detail));
    for group in summary::grouped(summary::off_agenda(finding)) {
        item_line(out, INDENT, &group, true);
    }
}
