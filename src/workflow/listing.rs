//! The catalogs of many servers.

use futures_util::{StreamExt, stream};

use crate::{catalog::Catalog, model::Phase, probe::Run};

const AT_ONCE: usize = 8;

/// Each server's catalog under its name, in the order given.
pub(crate) async fn each_catalog<'n>(
    runs: impl Iterator<Item = (&'n str, anyhow::Result<Run>)>,
) -> Vec<(&'n str, anyhow::Result<Catalog>)> {
    let listings = runs.map(async |(name, run)| (name, async { list(run?).await }.await));
    stream::iter(listings).buffered(AT_ONCE).collect().await
}

/// Through a run and not a `Client`, so that the catalog has been redacted.
async fn list(mut run: Run) -> anyhow::Result<Catalog> {
    (run.plan.skip_era_check, run.only_shows_lists) = (true, true);
    let evidence = run.phases(&[Phase::Catalog]).observe().await;
    evidence.tools_gap().map_or(Ok(()), Err)?;
    Ok(evidence.listings().into_iter().next().unwrap_or_default().to_catalog())
}
