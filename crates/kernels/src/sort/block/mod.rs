//! Sorting in one block's shared memory.
//!
//! What moves is a 32-bit *proxy* for each item. Proxies are spread over about as many bins by their value, which
//! leaves each a few places from where it belongs, and the rest is mended in registers. Where bins are too crowded
//! for that, a merge sort finishes, and skips whatever the bins already put in order.

mod bins;
mod groups;
mod mend;
mod merge;
mod proxy;

use core::marker::PhantomData;

pub use groups::GROUPED_QUADS;
use lanewise_simt::{Global, Shared, keep_rolled, sync_block, thread, unroll};
pub(super) use proxy::Staged;
use proxy::is_plain;

use crate::word::Word;

/// Up to this many items, comparing all pairs is quicker than clearing and scanning the bins.
const FEW: u32 = 64;
/// Room for a scan's 32 words, then a reduction's 64.
const SCRATCH_BYTES: u32 = 128 + 64 * 16;

/// Where a block sort gets its items.
pub(super) trait Source<W>: Copy {
    /// The item at `place + offset`, as it is stored. The offset is a constant.
    fn read(self, place: u32, offset: u32) -> W;
    /// Turns stored items into the numbers to sort by.
    fn to_ordinals<const N: usize>(self, items: &mut [W; N]);
}

/// The shared memory of a block sort, for a launch plan to size it by.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The most items that the threads' registers hold.
    pub most_items: u32,
    bin_bytes: u32,
    is_plain: bool,
}

impl Footprint {
    /// The bins lie under the proxies, which are padded to a whole run.
    #[inline(always)]
    const fn proxy_bytes(self, capacity: u32) -> u32 {
        let bytes = (4 * (capacity + mend::RUN as u32)).next_multiple_of(16);
        if bytes > self.bin_bytes { bytes } else { self.bin_bytes }
    }

    /// The shared memory for `capacity` items, in a stage `width` bytes wide.
    pub fn bytes(self, capacity: u32, width: u32) -> u32 {
        SCRATCH_BYTES + self.proxy_bytes(capacity) + if self.is_plain { 0 } else { capacity * width }
    }

    /// The most items that fit in `bytes` of shared memory, in a stage `width` bytes wide.
    pub fn capacity(self, bytes: u32, width: u32) -> u32 {
        (0..=self.most_items).rev().step_by(64).find(|&capacity| self.bytes(capacity, width) <= bytes).unwrap_or(0)
    }
}

/// A sort of up to `THREADS * ITEMS` ordinals, through `4 * QUADS` bins for each thread. `QUADS` is odd, so that
/// threads scan their bins without bank conflicts.
#[derive(Clone, Copy)]
pub struct BlockSort<W, const STABLE: bool, const THREADS: u32, const ITEMS: usize, const QUADS: usize> {
    capacity: u32,
    word: PhantomData<W>,
}

impl<W: Word, const STABLE: bool, const THREADS: u32, const ITEMS: usize, const QUADS: usize>
    BlockSort<W, STABLE, THREADS, ITEMS, QUADS>
{
    const BINS: u32 = THREADS * 4 * QUADS as u32;

    /// Its shared memory.
    pub const FOOTPRINT: Footprint =
        Footprint { most_items: THREADS * ITEMS as u32, bin_bytes: 4 * Self::BINS, is_plain: is_plain::<W, STABLE>() };

    /// A sort in shared memory sized by [`Footprint::bytes`] with the same capacity.
    #[inline(always)]
    pub(super) fn new(capacity: u32) -> Self {
        const { assert!(32 * ITEMS <= mend::WINDOW as usize && ITEMS <= merge::MOST_ITEMS) };
        Self { capacity, word: PhantomData }
    }

    /// Where the ordinals stay. Once they have been read, a caller may use it for as many other items.
    #[inline(always)]
    pub(super) fn stage<T>(self) -> Shared<T> {
        Shared::at_byte(SCRATCH_BYTES + Self::FOOTPRINT.proxy_bytes(self.capacity))
    }

    /// Sorts `len` items, at least one, whose ordinals lie in the inclusive `range` if that is known.
    ///
    /// The result is ready to read on return; all reading of `source` is over by then.
    #[inline(always)]
    pub(super) fn sort(self, source: impl Source<W>, len: u32, range: Option<(W, W)>) -> Staged<W, STABLE> {
        if len <= FEW.min(THREADS) {
            return self.sort_few(source, len);
        }
        // Each length gets straight code in which only the last few items may be missing.
        let (staged, is_crowded) = match len.div_ceil(THREADS) {
            ..=6 => self.stage_by_bins::<0, 6>(source, len, range),
            7..=10 => self.stage_by_bins::<6, 10>(source, len, range),
            rounds if rounds <= 14 || const { ITEMS <= 14 } => self.stage_by_bins::<10, 14>(source, len, range),
            _ => self.stage_by_bins::<14, ITEMS>(source, len, range),
        };
        mend::pad(len);
        sync_block();
        if is_crowded {
            if STABLE {
                mend::tidy(len);
            }
            merge::merge_sort::<W, STABLE, THREADS>(staged, len);
        } else {
            mend::mend(staged, len);
        }
        staged
    }

    #[inline(always)]
    fn sort_few(self, source: impl Source<W>, len: u32) -> Staged<W, STABLE> {
        let (staged, own) = (Staged::<W, STABLE>::unspread(self.stage(), FEW), thread());
        let unsorted = if const { is_plain::<W, STABLE>() } { proxy::slots().skip(FEW).cast() } else { self.stage() };
        let mut item = [W::ZERO];
        if own < len {
            item[0] = source.read(own, 0);
            source.to_ordinals(&mut item);
            unsorted.set(own, item[0]);
        }
        sync_block();
        if own < len {
            let mut rank = 0;
            for place in 0..len {
                let other = unsorted.get(place);
                rank += u32::from((other < item[0]) | ((other == item[0]) & (place < own)));
            }
            proxy::slots().set(rank, if const { is_plain::<W, STABLE>() } { item[0].low_u32() } else { own });
        }
        sync_block();
        staged
    }
}

/// Writes `item(place)` to the first `len` places of `to`, with each warp's store starting on a 128-byte line.
#[inline(always)]
pub(super) fn store<T: bytemuck::Pod, const THREADS: u32>(to: Global<T>, len: u32, item: impl Fn(u32) -> T) {
    let size = size_of::<T>() as u32;
    let mut place = thread().wrapping_sub(to.address() as u32 % (32 * size).min(128) / size);
    if place >= THREADS {
        place = place.wrapping_add(THREADS);
    }
    while place + 3 * THREADS < len {
        keep_rolled();
        let mut four = [T::zeroed(); 4];
        unroll!(i < 4, { four[i] = item(place + i as u32 * THREADS) });
        unroll!(i < 4, { to.skip(place).set(i as u32 * THREADS, four[i]) });
        place += 4 * THREADS;
    }
    unroll!(i < 3, {
        if place + i as u32 * THREADS < len {
            to.skip(place).set(i as u32 * THREADS, item(place + i as u32 * THREADS));
        }
    });
}
