//! Styled lines, wrapped to a width.

use anstyle::{AnsiColor, Style};
use textwrap::{WordSeparator, WordSplitter, WrapAlgorithm, core::display_width};

use crate::{base::escape, model::Status};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const ACCENT: Style = AnsiColor::Cyan.on_default();

const NARROWEST: usize = 40;

pub(crate) fn colour(status: Status) -> Style {
    match status {
        Status::Pass => AnsiColor::Green.on_default(),
        Status::Warn => AnsiColor::Yellow.on_default(),
        Status::Fail => AnsiColor::Red.on_default(),
        Status::Info => ACCENT,
        Status::Skip => DIM,
    }
}

/// Any text, escaped and then styled.
pub(crate) fn paint(style: Style, text: impl AsRef<str>) -> String {
    format!("{style}{}{style:#}", escape::line(text.as_ref()))
}

/// Lines for a terminal. It escapes nothing, so give it only literals and what [`paint`] returned.
pub(super) struct WrappedText {
    pub(super) text: String,
    pub(super) width: usize,
}

impl WrappedText {
    pub(super) fn new(width: usize) -> Self {
        Self { text: String::new(), width: width.max(NARROWEST) }
    }

    pub(super) fn gap(&mut self) {
        self.text.push('\n');
    }

    pub(super) fn heading(&mut self, heading: &str) {
        self.gap();
        self.line("", &paint(BOLD, heading));
    }

    /// Writes `body` after `lead`, and hangs its further lines under its first.
    pub(super) fn line(&mut self, lead: &str, body: &str) {
        let hanging = " ".repeat(display_width(lead));
        let options = textwrap::Options::new(self.width)
            .initial_indent(lead)
            .subsequent_indent(&hanging)
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation)
            .wrap_algorithm(WrapAlgorithm::FirstFit)
            // A URL or a digest stays whole, so that it can be copied.
            .break_words(false);
        for line in textwrap::wrap(body, options) {
            self.text.push_str(line.trim_end());
            self.text.push('\n');
        }
    }
}
