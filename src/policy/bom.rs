//! The rules about a bill of materials.

use jiff::Timestamp;
use wildmatch::WildMatch;

use super::{
    evaluate::{Evaluation, Evaluator, Met, Unmet, age, at_most},
    exemption::Exemptions,
    packages::PackagePattern,
    rule::{Age, BomGate},
};
use crate::{
    base::{digest::Digest, escape, words::count},
    sbom::saved::{AdvisorySeverity, InvalidBom, SavedBom, SavedComponent},
};

/// A BOM that was given beside a run, and may or may not be the attested one.
#[derive(Clone, Debug)]
pub(crate) struct GivenBom {
    pub(super) digest: Digest,
    pub(super) contents: SavedBom,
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
        // What was observed to run counts before any file that the signer named.
        let bom = match self.run.package() {
            Some(_) => self.package_bom.ok_or_else(|| {
                Unmet::Found("the BOM is not that of the attested lock".to_owned())
            })?,
            None => &self.attested_bom()?.contents,
        };
        BomEvaluator { exemptions: &mut self.exemptions, now: self.now, max_age: self.max_age }
            .evaluate(bom, gate)
    }
}

/// What the rules read besides the BOM.
pub(super) struct BomEvaluator<'e, 'p> {
    pub(super) exemptions: &'e mut Exemptions<'p>,
    pub(super) now: Timestamp,
    pub(super) max_age: Option<&'e Age>,
}

impl BomEvaluator<'_, '_> {
    pub(super) fn evaluate(&mut self, bom: &SavedBom, gate: &BomGate) -> Evaluation {
        if let Some(why) = &bom.incomplete {
            return Err(Unmet::Found(format!(
                "the BOM may be incomplete: {}",
                escape::clip(why, 200)
            )));
        }
        match gate {
            BomGate::Required => Ok(Met(count(bom.packages().count(), "package"))),
            BomGate::MaxUnverifiable(most) => {
                let unverifiable = (bom.packages())
                    .filter(|one| one.unverifiable.is_some() || one.kept_out_of_lookup.is_some());
                at_most(
                    &unverifiable.map(SavedComponent::label).collect::<Vec<_>>(),
                    *most,
                    "unverifiable",
                )
            }
            BomGate::DenyPackages(written) => {
                let patterns: Vec<_> = written.iter().map(|one| PackagePattern::new(one)).collect();
                let all = bom.project.iter().chain(&bom.components);
                let denied = all.filter(|one| PackagePattern::any_matches(&patterns, one));
                at_most(&denied.map(SavedComponent::label).collect::<Vec<_>>(), 0, "denied")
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
                let place = if advisory.is_undecided { "undecided for" } else { "in" };
                forbidden.push(format!("{} ({rating}, {place} {package})", advisory.id));
            }
        }
        let kept_out = bom.packages().filter(|one| one.kept_out_of_lookup.is_some()).count();
        at_most(&forbidden, 0, "forbidden").map(|Met(found)| match kept_out {
            0 => Met(found),
            _ => Met(format!("{found}; {} not looked up", count(kept_out, "package"))),
        })
    }
}
