//! `check --catalog FILE`.

use std::path::Path;

use crate::model::Evidence;

/// Evidence that holds only a saved listing.
pub(crate) fn evidence(_path: &Path) -> anyhow::Result<Evidence> {
    anyhow::bail!("UNWRITTEN")
}
