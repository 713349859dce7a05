//! Spreading pure work over the cores.

use std::{num::NonZero, panic, thread};

/// Fewer items than this are not worth a thread.
const LEAST_PER_THREAD: usize = 32;

/// Maps every item, in order.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let threads = match items.len() / LEAST_PER_THREAD {
        0 | 1 => 1,
        most => thread::available_parallelism().map_or(1, NonZero::get).min(most),
    };
    split(items, threads, &work)
}

fn split<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: &(impl Fn(&T) -> R + Sync),
) -> Vec<R> {
    if threads == 1 {
        return items.iter().map(work).collect();
    }
    let (first, second) = items.split_at(items.len() / 2);
    let (mut all, rest) =
        join(|| split(first, threads / 2, work), || split(second, threads - threads / 2, work));
    all.extend(rest);
    all
}

/// Runs both in parallel, or one after the other if no thread can be spawned.
pub(crate) fn join<A, B: Send>(here: impl FnOnce() -> A, aside: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| {
        let spawned = thread::Builder::new().spawn_scoped(scope, &aside);
        let first = here();
        let second = spawned.map_or_else(|_| Ok(aside()), |running| running.join());
        (first, second.unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_order_is_kept_for_any_number_of_threads() {
        let items: Vec<u32> = (0..101).collect();
        for threads in 1..6 {
            assert_eq!(super::split(&items, threads, &|item| *item), items);
        }
    }
}
