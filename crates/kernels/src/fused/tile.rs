//! A block's *tile* of a stretch for each warp, and how a warp learns the total of all that comes before its own.

use lanewise_simt::{ballot, block, blocks, lane, sync_block, thread, warp};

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
        before_own_warp(args, warps, initial, combine)
    }

    /// Prefetches a later block's tile, which keeps the memory busy while blocks wait for each other.
    #[inline(always)]
    fn prefetch(self, args: &Args) {
        let offset = thread() * PREFETCHED;
        let index = self.start + args.lookahead + u64::from(offset);
        if offset < THREADS * args.items && index + u64::from(PREFETCHED) <= self.len {
            args.program.hole::<PREFETCH, 0, 0, 0>((index, 0), [], []);
        }
    }
}

/// Combines `initial` and the totals of all earlier warps, given those of this block's. Has one barrier.
#[inline(always)]
pub fn before_own_warp<const W: usize>(
    args: &Args,
    warps: Scanned<W>,
    initial: impl FnOnce() -> Partial<W>,
    combine: impl Combine<W>,
) -> Partial<W> {
    if warp() == 0 {
        look_back(args, (block(), blocks()), warps, initial(), combine, Items::of_warps());
    }
    sync_block();
    before_stretch(args, block(), warp(), Items::of_warps())
}

/// Publishes the total of a tile's `warps`, and writes what comes before each to `before`. One warp calls it.
#[inline(always)]
pub fn look_back<const W: usize>(
    args: &Args,
    (tile, tiles): (u32, u32),
    warps: Scanned<W>,
    initial: Partial<W>,
    combine: impl Combine<W>,
    before: Items<W>,
) {
    let earlier = args.chain.before_tile(tile, tiles, initial.then(warps.total(), combine).item, true, combine);
    let own = (if tile == 0 { initial } else { earlier }).then(warps.before(), combine);
    if lane() < WARPS {
        before.set(lane(), own.item);
    }
}

/// What [`look_back`] wrote for one stretch of a tile.
#[inline(always)]
pub fn before_stretch<const W: usize>(args: &Args, tile: u32, stretch: u32, before: Items<W>) -> Partial<W> {
    Partial { is_some: stretch != 0 || tile != 0 || args.has_initial != 0, item: before.get(stretch) }
}
