//! Combining each item with those before it.

use lanewise_simt::sync_warp;

use super::stretch::Scanned;
use super::tile::Tile;
use super::{Args, Partial};

/// A block scans a stretch for each warp. The items wait in shared memory for the total of the blocks before, so that
/// many blocks can be in flight.
#[inline(always)]
pub fn scan<const W: usize, const ITEMS: usize>(args: Args) {
    let Some(tile) = Tile::own(&args).filter(|tile| !tile.is_empty()) else { return };
    let combine = |a, b| args.combine::<W>(a, b);
    let stretch = tile.stretch::<W, ITEMS>(&args);
    let lanes = Scanned::new(stretch.load_and_fold(&args), stretch.lanes(), combine);
    let before = tile.before_warp(&args, lanes.total().item, || args.initial(), combine, || ());

    let before = before.then(lanes.before(), combine);
    let (own, count) = stretch.own();
    if count != 0 {
        let mut through = before.then(Partial::some(own.get(0)), combine).item;
        own.set(0, if args.is_exclusive != 0 { before.item } else { through });
        let mut i = 1;
        while i < count {
            let before = through;
            through = combine(before, own.get(i));
            own.set(i, if args.is_exclusive != 0 { before } else { through });
            i += 1;
        }
    }
    sync_warp();
    stretch.store(&args);
}
