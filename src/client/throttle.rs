//! Keeping to `--rps`, and to a server's `Retry-After`.

use std::{sync::Mutex, time::Duration};

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use tokio::time::{Instant, sleep_until};

use crate::{base::sync::lock, model::Exchange};

const UNSTATED_WAIT: Duration = Duration::from_secs(1);

/// Spaces requests out. Runs that share a host may share one.
pub(crate) struct Throttle(Mutex<Slots>);

struct Slots {
    next: Instant,
    paused_until: Instant,
}

impl Default for Throttle {
    fn default() -> Self {
        let now = Instant::now();
        Self(Mutex::new(Slots { next: now, paused_until: now }))
    }
}

impl Throttle {
    /// Waits for a turn at `rps` requests a second, where 0 is unlimited, and returns how long it took.
    pub(crate) async fn turn(&self, rps: f64) -> Duration {
        let asked = Instant::now();
        let gap = Duration::try_from_secs_f64(rps.recip()).unwrap_or_default().min(LONGEST_WAIT);
        loop {
            let slot = {
                let mut slots = lock(&self.0);
                let mut slot = Instant::now().max(slots.paused_until);
                if !gap.is_zero() {
                    slot = slot.max(slots.next);
                    slots.next = slot + gap;
                }
                slot
            };
            if slot > Instant::now() {
                sleep_until(slot).await;
            }
            // A pause may have begun while we slept.
            if lock(&self.0).paused_until <= slot {
                return asked.elapsed();
            }
        }
    }

    pub(crate) fn pause(&self, wait: Duration) {
        let mut slots = lock(&self.0);
        slots.paused_until = slots.paused_until.max(Instant::now() + wait.min(LONGEST_WAIT));
    }
}

/// Keeps the clock's arithmetic in range.
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

/// Reads a `Retry-After` header: seconds, or a date.
pub(crate) fn retry_after(value: &str, now: Timestamp) -> Option<Duration> {
    match value.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let until = DateTimeParser::new().parse_timestamp(value).ok()?;
            Some(Duration::try_from(until.duration_since(now)).unwrap_or_default())
        }
    }
}

/// How long a 429 or a 503 asks us to wait.
pub(super) fn asked_wait(refused: &Exchange) -> Duration {
    let stated = refused.response_header("retry-after");
    stated.and_then(|value| retry_after(value, jiff::Timestamp::now())).unwrap_or(UNSTATED_WAIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now: Timestamp = "2026-08-01T00:00:00Z".parse().unwrap();
        assert_eq!(retry_after(" 3", now), Some(Duration::from_secs(3)));
        assert_eq!(retry_after("Sat, 01 Aug 2026 00:00:09 GMT", now), Some(Duration::from_secs(9)));
        assert_eq!(retry_after("Fri, 31 Jul 2026 00:00:00 GMT", now), Some(Duration::ZERO));
        assert_eq!(retry_after("-1", now), None);
        assert_eq!(retry_after("soon", now), None);
    }

    #[tokio::test]
    async fn turns_are_never_closer_than_the_rate_or_sooner_than_a_pause() {
        let (throttle, start) = (Throttle::default(), Instant::now());
        for _ in 0..3 {
            throttle.turn(100.0).await;
        }
        assert!(start.elapsed() >= Duration::from_millis(20));
        let paused = Instant::now();
        throttle.pause(Duration::from_millis(15));
        throttle.turn(0.0).await;
        assert!(paused.elapsed() >= Duration::from_millis(15));
    }
}
