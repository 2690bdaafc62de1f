//! Helper threads, started on first use and kept.
//!
//! The caller always works too and never waits for a helper that has not begun, so a busy machine, a failed spawn or
//! many callers at once cost only speed. A forked child, which inherits no threads, starts a pool of its own.

use std::num::NonZero;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{hint, mem, process, ptr};

use crate::checkpoint;

/// How long a thread polls before it sleeps. The passes of a sort follow each other faster than a sleeper wakes.
const PATIENCE: Duration = Duration::from_micros(100);

/// The number of threads this process can run at once.
pub fn available() -> usize {
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(Relaxed) == 0 {
        CORES.store(thread::available_parallelism().map_or(1, NonZero::get), Relaxed);
    }
    CORES.load(Relaxed)
}

/// Part `index` of `len` items cut into `parts` nearly equal runs.
pub fn part(len: usize, parts: usize, index: usize) -> Range<usize> {
    let start = |index: usize| len / parts * index + index.min(len % parts);
    start(index)..start(index + 1)
}

/// Calls `work(task, worker)` once for each task, lowest first, on up to `threads` threads.
///
/// `worker` is below `threads`, and calls that overlap in time have different workers.
pub fn for_each(threads: usize, tasks: usize, work: &(dyn Fn(usize, usize) + Sync)) {
    let threads = threads.min(tasks);
    if threads <= 1 {
        return (0..tasks).for_each(|task| {
            work(task, 0);
            checkpoint();
        });
    }
    let next = AtomicUsize::new(0);
    Pool::of_this_process().run(threads - 1, &|worker| {
        let _leaving = NoMoreTasks { next: &next, tasks };
        while let Some(task) = Some(next.fetch_add(1, Relaxed)).filter(|&task| task < tasks) {
            work(task, worker);
            checkpoint();
        }
    });
}

/// Keeps the other workers from starting tasks once one has left, by a panic or an interruption too.
struct NoMoreTasks<'a> {
    next: &'a AtomicUsize,
    tasks: usize,
}

impl Drop for NoMoreTasks<'_> {
    fn drop(&mut self) {
        self.next.store(self.tasks, Relaxed);
    }
}

/// The results of `work(task)` for each task, computed on up to `threads` threads.
pub fn map<T: Send>(threads: usize, tasks: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let results: Vec<_> = (0..tasks).map(|_| Mutex::new(None)).collect();
    for_each(threads, tasks, &|task, _| *lock(&results[task]) = Some(work(task)));
    results.iter().filter_map(|result| lock(result).take()).collect()
}

/// Locks a mutex whose contents a panic cannot leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Call {
    /// Valid until `unfinished` reaches zero.
    work: &'static (dyn Fn(usize) + Sync),
    unfinished: AtomicUsize,
    panicked: AtomicBool,
    caller: Thread,
}

#[derive(Default)]
struct Queue {
    /// Calls that want a helper, and the worker number that it will have.
    seats: Vec<(Arc<Call>, usize)>,
    helpers: usize,
}

#[derive(Default)]
struct Pool {
    process: u32,
    queue: Mutex<Queue>,
    /// Lets an idle helper poll without the lock.
    has_seats: AtomicBool,
    posted: Condvar,
}

impl Pool {
    fn of_this_process() -> &'static Self {
        static POOL: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());
        let process = process::id();
        loop {
            let known = POOL.load(Acquire);
            // SAFETY: pools are never freed.
            if let Some(pool) = unsafe { known.as_ref() }.filter(|pool| pool.process == process) {
                return pool;
            }
            let fresh = Box::leak(Box::new(Self { process, ..Self::default() }));
            let _ = POOL.compare_exchange(known, fresh, AcqRel, Acquire);
        }
    }

    /// Runs `work(0)` here, and `work(1)` to `work(helpers)` on those helpers that come before it ends.
    fn run(&'static self, helpers: usize, work: &(dyn Fn(usize) + Sync)) {
        // SAFETY: only the lifetime changes, and this function neither returns nor unwinds while a helper has a seat.
        let work = unsafe { mem::transmute::<&(dyn Fn(usize) + Sync), &'static (dyn Fn(usize) + Sync)>(work) };
        let call =
            Arc::new(Call { work, unfinished: helpers.into(), panicked: false.into(), caller: thread::current() });
        self.post(&call, helpers);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(0)));
        self.withdraw(&call);
        while !poll(|| call.unfinished.load(Acquire) == 0) {
            thread::park();
        }
        if let Err(payload) = outcome {
            panic::resume_unwind(payload);
        }
        assert!(!call.panicked.load(Relaxed), "a lanewise helper thread panicked");
    }

    fn post(&'static self, call: &Arc<Call>, helpers: usize) {
        let mut queue = lock(&self.queue);
        while queue.helpers < helpers && thread::Builder::new().name("lanewise".into()).spawn(|| self.help()).is_ok() {
            queue.helpers += 1;
        }
        queue.seats.extend((1..=helpers).map(|worker| (call.clone(), worker)));
        drop(queue);
        self.has_seats.store(true, Relaxed);
        (0..helpers).for_each(|_| self.posted.notify_one());
    }

    fn withdraw(&self, call: &Arc<Call>) {
        let mut queue = lock(&self.queue);
        let before = queue.seats.len();
        queue.seats.retain(|(other, _)| !Arc::ptr_eq(other, call));
        call.unfinished.fetch_sub(before - queue.seats.len(), Relaxed);
        self.has_seats.store(!queue.seats.is_empty(), Relaxed);
    }

    fn help(&self) {
        loop {
            let saw_seats = poll(|| self.has_seats.load(Relaxed));
            let mut queue = lock(&self.queue);
            if !saw_seats && queue.seats.is_empty() {
                queue = self.posted.wait(queue).unwrap_or_else(PoisonError::into_inner);
            }
            let seat = queue.seats.pop();
            self.has_seats.store(!queue.seats.is_empty(), Relaxed);
            drop(queue);
            if let Some((call, worker)) = seat {
                if panic::catch_unwind(AssertUnwindSafe(|| (call.work)(worker))).is_err() {
                    call.panicked.store(true, Relaxed);
                }
                if call.unfinished.fetch_sub(1, Release) == 1 {
                    call.caller.unpark();
                }
            }
        }
    }
}

/// Whether `ready` came true within [`PATIENCE`].
fn poll(ready: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !ready() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        hint::spin_loop();
    }
    true
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    /// Returns only if `threads` threads work at once.
    fn meet(threads: usize) -> Vec<usize> {
        let (barrier, workers) = (Barrier::new(threads), Mutex::new(Vec::new()));
        for_each(threads, threads, &|_, worker| {
            barrier.wait();
            lock(&workers).push(worker);
        });
        let mut workers = workers.into_inner().unwrap();
        workers.sort_unstable();
        workers
    }

    #[test]
    fn callers_share_the_pool() {
        let squares: Vec<usize> = (0..100).map(|task| task * task).collect();
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..50).for_each(|_| assert_eq!(map(3, 100, |task| task * task), squares)));
            }
        });
    }

    #[test]
    fn a_panic_in_any_task_reaches_the_caller() {
        for bad in 0..3 {
            assert!(panic::catch_unwind(|| for_each(3, 3, &|task, _| assert_ne!(task, bad))).is_err());
        }
        assert_eq!(meet(3), [0, 1, 2]);
    }

    #[test]
    #[cfg(unix)]
    fn a_forked_child_gets_helpers_of_its_own() {
        assert_eq!(meet(3), [0, 1, 2]);
        // SAFETY: the child uses only the allocator and new threads, and leaves without running the test harness.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(60);
                libc::_exit(i32::from(meet(3) != [0, 1, 2]));
            }
            let mut status = -1;
            assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
        }
    }
}
