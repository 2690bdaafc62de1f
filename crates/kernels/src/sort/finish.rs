//! The last step of a sort: a block puts one bucket in order.

use bytemuck::Pod;
use lanewise_simt::{Global, block, keep_rolled, opaque, sync_block, thread, unroll};

use super::block::{BlockSort, Source, Staged, store};
use super::merge::merge_runs;
use super::ordinals::Ordinals;
use super::prefetch;
use super::split::{range_of, span_of};
use crate::fused::Length;
use crate::segments::list::List;
use crate::word::Word;

/// Keys, and the bytes of their values.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Columns<W> {
    /// The keys.
    pub keys: Global<W>,
    /// The values, of 1, 2, 4 or 8 bytes each, or nothing.
    pub values: Global<u8>,
}

impl<W> Columns<W> {
    #[inline(always)]
    pub(super) fn skip(self, items: u64, value_size: u32) -> Self {
        Self { keys: self.keys.skip(items), values: self.values.skip(items * u64::from(value_size)) }
    }
}

/// The arguments of a finish, which has a block for each bucket.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FinishArgs<W> {
    /// The order.
    pub ordinals: Ordinals<W>,
    /// How many items there are.
    pub len: Length,
    /// The items. With no values here, each item's value is its index.
    pub from: Columns<W>,
    /// Where they go, which is `from` unless there is only one bucket and it fits.
    pub to: Columns<W>,
    /// Room for as many items, in case a bucket is longer than `capacity`. It has no keys unless they are wanted.
    pub spare: Columns<W>,
    /// Where each bucket ends; empty if all the items are one bucket.
    pub ends: Global<u64>,
    /// The buckets, if they are only some of the items. `ends` is then the list's.
    pub list: List,
    /// The greatest ordinal that each bucket may hold; with a list, the least and the greatest.
    pub bounds: Global<W>,
    /// Each `1 << depth` buckets were split from one segment.
    pub depth: u32,
    /// The most items that shared memory holds.
    pub capacity: u32,
    /// The bucket this many ahead is fetched into the cache.
    pub lookahead: u32,
    /// 0, 1, 2, 4 or 8.
    pub value_size: u32,
    /// Zero if only the values are wanted.
    pub keeps_keys: u32,
}

impl<W> FinishArgs<W> {
    #[inline(always)]
    fn span(&self, bucket: u32) -> (u64, u64) {
        let (begin, end) = span_of(self.ends, bucket);
        let origin = if self.list.exists() { self.list.begins.get(bucket) } else { begin };
        (origin, origin + (end - begin))
    }
}

#[derive(Clone, Copy)]
struct Keys<W, const STABLE: bool>(Global<W>, Ordinals<W>);

impl<W: Word, const STABLE: bool> Source<W> for Keys<W, STABLE> {
    #[inline(always)]
    fn read(self, place: u32, offset: u32) -> W {
        self.0.skip(place).get(offset)
    }

    #[inline(always)]
    fn to_ordinals<const N: usize>(self, items: &mut [W; N]) {
        if STABLE {
            self.1.rank(items);
        } else {
            unroll!(i < N, { items[i] = self.1.image(items[i]) });
        }
    }
}

/// Sorts this block's bucket.
#[inline(always)]
pub fn finish<W: Word, const STABLE: bool, const THREADS: u32, const ITEMS: usize, const QUADS: usize>(
    args: FinishArgs<W>,
) {
    let (mut begin, mut range) = (0, None);
    let end;
    if args.ends.is_empty() {
        end = args.len.get();
        if end == 0 {
            return;
        }
    } else {
        let buckets = if args.list.exists() { args.list.size().0 } else { args.ends.len() };
        if u64::from(block()) >= buckets {
            return;
        }
        let (low, high) = match args.list.exists() {
            true => (args.bounds.get(2 * block()), args.bounds.get(2 * block() + 1)),
            false => range_of(args.bounds, args.depth, block()),
        };
        (begin, end) = args.span(block());
        if end - begin < 2 || low == high {
            return;
        }
        if u64::from(block() + args.lookahead) < buckets {
            let (begin, end) = args.span(block() + args.lookahead);
            prefetch(args.from.keys.skip(begin), (end - begin).min(args.capacity.into()) as u32);
        }
        // The outer buckets of a segment have a bound that says little about their keys.
        range = (low != W::ZERO && high != W::MAX).then_some((low, high));
    }
    let value_size = if STABLE { args.value_size } else { 0 };
    let sorter = BlockSort::<W, STABLE, THREADS, ITEMS, QUADS>::new(args.capacity);
    let is_long = end - begin > u64::from(args.capacity);

    let mut at = begin;
    loop {
        keep_rolled();
        let len = (end - at).min(u64::from(args.capacity)) as u32;
        let from = args.from.skip(at, value_size);
        if STABLE && !args.from.values.is_empty() {
            prefetch(from.values, len * value_size);
        }
        let sorted = sorter.sort(Keys::<W, STABLE>(from.keys, args.ordinals), len, range);
        sorter.write(&args, sorted, (at, len), args.keeps_keys != 0 || is_long);
        if !is_long {
            return;
        }
        sync_block();
        at += u64::from(len);
        if at == end {
            return merge_runs::<W, THREADS>(FinishArgs { value_size, ..args }, begin, end);
        }
    }
}

impl<W: Word, const STABLE: bool, const THREADS: u32, const ITEMS: usize, const QUADS: usize>
    BlockSort<W, STABLE, THREADS, ITEMS, QUADS>
{
    /// Writes the `len` items from `at` on in their sorted order.
    #[inline(always)]
    pub(super) fn write(self, args: &FinishArgs<W>, sorted: Staged<W, STABLE>, (at, len): (u64, u32), with_keys: bool) {
        let value_size = if STABLE { args.value_size } else { 0 };
        let (from, to) = (args.from.skip(at, value_size), args.to.skip(at, value_size));
        if with_keys {
            if !STABLE || args.ordinals.is_reversible() {
                store::<W, THREADS>(to.keys, len, |place| args.ordinals.key(sorted.ordinal(place)));
            } else {
                self.permute(sorted, from.keys, to.keys, len);
            }
        }
        let index = |place| at + u64::from(sorted.origin(place));
        match (value_size, args.from.values.is_empty()) {
            (4, true) => store::<u32, THREADS>(to.values.cast(), len, |place| index(place) as u32),
            (8, true) => store::<u64, THREADS>(to.values.cast(), len, index),
            (1, false) => self.permute::<u8>(sorted, from.values, to.values, len),
            (2, false) => self.permute::<u16>(sorted, from.values.cast(), to.values.cast(), len),
            (4, false) => self.permute::<u32>(sorted, from.values.cast(), to.values.cast(), len),
            (8, false) => self.permute::<u64>(sorted, from.values.cast(), to.values.cast(), len),
            _ => {}
        }
    }

    /// Moves a column into sorted order through the stage, overwriting the sorted ordinals. `to` may be `from`.
    #[inline(always)]
    fn permute<T: Pod>(self, sorted: Staged<W, STABLE>, from: Global<T>, to: Global<T>, len: u32) {
        let (own, mut items) = (thread(), [T::zeroed(); ITEMS]);
        let live = (len + THREADS - 1 - own) / THREADS;
        unroll!(i < ITEMS, {
            if (i as u32) < live {
                items[i] = from.skip(own).get_once(i as u32 * THREADS)
            }
        });
        sync_block();
        unroll!(i < ITEMS, until opaque(live), { self.stage().skip(own).set(i as u32 * THREADS, items[i]) });
        sync_block();
        store::<T, THREADS>(to, len, |place| self.stage().get(sorted.origin(place)));
    }
}
