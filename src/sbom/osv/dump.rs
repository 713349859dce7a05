//! Looking packages up offline, in OSV's zip dumps.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::{self, File},
    io::{self, BufReader},
    path::{Path, PathBuf},
};

use jiff::Timestamp;

use super::{Advisory, FoundAdvisory, Selection, ensure_covered};
use crate::{
    base::{escape, files, limits},
    sbom::{BadInput, Ecosystem, Error},
};

/// How a BOM names where its advisories came from.
pub(crate) const SOURCE: &str = "offline dump";

/// The advisories that affect the selection, and the date of the stalest ecosystem's newest record.
/// Each path is a zip, or a folder that holds zips itself or one level down.
pub(crate) fn look_up(
    paths: &[PathBuf],
    selection: &Selection,
) -> Result<(Vec<FoundAdvisory>, Timestamp), Error> {
    ensure_covered(&selection.queries)?;
    let mut needed: BTreeMap<&str, Ecosystem> = BTreeMap::new();
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, query) in selection.queries.iter().enumerate() {
        needed.extend(query.database.as_deref().map(|database| (database, query.ecosystem)));
        by_name.entry(&query.name).or_default().push(at);
    }
    let mut newest: BTreeMap<String, Timestamp> = BTreeMap::new();
    let mut advisories = Vec::new();
    let mut consider = |advisory: Advisory| {
        // A record that ecosystems share does not show whose dump this is, or how old the others' are.
        for database in advisory.own_databases() {
            let modified = advisory.modified.unwrap_or_default();
            let kept = newest.entry(database.into_owned()).or_insert(modified);
            *kept = modified.max(*kept);
        }
        let named = advisory.package_names().filter_map(|name| by_name.get(name.as_str()));
        let mut queries: BTreeSet<usize> = named.flatten().copied().collect();
        queries.retain(|&at| advisory.affects(&selection.queries[at]));
        if !queries.is_empty() {
            advisories.push((advisory, queries.into_iter().collect()));
        }
    };
    for path in paths {
        let zips = zips(path, 2).map_err(|error| BadInput(error.to_string()).at(path))?;
        if zips.is_empty() {
            let cause = "it holds no zip file; put OSV's all.zip dumps in it";
            return Err(BadInput(cause.into()).at(path));
        }
        for zip in zips {
            read_zip(&zip, &mut consider).map_err(|cause| {
                let cause = escape::clip(&cause, 400);
                BadInput(format!("it is not a whole OSV dump: {cause}; download it again")).at(&zip)
            })?;
        }
    }

    if let Some((missing, ecosystem)) = needed.iter().find(|it| !newest.contains_key(*it.0)) {
        return Err(Error(format!(
            "the OSV dumps hold no advisory for {missing} alone, so its packages would only look clean; \
             add that ecosystem's all.zip, or exclude 'pkg:{}/*' from the lookup",
            ecosystem.purl_type()
        )));
    }
    newest.retain(|database, _| needed.is_empty() || needed.contains_key(database.as_str()));
    Ok((advisories, newest.into_values().min().unwrap_or_default()))
}

fn zips(path: &Path, levels: usize) -> io::Result<Vec<PathBuf>> {
    if fs::metadata(path)?.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        let path = entry?.path();
        let is_zip = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("zip"));
        if if path.is_dir() { levels > 1 } else { is_zip } {
            found.extend(zips(&path, levels - 1)?);
        }
    }
    found.sort();
    Ok(found)
}

fn read_zip(path: &Path, consider: &mut impl FnMut(Advisory)) -> Result<(), String> {
    let file = File::open(path).map_err(|error| error.to_string())?;
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(|e| e.to_string())?;
    for at in 0..archive.len() {
        let record = archive.by_index(at).map_err(|error| error.to_string())?;
        let name = String::from_utf8_lossy(record.name_raw()).into_owned();
        if name.ends_with(".json") {
            let bytes = files::read_from(record, limits::MESSAGE_BYTES);
            let bytes = bytes.map_err(|error| format!("{name}: {error}"))?;
            consider(serde_json::from_slice(&bytes).map_err(|error| format!("{name}: {error}"))?);
        }
    }
    Ok(())
}
