//! Making a run from a command: Ctrl-C, and a report that names its evidence.

use tokio_util::sync::CancellationToken;

use crate::{
    Digest,
    catalog::text,
    checks,
    model::{Evidence, Phase, Report, report::FileDigest},
    probe::Run,
};

/// A judged run.
pub(super) struct Judged {
    pub(super) report: Report,
    pub(super) evidence: Evidence,
    /// The `evidence.json` whose digest the report holds.
    pub(super) evidence_bytes: Vec<u8>,
}

impl Judged {
    pub(super) fn new(evidence: Evidence) -> Self {
        Self::by(&checks::Judge::default(), evidence)
    }

    pub(super) fn by(judge: &checks::Judge, evidence: Evidence) -> Self {
        Self::bound(judge.report(&evidence), evidence.to_bytes(), evidence)
    }

    pub(super) fn from_file(evidence: Evidence, evidence_bytes: Vec<u8>) -> Self {
        Self::bound(checks::judge(&evidence), evidence_bytes, evidence)
    }

    fn bound(mut report: Report, evidence_bytes: Vec<u8>, evidence: Evidence) -> Self {
        report.evidence = Some(FileDigest { digest: Digest::of(&evidence_bytes) });
        Self { report, evidence, evidence_bytes }
    }
}

/// Makes a run that a signal interrupts cleanly.
pub(super) fn observe(run: Run) -> anyhow::Result<Evidence> {
    super::logging::set_trace_id(&run.trace_id);
    if run.plan.includes(Phase::Catalog) {
        text::prepare();
    }
    super::block_on(async {
        cancel_on_signal(run.interrupt.clone())?;
        Ok(run.observe().await)
    })
}

/// Runs `work`, and on a signal drops it, which ends any process that it started.
pub(super) fn until_signal<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    super::block_on(async {
        let interrupt = CancellationToken::new();
        cancel_on_signal(interrupt.clone())?;
        interrupt
            .run_until_cancelled(work)
            .await
            .unwrap_or_else(|| Err(anyhow::anyhow!("interrupted")))
    })
}

/// From now on Ctrl-C, and on Unix the other polite signals, cancel `token` and do not end the
/// process, so that children can be ended first.
pub(super) fn cancel_on_signal(token: CancellationToken) -> anyhow::Result<()> {
    #[cfg(unix)]
    let listeners = {
        use tokio::signal::unix::{SignalKind, signal};
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()]
            .map(signal)
    };
    #[cfg(windows)]
    let listeners = [tokio::signal::windows::ctrl_c()];
    for listener in listeners {
        let (mut listener, token) = (listener?, token.clone());
        tokio::spawn(async move {
            listener.recv().await;
            token.cancel();
        });
    }
    Ok(())
}

/// For a command that has nothing to show of an incomplete run.
pub(super) fn require_answer(evidence: &Evidence) -> anyhow::Result<()> {
    evidence.blocked.as_ref().map_or(Ok(()), |blocked| Err(anyhow::anyhow!(blocked.in_full())))
}
