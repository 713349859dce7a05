//! Rewriting an editor's entry so that it goes through `mcpvouch run`, and back.

mod record;
#[cfg(test)]
mod tests;
mod unwrap;
mod wrap;

use serde_json::Value;

pub(crate) use self::{
    record::VARIABLE,
    unwrap::Additions,
    wrap::{Guard, Guarded},
};
use super::{
    document::Document,
    editors::ConfiguredServer,
    splice::{Fragment, Syntax, UNUSUAL_LAYOUT},
};

/// An `Err` says why the entry is left as it is, and holds none of its values.
type Edited<T = ()> = Result<T, String>;

/// Whether `wrap` put this variable into an entry for its own use.
pub(crate) fn is_own_variable(name: &str) -> bool {
    name == record::VARIABLE || name.eq_ignore_ascii_case("PATH")
}

/// Whether these words start `mcpvouch run`.
pub(crate) fn is_guard(words: &[impl AsRef<str>]) -> bool {
    let [program, first, ..] = words else { return false };
    let name = program.as_ref().rsplit(['/', '\\']).next().unwrap_or_default();
    name.to_ascii_lowercase().starts_with("mcpvouch") && first.as_ref() == "run"
}

/// A wrapped entry's definition as its owner wrote it.
pub(super) fn unwrapped(definition: &Value) -> Option<Value> {
    let fragment = Fragment::of(&definition.to_string(), Syntax::Json, &[]).ok()?;
    let mut entry = Entry::new(fragment).ok()?;
    entry.unwrap().and_then(|_| entry.fragment.value()).ok()
}

fn header_variable(header: &str) -> String {
    let name = header.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("MCPVOUCH_HEADER_{name}")
}

fn parked_name(member: &str) -> String {
    format!("mcpvouch_{member}")
}

/// A working copy of one entry. The document changes only at [`Entry::commit`].
#[derive(Clone)]
pub(crate) struct Entry {
    fragment: Fragment,
    /// The member that says how the server is started, where the entry itself does not.
    nested: Option<&'static str>,
    before: Value,
    /// What else the fragment holds, which no edit may change.
    surroundings: Value,
}

impl Entry {
    pub(crate) fn of(document: &Document, server: &ConfiguredServer) -> Edited<Self> {
        Self::new(document.fragment(&server.place)?)
    }

    fn new(fragment: Fragment) -> Edited<Self> {
        let (before, surroundings) = fragment.split()?;
        let nested = ["transport", "command"].into_iter().find(|name| before[name].is_object());
        Ok(Self { fragment, nested, before, surroundings })
    }

    /// The server as this copy now describes it.
    pub(crate) fn server(&self, original: &ConfiguredServer) -> Edited<ConfiguredServer> {
        Ok(original.redefined(&self.fragment.value()?))
    }

    /// Returns whether the entry now means something else. If not, its text is kept too.
    pub(crate) fn commit(self, document: &mut Document) -> Edited<bool> {
        let (now, surroundings) = self.fragment.split()?;
        if surroundings != self.surroundings {
            return Err(UNUSUAL_LAYOUT.to_owned());
        }
        let is_changed = now != self.before;
        if is_changed {
            document.accept(self.fragment);
        }
        Ok(is_changed)
    }

    /// The object that holds the command or the URL.
    fn launch(&self) -> Edited<Value> {
        let whole = self.fragment.value()?;
        Ok(self.nested.map_or(&whole, |name| &whole[name]).clone())
    }

    fn at<'p>(&self, path: &[&'p str]) -> Vec<&'p str> {
        self.nested.into_iter().chain(path.iter().copied()).collect()
    }

    /// Zed's nested form calls the program `path`.
    fn program_member(&self) -> &'static str {
        if self.nested == Some("command") { "path" } else { "command" }
    }

    fn insert(&mut self, table: &[&str], after: Option<&str>, name: &str, value: &Value) -> Edited {
        let literal = self.fragment.syntax.literal(value);
        self.fragment.insert(&self.at(table), after, name, &literal)
    }
}

/// A list that may be absent, and otherwise holds only strings.
fn strings(launch: &Value, member: &str) -> Edited<Vec<String>> {
    let list: Option<Vec<String>> = serde_json::from_value(launch[member].clone())
        .map_err(|_| format!("its {member} is not a list of strings; put each in quotes"))?;
    Ok(list.unwrap_or_default())
}
