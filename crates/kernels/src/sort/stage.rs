//! Writing a split tile from shared memory in whole sectors.
//!
//! A partly written 32-byte sector costs the memory system more than a whole one. So each bucket is staged from a
//! boundary of a *group* of items, only whole groups are written, and the rest is carried to the next tile. A pair
//! of neighbouring threads looks after each bucket.

use bytemuck::Pod;
use lanewise_simt::{
    Global, HAS_BULK_COPY, Shared, block_exclusive_sum, bulk, keep_rolled, lane, shuffle, shuffle_xor, thread,
};

use super::BUCKETS;

/// The threads of a block that splits: two for each bucket.
pub const THREADS: u32 = 2 * BUCKETS;

/// The bucket that this thread looks after.
#[inline(always)]
pub fn own_bucket() -> u32 {
    thread() / 2
}

/// Which of its bucket's pair this thread is.
#[inline(always)]
pub fn own_half() -> u32 {
    thread() % 2
}

/// The items that a stage needs for a tile of `tile`: each bucket may carry nearly a group in, and pad as much.
pub const fn slots(tile: u32, half: usize) -> u32 {
    tile + BUCKETS * 2 * (2 * half as u32 - 1)
}

/// The staged items `slot + from..slot + to` of one bucket, which go to `index + from..index + to`.
#[derive(Clone, Copy)]
pub struct Run {
    pub slot: u32,
    pub index: u64,
    pub from: u32,
    pub to: u32,
}

/// One column's stage and destination. A group is `2 * HALF` items.
#[derive(Clone, Copy)]
pub struct Stage<T, const HALF: usize> {
    pub items: Shared<T>,
    pub to: Global<T>,
}

impl<T: Pod, const HALF: usize> Stage<T, HALF> {
    pub const GROUP: u32 = 2 * HALF as u32;

    /// This thread's half of the group at `slot`.
    #[inline(always)]
    pub fn lift(self, slot: u32) -> [T; HALF] {
        self.items.skip(slot).cast().get_unspecified(own_half())
    }

    #[inline(always)]
    pub fn put(self, slot: u32, half: [T; HALF]) {
        self.items.skip(slot).cast().set(own_half(), half);
    }

    /// Writes the run of each pair in the warp. `aligned` says that every whole group lands on a 16-byte boundary.
    ///
    /// The caller commits the bulk copies, and waits for them before the stage is written again.
    #[inline(always)]
    pub fn write(self, run: Run, aligned: bool) {
        if const { size_of::<T>() == 0 } {
            return;
        }
        if const { HAS_BULK_COPY && (2 * HALF * size_of::<T>()).is_multiple_of(16) } && aligned {
            let from = run.from.next_multiple_of(Self::GROUP).min(run.to);
            let to = (run.to / Self::GROUP * Self::GROUP).max(from);
            if own_half() == 0 && to > from {
                let destination = self.to.skip(run.index + u64::from(from)).cast();
                bulk::store(destination, self.items.skip(run.slot + from).cast(), (to - from) * size_of::<T>() as u32);
            }
            self.write_by_pair(Run { to: from, ..run });
            self.write_by_pair(Run { from: to, ..run });
        } else {
            self.write_by_warp(run);
        }
    }

    /// For runs shorter than a group.
    #[inline(always)]
    pub fn write_by_pair(self, run: Run) {
        let mut at = run.from + own_half();
        while at < run.to {
            keep_rolled();
            self.to.skip(run.index).set(at, self.items.get(run.slot + at));
            at += 2;
        }
    }

    #[inline(always)]
    fn write_by_warp(self, run: Run) {
        let bounds = run.from << 16 | run.to;
        for pair in 0..16 {
            let (slot, bounds) = (shuffle(run.slot, 2 * pair), shuffle(bounds, 2 * pair));
            let to = self.to.skip(shuffle(run.index, 2 * pair));
            let mut at = (bounds >> 16) + lane();
            while at < bounds & 0xffff {
                keep_rolled();
                to.set(at, self.items.get(slot + at));
                at += 32;
            }
        }
    }
}

/// Where a bucket lies in the stage during one tile.
#[derive(Clone, Copy)]
pub struct Region {
    /// Its first slot, where the carried items go.
    pub slot: u32,
    /// The carried items and the tile's.
    pub len: u32,
    /// The first slot of the items that this thread of the pair counted.
    pub own_slot: u32,
}

impl Region {
    /// Lays the buckets out on group boundaries, given the items that this one carries and those that this thread
    /// counted. Has one barrier, after which the stage may be written.
    #[inline(always)]
    pub fn lay_out(carried: u32, counted: u32, group: u32, scratch: Shared<u32>) -> Self {
        let len = carried + counted + shuffle_xor(counted, 1);
        let is_second = own_half() == 1;
        bulk::wait_until_read();
        let (slot, _) =
            block_exclusive_sum::<THREADS>(if is_second { len.next_multiple_of(group) } else { 0 }, scratch);
        Self { slot, len, own_slot: slot + if is_second { len - counted } else { carried } }
    }
}
