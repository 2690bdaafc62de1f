//! Odd-even transposition of nearly sorted items, in registers.

use lanewise_simt::{keep_rolled, lane, shuffle_down, shuffle_up, sync_block, sync_block_any, thread, unroll, warp};

use super::Staged;
use crate::word::Word;

/// The neighbouring items in a thread: an odd number of pairs, so that loading them meets no bank conflicts.
pub const RUN: usize = 10;
/// The rounds of one mend, which sort any bin of as many items. Fewer than `RUN`, so that one lane at each end of a
/// warp's window absorbs all that the window's edges get wrong.
pub const ROUNDS: usize = 8;
/// The items that a warp finishes in one window.
const WINDOW: u32 = 30 * RUN as u32;

/// An ordinal and its origin.
type Item<W> = (W, u32);

#[inline(always)]
pub fn precedes<W: Word, const STABLE: bool>(a: Item<W>, b: Item<W>) -> bool {
    if !STABLE {
        a.0 < b.0
    } else if const { W::BITS <= 32 } {
        (u64::from(a.0.low_u32()) << 32 | u64::from(a.1)) < (u64::from(b.0.low_u32()) << 32 | u64::from(b.1))
    } else {
        (a.0 < b.0) | ((a.0 == b.0) & (a.1 < b.1))
    }
}

#[inline(always)]
fn ordered<W: Word, const STABLE: bool>(a: Item<W>, b: Item<W>) -> (Item<W>, Item<W>) {
    let swap = precedes::<W, STABLE>(b, a);
    let pick = core::hint::select_unpredictable::<W>;
    let pick_origin = core::hint::select_unpredictable::<u32>;
    ((pick(swap, b.0, a.0), pick_origin(swap, b.1, a.1)), (pick(swap, a.0, b.0), pick_origin(swap, a.1, b.1)))
}

/// Fills the last thread's run with items that stay behind all others. A barrier must follow.
#[inline(always)]
pub fn pad<W: Word, const STABLE: bool>(staged: Staged<W, STABLE>, len: u32) {
    if thread() < RUN as u32 - 1 {
        staged.set(len + thread(), W::MAX, u32::from(u16::MAX));
    }
}

/// Runs `ROUNDS` rounds over the padded items that start one run into `to`, and writes them from its start, which
/// keeps clear of what later windows read. Returns, after a barrier, whether they are now sorted.
#[inline(always)]
pub fn mend<W: Word, const STABLE: bool, const THREADS: u32>(to: Staged<W, STABLE>, len: u32) -> bool {
    let mut is_unsorted = false;
    let mut sweep = 0;
    while sweep < len {
        keep_rolled();
        let window = sweep + warp() * WINDOW;
        // This lane reads the run at `slot`, which is the one that it writes a run earlier.
        let slot = window + lane() * RUN as u32;
        let has_items = slot.wrapping_sub(RUN as u32) < len;
        let mut run = [if slot == 0 { (W::ZERO, 0) } else { (W::MAX, u32::MAX) }; RUN];
        if has_items && window < len {
            run = load(to.skip(slot));
        }
        sync_block();
        if window < len {
            let is_sorted = transpose::<W, STABLE>(&mut run);
            if has_items && (1..31).contains(&lane()) {
                is_unsorted |= !is_sorted;
                store(to.skip(slot - RUN as u32), run);
            }
        }
        sweep += THREADS / 32 * WINDOW;
    }
    !sync_block_any(is_unsorted)
}

/// Returns whether the run ended in order.
#[inline(always)]
fn transpose<W: Word, const STABLE: bool>(run: &mut [Item<W>; RUN]) -> bool {
    let next_first = |first: Item<W>| (shuffle_down(first.0, 1), if STABLE { shuffle_down(first.1, 1) } else { 0 });
    for _ in 0..ROUNDS / 2 {
        unroll!(i < RUN / 2, { (run[2 * i], run[2 * i + 1]) = ordered::<W, STABLE>(run[2 * i], run[2 * i + 1]) });
        let last = run[RUN - 1];
        let before = (shuffle_up(last.0, 1), if STABLE { shuffle_up(last.1, 1) } else { 0 });
        run[RUN - 1] = ordered::<W, STABLE>(last, next_first(run[0])).0;
        run[0] = ordered::<W, STABLE>(before, run[0]).1;
        unroll!(i < RUN / 2 - 1, {
            (run[2 * i + 1], run[2 * i + 2]) = ordered::<W, STABLE>(run[2 * i + 1], run[2 * i + 2]);
        });
    }
    // The last round left every other pair in order.
    let mut is_unsorted = false;
    unroll!(i < RUN / 2, { is_unsorted |= precedes::<W, STABLE>(run[2 * i + 1], run[2 * i]) });
    !is_unsorted
}

#[inline(always)]
fn load<W: Word, const STABLE: bool>(from: Staged<W, STABLE>) -> [Item<W>; RUN] {
    let mut run = [(W::ZERO, 0); RUN];
    unroll!(i < RUN / 2, {
        let [first, second] = from.ordinals.cast::<[W; 2]>().get(i as u32);
        let origins = if STABLE { from.origins.cast::<u32>().get(i as u32) } else { 0 };
        (run[2 * i], run[2 * i + 1]) = ((first, origins & 0xffff), (second, origins >> 16));
    });
    run
}

#[inline(always)]
fn store<W: Word, const STABLE: bool>(to: Staged<W, STABLE>, run: [Item<W>; RUN]) {
    unroll!(i < RUN / 2, {
        let (first, second) = (run[2 * i], run[2 * i + 1]);
        to.ordinals.cast().set(i as u32, [first.0, second.0]);
        if STABLE {
            to.origins.cast().set(i as u32, first.1 | second.1 << 16);
        }
    });
}
