//! What an installed distribution says of itself.

use std::collections::BTreeMap;

use super::environment::SCRIPTS;

pub(super) struct Distribution {
    pub(super) requires_python: Option<String>,
    pub(super) license: Option<String>,
    /// By the name of each entry point, its file among the environment's scripts.
    pub(super) scripts: BTreeMap<String, String>,
}

impl Distribution {
    pub(super) fn parse(metadata: &str, record: &str) -> Self {
        let headers: Vec<&str> = metadata.lines().take_while(|line| !line.is_empty()).collect();
        // A value that goes on over several lines is a licence's text, and no name.
        let header = |start: &str| {
            let at = headers.iter().position(|line| line.starts_with(start))?;
            let goes_on = headers.get(at + 1).is_some_and(|next| next.starts_with([' ', '\t']));
            let value = headers[at][start.len()..].trim();
            (!goes_on && (1..=200).contains(&value.len()) && value != "UNKNOWN")
                .then(|| value.to_owned())
        };
        let classifier = || {
            let mut named = headers.iter().filter(|it| it.starts_with("Classifier: License ::"));
            let only = named.next().filter(|_| named.next().is_none())?;
            Some(only.rsplit("::").next()?.trim().to_owned())
        };
        // An installer on Windows may write either slash.
        let record = record.replace('\\', "/");
        let scripts = record.lines().filter_map(|line| {
            let outside = line.split(',').next()?.strip_prefix("../")?.trim_start_matches("../");
            let file = outside.strip_prefix(SCRIPTS)?.strip_prefix('/')?;
            let name = file.strip_suffix(".exe").unwrap_or(file);
            (!file.contains('/')).then(|| (name.to_owned(), file.to_owned()))
        });
        Self {
            requires_python: header("Requires-Python:"),
            license: header("License-Expression:").or(header("License:")).or_else(classifier),
            scripts: scripts.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_licence_is_a_name_and_never_its_text() {
        let license = |metadata| Distribution::parse(metadata, "").license;
        assert_eq!(license("License: x\nLicense-Expression: MIT\n").unwrap(), "MIT");
        let text = "License: Copyright\n  more\nClassifier: License :: OSI Approved :: MIT License";
        assert_eq!(license(text).unwrap(), "MIT License");
        assert_eq!(license("License: UNKNOWN\n\nLicense-Expression: MIT"), None);
    }

    #[test]
    fn only_files_among_the_scripts_are_entry_points() {
        let record = format!("../../../{SCRIPTS}/a,,\n{SCRIPTS}/b,,\n../../../share/c,,");
        assert_eq!(Vec::from_iter(Distribution::parse("", &record).scripts.into_keys()), ["a"]);
        let on_windows = Distribution::parse("", &format!(r"..\..\{SCRIPTS}\a.exe,,"));
        assert_eq!(on_windows.scripts["a"], "a.exe");
    }
}
