//! An editor's settings file, held so that it can be written back in the form that it was read in.

use std::{
    io::{
        self,
        ErrorKind::{NotADirectory, NotFound},
    },
    path::{Path, PathBuf},
};

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use serde_json::Value;

use super::splice::{Fragment, Syntax};
use crate::base::{files, limits};

pub(crate) struct Document {
    path: PathBuf,
    /// As it was read.
    bytes: Vec<u8>,
    text: String,
    syntax: Syntax,
}

impl Document {
    /// A missing file is empty. The error holds none of the file's text.
    pub(crate) fn open(path: &Path) -> Result<Self, String> {
        // Claude Code keeps its history in the same file, so it outgrows the limit for settings.
        let bytes = match files::read(path, limits::DOCUMENT_BYTES) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Vec::new(),
            bytes => bytes.map_err(|error| format!("it cannot be read: {}", error.kind()))?,
        };
        let text = files::text(&bytes).map_err(|error| error.to_string())?.into_owned();
        let is_toml = path.extension().is_some_and(|extension| extension == "toml");
        let syntax = if is_toml { Syntax::Toml } else { Syntax::Json };
        Ok(Self { path: path.to_owned(), bytes, text, syntax })
    }

    pub(super) fn value(&self) -> Result<Value, String> {
        self.syntax.parse(&self.text)
    }

    /// A copy of the value at `place`, to edit and then [`Self::accept`], or drop.
    pub(super) fn fragment(&self, place: &[String]) -> Result<Fragment, String> {
        Fragment::of(&self.text, self.syntax, place)
    }

    pub(super) fn accept(&mut self, fragment: Fragment) {
        fragment.put_back(&mut self.text);
    }

    /// Writes the edits, unless someone else has changed the file since it was read.
    pub(crate) fn save(&self) -> io::Result<()> {
        let encoded = self.encoded();
        if encoded == self.bytes {
            return Ok(());
        }
        files::replace(&self.path, &self.bytes, &encoded)
    }

    fn encoded(&self) -> Vec<u8> {
        let (encoding, mark_length) = Encoding::for_bom(&self.bytes).unwrap_or((UTF_8, 0));
        let mut bytes = self.bytes[..mark_length].to_vec();
        // encoding_rs reads UTF-16, and does not write it.
        match encoding {
            it if it == UTF_8 => bytes.extend(self.text.bytes()),
            it if it == UTF_16LE => {
                bytes.extend(self.text.encode_utf16().flat_map(u16::to_le_bytes))
            }
            _ => bytes.extend(self.text.encode_utf16().flat_map(u16::to_be_bytes)),
        }
        bytes
    }
}
