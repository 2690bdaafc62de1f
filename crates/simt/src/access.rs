//! How a value of any plain type becomes memory accesses that the hardware has.

use bytemuck::Pod;

/// The words that atomic operations work on: `u32` and `u64`.
pub trait Atomic: Pod + Ord + Into<u64> + sealed::Sealed {}

impl Atomic for u32 {}
impl Atomic for u64 {}

mod sealed {
    pub trait Sealed {}
    impl Sealed for u32 {}
    impl Sealed for u64 {}
}

/// A read-modify-write operation on unsigned words.
#[derive(Clone, Copy)]
pub(crate) enum Update {
    Add,
    Or,
    Min,
    Max,
}

/// What a load says about the memory that it reads.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Load {
    Plain,
    /// Not read again, so not worth keeping in a cache.
    Once,
    /// Perhaps never written; the caller ignores the value if so.
    Unspecified,
}

/// A place in one memory space.
pub(crate) trait Place: Copy {
    /// One access of 1, 2, 4, 8 or 16 bytes, `offset` bytes further on.
    fn load<P: Pod>(self, offset: u32, kind: Load) -> P;
    /// The same for a store.
    fn store<P: Pod>(self, offset: u32, piece: P);
}

/// The width of each access to a `T`, which is also the alignment that it needs.
const fn piece_bytes<T>() -> usize {
    match size_of::<T>() {
        whole @ (0 | 1 | 2 | 4 | 8 | 16) => whole,
        size if size % 4 != 0 => panic!("an item must have 0, 1, 2 or a multiple of 4 bytes"),
        _ if align_of::<T>() >= 16 => 16,
        _ if align_of::<T>() == 8 => 8,
        _ => 4,
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn load<T: Pod>(place: impl Place, kind: Load) -> T {
    if const { size_of::<T>() == 0 } {
        T::zeroed()
    } else if const { piece_bytes::<T>() == size_of::<T>() } {
        place.load(0, kind)
    } else if const { piece_bytes::<T>() == 16 } {
        load_pieces::<T, u128>(place, kind)
    } else if const { piece_bytes::<T>() == 8 } {
        load_pieces::<T, u64>(place, kind)
    } else {
        load_pieces::<T, u32>(place, kind)
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn store<T: Pod>(place: impl Place, item: T) {
    if const { size_of::<T>() == 0 } {
        // Nothing to write.
    } else if const { piece_bytes::<T>() == size_of::<T>() } {
        place.store(0, item)
    } else if const { piece_bytes::<T>() == 16 } {
        store_pieces::<T, u128>(place, item)
    } else if const { piece_bytes::<T>() == 8 } {
        store_pieces::<T, u64>(place, item)
    } else {
        store_pieces::<T, u32>(place, item)
    }
}

#[inline(always)]
#[track_caller]
fn load_pieces<T: Pod, P: Pod>(place: impl Place, kind: Load) -> T {
    let mut item = T::zeroed();
    for at in 0..size_of::<T>() / size_of::<P>() {
        let piece: P = place.load((at * size_of::<P>()) as u32, kind);
        // SAFETY: the piece lies inside `item`, for which any bits are valid.
        unsafe { (&raw mut item).cast::<P>().add(at).write_unaligned(piece) };
    }
    item
}

#[inline(always)]
#[track_caller]
fn store_pieces<T: Pod, P: Pod>(place: impl Place, item: T) {
    for at in 0..size_of::<T>() / size_of::<P>() {
        // SAFETY: the piece lies inside `item`, which has no padding.
        let piece = unsafe { (&raw const item).cast::<P>().add(at).read_unaligned() };
        place.store((at * size_of::<P>()) as u32, piece);
    }
}

/// The leading bytes of `from` as a `To`, with zeros after them if `To` is longer.
#[inline(always)]
pub(crate) fn resize<From: Pod, To: Pod>(from: From) -> To {
    let mut to = To::zeroed();
    let bytes = const { if size_of::<From>() < size_of::<To>() { size_of::<From>() } else { size_of::<To>() } };
    // SAFETY: both are plain values at least `bytes` long.
    unsafe { (&raw mut to).cast::<u8>().copy_from_nonoverlapping((&raw const from).cast(), bytes) };
    to
}
