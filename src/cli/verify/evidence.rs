//! `--evidence`: deriving a statement's verdicts again from the record of its run.

use std::path::Path;

use anyhow::{Context, bail, ensure};

use crate::{
    attest::{Believed, Statement},
    base::{digest::Digest, escape, files, limits},
    checks::judge,
    model::{Evidence, evidence::CHECK_INVENTORY},
};

pub(super) fn audit(attested: &Statement, path: &Path) -> anyhow::Result<()> {
    let bytes = files::read(path, limits::EVIDENCE_BYTES)?;
    follows_from(attested, &bytes)
        .with_context(|| format!("{} does not bear the statement out", path.display()))
}

fn follows_from(attested: &Statement, bytes: &[u8]) -> anyhow::Result<()> {
    let wanted = attested.evidence_digest().context(
        "the statement names no evidence; `check --report-dir DIR --save-evidence` binds it",
    )?;
    let found = Digest::of(bytes);
    ensure!(found == wanted, "it is sha256:{found}, and the attested file is sha256:{wanted}");
    same_inventory(&attested.judged_against().check_inventory, attested)?;
    let evidence = Evidence::parse(bytes)?;
    same_inventory(&evidence.check_inventory, attested)?;

    let judged = Believed::from_report(&judge(&evidence))?;
    for verdict in judged.verdicts() {
        let (id, claimed) = (&verdict.id, attested.verdict(verdict.id.as_str()));
        match claimed {
            Some(claimed) if claimed == verdict => {}
            Some(claimed) if claimed.status != verdict.status => {
                bail!(
                    "it gives {} for {id}, and the statement says {}",
                    verdict.status,
                    claimed.status
                )
            }
            _ => bail!("it gives another severity, items or citations for {id}"),
        }
    }
    let catalogs = |run: &Statement| run.catalogs().map(|one| one.digest()).collect::<Vec<_>>();
    for (what, is_same) in [
        ("target", judged.target() == attested.target()),
        ("time", judged.ran_at() == attested.ran_at()),
        ("plan", judged.plan() == attested.plan()),
        ("ending", judged.blocked() == attested.blocked()),
        ("catalog", catalogs(&judged) == catalogs(attested)),
        ("revision or rubric", judged.judged_against() == attested.judged_against()),
    ] {
        ensure!(is_same, "it shows another {what} than the statement does");
    }
    Ok(())
}

fn same_inventory(inventory: &str, attested: &Statement) -> anyhow::Result<()> {
    ensure!(
        inventory == CHECK_INVENTORY,
        "it is from check inventory {}, and this version judges by {CHECK_INVENTORY}; verify with the version that made it ({}), or judge it afresh with `check --from-evidence`",
        escape::quote(inventory),
        escape::quote(&attested.instrument().version)
    );
    Ok(())
}
