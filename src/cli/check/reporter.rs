//! Showing a run as it goes, and sending its report wherever the flags say.

use std::{
    collections::HashMap,
    fs,
    io::{self, IsTerminal},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, ensure};

use crate::{
    attest::Statement,
    base::{
        files::{self, Access},
        limits,
    },
    cli::{
        Answer, block_on, console,
        flags::{
            connection::ConnectionFlags,
            judging::Decision,
            output::{Format, OutputFlags},
        },
        logging,
        running::{self, Judged},
        terminal::{self, Progress, Watch},
    },
    model::{
        CheckId, Finding, Report, Verdict,
        telemetry::{Bodies, Event},
    },
    probe::Run,
    render::{self, ndjson::Line, text},
    services::otlp::Collector,
};

pub(crate) struct Reporter {
    flags: OutputFlags,
    collector: Option<Collector>,
    streamed: HashMap<CheckId, Finding>,
    /// Whether the text report begins with the catalog.
    pub(crate) lists_catalog: bool,
}

impl Reporter {
    /// Finds what is wrong with the flags before a run is spent on them.
    pub(crate) fn new(flags: OutputFlags, connection: &ConnectionFlags) -> anyhow::Result<Self> {
        ensure!(
            flags.report_dir.is_some() || !flags.save_evidence,
            "--save-evidence writes into a folder; name one with --report-dir"
        );
        let endpoint = flags.otlp_endpoint.as_deref();
        let allow_http = connection.insecure_allow_http_auth;
        let collector =
            endpoint.map(|url| Collector::new(url, &flags.otlp_header, allow_http)).transpose()?;
        if let Some(dir) = &flags.report_dir {
            fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
        }
        Ok(Self { flags, collector, streamed: HashMap::new(), lists_catalog: false })
    }

    pub(crate) fn observe(&mut self, mut run: Run, pick_tools: bool) -> anyhow::Result<Judged> {
        let watch = Watch { stream: self.flags.output == Format::Ndjson, pick_tools };
        let progress = Arc::new(Progress::start(&run, watch));
        run.observer = progress.clone();
        let evidence = running::observe(run);
        self.streamed = progress.finish();
        evidence.map(|evidence| Judged::by(&progress.judge, evidence))
    }

    /// Makes a run that no policy judges, and reports it.
    pub(crate) fn report_on(mut self, run: Run) -> anyhow::Result<Answer> {
        let judged = self.observe(run, false)?;
        let answer = match judged.report.verdict {
            Verdict::Incomplete => Answer::None,
            verdict => Answer::yes_if(verdict != Verdict::NotReady),
        };
        self.deliver(judged, &Decision { answer, text: None, gated: None })
    }

    /// Writes every output, and passes the decision's answer on.
    pub(crate) fn deliver(&self, judged: Judged, decision: &Decision) -> anyhow::Result<Answer> {
        let Judged { mut report, evidence, evidence_bytes } = judged;
        logging::set_trace_id(&report.trace_id);
        let bodies = if self.flags.capture_bodies { Bodies::Captured } else { Bodies::Omitted };
        report.extras.events = Some(Event::all(&evidence, bodies));
        report.extras.guidance = self.flags.guidance.then(|| render::guidance::dictionary(&report));
        // One output that fails does not cost the others.
        let printed = self.print(&mut report, decision);
        let saved = self
            .flags
            .report_dir
            .as_deref()
            .map(|dir| self.save(dir, &mut report, decision, &evidence_bytes));
        if let Some(collector) = &self.collector
            && let Err(error) = block_on(collector.export(render::otlp::traces(&report)))
        {
            tracing::warn!("the spans were not exported to {}: {error:#}", collector.origin());
        }
        printed.and(saved.transpose()).map(|_| decision.answer)
    }

    fn print(&self, report: &mut Report, decision: &Decision) -> anyhow::Result<()> {
        let is_text = self.flags.output == Format::Text;
        if is_text {
            let options = text::Options { verbose: self.flags.verbose, width: terminal::width() };
            console::print_styled(&self.text(report, decision, options))?;
        } else {
            console::print(self.document(self.flags.output, report, decision)?)?;
            decision.text.iter().for_each(|text| tracing::info!("{}", unstyled(text)));
        }
        // On a terminal, the text report has just said it.
        if let Some(blocked) = &report.blocked
            && !(is_text && io::stdout().is_terminal())
        {
            tracing::error!("{}", blocked.in_full());
        }
        Ok(())
    }

    fn text(&self, report: &Report, decision: &Decision, options: text::Options) -> String {
        let catalog = self.lists_catalog.then(|| text::tools(report, options.width));
        let parts = [catalog, Some(text::report(report, options)), decision.text.clone()];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn document(
        &self,
        format: Format,
        report: &mut Report,
        decision: &Decision,
    ) -> anyhow::Result<String> {
        Ok(match format {
            Format::Text => {
                let options = text::Options { verbose: true, width: terminal::WIDEST };
                unstyled(&self.text(report, decision, options))
            }
            Format::Md => render::markdown::report(report),
            Format::Json => self.with_chosen_events(report, render::json::document),
            Format::Ndjson => self.with_chosen_events(report, |report| self.end_of_stream(report)),
            Format::Html => render::html::report(report),
            Format::Sarif => render::sarif::report(report, self.flags.sarif_location.as_deref()),
            Format::Junit => render::junit::report(report),
            Format::Attestation => Statement::from_report(report)?.to_json(),
            Format::Ocsf => render::ocsf::report(report),
        })
    }

    /// The page and the telemetry always have the requests; JSON has them only when asked.
    fn with_chosen_events(
        &self,
        report: &mut Report,
        render: impl Fn(&Report) -> String,
    ) -> String {
        let withheld = report.extras.events.take_if(|_| !self.flags.events);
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

    fn save(
        &self,
        dir: &Path,
        report: &mut Report,
        decision: &Decision,
        evidence: &[u8],
    ) -> anyhow::Result<()> {
        let write = |name: &str, contents: Option<&[u8]>, access: Access| match contents {
            Some(contents) => files::write(&dir.join(name), contents, access),
            None if dir.join(name).exists() => {
                tracing::warn!(
                    "{} was there before, and is not from this run",
                    dir.join(name).display()
                );
                Ok(())
            }
            None => Ok(()),
        };
        let share =
            |name: &str, text: Option<&str>| write(name, text.map(str::as_bytes), Access::Shared);
        for (name, format) in [
            ("report.json", Format::Json),
            ("report.txt", Format::Text),
            ("report.md", Format::Md),
            ("report.html", Format::Html),
            ("report.sarif", Format::Sarif),
            ("report.junit.xml", Format::Junit),
        ] {
            share(name, Some(&self.document(format, report, decision)?))?;
        }
        let attestation = self.document(Format::Attestation, report, decision);
        let attestation =
            attestation.inspect_err(|why| tracing::info!("no attestation.json: {why}"));
        share("attestation.json", attestation.ok().as_deref())?;
        share("telemetry.ndjson", Some(&render::ndjson::telemetry(report)))?;
        share("telemetry.har", Some(&render::har::report(report)))?;
        write("evidence.json", self.flags.save_evidence.then_some(evidence), Access::OwnerOnly)?;
        ensure!(
            decision.gated.is_none() || !is_a_policy(&dir.join("policy.json")),
            "the gate's result would replace the policy in {}; choose another --report-dir",
            dir.join("policy.json").display()
        );
        share("policy.json", decision.json().as_deref())?;
        tracing::info!("The reports are in {}", dir.display());
        Ok(())
    }
}

/// `policy.json` is also what people call a policy, and a policy has no `passed`.
fn is_a_policy(path: &Path) -> bool {
    let bytes = files::read(path, limits::SETTINGS_BYTES).unwrap_or_default();
    let document =
        serde_json::from_str::<serde_json::Value>(&files::text(&bytes).unwrap_or_default());
    document.is_ok_and(|document| document.get("passed").is_none())
}

fn unstyled(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}
