use crate::model::{Blocked, Layer, auth::SignInStage};

/// A sign-in that cannot go on: how far it got, why, and what to do next.
#[derive(Clone, Debug)]
pub(crate) struct SignInError {
    pub(crate) at: SignInStage,
    pub(crate) blocked: Blocked,
    /// The issuers that the server was seen to accept for this endpoint, where it said.
    pub(super) accepted_issuers: Option<Vec<String>>,
    /// The token endpoint answered with a 4xx, and so issued nothing.
    pub(super) is_refusal: bool,
}

impl SignInError {
    pub(crate) fn new(at: SignInStage, reason: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::from_blocked(at, Blocked::new(Layer::Authentication, reason, hint))
    }

    /// The cause is on our side, not the server's.
    pub(crate) fn local(reason: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(SignInStage::Local, reason, hint)
    }

    pub(crate) fn from_blocked(at: SignInStage, blocked: Blocked) -> Self {
        Self { at, blocked, accepted_issuers: None, is_refusal: false }
    }

    pub(super) fn accepting(self, issuers: &[&str]) -> Self {
        Self { accepted_issuers: Some(issuers.iter().map(ToString::to_string).collect()), ..self }
    }

    /// Whether a token of this issuer must not go to the server.
    pub(super) fn rejects_issuer(&self, issuer: &str) -> bool {
        self.accepted_issuers.as_ref().is_some_and(|all| !all.iter().any(|one| one == issuer))
    }
}

/// A guard's refusal.
impl From<Blocked> for SignInError {
    fn from(blocked: Blocked) -> Self {
        Self::from_blocked(SignInStage::Local, blocked)
    }
}
