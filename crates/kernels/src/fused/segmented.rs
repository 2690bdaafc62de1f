//! Storing the total of each of some ordered segments.
//!
//! The items and the segments' ends, merged in order, are cut evenly among the warps, so the time does not depend on how
//! the lengths are spread. A warp stores the segments that end in its share. Only the first can have begun in another's.

use lanewise_simt::{Shared, any, ballot, block, blocks, keep_rolled, lane, opaque, shuffle, sync_warp, warp};

use super::steps::{Runs, Steps, walk};
use super::stretch::{self, Scanned, Stretch};
use super::tile::before_own_warp;
use super::{Args, Fault, Item, Partial, WARPS};
use crate::segments::Bounds;

/// The arguments of [`reduce_segments`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SegmentedArgs {
    /// Those of any pass. Its initial value starts every segment.
    pub pass: Args,
    /// The segments.
    pub bounds: Bounds,
}

/// The stretches, then a bit for each of their items.
pub const fn shared_bytes(words: usize, items: usize) -> u32 {
    stretch::shared_bytes(words, items) + WARPS * 128
}

/// The next segment to end, and the next item.
#[derive(Clone, Copy)]
struct Cut {
    segment: u64,
    item: u64,
}

/// Where this warp's share begins and ends. Each half of the warp searches for one, 16 ways at a time.
#[inline(always)]
fn own_share(bounds: Bounds) -> (Cut, Cut) {
    let ((first, last), half) = (bounds.extent(), lane() / 16);
    let share = (last - first + bounds.count).div_ceil(u64::from(blocks() * WARPS).max(1));
    let steps = u64::from(block() * WARPS + warp() + half) * share;
    let (mut segment, mut left) = (0, bounds.count);
    while any(left != 0) {
        keep_rolled();
        let step = left / 16 + 1;
        let probe = segment + u64::from(lane() % 16 + 1) * step - 1;
        let has_ended = probe < segment + left && bounds.get(probe).1.wrapping_sub(first).wrapping_add(probe) < steps;
        let passed = u64::from((!ballot(has_ended) >> (16 * half) | 1 << 16).trailing_zeros()) * step;
        (segment, left) = (segment + passed, (left - passed).min(step - 1));
    }
    let mut item = last;
    if segment < bounds.count {
        // A segment's last item stays with its end, and whole rows are the quickest to load.
        let (begin, end) = bounds.get(segment);
        item = ((first + steps).wrapping_sub(segment).min(end.wrapping_sub(1)) & !31).max(begin).min(end).min(last);
    }
    let cut = |lane| Cut { segment: shuffle(segment, lane), item: shuffle(item, lane) };
    let (from, to) = (cut(0), cut(16));
    // Only bad bounds need these limits.
    let within = |to: u64, from: u64| to.max(from).min(from + share + 32);
    (from, Cut { segment: within(to.segment, from.segment), item: within(to.item, from.item) })
}

/// Stores a segment's result, from the total of its items.
#[inline(always)]
fn finish<const W: usize>(args: &Args, segment: u64, total: Partial<W>) {
    // Given a plain zero, rustc 1.95 compiles this call to a trap.
    let result = args.initial_of(opaque(0)).then(total, |a, b| args.combine::<W>(a, b));
    if result.is_some { args.store((segment, 0), result.item) } else { args.len.fault.set(0u32, Fault::Empty as u32) }
}

/// Runs this warp's share.
#[inline(always)]
pub fn reduce_segments<const W: usize, const C: usize, const ITEMS: usize>(
    SegmentedArgs { pass, bounds }: SegmentedArgs,
) {
    pass.begin();
    if bounds.size != 0 {
        bounds.for_each(|segment| _ = bounds.checked(segment));
    }
    let (args, (mut at, end)) = (&pass, own_share(bounds));
    let combine = |a, b| args.combine::<W>(a, b);
    // A state of zeros stands for no items.
    let join = |a, b: Item<C>| if b[0] | b[1] == 0 { a } else { <Runs as Steps<W, C>>::join(args, a, b) };
    let own_bounds = |first: u64| {
        let segment = first + u64::from(lane());
        if segment < end.segment { bounds.get(segment) } else { (0, 0) }
    };
    let continued = if at.segment < end.segment && bounds.get(at.segment).0 < at.item { at.segment } else { u64::MAX };
    let flags = Shared::<u32>::at_byte(stretch::shared_bytes(W, ITEMS)).skip(32 * warp());
    let (mut carried, mut held) = (Partial::<C>::NONE, Partial::<W>::NONE);

    while at.segment < end.segment || at.item < end.item {
        keep_rolled();
        let stretch = Stretch::<W, ITEMS>::at(at.item, end.item - at.item);
        let stop = at.item + u64::from(stretch.len);
        let last_place = |(begin, end): (u64, u64)| {
            (begin < end && (at.item + 1..=stop).contains(&end)).then(|| (end - 1 - at.item) as u32)
        };
        let (mut batch, mut next) = (own_bounds(at.segment), at.segment);
        flags.set(lane(), 0);
        stretch.stage(args);
        loop {
            keep_rolled();
            let ends_here = next + u64::from(lane()) < end.segment && (batch.1 <= stop || stop == end.item);
            if let Some(place) = last_place(batch) {
                flags.fetch_or(place / 32, 1 << (place % 32));
            }
            let ended = (!ballot(ends_here)).trailing_zeros();
            next += u64::from(ended);
            if ended < 32 {
                break;
            }
            batch = own_bounds(next);
        }
        sync_warp();

        if next == at.segment {
            (carried, at.item) = (carried.then(Runs::unended(stretch.total(args).item), join), stop);
            sync_warp();
            continue;
        }
        let ((own, count), first) = (stretch.own(), lane() * ITEMS as u32);
        let rows = u64::from(flags.get(first / 32 + 1)) << 32 | u64::from(flags.get(first / 32));
        let ends = (rows >> (first % 32)) as u32 & ((1 << ITEMS) - 1);
        let item = |i| (own.get(i), ends >> i & 1 != 0);
        let state = walk::<Runs, W, C>(args, Partial::NONE, count, item, |i, is_end, total| {
            if is_end {
                own.set(i, total)
            }
        });
        let lanes = Scanned::new(state, stretch.lanes(), join);
        let open = Runs::open::<W, C>(carried.then(lanes.before(), join));
        if open.is_some && ends != 0 {
            own.set(ends.trailing_zeros(), combine(open.item, own.get(ends.trailing_zeros())));
        }
        carried = carried.then(lanes.total(), join);
        sync_warp();

        let mut segment = at.segment + u64::from(lane());
        while segment < next {
            keep_rolled();
            let place = last_place(bounds.get(segment));
            let total = Partial { is_some: place.is_some(), item: place.map_or([0; W], |at| stretch.staged.get(at)) };
            if segment == continued {
                (held.is_some, held.item) = (total.is_some, total.item)
            } else {
                finish(args, segment, total)
            }
            segment += 32;
        }
        sync_warp();
        at = Cut { segment: next, item: stop };
    }

    let warps = Scanned::of_warps(if carried.is_some { carried.item } else { [0; C] }, WARPS, join);
    let before = before_own_warp(args, warps, || Partial::NONE, join);
    if held.is_some {
        finish(args, continued, Runs::open(before).then(held, combine));
    }
}
