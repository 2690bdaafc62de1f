//! Each collective against a serial reference.

use lanewise_simt::*;

use crate::{THREADS, assert_gives};

/// Scattered bits, of which some are set and some clear in every thread.
fn input(thread: u32) -> u32 {
    (thread + 1).wrapping_mul(0x9e37_79b9) & !(1 << (thread / 32)) | 0x100 << (thread / 32)
}

fn mine() -> u32 {
    input(thread())
}

fn warp_of(thread: u32) -> impl Iterator<Item = u32> {
    (thread / 32 * 32..).take(32).map(input)
}

fn sum(values: impl Iterator<Item = u32>) -> u32 {
    values.fold(0, u32::wrapping_add)
}

#[test]
fn ids() {
    assert_gives(
        |out| out.cast().set(thread(), [lane(), warp(), lanes_below(), blocks()]),
        |t| [t % 32, t / 32, (0..t % 32).map(|lane| 1u32 << lane).sum(), 1],
    );
}

#[test]
fn shuffles() {
    assert_gives(|out| out.set(thread(), shuffle(mine(), thread() * 7)), |t| input(t / 32 * 32 + t * 7 % 32));
    assert_gives(|out| out.set(thread(), shuffle_up(mine(), 3)), |t| input(if t % 32 < 3 { t } else { t - 3 }));
    assert_gives(|out| out.set(thread(), shuffle_down(mine(), 5)), |t| input(if t % 32 > 26 { t } else { t + 5 }));
    assert_gives(|out| out.set(thread(), shuffle_xor(mine(), 9)), |t| input(t ^ 9));
}

#[test]
fn shuffles_of_other_widths() {
    fn wide(thread: u32) -> u128 {
        u128::from(input(thread)).pow(4)
    }
    assert_gives(|out| out.cast().set(thread(), shuffle_xor(mine() as u8, 1)), |t| input(t ^ 1) as u8);
    assert_gives(|out| out.cast().set(thread(), shuffle_xor(wide(thread()) as u64, 1)), |t| wide(t ^ 1) as u64);
    assert_gives(|out| out.cast().set(thread(), shuffle_xor(wide(thread()), 1)), |t| wide(t ^ 1));
}

#[test]
fn votes() {
    assert_gives(
        |out| out.set(thread(), ballot(mine() >> 31 == 1)),
        |t| warp_of(t).zip(0..).map(|(x, lane)| x >> 31 << lane).sum::<u32>(),
    );
    assert_gives(|out| out.set(thread(), any(thread() == 40) as u32), |t| (t / 32 == 1) as u32);
    assert_gives(|out| out.set(thread(), all(thread() != 40) as u32), |t| (t / 32 != 1) as u32);
}

#[test]
fn warp_reductions() {
    assert_gives(|out| out.set(thread(), warp_sum(mine())), |t| sum(warp_of(t)));
    assert_gives(|out| out.set(thread(), warp_min(mine())), |t| warp_of(t).min().unwrap());
    assert_gives(|out| out.set(thread(), warp_max(mine())), |t| warp_of(t).max().unwrap());
    assert_gives(|out| out.set(thread(), warp_or(mine())), |t| warp_of(t).fold(0, |all, x| all | x));
    assert_gives(|out| out.set(thread(), warp_and(mine())), |t| warp_of(t).fold(!0, |all, x| all & x));
}

#[test]
fn scans() {
    assert_gives(|out| out.set(thread(), warp_inclusive_sum(mine())), |t| sum(warp_of(t).take(t as usize % 32 + 1)));
    assert_gives(
        |out| out.cast::<[u32; 2]>().set(thread(), block_exclusive_sum::<THREADS>(mine(), Shared::at_byte(0)).into()),
        |t| [sum((0..t).map(input)), sum((0..THREADS).map(input))],
    );
}

#[test]
fn barrier_votes() {
    assert_gives(|out| out.set(thread(), sync_block_count(thread() % 5 == 1)), |_| 26u32);
    assert_gives(|out| out.set(thread(), sync_block_any(thread() == 99) as u32), |_| 1u32);
    assert_gives(|out| out.set(thread(), 7 + sync_block_any(false) as u32), |_| 7u32);
}

#[test]
fn a_barrier_does_not_wait_for_a_warp_that_returned() {
    assert_gives(
        |out| {
            if warp() != 2 {
                out.set(thread(), sync_block_count(true));
            }
        },
        |t| if t / 32 == 2 { 0 } else { THREADS - 32 },
    );
}
