//! The in-toto statement, as it is written and as it is read.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AppliedPolicy, NotAttestable, Subject, inventory};
use crate::{
    base::{digest::Digest, json},
    catalog::Catalog,
    image::PinnedImage,
    model::{
        CheckId, Conclusion, Counts, Finding, Phase, Plan, Report, Score, Severity, Status,
        TargetId, Transport,
        baseline::Baseline,
        details::CatalogDetails,
        execution::ToolCoverage,
        report::{FileDigest, Instrument},
        target::descriptor_digest,
    },
    package::AttestedPackage,
};

pub(crate) const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
pub(crate) const PREDICATE_TYPE: &str = "urn:mcpvouch:evaluation:v1";
pub(super) const SUBJECT_KIND: &str = "mcp-target-descriptor";

/// An in-toto Statement v1 about one run against one MCP server.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Statement(pub(super) Document);

/// An in-toto Statement v1 about one run against one MCP server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[cfg_attr(test, schemars(rename = "Statement"))]
pub(crate) struct Document<P = Predicate> {
    #[serde(rename = "_type")]
    #[cfg_attr(test, schemars(extend("const" = STATEMENT_TYPE)))]
    pub(super) statement_type: String,
    /// The target, then each archive of its package or its image and index, then each other artifact.
    #[cfg_attr(test, schemars(length(min = 1)))]
    pub(super) subject: Vec<Subject>,
    #[cfg_attr(test, schemars(extend("const" = PREDICATE_TYPE)))]
    pub(super) predicate_type: String,
    pub(super) predicate: P,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Predicate {
    /// Says that the first subject's digest is over the target's name, not over a file.
    #[cfg_attr(test, schemars(extend("const" = SUBJECT_KIND)))]
    pub(super) subject_kind: String,
    pub(super) target: AttestedTarget,
    /// The code that the run started, where the server is a package.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) package: Option<AttestedPackage>,
    /// The image that the run started, where the server is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) image: Option<PinnedImage>,
    pub(super) judged_against: JudgedAgainst,
    /// The program that judged the run.
    pub(super) instrument: Instrument,
    /// When the run began, in RFC 3339 form.
    #[cfg_attr(test, schemars(with = "String"))]
    pub(super) ran_at: Timestamp,
    /// How long it took, in seconds, such as `1.250s`.
    pub(super) took: String,
    pub(super) trace_id: String,
    /// One for each check of the inventory.
    pub(super) verdicts: Vec<CheckVerdict>,
    pub(super) counts: Counts,
    /// Absent when the run is incomplete or nothing was assessed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) score: Option<AttestedScore>,
    /// Absent when nothing was listed, and before check inventory 2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) tool_coverage: Option<ToolCoverage>,
    /// Why the run is incomplete. Absent when it is complete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) blocked: Option<String>,
    /// How the run was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(with = "Plan"))]
    pub(super) plan: Option<Plan>,
    /// What the server's newest era tells a model. Absent when nothing was listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) catalog: Option<Catalog>,
    /// What its handshake era tells a model, where that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) legacy_catalog: Option<Catalog>,
    /// All else that is pinned of each era, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) catalog_details: Vec<CatalogDetails>,
    /// The bill of materials that was bound to the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) sbom: Option<FileDigest>,
    /// The record that the verdicts were derived from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) evidence: Option<FileDigest>,
    /// What the run was held to, where it was approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) policy: Option<AppliedPolicy>,
}

/// The server that was checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AttestedTarget {
    /// How it was reached.
    #[cfg_attr(test, schemars(extend("enum" = ["http", "stdio"])))]
    pub transport: Transport,
    /// The URL, or the command as one quoted line.
    pub endpoint: String,
    /// What the server says that it is. Absent when no handshake succeeded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) server: Option<AttestedServer>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct AttestedServer {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<String>,
}

/// The rules that the run was judged by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct JudgedAgainst {
    pub(crate) spec_revision: String,
    pub(crate) rubric: String,
    pub(crate) check_inventory: String,
}

/// What one check concluded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CheckVerdict {
    /// Which check.
    pub id: CheckId,
    /// The phase that it belongs to.
    pub phase: Phase,
    /// The conclusion.
    pub status: Status,
    /// Present on a warning or a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// The check applies, and the server's answers did not let it be told, or not all of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undetermined: bool,
    /// What showed it: `req#N`, or the part of the evidence that is no request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    /// Each tool, prompt or resource that the check has something to say about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<AttestedItem>,
}

/// What a check concluded about one tool, prompt or resource.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AttestedItem {
    /// `tool`, `prompt`, `resource`, `template`, `skill`, `app`, `instructions`, `server_info`,
    /// `capabilities`, `host`, `list`, `method`, or `server` for a fault of the whole.
    pub kind: String,
    /// Its name or URI, as the server gave it.
    pub name: String,
    /// The conclusion about it.
    pub status: Status,
    /// Present on a warning or a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// The server's answers did not let the check be told for this item.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undetermined: bool,
}

impl CheckVerdict {
    fn new(finding: &Finding) -> Self {
        let items = finding.items.iter().map(|item| AttestedItem {
            kind: item.kind.clone(),
            name: item.name.clone(),
            status: item.status,
            severity: item.severity,
            undetermined: item.undetermined,
        });
        Self {
            id: finding.id.clone(),
            phase: finding.phase,
            status: finding.status,
            severity: finding.severity,
            undetermined: finding.undetermined,
            evidence: finding.evidence.clone(),
            items: items.collect(),
        }
    }

    pub(crate) fn conclusion(&self) -> Conclusion {
        Conclusion { status: self.status, severity: self.severity }
    }

    /// The worst conclusion about each item, by its kind and name.
    pub(crate) fn item_conclusions(&self) -> BTreeMap<(&str, &str), Conclusion> {
        let mut worst = BTreeMap::new();
        for AttestedItem { kind, name, status, severity, .. } in &self.items {
            let conclusion = Conclusion { status: *status, severity: *severity };
            let kept = worst.entry((kind.as_str(), name.as_str())).or_insert(conclusion);
            *kept = conclusion.max(*kept);
        }
        worst
    }
}

/// A run's score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AttestedScore {
    /// From 0 to 100.
    pub total: f64,
    /// `A`, `B`, `C`, `D` or `F`.
    pub grade: String,
    /// How many categories hold a pass, a warning or a failure.
    pub categories_assessed: usize,
    /// How many categories the rubric has.
    pub categories_total: usize,
    /// The score of each assessed category.
    pub by_category: BTreeMap<String, f64>,
}

impl AttestedScore {
    pub(crate) fn new(score: &Score) -> Self {
        let assessed = score
            .categories
            .iter()
            .filter_map(|category| Some((category.name.clone(), f64::from(category.score?))));
        Self {
            total: score.total,
            grade: score.grade.clone(),
            categories_assessed: score.assessed,
            categories_total: score.categories.len(),
            by_category: assessed.collect(),
        }
    }
}

impl Statement {
    /// The statement of a report. It copies, and judges nothing.
    pub fn from_report(report: &Report) -> Result<Self, NotAttestable> {
        match report.target.transport {
            Transport::File => Err(NotAttestable),
            _ => Ok(Self::copied_from(report)),
        }
    }

    pub(super) fn copied_from(report: &Report) -> Self {
        let Report { target, judged_against: basis, .. } = report;
        // A report of the first release gives the same statement as it did then.
        let artifacts = report.artifacts.iter().map(|it| match basis.check_inventory.as_str() {
            "1" => Subject::new(&it.name, it.digest),
            _ => Subject::artifact(&it.name, it.digest, false),
        });
        let server = report.server.as_ref().map(|server| AttestedServer {
            name: server.name.clone(),
            version: server.version.clone(),
        });
        let predicate = Predicate {
            subject_kind: SUBJECT_KIND.to_owned(),
            target: AttestedTarget {
                transport: target.transport,
                endpoint: target.endpoint.clone(),
                server,
            },
            package: report.package.clone(),
            image: report.image.clone(),
            judged_against: JudgedAgainst {
                spec_revision: basis.spec_revision.clone(),
                rubric: basis.rubric.clone(),
                check_inventory: basis.check_inventory.clone(),
            },
            instrument: report.tool.clone(),
            ran_at: report.started_at,
            took: format!("{}.{:03}s", report.duration_ms / 1000, report.duration_ms % 1000),
            trace_id: report.trace_id.clone(),
            verdicts: report.findings.iter().map(CheckVerdict::new).collect(),
            counts: report.counts,
            score: report.score.as_ref().map(AttestedScore::new),
            tool_coverage: report.tool_coverage,
            blocked: report.blocked.as_ref().map(ToString::to_string),
            plan: Some(report.plan.clone()),
            catalog: report.catalog.clone(),
            legacy_catalog: report.legacy_catalog.clone(),
            catalog_details: report.catalog_details.clone(),
            sbom: report.sbom,
            evidence: report.evidence,
            policy: None,
        };
        let target = Subject::new(&target.endpoint, target.digest());
        Self(Document {
            statement_type: STATEMENT_TYPE.to_owned(),
            subject: std::iter::once(target)
                .chain(Subject::of_code(&predicate))
                .chain(artifacts)
                .collect(),
            predicate_type: PREDICATE_TYPE.to_owned(),
            predicate,
        })
    }

    /// Also records the policy that the run met: see [`Policy::record`](crate::policy::Policy::record).
    #[must_use]
    pub fn approved_under(mut self, policy: impl Into<Option<AppliedPolicy>>) -> Self {
        self.0.predicate.policy = policy.into();
        self
    }

    /// The policy that its signer says that the run met. Absent where it was only attested.
    pub fn applied_policy(&self) -> Option<&AppliedPolicy> {
        self.0.predicate.policy.as_ref()
    }

    /// The text to sign. The same report always gives the same bytes.
    pub fn to_json(&self) -> String {
        json::pretty(self)
    }

    /// The `predicateType`: mcpvouch's, or that of passmcp, another MCP checker.
    pub fn predicate_type(&self) -> &str {
        &self.0.predicate_type
    }

    pub(crate) fn is_ours(&self) -> bool {
        self.predicate_type() == PREDICATE_TYPE
    }

    /// The server that was checked.
    pub fn target(&self) -> &AttestedTarget {
        &self.0.predicate.target
    }

    pub(crate) fn target_id(&self) -> TargetId {
        TargetId::new(self.target().transport, &self.target().endpoint)
    }

    /// The files and images that the run is about.
    pub fn artifacts(&self) -> &[Subject] {
        self.0.subject.get(1..).unwrap_or_default()
    }

    /// Those of [`Self::artifacts`] that the signer only named, and that do not follow from its code.
    pub(crate) fn bound_artifacts(&self) -> &[Subject] {
        self.artifacts().get(Subject::of_code(&self.0.predicate).len()..).unwrap_or_default()
    }

    /// [`Self::artifacts`] without an index of which the run started only one image.
    pub(crate) fn vouched_artifacts(&self) -> impl Iterator<Item = &Subject> {
        self.artifacts().iter().filter(|it| it.is_observed()).chain(self.bound_artifacts())
    }

    /// Puts the subjects that follow from the predicate before those that it has.
    pub(super) fn restore_subjects(&mut self) {
        let AttestedTarget { transport, endpoint, .. } = self.target();
        let target = Subject::new(endpoint, descriptor_digest(&transport.to_string(), endpoint));
        let mut all =
            Vec::from_iter([target].into_iter().chain(Subject::of_code(&self.0.predicate)));
        self.0.subject.retain(|named| all.iter().all(|it| it.digest() != named.digest()));
        all.append(&mut self.0.subject);
        self.0.subject = all;
    }

    /// Whether the run itself started the artifact of this digest.
    pub(crate) fn has_observed(&self, digest: Digest) -> bool {
        self.artifacts().iter().any(|it| it.digest() == digest && it.is_observed())
    }

    /// Whether the two differ only in what was bound to the run afterwards.
    pub(crate) fn is_same_run_as(&self, other: &Self) -> bool {
        let unbound =
            |run: &Self| Predicate { sbom: None, policy: None, ..run.0.predicate.clone() };
        unbound(self) == unbound(other)
    }

    /// Whether the first artifacts are those of its code, and none is called more than it is.
    pub(super) fn names_its_code(&self) -> bool {
        Subject::of_code(&self.0.predicate).iter().enumerate().all(|(at, due)| {
            self.artifacts().get(at).is_some_and(|it| {
                (&it.name, &it.digest) == (&due.name, &due.digest)
                    && (due.is_observed() || !it.is_observed())
            })
        })
    }

    /// The image that the run started, where the server is one.
    pub fn image(&self) -> Option<&PinnedImage> {
        self.0.predicate.image.as_ref()
    }

    /// The code that the run started, where the server is a package.
    pub fn package(&self) -> Option<&AttestedPackage> {
        self.0.predicate.package.as_ref()
    }

    /// One for each check of the program that made the statement.
    pub fn verdicts(&self) -> &[CheckVerdict] {
        &self.0.predicate.verdicts
    }

    /// The verdict of one check.
    pub fn verdict(&self, id: &str) -> Option<&CheckVerdict> {
        self.verdicts().iter().find(|verdict| verdict.id == id)
    }

    /// As recorded. Where passmcp repeats an id, each repeat is counted.
    pub fn counts(&self) -> Counts {
        self.0.predicate.counts
    }

    /// Absent when the run is incomplete or nothing was assessed.
    pub fn score(&self) -> Option<&AttestedScore> {
        self.0.predicate.score.as_ref()
    }

    pub(crate) fn tool_coverage(&self) -> Option<ToolCoverage> {
        self.0.predicate.tool_coverage
    }

    /// Why the run is incomplete.
    pub fn blocked(&self) -> Option<&str> {
        self.0.predicate.blocked.as_deref()
    }

    /// When the run began.
    pub fn ran_at(&self) -> Timestamp {
        self.0.predicate.ran_at
    }

    /// How the run was made. passmcp does not say.
    pub fn plan(&self) -> Option<&Plan> {
        self.0.predicate.plan.as_ref()
    }

    /// What the server's newest era tells a model.
    pub fn catalog(&self) -> Option<&Catalog> {
        self.0.predicate.catalog.as_ref()
    }

    /// What its handshake era tells a model, where that differs.
    pub fn legacy_catalog(&self) -> Option<&Catalog> {
        self.0.predicate.legacy_catalog.as_ref()
    }

    /// Every catalog that it holds, newest era first.
    pub fn catalogs(&self) -> impl Iterator<Item = &Catalog> {
        self.catalog().into_iter().chain(self.legacy_catalog())
    }

    pub(crate) fn catalog_details(&self) -> &[CatalogDetails] {
        &self.0.predicate.catalog_details
    }

    /// The catalogs, with all else that is pinned.
    pub(crate) fn pinned(&self) -> Option<Baseline> {
        let catalogs = Baseline::new(self.catalog(), self.legacy_catalog())?;
        let varying = self.plan().map(|plan| plan.varying.clone()).unwrap_or_default();
        Some(Baseline { varying, ..catalogs.with_details(self.catalog_details()) })
    }

    /// Whether this verdict is undetermined, and of a check that can fail. It then meets no gate.
    pub fn withholds_a_pass(&self, verdict: &CheckVerdict) -> bool {
        let inventory = || inventory::find(&self.judged_against().check_inventory);
        verdict.undetermined && !inventory().is_some_and(|it| it.is_advisory(&verdict.id))
    }

    /// The digest of the bill of materials that was bound to the run.
    pub fn sbom_digest(&self) -> Option<Digest> {
        self.0.predicate.sbom.map(|file| file.digest)
    }

    /// The digest of the run's `evidence.json`.
    pub fn evidence_digest(&self) -> Option<Digest> {
        self.0.predicate.evidence.map(|file| file.digest)
    }

    pub(crate) fn judged_against(&self) -> &JudgedAgainst {
        &self.0.predicate.judged_against
    }

    pub(crate) fn instrument(&self) -> &Instrument {
        &self.0.predicate.instrument
    }
}
