//! Renewing a stored sign-in. An issuer that rotates refresh tokens spends the old one at once, so
//! the new one must reach the store.

use tokio::sync::{RwLock, oneshot};

use super::{
    Fetcher, SignInError,
    store::Locked,
    token::{Grant, Token},
};
use crate::model::auth::SignInStage;

/// Each renewal holds this for reading until its token is saved.
static UNDER_WAY: RwLock<()> = RwLock::const_new(());

const LOG_IN_AGAIN: &str = "Run `mcpvouch login` again.";

/// It goes on in a task of its own if the caller is interrupted or passes its deadline.
pub(super) async fn renew(
    store: Locked,
    grant: Grant,
    fetcher: &Fetcher,
) -> Result<Token, SignInError> {
    let (under_way, fetcher) = (UNDER_WAY.read().await, fetcher.clone());
    let (sender, outcome) = oneshot::channel();
    tokio::spawn(async move {
        if let Err(Err(unheard)) = sender.send(renew_and_save(store, grant, &fetcher).await) {
            tracing::warn!("{}", fetcher.recorder.redactor.text(&unheard.blocked.in_full()));
        }
        drop(under_way);
    });
    let cut_short = |_| SignInError::local("the renewal was cut short", "Run it again.");
    outcome.await.map_err(cut_short)?
}

/// Waits for the renewals that an interrupted run has left, before the process ends.
#[cfg(feature = "cli")]
pub(crate) async fn finish_renewals() {
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(10);
    if UNDER_WAY.try_write().is_ok() {
        return;
    }
    tracing::info!("Waiting for the renewed sign-in, to save it.");
    if tokio::time::timeout(PATIENCE, UNDER_WAY.write()).await.is_err() {
        tracing::warn!(
            "the issuer did not answer the renewal; if the next run is refused, run `mcpvouch login` again"
        );
    }
}

async fn renew_and_save(
    mut store: Locked,
    mut grant: Grant,
    fetcher: &Fetcher,
) -> Result<Token, SignInError> {
    let reservation = store.reserve(&grant.issuing)?;
    let token = match grant.issuing.refresh(fetcher, &grant.token).await {
        Ok(token) => token,
        Err(error) if error.is_refusal && reservation.was_left_behind => {
            let reason = "the stored sign-in is spent: an earlier run renewed it, and ended before it could save the new token";
            return Err(SignInError::local(reason, LOG_IN_AGAIN));
        }
        // With no answer the issuer may still have rotated the token, so the reservation stays.
        Err(error) if !error.is_refusal && error.at != SignInStage::Local => return Err(error),
        Err(error) => {
            reservation.cancel();
            return Err(error);
        }
    };
    let is_rotated = token.rotates(&grant.token);
    grant.token = token.clone();
    reservation.free_room();
    match store.put(fetcher.endpoint(), grant) {
        Ok(()) => Ok(token),
        Err(error) if is_rotated => {
            let why = error.blocked.reason;
            let reason = format!("the sign-in is lost: its refresh token was replaced, and {why}");
            let lost = SignInError::local(reason, "Mend that, then run `mcpvouch login` again.");
            fetcher.recorder.kill_switch.trip(lost.blocked.clone());
            Err(lost)
        }
        Err(error) => {
            reservation.cancel();
            Err(error)
        }
    }
}
