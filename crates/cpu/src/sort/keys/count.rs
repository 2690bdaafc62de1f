//! Sorts 8- and 16-bit keys by counting each value and then writing it that many times.

use std::slice;

use lanewise_kernels::word::Word;

use super::{Keys, OutOfMemory, Scratch, Sorter, with_stack_space};
use crate::pointer::Shared;
use crate::threads;

/// Short runs are written as this many keys, which the next run overwrites, so that their length costs no branch.
const SHORT_RUN: usize = 16;

/// Counts of each value in each part of the input, in a few interleaved copies.
#[derive(Clone, Copy)]
struct Tables {
    counts: Shared<u32>,
    parts: usize,
}

/// # Safety
/// As for [`Sorter::keys`].
pub unsafe fn sort<W: Word>(sorter: &Sorter, keys: &Keys<W>, scratch: Scratch) -> Result<(), OutOfMemory> {
    let table_bytes = table_len::<W>() * size_of::<u32>();
    let threads = sorter.threads_for(keys.len * size_of::<W>(), sorter.tuning.bytes_a_thread.max(2 * table_bytes));
    let parts = threads.max(keys.len.div_ceil(u32::MAX as usize));
    let run = |space: *mut u8| {
        let tables = Tables { counts: Shared(space.cast()), parts };
        // SAFETY: the space holds a table for each part, and parts share neither keys nor tables.
        unsafe {
            threads::for_each(threads, parts, &|part, _| count(keys, tables, part));
            threads::for_each(threads, threads, &|part, _| fill(keys, tables, threads::part(keys.len, threads, part)));
        }
    };
    if parts * table_bytes <= sorter.tuning.stack_bytes {
        with_stack_space(run);
    } else {
        run(scratch(parts * table_bytes)?);
    }
    Ok(())
}

/// Neighbouring keys use different copies of a counter, so that equal keys do not wait for each other.
const fn copies<W: Word>() -> usize {
    if W::BITS == 8 { 4 } else { 1 }
}

const fn table_len<W: Word>() -> usize {
    copies::<W>() << W::BITS
}

unsafe fn count<W: Word>(keys: &Keys<W>, tables: Tables, part: usize) {
    let range = threads::part(keys.len, tables.parts, part);
    // SAFETY: the part and its table are in bounds, and this call's alone.
    let (keys, table) = unsafe {
        let table = tables.counts.add(part * table_len::<W>());
        table.write_bytes(0, table_len::<W>());
        (
            slice::from_raw_parts(keys.from.add(range.start), range.len()),
            slice::from_raw_parts_mut(table, table_len::<W>()),
        )
    };
    let (groups, rest) = keys.as_chunks::<8>();
    for group in groups {
        for (i, key) in group.iter().enumerate() {
            table[key.low_u32() as usize * copies::<W>() + i % copies::<W>()] += 1;
        }
    }
    rest.iter().for_each(|key| table[key.low_u32() as usize * copies::<W>()] += 1);
}

/// Writes the keys that belong at `places`.
unsafe fn fill<W: Word>(keys: &Keys<W>, tables: Tables, places: std::ops::Range<usize>) {
    let Keys { to, images, .. } = *keys;
    let (mut image, mut end) = (W::ZERO, 0);
    while end < places.end {
        let key = images.key(image);
        let start = end.max(places.start);
        // SAFETY: the tables are complete and only read now, and every write is inside `places`.
        unsafe {
            for part in 0..tables.parts {
                let counts = tables.counts.add(part * table_len::<W>() + key.low_u32() as usize * copies::<W>());
                end += slice::from_raw_parts(counts, copies::<W>()).iter().sum::<u32>() as usize;
            }
            if end <= start + SHORT_RUN && start + SHORT_RUN <= places.end {
                to.add(start).cast::<[W; SHORT_RUN]>().write([key; SHORT_RUN]);
            } else {
                (start..end.min(places.end)).for_each(|place| to.add(place).write(key));
            }
        }
        image = image.wrapping_add(W::ONE);
    }
}
