//! Storing the items that are kept, in order, and in a partition the others after them.

use lanewise_simt::{ballot, lane, lanes_below, warp};

use super::steps::{Select, Steps};
use super::stretch::{Stretch, store_rows};
use super::tile::Tile;
use super::{Args, Item, Partial};

#[inline(always)]
fn add(args: &Args) -> impl Fn(Item<2>, Item<2>) -> Item<2> + Copy {
    |a, b| <Select as Steps<0, 2>>::join(args, a, b)
}

#[inline(always)]
fn number(count: Partial<2>) -> u64 {
    <Select as Steps<0, 2>>::count(count)
}

/// Shows `visit` each item with its place, its flag and the flags set before it. Returns how many are set.
#[inline(always)]
fn rank<const W: usize, const ITEMS: usize>(
    args: &Args,
    stretch: Stretch<W, ITEMS>,
    visit: impl Fn(u32, Item<W>, bool, u32),
) -> u32 {
    let mut kept = 0;
    stretch.load(
        args,
        #[inline(always)]
        |row, item, is_kept| {
            let keeping = ballot(is_kept);
            visit(row + lane(), item, is_kept, kept + (keeping & lanes_below()).count_ones());
            kept += keeping.count_ones();
        },
    );
    kept
}

/// Each warp packs what it keeps of a stretch in shared memory, and stores it once the blocks before have counted.
#[inline(always)]
pub fn select<const W: usize, const ITEMS: usize>(args: Args) {
    let Some(tile) = Tile::own(&args) else { return };
    let stretch = tile.stretch::<W, ITEMS>(&args);
    let kept = rank(&args, stretch, |_, item, is_kept, rank| {
        if is_kept {
            stretch.staged.set(rank, item);
        }
    });
    let first = number(tile.before_warp(&args, [kept, 0], || args.initial(), add(&args)));
    stretch.store_at(&args, first, kept);
    if stretch.is_last {
        args.set_count(first + u64::from(kept));
    }
}

/// As [`select`], and packs the others from the back of the stage. [`count`] must have run on the same chain and cell.
#[inline(always)]
pub fn partition<const W: usize, const ITEMS: usize>(args: Args) {
    let Some(tile) = Tile::own(&args) else { return };
    let (stretch, back) = (tile.stretch::<W, ITEMS>(&args), 32 * args.items - 1);
    let kept = rank(&args, stretch, |place, item, is_kept, rank| {
        stretch.staged.set(if is_kept { rank } else { back - (place - rank) }, item)
    });
    let first = number(tile.before_warp(&args, [kept, 0], || Partial::NONE, add(&args)));
    stretch.store_at(&args, first, kept);
    let first = args.cell.cast::<u64>().get(0u32).wrapping_add(stretch.first).wrapping_sub(first);
    store_rows(&args, first, stretch.len - kept, |at| stretch.staged.get(back - at));
}

/// Counts what [`partition`] will put first. That then finds every total in the chain, and never waits.
#[inline(always)]
pub fn count<const W: usize, const ITEMS: usize>(args: Args) {
    let Some(tile) = Tile::own(&args) else { return };
    let kept = rank(&args, tile.stretch::<W, ITEMS>(&args), |_, _, _, _| ());
    let warps = tile.scan_warps(&args, [kept, 0], add(&args));
    if warp() == 0 {
        let own = warps.total();
        let before = args.chain.before(own.item, tile.is_last(&args), add(&args));
        if tile.is_last(&args) {
            args.set_count(number(before.then(own, add(&args))));
        }
    }
}
