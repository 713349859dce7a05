//! A team's bundles, and which of them approves a server.

use std::{cmp::Reverse, path::PathBuf};

use serde::Serialize;

use super::{Attestation, Verification, Verified, VerifyError};
use crate::{
    attest::Statement,
    base::escape,
    model::{Target, TargetId},
    package::{Lock, runner::Equivalent},
    policy::{decision::refusals, expiry::Expiry},
};

/// What a statement holds a server to.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Pins {
    CodeAndCatalog,
    Catalog,
}

/// A believed bundle. It may still fail a gate.
pub(crate) struct Approval {
    pub(crate) file: PathBuf,
    pub(crate) verified: Verified,
    pub(crate) expiry: Option<Expiry>,
}

impl Approval {
    pub(crate) fn new(
        file: PathBuf,
        attestation: &Attestation,
        verification: &Verification,
    ) -> Result<Self, VerifyError> {
        let verified = verification.verify(attestation)?;
        let expiry = || verification.policy.expiry(&verified.believed, &verification.context);
        Ok(Self { file, expiry: verified.passed().then(expiry).flatten(), verified })
    }

    pub(crate) fn statement(&self) -> &Statement {
        &self.verified.believed
    }

    pub(crate) fn lock(&self) -> Option<&Lock> {
        self.statement().package().map(|package| &package.lock)
    }

    pub(crate) fn pins(&self) -> Pins {
        if self.lock().is_some() { Pins::CodeAndCatalog } else { Pins::Catalog }
    }

    pub(crate) fn name(&self) -> String {
        escape::line(&self.file.file_name().unwrap_or_default().to_string_lossy()).into_owned()
    }

    /// Why the guard would start nothing with it.
    pub(crate) fn refusal(&self) -> Option<String> {
        let name = self.name();
        if !self.verified.passed() {
            return Some(format!(
                "{name} is refused: {}",
                refusals(self.verified.decision.gates())
            ));
        }
        self.statement().catalog().is_none().then(|| format!("{name} attests no catalog"))
    }

    /// Why it is not the code that this command asks for.
    fn conflict(&self, wanted: &Equivalent<'_>) -> Option<String> {
        let (lock, name) = (self.lock()?, self.name());
        if !wanted.admits(&lock.spec()) {
            let asked = escape::line(wanted.range);
            return Some(format!(
                "it asks for {}{asked}, and {name} approves {}",
                wanted.spec.name,
                lock.spec()
            ));
        }
        let other = match wanted.bin {
            Some(bin) => Some(bin).filter(|bin| *bin != lock.bin),
            None => lock.bin_is_named.then_some("the package's usual entry point"),
        }?;
        Some(format!(
            "it starts {other}, and {name} approves the entry point {}",
            escape::line(&lock.bin)
        ))
    }
}

pub(crate) enum Choice<'a> {
    /// With the others that would also do.
    Approved(&'a Approval, Vec<&'a Approval>),
    /// There are bundles about this server, and none will do.
    Refused(String),
    Unapproved,
}

/// A bundle about the package is the only kind that counts where there is one, since falling back
/// to the command's would run code that the team has pinned otherwise. Among those that will do,
/// the newest run wins, and then the first in `approvals`.
pub(crate) fn choose<'a>(
    approvals: &'a [Approval],
    target: &Target,
    package: Option<&Equivalent<'_>>,
) -> Choice<'a> {
    let about = |target: &Target, is_package: bool| {
        let is_about = |it: &&Approval| {
            it.statement().target_id() == TargetId::from(target)
                && it.statement().image().is_none()
                && it.lock().is_some() == is_package
        };
        Vec::from_iter(approvals.iter().filter(is_about))
    };
    let of_package = package.map(|it| about(&Target::package(&it.spec), true));
    let mut candidates =
        of_package.filter(|it| !it.is_empty()).unwrap_or_else(|| about(target, false));
    candidates.sort_by_key(|it| Reverse(it.statement().ran_at()));
    let objection =
        |it: &Approval| package.and_then(|wanted| it.conflict(wanted)).or_else(|| it.refusal());
    let mut usable = candidates.iter().copied().filter(|it| objection(it).is_none());
    match (usable.next(), candidates.iter().find_map(|it| objection(it))) {
        (Some(chosen), _) => Choice::Approved(chosen, usable.collect()),
        (None, Some(why)) => Choice::Refused(why),
        (None, None) => Choice::Unapproved,
    }
}
