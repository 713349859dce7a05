//! Showing a run as it goes, and sending its report wherever the flags say.

use std::{
    io::{self, IsTerminal},
    sync::Arc,
};

use anyhow::ensure;

use super::{
    Answer, console,
    flags::{ConnectionFlags, OutputFlags},
    hints, runtime,
};
use crate::{
    probe::Run,
    render::{self, text},
    services::otlp::Collector,
    terminal::{self, Progress, ProgressOptions, logging},
    workflow::{
        check::CheckedRun,
        outputs::{self, Format, Outputs},
    },
};

pub(super) struct Reporter {
    flags: OutputFlags,
    collector: Option<Collector>,
    pub(super) outputs: Outputs,
}

impl Reporter {
    /// Validates the output flags before the server is contacted.
    pub(super) fn new(flags: OutputFlags, connection: &ConnectionFlags) -> anyhow::Result<Self> {
        ensure!(
            flags.report_dir.is_some() || !flags.save_evidence,
            "--save-evidence writes into a folder; name one with --report-dir"
        );
        let collector = (flags.otlp_endpoint.as_deref()).map(|url| {
            Collector::new(url, &flags.otlp_header, connection.insecure_allow_http_auth)
        });
        let collector = collector.transpose()?;
        flags.report_dir.as_deref().map(outputs::create_folder).transpose()?;
        Ok(Self { outputs: flags.outputs(), flags, collector })
    }

    pub(super) fn observe(&mut self, mut run: Run, pick_tools: bool) -> anyhow::Result<CheckedRun> {
        let stream = self.flags.output == Some(Format::Ndjson);
        let progress = Arc::new(Progress::start(&run, ProgressOptions { stream, pick_tools }));
        run.observer = progress.clone();
        let evidence = runtime::with_run(run, async |run| Ok(run.observe().await));
        self.outputs.streamed = progress.finish();
        evidence.map(|evidence| CheckedRun::new(&progress.judge, evidence))
    }

    pub(super) fn format(&self) -> Format {
        self.flags.output.unwrap_or_default()
    }

    /// Writes every output, and returns the run's answer.
    pub(super) fn deliver(&self, run: &mut CheckedRun) -> anyhow::Result<Answer> {
        logging::set_trace_id(&run.report.trace_id);
        run.decision.iter_mut().for_each(hints::add_to_gates);
        if let Some(Err(error)) = &run.review {
            tracing::error!("{}", hints::describe(error));
        }
        self.outputs.add_extras(run);
        // One output that fails does not cost the others.
        let printed = self.print(run);
        let saved = self.flags.report_dir.as_deref().map(|dir| self.outputs.save(dir, run));
        if let Some(collector) = &self.collector
            && let Err(error) =
                runtime::block_on(collector.export(render::otlp::traces(&run.report)))
        {
            tracing::warn!("the spans were not exported to {}: {error:#}", collector.origin());
        }
        printed.and(saved.transpose()).map(|_| run.answer())
    }

    /// Corrects the folder of a run whose answer changed after it was delivered.
    pub(super) fn amend(&self, run: &mut CheckedRun, answer: Answer, why: String) {
        let outcome = run.report.extras.outcome.as_mut().filter(|it| it.answer != answer);
        let Some((outcome, dir)) = outcome.zip(self.flags.report_dir.as_deref()) else { return };
        (outcome.answer, outcome.note) = (answer, Some(why));
        if let Err(error) = self.outputs.save(dir, run) {
            tracing::warn!("the reports still say that it passed: {error:#}");
        }
    }

    fn print(&self, run: &mut CheckedRun) -> anyhow::Result<()> {
        let format = self.format();
        if format == Format::Text {
            let options = text::Options { verbose: self.flags.verbose, width: terminal::width() };
            console::print_styled(&self.outputs.styled_text(run, options))?;
        } else {
            console::print(self.outputs.document(format, run)?)?;
            let gates = outputs::unstyled(&outputs::gates_text(run));
            if !gates.is_empty() {
                tracing::info!("{gates}");
            }
        }
        // On a terminal, the text report has just said it.
        if let Some(blocked) = &run.report.blocked
            && !(format == Format::Text && io::stdout().is_terminal())
        {
            tracing::error!("{}", blocked.in_full());
        }
        Ok(())
    }
}
