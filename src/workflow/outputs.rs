//! A checked run in each format, and the folder that holds them all.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

use super::check::CheckedRun;
use crate::{
    attest::Statement,
    base::{
        digest::Digest,
        files::{self, Access},
        limits, log_commands,
    },
    model::{CheckId, Finding, Report, telemetry::Event},
    render::{self, events::Bodies, html::Surroundings, ndjson::Line, text},
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Format {
    #[default]
    Text,
    Md,
    Json,
    Ndjson,
    Html,
    Sarif,
    Junit,
    Attestation,
    Ocsf,
}

/// What the formats hold beyond the report itself.
#[derive(Default)]
pub(crate) struct Outputs {
    /// Whether JSON has the requests. The page and the telemetry always do.
    pub(crate) events: bool,
    pub(crate) guidance: bool,
    pub(crate) capture_bodies: bool,
    pub(crate) save_evidence: bool,
    pub(crate) sarif_location: Option<String>,
    /// Whether the text report begins with the catalog.
    pub(crate) lists_catalog: bool,
    /// The findings that went out as NDJSON during the run.
    pub(crate) streamed: HashMap<CheckId, Finding>,
}

/// Drift from the baseline and the policy's gates, styled for a person. Empty without either.
pub(crate) fn gates_text(run: &CheckedRun) -> String {
    let outline = run.review.iter().flatten().find_map(render::review::Outline::of_baseline);
    let drift = outline.map(|outline| outline.text(text::WIDEST));
    Vec::from_iter(drift.into_iter().chain(run.decision.iter().map(render::decision::text)))
        .join("\n")
}

impl Outputs {
    pub(crate) fn add_extras(&self, run: &mut CheckedRun) {
        // A fleet has recorded an outcome of its own.
        if run.report.extras.outcome.is_none() && (run.decision.is_some() || run.review.is_some()) {
            run.report.extras.outcome = Some(run.outcome());
        }
        let CheckedRun { report, evidence, .. } = run;
        let bodies = if self.capture_bodies { Bodies::Captured } else { Bodies::Omitted };
        report.extras.events = Some(Event::all(evidence, bodies));
        report.extras.guidance = self.guidance.then(|| render::guidance::dictionary(report));
    }

    pub(crate) fn styled_text(&self, run: &CheckedRun, options: text::Options) -> String {
        let catalog = self.lists_catalog.then(|| text::tools(&run.report, options.width));
        let parts =
            [catalog.unwrap_or_default(), text::report(&run.report, options), gates_text(run)];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn document(&self, format: Format, run: &mut CheckedRun) -> anyhow::Result<String> {
        let report = &mut run.report;
        Ok(match format {
            Format::Text => unstyled(
                &self.styled_text(run, text::Options { verbose: true, width: text::WIDEST }),
            ),
            Format::Md => render::markdown::report(report),
            Format::Json => self.with_chosen_events(report, render::json::document),
            Format::Ndjson => self.with_chosen_events(report, |report| self.end_of_stream(report)),
            Format::Html => self.page(run, None),
            Format::Sarif => render::sarif::report(report, self.sarif_location.as_deref()),
            Format::Junit => render::junit::report(report),
            Format::Attestation => Statement::from_report(report)?.to_json(),
            Format::Ocsf => render::ocsf::report(report),
        })
    }

    fn page(&self, run: &CheckedRun, saved_with: Option<Digest>) -> String {
        let cited =
            (!self.capture_bodies).then(|| render::cited::events(&run.report, &run.evidence));
        let around = Surroundings { events: cited.as_deref(), saved_with, ..Default::default() };
        render::html::report_in(&run.report, &around)
    }

    fn with_chosen_events(
        &self,
        report: &mut Report,
        render: impl Fn(&Report) -> String,
    ) -> String {
        let withheld = report.extras.events.take_if(|_| !self.events);
        let document = render(report);
        report.extras.events = report.extras.events.take().or(withheld);
        document
    }

    /// The findings that were not streamed or have changed since, and then the report.
    fn end_of_stream(&self, report: &Report) -> String {
        let news = report.findings.iter().filter(|f| self.streamed.get(&f.id) != Some(f));
        let lines = news.map(Line::Finding).chain([Line::Report { report }]);
        lines.map(|line| line.render(&report.trace_id)).collect()
    }

    pub(crate) fn save(&self, dir: &Path, run: &mut CheckedRun) -> anyhow::Result<()> {
        let write = |name: &str, contents: Option<&[u8]>, access: Access| {
            let path = dir.join(name);
            if contents.is_none() && path.exists() {
                tracing::warn!("{} was there before, and is not from this run", path.display());
            }
            contents.map_or(Ok(()), |contents| files::write(&path, contents, access))
        };
        // A job may well print a report into its log.
        let share = |name: &str, text: Option<&str>| {
            let text = text.map(log_commands::defuse);
            write(name, text.as_deref().map(str::as_bytes), Access::Shared)
        };
        let json = self.document(Format::Json, run)?;
        share("report.json", Some(&json))?;
        let digest = Digest::of(log_commands::defuse(&json).as_bytes());
        share("report.html", Some(&self.page(run, Some(digest))))?;
        for (name, format) in [
            ("report.txt", Format::Text),
            ("report.md", Format::Md),
            ("report.sarif", Format::Sarif),
            ("report.junit.xml", Format::Junit),
        ] {
            share(name, Some(&self.document(format, run)?))?;
        }
        let attestation = self.document(Format::Attestation, run);
        let attestation =
            attestation.inspect_err(|why| tracing::info!("no attestation.json: {why}"));
        share("attestation.json", attestation.ok().as_deref())?;
        share("telemetry.ndjson", Some(&render::ndjson::telemetry(&run.report)))?;
        share("telemetry.har", Some(&render::har::report(&run.report)))?;
        let evidence = self.save_evidence.then_some(run.evidence_file.as_slice());
        write("evidence.json", evidence, Access::OwnerOnly)?;
        ensure!(
            run.decision.is_none() || !is_a_policy(&dir.join("policy.json")),
            "the gate's result would replace the policy in {}; choose another folder",
            dir.join("policy.json").display()
        );
        share("policy.json", run.decision.as_ref().map(render::json::document).as_deref())?;
        tracing::info!("The reports are in {}", dir.display());
        Ok(())
    }
}

/// Where one server of a fleet leaves its reports.
pub(crate) struct ReportFolder {
    pub(crate) path: PathBuf,
    /// Whether other servers name it too, so that each needs a folder within it.
    pub(crate) is_shared: bool,
    pub(crate) outputs: Outputs,
}

impl ReportFolder {
    pub(crate) fn save(&self, subfolder: &str, run: &mut CheckedRun) -> anyhow::Result<()> {
        let folder = if self.is_shared { &self.path.join(subfolder) } else { &self.path };
        create_folder(folder)?;
        self.outputs.add_extras(run);
        self.outputs.save(folder, run)
    }
}

pub(crate) fn create_folder(folder: &Path) -> anyhow::Result<()> {
    ensure!(!folder.starts_with("-"), "a folder cannot go to standard output; give it a name");
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
}

/// Whether this `policy.json` is a user's policy, and not our saved decision, which has `passed`.
fn is_a_policy(path: &Path) -> bool {
    let bytes = files::read(path, limits::SETTINGS_BYTES).unwrap_or_default();
    let document =
        serde_json::from_str::<serde_json::Value>(&files::text(&bytes).unwrap_or_default());
    document.is_ok_and(|document| document.get("passed").is_none())
}

pub(crate) fn unstyled(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}
