//! A stable radix sort in shared memory, least significant digit first.

use lanewise_simt::{Shared, block_exclusive_sum, keep_rolled, sync_block, unroll};

use super::{BlockSort, LEAD, SCRATCH_BYTES, Source, mend};
use crate::sort::ranker::{Ranker, Stripes};
use crate::sort::reduce::block_union;
use crate::word::Word;

/// How many of its top digits a wide ordinal is sorted by at first. They seldom leave more than mending can finish.
#[inline(always)]
pub const fn leading_digits<W: Word>() -> u32 {
    if W::BITS > 64 { 6 } else { 4 }
}

/// The bits of `varying` below its top `digits` digits, each of which starts at a varying bit.
#[inline(always)]
fn below_digits<W: Word>(mut varying: W, digits: u32) -> W {
    let mut taken = 0;
    while taken < digits && varying != W::ZERO {
        keep_rolled();
        varying = varying & W::low_bits((W::BITS - varying.leading_zeros()).saturating_sub(8));
        taken += 1;
    }
    varying
}

impl<W: Word, const STABLE: bool, const THREADS: u32, const ITEMS: usize, const QUADS: usize>
    BlockSort<W, STABLE, THREADS, ITEMS, QUADS>
{
    /// Stages the items in the order of their top `most_digits` varying digits, ready to mend. Returns whether that
    /// took in every varying bit, and so sorted them.
    #[inline(always)]
    pub(super) fn stage_by_digits(self, source: impl Source<W>, stripes: Stripes, len: u32, most_digits: u32) -> bool {
        let staged = self.staged(LEAD);
        let mut first = [source.read(0)];
        let mut items = Self::load(source, stripes);
        source.to_ordinals(&mut first);
        let mut differing = W::ZERO;
        each_live!(i < ITEMS, stripes.live, { differing = differing | (items[i] ^ first[0]) });
        let varying = block_union::<W, THREADS>(differing, Self::reduce_scratch());
        // One more digit costs about as much as a mend, and cannot fail.
        let is_whole = const { W::BITS <= 32 } || below_digits(varying, most_digits + 1) == W::ZERO;
        let mut remaining = if is_whole { varying } else { varying ^ below_digits(varying, most_digits) };

        // An item's origin in the high half; the low half takes its rank.
        let mut tags = [0; ITEMS];
        unroll!(i < ITEMS, { tags[i] = if STABLE { stripes.place(i) << 16 } else { 0 } });
        mend::pad(staged, len);
        loop {
            keep_rolled();
            let shift = remaining.trailing_zeros() % W::BITS;
            remaining = remaining & !W::low_bits(shift + 8);
            let digit = |item: W| (item >> shift).low_u32() & 0xff;

            let ranker = Ranker::<THREADS>(Shared::at_byte(SCRATCH_BYTES));
            ranker.clear();
            each_live!(i < ITEMS, stripes.rounds, {
                tags[i] += ranker.rank(digit(items[i]), (i as u32) < stripes.live)
            });
            sync_block();
            ranker.set_starts(block_exclusive_sum::<THREADS>(ranker.scanned_total(), Self::scan_scratch()).0);
            sync_block();
            each_live!(i < ITEMS, stripes.live, {
                staged.set(ranker.start(digit(items[i])) + (tags[i] & 0xffff), items[i], tags[i] >> 16);
            });
            sync_block();
            if remaining == W::ZERO {
                return is_whole;
            }
            unroll!(i < ITEMS, { (items[i], tags[i]) = (W::ZERO, 0) });
            each_live!(i < ITEMS, stripes.live, {
                items[i] = staged.ordinals.get(stripes.place(i));
                tags[i] = if STABLE { u32::from(staged.origins.get(stripes.place(i))) << 16 } else { 0 };
            });
        }
    }
}
