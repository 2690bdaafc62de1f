//! What the seeded scheduler promises.

use lanewise_simt::emulator::Emulator;
use lanewise_simt::*;

use crate::{Memory, THREADS, run};

fn tickets(seed: u64) -> Vec<u32> {
    let memory = run(seed, 1, |out| {
        let counter = Shared::at_byte(0);
        counter.set(0, 0);
        sync_block();
        out.set(thread(), counter.fetch_add(0, 1));
    });
    memory.unwrap().items()[..THREADS as usize].to_vec()
}

#[test]
fn atomics_are_served_in_an_order_that_the_seed_decides() {
    assert_eq!(tickets(1), tickets(1));
    assert_ne!(tickets(1), tickets(2));
    let mut served = tickets(1);
    assert!(!served[..32].is_sorted());
    served.sort();
    assert!(served.into_iter().eq(0..THREADS));
}

#[test]
fn a_block_can_wait_for_the_one_before_it() {
    for seed in 0..8 {
        let memory = run(seed, 40, |chain| {
            if thread() == 0 {
                while block() > 0 && chain.load_relaxed(block() - 1) == 0 {}
                chain.store_relaxed(block(), chain.get(block().saturating_sub(1)) + 1);
            }
            sync_block();
        });
        assert!(memory.unwrap().items::<u32>()[..40].iter().copied().eq(1..=40));
    }
}

#[test]
fn a_long_wait_for_a_busy_block_is_no_deadlock() {
    let memory = run(0, 2, |flag| {
        if warp() > 0 {
            return;
        }
        if block() == 0 {
            (0..100_000).for_each(|_| sync_block());
            flag.store_relaxed(0, 1);
        }
        while flag.load_relaxed(0) == 0 {}
    });
    assert_eq!(memory.unwrap().items::<u32>()[0], 1);
}

#[test]
fn an_emulator_is_shared_between_threads_and_outlives_faults() {
    let emulator = Emulator::new(0);
    let launches = || {
        let mut memory = Memory::zeroed(4);
        // More faults than the pool has stacks to lose.
        for _ in 0..40 {
            let faulted = memory.launch(&emulator, 9, |out| out.set(sync_block_count(true), 0));
            assert!(faulted.is_err());
            memory.launch(&emulator, 9, |out| out.add(0, sync_block_count(thread() == 0))).unwrap();
            memory.launch(&emulator, 0, |out| out.add(0, 1)).unwrap();
        }
        assert_eq!(memory.items::<u32>()[0], 40 * 9 * THREADS);
    };
    std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(launches))));
}
