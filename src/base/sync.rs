//! Locking.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks, ignoring poisoning: no holder of our locks leaves the data half updated.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
