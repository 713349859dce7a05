//! The rules about a bill of materials.

use std::cmp::Ordering;

use wildmatch::WildMatch;

use super::{
    evaluate::{Evaluation, Evaluator, Met, Unmet, age, at_most},
    rule::BomGate,
};
use crate::{
    base::{digest::Digest, escape, words::count},
    sbom::{
        Ecosystem, Purl,
        saved::{AdvisorySeverity, InvalidBom, SavedBom, SavedComponent},
    },
};

/// A BOM that was given beside a run, and may or may not be the attested one.
#[derive(Clone, Debug)]
pub(crate) struct GivenBom {
    pub(super) digest: Digest,
    contents: SavedBom,
}

impl GivenBom {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, InvalidBom> {
        Ok(Self { digest: Digest::of(bytes), contents: SavedBom::parse(bytes)? })
    }
}

/// Wildcard patterns that ignore letter case, so that a change of case cannot evade a deny list.
pub(super) fn patterns(written: &[String]) -> Vec<WildMatch> {
    written.iter().map(|pattern| WildMatch::new_case_insensitive(pattern)).collect()
}

impl<'c> Evaluator<'c> {
    pub(super) fn attested_bom(&self) -> Result<&'c GivenBom, Unmet> {
        let attested = self.run.sbom_digest().ok_or(Unmet::NoBomAttested)?;
        let bom = self.bom.ok_or(Unmet::NoBomGiven)?;
        if bom.digest != attested {
            let found =
                format!("the file is sha256:{}, not the attested sha256:{attested}", bom.digest);
            return Err(Unmet::Found(found));
        }
        Ok(bom)
    }

    pub(super) fn evaluate_bom(&mut self, gate: &BomGate) -> Evaluation {
        let bom = &self.attested_bom()?.contents;
        if let Some(why) = &bom.incomplete {
            return Err(Unmet::Found(format!(
                "the BOM may be incomplete: {}",
                escape::clip(why, 200)
            )));
        }
        match gate {
            BomGate::Required => Ok(Met(count(bom.components.len(), "package"))),
            BomGate::MaxUnverifiable(most) => {
                let unverifiable = (bom.components.iter())
                    .filter(|one| one.unverifiable.is_some() || one.kept_out_of_lookup.is_some());
                at_most(&unverifiable.map(label).collect::<Vec<_>>(), *most, "unverifiable")
            }
            BomGate::DenyPackages(written) => {
                let denied = Denied::new(written);
                let all = bom.project.iter().chain(&bom.components);
                at_most(
                    &all.filter(|one| denied.includes(one)).map(label).collect::<Vec<_>>(),
                    0,
                    "denied",
                )
            }
            BomGate::ForbidVulnerabilities(least) => self.vulnerabilities(bom, *least),
        }
    }

    fn vulnerabilities(&mut self, bom: &SavedBom, least: AdvisorySeverity) -> Evaluation {
        let looked_up = bom.looked_up_at.ok_or(Unmet::NoLookup)?;
        age(looked_up, self.now, self.max_age)
            .map_err(|age| Unmet::Found(format!("the lookup is {age}")))?;
        let mut forbidden = Vec::new();
        for advisory in &bom.vulnerabilities {
            let ids: Vec<&str> = std::iter::once(&advisory.id)
                .chain(&advisory.aliases)
                .map(String::as_str)
                .collect();
            if advisory.severity.is_none_or(|severity| severity >= least)
                && !self.exemptions.excuses_advisory(&ids)
            {
                let rating = advisory.severity.map_or("unrated".to_owned(), |one| one.to_string());
                let package = advisory.affects.first().map_or("the BOM", String::as_str);
                forbidden.push(format!("{} ({rating}, in {package})", advisory.id));
            }
        }
        let kept_out = bom.components.iter().filter(|one| one.kept_out_of_lookup.is_some()).count();
        at_most(&forbidden, 0, "forbidden").map(|Met(found)| match kept_out {
            0 => Met(found),
            _ => Met(format!("{found}; {} not looked up", count(kept_out, "package"))),
        })
    }
}

fn label(component: &SavedComponent) -> String {
    match component.version.as_str() {
        "" => component.name.clone(),
        version => format!("{}@{version}", component.name),
    }
}

/// Refuses a range of versions, which would match no package and so deny none.
pub(super) fn package_pattern(written: &str) -> Result<String, String> {
    let pattern = written.trim();
    let has_lone_sign = !pattern.starts_with("pkg:") && pattern.replace("==", "").contains('=');
    if pattern.contains(['<', '>', '^', ',', '|', ' ']) || pattern.contains("@~") || has_lone_sign {
        return Err(
            "write NAME, NAME@VERSION or a purl; for a range, use a wildcard as in NAME@2.31.*"
                .to_owned(),
        );
    }
    Ok(pattern.to_owned())
}

/// Patterns that each name a package as `name`, `name@version` or a purl, with or without a version.
struct Denied {
    exact: Vec<WildMatch>,
    python: Vec<WildMatch>,
    /// Each `name@version`, for versions that are equal and spelled otherwise, as 1.0 and 1.0.0.
    releases: Vec<(String, String)>,
}

impl Denied {
    fn new(written: &[String]) -> Self {
        let exact: Vec<String> =
            written.iter().map(|pattern| Purl(pattern).decoded().replace("==", "@")).collect();
        let python: Vec<String> = exact.iter().map(|pattern| python_spelling(pattern)).collect();
        let releases = exact.iter().filter_map(|pattern| pattern.rsplit_once('@'));
        let releases =
            releases.map(|(name, version)| (python_spelling(name), version.to_owned())).collect();
        Self { exact: patterns(&exact), python: patterns(&python), releases }
    }

    fn includes(&self, component: &SavedComponent) -> bool {
        let stated = Purl(&component.purl);
        let (qualified, purl) = (stated.decoded(), stated.unqualified());
        let unversioned = &stated.unversioned(&component.version);
        let release = component.version.split('+').next().unwrap_or_default();
        let is_this_release = |(name, version): &(String, String)| {
            [&component.name, unversioned]
                .iter()
                .any(|own| python_spelling(own).eq_ignore_ascii_case(name))
                && Ecosystem::PyPi.compare(release, version) == Some(Ordering::Equal)
        };
        if purl.starts_with("pkg:pypi/") && self.releases.iter().any(is_this_release) {
            return true;
        }
        let label = label(component);
        // OSV and most advisories leave the `v` out of a Go module's version.
        let [short_label, short_purl] = [&label, &purl].map(|it| it.replace("@v", "@"));
        [&component.name, &label, &short_label, &qualified, &purl, &short_purl, unversioned]
            .iter()
            .any(|name| {
                let any = |patterns: &[WildMatch], name: &str| {
                    patterns.iter().any(|one| one.matches(name))
                };
                any(&self.exact, name)
                    || (purl.starts_with("pkg:pypi/") && any(&self.python, &python_spelling(name)))
            })
    }
}

/// Python's installers take `-`, `_` and `.` in a name for the same character.
fn python_spelling(name: &str) -> String {
    name.replace(['_', '.'], "-")
}
