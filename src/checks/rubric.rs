//! How findings become a score. A statement names its rubric, so a published one never changes.

use serde::Serialize;

use crate::model::{
    CheckId, Finding, Phase, Score, Severity, Status,
    report::{CategoryScore, Deduction},
};

#[derive(Serialize)]
pub(crate) struct Rubric {
    pub(crate) version: &'static str,
    pub(crate) categories: &'static [Category],
    pub(crate) deductions: Deductions,
    /// Each grade with the least total that earns it, best first.
    pub(crate) grades: &'static [(&'static str, u32)],
}

#[derive(Serialize)]
pub(crate) struct Category {
    pub(crate) name: &'static str,
    pub(crate) weight: u32,
    pub(crate) phases: &'static [Phase],
}

#[derive(Serialize)]
pub(crate) struct Deductions {
    critical: u32,
    major: u32,
    minor: u32,
    warning: u32,
    /// For a skip that is undetermined, so that no score rises because a probe went unanswered.
    #[serde(skip_serializing_if = "Option::is_none")]
    undetermined: Option<u32>,
}

pub(crate) const CURRENT: &Rubric = &Rubric {
    version: "2",
    deductions: Deductions { undetermined: Some(5), ..FIRST.deductions },
    ..*FIRST
};

const FIRST: &Rubric = &Rubric {
    version: "1",
    categories: &[
        Category { name: "connectivity", weight: 10, phases: &[Phase::Net] },
        Category { name: "authorization", weight: 20, phases: &[Phase::Discovery, Phase::Auth] },
        Category {
            name: "protocol",
            weight: 20,
            phases: &[Phase::Handshake, Phase::Protocol, Phase::Resilience],
        },
        Category { name: "catalog", weight: 15, phases: &[Phase::Catalog] },
        Category { name: "execution", weight: 20, phases: &[Phase::Execution] },
        Category { name: "performance", weight: 15, phases: &[Phase::Performance] },
    ],
    deductions: Deductions { critical: 100, major: 40, minor: 15, warning: 5, undetermined: None },
    grades: &[("A", 90), ("B", 75), ("C", 60), ("D", 40), ("F", 0)],
};

/// Every rubric that a statement may name.
pub(crate) const ALL: &[&Rubric] = &[FIRST, CURRENT];

pub(crate) fn find(version: &str) -> Option<&'static Rubric> {
    ALL.iter().copied().find(|rubric| rubric.version == version)
}

/// The part of a finding or a verdict that is scored.
#[derive(Clone, Copy)]
pub(crate) struct Scored<'v> {
    pub(crate) id: &'v CheckId,
    pub(crate) phase: Phase,
    pub(crate) status: Status,
    pub(crate) severity: Option<Severity>,
    pub(crate) undetermined: bool,
}

impl Rubric {
    /// `None` when no category holds a pass, a warning or a failure.
    pub(crate) fn score(&self, results: &[Scored<'_>]) -> Option<Score> {
        let categories: Vec<CategoryScore> =
            self.categories.iter().map(|category| self.score_category(category, results)).collect();
        let assessed: Vec<(u32, u32)> = categories
            .iter()
            .filter_map(|category| Some((category.score?, category.weight)))
            .collect();
        let points: u32 = assessed.iter().map(|(score, weight)| score * weight).sum();
        // Whole tenths, rounded down, so that every verifier gets the same number and rounding
        // never lifts a total over a threshold.
        let tenths = (points * 10).checked_div(assessed.iter().map(|(_, weight)| weight).sum())?;
        let (grade, _) = self.grades.iter().find(|(_, least)| tenths >= least * 10)?;
        Some(Score {
            total: f64::from(tenths) / 10.0,
            grade: (*grade).to_owned(),
            assessed: assessed.len(),
            categories,
        })
    }

    pub(crate) fn score_findings(&self, findings: &[Finding]) -> Option<Score> {
        let scored = findings.iter().map(
            |&Finding { ref id, phase, status, severity, undetermined, .. }| Scored {
                id,
                phase,
                status,
                severity,
                undetermined,
            },
        );
        self.score(&scored.collect::<Vec<_>>())
    }

    fn score_category(&self, category: &Category, results: &[Scored<'_>]) -> CategoryScore {
        let results = || results.iter().filter(|result| category.phases.contains(&result.phase));
        let deductions: Vec<Deduction> = results()
            .filter_map(|result| {
                Some(Deduction { id: result.id.clone(), points: self.points(result)? })
            })
            .collect();
        let is_assessed =
            !deductions.is_empty() || results().any(|result| result.status == Status::Pass);
        let left = deductions
            .iter()
            .fold(100_u32, |left, deduction| left.saturating_sub(deduction.points));
        CategoryScore {
            name: category.name.to_owned(),
            weight: category.weight,
            score: is_assessed.then_some(left),
            deductions,
        }
    }

    fn points(&self, result: &Scored<'_>) -> Option<u32> {
        match (result.status, result.severity) {
            (Status::Fail, Some(Severity::Critical)) => Some(self.deductions.critical),
            (Status::Fail, Some(Severity::Minor)) => Some(self.deductions.minor),
            (Status::Fail, _) => Some(self.deductions.major),
            (Status::Warn, _) => Some(self.deductions.warning),
            _ => self.deductions.undetermined.filter(|_| result.undetermined),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(results: &[(Phase, Status, Option<Severity>)]) -> Option<Score> {
        let id = CheckId::from("x");
        let scored: Vec<_> = results
            .iter()
            .map(|&(phase, status, severity)| Scored {
                id: &id,
                phase,
                status,
                severity,
                undetermined: false,
            })
            .collect();
        CURRENT.score(&scored)
    }

    #[test]
    fn the_total_is_the_weighted_mean_of_assessed_categories() {
        let score = score(&[
            (Phase::Net, Status::Pass, None),
            (Phase::Auth, Status::Info, None),
            (Phase::Protocol, Status::Fail, Some(Severity::Major)),
            (Phase::Resilience, Status::Fail, Some(Severity::Minor)),
            (Phase::Catalog, Status::Warn, Some(Severity::Minor)),
        ])
        .unwrap();
        // (100 × 10 + 45 × 20 + 95 × 15) / 45 = 73.88…
        assert_eq!((score.total, score.grade.as_str(), score.assessed), (73.8, "C", 3));
    }

    #[test]
    fn a_critical_failure_zeroes_its_category_and_nothing_assessed_is_no_score() {
        let critical = (Phase::Net, Status::Fail, Some(Severity::Critical));
        assert_eq!(score(&[critical, critical]).unwrap().total, 0.0);
        assert_eq!(score(&[(Phase::Net, Status::Skip, None)]), None);
    }
}
