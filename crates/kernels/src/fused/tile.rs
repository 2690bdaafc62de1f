//! A block's *tile* of a stretch for each warp, and how a warp learns the total of all that comes before its own.

use lanewise_simt::{ballot, block, lane, sync_block, thread, unroll, warp};

use super::stretch::{Items, Scanned, Stretch};
use super::{Args, Combine, Item, PREFETCH, PREFETCHED, Partial, THREADS, WARPS};

#[derive(Clone, Copy)]
pub struct Tile {
    /// The items of the whole pass.
    len: u64,
    start: u64,
}

impl Tile {
    /// This block's, unless it has no items. The first block always has one.
    #[inline(always)]
    pub fn own(args: &Args) -> Option<Self> {
        let (len, start) = (args.begin(), u64::from(block()) * u64::from(THREADS * args.items));
        (start < len || block() == 0).then_some(Self { len, start })
    }

    #[inline(always)]
    pub fn is_last(self, args: &Args) -> bool {
        self.len - self.start <= (THREADS * args.items).into()
    }

    #[inline(always)]
    pub fn stretch<const W: usize, const ITEMS: usize>(self, args: &Args) -> Stretch<W, ITEMS> {
        Stretch::new(args, u64::from(block() * WARPS + warp()), self.len)
    }

    /// Every warp's `total`, in the first warp. Has one barrier.
    #[inline(always)]
    pub fn scan_warps<const W: usize>(self, args: &Args, total: Item<W>, combine: impl Combine<W>) -> Scanned<W> {
        let has_items = self.start + u64::from(lane() * 32 * args.items) < self.len;
        Scanned::of_warps(total, ballot(has_items).count_ones().min(WARPS), combine)
    }

    /// Combines `initial` and the totals of all earlier warps.
    #[inline(always)]
    pub fn before_warp<const W: usize>(
        self,
        args: &Args,
        total: Item<W>,
        initial: impl FnOnce() -> Partial<W>,
        combine: impl Combine<W>,
    ) -> Partial<W> {
        let warps = self.scan_warps(args, total, combine);
        self.prefetch(args);
        if warp() == 0 {
            let initial = initial();
            let earlier = args.chain.before(initial.then(warps.total(), combine).item, true, combine);
            let before = (if block() == 0 { initial } else { earlier }).then(warps.before(), combine);
            if lane() < WARPS {
                Items::of_warps().set(lane(), before.item);
            }
        }
        sync_block();
        Partial { is_some: warp() != 0 || block() != 0 || args.has_initial != 0, item: Items::of_warps().get(warp()) }
    }

    /// Prefetches a later block's tile, which keeps the memory busy while blocks wait for each other.
    #[inline(always)]
    fn prefetch(self, args: &Args) {
        unroll!(round < 2, {
            let offset = (round as u32 * THREADS + thread()) * PREFETCHED;
            let index = self.start + args.lookahead + u64::from(offset);
            if offset < THREADS * args.items && index + u64::from(PREFETCHED) <= self.len {
                args.program.hole::<PREFETCH, 0, 0, 0>((index, 0), [], []);
            }
        });
    }
}
