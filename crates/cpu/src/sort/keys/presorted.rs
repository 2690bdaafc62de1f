//! Finds keys that are already in order or in reverse order, and finishes them in one more pass at most.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{ptr, slice};

use lanewise_kernels::order::Images;
use lanewise_kernels::word::Word;

use super::{Keys, Sorter};
use crate::vector::Level;

/// Bytes of keys compared between looks at the result.
const STRETCH_BYTES: usize = 256;

/// Writes the sorted keys and returns true if they only need copying or reversing.
///
/// # Safety
/// As for [`Sorter::keys`].
#[inline(always)]
pub unsafe fn finish<W: Word>(sorter: &Sorter, keys: &Keys<W>) -> bool {
    if keys.len == 0 {
        return true;
    }
    // SAFETY: the caller's promise.
    let input = unsafe { slice::from_raw_parts(*keys.from, keys.len) };
    let is_reversed = keys.images.image(input[0]) > keys.images.image(input[keys.len - 1]);
    let images = if is_reversed { inverted(keys.images) } else { keys.images };
    if size_of_val(input) >= 2 * sorter.tuning.scanned_bytes_a_thread {
        // SAFETY: the caller's promise.
        return unsafe { finish_long(sorter, keys, images, is_reversed) };
    }
    let is_presorted = ascends(sorter.level, input, images);
    if is_presorted {
        // SAFETY: the caller's promise.
        unsafe { write(sorter.level, keys, is_reversed, 0..steps(keys, is_reversed)) };
    }
    is_presorted
}

#[inline(never)]
unsafe fn finish_long<W: Word>(sorter: &Sorter, keys: &Keys<W>, images: Images<W>, is_reversed: bool) -> bool {
    // SAFETY: the caller's promise.
    let input = unsafe { slice::from_raw_parts(*keys.from, keys.len) };
    // Most input fails at once, before any thread is woken.
    let is_presorted = AtomicBool::new(ascends(sorter.level, &input[..keys.len.min(64)], images));
    if is_presorted.load(Relaxed) {
        sorter.scan(keys.len - 1, size_of::<W>(), &|pairs| {
            if is_presorted.load(Relaxed) && !ascends(sorter.level, &input[pairs.start..=pairs.end], images) {
                is_presorted.store(false, Relaxed);
            }
        });
    }
    if is_presorted.load(Relaxed) {
        // SAFETY: the caller's promise, and different steps write different keys.
        sorter.scan(steps(keys, is_reversed), size_of::<W>(), &|steps| unsafe {
            write(sorter.level, keys, is_reversed, steps)
        });
    }
    is_presorted.into_inner()
}

/// The images of the opposite order.
#[inline(always)]
fn inverted<W: Word>(images: Images<W>) -> Images<W> {
    Images { negative: images.negative, flip: !images.flip, turn: W::ZERO.wrapping_sub(images.turn) }
}

#[inline(always)]
fn ascends<W: Word>(level: Level, keys: &[W], images: Images<W>) -> bool {
    let Images { negative, flip, turn } = images;
    // Constants let the compiler drop the steps that only floats need.
    if negative | turn != W::ZERO {
        level.vectorise(
            #[inline(always)]
            move || ascends_by(keys, images),
        )
    } else {
        level.vectorise(
            #[inline(always)]
            move || ascends_by(keys, Images { negative: W::ZERO, flip, turn: W::ZERO }),
        )
    }
}

#[inline(always)]
fn ascends_by<W: Word>(keys: &[W], images: Images<W>) -> bool {
    let stretch = (STRETCH_BYTES / size_of::<W>()).min(32);
    if keys.len() <= stretch || W::BITS > 64 {
        return keys.is_sorted_by_key(|&key| images.image(key));
    }
    // The last stretch overlaps the one before, so that all have the length the loop is unrolled for.
    let last = keys.len() - 1 - stretch;
    let mut start = 0;
    loop {
        let keys = &keys[start..][..stretch + 1];
        let mut falls = false;
        for i in 0..stretch {
            falls |= images.image(keys[i]) > images.image(keys[i + 1]);
        }
        if falls || start == last {
            return !falls;
        }
        start = (start + stretch).min(last);
    }
}

/// The number of copies or swaps that put the keys in their place.
#[inline(always)]
fn steps<W>(keys: &Keys<W>, is_reversed: bool) -> usize {
    match (*keys.from == *keys.to, is_reversed) {
        (true, false) => 0,
        (true, true) => keys.len / 2,
        (false, _) => keys.len,
    }
}

#[inline(always)]
unsafe fn write<W: Word>(level: Level, keys: &Keys<W>, is_reversed: bool, steps: Range<usize>) {
    if steps.is_empty() {
        return;
    }
    let (count, is_in_place) = (steps.len(), *keys.from == *keys.to);
    // SAFETY: the steps are among those of `steps()`, so the front and the back are in bounds and apart.
    unsafe {
        let (front, back) = (keys.to.add(steps.start), keys.from.add(keys.len - steps.end));
        if !is_reversed {
            return ptr::copy_nonoverlapping(keys.from.add(steps.start), front, count);
        }
        level.vectorise(
            #[inline(always)]
            move || {
                if is_in_place {
                    swap_reversed(slice::from_raw_parts_mut(front, count), slice::from_raw_parts_mut(back, count));
                } else {
                    (0..count).for_each(|i| front.add(i).write(back.add(count - 1 - i).read()));
                }
            },
        );
    }
}

#[inline(always)]
fn swap_reversed<W>(front: &mut [W], back: &mut [W]) {
    for (a, b) in front.iter_mut().zip(back.iter_mut().rev()) {
        std::mem::swap(a, b);
    }
}
