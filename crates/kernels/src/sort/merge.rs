//! Merging the sorted parts of a bucket that was too long for shared memory.
//!
//! Random sampling makes such buckets rare and no more than a few times too long, so one block does it simply.

use lanewise_simt::{keep_rolled, sync_block, thread};

use super::finish::Columns;
use super::ordinals::Ordinals;
use crate::word::Word;

/// Stably merges `len` items that are sorted in runs of `run`, by way of `spare`.
#[inline(always)]
pub fn merge_runs<W: Word, const THREADS: u32>(
    items: Columns<W>,
    spare: Columns<W>,
    len: u64,
    run: u32,
    value_size: u32,
    ordinals: Ordinals<W>,
) {
    let (mut from, mut to, mut run) = (items, spare, u64::from(run));
    // A last round with a single run copies the items home.
    while run < len || from.keys.address() != items.keys.address() {
        let mut left = 0;
        while left < len {
            let (middle, end) = ((left + run).min(len), (left + 2 * run).min(len));
            let mut at = left + u64::from(thread());
            while at < end {
                keep_rolled();
                let key = from.keys.get(at);
                let own = ordinals.of(key);
                let (mut low, mut high) = if at < middle { (middle, end) } else { (left, middle) };
                while low < high {
                    keep_rolled();
                    let probe = (low + high) / 2;
                    let other = ordinals.of(from.keys.get(probe));
                    if other < own || (other == own && probe < at) { low = probe + 1 } else { high = probe }
                }
                let place = at + low - middle;
                to.keys.set(place, key);
                match value_size {
                    4 => to.values.cast::<u32>().set(place, from.values.cast().get(at)),
                    8 => to.values.cast::<u64>().set(place, from.values.cast().get(at)),
                    _ => {}
                }
                at += u64::from(THREADS);
            }
            left = end;
        }
        sync_block();
        (from, to, run) = (to, from, 2 * run);
    }
}
