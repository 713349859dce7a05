//! One server's approvals in the state folder. The [`Ledger`] decides which of them is trusted.

use anyhow::Context;

use super::{Fleet, state::StateFolder};
use crate::drift::{
    Snapshot,
    ledger::{Assurance, Basis, Entry, Ledger, NotReviewed, Standing},
};

const APPROVED: &str = "approved.json";
pub(super) const HISTORY: &str = "approvals";
/// The first run that passed, and was not approved only because it left phases out. Later runs are
/// held to it until one is approved, so that a fleet of partial runs still sees drift.
const PROVISIONAL: &str = "provisional.json";
/// Marks the last run as one that `--approve-reviewed` made, and did not approve.
pub(super) const UNSEEN: &str = "unseen";

pub(super) struct Approvals<'f> {
    state: &'f StateFolder,
    ledger: Ledger<'f>,
    pub(super) standing: Standing,
}

fn statement_file(number: u32) -> String {
    format!("{HISTORY}/{number:04}.json")
}

fn signature_file(number: u32) -> String {
    format!("{HISTORY}/{number:04}.sigstore.json")
}

fn parse(file: &str, bytes: Option<&[u8]>) -> anyhow::Result<Option<Snapshot>> {
    let snapshot = bytes.map(Snapshot::parse).transpose();
    snapshot.with_context(|| format!("its {file} cannot be read; restore it, or approve a new run"))
}

impl<'f> Approvals<'f> {
    pub(super) fn open(
        state: &'f StateFolder,
        profile: &'f str,
        fleet: &'f Fleet,
    ) -> anyhow::Result<Self> {
        let names = state.file_names(profile, HISTORY)?;
        let numbers = names.iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok());
        let entry = |number| {
            anyhow::Ok(Entry { number, signature: state.read(profile, &signature_file(number))? })
        };
        let numbers = std::collections::BTreeSet::<u32>::from_iter(numbers);
        let ledger = Ledger {
            profile,
            key: fleet.signer.as_deref(),
            requires_signature: fleet.requires_signature,
            entries: numbers.into_iter().map(entry).collect::<Result<_, _>>()?,
        };
        let load = |entry: &Entry| state.read(profile, &statement_file(entry.number)).ok()?;
        let standing = ledger.standing(state.read(profile, APPROVED)?, load);
        if standing.assurance == Assurance::Stale {
            state.keep_bytes(profile, APPROVED, standing.statement.as_deref())?;
        }
        Ok(Self { state, ledger, standing })
    }

    pub(super) fn approved(&self) -> anyhow::Result<Option<Snapshot>> {
        parse(APPROVED, self.standing.statement.as_deref())
    }

    pub(super) fn provisional(&self) -> anyhow::Result<Option<Snapshot>> {
        parse(PROVISIONAL, self.read(PROVISIONAL)?.as_deref())
    }

    /// What a new approval is shown beside. One that is damaged is what a new approval is for.
    pub(super) fn replaced(&self) -> Option<Snapshot> {
        let earlier = || self.approved().ok()?.or_else(|| self.provisional().ok()?);
        self.standing.is_vouched_for().then(earlier)?
    }

    /// The last run and its statement's bytes, read once so that what is judged is what is kept.
    pub(super) fn reviewed_run(
        &self,
        id: Option<&str>,
    ) -> anyhow::Result<Result<(Snapshot, Vec<u8>), NotReviewed>> {
        let statement = self.read("attestation.json")?;
        let bundle = self.read("attestation.sigstore.json")?;
        let is_unseen = self.read(UNSEEN)?.is_some();
        let run = self.ledger.reviewed_run(statement.as_deref(), bundle.as_deref(), id, is_unseen);
        Ok(run.map(|run| (run, statement.unwrap_or_default())))
    }

    pub(super) fn keep_provisional(&self, statement: &[u8]) -> anyhow::Result<()> {
        self.keep(PROVISIONAL, Some(statement))
    }

    /// An entry exists once its statement does, so a run that is killed leaves none half made.
    pub(super) fn approve(&self, statement: &[u8], basis: Basis) -> anyhow::Result<()> {
        let newest = self.ledger.entries.last().map(|entry| entry.number);
        let kept = newest.and_then(|number| self.read(&statement_file(number)).ok()?);
        // Such as the approval of a release that kept no history.
        let unkept = self.standing.statement.as_ref().filter(|it| Some(*it) != kept.as_ref());
        let unkept = unkept.filter(|_| self.ledger.entries.iter().all(|it| it.signature.is_none()));
        let number = newest.unwrap_or(0).checked_add(1 + u32::from(unkept.is_some()));
        let number = number.context("its approvals are numbered too high; remove the last")?;
        let signature = self.ledger.sign(number, statement, basis, jiff::Timestamp::now())?;
        if let Some(earlier) = unkept {
            self.keep_entry(number - 1, earlier, None)?;
        }
        self.keep_entry(number, statement, signature.as_deref())?;
        self.keep(APPROVED, Some(statement))?;
        self.keep(PROVISIONAL, None)
    }

    fn keep_entry(
        &self,
        number: u32,
        statement: &[u8],
        bundle: Option<&str>,
    ) -> anyhow::Result<()> {
        self.keep(&signature_file(number), bundle.map(str::as_bytes))?;
        self.keep(&statement_file(number), Some(statement))
    }

    fn read(&self, file: &str) -> anyhow::Result<Option<Vec<u8>>> {
        self.state.read(self.ledger.profile, file)
    }

    fn keep(&self, file: &str, contents: Option<&[u8]>) -> anyhow::Result<()> {
        self.state.keep_bytes(self.ledger.profile, file, contents)
    }
}
