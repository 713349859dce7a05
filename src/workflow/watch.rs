//! Listing a server's catalog again and again, and comparing each listing with the approved one.

use anyhow::bail;

use super::{Answer, baseline_file::BaselineFile};
use crate::{
    catalog::Variance,
    drift::{self, Approval, Incomparable, Review, Snapshot},
    model::{Blocked, Evidence, Layer},
};

const OTHER_SERVER: &str =
    "the baseline is of another server; name that one, or approve a new baseline";

pub(crate) struct Watch {
    file: Option<BaselineFile>,
    approved: Option<Snapshot>,
    /// What the file held, until a new approval replaces it.
    replaced: Option<Snapshot>,
    options: drift::Options,
    /// The last catalog that was seen had drifted, or could not be approved. An outage does not
    /// clear it.
    is_refused: bool,
    has_answer: bool,
}

impl Watch {
    /// With no file, or one that is to be replaced, the first catalog that fails no check is approved.
    pub(crate) fn new(mut file: Option<BaselineFile>, strict: bool) -> Self {
        let approved = file.as_mut().and_then(|file| file.approved.take());
        let file = file.filter(|file| file.approval == Approval::Requested);
        let (approved, replaced) = if file.is_none() { (approved, None) } else { (None, approved) };
        let options = drift::Options { strict, ..Default::default() };
        Self { file, approved, replaced, options, is_refused: false, has_answer: false }
    }

    /// Whether `varying` asks for more than a standing baseline allows, and so has no effect.
    pub(crate) fn ignores(&self, varying: &Variance) -> bool {
        self.standing().is_some_and(|approved| varying.beyond(approved).next().is_some())
    }

    /// What a pulse is made with: `varying` only while there is still a catalog to approve.
    pub(crate) fn varying_for_pulse(&self, varying: &Variance) -> Variance {
        Variance::new(self.standing().unwrap_or(varying).allowances().cloned())
    }

    fn standing(&self) -> Option<&Variance> {
        Some(&self.approved.as_ref()?.catalogs.as_ref()?.varying)
    }

    /// Compares one listing. The inner error is an outage, after which watching continues.
    pub(crate) fn observe(
        &mut self,
        evidence: &Evidence,
    ) -> anyhow::Result<Result<Review, Blocked>> {
        // One list that is unread must not hide drift in another.
        let served = match (&self.approved, &evidence.blocked) {
            (Some(_), None) => Ok(Snapshot::from_partial_listings(evidence)),
            _ => Snapshot::from_listings(evidence),
        };
        self.has_answer = served.is_ok();
        let served = match served {
            Ok(served) => served,
            Err(outage) => return Ok(Err(outage)),
        };
        let mut review = match &self.file {
            Some(file) => file.review(&served, None, self.options)?,
            None => match drift::review(
                self.approved.as_ref(),
                &served,
                Approval::FirstUse,
                None,
                self.options,
            ) {
                Ok(review) => review,
                Err(Incomparable::Unread(what)) => {
                    self.has_answer = false;
                    return Ok(Err(Blocked::new(Layer::Readiness, what, "Read the server's log.")));
                }
                Err(_) => bail!(OTHER_SERVER),
            },
        };
        match &mut review {
            Review::Approved(changes) => {
                *changes = self.replaced.take().map(|it| drift::accepted(Some(&it), &served));
                (self.file, self.approved, self.is_refused) = (None, Some(served), false)
            }
            Review::Compared(drift) => self.is_refused = drift.drifted(),
            Review::Withheld(_) => self.is_refused = true,
        }
        Ok(Ok(review))
    }

    pub(crate) fn answer(&self) -> Answer {
        if self.is_refused || self.has_answer {
            Answer::yes_if(!self.is_refused)
        } else {
            Answer::Unknown
        }
    }
}
