//! Right uses of memory give the right values and no report.

use bytemuck::Pod;
use lanewise_simt::*;

use crate::{THREADS, assert_gives, run};

fn words() -> Shared<u32> {
    Shared::at_byte(0)
}

fn reverse_through_shared<T: Pod>(out: Global<u32>, item: T) {
    Shared::at_byte(16).set(thread(), item);
    sync_block();
    out.cast::<T>().set(thread(), Shared::at_byte(16).get(THREADS - 1 - thread()));
}

#[test]
fn items_of_every_width() {
    assert_gives(|out| reverse_through_shared(out, ()), |_| 0u32);
    assert_gives(|out| reverse_through_shared(out, thread() as u8), |t| 127 - t as u8);
    assert_gives(|out| reverse_through_shared(out, 300 * thread() as u16), |t| 300 * (127 - t as u16));
    assert_gives(|out| reverse_through_shared(out, [thread(), 7]), |t| [127 - t, 7]);
    assert_gives(|out| reverse_through_shared(out, (thread() as u128) << 90), |t| (127 - t as u128) << 90);
    assert_gives(|out| reverse_through_shared(out, [thread(); 3]), |t| 127 - t / 3);
    assert_gives(|out| reverse_through_shared(out, [thread() as u64; 3]), |t| 127 - t as u64 / 3);
}

#[test]
fn bytes_written_by_four_threads_are_read_as_a_word() {
    assert_gives(
        |out| {
            words().cast().set(thread(), thread() as u8);
            sync_warp();
            out.set(thread(), words().get(thread() / 4));
        },
        |t| u32::from_le_bytes([0, 1, 2, 3].map(|byte| (t / 4 * 4 + byte) as u8)),
    );
}

#[test]
fn shared_index_arithmetic_wraps() {
    assert_gives(
        |out| {
            words().skip(5u32.wrapping_neg()).set(thread() + 5, thread());
            out.set(thread(), words().get(thread()));
        },
        |t| t,
    );
}

#[test]
fn writes_of_one_value_do_not_race() {
    assert_gives(
        |out| {
            words().set(0, 9);
            sync_block();
            out.set(thread(), words().get(0));
        },
        |_| 9u32,
    );
}

#[test]
fn shared_atomics() {
    assert_gives(
        |out| {
            words().cast().set(0, [0, 0, 1000, 0]);
            words().cast().set(2, u64::from(u32::MAX));
            sync_block();
            words().add(0, thread());
            words().fetch_or(1, 1 << warp());
            words().fetch_min(2, thread() + 3);
            words().fetch_max(3, thread());
            let (wide, mut seen) = (words().cast::<u64>(), 0);
            while let found = wide.compare_and_swap(2, seen, seen + 1)
                && found != seen
            {
                seen = found;
            }
            sync_block();
            out.set(thread(), words().get(thread() % 6));
        },
        |t| [127 * 64, 15, 3, 127, 127, 1][t as usize % 6],
    );
}

#[test]
fn global_atomics_across_blocks() {
    let memory = run(1, 10, |out| {
        let id = block() * THREADS + thread();
        out.add(0, 2);
        out.fetch_or(1, 1 << block());
        out.fetch_max(2, id);
        out.compare_and_swap(3, 0, 2000);
        out.fetch_min(3, id + 5);
        out.cast::<u64>().fetch_add(2, 1 << 31);
    });
    assert_eq!(memory.unwrap().items::<u32>()[..6], [2560, 1023, 1279, 5, 0, 640]);
}

#[test]
fn a_bulk_copy_moves_shared_memory_out() {
    assert_gives(
        |out| {
            words().set(thread(), 3 * thread());
            bulk::publish();
            sync_block();
            if lane() == 0 {
                bulk::store(out.skip(thread()).cast(), words().skip(thread()).cast(), 128);
                bulk::commit();
                bulk::wait_until_read();
            }
            sync_block();
            words().set(thread(), 0);
        },
        |t| 3 * t,
    );
}

#[test]
fn global_arrays_keep_their_extent() {
    // SAFETY: no kernel uses the array.
    let array = unsafe { Global::<u32>::new(0x1000, 11) };
    assert_eq!((array.skip(2).address(), array.skip(2).len(), array.skip(12).len()), (0x1008, 9, 0));
    assert_eq!((array.cast::<u8>().len(), array.cast::<u64>().len()), (44, 5));
}
