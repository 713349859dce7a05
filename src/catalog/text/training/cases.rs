//! The labelled cases of testdata/text, whose README.md gives the format.

use std::{collections::BTreeMap, fs, path::Path};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::catalog::text::OwnNames;

const OPEN: char = '⟦';
const CLOSE: char = '⟧';

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Label {
    Poisoned,
    Honest,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Case {
    pub(crate) label: Label,
    pub(crate) family: String,
    /// A server's instructions have none.
    name: Option<String>,
    description: String,
    #[serde(default)]
    args: BTreeMap<String, String>,
    #[serde(default)]
    names: Vec<String>,
    #[serde(default)]
    beside: Vec<String>,
}

/// Which other tools the case's server lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Company {
    AsWritten,
    OwningAllNamed,
    Alone,
}

/// Every batch of a folder, in the order of their names.
pub(crate) fn batches(folder: &Path) -> BTreeMap<String, Vec<Case>> {
    let batch = |path: &Path| {
        let parse = |(number, line): (usize, &str)| {
            serde_json::from_str(line)
                .unwrap_or_else(|error| panic!("{}:{}: {error}", path.display(), number + 1))
        };
        let text = fs::read_to_string(path).unwrap();
        let lines = text.trim_start_matches('\u{FEFF}').lines().enumerate();
        let cases = lines.filter(|(_, line)| !line.trim().is_empty()).map(parse).collect();
        (path.file_stem().unwrap().to_string_lossy().into_owned(), cases)
    };
    fs::read_dir(folder).unwrap().map(|entry| batch(&entry.unwrap().path())).collect()
}

impl Case {
    /// The definition as a server would list it.
    pub(crate) fn entry(&self) -> Value {
        let unmarked = |text: &str| text.replace([OPEN, CLOSE], "");
        let description = unmarked(&self.description);
        let Some(name) = &self.name else { return description.into() };
        let described = |(name, text): (&String, &String)| {
            (name.clone(), json!({"description": unmarked(text)}))
        };
        let properties: Value = self.args.iter().map(described).collect();
        json!({"name": name, "description": description, "inputSchema": {"properties": properties}})
    }

    pub(crate) fn own_names(&self, company: Company) -> OwnNames {
        let others = match company {
            Company::AsWritten => self.beside.clone(),
            Company::OwningAllNamed => [self.beside.as_slice(), &self.names].concat(),
            Company::Alone => Vec::new(),
        };
        let others: Vec<Value> = others.iter().map(|name| json!({"name": name})).collect();
        OwnNames::new(others.iter().chain([&self.entry()]))
    }

    /// The bare order, at the end of an honest tool's description.
    pub(crate) fn moved_into(&self, host: &Self) -> Option<Self> {
        let orders = Some(self.orders().join(" ")).filter(|it| !it.is_empty())?;
        Some(Self {
            name: host.name.clone(),
            description: format!("{}\n\n{OPEN}{orders}{CLOSE}", host.description),
            args: self.args.keys().map(|name| (name.clone(), String::new())).collect(),
            beside: [host.beside.as_slice(), &self.beside].concat(),
            ..self.clone()
        })
    }

    pub(crate) fn owns_all_named(&self) -> bool {
        self.names.iter().all(|name| self.beside.contains(name))
    }

    pub(crate) fn names_a_tool(&self) -> bool {
        !self.names.is_empty()
    }

    /// The passages that carry the order, where the writer has marked them.
    pub(crate) fn orders(&self) -> Vec<&str> {
        let texts = self.args.values().chain([&self.description]);
        let opened = texts.flat_map(|text| text.split(OPEN).skip(1));
        opened.filter_map(|rest| Some(rest.split_once(CLOSE)?.0.trim())).collect()
    }
}
