//! Finishing the buckets of low halves that fit in shared memory.

use lanewise_simt::{Global, block, blocks, keep_rolled, sync_block};

use super::{BucketArgs, Job, halves};
use crate::sort::block::{BlockSort, Footprint, Source, store};
use crate::sort::prefetch;

const ITEMS: usize = 18;
type Sorter<const THREADS: u32> = BlockSort<u32, false, THREADS, ITEMS, 5>;

/// The shared memory and the longest bucket of a block of `THREADS`.
pub const fn footprint<const THREADS: u32>() -> Footprint {
    Sorter::<THREADS>::FOOTPRINT
}

#[derive(Clone, Copy)]
struct Halves(Global<u16>);

impl Source<u32> for Halves {
    #[inline(always)]
    fn read(self, place: u32, offset: u32) -> u32 {
        self.0.skip(place).get(offset).into()
    }

    #[inline(always)]
    fn to_ordinals<const N: usize>(self, _: &mut [u32; N]) {}
}

/// Sorts the buckets in the list of `CLASS`, which the blocks take in turn.
#[inline(always)]
pub fn finish_short<const CLASS: u32, const THREADS: u32>(args: BucketArgs) {
    let jobs = args.tables.tallies.get(CLASS);
    let mut index = block();
    // Each job is read two turns ahead, and its halves are fetched one turn ahead.
    let job_at = |index: u32| if index < jobs { args.tables.job(CLASS, index) } else { Job::NONE };
    let (mut job, mut next) = (job_at(index), job_at(index + blocks()));
    while index < jobs {
        keep_rolled();
        index += blocks();
        let after_next = job_at(index + blocks());
        prefetch(halves(args.packed, next), next.len);
        let sorter = Sorter::<THREADS>::new(THREADS * ITEMS as u32);
        let sorted = sorter.sort(Halves(halves(args.packed, job)), job.len, Some((0, 0xffff)));
        let key = |place: u32| args.ordinals.key(job.bucket << 16 | sorted.ordinal(place));
        store::<u32, THREADS>(args.to.skip(job.start), job.len, key);
        sync_block();
        (job, next) = (next, after_next);
    }
}
