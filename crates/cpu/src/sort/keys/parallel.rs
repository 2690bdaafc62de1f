//! The quicksort on several threads: segments are split until there are enough to share out.

use std::cmp::Reverse;

use lanewise_kernels::order::Images;

use super::{Keys, Segment, Sorter, to_images, to_keys};
use crate::pointer::Shared;
use crate::threads;
use crate::vector::Lane;

/// Segments for each thread, so that one slow thread or long segment does not hold up the rest.
const SEGMENTS_A_THREAD: usize = 4;

/// Sorts `keys` with `other` as the second buffer. It may be where the keys come from.
///
/// # Safety
/// As for [`Sorter::keys`], and `other` holds as many keys.
pub unsafe fn sort_keys<W: Lane>(sorter: &Sorter, keys: &Keys<W>, other: Shared<W>) {
    let Keys { from, to, len, images, .. } = *keys;
    let level = sorter.level;
    let segment = |(low, high)| Segment { words: *to, other: *other, out: *to, len, low, high, is_even: true };
    let threads = sorter.threads_for(len * size_of::<W>(), sorter.tuning.bytes_a_thread);
    // SAFETY: the caller's promise, and the parts do not overlap.
    unsafe {
        if threads == 1 {
            segment(to_images(level, images, *from, *to, len)).sort(level);
            return to_keys(level, images, *to, len);
        }
        let bounds = threads::map(threads, threads, |part| {
            let part = threads::part(len, threads, part);
            to_images(level, images, from.add(part.start), to.add(part.start), part.len())
        });
        let bounds =
            bounds.into_iter().fold((W::MAX, W::ZERO), |(low, high), part| (low.min(part.0), high.max(part.1)));
        sort_segments(sorter, vec![segment(bounds)], images);
    }
}

/// Sorts segments of images and turns them back into keys.
///
/// # Safety
/// As for [`Segment::sort`], and the segments share no memory.
pub unsafe fn sort_segments<W: Lane>(sorter: &Sorter, mut segments: Vec<Segment<W>>, images: Images<W>) {
    let level = sorter.level;
    let total: usize = segments.iter().map(|segment| segment.len).sum();
    let threads = sorter.threads_for(total * size_of::<W>(), sorter.tuning.bytes_a_thread);
    let longest = total / (threads * SEGMENTS_A_THREAD);
    let mut short = Vec::new();
    // SAFETY: the caller's promise, and the parts of a segment share no memory either.
    unsafe {
        while !segments.is_empty() {
            short.extend(segments.extract_if(.., |segment| segment.len <= longest || segment.low == segment.high));
            let parts = threads::map(threads, segments.len(), |i| {
                let parts = segments[i].split(level);
                if parts.is_none() {
                    to_keys(level, images, segments[i].out, segments[i].len);
                }
                parts
            });
            segments = parts.into_iter().flatten().flatten().collect();
        }
        short.sort_unstable_by_key(|segment| Reverse(segment.len));
        threads::for_each(threads, short.len(), &|i, _| {
            short[i].sort(level);
            to_keys(level, images, short[i].out, short[i].len);
        });
    }
}
