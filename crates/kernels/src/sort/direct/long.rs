//! Finishing long buckets of low halves by counting each value, a slice at a time, and writing that many keys.
//!
//! One block does both for a bucket of up to a piece. The pieces of a longer one add their counts to a row in memory,
//! and are written by a later launch.

use lanewise_simt::{Global, block, blocks, keep_rolled, sync_block, thread, unroll};

use super::fill::{Starts, fill};
use super::slice::{self, THREADS};
use super::vectors::{self, Turn, Visitor};
use super::{BucketArgs, Job, LISTS, PIECES, VALUES, WHOLE, halves};
use crate::sort::ordinals::Ordinals;

/// Zeroes the row of each bucket that is cut into pieces.
#[inline(always)]
pub fn clear_rows(args: BucketArgs) {
    let mut index = block();
    while index < args.tables.tallies.get(PIECES) {
        let job = args.tables.job(PIECES, index);
        if job.piece == 0 {
            for round in 0..VALUES / THREADS {
                args.row(job).set(round * THREADS + thread(), 0);
            }
        }
        index += blocks();
    }
}

#[derive(Clone, Copy)]
struct Tally {
    first: u32,
    /// Where to keep a copy of the halves, if the keys are about to be written over them.
    copy: Option<Global<u16>>,
}

impl Visitor<u16> for Tally {
    #[inline(always)]
    fn visit<const N: usize>(self, place: u64, halves: [u16; N]) {
        if let Some(copy) = self.copy {
            copy.skip(place).cast().set(0u32, halves);
        }
        unroll!(i < N, { slice::tally(halves[i].into(), self.first) });
    }
}

#[derive(Clone, Copy)]
struct ScannedSlice {
    ordinals: Ordinals<u32>,
    first_ordinal: u32,
}

impl Starts<u32> for ScannedSlice {
    #[inline(always)]
    fn last_slot(self) -> u32 {
        slice::slot_of(slice::LEN - 1)
    }

    #[inline(always)]
    fn has_begun(self, slot: u32, place: u32) -> bool {
        slice::slots().get(slot) <= place
    }

    #[inline(always)]
    fn key(self, slot: u32) -> u32 {
        self.ordinals.key(self.first_ordinal.wrapping_add(slice::value_of(slot)))
    }
}

/// Takes jobs as they come, the pieces first. `FROM_ROWS` is the later launch.
#[inline(always)]
pub fn finish_long<const FROM_ROWS: bool>(args: BucketArgs) {
    let (tallies, notes) = (args.tables.tallies, slice::notes());
    let pieces = tallies.get(PIECES);
    let jobs = pieces + if FROM_ROWS { 0 } else { tallies.get(WHOLE) };
    let mut index = block();
    while index < jobs {
        keep_rolled();
        let next = if thread() == 0 { blocks() + tallies.fetch_add(LISTS + u32::from(FROM_ROWS), 1) } else { 0 };
        let job = if index < pieces { args.tables.job(PIECES, index) } else { args.tables.job(WHOLE, index - pieces) };
        finish_job::<FROM_ROWS>(args, job);
        if thread() == 0 {
            notes.set(0, next);
        }
        sync_block();
        index = notes.get(0);
    }
}

#[inline(always)]
fn finish_job<const FROM_ROWS: bool>(args: BucketArgs, job: Job) {
    let pieces = job.len.div_ceil(args.piece_len);
    let share = job.len.div_ceil(pieces);
    let (begin, end) = (job.piece * share, ((job.piece + 1) * share).min(job.len));
    let mut source = halves(args.packed, job);
    let mut copy = (pieces == 1 && args.packed.address() == args.to.address()).then(|| halves(args.spare, job));
    let (mut first, mut slice_start) = (0, 0);
    while first < VALUES && slice_start < end {
        keep_rolled();
        sync_block();
        slice::clear();
        sync_block();
        if FROM_ROWS {
            unroll!(i < slice::LEN / THREADS, {
                let value = i as u32 * THREADS;
                slice::slots().set(slice::slot_of(value + thread()), args.row(job).skip(first + thread()).get(value));
            });
        } else {
            let len = u64::from(end - begin);
            vectors::visit::<u16, 8, THREADS>(source.skip(begin), len, Turn { own: 0, of: 1 }, Tally { first, copy });
            source = copy.take().unwrap_or(source);
        }
        sync_block();
        if FROM_ROWS || pieces == 1 {
            let slice_end = slice::scan(slice_start);
            if begin.max(slice_start) < end.min(slice_end) {
                let starts = ScannedSlice { ordinals: args.ordinals, first_ordinal: job.bucket << 16 | first };
                fill::<u32, 4, THREADS>(args.to.skip(job.start), begin.max(slice_start), end.min(slice_end), starts);
            }
            slice_start = slice_end;
        } else {
            for round in 0..slice::LEN / THREADS {
                let count = slice::count(round * THREADS + thread(), 0);
                if count != 0 {
                    args.row(job).add(first + round * THREADS + thread(), count);
                }
            }
        }
        first += slice::LEN;
    }
}
