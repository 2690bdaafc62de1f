//! Sorts keys that are nearly all copies of a few: those are counted, and only the others are moved.

use std::{ptr, slice};

use lanewise_kernels::word::Word;

use super::{Keys, Segment, Sorter, parallel};
use crate::pointer::Shared;
use crate::threads;
use crate::vector::Lane;

/// Keys compared with each frequent key at once.
const BATCH: usize = 32;
/// The sampled keys for each one that may be frequent.
const DRAWS: usize = 8;

/// The frequent keys in order, if a sample says that they leave under an eighth of the input.
///
/// # Safety
/// As for [`Sorter::keys`].
pub unsafe fn find<W: Lane>(sorter: &Sorter, keys: &Keys<W>) -> Option<Vec<W>> {
    // Out of cache, a pass of the quicksort costs as much as many comparisons.
    let most = if keys.len * size_of::<W>() < sorter.tuning.deal_from_bytes { 4 } else { 64 };
    let count = DRAWS * most;
    if keys.len < sorter.tuning.frequent_from.max(count) {
        return None;
    }
    // SAFETY: the places are below the length.
    let image_at = |draw: usize| keys.images.image(unsafe { keys.from.add(draw * (keys.len / count)).read() });
    let mut sample: Vec<W> = (0..count).map(image_at).collect();
    sample.sort_unstable();
    let runs = || sample.chunk_by(W::eq).filter(|run| run.len() > 1);
    let is_covered = runs().map(<[W]>::len).sum::<usize>() > count - count / 8;
    (is_covered && runs().count() <= most).then(|| runs().map(|run| keys.images.key(run[0])).collect())
}

/// # Safety
/// As for [`Sorter::keys`], and `other` holds as many keys. It may be where the keys come from.
pub unsafe fn sort<W: Lane>(sorter: &Sorter, keys: &Keys<W>, frequent: &[W], other: Shared<W>) {
    let Keys { to, len, images, .. } = *keys;
    let threads = sorter.threads_for(len * size_of::<W>(), sorter.tuning.scanned_bytes_a_thread);
    // SAFETY: the caller's promise. Each part of the input has its own part of `other`, and each run of the output its
    // own places. The input has been read by the time that `to` is written.
    unsafe {
        let parts = threads::map(threads, threads, |part| {
            let part = threads::part(len, threads, part);
            let (from, rare) = (keys.from.add(part.start), other.add(part.start));
            let counted = sorter.level.vectorise(
                #[inline(always)]
                || count(from, part.len(), frequent, rare, |key| images.image(key)),
            );
            (rare.addr(), counted)
        });
        let mut rare_len = 0;
        for (address, (_, len)) in &parts {
            ptr::copy(other.with_addr(*address), other.add(rare_len), *len);
            rare_len += len;
        }
        let segment = Segment {
            words: *other,
            other: *to,
            out: *other,
            len: rare_len,
            low: W::ZERO,
            high: W::MAX,
            is_even: false,
        };
        if rare_len != 0 {
            parallel::sort_segments(sorter, vec![segment], images);
        }

        // For each frequent key: the rare keys before it, and where its copies start and end.
        let rare = slice::from_raw_parts(*other, rare_len);
        let mut copies = 0;
        let mut runs = Vec::new();
        for (index, &key) in frequent.iter().enumerate() {
            let before = rare.partition_point(|&rare| images.image(rare) < images.image(key));
            let start = before + copies;
            copies += parts.iter().map(|(_, (counts, _))| counts[index]).sum::<usize>();
            runs.push((key, before, start, before + copies));
        }
        runs.push((W::ZERO, rare_len, len, len));
        sorter.scan(len, size_of::<W>(), &|places| {
            let clip = |place: usize| place.clamp(places.start, places.end);
            let mut at = places.start;
            for &(key, before, start, end) in &runs {
                if at < clip(start) {
                    ptr::copy_nonoverlapping(other.add(before - (start - at)), to.add(at), clip(start) - at);
                }
                (clip(start)..clip(end)).for_each(|place| to.add(place).write(key));
                at = clip(end);
            }
        });
    }
}

/// Counts each frequent key, writes the images of the others to `rare`, which may be `from`, and counts those too.
#[inline(always)]
unsafe fn count<W: Word>(
    from: *const W,
    len: usize,
    frequent: &[W],
    rare: *mut W,
    image: impl Fn(W) -> W,
) -> (Vec<usize>, usize) {
    let (mut counts, mut rare_len) = (vec![0; frequent.len()], 0);
    let mut take = |batch: &[W; BATCH], live: u32| {
        let mut left = live;
        for (&key, count) in frequent.iter().zip(&mut counts) {
            let equal = (0..BATCH).fold(0, |equal, i| equal | u32::from(batch[i] == key) << i) & live;
            *count += equal.count_ones() as usize;
            left &= !equal;
        }
        while left != 0 {
            // SAFETY: no more keys are written than have been read.
            unsafe { rare.add(rare_len).write(image(batch[left.trailing_zeros() as usize])) };
            (left, rare_len) = (left & (left - 1), rare_len + 1);
        }
    };
    let (whole, mut last) = (len / BATCH, [W::ZERO; BATCH]);
    // SAFETY: the caller has `len` keys.
    unsafe {
        ptr::copy_nonoverlapping(from.add(whole * BATCH), last.as_mut_ptr(), len % BATCH);
        for index in 0..=whole {
            let (source, live) = if index < whole {
                (from.add(index * BATCH), u32::MAX)
            } else {
                (last.as_ptr(), (1 << (len % BATCH)) - 1)
            };
            take(&source.cast::<[W; BATCH]>().read(), live);
        }
    }
    (counts, rare_len)
}
