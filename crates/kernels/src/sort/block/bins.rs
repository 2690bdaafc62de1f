//! Staging items in the order of evenly spaced bins.

use lanewise_simt::{block_exclusive_sum, mul_high, sync_block, sync_block_any, thread, unroll};

use super::{BlockSort, LEAD, MENDS, mend};
use crate::sort::lane_counters::scan_quad;
use crate::sort::ranker::Stripes;
use crate::sort::reduce::block_range;
use crate::word::Word;

/// A rising map from the items of a range to bins.
#[derive(Clone, Copy)]
struct Spread<W, const STABLE: bool> {
    low: W,
    /// The leading zeros of the range's width.
    zeros: u32,
    /// In a stable sort of a narrow range, an item's place fills the bits below its ordinal, so repeats spread too.
    place_step: u32,
    scale: u32,
}

impl<W: Word, const STABLE: bool> Spread<W, STABLE> {
    #[inline(always)]
    fn new((low, high): (W, W), len: u32, bins: u32) -> Self {
        let width = high.wrapping_sub(low) | W::ONE;
        let zeros = width.leading_zeros();
        let below = u32::MAX.checked_shr(W::BITS - zeros).unwrap_or(0);
        let place_step = if STABLE { below / len } else { 0 };
        let greatest = Self::top_bits(width, zeros) | below;
        // One less than the quotient, so that rounding cannot carry the greatest item past the last bin.
        let scale = (bins as f32 * 4_294_967_296.0 / greatest as f32) as u32 - 1;
        Self { low, zeros, place_step, scale }
    }

    #[inline(always)]
    fn top_bits(offset: W, zeros: u32) -> u32 {
        if const { W::BITS < 32 } {
            (offset << zeros).low_u32() << 32u32.saturating_sub(W::BITS)
        } else {
            (offset << zeros >> W::BITS.saturating_sub(32)).low_u32()
        }
    }

    #[inline(always)]
    fn bin(self, ordinal: W, place: u32) -> u32 {
        mul_high(Self::top_bits(ordinal.wrapping_sub(self.low), self.zeros) + place * self.place_step, self.scale)
    }
}

impl<W: Word, const STABLE: bool, const THREADS: u32, const ITEMS: usize, const QUADS: usize>
    BlockSort<W, STABLE, THREADS, ITEMS, QUADS>
{
    /// Stages the items bin by bin, ready to mend. Returns whether a bin holds more than mending can put in order.
    #[inline(always)]
    pub(super) fn stage_by_bins(self, items: [W; ITEMS], stripes: Stripes, len: u32, range: Option<(W, W)>) -> bool {
        let (bins, quads) = (Self::stage::<u32>(), Self::stage::<[u32; 4]>());
        unroll!(i < QUADS, { quads.skip(thread()).set(i as u32 * THREADS, [0; 4]) });
        let range = if let Some(known) = range {
            sync_block();
            known
        } else {
            let (mut low, mut high) = (W::MAX, W::ZERO);
            each_live!(i < ITEMS, stripes.live, { (low, high) = (low.min(items[i]), high.max(items[i])) });
            block_range::<W, THREADS>(low, high, Self::reduce_scratch())
        };
        let spread = Spread::<W, STABLE>::new(range, len, Self::BINS);

        // First the bin in the low half and the rank within it in the high half; then the slot.
        let mut tags = [0; ITEMS];
        each_live!(i < ITEMS, stripes.live, {
            let bin = spread.bin(items[i], stripes.place(i));
            tags[i] = (bins.fetch_add(bin, 1) << 16) + bin;
        });
        sync_block();
        let is_crowded = Self::scan_bins();
        each_live!(i < ITEMS, stripes.live, { tags[i] = bins.get(tags[i] & 0xffff) + (tags[i] >> 16) });
        // The stage lies over the bins.
        sync_block();

        let staged = self.staged(LEAD);
        each_live!(i < ITEMS, stripes.live, { staged.set(tags[i], items[i], stripes.place(i)) });
        mend::pad(staged, len);
        sync_block();
        is_crowded
    }

    /// Turns counts into starts, and ends with a barrier.
    #[inline(always)]
    fn scan_bins() -> bool {
        let own = Self::stage::<[u32; 4]>().skip(thread() * QUADS as u32);
        let (mut total, mut union) = (0, 0);
        unroll!(i < QUADS, {
            let [a, b, c, d] = own.get(i as u32);
            total += a + b + c + d;
            union |= a | b | c | d;
        });
        let (mut start, _) = block_exclusive_sum::<THREADS>(total, Self::scan_scratch());
        unroll!(i < QUADS, { start = scan_quad(own.skip(i as u32), start) });
        sync_block_any(union >= MENDS * mend::ROUNDS as u32)
    }
}
