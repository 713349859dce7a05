//! The layout of serde_json's `PrettyFormatter`, with one write for a line's indentation and not
//! one for each level of it.

use std::io::{Result, Write};

use serde_json::ser::Formatter;

const LEVEL: &[u8] = b"  ";

pub(super) struct Indented {
    /// A comma, a line feed and the present indentation.
    separator: Vec<u8>,
    has_value: bool,
}

impl Default for Indented {
    fn default() -> Self {
        Self { separator: b",\n".to_vec(), has_value: false }
    }
}

impl Indented {
    fn open(&mut self, out: &mut (impl Write + ?Sized), bracket: u8) -> Result<()> {
        self.separator.extend(LEVEL);
        self.has_value = false;
        out.write_all(&[bracket])
    }

    fn close(&mut self, out: &mut (impl Write + ?Sized), bracket: u8) -> Result<()> {
        self.separator.truncate(self.separator.len() - LEVEL.len());
        if self.has_value {
            out.write_all(&self.separator[1..])?;
        }
        // What closes is itself a value of whatever holds it.
        self.has_value = true;
        out.write_all(&[bracket])
    }

    fn next(&mut self, out: &mut (impl Write + ?Sized), is_first: bool) -> Result<()> {
        self.has_value = true;
        out.write_all(&self.separator[usize::from(is_first)..])
    }
}

impl Formatter for Indented {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        self.open(out, b'[')
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        self.close(out, b']')
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> Result<()> {
        self.next(out, is_first)
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        self.open(out, b'{')
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        self.close(out, b'}')
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> Result<()> {
        self.next(out, is_first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> Result<()> {
        out.write_all(b": ")
    }
}

#[test]
fn it_is_serde_jsons_layout() {
    let value = serde_json::json!({"a": [[], {}, [1, [{}]], {"b": {"c": []}, "d": 2}], "e": {}});
    assert_eq!(super::json::pretty(&value), format!("{value:#}\n"));
}
