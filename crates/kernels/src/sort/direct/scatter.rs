//! An unstable 256-way split of 32-bit keys: by the top byte of their ordinals, then by the next.
//!
//! Blocks claim whole sectors from the front of a bucket as they go, and put what they are left holding at its back.

use lanewise_simt::{
    Global, Shared, block, bulk, keep_rolled, lane, opaque, shuffle, sync_block, sync_block_count, thread, unroll,
};

use super::{Tables, VALUES, halves_start};
use crate::sort::BUCKETS;
use crate::sort::lane_counters::LaneCounters;
use crate::sort::ordinals::Ordinals;
use crate::sort::stage::{self, Region, Run, Stage, THREADS, own_bucket, own_half};
use crate::word::Word;

/// A thread's keys in one tile.
const ITEMS: usize = 28;
/// The keys staged at once.
pub const TILE: u32 = THREADS * ITEMS as u32;
/// A scan's scratch, then the counters.
const FIXED_BYTES: u32 = 128 + LaneCounters::BYTES;

/// The shared memory of a split into items of `size` bytes.
pub const fn shared_bytes(size: u32) -> u32 {
    FIXED_BYTES + stage::slots(TILE, 16 / size as usize) * size
}

/// The arguments of a split.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SplitArgs {
    /// The order, which the first split applies.
    pub ordinals: Ordinals<u32>,
    /// The tables.
    pub tables: Tables,
    /// The keys, or the ordinals that the first split wrote.
    pub from: Global<u32>,
    /// Room for as many.
    pub to: Global<u32>,
    /// The items in each block's stretch.
    pub share: u32,
}

/// The range that one bucket's items go to. It is filled from its first sector boundary, and wraps round.
#[derive(Clone, Copy)]
struct Ring {
    start: u64,
    len: u32,
    gap: u32,
    /// The items claimed at the front, and at the back.
    cursors: Global<u32>,
}

impl Ring {
    #[inline(always)]
    fn of_top_byte(args: SplitArgs) -> Self {
        let (starts, first) = (args.tables.starts, own_bucket() * BUCKETS);
        let start = starts.get(first);
        let len = (starts.get(first + BUCKETS) - start) as u32;
        let gap = ((args.to.skip(start).address() / 4).wrapping_neg() as u32 % 8).min(len);
        Self { start, len, gap, cursors: args.tables.cursors.skip(VALUES + own_bucket()).cast() }
    }

    #[inline(always)]
    fn of_halves(args: SplitArgs, top: u32) -> Self {
        let bucket = top * BUCKETS + own_bucket();
        let start = args.tables.starts.get(bucket) as u32;
        let len = args.tables.starts.get(bucket + 1) as u32 - start;
        let start = halves_start(args.to.address(), start, len);
        Self { start, len, gap: 0, cursors: args.tables.cursors.skip(bucket).cast() }
    }

    /// Claims `count` items at one end for the pair. Only its first thread learns how many were claimed before.
    #[inline(always)]
    fn claim(self, end: u32, count: u32) -> u32 {
        if own_half() == 0 && count != 0 { self.cursors.fetch_add(end, count) } else { 0 }
    }

    /// Writes a few staged items one by one, from place `at` of the ring.
    #[inline(always)]
    fn write_loose<T: Word, const HALF: usize>(self, stage: Stage<T, HALF>, slot: u32, count: u32, at: u32) {
        let mut item = own_half();
        while item < count {
            keep_rolled();
            let place = self.gap + at + item;
            stage.to.skip(self.start).set(place.min(place.wrapping_sub(self.len)), stage.items.get(slot + item));
            item += 2;
        }
    }
}

/// The places `from..to` of a tile that starts on a 16-byte boundary.
#[derive(Clone, Copy)]
struct Live {
    from: u32,
    to: u32,
}

impl Live {
    #[inline(always)]
    fn is_whole(self) -> bool {
        self.from == 0 && self.to >= TILE
    }

    #[inline(always)]
    fn place(item: usize) -> u32 {
        4 * (item as u32 / 4 * THREADS + thread()) + item as u32 % 4
    }

    #[inline(always)]
    fn has(self, item: usize) -> bool {
        (item >= 4 || Self::place(item) >= self.from) && Self::place(item) < self.to
    }

    /// `first` is the index of place `from`.
    #[inline(always)]
    fn load(self, keys: Global<u32>, first: u32) -> [u32; ITEMS] {
        let mut tile = [0; ITEMS];
        if self.is_whole() {
            unroll!(i < ITEMS / 4, {
                let four: [u32; 4] = keys.skip(first).cast().skip(thread()).get_once(i as u32 * THREADS);
                unroll!(j < 4, { tile[4 * i + j] = four[j] });
            });
        } else {
            unroll!(i < ITEMS, {
                if self.has(i) {
                    tile[i] = keys.get(first + Self::place(i) - self.from);
                }
            });
        }
        tile
    }

    /// The keys are made opaque because keeping their counters' addresses between visits would double the registers.
    #[inline(always)]
    fn each(self, tile: &mut [u32; ITEMS], visit: impl Fn(u32)) {
        unroll!(i < ITEMS, { tile[i] = opaque(tile[i]) });
        if self.is_whole() {
            unroll!(i < ITEMS, { visit(tile[i]) });
        } else {
            unroll!(i < ITEMS, {
                if self.has(i) {
                    visit(tile[i]);
                }
            });
        }
    }
}

/// Splits this block's stretch: into whole ordinals if `T` is `u32`, and into their low halves if it is `u16`.
#[inline(always)]
pub fn split<T: Word, const HALF: usize>(args: SplitArgs) {
    let mut begin = block() * args.share;
    let stretch_end = begin + args.share.min(args.from.len() as u32 - begin);
    if const { T::BITS == 32 } {
        split_piece::<T, HALF>(args, Ring::of_top_byte(args), begin, stretch_end - begin);
    } else {
        let end_of = |top: u32| args.tables.starts.get((top + 1) * BUCKETS) as u32;
        while begin < stretch_end {
            keep_rolled();
            let top = sync_block_count(thread() < BUCKETS && end_of(thread()) <= begin);
            let end = end_of(top).min(stretch_end);
            split_piece::<T, HALF>(args, Ring::of_halves(args, top), begin, end - begin);
            begin = end;
        }
    }
    bulk::wait_until_read();
}

#[inline(always)]
fn split_piece<T: Word, const HALF: usize>(args: SplitArgs, ring: Ring, mut first: u32, len: u32) {
    let counters = LaneCounters(Shared::at_byte(128));
    let counter = |ordinal: u32| counters.of(ordinal >> (T::BITS / 2 + 8) & 0xff);
    let stage = Stage::<T, HALF> { items: Shared::at_byte(FIXED_BYTES), to: args.to.cast() };
    let group = Stage::<T, HALF>::GROUP;
    let from_leader = |value: u32| shuffle(value, lane() & !1);

    let lead = args.from.skip(first).address() as u32 / 4 % 4;
    let mut live = Live { from: lead, to: lead + len };
    let mut tile = live.load(args.from, first);
    let (mut carried, mut carried_slot) = (0, 0);
    while live.to != 0 {
        keep_rolled();
        counters.clear();
        sync_block();
        if const { T::BITS == 32 } {
            args.ordinals.map(&mut tile);
        }
        live.each(
            &mut tile,
            #[inline(always)]
            |ordinal| counter(ordinal).add(0, 1),
        );
        sync_block();

        let carry = stage.lift(carried_slot);
        let region = Region::lay_out(carried, counters.own_total(), group, Shared::at_byte(0));
        let body = region.len / group * group;
        let claimed = ring.claim(0, body);
        if carried != 0 {
            stage.put(region.slot, carry);
        }
        counters.set_starts(region.own_slot);
        sync_block();

        live.each(
            &mut tile,
            #[inline(always)]
            |ordinal| stage.items.set(counter(ordinal).fetch_add(0, 1), T::from_word(ordinal)),
        );
        bulk::publish();
        first += TILE - live.from;
        live = Live { from: 0, to: live.to.saturating_sub(TILE) };
        tile = live.load(args.from, first);
        sync_block();

        let at = from_leader(claimed);
        let fitting = body.min((ring.len - ring.gap).saturating_sub(at) / group * group);
        stage
            .write(Run { slot: region.slot, index: ring.start + u64::from(ring.gap + at), from: 0, to: fitting }, true);
        bulk::commit();
        ring.write_loose(stage, region.slot + fitting, body - fitting, at + fitting);
        carried = region.len - body;
        carried_slot = if carried == 0 { 0 } else { region.slot + body };
    }
    let behind = from_leader(ring.claim(1, carried));
    ring.write_loose(stage, carried_slot, carried, ring.len - behind - carried);
}
