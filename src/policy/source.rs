//! A policy's text, kept so that errors and refusals can show its lines.

use std::{fmt, ops::Range};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Serialize;

use super::{secrets::Masked, syntax::Problem};
use crate::base::{digest::Digest, escape};

/// How much of a line is shown.
const LINE_CHARS: usize = 160;

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub(super) name: String,
    /// Of the file as it was saved.
    pub(super) digest: Digest,
    /// With stars over each masked part.
    text: String,
    masked: Vec<Masked>,
    line_starts: Vec<usize>,
}

/// The line of a policy that a rule came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Line {
    /// The name that the policy was read under.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// The line as written, less a target's secrets, and shortened if it is long.
    pub text: String,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", escape::line(&self.file), self.line, escape::line(&self.text))
    }
}

/// A policy that cannot be applied. Its message shows the line at fault.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidPolicy(pub(super) String);

impl Source {
    pub(super) fn new(name: &str, digest: Digest, text: &str, masked: Vec<Masked>) -> Self {
        let mut starred = text.to_owned();
        for Masked { span, .. } in &masked {
            starred.replace_range(span.clone(), &"*".repeat(span.len()));
        }
        let later_lines = text.match_indices('\n').map(|(at, _)| at + 1);
        Self {
            name: name.to_owned(),
            digest,
            text: starred,
            masked,
            line_starts: std::iter::once(0).chain(later_lines).collect(),
        }
    }

    /// The number of the line that holds this byte, and the part of that line around it.
    fn around(&self, at: usize) -> (usize, Range<usize>) {
        let number = self.line_starts.partition_point(|&start| start <= at);
        let start = self.line_starts[number - 1];
        let end = self.line_starts.get(number).copied().unwrap_or(self.text.len());
        let start = self.text.floor_char_boundary(start.max(at.saturating_sub(LINE_CHARS / 2)));
        (number, start..self.text.floor_char_boundary(end.min(start + LINE_CHARS)))
    }

    /// A part of the text, with what stands for each secret that it touches.
    fn show(&self, part: Range<usize>) -> String {
        let (mut text, mut at) = (String::new(), part.start);
        for Masked { span, shown } in &self.masked {
            if span.start < part.end && span.end > at {
                text.extend([&self.text[at..span.start.max(at)], shown]);
                at = span.end.min(part.end);
            }
        }
        text + &self.text[at..part.end]
    }

    pub(super) fn line(&self, span: &Range<usize>) -> Line {
        let (line, shown) = self.around(span.start);
        Line { file: self.name.clone(), line, text: self.show(shown).trim().to_owned() }
    }

    pub(super) fn refuse(&self, problem: Problem) -> InvalidPolicy {
        let (number, shown) = self.around(problem.span.start);
        let line = self.text[shown.clone()].trim_end();
        let place = |at: usize| {
            let at = line.floor_char_boundary(at.saturating_sub(shown.start));
            escape::lines(&self.show(shown.start..shown.start + at)).len()
        };
        let marked = place(problem.span.start)..place(problem.span.end);
        let line = self.show(shown.start..shown.start + line.len());
        let snippet = Snippet::source(escape::lines(&line))
            .line_start(number)
            .path(escape::line(&self.name))
            .annotation(AnnotationKind::Primary.span(marked));
        let message = escape::line(&problem.message);
        let report = [Level::ERROR.no_name().primary_title(message).element(snippet)];
        InvalidPolicy(Renderer::plain().render(&report))
    }
}
