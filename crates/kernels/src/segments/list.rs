//! Lists of the long segments, laid end to end so that blocks can share their items evenly.

use lanewise_simt::Global;

use super::Bounds;
use super::marks::Marks;

/// The low bits of a list's tally count its items, and the rest its spans.
const ITEM_BITS: u32 = 38;
/// The most lists that one launch fills.
pub const MOST_LISTS: usize = 4;

/// Spans of items, in any order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct List {
    /// One word, which starts as zero. Empty if there is no list.
    pub tally: Global<u64>,
    /// Where each span begins among all the items.
    pub begins: Global<u64>,
    /// Where each ends, if they are laid end to end.
    pub ends: Global<u64>,
}

impl List {
    /// No list.
    pub const NONE: Self = Self { tally: Global::EMPTY, begins: Global::EMPTY, ends: Global::EMPTY };

    /// Whether there is a list.
    #[inline(always)]
    pub fn exists(self) -> bool {
        !self.tally.is_empty()
    }

    /// The spans, and their items.
    #[inline(always)]
    pub fn size(self) -> (u64, u64) {
        Self::split(self.tally.get(0u32))
    }

    #[inline(always)]
    fn split(tally: u64) -> (u64, u64) {
        (tally >> ITEM_BITS, tally & ((1 << ITEM_BITS) - 1))
    }

    /// Adds a span that there is room for, and returns its number.
    #[inline(always)]
    pub fn push(self, begin: u64, len: u64) -> u64 {
        let (number, items) = Self::split(self.tally.fetch_add(0u32, (1 << ITEM_BITS) + len));
        self.begins.set(number, begin);
        self.ends.set(number, items + len);
        number
    }
}

/// The arguments of [`list_long`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ListArgs {
    /// The segments.
    pub bounds: Bounds,
    /// Their marks.
    pub marks: Marks,
    /// Each takes the segments that are longer than its floor, and than no later one.
    pub lists: [List; MOST_LISTS],
    /// They rise.
    pub floors: [u64; MOST_LISTS],
}

/// Reports segments that overlap. If they are sound, it lists the long ones.
#[inline(always)]
pub fn list_long(args: ListArgs) {
    if !args.marks.are_sound() {
        return args.bounds.refuse();
    }
    if !args.lists[0].exists() {
        return;
    }
    args.bounds.for_each(|segment| {
        let ((begin, end), mut list) = (args.bounds.get(segment), List::NONE);
        lanewise_simt::unroll!(i < MOST_LISTS, {
            if end - begin > args.floors[i] {
                list = args.lists[i];
            }
        });
        if list.exists() {
            list.push(begin, end - begin);
        }
    });
}
