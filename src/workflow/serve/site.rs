//! The pages that a report or a folder gives. They are rendered afresh for each request.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::{
    base::{files, limits},
    model::Report,
    render::{html, ndjson, uri},
};

const OVERVIEW: &str = "index.html";
const DEEPEST_FOLDER: usize = 4;

pub(crate) enum Site {
    Report(PathBuf),
    Folder(PathBuf),
}

impl Site {
    /// Fails when there would be nothing to show.
    pub(crate) fn open(path: PathBuf) -> anyhow::Result<Self> {
        if !path.is_dir() {
            read_report(&path)?;
            return Ok(Self::Report(path));
        }
        let files = servable(&path);
        anyhow::ensure!(
            files.contains_key(OVERVIEW) || reports(&files).next().is_some(),
            "{} holds no report; name the folder that `mcpvouch check` wrote its reports to",
            path.display()
        );
        Ok(Self::Folder(path))
    }

    /// `a/b.html` is the report in `a/b.json`, and `a/` the one in `a/report.json`.
    pub(super) fn page(&self, path: &str) -> anyhow::Result<Option<String>> {
        let files = match self {
            Self::Report(file) => return (path == "/").then(|| report_page(file)).transpose(),
            Self::Folder(folder) => servable(folder),
        };
        let path = path.trim_start_matches('/');
        if path.is_empty() || path == OVERVIEW {
            return front_page(&files).map(Some);
        }
        let name = match path.strip_suffix(".html") {
            Some(stem) => format!("{stem}.json"),
            None => format!("{}/report.json", path.trim_end_matches('/')),
        };
        // A request's path is only ever a key, never joined to the folder.
        files.get(&name).map(|file| report_page(file)).transpose()
    }
}

fn front_page(files: &BTreeMap<String, PathBuf>) -> anyhow::Result<String> {
    if let Some(overview) = files.get(OVERVIEW) {
        return Ok(files::text(&files::read(overview, limits::DOCUMENT_BYTES)?)?.into_owned());
    }
    let first_two: Vec<&String> = reports(files).map(|(name, _)| name).take(2).collect();
    if let [only] = first_two[..] {
        return report_page(&files[only]);
    }
    Ok(html::index(reports(files).map(|(name, report)| {
        let stem = name.strip_suffix(".json").unwrap_or(name);
        (name.clone(), format!("./{}.html", uri::for_path(stem)), report)
    })))
}

fn reports(files: &BTreeMap<String, PathBuf>) -> impl Iterator<Item = (&String, Report)> {
    files.iter().filter_map(|(name, file)| Some((name, read_report(file).ok()?)))
}

fn read_report(file: &Path) -> anyhow::Result<Report> {
    Report::parse(&files::read(file, limits::DOCUMENT_BYTES)?)
        .with_context(|| file.display().to_string())
}

fn report_page(file: &Path) -> anyhow::Result<String> {
    let mut report = read_report(file)?;
    let telemetry = file.with_file_name("telemetry.ndjson");
    if report.extras.events.is_none() && telemetry.is_file() {
        let bytes = files::read(&telemetry, limits::EVIDENCE_BYTES).unwrap_or_default();
        let text = files::text(&bytes).unwrap_or_default();
        report.extras.events = ndjson::parse_telemetry(&text, &report.trace_id);
    }
    Ok(html::report(&report))
}

/// The overview and the JSON files under a folder, by relative path. Links are not followed.
fn servable(root: &Path) -> BTreeMap<String, PathBuf> {
    let mut files = BTreeMap::new();
    let mut folders = vec![(String::new(), root.to_owned())];
    while let Some((prefix, folder)) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else {
                continue;
            };
            if name.starts_with('.') || name == "node_modules" || name == "evidence.json" {
                continue;
            }
            let relative = format!("{prefix}{name}");
            if kind.is_dir() && prefix.matches('/').count() < DEEPEST_FOLDER {
                folders.push((relative + "/", entry.path()));
            } else if kind.is_file() && (name.ends_with(".json") || relative == OVERVIEW) {
                files.insert(relative, entry.path());
            }
        }
    }
    files
}
