//! Storing the items that are kept, in order, and in a partition the others after them.

use lanewise_simt::{ballot, lane, lanes_below, sync_warp, warp};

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

/// Shows `visit` each item with its place, its flag and `kept` plus the flags before it. Returns that after them all.
#[inline(always)]
fn rank<const W: usize, const ITEMS: usize>(
    args: &Args,
    stretch: Stretch<W, ITEMS>,
    mut kept: u32,
    visit: impl Fn(u32, Item<W>, bool, u32),
) -> u32 {
    stretch.load(
        args,
        #[inline(always)]
        |row, item, is_kept| {
            let keeping = ballot(is_kept);
            visit(row + lane(), item, is_kept, kept.wrapping_add((keeping & lanes_below()).count_ones()));
            kept = kept.wrapping_add(keeping.count_ones());
        },
    );
    kept
}

/// Each warp packs what it keeps of a stretch in shared memory, and stores it once the blocks before have counted.
///
/// The speed follows the items in flight, so a stretch has `MORE` rows than the stage. If the results overflow it,
/// those rows are loaded again.
#[inline(always)]
pub fn select<const W: usize, const ITEMS: usize, const MORE: usize>(args: Args) {
    let Some(tile) = Tile::own(&args) else { return };
    let ((sure, more), room) = (tile.stretch::<W, ITEMS>(&args).split::<MORE>(), Stretch::<W, ITEMS>::MOST);
    let stage = |_, item, is_kept: bool, rank| {
        if is_kept & (rank < room) {
            sure.staged.set(rank, item);
        }
    };
    let surely_kept = rank(&args, sure, 0, stage);
    let kept = rank(&args, more, surely_kept, stage);
    let first = number(tile.before_warp(&args, [kept, 0], || args.initial(), add(&args)));
    sure.store_at(&args, first, kept.min(room));
    if kept > room {
        sync_warp();
        rank(&args, more, surely_kept.wrapping_sub(room), stage);
        sync_warp();
        sure.store_at(&args, first + u64::from(room), kept - room);
    }
    if sure.is_last {
        args.set_count(first + u64::from(kept));
    }
}

/// As [`select`], and packs the others from the back of the stage. [`count`] must have run on the same chain and cell.
#[inline(always)]
pub fn partition<const W: usize, const ITEMS: usize>(args: Args) {
    let Some(tile) = Tile::own(&args) else { return };
    let (stretch, back) = (tile.stretch::<W, ITEMS>(&args), 32 * args.items - 1);
    let kept = rank(&args, stretch, 0, |place, item, is_kept, rank| {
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
    let kept = rank(&args, tile.stretch::<W, ITEMS>(&args), 0, |_, _, _, _| ());
    let warps = tile.scan_warps(&args, [kept, 0], add(&args));
    if warp() == 0 {
        let own = warps.total();
        let before = args.chain.before(own.item, tile.is_last(&args), add(&args));
        if tile.is_last(&args) {
            args.set_count(number(before.then(own, add(&args))));
        }
    }
}
