//! Staging proxies in the order of evenly spaced bins.

use lanewise_simt::{Shared, sync_block, sync_block_any, thread, unroll};

use super::proxy::{Spread, Staged, is_plain, slots};
use super::{BlockSort, Source, mend};
use crate::sort::lane_counters::scan_counts;
use crate::sort::reduce::block_range;
use crate::word::Word;

/// Repeats a body for those of a thread's items that exist.
macro_rules! each_item {
    ($i:ident < $count:ident, $is_live:ident, $body:block) => {
        unroll!($i < $count, {
            if $is_live($i) {
                $body
            }
        })
    };
}
pub(super) use each_item;

impl<W: Word, const STABLE: bool, const THREADS: u32, const ITEMS: usize, const QUADS: usize>
    BlockSort<W, STABLE, THREADS, ITEMS, QUADS>
{
    /// Loads from `SURE` to `N` items a thread, and stages them. Also returns whether a bin holds more than mending
    /// can put in order. A barrier must follow.
    #[inline(always)]
    pub(super) fn stage_by_bins<const SURE: usize, const N: usize>(
        self,
        source: impl Source<W>,
        len: u32,
        range: Option<(W, W)>,
    ) -> (Staged<W, STABLE>, bool) {
        let (own, mut items) = (thread(), [W::ZERO; N]);
        let is_live = |i: usize| i < SURE || (i < ITEMS && own + i as u32 * THREADS < len);
        each_item!(i < N, is_live, { items[i] = source.read(own, i as u32 * THREADS) });
        unroll!(i < QUADS, { slots().cast().skip(own).set(i as u32 * THREADS, [0u32; 4]) });
        source.to_ordinals(&mut items);
        let range = if let Some(known) = range {
            sync_block();
            known
        } else {
            let (mut low, mut high) = (W::MAX, W::ZERO);
            each_item!(i < N, is_live, { (low, high) = (low.min(items[i]), high.max(items[i])) });
            block_range::<W, THREADS>(low, high, Shared::at_byte(128))
        };
        let spread = Spread::<W, STABLE>::new(range, len, Self::BINS);
        let staged = spread.staged(self.stage());

        let (mut proxies, mut tags) = ([0; N], [0; N]);
        each_item!(i < N, is_live, {
            if const { !is_plain::<W, STABLE>() } {
                staged.ordinals.skip(own).set(i as u32 * THREADS, items[i]);
            }
            proxies[i] = spread.proxy(items[i], own + i as u32 * THREADS);
            tags[i] = spread.bin(proxies[i]);
            slots().add(tags[i], 1);
        });
        (staged, place_by_bins::<STABLE, THREADS, QUADS, N>(proxies, tags, is_live))
    }
}

/// Stages proxies whose bins, in `tags`, have been counted. Returns whether a bin holds more than mending can put in
/// order. A barrier must follow.
#[inline(always)]
pub fn place_by_bins<const STABLE: bool, const THREADS: u32, const QUADS: usize, const N: usize>(
    proxies: [u32; N],
    mut tags: [u32; N],
    is_live: impl Fn(usize) -> bool,
) -> bool {
    sync_block();
    let is_crowded = sync_block_any(scan_counts::<THREADS, QUADS>(slots(), 0) >= mend::CROWD);
    if STABLE && is_crowded {
        // Taking turns leaves the copies of a key nearly in the order of their origins.
        unroll!(i < N, {
            if is_live(i) {
                tags[i] = slots().fetch_add(tags[i], 1);
            }
            sync_block();
        });
    } else {
        each_item!(i < N, is_live, { tags[i] = slots().fetch_add(tags[i], 1) });
    }
    // The proxies lie over the bins.
    sync_block();
    each_item!(i < N, is_live, { slots().set(tags[i], proxies[i]) });
    is_crowded
}
