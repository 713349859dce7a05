//! Markdown for a pull request or a job summary: failures first, with full guidance.

use super::{
    guidance,
    outcome::{self, Headline},
    summary,
};
use crate::{
    base::{escape, words},
    model::{Finding, Report, Score, outcome::RunOutcome, telemetry::Guidance},
};

const CITATIONS: usize = 8;
/// A comment on a pull request has a limited size. The JSON report has every item.
const ITEMS: usize = 50;

pub(crate) fn report(report: &Report) -> String {
    let mut blocks = headline(report);
    blocks.extend(report.extras.outcome.as_ref().and_then(gates));
    blocks.extend(outcome::reviews(report).iter().map(|it| it.markdown().trim_end().to_owned()));
    let problems = summary::agenda(report).into_iter();
    let problems: Vec<_> = problems.map(|f| (f, guidance::for_finding(report, f))).collect();
    blocks.extend(what_to_fix(&problems));
    blocks.extend(footnotes(report));
    blocks.extend(report.score.as_ref().map(score));
    blocks.push(every_check(report));
    let (tool, trace) = (&report.tool, code(&report.trace_id));
    let tool = text(&format!("{} {}", tool.name, tool.version));
    blocks.push(format!("Checked by {tool} at {:.0}, trace {trace}.", report.started_at));
    blocks.join("\n\n") + "\n"
}

/// The opening paragraphs.
pub(crate) fn headline(report: &Report) -> Vec<String> {
    let Headline { title, causes, .. } = Headline::of(report);
    let score = report.score.as_ref().map_or(String::new(), |score| {
        format!("**{}/100, grade {}.** ", score.total, text(&score.grade))
    });
    let tools = report.tool_coverage.map_or(String::new(), |tools| format!("**Tools:** {tools}. "));
    let mut blocks = vec![format!("# {title}: {}", text(&summary::subject(report)))];
    blocks.extend(causes.iter().map(|cause| text(cause)));
    blocks.push(score + &tools + &text(&summary::reason(report)));
    blocks
        .extend(report.blocked.iter().map(|blocked| format!("**Try:** {}", prose(&blocked.hint))));
    let facts = summary::facts(report).into_iter();
    let facts = facts.map(|(label, value)| format!("\n- **{label}:** {}", text(&value)));
    let target = format!("- **Target:** {}", code(&report.target.endpoint));
    blocks.push(target + &facts.collect::<String>());
    blocks
}

fn gates(outcome: &RunOutcome) -> Option<String> {
    let mut blocks = vec!["## Policy".to_owned()];
    blocks.extend(outcome.policy.as_deref().map(text));
    let rows = outcome.ordered_gates().into_iter().map(|gate| {
        let (bold, standing) = (if gate.refuses() { "**" } else { "" }, gate.standing().1);
        row(&[
            format!("{bold}{standing}{bold}"),
            code(&gate.gate),
            text(&gate.asked),
            text(&gate.found),
        ])
    });
    blocks.push(format!(
        "| Result | Gate | Asked | Found |\n|---|---|---|---|{}",
        rows.collect::<String>()
    ));
    blocks.extend(outcome.exemptions.iter().map(|exemption| text(exemption)));
    (!outcome.gates.is_empty()).then(|| blocks.join("\n\n"))
}

/// A heading, and a section for each warning or failure with what to do about it.
pub(crate) fn what_to_fix(problems: &[(&Finding, Option<Guidance>)]) -> Vec<String> {
    let heading = (!problems.is_empty()).then(|| "## What to fix".to_owned());
    let numbered = (1..).zip(problems);
    let sections = numbered.map(|(n, (finding, guidance))| problem(n, finding, guidance.as_ref()));
    heading.into_iter().chain(sections).collect()
}

fn footnotes(report: &Report) -> Option<String> {
    let lines = summary::footnotes(report).into_iter().map(|(finding, why)| {
        format!("\n- {} (warn; {why}): {}", code(finding.id.as_str()), prose(&finding.detail))
    });
    let lines: String = lines.collect();
    (!lines.is_empty()).then(|| format!("## {}\n{lines}", summary::FOOTNOTES))
}

fn problem(number: usize, finding: &Finding, guidance: Option<&Guidance>) -> String {
    let (id, standing) = (code(finding.id.as_str()), summary::standing(finding));
    let mut blocks = vec![
        format!("### {number}. {id} ({standing})"),
        format!("**Seen:** {}", prose(&finding.detail)),
    ];
    let groups = summary::grouped(summary::offending(finding));
    let items = groups.iter().take(ITEMS).map(|group| {
        let names = words::first_of(group.names.iter().map(|name| code(name)), ITEMS);
        format!("- {} {names}: {}", text(&group.kind()), prose(&group.first.detail))
    });
    let more: usize = groups.iter().skip(ITEMS).map(|group| group.names.len()).sum();
    let more = (more > 0).then(|| format!("- and {more} more"));
    blocks.push(items.chain(more).collect::<Vec<_>>().join("\n"));
    if !finding.evidence.is_empty() {
        blocks.push(format!("**Evidence:** {}", citations(finding)));
    }
    blocks.push(match (guidance, &finding.advice) {
        (Some(guidance), _) => advice(guidance),
        (None, Some(advice)) => format!("**Fix:** {}", prose(advice)),
        (None, None) => String::new(),
    });
    blocks.extend(guidance::web_address(&finding.id).map(|url| format!("[Documentation]({url})")));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

pub(crate) fn advice(guidance: &Guidance) -> String {
    let labelled = |label: &str, sentence: &String| format!("**{label}:** {}", prose(sentence));
    let steps = guidance.steps.iter().enumerate();
    let steps: Vec<String> = steps.map(|(n, step)| format!("{}. {}", n + 1, prose(step))).collect();
    let blocks = [
        guidance.meaning.as_ref().map(|meaning| labelled("Why it matters", meaning)),
        guidance.advice.as_ref().map(|advice| labelled("Fix", advice)),
        (!steps.is_empty()).then(|| steps.join("\n")),
        Some(labelled("Rule", &guidance.rule)),
        Some(labelled("Source", &guidance.source)),
    ];
    blocks.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn score(score: &Score) -> String {
    let mut table = format!(
        "## Score\n\n{}.\n\n| Category | Weight | Score | Deductions |\n|---|--:|--:|---|",
        summary::assessed(score)
    );
    for category in &score.categories {
        let points = category.score.map_or("not assessed".to_owned(), |points| points.to_string());
        let deductions = category.deductions.iter();
        let deductions =
            deductions.map(|less| format!("{} −{}", code(less.id.as_str()), less.points));
        let deductions = deductions.collect::<Vec<_>>().join(", ");
        table += &row(&[text(&category.name), category.weight.to_string(), points, deductions]);
    }
    table
}

fn every_check(report: &Report) -> String {
    let mut table = format!(
        "## Every check\n\n<details>\n<summary>{}: {}</summary>\n\n\
         | Status | Check | Detail | Evidence |\n|---|---|---|---|",
        words::count(report.findings.len(), "check"),
        summary::tally(&report.findings),
    );
    for finding in &report.findings {
        let (id, detail) = (code(finding.id.as_str()), prose(&finding.detail));
        table += &row(&[summary::standing(finding), id, detail, citations(finding)]);
    }
    table + "\n\n</details>"
}

fn citations(finding: &Finding) -> String {
    text(&words::first_of(finding.evidence.iter().map(|it| summary::citation(it)), CITATIONS))
}

/// A bar ends a cell even within a code span, so it is escaped last.
fn row(cells: &[String]) -> String {
    let cells: Vec<String> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("\n| {} |", cells.join(" | "))
}

/// A sentence, in which backticks may mark code and nothing else is markup.
pub(crate) fn prose(sentence: &str) -> String {
    let spans = summary::code_spans(sentence);
    spans.map(|(span, is_code)| if is_code { code(span) } else { text(span) }).collect()
}

/// Text that renders as itself: no markup, and no link or mention that GitHub would add.
pub(crate) fn text(text: &str) -> String {
    let text = escape::line(text);
    let mut escaped = String::with_capacity(text.len() + 8);
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '~' | '$' => true,
            '&' => !after.starts_with(' '),
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            '#' => !before.ends_with("req"),
            '-' | '+' | '=' => at == 0,
            ':' => after.starts_with("//"),
            '.' | ')' if at <= 9 && before.bytes().all(|byte| byte.is_ascii_digit()) => {
                at > 0 && after.starts_with(' ')
            }
            '.' => before.ends_with("www"),
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(c);
        if c == '@' {
            // An escape does not stop a mention or a mail link; a word joiner does.
            escaped.push_str("&#8288;");
        }
    }
    escaped
}

/// A code span, fenced by more backticks than it holds in a row.
pub(crate) fn code(text: &str) -> String {
    let text = escape::line(text);
    match most_backticks(&text) {
        _ if text.is_empty() => "` `".to_owned(),
        0 => format!("`{text}`"),
        // Renderers give up on very long fences.
        16.. => self::text(&text),
        longest => format!("{fence} {text} {fence}", fence = "`".repeat(longest + 1)),
    }
}

/// Lines of text in a fence that they cannot close.
pub(crate) fn block(text: &str) -> String {
    // Renderers count a fence only so far, so a long run is broken up rather than outdone.
    let text = escape::lines(text).replace("````", "``` ` ");
    let fence = "`".repeat(most_backticks(&text).max(2) + 1);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}

fn most_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}
