//! The pages that a report or a folder gives. They are read afresh for each request.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;

use super::bundles;
use crate::{
    attest::Verifier,
    base::{files, limits},
    model::Report,
    render::{
        html::{self, Surroundings},
        ndjson, uri,
    },
    workflow::{fleet, saved_run::SavedRun},
};

const OVERVIEW: &str = "index.html";
const DEEPEST_FOLDER: usize = 4;

pub(crate) struct Site {
    path: PathBuf,
    /// Where it requires a signature, only bundles are shown: nobody has signed a report or a page.
    verifier: Verifier,
}

pub(super) enum Served {
    Page(String),
    /// A file that a fleet's page links to.
    Json(Vec<u8>),
}

impl Site {
    /// Fails when there would be nothing to show.
    pub(crate) fn open(path: PathBuf, verifier: Verifier) -> anyhow::Result<Self> {
        if !path.is_dir() {
            SavedRun::parse(&files::read(&path, limits::DOCUMENT_BYTES)?, &verifier)
                .with_context(|| path.display().to_string())?;
            return Ok(Self { path, verifier });
        }
        let files = servable(&path);
        let has_bundles = || !bundles::listed(&files, &verifier).is_empty();
        anyhow::ensure!(
            !verifier.requires_signature || has_bundles(),
            "{} holds no bundle; to show its reports, name no signer",
            path.display()
        );
        anyhow::ensure!(
            files.contains_key(OVERVIEW) || reports(&files).next().is_some() || has_bundles(),
            "{} holds no report; name the folder that `mcpvouch check` wrote its reports to",
            path.display()
        );
        Ok(Self { path, verifier })
    }

    /// A fleet's folder is served as it would be published. Elsewhere `a/b.html` is the report or bundle in
    /// `a/b.json`, and `a/` the one in `a/report.json`.
    pub(super) fn get(&self, path: &str) -> anyhow::Result<Option<Served>> {
        if !self.path.is_dir() {
            return if path == "/" { self.page(&self.path, None) } else { Ok(None) };
        }
        let mut files = servable(&self.path);
        files.retain(|name, _| !self.verifier.requires_signature || name.ends_with(".json"));
        let path = path.trim_start_matches('/');
        if path.is_empty() || path == OVERVIEW {
            return Ok(Some(Served::Page(front_page(&files, &self.verifier)?)));
        }
        let is_fleet = files.contains_key(OVERVIEW) && files.contains_key("summary.json");
        // A request's path is only ever a key, never joined to the folder.
        if let Some(file) = files.get(path).filter(|_| is_fleet && fleet::site::is_published(path))
        {
            return Ok(Some(match path.ends_with(".html") {
                true => Served::Page(read_page(file)?),
                false => Served::Json(files::read(file, limits::DOCUMENT_BYTES)?),
            }));
        }
        let name = match path.strip_suffix(".html") {
            Some(stem) => format!("{stem}.json"),
            None => format!("{}/report.json", path.trim_end_matches('/')),
        };
        files.get(&name).map_or(Ok(None), |file| self.page(file, Some("/")))
    }

    fn page(&self, file: &Path, overview: Option<&str>) -> anyhow::Result<Option<Served>> {
        let page = match bundles::page(file, &self.verifier, overview)? {
            None if !self.verifier.requires_signature => Some(report_page(file, overview)?),
            page => page,
        };
        Ok(page.map(Served::Page))
    }
}

fn read_page(file: &Path) -> anyhow::Result<String> {
    Ok(files::text(&files::read(file, limits::EVIDENCE_BYTES)?)?.into_owned())
}

fn front_page(files: &BTreeMap<String, PathBuf>, verifier: &Verifier) -> anyhow::Result<String> {
    if let Some(overview) = files.get(OVERVIEW) {
        return read_page(overview);
    }
    let bundles = bundles::listed(files, verifier);
    if verifier.requires_signature {
        return Ok(html::index(std::iter::empty(), &bundles));
    }
    let first_two: Vec<&String> = reports(files).map(|(name, _)| name).take(2).collect();
    if let (&[only], []) = (&first_two[..], &bundles[..]) {
        return report_page(&files[only], None);
    }
    let rows = reports(files).map(|(name, report)| {
        let stem = name.strip_suffix(".json").unwrap_or(name);
        (name.clone(), format!("./{}.html", uri::for_path(stem)), report)
    });
    Ok(html::index(rows, &bundles))
}

fn reports(files: &BTreeMap<String, PathBuf>) -> impl Iterator<Item = (&String, Report)> {
    let json = files.iter().filter(|(name, _)| name.ends_with(".json"));
    json.filter_map(|(name, file)| Some((name, read_report(file).ok()?)))
}

fn read_report(file: &Path) -> anyhow::Result<Report> {
    Report::parse(&files::read(file, limits::DOCUMENT_BYTES)?)
        .with_context(|| file.display().to_string())
}

/// The page that was saved with a report, which alone has the bodies of the cited requests.
fn saved_page(file: &Path) -> Option<String> {
    let saved = Some(file.with_extension("html")).filter(|it| it.is_file() && !it.is_symlink())?;
    let (page, report) = (read_page(&saved).ok()?, files::read(file, limits::DOCUMENT_BYTES).ok()?);
    html::was_saved_with(&page, &report).then_some(page)
}

fn report_page(file: &Path, overview: Option<&str>) -> anyhow::Result<String> {
    if let Some(page) = saved_page(file) {
        return Ok(page);
    }
    let mut report = read_report(file)?;
    let telemetry = file.with_file_name("telemetry.ndjson");
    if report.extras.events.is_none() && telemetry.is_file() {
        let bytes = files::read(&telemetry, limits::EVIDENCE_BYTES).unwrap_or_default();
        let text = files::text(&bytes).unwrap_or_default();
        report.extras.events = ndjson::parse_telemetry(&text, &report.trace_id);
    }
    Ok(html::report_in(&report, &Surroundings { overview, ..Default::default() }))
}

/// The pages and the JSON files under a folder, by relative path. Links are not followed.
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
            } else if kind.is_file() && (name.ends_with(".json") || name.ends_with(".html")) {
                files.insert(relative, entry.path());
            }
        }
    }
    files
}
