//! Keeping arrays alive until the work that was queued on them has run.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use lanewise::{Device, Event};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::devices::lock;
use crate::error::exception;

/// A loop that runs ahead of the GPU would keep all its dropped arrays. So past this many holds and bytes it waits
/// for the oldest, which leaves the GPU enough to do.
const FEW_HOLDS: usize = 4;
const FEW_BYTES: usize = 1 << 30;

/// How soon arrays are let go if no call comes to do it.
const SWEEP_EVERY: Duration = Duration::from_millis(20);

struct Hold {
    done: Event,
    bytes: usize,
    _keepers: Vec<Py<PyAny>>,
}

/// Locked only with the GIL, and never while a hold is dropped, which may run any Python code.
static HOLDS: Mutex<Holds> = Mutex::new(Holds { queue: VecDeque::new(), bytes: 0, has_sweeper: false });

struct Holds {
    queue: VecDeque<Hold>,
    bytes: usize,
    has_sweeper: bool,
}

impl Hold {
    /// After an error the context runs nothing more.
    fn is_over(&self) -> bool {
        self.done.is_done().unwrap_or(true)
    }
}

/// Keeps `keepers`, which own `bytes`, until the work that is queued on `device` now has run.
pub fn hold(py: Python<'_>, device: &Device, keepers: Vec<Py<PyAny>>, bytes: usize) -> PyResult<()> {
    let done = match device.record_event() {
        Ok(done) => done,
        // Nothing has been queued, and whoever replays a graph keeps its arrays.
        Err(lanewise::Error::Capture { .. }) => return Ok(()),
        Err(error) => return Err(exception(error)),
    };
    release_while(py, |holds| holds.queue[0].is_over() || (holds.queue.len() > FEW_HOLDS && holds.bytes > FEW_BYTES));
    let mut holds = lock(&HOLDS);
    holds.queue.push_back(Hold { done, bytes, _keepers: keepers });
    holds.bytes += bytes;
    if !holds.has_sweeper {
        holds.has_sweeper = thread::Builder::new().name("lanewise".into()).spawn(sweep_until_empty).is_ok();
    }
    Ok(())
}

/// Waits for the oldest hold and drops it, for as long as there is one and `condition` holds.
fn release_while(py: Python<'_>, condition: impl Fn(&Holds) -> bool) {
    let take_oldest = || {
        let mut holds = lock(&HOLDS);
        let oldest = (!holds.queue.is_empty() && condition(&holds)).then(|| holds.queue.pop_front())??;
        holds.bytes -= oldest.bytes;
        Some(oldest)
    };
    while let Some(oldest) = take_oldest() {
        if !oldest.is_over() {
            // As in `is_over`.
            let _ = py.detach(|| oldest.done.synchronize());
        }
    }
}

/// Drops the holds whose work has run, on whichever stream.
pub fn sweep(_: Python<'_>) {
    let mut holds = lock(&HOLDS);
    let (over, pending): (VecDeque<_>, _) = holds.queue.drain(..).partition(Hold::is_over);
    holds.queue = pending;
    holds.bytes -= over.iter().map(|hold| hold.bytes).sum::<usize>();
    drop(holds);
}

fn sweep_until_empty() {
    let has_more = |py: Python<'_>| {
        sweep(py);
        let mut holds = lock(&HOLDS);
        holds.has_sweeper = !holds.queue.is_empty();
        holds.has_sweeper
    };
    loop {
        thread::sleep(SWEEP_EVERY);
        if Python::try_attach(has_more) != Some(true) {
            return;
        }
    }
}

/// Tries `allocate` again with nothing held, if it runs out of memory.
pub fn with_room<T>(py: Python<'_>, allocate: impl Fn() -> PyResult<T>) -> PyResult<T> {
    match allocate() {
        Err(error) if error.is_instance_of::<PyMemoryError>(py) && !lock(&HOLDS).queue.is_empty() => {
            release_while(py, |_| true);
            allocate()
        }
        outcome => outcome,
    }
}
