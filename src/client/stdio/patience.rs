//! Waiting for processes to end, without charging them for a busy machine.

use std::{pin::pin, time::Duration};

use tokio::time::timeout;

const TICK: Duration = Duration::from_millis(50);
/// How many times its allowance a wait may last in all.
const STRETCH: u32 = 6;

/// What some processes are doing.
#[derive(Clone, Copy, Default)]
pub(super) struct Activity {
    /// One of them has work to do, whether or not the machine lets it.
    pub(super) is_working: bool,
    /// All that they have used so far.
    pub(super) cpu_time: Duration,
}

#[derive(Debug, PartialEq)]
pub(super) enum Waited<T> {
    Done(T),
    /// They had all of their time.
    Overdue,
    /// The machine never gave them their time.
    Starved,
}

/// Waits for `end` until the processes have spent `allowance` idle or on a processor.
pub(super) async fn wait<T>(
    allowance: Duration,
    end: impl Future<Output = T>,
    mut activity: impl FnMut() -> Activity,
) -> Waited<T> {
    let (mut end, mut clock) = (pin!(end), Clock::new(allowance, activity()));
    loop {
        // Ticks are counted, not timed, so that a pause of our own is not charged either.
        if let Ok(ended) = timeout(TICK, &mut end).await {
            return Waited::Done(ended);
        }
        if let Some(over) = clock.tick(activity()) {
            return over;
        }
    }
}

struct Clock {
    allowance: Duration,
    charged: Duration,
    passed: Duration,
    last: Activity,
}

impl Clock {
    fn new(allowance: Duration, last: Activity) -> Self {
        Self { allowance, charged: Duration::ZERO, passed: Duration::ZERO, last }
    }

    fn tick<T>(&mut self, now: Activity) -> Option<Waited<T>> {
        let used = now.cpu_time.saturating_sub(self.last.cpu_time);
        self.charged += if now.is_working { used.min(TICK) } else { TICK };
        (self.passed, self.last) = (self.passed + TICK, now);
        if self.charged >= self.allowance {
            return Some(Waited::Overdue);
        }
        (self.passed >= self.allowance * STRETCH).then_some(Waited::Starved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How a wait of 20 ticks ends, and after how many, for a process that gets this share of a processor.
    fn ending(is_working: bool, percent: u32) -> (u32, Waited<()>) {
        let mut clock = Clock::new(TICK * 20, Activity::default());
        let after = |ticks| Activity { is_working, cpu_time: TICK * ticks * percent / 100 };
        (1..).find_map(|ticks| Some((ticks, clock.tick(after(ticks))?))).unwrap()
    }

    #[test]
    fn idling_and_spinning_are_charged_and_waiting_for_a_processor_is_not() {
        assert_eq!(ending(false, 0), (20, Waited::Overdue));
        assert_eq!(ending(true, 100), (20, Waited::Overdue));
        assert_eq!(ending(true, 400), (20, Waited::Overdue));
        assert_eq!(ending(true, 25), (80, Waited::Overdue));
        assert_eq!(ending(true, 2), (120, Waited::Starved));
    }
}
