//! Each kind of fault is planted, and must be reported under every schedule.

use lanewise_simt::emulator::FaultKind::{self, *};
use lanewise_simt::emulator::{Emulator, Fault};
use lanewise_simt::*;

use crate::{Memory, SHARED_BYTES, run};

fn words() -> Shared<u32> {
    Shared::at_byte(0)
}

#[track_caller]
fn assert_reports(kind: FaultKind, body: fn(Global<u32>)) -> Fault {
    let faults = (0..4).map(|seed| run(seed, 6, body).err().expect("the fault went unreported"));
    faults.inspect(|fault| assert_eq!(fault.kind, kind, "{fault}")).reduce(|first, _| first).unwrap()
}

/// Zeroes a word for each thread, behind a barrier.
fn prepare() {
    words().set(thread(), 0);
    sync_block();
}

/// Thread `first` acts, `between` runs in all threads, and thread `second` acts.
fn pair<A, B>(first: (u32, fn() -> A), between: fn(), second: (u32, fn() -> B)) {
    prepare();
    if thread() == first.0 {
        first.1();
    }
    between();
    if thread() == second.0 {
        second.1();
    }
}

#[test]
fn a_report_names_the_kernel_the_thread_and_the_line() {
    let line = line!() + 1;
    let fault = assert_reports(OutOfBounds, |data| data.set(if (block(), thread()) == (5, 77) { 1024 } else { 0 }, 1));
    let start = format!("out-of-bounds access in kernel Trial, block 5, thread 77, at {}:{line}:", file!());
    assert!(fault.to_string().starts_with(&start), "{fault}");
}

#[test]
fn out_of_bounds() {
    assert_reports(OutOfBounds, |data| data.set(0, data.skip(1000).get_unspecified(24)));
    assert_reports(OutOfBounds, |_| words().set(SHARED_BYTES / 4, 1));
    assert_reports(OutOfBounds, |_| words().set(u32::MAX, 1));
    assert_reports(OutOfBounds, |data| bulk::store(data.skip(1020).cast(), words().cast(), 32));
}

#[test]
fn an_array_longer_than_its_allocation() {
    let (emulator, mut memory) = (Emulator::new(0), Memory::zeroed(8));
    emulator.register(memory.address(), 16, true);
    assert_eq!(memory.launch(&emulator, 1, |data| data.set(3, 1)), Ok(()));
    assert_eq!(memory.launch(&emulator, 1, |data| data.set(4, 1)).unwrap_err().kind, OutOfBounds);
}

#[test]
fn misaligned() {
    assert_reports(Misaligned, |data| data.skip(2).cast().set(0, [0u32; 4]));
    assert_reports(Misaligned, |_| words().skip_bytes(2).set(thread(), 1));
    assert_reports(Misaligned, |data| bulk::store(data.cast(), words().cast(), 24));
}

#[test]
fn uninitialised_shared_memory() {
    assert_reports(Uninitialised, |data| data.set(0, words().get(0)));
    assert_reports(Uninitialised, |_| words().add(0, 1));
    assert_reports(Uninitialised, |data| {
        words().cast().set(2 * thread(), 1u16);
        data.set(0, words().get(thread()));
    });
    // The last block takes over the memory of one that wrote it.
    assert_reports(Uninitialised, |data| if block() < 5 { prepare() } else { data.set(0, words().get(0)) });
    assert!(run(0, 1, |data| data.set(0, words().get_unspecified(0))).is_ok());
}

#[test]
fn uninitialised_global_memory() {
    let (emulator, mut memory) = (Emulator::new(0), Memory::zeroed(256));
    let address = memory.address();
    let mut fault = |body| memory.launch(&emulator, 1, body).err().map(|fault| fault.kind);
    emulator.register(address, 1024, false);
    assert_eq!(fault(|data| data.set(1, data.get(0))), Some(Uninitialised));
    assert_eq!(fault(|data| data.set(1, data.get_unspecified(0))), None);
    assert_eq!(fault(|data| data.add(1, 1)), None);
    assert_eq!(fault(|data| data.cast::<u64>().add(0, 1)), Some(Uninitialised));

    emulator.mark_written(address + 40, 514);
    assert_eq!(fault(|data| data.add(10 + thread(), 1)), None);
    assert_eq!(fault(|data| data.add(9, 1)), Some(Uninitialised));
    assert_eq!(fault(|data| data.add(138, 1)), Some(Uninitialised));
    emulator.unregister(address);
    assert_eq!(fault(|data| data.add(138, 1)), None);
}

#[test]
fn races() {
    assert_reports(Race, |_| pair((3, || words().set(0, 1)), || (), (90, || words().get(0))));
    assert_reports(Race, |_| pair((3, || words().set(0, 1)), || (), (4, || words().set(0, 2))));
    assert_reports(Race, |_| pair((3, || words().add(0, 1)), || (), (4, || words().get(0))));
    assert_reports(Race, |_| pair((3, || words().add(0, 1)), || (), (4, || words().set(0, 1))));
    assert_reports(Race, |_| pair((3, || words().cast().set(6, 1u8)), || (), (4, || words().cast::<u128>().get(0))));
}

#[test]
fn a_writer_races_with_every_reader_and_not_only_the_last() {
    assert_reports(Race, |data| {
        prepare();
        data.set(0, words().get(0));
        sync_warp();
        if thread() == 0 {
            words().set(0, 1);
        }
    });
}

#[test]
fn only_barriers_order_memory() {
    assert_reports(Race, |_| pair((3, || words().set(0, 1)), || _ = ballot(true), (4, || words().get(0))));
    assert_reports(Race, |_| pair((3, || words().set(0, 1)), sync_warp, (40, || words().get(0))));
    assert!(run(0, 1, |_| pair((3, || words().set(0, 1)), sync_warp, (4, || words().get(0)))).is_ok());
    assert!(run(0, 1, |_| pair((3, || words().set(0, 1)), sync_block, (40, || words().get(0)))).is_ok());
}

#[test]
fn races_with_bulk_copies() {
    fn copy(data: Global<u32>, publish: fn(), meanwhile: fn(), wait: fn()) {
        words().set(thread(), 1);
        publish();
        sync_block();
        if thread() == 0 {
            bulk::store(data.cast(), words().cast(), 512);
            bulk::commit();
        }
        sync_block();
        meanwhile();
        sync_block();
        wait();
    }
    assert!(run(0, 1, |data| copy(data, bulk::publish, || (), bulk::wait_until_read)).is_ok());
    assert_reports(Race, |data| copy(data, || (), || (), bulk::wait_until_read));
    assert_reports(Race, |data| copy(data, bulk::publish, || words().set(thread(), 2), bulk::wait_until_read));
    assert_reports(Race, |data| copy(data, bulk::publish, || (), || ()));
}

#[test]
fn divergent_barriers() {
    assert_reports(DivergentBarrier, |_| if warp() == 0 { sync_block() } else { _ = sync_block_any(true) });
    assert_reports(DivergentBarrier, |_| if lane() == 0 { sync_block() } else { _ = sync_block_any(true) });
    assert_reports(DivergentBarrier, |_| {
        if thread() < 100 {
            sync_block();
        }
    });
}

#[test]
fn divergent_warp_collectives() {
    assert_reports(DivergentWarp, |data| data.set(0, if lane() < 9 { warp_sum(1) } else { warp_sum(2) }));
    assert_reports(DivergentWarp, |data| data.set(0, if lane() < 9 { shuffle(1, 0) } else { 0 }));
    assert_reports(DivergentWarp, |_| if lane() < 9 { sync_warp() } else { sync_block() });
}

#[test]
fn deadlocks() {
    // The last block cannot start until another ends.
    let fault = assert_reports(Deadlock, |flag| {
        if block() == 5 {
            flag.store_relaxed(0, 1);
        }
        while thread() == 33 && flag.load_relaxed(0) == 0 {}
    });
    assert_eq!(fault.thread, 33);
    assert_reports(Deadlock, |flag| while warp() == 0 && !sync_block_any(lane() == 0 && flag.fetch_add(0, 0) == 1) {});
}

#[test]
fn panics() {
    let fault = assert_reports(Panic, |data| data.set(0, [1, 2][sync_block_count(true) as usize]));
    assert!(fault.detail.contains("index out of bounds"), "{fault}");
}
