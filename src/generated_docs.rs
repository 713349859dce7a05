//! Writes docs/checks.md from the registry and the rubric.

use std::{fs, path::Path};

use crate::{
    checks::{Check, registry, rubric},
    model::Phase,
};

const INTRODUCTION: &str = "\
# Checks

<!-- Generated from src/checks by `MCPVOUCH_BLESS=1 cargo test --lib generated_docs`. -->

A report holds one finding for each check on this page. `mcpvouch explain CHECK_ID` prints the same guidance.

| Status | Meaning |
|---|---|
| `pass` | The evidence shows that the rule holds, and the finding cites it |
| `fail` | The server breaks a MUST of the revision that it speaks, or does comparable harm. The severity is `critical`, `major` or `minor` |
| `warn` | It breaks a SHOULD, or does something that hurts agents |
| `info` | An observation, with no effect on the score |
| `skip` | The check was not made, and the finding says why. A skip is no pass |

The *handshake era* is revisions 2024-11-05 to 2025-11-25, where `initialize` opens a session. The *stateless era* begins with 2026-07-28. \
A server that speaks both is probed in both, and a finding takes the worse outcome and names the era.
";

fn page() -> String {
    let mut sections = vec![INTRODUCTION.to_owned(), scoring()];
    for &phase in Phase::ALL {
        let checks = || registry::all().iter().filter(move |check| check.phase == phase);
        let row = |it: &Check| format!("| [`{}`](#{}) | {} |\n", it.id, it.anchor(), it.title);
        let rows: String = checks().map(|check| row(check)).collect();
        sections.push(format!("## The {phase} phase\n\n| Check | About |\n|---|---|\n{rows}"));
        sections.extend(checks().map(|check| entry(check)));
    }
    sections.join("\n")
}

fn scoring() -> String {
    let rubric = rubric::CURRENT;
    let mut rows = String::new();
    for category in rubric.categories {
        let phases: Vec<&str> = category.phases.iter().map(|phase| phase.name()).collect();
        rows += &format!("| {} | {} | {} |\n", category.name, category.weight, phases.join(", "));
    }
    let grades: Vec<String> =
        rubric.grades.iter().map(|(grade, least)| format!("{grade} from {least}")).collect();
    let points = serde_json::to_value(&rubric.deductions).unwrap();
    format!(
        "## Scoring\n\nThis is rubric {}.\n\n| Category | Weight | Phases |\n|---|---|---|\n{rows}\n\
         Each category starts at 100 and stops at 0. A critical failure takes {} points, a major one {}, a minor one {} and a warning {}. \
         The total is the weighted mean of the categories that hold a pass, a warning or a failure, rounded down to a tenth. \
         The grades are {}. An incomplete run has no score.\n",
        rubric.version,
        points["critical"],
        points["major"],
        points["minor"],
        points["warning"],
        grades.join(", "),
    )
}

fn entry(check: &Check) -> String {
    let Check { id, title, rule, .. } = check;
    let source = check.source.trim_end_matches('.');
    let mut text = format!("### {id}\n\n**{title}.** {rule}\n\nSource: {source}.\n");
    if let Some(guidance) = &check.guidance {
        let (meaning, advice) = (guidance.meaning, guidance.advice);
        text += &format!("\n**Why it matters.** {meaning}\n\n**Fix.** {advice}\n\n");
        text.extend(guidance.steps.iter().zip(1..).map(|(step, n)| format!("{n}. {step}\n")));
    }
    text
}

#[test]
fn the_page_of_checks_is_fresh() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/checks.md");
    if std::env::var_os("MCPVOUCH_BLESS").is_some_and(|value| value == "1") {
        fs::write(&path, page()).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap().lines().eq(page().lines()),
        "docs/checks.md is stale; run `MCPVOUCH_BLESS=1 cargo test --lib generated_docs`"
    );
}
