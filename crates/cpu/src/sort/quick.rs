//! A vector quicksort of unsigned words that moves them back and forth between two buffers.
//!
//! Each segment knows bounds on its words. While they look evenly spread, the pivot is a point between the bounds,
//! which is free and nearly exact; otherwise it is the median of a sample. After a poor split the other way is tried,
//! so no input makes the recursion deeper than a few times the bits of a word.

use std::mem::MaybeUninit;
use std::slice;

use lanewise_kernels::word::Word;

use super::network::{self, MAX_ROWS};
use crate::vector::{Lane, Level, Vector, with_vector};

/// Words in a sample, if a network holds that many.
const SAMPLE: usize = 32;

/// Words to sort, and the memory to do it in.
#[derive(Clone, Copy)]
pub struct Segment<W> {
    pub words: *mut W,
    /// Room for as many words, apart from them.
    pub other: *mut W,
    /// Where the sorted words go: `words`, `other`, or a third place.
    pub out: *mut W,
    pub len: usize,
    /// No word is below this.
    pub low: W,
    /// No word is above this.
    pub high: W,
    /// A guess that the words are spread evenly between the bounds.
    pub is_even: bool,
}

// SAFETY: a segment's memory belongs to whichever thread sorts it.
unsafe impl<W: Send> Send for Segment<W> {}
// SAFETY: as for `Send`.
unsafe impl<W: Sync> Sync for Segment<W> {}

impl<W: Lane> Segment<W> {
    /// Sorts the words into `out`.
    ///
    /// # Safety
    /// The three pointers are valid for `len` words, and nothing else uses that memory.
    pub unsafe fn sort(self, level: Level) {
        // SAFETY: the caller's promise, and the processor has the level.
        unsafe { with_vector!(level, V => sort::<V<W>>(self)) }
    }

    /// Partitions the words, or sorts them if that is as quick.
    ///
    /// # Safety
    /// As for [`Self::sort`].
    pub unsafe fn split(self, level: Level) -> Option<[Self; 2]> {
        // SAFETY: the caller's promise, and the processor has the level.
        unsafe {
            with_vector!(level, V => V::<W>::enabled(
                #[inline(always)]
                || split::<V<W>>(self)
            ))
        }
    }
}

/// The least and the greatest word.
#[inline(always)]
pub fn bounds<W: Word>(words: &[W]) -> (W, W) {
    let (mut low, mut high) = (W::MAX, W::ZERO);
    for &word in words {
        (low, high) = (low.min(word), high.max(word));
    }
    (low, high)
}

unsafe fn sort<V: Vector>(segment: Segment<V::Word>) {
    // SAFETY: the parts of a segment lie in its memory and apart from each other.
    unsafe {
        V::enabled(
            #[inline(always)]
            move || {
                // Left to right suits the prefetcher. But the part sorted first is never over three quarters of the
                // whole, which bounds the number that wait.
                let mut waiting = [MaybeUninit::uninit(); 3 * usize::BITS as usize];
                let (mut segment, mut count) = (segment, 0);
                loop {
                    if let Some([left, right]) = split::<V>(segment) {
                        let (first, later) = if left.len / 3 <= right.len { (left, right) } else { (right, left) };
                        waiting[count].write(later);
                        (segment, count) = (first, count + 1);
                    } else if count > 0 {
                        count -= 1;
                        segment = waiting[count].assume_init();
                    } else {
                        return;
                    }
                }
            },
        );
    }
}

#[inline(always)]
unsafe fn split<V: Vector>(segment: Segment<V::Word>) -> Option<[Segment<V::Word>; 2]> {
    let Segment { words, other, out, len, mut low, mut high, is_even } = segment;
    // SAFETY: the caller's promise; every access is below `len`.
    unsafe {
        if len <= MAX_ROWS * V::LANES && low != high {
            network::sort::<V>(words, out, len);
            return None;
        }
        let (mut pivot, mut looks_even) = (low, is_even);
        if low == high {
        } else if is_even {
            pivot = interpolate(low, high, len, MAX_ROWS * V::LANES);
        } else {
            let [least, median, greatest] = sample::<V>(words, len);
            if least == greatest {
                (low, high) = bounds(slice::from_raw_parts(words, len));
            }
            let (span, eighth) = (high.wrapping_sub(low), high.wrapping_sub(low) >> 3);
            looks_even = median.wrapping_sub(low).wrapping_sub((span >> 1).wrapping_sub(eighth)) < eighth << 1;
            pivot = median.min(high.wrapping_sub(V::Word::ONE));
        }
        if low == high {
            (0..len).for_each(|i| out.add(i).write(low));
            return None;
        }
        let lows = partition::<V>(words, other, len, pivot);
        let is_balanced = lows.min(len - lows) > len / 4;
        let is_even = if is_balanced { looks_even } else { !is_even };
        let left = Segment { words: other, other: words, out, len: lows, low, high: pivot, is_even };
        let (words, other, out) = (other.add(lows), words.add(lows), out.add(lows));
        Some([
            left,
            Segment { words, other, out, len: len - lows, low: pivot.wrapping_add(V::Word::ONE), high, is_even },
        ])
    }
}

/// A pivot from `low` to below `high` that leaves evenly spread words in pieces that nearly fill networks.
#[inline(always)]
fn interpolate<W: Word>(low: W, high: W, len: usize, network: usize) -> W {
    let pieces = len.div_ceil(network - network / 8);
    let share = if pieces < 64 { (pieces as u32 / 2 * 256) / pieces as u32 } else { 128 };
    low.wrapping_add(W::truncate((high.wrapping_sub(low).widen() * u128::from(share)) >> 8))
}

/// The least, the median and the greatest of some evenly spaced words.
#[inline(always)]
unsafe fn sample<V: Vector>(words: *const V::Word, len: usize) -> [V::Word; 3] {
    let count = SAMPLE.min(4 * V::LANES).max(7);
    let stride = len / count;
    let mut sample = [V::Word::ZERO; SAMPLE];
    // SAFETY: the caller has more words than a network holds, so the stride is not zero and stays among them.
    unsafe {
        (0..count).for_each(|i| sample[i] = words.add(i * stride + stride / 2).read());
        let sample = sample.as_mut_ptr();
        network::sort::<V>(sample, sample, count);
    }
    [sample[0], sample[count / 2], sample[count - 1]]
}

/// Moves the words up to `pivot` to the front of `to` and the others to its back, and counts the former.
#[inline(always)]
unsafe fn partition<V: Vector>(from: *const V::Word, to: *mut V::Word, len: usize, pivot: V::Word) -> usize {
    // SAFETY: there are more than two vectors of words. The odd ones go first, so from then on the gap between the two
    // sides is a whole number of vectors, which is what `store_split` needs.
    unsafe {
        let pivot = V::splat(pivot);
        let (mut left, mut right) = (to, to.add(len));
        let odd = len % V::LANES;
        (left, right) = place(V::load(from), odd, pivot, left, right);
        let (mut next, end) = (from.add(odd), from.add(len));
        while end.offset_from_unsigned(next) >= 4 * V::LANES {
            for vector in [
                V::load(next),
                V::load(next.add(V::LANES)),
                V::load(next.add(2 * V::LANES)),
                V::load(next.add(3 * V::LANES)),
            ] {
                (left, right) = place(vector, V::LANES, pivot, left, right);
            }
            next = next.add(4 * V::LANES);
        }
        while next < end {
            (left, right) = place(V::load(next), V::LANES, pivot, left, right);
            next = next.add(V::LANES);
        }
        left.offset_from_unsigned(to)
    }
}

/// Adds the first `count` lanes of `vector` to the two sides of a partition, and returns the ends of the gap.
#[inline(always)]
unsafe fn place<V: Vector>(
    vector: V,
    count: usize,
    pivot: V,
    left: *mut V::Word,
    right: *mut V::Word,
) -> (*mut V::Word, *mut V::Word) {
    let high = vector.above(pivot) & ((1 << count) - 1);
    let highs = high.count_ones() as usize;
    // SAFETY: the caller's gap is one vector long, or at least two.
    unsafe {
        vector.store_split(high, left, right);
        (left.add(count - highs), right.sub(highs))
    }
}
