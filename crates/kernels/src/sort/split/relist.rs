//! Listing the buckets of listed segments, for the next level or the finish.

use lanewise_simt::{Global, Shared, block, blocks, keep_rolled, sync_block, thread};

use super::{BLOCKS_IN_TEAM, Level, range_of};
use crate::segments::list::List;
use crate::sort::BUCKETS;
use crate::sort::reduce::block_exclusive_wide_sum;
use crate::word::Word;

/// The shared memory of [`relist`].
pub const SHARED_BYTES: u32 = 256;

/// The arguments of [`relist`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RelistArgs<W> {
    /// A level whose keys have been labelled.
    pub level: Level,
    /// Its bounds.
    pub bounds: Global<W>,
    /// Takes the buckets.
    pub to: List,
    /// For a finish, takes the least and greatest ordinal of each, and those that need no sorting are left out.
    pub ranges: Global<W>,
}

/// A block takes a segment at a time, and a thread one bucket.
#[inline(always)]
pub fn relist<W: Word>(args: RelistArgs<W>) {
    let (level, bucket, mut segment) = (args.level.counted(), thread(), block());
    while u64::from(segment) < level.ends.len() {
        keep_rolled();
        let ((first, last), mut len) = (level.blocks_of(level.segment(segment)), 0);
        if bucket < 1 << level.depth {
            let teams = first / BLOCKS_IN_TEAM..last / BLOCKS_IN_TEAM + 1;
            len = teams.map(|team| level.team_row(team, segment).get(bucket)).sum();
        }
        let begin = level.origin(segment) + block_exclusive_wide_sum::<BUCKETS>(len, Shared::at_byte(0)).0;
        if len != 0 {
            let (low, high) = range_of(args.bounds, level.depth, (segment << level.depth) + bucket);
            if args.ranges.is_empty() {
                args.to.push(begin, len);
            } else if len > 1 && low != high {
                let range = args.ranges.skip(2 * args.to.push(begin, len));
                range.set(0u32, low);
                range.set(1u32, high);
            }
        }
        sync_block();
        segment += blocks();
    }
}
