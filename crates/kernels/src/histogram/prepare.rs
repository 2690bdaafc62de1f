//! The kernel that runs before any sample is read.

use lanewise_simt::{Global, Shared, block, blocks, keep_rolled, lane, sync_block, thread, unroll, warp_max};

use super::edges::{Edges, Rule, encode};
use super::format::Format;
use super::guide::{Guess, Guide, Spread};
use crate::fused::Fault;
use crate::word::Word;

/// The threads of a block.
pub const THREADS: u32 = 512;
/// Its shared memory.
pub const SHARED_BYTES: u32 = 16;

/// What this kernel leaves for those that count.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Prepared {
    /// An ordinal for each bin, if the rule needs thresholds.
    pub thresholds: Global<u8>,
    /// The two bounds.
    pub bounds: Global<u128>,
    /// The spread that each block found.
    pub spreads: Global<[u32; 4]>,
}

impl Prepared {
    /// The whole warp must call it.
    #[inline(always)]
    pub(super) fn guide<W: Word>(self, samples: Format, bins: u32) -> Guide<W> {
        let bounds = [W::truncate(self.bounds.get(0)), W::truncate(self.bounds.get(1))];
        let (mut spread, mut of_block) = (Spread::NONE, lane());
        while of_block < self.spreads.len() as u32 {
            spread = spread.join(Spread::from_words(self.spreads.get(of_block)));
            of_block += 32;
        }
        Guide { guess: Guess::new(samples, bounds, bins), spread: over_warp(spread), bins }
    }
}

#[inline(always)]
fn over_warp(spread: Spread) -> Spread {
    let mut words = spread.words();
    unroll!(i < 4, { words[i] = warp_max(words[i]) });
    Spread::from_words(words)
}

/// The arguments of [`prepare`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PrepareArgs {
    /// How to find the edges.
    pub rule: Rule,
    /// What the rule reads.
    pub source: Global<u8>,
    /// Room for the edges, or empty.
    pub edges_out: Global<u8>,
    /// The results.
    pub prepared: Prepared,
    /// The totals, to set to zero.
    pub cleared: Global<u64>,
    /// The fault word, if the rule reads memory.
    pub fault: Global<u32>,
}

/// Visits this thread's share of the indices below `len`.
#[inline(always)]
pub(super) fn across_grid(len: u64, mut visit: impl FnMut(u64)) {
    let mut index = u64::from(block() * THREADS + thread());
    while index < len {
        keep_rolled();
        visit(index);
        index += u64::from(blocks() * THREADS);
    }
}

/// Clears the totals, writes the thresholds and measures the guess against them.
#[inline(always)]
pub fn prepare<W: Word>(args: PrepareArgs) {
    let (PrepareArgs { rule, prepared, .. }, of_block) = (args, Shared::<u32>::at_byte(0));
    if thread() < 4 {
        of_block.set(thread(), 0);
    }
    sync_block();
    across_grid(args.cleared.len(), |word| args.cleared.set(word, 0));
    let edges = Edges::new(rule, |k| rule.format.load::<u128, 1>(args.source, [k.into()])[0]);
    if !args.edges_out.is_empty() {
        across_grid(u64::from(rule.bins) + 1, |k| {
            rule.format.store(args.edges_out, k as u32, encode(rule.format, edges.edge(k as u32)));
        });
    }
    let (bounds, mut spread) = (edges.bounds::<W>(), Spread::exact(rule.bins));
    if rule.needs_thresholds() {
        let guess = Guess::new(rule.samples, bounds, rule.bins);
        spread = Spread::NONE;
        across_grid(rule.bins.into(), |k| {
            let (threshold, there) = edges.examine(&guess, k as u32);
            prepared.thresholds.cast().set(k, threshold);
            spread = spread.join(there);
        });
    }
    let words = over_warp(spread).words();
    if lane() == 0 {
        unroll!(i < 4, { _ = of_block.fetch_max(i as u32, words[i]) });
    }
    sync_block();
    if thread() == 0 {
        let words = of_block.cast().get(0);
        prepared.spreads.set(block(), words);
        if Spread::from_words(words).is_invalid != 0 && !args.fault.is_empty() {
            args.fault.set(0, Fault::Edges as u32);
        }
        if block() == 0 {
            unroll!(i < 2, { prepared.bounds.set(i, bounds[i].widen()) });
        }
    }
}
