//! Listing a server's catalog again and again, and comparing each listing with the approved one.

use anyhow::Context;

use super::{Answer, baseline_file::BaselineFile};
use crate::{
    drift::{self, Approval, Review, Snapshot},
    model::{Blocked, Evidence},
};

const OTHER_SERVER: &str =
    "the baseline is of another server; name that one, or approve a new baseline";

pub(crate) struct Watch {
    file: Option<BaselineFile>,
    approved: Option<Snapshot>,
    options: drift::Options,
    /// Of the last catalog that was seen. An outage does not clear it.
    has_drifted: bool,
    has_answer: bool,
}

impl Watch {
    /// With no file, or one that is to be replaced, the first catalog that is seen is approved.
    pub(crate) fn new(mut file: Option<BaselineFile>, strict: bool) -> Self {
        let approved = file.as_mut().and_then(|file| file.approved.take());
        let file = file.filter(|file| file.approval == Approval::Requested);
        let approved = approved.filter(|_| file.is_none());
        let options = drift::Options { strict, ..Default::default() };
        Self { file, approved, options, has_drifted: false, has_answer: false }
    }

    /// Compares one listing. The inner error is an outage, after which watching continues.
    pub(crate) fn observe(
        &mut self,
        evidence: &Evidence,
    ) -> anyhow::Result<Result<Review, Blocked>> {
        let served = Snapshot::from_listings(evidence);
        self.has_answer = served.is_ok();
        let served = match served {
            Ok(served) => served,
            Err(outage) => return Ok(Err(outage)),
        };
        let review = match self.file.take() {
            Some(file) => file.review(&served, self.options)?,
            None => {
                drift::review(self.approved.as_ref(), &served, Approval::FirstUse, self.options)
                    .ok()
                    .context(OTHER_SERVER)?
            }
        };
        match &review {
            Review::Approved(_) => self.approved = Some(served),
            Review::Compared(drift) => self.has_drifted = drift.drifted(),
        }
        Ok(Ok(review))
    }

    pub(crate) fn answer(&self) -> Answer {
        if self.has_drifted || self.has_answer {
            Answer::yes_if(!self.has_drifted)
        } else {
            Answer::Unknown
        }
    }
}
