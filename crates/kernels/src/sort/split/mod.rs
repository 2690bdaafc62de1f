//! One level of a stable split: every segment is cut into up to 256 buckets, which are the next level's segments.
//!
//! [`sample`] chooses each segment's bounds, [`label`] notes and counts each key's bucket, and [`scatter`] moves the
//! items. The last two give each block the same stretch of items, which segment boundaries cut into *pieces*.

pub mod label;
pub mod relist;
pub mod sample;
pub mod scatter;

use lanewise_simt::{Global, block, keep_rolled, sync_block_count, thread};

use crate::fused::Length;
use crate::segments::list::List;
use crate::word::Word;

/// The blocks whose counts are also added together, so that no block need read the counts of all the others.
pub const BLOCKS_IN_TEAM: u32 = 16;

/// Fewer items are not worth a block.
pub const LEAST_SHARE: u64 = 2048;

/// What the kernels of a level share.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Level {
    /// How many items there are.
    pub len: Length,
    /// Each item's bucket within its segment.
    pub labels: Global<u8>,
    /// Where each segment ends; empty if there is only one.
    pub ends: Global<u64>,
    /// The segments, if they are only some of the items. `ends` is then the list's, and blocks share its items.
    pub list: List,
    /// Where each bucket ends, unless there is a list; written by this level.
    pub bucket_ends: Global<u64>,
    /// A row of bucket counts for each piece, numbered by its block plus its segment.
    pub piece_counts: Global<u32>,
    /// The same for each team's share of a segment. They start at zero.
    pub team_counts: Global<u64>,
    /// The items in each block's stretch: a multiple of 32, below 2^31.
    pub share: u64,
    /// The blocks that have a stretch if all the items are taken.
    pub blocks: u32,
    /// The stretch of a launch's first block.
    pub first_block: u32,
    /// A segment has `1 << depth` buckets.
    pub depth: u32,
}

/// The part of a segment that lies in this block's stretch.
#[derive(Clone, Copy)]
struct Piece {
    segment: u32,
    begin: u64,
    len: u32,
}

/// The begin and end of one of the spans that end at `ends`.
#[inline(always)]
pub(super) fn span_of(ends: Global<u64>, span: u32) -> (u64, u64) {
    (if span == 0 { 0 } else { ends.get(span - 1) }, ends.get(span))
}

/// The least and the greatest ordinal that a bucket may hold, where each `1 << depth` were split from one segment.
#[inline(always)]
pub(super) fn range_of<W: Word>(bounds: Global<W>, depth: u32, bucket: u32) -> (W, W) {
    let is_first = bucket & ((1 << depth) - 1) == 0;
    (if is_first { W::ZERO } else { bounds.get(bucket - 1).wrapping_add(W::ONE) }, bounds.get(bucket))
}

impl Level {
    /// Shares the items out anew if their number is known only on the device. Every kernel begins with it.
    #[inline(always)]
    fn counted(mut self) -> Self {
        if self.list.exists() {
            let (segments, items) = self.list.size();
            (self.ends, self.len) = (self.ends.take(segments), Length::all(items));
        } else if self.len.count.is_empty() {
            return self;
        }
        self.len = Length::all(self.len.get());
        self.share = self.len.most.div_ceil(self.blocks.into()).max(self.share.min(LEAST_SHARE)).next_multiple_of(32);
        self
    }

    /// Where a segment's items really begin.
    #[inline(always)]
    fn origin(self, segment: u32) -> u64 {
        if self.list.exists() { self.list.begins.get(segment) } else { self.segment(segment).0 }
    }

    /// The number of this block's stretch.
    #[inline(always)]
    fn block(self) -> u32 {
        self.first_block + block()
    }

    #[inline(always)]
    fn segment(self, segment: u32) -> (u64, u64) {
        if self.ends.is_empty() { (0, self.len.most) } else { span_of(self.ends, segment) }
    }

    /// The first and last block that work on the items `begin..end`.
    #[inline(always)]
    fn blocks_of(self, (begin, end): (u64, u64)) -> (u32, u32) {
        ((begin / self.share) as u32, ((end - 1) / self.share) as u32)
    }

    #[inline(always)]
    fn piece_row(self, block: u32, segment: u32) -> Global<u32> {
        self.piece_counts.skip(u64::from(block + segment) << self.depth)
    }

    #[inline(always)]
    fn team_row(self, team: u32, segment: u32) -> Global<u64> {
        self.team_counts.skip(u64::from(team + segment) << self.depth)
    }

    /// Visits this block's pieces in order, with a barrier between them.
    #[inline(always)]
    fn each_piece<const THREADS: u32>(self, mut visit: impl FnMut(Piece)) {
        let mut begin = u64::from(self.block()) * self.share;
        let stretch_end = (begin + self.share).min(self.len.most);
        while begin < stretch_end {
            keep_rolled();
            let segment = self.segment_at::<THREADS>(begin);
            let (first, end) = self.segment(segment);
            let end = end.min(stretch_end);
            visit(Piece { segment, begin: self.origin(segment) + (begin - first), len: (end - begin) as u32 });
            begin = end;
        }
    }

    /// A search in which every thread tests one segment a round.
    #[inline(always)]
    fn segment_at<const THREADS: u32>(self, index: u64) -> u32 {
        let (mut first, mut count) = (0, self.ends.len() as u32);
        while count > 1 {
            keep_rolled();
            count = count.div_ceil(THREADS);
            let probe = first + (thread() + 1) * count - 1;
            first += count * sync_block_count(probe < self.ends.len() as u32 && self.ends.get(probe) <= index);
        }
        first
    }
}
