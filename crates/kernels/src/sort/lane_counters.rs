//! Bucket counters with a copy for each lane, in that lane's bank, so that no distribution of keys causes a conflict.

use lanewise_simt::{Shared, block_exclusive_sum, lane, thread, unroll};

use super::BUCKETS;
use super::stage::THREADS;

/// Each thread of a bucket's pair sums and scans half of its 32 copies.
#[derive(Clone, Copy)]
pub struct LaneCounters(pub Shared<u32>);

impl LaneCounters {
    pub const BYTES: u32 = BUCKETS * 32 * 4;

    #[inline(always)]
    pub fn clear(self) {
        let own = self.0.cast().skip(thread());
        unroll!(i < 4, { own.set(i as u32 * THREADS, [0u32; 4]) });
    }

    /// This lane's counters, which lie 32 apart.
    #[inline(always)]
    pub fn own(self) -> Shared<u32> {
        self.0.skip(lane())
    }

    /// Neighbouring pairs start at different quads, and so in different banks.
    #[inline(always)]
    fn own_quad(self, thread: u32, i: usize) -> Shared<[u32; 4]> {
        self.0.cast().skip(4 * thread + (thread / 2 + i as u32) % 4)
    }

    #[inline(always)]
    pub fn own_total(self) -> u32 {
        let (thread, mut total) = (thread(), 0);
        unroll!(i < 4, {
            let [a, b, c, d] = self.own_quad(thread, i).get(0);
            total += a + b + c + d;
        });
        total
    }

    /// Replaces this thread's counts by where their items start.
    #[inline(always)]
    pub fn set_starts(self, mut start: u32) {
        let thread = thread();
        unroll!(i < 4, { start = scan_quad(self.own_quad(thread, i), start) });
    }
}

/// Replaces four counts by their starts, and returns where the last ends.
#[inline(always)]
fn scan_quad(quad: Shared<[u32; 4]>, start: u32) -> u32 {
    let [a, b, c, d] = quad.get(0);
    quad.set(0, [start, start + a, start + a + b, start + a + b + c]);
    start + a + b + c + d
}

/// Replaces `QUADS` quads of counts for each thread by their starts, from `start` on. Returns the bits set in any of
/// this thread's counts. It takes the first 32 words of shared memory as scratch, and a barrier must follow.
#[inline(always)]
pub fn scan_counts<const THREADS: u32, const QUADS: usize>(counts: Shared<u32>, start: u32) -> u32 {
    let own = counts.cast::<[u32; 4]>().skip(thread() * QUADS as u32);
    let (mut total, mut union) = (0, 0);
    unroll!(i < QUADS, {
        let [a, b, c, d] = own.get(i as u32);
        total += a + b + c + d;
        union |= a | b | c | d;
    });
    let mut start = start + block_exclusive_sum::<THREADS>(total, Shared::at_byte(0)).0;
    unroll!(i < QUADS, { start = scan_quad(own.skip(i as u32), start) });
    union
}
