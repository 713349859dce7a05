//! A review for a terminal, with changed words as `[-removed-]{+added+}`.

use textwrap::{WordSeparator, WordSplitter, WrapAlgorithm};

use super::{Item, Outline, Span, reveal};
use crate::{
    model::Status,
    render::text::{BOLD, DIM, PLAIN, colour, paint},
};

/// Every line of a server's words starts so, and so cannot pass for a line of ours.
const GUTTER: &str = "    │ ";
const NARROWEST: usize = 40;
/// After more lines than these, the headline has scrolled away.
const SCREEN_LINES: usize = 40;

impl Outline {
    /// Styled text: the headline, what the two sides are about, and the changes.
    pub(crate) fn text(&self, width: usize) -> String {
        let title = paint(colour(self.tone).bold(), &self.title);
        let headline = format!("{title}: {}", paint(PLAIN, &self.summary));
        let headline = wrapped(&headline, ["", "  "], width);
        let facts = self.facts.iter().map(|fact| wrapped(&styled(fact), ["", "  "], width));
        let mut out = headline.clone() + &facts.collect::<String>() + &self.changes_text(width);
        if out.lines().count() > SCREEN_LINES {
            out += &format!("\n{headline}");
        }
        out
    }

    /// Styled text: the changes alone, for under a caller's own headline.
    pub(crate) fn changes_text(&self, width: usize) -> String {
        let mut out = String::new();
        for section in &self.sections {
            out += &format!("\n{}\n", paint(BOLD, &section.title));
            out.extend(section.items.iter().map(|it| item(it, width)));
        }
        for note in &self.notes {
            out += &format!("\n{}", wrapped(&paint(DIM, note), ["", ""], width));
        }
        out
    }
}

fn item(item: &Item, width: usize) -> String {
    let red = colour(Status::Fail);
    let mark = if item.fails { paint(red, "✗") } else { paint(DIM, "·") };
    let label = if item.is_critical { paint(red.bold(), "critical: ") } else { String::new() };
    let mut out = wrapped(&(label + &styled(&item.head)), [&format!("  {mark} "), "      "], width);
    out.extend(item.quotes.iter().map(|quote| wrapped(&styled(quote), [GUTTER; 2], width)));
    // In one line, since it holds flags to copy.
    out.extend(item.advice.iter().map(|advice| format!("    {}\n", paint(PLAIN, advice))));
    out
}

fn styled(line: &[Span]) -> String {
    let span = |span: &Span| match span {
        Span::Plain(text) => paint(PLAIN, without_markers(text)),
        Span::Name(text) => paint(BOLD, without_markers(text)),
        Span::Removed(text) => {
            paint(colour(Status::Fail), format!("[-{}-]", without_markers(text)))
        }
        Span::Added(text) => {
            paint(colour(Status::Pass), format!("{{+{}+}}", without_markers(text)))
        }
    };
    line.iter().map(span).collect()
}

/// Breaks what looks like a marker. Without colours, a server could pass new words off as removed.
fn without_markers(text: &str) -> String {
    let (mut shown, mut last) = (String::with_capacity(text.len()), ' ');
    for c in text.chars() {
        let look = match c {
            '—' | '―' => '-',
            _ => reveal::resembled(c).unwrap_or(c),
        };
        if matches!((last, look), ('[', '-') | ('-', ']') | ('{', '+') | ('+', '}')) {
            shown.push('\\');
        }
        shown.push(c);
        if !unicode_normalization::char::is_combining_mark(c) {
            last = look;
        }
    }
    shown
}

/// Even a long word is broken, or a terminal would continue it outside the gutter.
fn wrapped(text: &str, [first, further]: [&str; 2], width: usize) -> String {
    let options = textwrap::Options::new(width.max(NARROWEST))
        .initial_indent(first)
        .subsequent_indent(further)
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit);
    textwrap::fill(text, options) + "\n"
}
