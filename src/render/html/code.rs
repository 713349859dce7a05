//! The code that ran: a package with its provenance and its bill of materials, or an image.

use std::collections::{BTreeMap, HashMap};

use maud::{Markup, html};

use super::{
    Section, filter,
    shell::{badge, facts, moment},
};
use crate::{
    base::{digest::Digest, escape, words},
    image::PinnedImage,
    model::{Status, Target, report::Artifact},
    package::{AttestedPackage, Lock, Provenance},
    sbom::{
        SavedBom,
        saved::{AdvisorySeverity, SavedVulnerability},
    },
};

/// A longer list starts folded.
const UNFOLDED_PACKAGES: usize = 15;

type Facts = Vec<(&'static str, String)>;

/// What a run or a statement says of its code.
#[derive(Clone, Copy, Default)]
pub(crate) struct Code<'c> {
    pub(crate) package: Option<&'c AttestedPackage>,
    pub(crate) image: Option<&'c PinnedImage>,
    pub(crate) artifacts: &'c [Artifact],
    /// Of a bill of materials in a file of its own.
    pub(crate) sbom: Option<Digest>,
}

impl Code<'_> {
    pub(crate) fn sections(&self) -> [Section; 2] {
        let mut all = self.package.map(package).unwrap_or_default();
        all.extend(self.image.into_iter().flat_map(image));
        all.extend(
            self.artifacts.iter().map(|it| {
                ("Artifact", format!("{}\nsha256:{}", escape::line(&it.name), it.digest))
            }),
        );
        all.extend(self.sbom.map(|digest| ("BOM", format!("sha256:{digest}"))));
        let title = match (self.package, self.image) {
            (Some(_), _) => "Package",
            (_, Some(_)) => "Image",
            _ => "Code",
        };
        let listed = self.package.map(|package| match package.saved_bom() {
            Ok(saved) => bom(&saved, Some(&package.lock)),
            Err(why) => html! { p.advice { "It cannot be read: " (escape::line(&why)) } },
        });
        [("code", title, (!all.is_empty()).then(|| facts(&all))), ("bom", "BOM", listed)]
    }
}

fn package(package: &AttestedPackage) -> Facts {
    let (lock, line) = (&package.lock, |text: &str| escape::line(text).into_owned());
    let mut facts = vec![("Package", line(&lock.spec().to_string())), ("Starts", line(&lock.bin))];
    facts.extend(package.published_at.map(|time| ("Published", moment(time))));
    match &package.provenance {
        Provenance::Attested { repository, workflow, commit, .. } => facts.extend([
            ("Provenance", "attested by its build".to_owned()),
            ("Repository", line(repository)),
            ("Commit", line(commit)),
            ("Workflow", line(workflow)),
        ]),
        Provenance::Absent => {
            facts.push(("Provenance", "none: this release has no attested build".to_owned()))
        }
        Provenance::Unknown => {
            facts.push(("Provenance", "unknown: none could be fetched and verified".to_owned()))
        }
    }
    facts.push((
        "Install scripts",
        match &lock.allow_scripts[..] {
            [] => "none may run".to_owned(),
            names => {
                line(&format!("may run for {}; what they build is not pinned", names.join(", ")))
            }
        },
    ));
    facts.extend(variables(&package.variables));
    let archives = lock.root().archives.iter().filter_map(|archive| {
        let file = archive.file.as_ref().map(|file| line(file) + "\n");
        Some(("Archive", format!("{}sha256:{}", file.unwrap_or_default(), archive.sha256?)))
    });
    facts.extend(archives.chain([("Lock", format!("sha256:{}", lock.digest()))]));
    facts
}

fn image(image: &PinnedImage) -> Facts {
    let line = |text: &str| escape::line(text).into_owned();
    let mut facts = vec![
        ("Image", line(&image.name)),
        ("Manifest", format!("sha256:{}", image.digest)),
        ("Platform", line(&image.platform.to_string())),
    ];
    facts.extend(image.index.map(|it| {
        ("Index", format!("sha256:{}, of {}", it.digest, words::count(it.images, "image")))
    }));
    if !image.arguments.is_empty() {
        facts.push(("Started with", line(&Target::stdio(&image.arguments).endpoint)));
    }
    facts.extend(variables(&image.variables));
    facts
}

fn variables(given: &BTreeMap<String, Digest>) -> Option<(&'static str, String)> {
    let names = words::first_of(given.keys().map(|name| escape::line(name)), usize::MAX);
    (!given.is_empty()).then(|| ("Variables", format!("{names}, which can load other code")))
}

/// Every package, those with advisories first. A lock adds licences and install scripts.
pub(crate) fn bom(bom: &SavedBom, lock: Option<&Lock>) -> Markup {
    let mut advisories: HashMap<&str, Vec<&SavedVulnerability>> = HashMap::new();
    for advisory in &bom.vulnerabilities {
        advisory.affects.iter().for_each(|purl| advisories.entry(purl).or_default().push(advisory));
    }
    let locked = lock.iter().flat_map(|lock| &lock.packages);
    let locked: HashMap<_, _> =
        locked.map(|it| ((it.name.as_str(), it.version.as_str()), it)).collect();
    let rows = bom.packages().map(|package| {
        let advisories = advisories.get(package.purl.as_str()).map_or(&[][..], Vec::as_slice);
        let locked = locked.get(&(package.name.as_str(), package.version.as_str()));
        (package, advisories, locked, locked.is_some_and(|it| it.has_install_script))
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|(_, advisories, _, has_script)| (advisories.is_empty(), !has_script));
    let affected = rows.iter().filter(|row| !row.1.is_empty()).count();
    let choices = [
        ("", "All", rows.len()),
        ("advisory", "With advisories", affected),
        ("script", "With install scripts", rows.iter().filter(|row| row.3).count()),
    ];
    html! {
        p {
            (words::count(rows.len(), "package")) ". "
            @match bom.looked_up_at {
                Some(time) => { (affected) " had known advisories on " (moment(time)) "." },
                None => "Advisories were not looked up.",
            }
            @if let Some(why) = &bom.incomplete { " The list may not be whole: " (escape::line(why)) "." }
        }
        details open[rows.len() <= UNFOLDED_PACKAGES || affected > 0] {
            summary { "Every package" }
            (filter::bar("bom-filter", "Search the packages", &choices, false))
            table.packages.stack {
                thead { tr { th { "Package" } th { "Version" } th { "Licence" } th { "Notes" } } }
                tbody {
                    @for (package, advisories, locked, has_script) in &rows {
                        tr data-row={ @if !advisories.is_empty() { "advisory " } @if *has_script { "script" } } {
                            td.mono { (escape::line(&package.name)) }
                            td { (escape::line(&package.version)) }
                            td.muted { (escape::line(locked.and_then(|it| it.license.as_deref()).unwrap_or_default())) }
                            td {
                                @for it in *advisories { (advisory(it)) " " }
                                @if *has_script { (badge(Status::Warn, "install script")) " " }
                                @if locked.is_some_and(|it| it.optional) { (badge(Status::Skip, "some platforms")) " " }
                                @for why in package.unverifiable.iter().chain(&package.kept_out_of_lookup) {
                                    div.muted.small { (escape::line(why)) }
                                }
                            }
                        }
                    }
                }
            }
            p.no-match.muted hidden { "No package matches." }
        }
    }
}

fn advisory(advisory: &SavedVulnerability) -> Markup {
    let severity = advisory.severity.map_or("unrated".to_owned(), |it| it.to_string());
    let is_grave = advisory.severity >= Some(AdvisorySeverity::High) && !advisory.is_undecided;
    let doubt = if advisory.is_undecided { ", may not apply" } else { "" };
    let label = format!("{} ({severity}{doubt})", escape::clip(&advisory.id, 40));
    badge(if is_grave { Status::Fail } else { Status::Warn }, &label)
}
