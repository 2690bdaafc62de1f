//! Finds items that are already in order, or in reverse order with no ties.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{BATCH, Run, Sort};

/// Neighbours compared before any thread is woken. Most input fails here.
const FIRST_LOOK: usize = 8;

impl Sort<'_> {
    /// Writes the output and returns true if the items only need copying or reversing.
    ///
    /// # Safety
    /// As for [`Sort::run`], and the run starts at place 0.
    pub(super) unsafe fn finish_presorted(&self, run: &Run) -> bool {
        let (sorter, len) = (self.sorter, run.places.end);
        let size = run.outputs().map(|track| track.size).sum();
        // SAFETY: the caller's promise; the parts of a scan do not overlap.
        unsafe {
            if len < 2 || self.is_monotonic(run, false) {
                sorter.scan(len, size, &|places| run.copy_out(places));
            } else if self.is_monotonic(run, true) {
                sorter.scan(len, size, &|places| run.vacate_output(places));
                let run = run.vacated();
                sorter.scan(len, size, &|places| run.gather_out(places.clone(), |i| len - 1 - places.start - i));
            } else {
                return false;
            }
        }
        true
    }

    unsafe fn is_monotonic(&self, run: &Run, falling: bool) -> bool {
        let pairs = run.places.end - 1;
        // SAFETY: each pair is in the run.
        unsafe {
            if !self.pairs_hold(run, 0..pairs.min(FIRST_LOOK), falling) {
                return false;
            }
            let holds = AtomicBool::new(true);
            self.sorter.scan(pairs, run.keys.size, &|pairs| {
                for start in pairs.clone().step_by(BATCH) {
                    if !holds.load(Relaxed) || !self.pairs_hold(run, start..pairs.end.min(start + BATCH), falling) {
                        return holds.store(false, Relaxed);
                    }
                }
            });
            holds.into_inner()
        }
    }

    /// Whether the key at each of at most [`BATCH`] places is above the next one, or, unless `falling`, never is.
    unsafe fn pairs_hold(&self, run: &Run, places: Range<usize>, falling: bool) -> bool {
        let (level, count) = (self.sorter.level, places.len());
        let mut digits = [std::mem::MaybeUninit::<u64>::uninit(); BATCH + 1];
        let mut tied = [true; BATCH];
        for digit in 0..self.order.digits() {
            // SAFETY: the places and the one after them are in the run, and `read` writes that many digits.
            let digits = unsafe {
                let to = digits.as_mut_ptr().cast::<u64>();
                self.order.read(level, digit, run.keys_from(places.start), to, count + 1);
                std::slice::from_raw_parts(to, count + 1)
            };
            let (tied, flip) = (&mut tied[..count], if falling { u64::MAX } else { 0 });
            let (is_wrong, has_ties) = level.vectorise(
                #[inline(always)]
                move || {
                    let (mut is_wrong, mut has_ties) = (false, false);
                    for ((tied, this), next) in tied.iter_mut().zip(digits).zip(&digits[1..]) {
                        is_wrong |= *tied & (this ^ flip > next ^ flip);
                        *tied &= this == next;
                        has_ties |= *tied;
                    }
                    (is_wrong, has_ties)
                },
            );
            if is_wrong || !has_ties {
                return !is_wrong;
            }
        }
        !falling
    }
}
