//! Spreading pure work over the cores.

use std::{
    num::NonZero,
    panic,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

/// Fewer items than this are not worth a thread.
const LEAST_PER_THREAD: usize = 32;

/// Maps every item, in order.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let threads = match items.len() / LEAST_PER_THREAD {
        0 | 1 => 1,
        most => thread::available_parallelism().map_or(1, NonZero::get).min(most),
    };
    share(items, threads, &work)
}

/// Items differ much in size, so each thread takes the next one that is left.
fn share<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: &(impl Fn(&T) -> R + Sync),
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let at = next.fetch_add(1, Ordering::Relaxed);
        Some((at, work(items.get(at)?)))
    };
    let mut done = gather(threads, &|| std::iter::from_fn(take).collect());
    done.sort_by_key(|&(at, _)| at);
    done.into_iter().map(|(_, result)| result).collect()
}

fn gather<R: Send>(threads: usize, work: &(impl Fn() -> Vec<R> + Sync)) -> Vec<R> {
    if threads == 1 {
        return work();
    }
    let (mut all, rest) = join(work, || gather(threads - 1, work));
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
            assert_eq!(super::share(&items, threads, &|item| *item), items);
        }
    }
}
