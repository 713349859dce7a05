use crate::model::{Blocked, Layer, auth::Stage};

/// A sign-in that cannot go on: how far it got, why, and what to do next.
#[derive(Clone, Debug)]
pub(crate) struct Halt {
    pub(crate) at: Stage,
    pub(crate) blocked: Blocked,
}

impl Halt {
    pub(crate) fn new(at: Stage, reason: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { at, blocked: Blocked::new(Layer::Authentication, reason, hint) }
    }
}

/// A guard's refusal.
impl From<Blocked> for Halt {
    fn from(blocked: Blocked) -> Self {
        Self { at: Stage::Local, blocked }
    }
}
