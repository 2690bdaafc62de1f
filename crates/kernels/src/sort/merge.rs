//! Merging the sorted parts of a bucket that was too long for shared memory.
//!
//! Random sampling makes such buckets rare and no more than a few times too long, so one block does it simply.

use lanewise_simt::{keep_rolled, sync_block, thread};

use super::finish::{Columns, FinishArgs};
use crate::word::Word;

/// Stably merges the items `begin..end` of `args.to`, which are sorted in runs of `args.capacity`.
///
/// Each item finds its place by a search of every other run, so keys that are not wanted need no spare room.
#[inline(always)]
pub fn merge_runs<W: Word, const THREADS: u32>(args: FinishArgs<W>, begin: u64, end: u64) {
    let keys = args.to.keys;
    let mut at = begin + u64::from(thread());
    while at < end {
        keep_rolled();
        let own = args.ordinals.of(keys.get(at));
        let (mut run, mut place) = (begin, begin);
        while run < end {
            keep_rolled();
            let run_end = end.min(run + u64::from(args.capacity));
            let (mut low, mut high) = if (run..run_end).contains(&at) { (at, at) } else { (run, run_end) };
            while low < high {
                keep_rolled();
                let probe = (low + high) / 2;
                let other = args.ordinals.of(keys.get(probe));
                if other < own || (other == own && probe < at) { low = probe + 1 } else { high = probe }
            }
            (run, place) = (run_end, place + low - run);
        }
        copy(&args, (args.to, at), (args.spare, place));
        at += u64::from(THREADS);
    }
    sync_block();
    at = begin + u64::from(thread());
    while at < end {
        keep_rolled();
        copy(&args, (args.spare, at), (args.to, at));
        at += u64::from(THREADS);
    }
}

#[inline(always)]
fn copy<W: Word>(args: &FinishArgs<W>, (from, at): (Columns<W>, u64), (to, place): (Columns<W>, u64)) {
    if args.keeps_keys != 0 {
        to.keys.set(place, from.keys.get(at));
    }
    match args.value_size {
        1 => to.values.set(place, from.values.get(at)),
        2 => to.values.cast::<u16>().set(place, from.values.cast().get(at)),
        4 => to.values.cast::<u32>().set(place, from.values.cast().get(at)),
        8 => to.values.cast::<u64>().set(place, from.values.cast().get(at)),
        _ => {}
    }
}
