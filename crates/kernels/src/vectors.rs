//! Reading a range in any order, 16 bytes a load.

use bytemuck::Pod;
use lanewise_simt::{Global, keep_rolled, opaque, thread, unroll};

/// The most loads that a thread has in flight.
const LOADS: usize = 8;

/// The part that a block reads: every `of`th tile, beginning with tile `own`.
#[derive(Clone, Copy)]
pub struct Turn {
    pub own: u32,
    pub of: u32,
}

/// What is done with the items read.
pub trait Visitor<T>: Copy {
    /// The loads to have in flight, up to [`LOADS`]. Each takes four registers.
    #[inline(always)]
    fn loads(self) -> u32 {
        LOADS as u32
    }

    /// `items` were read together, starting at `place`.
    fn visit<const N: usize>(self, place: u64, items: [T; N]);
}

/// Visits this block's part of the first `len` items, `PER` at a time but for the unaligned ends.
#[inline(always)]
pub fn visit<T: Pod, const PER: usize, const THREADS: u32>(
    items: Global<T>,
    len: u64,
    turn: Turn,
    visitor: impl Visitor<T>,
) {
    let head = (items.address().wrapping_neg() % 16 / size_of::<T>() as u64).min(len);
    let (vectors, count) = (items.skip(head).cast::<[T; PER]>(), (len - head) / PER as u64);
    let loose = u64::from(thread()) + if u64::from(thread()) < head { 0 } else { count * PER as u64 };
    if turn.own == 0 && loose < len {
        visitor.visit(loose, [items.get(loose)]);
    }
    let tile = u64::from(THREADS) * u64::from(visitor.loads());
    let mut first = u64::from(turn.own) * tile + u64::from(thread());
    while first < count {
        keep_rolled();
        let left = (count - first).min(tile) as u32;
        let mut loaded = [[0u32; 4]; LOADS];
        unroll!(i < LOADS, until visitor.loads(), {
            if i as u32 * THREADS < left {
                loaded[i] = vectors.skip(first).cast().get(i as u32 * THREADS);
            }
        });
        unroll!(i < LOADS, until visitor.loads(), {
            if i as u32 * THREADS < left {
                let place = head + (first + i as u64 * u64::from(THREADS)) * PER as u64;
                visitor.visit::<PER>(place, bytemuck::must_cast(loaded[i].map(opaque)));
            }
        });
        first += u64::from(turn.of) * tile;
    }
}
