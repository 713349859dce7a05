//! Why uv failed, read from its words. Words that are not known here are passed on as they are.

use regex::Regex;

use super::StoreError;

#[derive(Debug)]
pub(super) struct Failure(pub(super) String);

impl Failure {
    /// The first group of each match.
    fn all(&self, pattern: &str) -> Vec<String> {
        let Ok(pattern) = Regex::new(pattern) else { return Vec::new() };
        pattern.captures_iter(&self.0).filter_map(|it| Some(it.get(1)?.as_str().into())).collect()
    }

    fn first(&self, pattern: &str) -> Option<String> {
        self.all(pattern).into_iter().next()
    }

    /// The packages that have no wheel that would do.
    pub(super) fn unbuilt(&self) -> Vec<String> {
        self.all(r"Wheels are required for `([\w.-]+)`")
    }

    /// The least Python, as (minor, patch), that a package asks for and is later than this one.
    pub(super) fn python_after(&self, floor: (u64, u64)) -> Option<(u64, u64)> {
        let asked = self.all(r"(?:requires|depends on|satisfy) Python ?>= ?3\.(\d+(?:\.\d+)?)");
        let numbers = asked.iter().filter_map(|it| {
            let (minor, patch) = it.split_once('.').unwrap_or((it, "0"));
            Some((minor.parse().ok()?, patch.parse().ok()?))
        });
        numbers.filter(|asked| *asked > floor).min()
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        let unknown = failure
            .first(r"([\w.-]+) was not found in the package registry")
            .or_else(|| failure.first(r"there is no version of ([\w.-]+==[\w.+!-]*\w)"))
            // An index that refuses the credentials also has no such package.
            .filter(|_| !failure.0.contains("hint:"));
        if let Some(name) = failure.first(r"Hash mismatch for `([\w.-]+)") {
            Self::HashMismatch(name)
        } else if let Some(name) = failure.first(r"`([\w.-]+)` was included as a URL dependency") {
            super::uv_lock::not_from_an_index(&name)
        } else if let Some(name) = failure.unbuilt().into_iter().next() {
            Self::NeedsBuild(name)
        } else if let Some(name) = unknown {
            Self::UnknownPackage(name)
        } else {
            Self::Installer { program: "uv", said: failure.0 }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_python_is_the_least_that_is_asked_for() {
        let failure = Failure("a requires Python >=3.12, b depends on Python>=3.9.2".to_owned());
        assert_eq!(failure.python_after((9, 0)), Some((9, 2)));
        assert_eq!(failure.python_after((9, 2)), Some((12, 0)));
        assert_eq!(failure.python_after((12, 0)), None);
    }
}
