//! Choosing a segment's bounds from a sorted random sample of its keys.

use lanewise_simt::{Global, block, thread};

use super::{BLOCKS_IN_TEAM, Level, range_of};
use crate::sort::block::{BlockSort, Source};
use crate::sort::ordinals::Ordinals;
use crate::word::Word;

/// The arguments of the sampling, which has a block for each segment.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SampleArgs<W> {
    /// The order.
    pub ordinals: Ordinals<W>,
    /// The keys.
    pub keys: Global<W>,
    /// Takes the greatest ordinal of each bucket. The last bucket in use, and any after it, get the greatest of all.
    pub bounds: Global<W>,
    /// The level.
    pub level: Level,
    /// The items wanted in a bucket.
    pub bucket_len: u64,
    /// The items of the longest segment that may be split. No item of a longer one moves.
    pub longest: u64,
    /// The bounds that made the segments, if there is such a limit.
    pub earlier_bounds: Global<W>,
    /// The depth of their level.
    pub earlier_depth: u32,
    /// Fresh for each sort, so that no input is reliably bad.
    pub seed: u32,
    /// The keys drawn for each bucket, if they fit.
    pub draws_per_bucket: u32,
    /// The most keys that shared memory holds; at least one for each bucket.
    pub capacity: u32,
}

/// One key from a random place in each of some equal stretches of a segment.
#[derive(Clone, Copy)]
struct Draws<W> {
    keys: Global<W>,
    len: u64,
    /// A stretch's share of 2^32.
    stretch: u32,
    seed: u32,
    ordinals: Ordinals<W>,
}

impl<W: Word> Source<W> for Draws<W> {
    #[inline(always)]
    fn read(self, place: u32, offset: u32) -> W {
        let draw = place + offset;
        let mixed = (draw ^ self.seed).wrapping_mul(0x9e37_79b1);
        let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b);
        let random = (mixed ^ mixed >> 13).wrapping_mul(0xc2b2_ae35);
        let fraction = (u64::from(draw) << 32 | u64::from(random)) * u64::from(self.stretch);
        self.keys.get(((u128::from(fraction) * u128::from(self.len)) >> 64) as u64)
    }

    #[inline(always)]
    fn to_ordinals<const N: usize>(self, items: &mut [W; N]) {
        self.ordinals.map(items);
    }
}

/// Writes the bounds of this block's segment, and clears what the level's other kernels add to or skip.
#[inline(always)]
pub fn sample<W: Word, const THREADS: u32, const ITEMS: usize, const QUADS: usize>(args: SampleArgs<W>) {
    let (level, segment, bucket) = (args.level.counted(), block(), thread());
    if level.list.exists() && u64::from(segment) >= level.ends.len() {
        return;
    }
    let (begin, end) = level.segment(segment);
    let most_buckets = 1 << level.depth;
    let entry = (u64::from(segment) << level.depth) + u64::from(bucket);
    let buckets = (end - begin).div_ceil(args.bucket_len).min(u64::from(most_buckets)) as u32;

    let mut bound = W::MAX;
    // Equal keys stay in place however they are split, and their bounds spare them the finish.
    let is_one_key = || {
        let (low, high) = range_of(args.earlier_bounds, args.earlier_depth, segment);
        low == high
    };
    if buckets > 1 && (end - begin <= args.longest || is_one_key()) {
        // Three buckets are the fewest that can set a repeated key apart.
        let buckets = buckets.max(3).min(most_buckets);
        let step = args.draws_per_bucket.min(args.capacity / buckets);
        let draws = Draws {
            keys: args.keys.skip(level.origin(segment)),
            len: end - begin,
            stretch: u32::MAX / (step * buckets),
            seed: args.seed.wrapping_add(segment << 16),
            ordinals: args.ordinals,
        };
        let sorter = BlockSort::<W, false, THREADS, ITEMS, QUADS>::new(args.capacity);
        let sorted = sorter.sort(draws, step * buckets, None);
        if bucket + 1 < buckets {
            bound = sorted.ordinal((bucket + 1) * step - 1);
            // A key that would bound several buckets gets the last of them to itself, which then needs no sorting.
            if bucket + 2 < buckets && bound == sorted.ordinal((bucket + 2) * step - 1) && bound != W::ZERO {
                bound = bound.wrapping_sub(W::ONE);
            }
        }
    }
    if bucket < most_buckets {
        args.bounds.set(entry, bound);
        // A listed segment is never empty.
        if begin == end {
            level.bucket_ends.set(entry, end);
        } else {
            let (first, last) = level.blocks_of((begin, end));
            for team in first / BLOCKS_IN_TEAM..last / BLOCKS_IN_TEAM + 1 {
                level.team_row(team, segment).set(bucket, 0);
            }
        }
    }
}
