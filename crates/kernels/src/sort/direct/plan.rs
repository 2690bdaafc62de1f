//! From counts to starts, and to the lists of buckets that each finishing kernel takes.

use lanewise_simt::{Shared, ballot, block, blocks, lane, lanes_below, shuffle, thread, unroll};

use super::{PIECES, SHORT_CLASSES, Tables, VALUES, WHOLE};
use crate::sort::BUCKETS;
use crate::sort::reduce::block_exclusive_wide_sum;

/// The scratch of two wide scans.
pub const SHARED_BYTES: u32 = 512;

/// The arguments of the planning, which has a thread for each bucket.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PlanArgs {
    /// The tables.
    pub tables: Tables,
    /// The longest bucket of each class, rising.
    pub limits: [u32; SHORT_CLASSES],
    /// A longer bucket than this is cut into pieces.
    pub piece_len: u32,
}

/// Plans the buckets of one top byte.
#[inline(always)]
pub fn plan(args: PlanArgs) {
    let (tables, bucket) = (args.tables, block() * BUCKETS + thread());
    let count = tables.counts.get(bucket);
    let earlier = if thread() < block() { tables.totals.get(thread()) } else { 0 };
    let (_, first) = block_exclusive_wide_sum::<BUCKETS>(earlier, Shared::at_byte(0));
    let start = first + block_exclusive_wide_sum::<BUCKETS>(count, Shared::at_byte(256)).0;
    tables.starts.set(bucket, start);
    if bucket + 1 == blocks() * BUCKETS {
        tables.starts.set(bucket + 1, start + count);
    }
    if tables.cursors.is_empty() {
        return;
    }
    tables.cursors.set(bucket, [0; 2]);
    if thread() == 0 {
        tables.cursors.set(VALUES + block(), [0; 2]);
    }

    let (start, len) = (start as u32, count as u32);
    let mut own_list = if len > args.piece_len { PIECES } else { WHOLE };
    unroll!(i < SHORT_CLASSES, { own_list -= u32::from(len <= args.limits[i]) });
    unroll!(list < WHOLE + 1, {
        let (list, joins) = (list as u32, len != 0 && own_list == list as u32);
        let joining = ballot(joins);
        let first = if lane() == 0 && joining != 0 { tables.tallies.fetch_add(list, joining.count_ones()) } else { 0 };
        let index = shuffle(first, 0) + (joining & lanes_below()).count_ones();
        if joins {
            tables.list(list).set(index, [bucket, start, len, 0]);
        }
    });
    if own_list == PIECES {
        let pieces = len.div_ceil(args.piece_len);
        let first = tables.tallies.fetch_add(PIECES, pieces);
        for piece in 0..pieces {
            tables.list(PIECES).set(first + piece, [bucket, start, len, piece]);
        }
    }
}
