//! Moves items of any size and alignment.

use std::ptr;

use crate::pointer::{LINE, prefetch};

/// Evaluates `$body` with `$copy(from, to)` copying one item. `$size` is a constant there for the common sizes, and
/// others are copied as two overlapping pieces, since a call to `memcpy` costs several times as much.
macro_rules! with_copy {
    ($size:ident, $copy:ident => $body:expr) => {
        with_copy!($size, $copy => $body; exactly 1 2 4 8 16; pieces 2 4 8 16 32)
    };
    ($size:ident, $copy:ident => $body:expr; exactly $($exact:literal)*; pieces $($piece:literal)*) => {
        match $size {
            $($exact => {
                let $size = $exact;
                let $copy = |from: *const u8, to: *mut u8| ptr::copy_nonoverlapping(from, to, $size);
                $body
            })*
            $(_ if $size <= 2 * $piece => {
                let $copy = |from: *const u8, to: *mut u8| {
                    ptr::copy_nonoverlapping(from, to, $piece);
                    ptr::copy_nonoverlapping(from.add($size - $piece), to.add($size - $piece), $piece);
                };
                $body
            })*
            _ => {
                let $copy = |from: *const u8, to: *mut u8| ptr::copy_nonoverlapping(from, to, $size);
                $body
            }
        }
    };
}

/// Copies item `i` of `from` to item `places[i]` of `to`.
///
/// # Safety
/// Those items exist, are not empty, and the two sides do not overlap.
pub unsafe fn scatter(size: usize, from: *const u8, to: *mut u8, places: &[usize]) {
    // SAFETY: the caller's promise.
    unsafe {
        with_copy!(size, copy => for (i, &place) in places.iter().enumerate() {
            let to = to.add(place * size);
            // The processor's own prefetcher cannot follow hundreds of streams.
            prefetch(to.wrapping_add(size + LINE));
            copy(from.add(i * size), to);
        });
    }
}

/// Copies item `index(i)` of `from` to item `i` of `to`, for each `i` below `len`.
///
/// # Safety
/// As for [`scatter`].
pub unsafe fn gather(size: usize, from: *const u8, to: *mut u8, len: usize, index: impl Fn(usize) -> usize) {
    // SAFETY: the caller's promise.
    unsafe {
        with_copy!(size, copy => for i in 0..len {
            copy(from.add(index(i) * size), to.add(i * size));
        });
    }
}
