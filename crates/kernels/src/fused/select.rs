//! Storing the items that are kept, in order, and in a partition the others after them.

use lanewise_simt::{ballot, lane, lanes_below, warp};

use super::Args;
use super::steps::{Select, Steps};
use super::stretch::store_rows;
use super::tile::Tile;

/// Each warp packs what it keeps of a stretch in shared memory, and stores it once the blocks before have counted.
///
/// With `BOTH_SIDES` it packs the others from the back. [`count`] must have run on the same chain and cell.
#[inline(always)]
pub fn select<const W: usize, const ITEMS: usize, const BOTH_SIDES: bool>(args: Args) {
    let Some(tile) = Tile::own(&args) else { return };
    let stretch = tile.stretch::<W, ITEMS>(&args);
    let (mut kept, back) = (0, 32 * args.items - 1);
    stretch.load(
        &args,
        #[inline(always)]
        |row, item, is_kept| {
            let keeping = ballot(is_kept);
            let rank = kept + (keeping & lanes_below()).count_ones();
            if BOTH_SIDES || is_kept {
                stretch.staged.set(if is_kept { rank } else { back - (row + lane() - rank) }, item);
            }
            kept += keeping.count_ones();
        },
    );
    let add = |a, b| <Select as Steps<W, 2>>::join(&args, a, b);
    let first = <Select as Steps<W, 2>>::count(tile.before_warp(&args, [kept, 0], || args.initial(), add));
    stretch.store_at(&args, first, kept);
    if BOTH_SIDES {
        let first = args.cell.cast::<u64>().get(0u32).wrapping_add(stretch.first).wrapping_sub(first);
        store_rows(&args, first, stretch.len - kept, |at| stretch.staged.get(back - at));
    } else if stretch.is_last {
        args.set_count(first + u64::from(kept));
    }
}

/// Counts what [`select`] would keep. That then finds every total in the chain, and never waits.
#[inline(always)]
pub fn count<const W: usize, const ITEMS: usize>(args: Args) {
    let Some(tile) = Tile::own(&args) else { return };
    let mut kept = 0;
    tile.stretch::<W, ITEMS>(&args).load(
        &args,
        #[inline(always)]
        |_, _, is_kept| kept += ballot(is_kept).count_ones(),
    );
    let add = |a, b| <Select as Steps<W, 2>>::join(&args, a, b);
    let warps = tile.scan_warps(&args, [kept, 0], add);
    if warp() == 0 {
        let own = warps.total();
        let before = args.chain.before(own.item, tile.is_last(&args), add);
        if tile.is_last(&args) {
            args.set_count(<Select as Steps<W, 2>>::count(before.then(own, add)));
        }
    }
}
