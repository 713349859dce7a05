//! How grave an advisory is, where no CVSS vector of its own says so.

use std::collections::HashMap;

use super::Match;
use crate::sbom::{
    cyclonedx::{AdvisorySource, Rating, Vulnerability},
    saved::AdvisorySeverity,
};

/// The `method` of a rating that is only a word.
pub(super) const BY_WORD: &str = "other";

/// A severity in the words of GitHub, Debian, Ubuntu or Red Hat's rebuilds.
pub(super) fn severity(word: &str) -> Option<AdvisorySeverity> {
    // Debian marks with stars an urgency that it took from elsewhere.
    match word.trim_end_matches('*').to_ascii_lowercase().as_str() {
        "negligible" | "unimportant" => Some(AdvisorySeverity::Low),
        "important" => Some(AdvisorySeverity::High),
        word => word.parse().ok(),
    }
}

/// The flaw that a distribution's record is named after, as `CVE-1` for `DEBIAN-CVE-1`.
pub(super) fn flaw(id: &str) -> &str {
    id.find("-CVE-").map_or(id, |at| &id[at + 1..])
}

/// Go's and Python's own databases rate nothing, but often name an advisory that is rated. Nor is
/// a notice such as a DSA rated, which is as grave as the worst of its flaws once all of them are.
pub(super) fn rate_by_others(matches: &mut [Match]) {
    let [for_languages, for_distributions] = [false, true].map(|it| by_name(matches, it));
    for found in matches.iter_mut().filter(|it| it.advisory.ratings.is_empty()) {
        let rated = if found.is_of_distribution { &for_distributions } else { &for_languages };
        let flaws: Option<Vec<_>> = found.flaws.iter().map(|name| rated.get(name)).collect();
        let aliases = names(&found.advisory).filter_map(|name| rated.get(name));
        let ratings =
            aliases.chain(flaws.into_iter().flatten()).max_by_key(|it| worst(it)).cloned();
        let unknown = || vec![Rating { severity: "unknown".to_owned(), ..Rating::default() }];
        found.advisory.ratings = ratings.unwrap_or_else(unknown);
    }
}

/// The worst ratings under each id and alias. A distribution's word is about its own build alone.
fn by_name(matches: &[Match], is_for_distribution: bool) -> HashMap<String, Vec<Rating>> {
    let mut rated: HashMap<String, Vec<Rating>> = HashMap::new();
    for Match { advisory, is_of_distribution, .. } in matches {
        let source = Some(AdvisorySource { name: advisory.id.clone() });
        let ratings: Vec<Rating> = (advisory.ratings.iter())
            .filter(|it| is_for_distribution || !is_of_distribution || it.method != BY_WORD)
            .map(|it| Rating { source: source.clone(), ..it.clone() })
            .collect();
        for name in names(advisory) {
            if worst(&ratings) > rated.get(name).and_then(|kept| worst(kept)) {
                rated.insert(name.to_owned(), ratings.clone());
            }
        }
    }
    rated
}

fn names(advisory: &Vulnerability) -> impl Iterator<Item = &str> {
    let aliases = advisory.references.iter().map(|alias| alias.id.as_str());
    [advisory.id.as_str()].into_iter().chain(aliases)
}

fn worst(ratings: &[Rating]) -> Option<AdvisorySeverity> {
    ratings.iter().filter_map(|it| it.severity.parse().ok()).max()
}
