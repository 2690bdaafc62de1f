//! Moving labelled items to their buckets, in order.

use bytemuck::Pod;
use lanewise_simt::{Global, Shared, bulk, keep_rolled, lane, opaque, shuffle_xor, sync_block, unroll, warp};

use super::{BLOCKS_IN_TEAM, Level, Piece};
use crate::sort::ranker::Ranker;
use crate::sort::reduce::block_exclusive_wide_sum;
use crate::sort::stage::{self, Region, Run, Stage, THREADS, own_bucket, own_half};
use crate::sort::{BUCKETS, prefetch};

/// Two scans' scratch, then the ranker.
const FIXED_BYTES: u32 = 256 + Ranker::BYTES;

/// The arguments of a scatter. It only moves items, so it takes every column as bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ScatterArgs {
    /// The keys.
    pub keys: Global<u8>,
    /// The values; if empty, each item's value is its index.
    pub values: Global<u8>,
    /// Where the keys go; empty if they are not wanted.
    pub keys_to: Global<u8>,
    /// Where the values go.
    pub values_to: Global<u8>,
    /// The level.
    pub level: Level,
    /// The items staged at once: what some whole warps hold.
    pub tile: u32,
    /// Nonzero if both destinations start on a 16-byte boundary.
    pub is_aligned: u32,
    /// Zero if bare keys may change places within a bucket.
    pub is_stable: u32,
}

/// What a scatter carries beside its keys.
pub trait Value: Pod {
    /// The value that stands for the item at `index`.
    fn from_index(index: u64) -> Self;
}

impl Value for () {
    #[inline(always)]
    fn from_index(_: u64) {}
}

macro_rules! values {
    ($($type:ty),*) => {$(
        impl Value for $type {
            #[inline(always)]
            fn from_index(index: u64) -> Self {
                index as Self
            }
        }
    )*};
}

values!(u8, u16, u32, u64);

/// The shared memory of a scatter, for a launch plan to size it by.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The most items that the threads' registers hold.
    pub most_items: u32,
    item_bytes: u32,
    half: usize,
}

impl Footprint {
    /// That of [`scatter`] with the same parameters.
    pub const fn of<K, V, const ITEMS: usize, const HALF: usize>() -> Self {
        Self { most_items: THREADS * ITEMS as u32, item_bytes: (size_of::<K>() + size_of::<V>()) as u32, half: HALF }
    }

    /// The shared memory for tiles of `tile` items.
    pub fn bytes(self, tile: u32) -> u32 {
        FIXED_BYTES + stage::slots(tile, self.half) * self.item_bytes
    }

    /// The longest tile that fits in `bytes` of shared memory.
    pub fn tile(self, bytes: u32) -> u32 {
        let in_warp = self.most_items / (THREADS / 32);
        (bytes.saturating_sub(self.bytes(0)) / self.item_bytes / in_warp * in_warp).min(self.most_items)
    }
}

/// Where this piece's items of this thread's bucket go. A segment's first piece also records where its buckets end.
#[inline(always)]
fn first_index(level: Level, piece: Piece) -> u64 {
    let (segment, bucket) = (level.segment(piece.segment), own_bucket());
    let (first_block, last_block) = level.blocks_of(segment);
    let (own_team, is_used) = (level.block() / BLOCKS_IN_TEAM, bucket < 1 << level.depth);
    let (mut total, mut earlier) = (0, 0);
    if is_used {
        let mut team = first_block / BLOCKS_IN_TEAM + own_half();
        while team <= last_block / BLOCKS_IN_TEAM {
            let count = level.team_row(team, piece.segment).get(bucket);
            total += count;
            earlier += if team < own_team { count } else { 0 };
            team += 2;
        }
        let mut other = first_block.max(own_team * BLOCKS_IN_TEAM) + own_half();
        while other < level.block() {
            earlier += u64::from(level.piece_row(other, piece.segment).get(bucket));
            other += 2;
        }
    }
    (total, earlier) = (total + shuffle_xor(total, 1), earlier + shuffle_xor(earlier, 1));
    let scanned = if own_half() == 1 { total } else { 0 };
    let start = level.origin(piece.segment) + block_exclusive_wide_sum::<THREADS>(scanned, Shared::at_byte(0)).0;
    if is_used && own_half() == 0 && level.block() == first_block && !level.list.exists() {
        level.bucket_ends.set((u64::from(piece.segment) << level.depth) + u64::from(bucket), start + total);
    }
    start + earlier
}

/// A thread's items of one tile. Each warp takes a stretch, and its lanes take turns within it, so ranking round by
/// round follows the order of the tile. The last stretch is padded with items for the end of the last bucket.
struct Tile<K, V, const ITEMS: usize> {
    keys: [K; ITEMS],
    values: [V; ITEMS],
    /// The label in the low byte; ranking adds the rank above it.
    tags: [u32; ITEMS],
}

impl<K: Pod, V: Value, const ITEMS: usize> Tile<K, V, ITEMS> {
    const STRETCH: u32 = 32 * ITEMS as u32;

    #[inline(always)]
    fn warp_has_items(len: u32) -> bool {
        warp() * Self::STRETCH < len
    }

    #[inline(always)]
    fn load(args: ScatterArgs, begin: u64, len: u32) -> Self {
        let mut tile = Self { keys: [K::zeroed(); ITEMS], values: [V::zeroed(); ITEMS], tags: [BUCKETS - 1; ITEMS] };
        let place = warp() * Self::STRETCH + lane();
        let (first, live) = (begin + u64::from(place), len.saturating_sub(place).div_ceil(32));
        let (labels, keys) = (args.level.labels.skip(first), args.keys.cast().skip(first));
        unroll!(i < ITEMS, {
            if (i as u32) < live {
                (tile.tags[i], tile.keys[i]) = (labels.get(32 * i as u32).into(), keys.get(32 * i as u32));
            }
        });
        if const { size_of::<V>() != 0 } {
            unroll!(i < ITEMS, { tile.values[i] = V::from_index(first + 32 * i as u64) });
            let live = if args.values.is_empty() { 0 } else { live };
            unroll!(i < ITEMS, {
                if (i as u32) < live {
                    tile.values[i] = args.values.cast().skip(first).get(32 * i as u32);
                }
            });
        }
        tile
    }
}

/// Moves the items of this block's pieces, in groups of `2 * HALF`.
#[inline(always)]
pub fn scatter<K: Pod, V: Value, const ITEMS: usize, const HALF: usize>(mut args: ScatterArgs) {
    args.level = args.level.counted();
    let group = Stage::<K, HALF>::GROUP;
    let ranker = Ranker(Shared::at_byte(256));
    let keys = Stage::<K, HALF> { items: Shared::at_byte(FIXED_BYTES), to: args.keys_to.cast() };
    let values =
        Stage::<V, HALF> { items: keys.items.skip(stage::slots(args.tile, HALF)).cast(), to: args.values_to.cast() };
    args.level.each_piece::<THREADS>(
        #[inline(always)]
        |piece: Piece| {
            let first = first_index(args.level, piece);
            // The first group begins with places that belong to an earlier piece: carried like items, but not written.
            let mut foreign = first as u32 % group;
            let (mut index, mut carried, mut carried_slot) = (first - u64::from(foreign), foreign, 0);
            let (mut begin, mut left) = (piece.begin, piece.len);
            let mut tile = Tile::<K, V, ITEMS>::load(args, begin, left.min(args.tile));
            while left != 0 {
                keep_rolled();
                let (row, len) = (ranker.own_row(), left.min(args.tile));
                row.clear();
                // Narrow items leave the memory idle while they are ranked.
                if const { size_of::<K>() < 4 } {
                    let (next, len) = (begin + u64::from(args.tile), (left - len).min(args.tile));
                    prefetch(args.level.labels.skip(next), len);
                    prefetch(args.keys.cast::<K>().skip(next), len);
                    if !args.values.is_empty() {
                        prefetch(args.values.cast::<V>().skip(next), len);
                    }
                }
                if Tile::<K, V, ITEMS>::warp_has_items(len) {
                    // Padding must stay behind the real items.
                    if const { size_of::<V>() == 0 } && args.is_stable == 0 && len == args.tile {
                        unroll!(i < ITEMS, { tile.tags[i] += row.rank_loosely(tile.tags[i]) << 8 });
                    } else {
                        unroll!(i < ITEMS, { tile.tags[i] += row.rank(tile.tags[i]) << 8 });
                    }
                }
                sync_block();

                let carry = (keys.lift(carried_slot), values.lift(carried_slot));
                let mut region = Region::lay_out(carried, ranker.scanned_total(), group, Shared::at_byte(0));
                if own_bucket() == BUCKETS - 1 {
                    region.len -= len.next_multiple_of(Tile::<K, V, ITEMS>::STRETCH) - len;
                }
                if carried != 0 {
                    keys.put(region.slot, carry.0);
                    values.put(region.slot, carry.1);
                }
                ranker.set_starts(region.own_slot);
                sync_block();

                if Tile::<K, V, ITEMS>::warp_has_items(len) {
                    let row = ranker.own_row();
                    unroll!(i < ITEMS, { tile.tags[i] = row.start(opaque(tile.tags[i]) & 0xff) + (tile.tags[i] >> 8) });
                    unroll!(i < ITEMS, {
                        keys.items.set(tile.tags[i], tile.keys[i]);
                        values.items.set(tile.tags[i], tile.values[i]);
                    });
                }
                bulk::publish();
                sync_block();
                (begin, left) = (begin + u64::from(args.tile), left.saturating_sub(args.tile));
                tile = Tile::load(args, begin, left.min(args.tile));

                let written = if left == 0 { region.len } else { region.len / group * group };
                let run = Run { slot: region.slot, index, from: foreign.min(written), to: written };
                if !args.keys_to.is_empty() {
                    keys.write(run, args.is_aligned != 0);
                }
                values.write(run, args.is_aligned != 0);
                bulk::commit();
                (index, foreign) = (index + u64::from(written), foreign - run.from);
                carried = region.len - written;
                carried_slot = if carried == 0 { 0 } else { region.slot + written };
            }
        },
    );
    bulk::wait_until_read();
}
