//! Finding and counting each key's bucket.

use lanewise_simt::{Global, Shared, keep_rolled, lane, shuffle_xor, sync_block, thread, unroll};

use super::{BLOCKS_IN_TEAM, Level, Piece};
use crate::sort::BUCKETS;
use crate::sort::lane_counters::LaneCounters;
use crate::sort::ordinals::Ordinals;
use crate::sort::stage::{THREADS, own_bucket, own_half};
use crate::word::Word;

/// One row of shared memory's banks. It is filled with copies of one bound, so that a search meets no conflicts.
const ROW_BYTES: u32 = 128;
/// The counters, then the tree of bounds.
pub const SHARED_BYTES: u32 = LaneCounters::BYTES + BUCKETS * ROW_BYTES;

/// The arguments of the labelling.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LabelArgs<W> {
    /// The order.
    pub ordinals: Ordinals<W>,
    /// The keys.
    pub keys: Global<W>,
    /// The sampled bounds; empty to label by a digit, as keys under 32 bits always are.
    pub bounds: Global<W>,
    /// The level.
    pub level: Level,
    /// The lowest bit of that digit, which has as many bits as the level's depth.
    pub digit_shift: u32,
}

/// A segment's bounds as an implicit binary tree: node 1 is the root, and node `n` has children `2n` and `2n + 1`.
#[derive(Clone, Copy)]
struct Tree<W> {
    nodes: Shared<W>,
    depth: u32,
}

impl<W: Word> Tree<W> {
    const COPIES: u32 = ROW_BYTES / (W::BITS / 8);

    #[inline(always)]
    fn plant(self, bounds: Global<W>) {
        let node = own_bucket();
        if node != 0 && node < 1 << self.depth {
            let height = self.depth - 1 - node.ilog2();
            let bound = bounds.get(((2 * node + 1) << height) - (1 << self.depth) - 1);
            for copy in 0..Self::COPIES / 2 {
                self.nodes.set(node * Self::COPIES + (2 * copy + thread()) % Self::COPIES, bound);
            }
        }
    }

    /// How many bounds are below each ordinal.
    #[inline(always)]
    fn search<const N: usize>(self, ordinals: [W; N]) -> [u32; N] {
        let copy = lane() % Self::COPIES * (W::BITS / 8);
        let (left, right) = (copy.wrapping_neg(), ROW_BYTES - copy);
        let descend = |offset: u32, is_above: bool| (2 * offset).wrapping_add(if is_above { right } else { left });
        let root = self.nodes.skip_bytes(ROW_BYTES + copy).get(0);
        let mut offsets = [0; N];
        unroll!(i < N, { offsets[i] = descend(ROW_BYTES + copy, ordinals[i] > root) });
        for _ in 1..self.depth {
            keep_rolled();
            unroll!(i < N, {
                offsets[i] = descend(offsets[i], ordinals[i] > self.nodes.skip_bytes(offsets[i]).get(0))
            });
        }
        unroll!(i < N, { offsets[i] = offsets[i] / ROW_BYTES - (1 << self.depth) });
        offsets
    }
}

/// Labels and counts the keys of this block's pieces.
#[inline(always)]
pub fn label<W: Word, const ITEMS: usize>(args: LabelArgs<W>) {
    let level = args.level.counted();
    let counters = LaneCounters(Shared::at_byte(0));
    let tree = Tree { nodes: Shared::at_byte(LaneCounters::BYTES), depth: level.depth };
    let has_bounds = const { W::BITS >= 32 } && !args.bounds.is_empty();
    level.each_piece::<THREADS>(
        #[inline(always)]
        |piece: Piece| {
            // Tiles start on a multiple of 32 items, so that a warp writes its labels as one whole sector.
            let lead = piece.begin as u32 % 32;
            let (keys, labels) =
                (args.keys.skip(piece.begin - u64::from(lead)), level.labels.skip(piece.begin - u64::from(lead)));
            let is_live = |place: u32| place.wrapping_sub(lead) < piece.len;
            let mut next = [W::ZERO; ITEMS];
            let load = |tile: &mut [W; ITEMS], first: u32| {
                unroll!(i < ITEMS, {
                    if is_live(first + i as u32 * THREADS) {
                        tile[i] = keys.skip(first).get(i as u32 * THREADS);
                    }
                });
            };
            load(&mut next, thread());
            counters.clear();
            if has_bounds {
                tree.plant(args.bounds.skip(u64::from(piece.segment) << level.depth));
            }
            sync_block();

            let (own_counters, mut first) = (counters.own(), thread());
            while first < lead + piece.len {
                keep_rolled();
                let mut tile = next;
                args.ordinals.map(&mut tile);
                load(&mut next, first + THREADS * ITEMS as u32);
                let mut buckets = [0; ITEMS];
                if has_bounds {
                    buckets = tree.search(tile);
                } else {
                    unroll!(i < ITEMS, {
                        buckets[i] = (tile[i] >> args.digit_shift).low_u32() & ((1 << level.depth) - 1)
                    });
                }
                unroll!(i < ITEMS, {
                    let live = is_live(first + i as u32 * THREADS);
                    own_counters.add(32 * buckets[i], u32::from(live));
                    if live {
                        labels.skip(first).set(i as u32 * THREADS, buckets[i] as u8);
                    }
                });
                first += THREADS * ITEMS as u32;
            }
            sync_block();

            let half = counters.own_total();
            let count = half + shuffle_xor(half, 1);
            if own_half() == 0 && own_bucket() < 1 << level.depth {
                level.piece_row(level.block(), piece.segment).set(own_bucket(), count);
                level.team_row(level.block() / BLOCKS_IN_TEAM, piece.segment).add(own_bucket(), u64::from(count));
            }
        },
    );
}
