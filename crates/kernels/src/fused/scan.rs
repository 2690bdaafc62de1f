//! Combining each item with those before it.

use lanewise_simt::{block, lane, sync_block, sync_warp, warp};

use super::stretch::{Items, Scanned, Stretch};
use super::{Args, Partial, WARPS};

/// A block scans a stretch for each warp. The items wait in shared memory for the total of the blocks before, so that
/// many blocks can be in flight.
#[inline(always)]
pub fn scan<const W: usize, const ITEMS: usize>(args: Args) {
    let len = args.begin();
    let combine = |a, b| args.combine::<W>(a, b);
    let stretch_len = u64::from(Stretch::<W, ITEMS>::LEN);
    let left = len.saturating_sub(u64::from(block() * WARPS) * stretch_len);
    if left == 0 {
        return;
    }
    let stretch = Stretch::<W, ITEMS>::new(u64::from(block() * WARPS + warp()), len);
    let lanes = Scanned::new(stretch.load_and_fold(&args), stretch.lanes(), combine);
    let live_warps = (left.min(stretch_len * u64::from(WARPS)) as u32).div_ceil(stretch_len as u32);
    let warps = Scanned::of_warps(lanes.total().item, live_warps, combine);
    args.prefetch(WARPS * Stretch::<W, ITEMS>::LEN, len);
    if warp() == 0 {
        let initial = args.initial();
        let earlier = args.chain.before(initial.then(warps.total(), combine).item, true, combine);
        let before = (if block() == 0 { initial } else { earlier }).then(warps.before(), combine);
        if lane() < WARPS {
            Items::of_warps().set(lane(), before.item);
        }
    }
    sync_block();

    let is_some = warp() != 0 || block() != 0 || args.has_initial != 0;
    let before = Partial { is_some, item: Items::of_warps().get(warp()) }.then(lanes.before(), combine);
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
