//! Storing the items that are kept, in order.

use lanewise_simt::{ballot, block, lane, lanes_below, sync_block, warp};

use super::stretch::{Items, Scanned, Stretch};
use super::{Args, Item, PRESENCE, Partial, WARPS};

#[inline(always)]
fn number([low, high]: Item<2>) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline(always)]
fn add(a: Item<2>, b: Item<2>) -> Item<2> {
    let sum = number(a) + number(b);
    [sum as u32, (sum >> 32) as u32]
}

/// Each warp packs what it keeps of a stretch in shared memory, and stores it once the blocks before have counted.
#[inline(always)]
pub fn select<const W: usize, const ITEMS: usize>(args: Args) {
    let len = args.begin();
    let tile = u64::from(WARPS * Stretch::<W, ITEMS>::LEN);
    let start = u64::from(block()) * tile;
    if start >= len && block() != 0 {
        return;
    }
    let stretch = Stretch::<W, ITEMS>::new(u64::from(block() * WARPS + warp()), len);
    let mut kept = 0;
    stretch.load(
        &args,
        #[inline(always)]
        |_, item, is_kept| {
            let keeping = ballot(is_kept);
            if is_kept {
                stretch.staged.set(kept + (keeping & lanes_below()).count_ones(), item);
            }
            kept += keeping.count_ones();
        },
    );

    let warps = Scanned::of_warps([kept, 0], WARPS, add);
    args.prefetch(WARPS * Stretch::<W, ITEMS>::LEN, len);
    if warp() == 0 {
        let initial = Partial::some(args.initial().item);
        let own = initial.then(warps.total(), add);
        let earlier = args.chain.before(own.item, true, add);
        let before = initial.then(earlier, add).then(warps.before(), add);
        if lane() < WARPS {
            Items::of_warps().set(lane(), before.item);
        }
        if start + tile >= len && lane() == 0 && !args.cell.is_empty() {
            args.cell.cast().set(0u32, earlier.then(own, add).item);
            args.cell.set(PRESENCE, 1);
        }
    }
    sync_block();

    stretch.store_at(&args, number(Items::of_warps().get(warp())), kept);
}
