//! A merge sort of the proxies in place, for any distribution of items.

use core::hint::select_unpredictable as select;

use lanewise_simt::{keep_rolled, sync_block, sync_block_any, thread, unroll};

use super::proxy::{Staged, is_plain, slots};
use crate::word::Word;

/// The proxies that a thread merges at once; odd, so that neighbouring chunks start in different banks.
const CHUNK: usize = 9;
/// The most items for each thread.
pub const MOST_ITEMS: usize = 2 * CHUNK;

/// How staged items are compared.
pub trait Order: Copy {
    type Item: Copy;
    fn load(self, slot: u32) -> Self::Item;
    fn proxy(self, item: Self::Item) -> u32;
    fn precedes(self, a: Self::Item, b: Self::Item) -> bool;
}

/// By proxies alone.
#[derive(Clone, Copy)]
struct Exact;

impl Order for Exact {
    type Item = u32;

    #[inline(always)]
    fn load(self, slot: u32) -> u32 {
        slots().get(slot)
    }

    #[inline(always)]
    fn proxy(self, item: u32) -> u32 {
        item
    }

    #[inline(always)]
    fn precedes(self, a: u32, b: u32) -> bool {
        a < b
    }
}

/// By ordinals and, in a stable sort, then by proxies, which for equal ordinals rise with the origin.
impl<W: Word, const STABLE: bool> Order for Staged<W, STABLE> {
    type Item = (W, u32);

    #[inline(always)]
    fn load(self, slot: u32) -> (W, u32) {
        let proxy = slots().get(slot);
        (self.ordinal_of(proxy), proxy)
    }

    #[inline(always)]
    fn proxy(self, item: (W, u32)) -> u32 {
        item.1
    }

    #[inline(always)]
    fn precedes(self, a: (W, u32), b: (W, u32)) -> bool {
        if !STABLE {
            a.0 < b.0
        } else if const { W::BITS <= 32 } {
            (u64::from(a.0.low_u32()) << 32 | u64::from(a.1)) < (u64::from(b.0.low_u32()) << 32 | u64::from(b.1))
        } else {
            (a.0 < b.0) | ((a.0 == b.0) & (a.1 < b.1))
        }
    }
}

/// Sorts `len` proxies, and ends with a barrier.
#[inline(always)]
pub fn merge_sort<W: Word, const STABLE: bool, const THREADS: u32>(staged: Staged<W, STABLE>, len: u32) {
    if const { is_plain::<W, STABLE>() } || (STABLE && staged.is_exact()) {
        sort_by::<THREADS>(Exact, len);
    } else {
        sort_by::<THREADS>(staged, len);
    }
}

#[inline(always)]
pub fn sort_by<const THREADS: u32>(order: impl Order, len: u32) {
    let mut first = thread() * CHUNK as u32;
    while first < len {
        keep_rolled();
        sort_chunk(order, first, (len - first).min(CHUNK as u32));
        first += THREADS * CHUNK as u32;
    }
    sync_block();
    let mut chunks_in_run = 1;
    while chunks_in_run * (CHUNK as u32) < len {
        keep_rolled();
        let (mut merged, mut counts) = ([[0; CHUNK]; 2], [0; 2]);
        unroll!(c < 2, {
            counts[c] = merge_chunk(order, thread() + c as u32 * THREADS, chunks_in_run, len, &mut merged[c])
        });
        if sync_block_any(counts[0] | counts[1] != 0) {
            unroll!(c < 2, {
                let own = slots().skip((thread() + c as u32 * THREADS) * CHUNK as u32);
                unroll!(i < CHUNK, until counts[c], { own.set(i as u32, merged[c][i]) });
            });
            sync_block();
        }
        chunks_in_run *= 2;
    }
}

#[inline(always)]
fn sort_chunk<O: Order>(order: O, first: u32, count: u32) {
    let mut items = [order.load(first); CHUNK];
    unroll!(i < CHUNK - 1, { items[i + 1] = order.load(first + (i as u32 + 1).min(count - 1)) });
    // An insertion network, so that a short chunk stops early.
    unroll!(last < CHUNK, until count, {
        unroll!(step < CHUNK, {
            if step < last {
                let (a, b) = (items[last - step - 1], items[last - step]);
                let swap = order.precedes(b, a);
                (items[last - step - 1], items[last - step]) = (select(swap, b, a), select(swap, a, b));
            }
        });
    });
    unroll!(i < CHUNK, until count, { slots().skip(first).set(i as u32, order.proxy(items[i])) });
}

/// Finds one chunk of the merge of two runs. Returns how many proxies that is, or zero if they are in place.
///
/// Of equal bare keys it may take one twice and miss another, which changes no key.
#[inline(always)]
fn merge_chunk<O: Order>(order: O, chunk: u32, chunks_in_run: u32, len: u32, merged: &mut [u32; CHUNK]) -> u32 {
    let (first, run) = (chunk * CHUNK as u32, chunks_in_run * CHUNK as u32);
    let start = (chunk & !(2 * chunks_in_run - 1)) * CHUNK as u32;
    let (middle, end) = (start + run, (start + 2 * run).min(len));
    if first >= len || middle >= len {
        return 0;
    }
    let (left, right) = if first < middle { (first + CHUNK as u32 - 1, middle) } else { (middle - 1, first) };
    if !order.precedes(order.load(right), order.load(left)) {
        return 0;
    }

    // The earlier chunks take the left run up to `low`, and the right run up to `first + middle - low`.
    let (mut low, mut high) = ((first + middle).saturating_sub(end).max(start), first.min(middle));
    while low < high {
        keep_rolled();
        let probe = (low + high) / 2;
        if order.precedes(order.load(first + middle - probe - 1), order.load(probe)) {
            high = probe
        } else {
            low = probe + 1
        }
    }
    // `held` is the next item of one run, and `fresh` that of the run last taken from.
    let (mut held_at, mut fresh_at) = (low, first + middle - low);
    let (mut held, mut fresh) = (order.load(held_at), order.load(fresh_at.min(end - 1)));
    let (mut is_held_over, mut is_fresh_over) = (held_at == middle, fresh_at == end);
    unroll!(i < CHUNK, {
        let takes_fresh = !is_fresh_over & (is_held_over | order.precedes(fresh, held));
        merged[i] = order.proxy(select(takes_fresh, fresh, held));
        if i + 1 < CHUNK {
            held = select(takes_fresh, held, fresh);
            (held_at, fresh_at) = (select(takes_fresh, held_at, fresh_at), select(takes_fresh, fresh_at, held_at) + 1);
            (is_held_over, is_fresh_over) = (is_held_over | is_fresh_over, (fresh_at == middle) | (fresh_at >= end));
            if !is_fresh_over {
                fresh = order.load(fresh_at);
            }
        }
    });
    (end - first).min(CHUNK as u32)
}
