//! Counting keys by the top bits of their ordinals.

use lanewise_simt::{
    Global, Shared, block, blocks, keep_rolled, lane, shuffle_xor, sync_block, thread, unroll, warp_sum,
};

use super::vectors::{self, Turn, Visitor};
use super::{Tables, VALUES, slice};
use crate::sort::BUCKETS;
use crate::sort::lane_counters::LaneCounters;
use crate::sort::ordinals::Ordinals;
use crate::sort::stage::{self, own_bucket, own_half};
use crate::word::Word;

/// The shared memory of [`count_bytes`].
pub const BYTES_SHARED_BYTES: u32 = LaneCounters::BYTES;

/// The arguments of a count. No block may meet 2^32 keys.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CountArgs<W> {
    /// The order.
    pub ordinals: Ordinals<W>,
    /// The keys.
    pub keys: Global<W>,
    /// The tables.
    pub tables: Tables,
}

impl Visitor<u8> for LaneCounters {
    #[inline(always)]
    fn visit<const N: usize>(self, _: u64, keys: [u8; N]) {
        let own = self.own();
        unroll!(i < N, { own.add(32 * u32::from(keys[i]), 1) });
    }
}

/// Counts keys of one byte.
#[inline(always)]
pub fn count_bytes(args: CountArgs<u8>) {
    let counters = LaneCounters(Shared::at_byte(0));
    counters.clear();
    sync_block();
    vectors::visit::<u8, 16, { stage::THREADS }>(
        args.keys,
        args.keys.len(),
        Turn { own: block(), of: blocks() },
        counters,
    );
    sync_block();
    let half = counters.own_total();
    let count = half + shuffle_xor(half, 1);
    if own_half() == 0 && count != 0 {
        args.tables.counts.add(u32::from(args.ordinals.of(own_bucket() as u8)), count.into());
    }
}

/// Tallies 16-bit keys as they are, since mapping the counters costs less than mapping the keys.
#[derive(Clone, Copy)]
struct TopBits<W> {
    ordinals: Ordinals<W>,
    first: u32,
}

impl<W: Word> Visitor<W> for TopBits<W> {
    #[inline(always)]
    fn visit<const N: usize>(self, _: u64, keys: [W; N]) {
        unroll!(i < N, {
            let tallied = if const { W::BITS > 16 } { self.ordinals.image(keys[i]) >> (W::BITS - 16) } else { keys[i] };
            slice::tally(tallied.low_u32(), self.first);
        });
    }
}

/// Counts keys of 16 or 32 bits. Neighbouring blocks read the same keys, the later from the cache, and take a slice
/// each.
#[inline(always)]
pub fn count<W: Word, const PER: usize>(args: CountArgs<W>) {
    let first = block() % 2 * slice::LEN;
    slice::clear();
    sync_block();
    let (turn, visitor) = (Turn { own: block() / 2, of: blocks() / 2 }, TopBits { ordinals: args.ordinals, first });
    vectors::visit::<W, PER, { slice::THREADS }>(args.keys, args.keys.len(), turn, visitor);
    sync_block();
    let (mut value, end) =
        if const { W::BITS > 16 } { (first + thread(), first + slice::LEN) } else { (thread(), VALUES) };
    while value < end {
        keep_rolled();
        let tallied = if const { W::BITS > 16 } { value } else { args.ordinals.key(W::from_word(value)).low_u32() };
        let count = slice::count(tallied, first);
        let total = warp_sum(count);
        if count != 0 {
            args.tables.counts.add(value, count.into());
        }
        if total != 0 && lane() == 0 {
            args.tables.totals.add(value / BUCKETS, total.into());
        }
        value += slice::THREADS;
    }
}
