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

/// A thread's loads in one tile.
const QUADS: usize = 7;
/// The keys staged at once. It is a load short, or keys that all share a bucket would be staged in one bank.
pub const TILE: u32 = 4 * (THREADS * QUADS as u32 - 32);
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
    start: u32,
    len: u32,
    gap: u32,
    cursor: u32,
}

impl Ring {
    /// That of a top byte if `T` is `u32`, and else that of the low halves of a bucket under `top`.
    #[inline(always)]
    fn new<T: Word>(args: SplitArgs, top: u32, byte: u32) -> Self {
        let (bucket, buckets) =
            if const { T::BITS == 32 } { (byte * BUCKETS, BUCKETS) } else { (top * BUCKETS + byte, 1) };
        let start = args.tables.starts.get(bucket) as u32;
        let len = args.tables.starts.get(bucket + buckets) as u32 - start;
        if const { T::BITS == 32 } {
            let gap = ((args.to.address() / 4) as u32).wrapping_add(start).wrapping_neg() % 8;
            Self { start, len, gap: gap.min(len), cursor: VALUES + byte }
        } else {
            Self {
                start,
                len,
                gap: (halves_start(args.to.address(), start, len) - 2 * u64::from(start)) as u32,
                cursor: bucket,
            }
        }
    }

    /// The index of the item at place `at`, before any wrapping.
    #[inline(always)]
    fn index<T: Word>(self, at: u32) -> u64 {
        u64::from(self.start) * u64::from(32 / T::BITS) + u64::from(self.gap + at)
    }

    /// How many places come before the ring wraps. Halves have twice the room that they need.
    #[inline(always)]
    fn unwrapped<T: Word>(self) -> u32 {
        if const { T::BITS == 32 } { self.len - self.gap } else { self.len }
    }

    #[inline(always)]
    fn set<T: Word>(self, args: SplitArgs, at: u32, item: T) {
        let wrap = if at < self.unwrapped::<T>() { 0 } else { self.len };
        args.to.cast().set(self.index::<T>(at) - u64::from(wrap), item);
    }

    /// Claims `count` places at the front, and returns the first.
    #[inline(always)]
    fn claim_front(self, args: SplitArgs, count: u32) -> u32 {
        args.tables.cursors.skip(self.cursor).cast::<u32>().fetch_add(0u32, count)
    }

    #[inline(always)]
    fn claim_back(self, args: SplitArgs, count: u32) -> u32 {
        self.len - count - args.tables.cursors.skip(self.cursor).cast::<u32>().fetch_add(1u32, count)
    }

    /// The pair writes a few staged items one by one, from place `at`.
    #[inline(always)]
    fn write_loose<T: Word>(self, args: SplitArgs, staged: Shared<T>, count: u32, at: u32) {
        let mut item = own_half();
        while item < count {
            keep_rolled();
            self.set(args, at + item, staged.get(item));
            item += 2;
        }
    }
}

/// A thread's keys of one tile, four to a load.
struct Tile {
    quads: [[u32; 4]; QUADS],
    live: u32,
}

impl Tile {
    /// Takes the first of `count` quads.
    #[inline(always)]
    fn load(quads: Global<[u32; 4]>, count: u32) -> Self {
        let own = thread();
        let mut tile = Self { quads: [[0; 4]; QUADS], live: (count.min(TILE / 4) + THREADS - 1 - own) / THREADS };
        unroll!(i < QUADS, {
            if (i as u32) < tile.live {
                tile.quads[i] = quads.skip(own).get_once(i as u32 * THREADS);
            }
        });
        tile
    }

    /// The keys are made opaque because keeping their counters' addresses between visits would double the registers.
    #[inline(always)]
    fn each(&mut self, visit: impl Fn(&mut [u32; 4])) {
        unroll!(i < QUADS, until opaque(self.live), {
            self.quads[i] = self.quads[i].map(opaque);
            visit(&mut self.quads[i]);
        });
    }
}

/// Splits this block's stretch: into whole ordinals if `T` is `u32`, and into their low halves if it is `u16`.
#[inline(always)]
pub fn split<T: Word, const HALF: usize>(args: SplitArgs) {
    let mut begin = block() * args.share;
    let stretch_end = begin + args.share.min(args.from.len() as u32 - begin);
    if const { T::BITS == 32 } {
        split_piece::<T, HALF>(args, 0, begin, stretch_end - begin);
    } else {
        let end_of = |top: u32| args.tables.starts.get((top + 1) * BUCKETS) as u32;
        while begin < stretch_end {
            keep_rolled();
            let top = sync_block_count(thread() < BUCKETS && end_of(thread()) <= begin);
            let end = end_of(top).min(stretch_end);
            split_piece::<T, HALF>(args, top, begin, end - begin);
            begin = end;
        }
    }
    bulk::wait_until_read();
}

#[inline(always)]
fn split_piece<T: Word, const HALF: usize>(args: SplitArgs, top: u32, first: u32, len: u32) {
    let counters = LaneCounters(Shared::at_byte(128));
    let ordinal_of = |key: u32| if const { T::BITS == 32 } { args.ordinals.image(key) } else { key };
    let byte_of = |ordinal: u32| ordinal >> (T::BITS / 2 + 8) & 0xff;
    let stage = Stage::<T, HALF> { items: Shared::at_byte(FIXED_BYTES), to: args.to.cast() };
    let group = Stage::<T, HALF>::GROUP;
    let from_leader = |value: u32| shuffle(value, lane() & !1);

    // The few keys outside whole quads go straight to the back of their buckets.
    let head = ((args.from.skip(first).address() as u32 / 4).wrapping_neg() % 4).min(len);
    let (mut next, mut left) = (first + head, (len - head) / 4);
    let loose = thread() + if thread() < head { 0 } else { 4 * left };
    if loose < len {
        let ordinal = ordinal_of(args.from.get(first + loose));
        let ring = Ring::new::<T>(args, top, byte_of(ordinal));
        ring.set(args, ring.claim_back(args, 1), T::from_word(ordinal));
    }

    let mut tile = Tile::load(args.from.skip(next).cast(), left);
    let ring = Ring::new::<T>(args, top, own_bucket());
    let (mut carried, mut carried_slot) = (0, 0);
    while left != 0 {
        keep_rolled();
        counters.clear();
        sync_block();
        let own = counters.own();
        tile.each(
            #[inline(always)]
            |quad| {
                *quad = quad.map(ordinal_of);
                unroll!(j < 4, { own.add(32 * byte_of(quad[j]), 1) });
            },
        );
        sync_block();

        let carry = stage.lift(carried_slot);
        let region = Region::lay_out(carried, counters.own_total(), group, Shared::at_byte(0));
        let body = region.len / group * group;
        let claimed = if own_half() == 0 && body != 0 { ring.claim_front(args, body) } else { 0 };
        if carried != 0 {
            stage.put(region.slot, carry);
        }
        counters.set_starts(region.own_slot);
        sync_block();

        tile.each(
            #[inline(always)]
            |quad| {
                let slots = quad.map(|ordinal| own.fetch_add(32 * byte_of(ordinal), 1));
                unroll!(j < 4, { stage.items.set(slots[j], T::from_word(quad[j])) });
            },
        );
        bulk::publish();
        sync_block();
        (next, left) = (next + TILE, left.saturating_sub(TILE / 4));
        tile = Tile::load(args.from.skip(next).cast(), left);

        let at = from_leader(claimed);
        let fitting = body.min(ring.unwrapped::<T>().saturating_sub(at) / group * group);
        stage.write(Run { slot: region.slot, index: ring.index::<T>(at), from: 0, to: fitting }, true);
        bulk::commit();
        ring.write_loose(args, stage.items.skip(region.slot + fitting), body - fitting, at + fitting);
        carried = region.len - body;
        carried_slot = if carried == 0 { 0 } else { region.slot + body };
    }
    let at = from_leader(if own_half() == 0 && carried != 0 { ring.claim_back(args, carried) } else { 0 });
    ring.write_loose(args, stage.items.skip(carried_slot), carried, at);
}
