//! The rules about a bill of materials.

use jiff::Timestamp;
use wildmatch::WildMatch;

use super::{
    evaluate::{Evaluation, Evaluator, Met, Unmet, age, at_most},
    exemption::Exemptions,
    packages::PackagePattern,
    rule::{Age, BomGate},
    vex::Vex,
};
use crate::{
    attest::Statement,
    base::{digest::Digest, escape, words::count},
    sbom::saved::{AdvisorySeverity, InvalidBom, SavedBom, SavedComponent},
};

/// The other tools whose files a policy can accept.
pub(super) const BOM_TOOLS: [&str; 2] = ["syft", "cdxgen"];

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
        require_same_image(bom, self.run)?;
        let (exemptions, vex, tools) = (&mut self.exemptions, &mut self.vex, self.bom_tools);
        BomEvaluator { exemptions, vex, tools, now: self.now, max_age: self.max_age }
            .evaluate(bom, gate)
    }
}

/// A tag can move between `sbom` and `check`. Other tools name an image in ways that need not be
/// its digest in the registry, so theirs stay the signer's word.
fn require_same_image(bom: &SavedBom, run: &Statement) -> Result<(), Unmet> {
    let listed = bom.project.as_ref().filter(|it| it.purl.starts_with("pkg:oci/"));
    match (listed, run.image()) {
        (Some(listed), Some(started))
            if bom.foreign.is_none() && !listed.purl.contains(&started.digest.to_string()) =>
        {
            Err(Unmet::Found(format!(
                "the BOM is of another image; make it with `mcpvouch sbom oci://{}`",
                started.reference()
            )))
        }
        _ => Ok(()),
    }
}

/// What the rules read besides the BOM.
pub(super) struct BomEvaluator<'e, 'p> {
    pub(super) exemptions: &'e mut Exemptions<'p>,
    pub(super) vex: &'e mut Vex<'p>,
    /// The other tools that the policy accepts.
    pub(super) tools: &'e [String],
    pub(super) now: Timestamp,
    pub(super) max_age: Option<&'e Age>,
}

impl BomEvaluator<'_, '_> {
    pub(super) fn evaluate(&mut self, bom: &SavedBom, gate: &BomGate) -> Evaluation {
        let incomplete = |why: &str| {
            Err(Unmet::Found(format!("the BOM may be incomplete: {}", escape::clip(why, 200))))
        };
        let Some(why) = &bom.incomplete else { return self.apply(bom, gate) };
        let Some(foreign) = &bom.foreign else { return incomplete(why) };
        let Some(tool) =
            BOM_TOOLS.into_iter().find(|known| foreign.tools.iter().any(|it| it == known))
        else {
            return incomplete(why);
        };
        if !self.tools.iter().any(|accepted| foreign.tools.contains(accepted)) {
            return incomplete(&format!("{why}, and accept_from does not name {tool}"));
        }
        match (&foreign.flaw, gate) {
            (Some(flaw), _) => incomplete(flaw),
            // A scan of the wrong folder finds nothing, and would obey every rule.
            _ if bom.packages().next().is_none() => incomplete("it lists no package"),
            (_, BomGate::ForbidVulnerabilities(_)) => Err(Unmet::Found(format!(
                "a BOM by {tool} records no lookup of vulnerabilities; `mcpvouch sbom` makes one that does"
            ))),
            _ => self.apply(bom, gate).map(|Met(found)| {
                Met(format!("{found}, in a BOM by {tool} that may not list every package"))
            }),
        }
    }

    fn apply(&mut self, bom: &SavedBom, gate: &BomGate) -> Evaluation {
        let is_foreign = bom.foreign.is_some();
        match gate {
            BomGate::Required => Ok(Met(count(bom.packages().count(), "package"))),
            BomGate::MaxUnverifiable(most) => {
                let unverifiable = bom
                    .packages()
                    .filter(|one| is_foreign || one.unverifiable.is_some() || one.lacks_lookup);
                at_most(
                    &unverifiable.map(SavedComponent::label).collect::<Vec<_>>(),
                    *most,
                    "unverifiable",
                )
            }
            BomGate::DenyPackages(written) => {
                let patterns: Vec<_> = written.iter().map(|one| PackagePattern::new(one)).collect();
                let image = bom.foreign.iter().flat_map(|foreign| &foreign.image);
                let all = bom.project.iter().chain(image).chain(&bom.components);
                let denied = all
                    .filter(|one| one.is_package() || one.kind != "file")
                    .filter(|one| PackagePattern::any_matches(&patterns, one, is_foreign));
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
            if advisory.severity.is_some_and(|severity| severity < least)
                || self.exemptions.excuses_advisory(&ids)
            {
                continue;
            }
            let package = match self.vex.still_affected(advisory, bom).first() {
                Some(&purl) => purl,
                None if advisory.affects.is_empty() => "the BOM",
                None => continue,
            };
            let rating = advisory.severity.map_or("unrated".to_owned(), |one| one.to_string());
            let place = if advisory.is_undecided { "undecided for" } else { "in" };
            forbidden.push(format!("{} ({rating}, {place} {package})", advisory.id));
        }
        let kept_out = bom.packages().filter(|one| one.kept_out_of_lookup.is_some()).count();
        at_most(&forbidden, 0, "forbidden").map(|Met(found)| match kept_out {
            0 => Met(found),
            _ => Met(format!("{found}; {} not looked up", count(kept_out, "package"))),
        })
    }
}
