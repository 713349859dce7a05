//! Trying again after a failure that may pass.

use std::time::Duration;

use reqwest::{Response, StatusCode, header::RETRY_AFTER};

const ATTEMPTS: u32 = 4;
pub(super) const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Why an attempt failed.
pub(super) enum Failed {
    /// With the service's `Retry-After`.
    ForNow(anyhow::Error, Option<Duration>),
    ForGood(anyhow::Error),
}

impl Failed {
    pub(super) fn new(error: impl Into<anyhow::Error>, may_pass: bool) -> Self {
        if may_pass { Self::ForNow(error.into(), None) } else { Self::ForGood(error.into()) }
    }
}

impl From<anyhow::Error> for Failed {
    fn from(error: anyhow::Error) -> Self {
        Self::ForGood(error)
    }
}

impl From<reqwest::Error> for Failed {
    fn from(error: reqwest::Error) -> Self {
        let may_pass = error.status().map_or(!error.is_redirect(), may_pass);
        // A URL may hold a secret.
        Self::new(error.without_url(), may_pass)
    }
}

pub(super) fn may_pass(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()
}

pub(super) fn asked_pause(response: &Response) -> Option<Duration> {
    let stated = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    crate::client::throttle::retry_after(stated, jiff::Timestamp::now())
}

/// Each pause is twice the last, unless the service names one.
pub(super) async fn retrying<T, Attempt: Future<Output = Result<T, Failed>>>(
    attempt: impl Fn() -> Attempt,
) -> anyhow::Result<T> {
    let mut made = 0;
    loop {
        made += 1;
        match attempt().await {
            Ok(done) => return Ok(done),
            Err(Failed::ForGood(error)) => return Err(error),
            Err(Failed::ForNow(error, _)) if made == ATTEMPTS => {
                return Err(error.context(format!("gave up after {ATTEMPTS} attempts")));
            }
            Err(Failed::ForNow(error, asked)) => {
                tracing::warn!("{error:#}; trying again");
                let pause = asked.unwrap_or(FIRST_PAUSE * 2_u32.pow(made - 1));
                tokio::time::sleep(pause.min(LONGEST_PAUSE)).await;
            }
        }
    }
}
