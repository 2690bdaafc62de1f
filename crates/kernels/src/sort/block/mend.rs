//! Odd-even transposition of nearly sorted proxies, in registers.
//!
//! Each warp sorts a window and keeps all but the lanes at its ends, which only complete the bins that cross its edges.

use lanewise_simt::{any, keep_rolled, lane, shuffle_down, shuffle_up, sync_block, thread, unroll, warp};

use super::merge::Order;
use super::proxy::{Staged, slots};
use crate::word::Word;

/// The neighbouring proxies in a thread: an odd number of quads, so that loading them meets no bank conflicts.
pub const RUN: usize = 20;
/// Every bin must hold fewer items than this power of two, and so less than a run.
pub const CROWD: u32 = 16;
/// Enough for a key that has about 150 copies in a bucket of the usual length.
const TIDYING_ROUNDS: u32 = 24;
/// The proxies that a warp keeps.
pub const WINDOW: u32 = 30 * RUN as u32;

/// Fills the last thread's run with proxies that stay behind all others.
#[inline(always)]
pub fn pad(len: u32) {
    if thread() < RUN as u32 {
        slots().set(len + thread(), u32::MAX);
    }
}

/// Sorts padded proxies whose bins are in order, and ends with a barrier.
#[inline(always)]
pub fn mend<W: Word, const STABLE: bool>(staged: Staged<W, STABLE>, len: u32) {
    let window = warp() * WINDOW;
    let slot = (window + lane() * RUN as u32).wrapping_sub(RUN as u32);
    let has_items = slot < len && window < len;
    let mut run = [if thread() == 0 { 0 } else { u32::MAX }; RUN];
    if has_items {
        run = load(slot);
    }
    sync_block();
    let mut ties = 0;
    if window < len {
        transpose(&mut run);
        while !transpose_twice(&mut run) {
            keep_rolled();
        }
        let is_kept = has_items && (1..31).contains(&lane());
        if is_kept {
            store(slot, run);
        }
        if !staged.is_exact() {
            ties = find_ties(run, staged.origin_mask, if has_items { len - slot - 1 } else { 0 });
            ties = if is_kept { ties } else { 0 };
        }
    }
    sync_block();
    if !staged.is_exact() {
        break_ties(staged, slot, ties);
        sync_block();
    }
}

/// Puts nearly sorted proxies in order within each warp's own, which spares a merge sort most of its work on repeated
/// keys. Ends with a barrier.
#[inline(always)]
pub fn tidy(len: u32) {
    let slot = thread() * RUN as u32;
    if warp() * 32 * (RUN as u32) < len {
        let mut run = if slot < len { load(slot) } else { [u32::MAX; RUN] };
        let mut tries = 1;
        while !transpose_twice(&mut run) && tries < TIDYING_ROUNDS / 4 {
            keep_rolled();
            tries += 1;
        }
        if slot < len {
            store(slot, run);
        }
    }
    sync_block();
}

#[inline(always)]
fn load(slot: u32) -> [u32; RUN] {
    let mut run = [0; RUN];
    unroll!(i < RUN / 4, {
        let four: [u32; 4] = slots().skip(slot).cast().get(i as u32);
        unroll!(j < 4, { run[4 * i + j] = four[j] });
    });
    run
}

#[inline(always)]
fn store(slot: u32, run: [u32; RUN]) {
    unroll!(i < RUN / 4, {
        slots().skip(slot).cast().set(i as u32, [run[4 * i], run[4 * i + 1], run[4 * i + 2], run[4 * i + 3]])
    });
}

/// An even round and an odd one.
#[inline(always)]
fn transpose(run: &mut [u32; RUN]) {
    let exchange =
        |run: &mut [u32; RUN], i: usize| (run[i], run[i + 1]) = (run[i].min(run[i + 1]), run[i].max(run[i + 1]));
    unroll!(i < RUN / 2, { exchange(run, 2 * i) });
    let (before, after) = (shuffle_up(run[RUN - 1], 1), shuffle_down(run[0], 1));
    run[0] = if lane() == 0 { run[0] } else { run[0].max(before) };
    run[RUN - 1] = if lane() == 31 { run[RUN - 1] } else { run[RUN - 1].min(after) };
    unroll!(i < RUN / 2 - 1, { exchange(run, 2 * i + 1) });
}

/// Returns whether the window ended in order.
#[inline(always)]
fn transpose_twice(run: &mut [u32; RUN]) -> bool {
    transpose(run);
    transpose(run);
    // The last round left every other pair in order.
    let mut is_unsorted = false;
    unroll!(i < RUN / 2, { is_unsorted |= run[2 * i + 1] < run[2 * i] });
    !any(is_unsorted)
}

/// A bit for each proxy that shares its prefix with the next, in the groups that begin in this run. They may end in
/// the next. Only the first `pairs` proxies have a next.
#[inline(always)]
fn find_ties(run: [u32; RUN], origin_mask: u32, pairs: u32) -> u64 {
    let after = shuffle_down(run[0], 1);
    let mut own = 0u32;
    unroll!(i < RUN, {
        let next = if i + 1 < RUN { run[(i + 1) % RUN] } else { after };
        if (run[i] ^ next) & !origin_mask == 0 {
            own |= 1 << i;
        }
    });
    own &= (1 << pairs.min(RUN as u32)) - 1;
    let continues = |ties: u32, last: u32| ties & !ties.wrapping_add(last >> (RUN - 1));
    let (inherited, passed_on) = (continues(own, shuffle_up(own, 1)), continues(shuffle_down(own, 1), own));
    u64::from(own ^ inherited) | u64::from(passed_on) << RUN
}

/// An insertion sort of each group of tied proxies, by their items.
#[inline(always)]
fn break_ties<W: Word, const STABLE: bool>(staged: Staged<W, STABLE>, slot: u32, ties: u64) {
    let (mut left, mut group_start) = (ties, 0);
    while left != 0 {
        keep_rolled();
        let tie = left.trailing_zeros();
        left &= left - 1;
        if (ties << 1 >> tie) & 1 == 0 {
            group_start = slot + tie;
        }
        let mut at = slot + tie + 1;
        let item = staged.load(at);
        while at > group_start {
            keep_rolled();
            let earlier = staged.load(at - 1);
            if !staged.precedes(item, earlier) {
                break;
            }
            slots().set(at, staged.proxy(earlier));
            at -= 1;
        }
        slots().set(at, staged.proxy(item));
    }
}
