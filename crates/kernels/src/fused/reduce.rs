//! Combining all the items into one.

use lanewise_simt::{block, blocks, keep_rolled, lane, sync_warp, thread, unroll, warp};

use super::stretch::{Scanned, Stretch};
use super::{Args, BATCH, Fault, PRESENCE, Partial, THREADS, WARPS};

/// Keeps the items in order: each warp takes a run of stretches.
#[inline(always)]
pub fn reduce<const W: usize, const ITEMS: usize>(args: Args) {
    let len = args.begin();
    let combine = |a, b| args.combine::<W>(a, b);
    let stretches = len.div_ceil((32 * args.items).max(1).into());
    let share = stretches.div_ceil(u64::from(blocks() * WARPS).max(1)).max(1);
    let warps = stretches.div_ceil(share) as u32;
    let mut index = u64::from(block() * WARPS + warp()) * share;
    let (end, mut total) = ((index + share).min(stretches), Partial::NONE);
    while index < end {
        keep_rolled();
        let stretch = Stretch::<W, ITEMS>::new(&args, index, len);
        stretch.stage(&args);
        total = total.then(stretch.total(&args), combine);
        sync_warp();
        index += 1;
    }
    finish(&args, total, warps);
}

/// For an operator that commutes: the blocks take tiles in turn, and each thread combines what it loads.
#[inline(always)]
pub fn reduce_loosely<const W: usize, const ITEMS: usize>(args: Args) {
    let len = args.begin();
    let combine = |a, b| args.combine::<W>(a, b);
    let tile = u64::from(THREADS) * ITEMS as u64;
    let (own_start, own) = (u64::from(block()) * tile, u64::from(thread()));
    let (mut start, mut total) = (own_start, Partial::NONE);
    while start + tile <= len {
        keep_rolled();
        let mut items = [[0; W]; ITEMS];
        unroll!(i < ITEMS, { items[i] = args.load((start + own, i as u32 * THREADS)).0 });
        unroll!(i < ITEMS - 1, { items[0] = combine(items[0], items[i + 1]) });
        total = total.then(Partial::some(items[0]), combine);
        start += u64::from(blocks()) * tile;
    }
    let (left, mut offset) = (len.saturating_sub(start) as u32, thread());
    while offset < left {
        keep_rolled();
        let batch = args.load_batch(start, offset, THREADS, left);
        unroll!(i < BATCH, {
            total = total.then(Partial { is_some: offset + i as u32 * THREADS < left, item: batch[i].0 }, combine)
        });
        offset += BATCH as u32 * THREADS;
    }
    let lanes = len.saturating_sub(own_start + u64::from(32 * warp())).min(32) as u32;
    // Only the last block that has items can have warps with none.
    let whole = (len / tile).min(blocks().into()) as u32;
    let warps = whole * WARPS + if whole < blocks() { ((len % tile) as u32).div_ceil(32).min(WARPS) } else { 0 };
    finish(&args, Scanned::new(total.item, lanes, combine).total(), warps);
}

/// Combines the totals of the launch's first `warps` warps, and stores the result.
#[inline(always)]
fn finish<const W: usize>(args: &Args, total: Partial<W>, warps: u32) {
    let combine = |a, b| args.combine::<W>(a, b);
    let last = warps.saturating_sub(1) / WARPS;
    if block() > last {
        return;
    }
    let scanned = Scanned::of_warps(total.item, (warps - block() * WARPS).min(WARPS), combine);
    if warp() != 0 {
        return;
    }
    let own = args.initial().then(scanned.total(), combine);
    let before = args.chain.before(own.item, block() == last, combine);
    if block() == last && lane() == 0 {
        let result = before.then(own, combine);
        if result.is_some {
            args.store((0, 0), result.item);
        } else if args.cell_has_presence() {
            (0..PRESENCE).for_each(|word| args.cell.set(word, 0));
        } else {
            args.len.fault.set(0u32, Fault::Empty as u32);
        }
        if args.cell_has_presence() {
            args.cell.set(PRESENCE, result.is_some.into());
        }
    }
}
