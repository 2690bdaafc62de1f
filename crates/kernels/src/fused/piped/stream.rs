//! Copying a tile of a column into a stage.

use lanewise_simt::{Global, PhaseBarrier, Shared, bulk, lane};

use crate::fused::Args;

/// The most loads in a pass that has its columns copied in.
pub const MOST_STREAMS: usize = 4;
/// Room on each side of a tile for a neighbouring item, and for the rest of 16 aligned bytes.
const MARGIN: u32 = 128;

/// A column that a pass reads at each index, and perhaps beside it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stream {
    /// The column; empty if another stream copies it.
    pub bytes: Global<u8>,
    /// The bytes of an item.
    pub size: u32,
    /// Where a tile's first item lies in the stage. It is as far past a multiple of 16 as in the column.
    pub start: u32,
}

impl Stream {
    /// For a load that there is not.
    pub const NONE: Self = Self { bytes: Global::EMPTY, size: 0, start: 0 };

    /// A stream with tiles of `tile` items. It takes its room from `used` on, and adds that to it.
    pub fn new(bytes: Global<u8>, size: u32, tile: u32, used: &mut u32) -> Self {
        let start = *used + MARGIN + bytes.address() as u32 % 16;
        *used += tile * size + 2 * MARGIN;
        Self { bytes, size, start }
    }

    /// The shared address that item 0 would have, in a stage that holds the tile from index `first`. It wraps.
    #[inline(always)]
    pub(super) fn origin(self, stage: Shared<u8>, first: u64) -> u32 {
        (stage.address() + self.start).wrapping_sub((first as u32).wrapping_mul(self.size))
    }

    /// Starts to copy `tile` of the `len` items from index `first` on, and prefetches a later tile. A warp calls it.
    ///
    /// A bulk copy takes whole, aligned 16 bytes. The lanes copy what that leaves at the two ends of the column.
    #[inline(always)]
    pub(super) fn load(self, stage: Shared<u8>, barrier: PhaseBarrier, first: u64, tile: u32, len: u64, args: &Args) {
        if self.bytes.is_empty() {
            return;
        }
        let (size, beside) = (u64::from(self.size), u64::from(args.reads_neighbours()));
        let (column, column_end) = (self.bytes.address(), self.bytes.address() + len * size);
        let begin = column + first.saturating_sub(beside) * size;
        let end = column + (first + u64::from(tile) + beside).min(len) * size;
        let bulk_begin = (begin & !15).max(column.next_multiple_of(16)).min(end);
        let bulk_end = end.next_multiple_of(16).min(column_end & !15).max(bulk_begin);
        let from = |address: u64| self.bytes.skip(address - column);
        let to = |address: u64| stage.skip(self.start.wrapping_add(address.wrapping_sub(column + first * size) as u32));

        if lane() == 0 && bulk_begin != bulk_end {
            let bytes = (bulk_end - bulk_begin) as u32;
            bulk::load(to(bulk_begin), from(bulk_begin), bytes, barrier);
            if args.lookahead != 0 && bulk_end + args.lookahead * size <= column_end {
                bulk::prefetch(from(bulk_begin + args.lookahead * size), bytes);
            }
        }
        let (loose, limit) = if lane() < 16 { (begin, bulk_begin) } else { (bulk_end, end) };
        let loose = loose + u64::from(lane() % 16);
        if loose < limit {
            to(loose).set(0, from(loose).get(0u32));
            bulk::publish();
        }
    }
}
