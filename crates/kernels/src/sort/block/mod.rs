//! Sorting in one block's shared memory.
//!
//! The quick way spreads the items over about as many bins by their value, which leaves each a few places from
//! where it belongs, and mends the rest in registers. Where bins are crowded with unequal items that fails a check,
//! and a radix sort of the bits that vary takes over.

mod bins;
mod digits;
mod mend;

use core::marker::PhantomData;

use lanewise_simt::{Global, Shared, keep_rolled, sync_block, thread, unroll};

use super::ranker::{Ranker, Stripes};
use crate::word::Word;

/// Up to this many items, comparing all pairs is quicker than clearing and scanning the bins.
const FEW: u32 = 128;
/// How often bins that are only somewhat crowded are mended before giving up on them.
const MENDS: u32 = 4;
/// Each mend moves the items one run towards the front of the stage, so they start this far in.
const LEAD: u32 = MENDS * mend::RUN as u32;
/// Room for a scan's 32 words, then a reduction's 64.
const SCRATCH_BYTES: u32 = 128 + 64 * 16;

/// Where a block sort gets its items.
pub(super) trait Source<W>: Copy {
    /// The item at `place`, as it is stored.
    fn read(self, place: u32) -> W;
    /// Turns stored items into the numbers to sort by.
    fn to_ordinals<const N: usize>(self, items: &mut [W; N]);
}

/// Ordinals in shared memory and, in a stable sort, the place that each came from.
#[derive(Clone, Copy)]
pub(super) struct Staged<W, const STABLE: bool> {
    pub ordinals: Shared<W>,
    pub origins: Shared<u16>,
}

impl<W: Word, const STABLE: bool> Staged<W, STABLE> {
    #[inline(always)]
    fn skip(self, items: u32) -> Self {
        Self { ordinals: self.ordinals.skip(items), origins: self.origins.skip(items) }
    }

    #[inline(always)]
    fn set(self, slot: u32, ordinal: W, origin: u32) {
        self.ordinals.set(slot, ordinal);
        if STABLE {
            self.origins.set(slot, origin as u16);
        }
    }
}

/// The shared memory of a block sort, for a launch plan to size it by.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The most items that the threads' registers hold.
    pub most_items: u32,
    fixed_bytes: u32,
    bin_bytes: u32,
    origin_bytes: u32,
}

impl Footprint {
    const SPARE_SLOTS: u32 = LEAD + mend::RUN as u32;

    /// The bytes that `capacity` items of `width` bytes take. The bins lie over them.
    #[inline(always)]
    const fn stage_bytes(capacity: u32, width: u32) -> u32 {
        ((capacity + Self::SPARE_SLOTS) * width).next_multiple_of(16)
    }

    /// The shared memory for `capacity` items, in a stage `width` bytes wide.
    pub fn bytes(self, capacity: u32, width: u32) -> u32 {
        let staged = Self::stage_bytes(capacity, width) + Self::stage_bytes(capacity, self.origin_bytes);
        self.fixed_bytes + staged.max(self.bin_bytes)
    }

    /// The most items that fit in `bytes` of shared memory, in a stage `width` bytes wide.
    pub fn capacity(self, bytes: u32, width: u32) -> u32 {
        let slots = bytes.saturating_sub(self.fixed_bytes + 32) / (width + self.origin_bytes);
        slots.saturating_sub(Self::SPARE_SLOTS).min(self.most_items)
    }
}

/// A sort of up to `THREADS * ITEMS` ordinals, through `4 * QUADS` bins for each thread. `QUADS` is odd, so that
/// threads scan their bins without bank conflicts.
#[derive(Clone, Copy)]
pub struct BlockSort<W, const STABLE: bool, const THREADS: u32, const ITEMS: usize, const QUADS: usize> {
    /// Bytes from the staged ordinals to their origins.
    origins_offset: u32,
    word: PhantomData<W>,
}

impl<W: Word, const STABLE: bool, const THREADS: u32, const ITEMS: usize, const QUADS: usize>
    BlockSort<W, STABLE, THREADS, ITEMS, QUADS>
{
    const BINS: u32 = THREADS * 4 * QUADS as u32;

    /// Its shared memory.
    pub const FOOTPRINT: Footprint = Footprint {
        most_items: THREADS * ITEMS as u32,
        fixed_bytes: SCRATCH_BYTES + Ranker::<THREADS>::BYTES,
        bin_bytes: 4 * Self::BINS,
        origin_bytes: if STABLE { 2 } else { 0 },
    };

    /// A sort in shared memory sized by [`Footprint::bytes`] with the same arguments.
    #[inline(always)]
    pub(super) fn new(capacity: u32, width: u32) -> Self {
        Self { origins_offset: Footprint::stage_bytes(capacity, width), word: PhantomData }
    }

    #[inline(always)]
    fn scan_scratch() -> Shared<u32> {
        Shared::at_byte(0)
    }

    #[inline(always)]
    fn reduce_scratch() -> Shared<W> {
        Shared::at_byte(128)
    }

    /// The start of the stage. Once the sorted ordinals have been read, a caller may use it for as many other items.
    #[inline(always)]
    pub(super) fn stage<T>() -> Shared<T> {
        Shared::at_byte(Self::FOOTPRINT.fixed_bytes)
    }

    #[inline(always)]
    fn staged(self, slot: u32) -> Staged<W, STABLE> {
        Staged { ordinals: Self::stage(), origins: Self::stage().skip_bytes(self.origins_offset) }.skip(slot)
    }

    /// Sorts `len` items, at least one, whose ordinals lie in the inclusive `range` if that is known.
    ///
    /// The result is ready to read on return; all reading of `source` is over by then.
    #[inline(always)]
    pub(super) fn sort(self, source: impl Source<W>, len: u32, range: Option<(W, W)>) -> Staged<W, STABLE> {
        if len <= FEW {
            return self.sort_few(source, len);
        }
        let stripes = Stripes::new::<THREADS>(len);
        let is_crowded = self.stage_by_bins(Self::load(source, stripes), stripes, len, range);
        let mut mends = if is_crowded { 1 } else { MENDS };
        let mut most_digits = digits::leading_digits::<W>();
        loop {
            keep_rolled();
            let mut slot = LEAD;
            while slot > LEAD - mends * mend::RUN as u32 {
                keep_rolled();
                slot -= mend::RUN as u32;
                if mend::mend::<W, STABLE, THREADS>(self.staged(slot), len) {
                    return self.staged(slot);
                }
            }
            if self.stage_by_digits(source, stripes, len, most_digits) {
                return self.staged(LEAD);
            }
            (mends, most_digits) = (2, W::BITS);
        }
    }

    #[inline(always)]
    fn load(source: impl Source<W>, stripes: Stripes) -> [W; ITEMS] {
        let mut items = [W::ZERO; ITEMS];
        unroll!(i < ITEMS, {
            if (i as u32) < stripes.live {
                items[i] = source.read(stripes.place(i));
            }
        });
        source.to_ordinals(&mut items);
        items
    }

    #[inline(always)]
    fn sort_few(self, source: impl Source<W>, len: u32) -> Staged<W, STABLE> {
        let (staged, own) = (self.staged(0), thread());
        let (mut item, mut rank) = ([W::ZERO], 0);
        if own < len {
            item[0] = source.read(own);
            source.to_ordinals(&mut item);
            staged.ordinals.set(own, item[0]);
        }
        sync_block();
        if own < len {
            for place in 0..len {
                let other = staged.ordinals.get(place);
                rank += u32::from(mend::precedes::<W, true>((other, place), (item[0], own)));
            }
        }
        sync_block();
        if own < len {
            staged.set(rank, item[0], own);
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
