//! Columns of text for a terminal.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::{DIM, paint};
use crate::base::escape;

/// Aligns rows under their headings. Every cell is escaped.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [(Style, String); N]>,
) -> String {
    let rows: Vec<_> =
        [headings.map(|heading| (DIM, heading.to_owned()))].into_iter().chain(rows).collect();
    let width = |text: &str| escape::line(text).width();
    let widths: Vec<usize> = (0..N)
        .map(|column| rows.iter().map(|row| width(&row[column].1)).max().unwrap_or_default())
        .collect();
    let lines = rows.iter().map(|row| {
        let filled = row.iter().rposition(|(_, text)| !text.is_empty()).unwrap_or_default();
        let cells = row[..=filled].iter().zip(&widths).map(|((style, text), column)| {
            paint(*style, text) + &" ".repeat(column - width(text) + 2)
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    });
    lines.collect()
}
