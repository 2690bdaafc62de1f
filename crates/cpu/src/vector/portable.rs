//! A vector of one lane, for any processor.

use lanewise_kernels::word::Word;

use super::{Pattern, Vector};

#[inline(never)]
pub fn enabled<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[derive(Clone, Copy)]
pub struct Portable<W>(W);

impl<W: Word> Vector for Portable<W> {
    type Word = W;
    const LANES: usize = 1;

    #[inline(always)]
    unsafe fn enabled<R>(work: impl FnOnce() -> R) -> R {
        enabled(work)
    }

    #[inline(always)]
    unsafe fn splat(word: W) -> Self {
        Self(word)
    }

    #[inline(always)]
    unsafe fn load(from: *const W) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { from.read() })
    }

    #[inline(always)]
    unsafe fn load_first(from: *const W, count: usize) -> Self {
        // SAFETY: `from` is read only if its lane counts. Choosing between addresses needs no branch.
        unsafe { Self::load(std::hint::select_unpredictable(count > 0, from, &W::MAX)) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut W) {
        // SAFETY: the caller's promise.
        unsafe { to.write(self.0) }
    }

    #[inline(always)]
    unsafe fn store_first(self, to: *mut W, count: usize) {
        let mut unused = W::ZERO;
        // SAFETY: `to` is written only if its lane counts.
        unsafe { self.store(std::hint::select_unpredictable(count > 0, to, &mut unused)) }
    }

    #[inline(always)]
    unsafe fn store_split(self, _: u32, left: *mut W, right: *mut W) {
        // SAFETY: the caller allows a whole vector at both places.
        unsafe {
            self.store(left);
            self.store(right.sub(1));
        }
    }

    #[inline(always)]
    unsafe fn stream(self, to: *mut W) {
        // SAFETY: the caller's promise.
        unsafe { self.store(to) }
    }

    #[inline(always)]
    fn above(self, other: Self) -> u32 {
        u32::from(self.0 > other.0)
    }

    #[inline(always)]
    fn ordered(self, other: Self) -> (Self, Self) {
        (Self(self.0.min(other.0)), Self(self.0.max(other.0)))
    }

    #[inline(always)]
    fn pick(self, other: Self, pattern: &Pattern) -> Self {
        if pattern[0] == 0 { self } else { other }
    }
}
