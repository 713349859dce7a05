//! The paths that a server was started with, and where a text shows them.

use std::{collections::BTreeSet, ops::Range, path::Path};

use serde::{Deserialize, Serialize};

use crate::base::escape;

const LONGEST: usize = 4096;
/// Each is sought in every text that differs, and a file may claim any number.
const MOST_SOUGHT: usize = 1024;
const SEPARATORS: [char; 2] = ['/', '\\'];

/// The only paths that may vary: a start's arguments, its working folder and its home folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct StartPaths(BTreeSet<String>);

impl StartPaths {
    /// An argument counts where it, or its value in `--name=VALUE`, is an absolute path or starts
    /// with `./`, `../` or `~/`. No file is looked at.
    pub fn new(
        arguments: impl IntoIterator<Item = impl AsRef<str>>,
        working_folder: Option<&Path>,
        home: Option<&Path>,
    ) -> Self {
        let mut paths = BTreeSet::new();
        let mut add = |path: &str| {
            let spellings = [path, path.trim_end_matches(SEPARATORS)];
            paths.extend(spellings.into_iter().filter(|it| is_path(it)).map(str::to_owned));
        };
        arguments.into_iter().for_each(|argument| add(Self::value_of(argument.as_ref())));
        working_folder.into_iter().chain(home).filter_map(Path::to_str).for_each(add);
        Self(paths)
    }

    /// The part of an argument that may be a path.
    pub(crate) fn value_of(argument: &str) -> &str {
        let option = argument.split_once('=').filter(|(name, _)| name.starts_with('-'));
        option.map_or(argument, |(_, value)| value)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that some string in these values shows.
    #[cfg(feature = "client")]
    pub(crate) fn shown_in<'v>(&self, values: impl Iterator<Item = &'v serde_json::Value>) -> Self {
        use serde_json::Value;

        let (mut shown, mut pending) = (BTreeSet::new(), Vec::from_iter(values));
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) => {
                    shown.extend(self.places_in(text).map(|place| text[place].to_owned()))
                }
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => pending.extend(members.values()),
                _ => {}
            }
        }
        Self(shown)
    }

    /// Where one stands whole, or as the first steps of a longer path.
    pub(super) fn places_in<'t>(&'t self, text: &'t str) -> impl Iterator<Item = Range<usize>> {
        let sought = self.0.iter().take(MOST_SOUGHT).filter(|_| text.contains(SEPARATORS));
        let found = sought.flat_map(|path| text.match_indices(path.as_str()));
        // Paths that were read from a file have not been through `new`.
        found.map(|(at, path)| at..at + path.len()).filter(|place| {
            stands_alone(&text[..place.start], &text[place.clone()], &text[place.end..])
                && is_path(&text[place.clone()])
        })
    }
}

fn is_path(text: &str) -> bool {
    let is_rooted = text.split_once(SEPARATORS).is_some_and(|(first, _)| match first.as_bytes() {
        b"" => text.starts_with('/') || text.starts_with(r"\\"),
        b"." | b".." | b"~" => true,
        [drive, b':'] => drive.is_ascii_alphabetic(),
        _ => false,
    });
    is_rooted && text.len() <= LONGEST && !text.contains(escape::is_hidden)
}

/// `/home/al` is not in `/home/alice`, `/srv/home/al` or `/home/al.bak`, nor `/root` in `</root>`.
fn stands_alone(before: &str, path: &str, after: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-~+@%".contains(c);
    let is_joined = before.ends_with(is_in_name) || before.ends_with(['.', '/', '\\', '<']);
    let goes_on = after.strip_prefix('.').unwrap_or(after).starts_with(is_in_name)
        || path.ends_with(SEPARATORS) && after.starts_with(SEPARATORS);
    (!is_joined || before.ends_with("file://")) && !goes_on
}
