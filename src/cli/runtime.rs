//! Running async work from a command, so that a signal ends it cleanly.

use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use crate::{
    base::signals, catalog::text, client::oauth, model::Phase, probe::Run, terminal::logging,
};

/// Only the commands that need the network pay for starting a runtime.
pub(super) fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    block_on_with(&mut Builder::new_multi_thread(), work)
}

/// For a command that stays for days beside an editor, and should not grow with the machine's cores.
pub(super) fn block_on_few_threads<T>(
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    block_on_with(Builder::new_multi_thread().worker_threads(1), work)
}

fn block_on_with<T>(
    builder: &mut Builder,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    let runtime = builder.enable_all().build()?;
    let outcome = runtime.block_on(work);
    runtime.block_on(oauth::finish_renewals());
    // A name lookup that is still blocking must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// Ctrl-C and its like cancel `stop` and do not end the process, so that `work` can end its
/// children first.
pub(super) fn interruptible<T>(
    stop: &CancellationToken,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    block_on(async {
        let stop = stop.clone();
        signals::on_termination(move |_| stop.cancel())?;
        work.await
    })
}

/// Does `work` with a run that a signal interrupts.
pub(super) fn with_run<T>(
    run: Run,
    work: impl AsyncFnOnce(Run) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    logging::set_trace_id(&run.trace_id);
    if run.plan.includes(Phase::Catalog) {
        text::prepare();
    }
    interruptible(&run.interrupt.clone(), work(run))
}

/// Runs `work`, and on a signal drops it, which ends any process that it started.
pub(super) fn until_signal<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let stop = CancellationToken::new();
    interruptible(&stop, async {
        stop.run_until_cancelled(work).await.unwrap_or_else(|| Err(anyhow::anyhow!("interrupted")))
    })
}
