//! Stopping a long call between two of its tasks.
//!
//! A stop unwinds, as a panic in an operator does, so no algorithm has to know of it.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

/// Asking may have to wait for an interpreter's lock, so it is rare, though too frequent for a person to notice.
const ASK_EVERY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
struct Watch {
    should_stop: fn() -> bool,
    /// `None` until the first checkpoint, so that a short call never reads the clock.
    last_asked: Option<Instant>,
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

struct Stopped;

/// Runs `calls`, or gives `None` if `should_stop` says so first. This thread asks it about 20 times a second while it
/// makes calls on the CPU.
///
/// A stopped call leaves what it writes unspecified, so a sort in place loses its keys. Stopping unwinds.
pub fn interruptible<R>(should_stop: fn() -> bool, calls: impl FnOnce() -> R) -> Option<R> {
    let outer = WATCH.replace(Some(Watch { should_stop, last_asked: None }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(calls));
    WATCH.set(outer);
    match outcome {
        Ok(result) => Some(result),
        Err(payload) if payload.is::<Stopped>() => None,
        Err(payload) => panic::resume_unwind(payload),
    }
}

/// Lets an enclosing [`interruptible`] stop here.
#[inline]
pub fn checkpoint() {
    if let Some(watch) = WATCH.get() {
        ask_if_due(watch);
    }
}

fn ask_if_due(watch: Watch) {
    if let Some(last_asked) = watch.last_asked {
        if last_asked.elapsed() < ASK_EVERY {
            return;
        }
        // The answer may come from a signal handler that makes calls of its own.
        WATCH.set(None);
        if (watch.should_stop)() {
            panic::resume_unwind(Box::new(Stopped));
        }
    }
    WATCH.set(Some(Watch { last_asked: Some(Instant::now()), ..watch }));
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::threads::for_each;

    fn count_slowly(threads: usize, tasks: usize, done: &AtomicUsize) {
        for_each(threads, tasks, &|_, _| {
            std::thread::sleep(ASK_EVERY / 10);
            done.fetch_add(1, Ordering::Relaxed);
        });
    }

    #[test]
    fn a_stop_leaves_the_other_tasks_undone() {
        for threads in [1, 3] {
            let done = AtomicUsize::new(0);
            assert_eq!(interruptible(|| true, || count_slowly(threads, 10_000, &done)), None);
            assert!(done.into_inner() < 10_000);
        }
    }

    #[test]
    fn work_that_is_not_stopped_ends() {
        let done = AtomicUsize::new(0);
        assert_eq!(interruptible(|| false, || count_slowly(2, 50, &done)), Some(()));
        assert_eq!(done.into_inner(), 50);
    }
}
