//! Counters in shared memory for half of the 16-bit values, which is as many as fit.

use lanewise_simt::{Shared, mul_high, sync_block, thread, unroll};

use crate::sort::lane_counters::scan_counts;

/// The threads of a block that holds a slice.
pub const THREADS: u32 = 1024;
/// The values in a slice.
pub const LEN: u32 = 1 << 15;
/// An odd number, so that threads scan without bank conflicts.
const QUADS: u32 = 9;
/// A scan's scratch and a few words for the caller, then the counters.
const FIRST_BYTE: u32 = 256;
/// The shared memory of a block that holds a slice.
pub const SHARED_BYTES: u32 = FIRST_BYTE + THREADS * QUADS * 16;

/// Unused slots for each counter, over 2^32. They put values a power of two apart in different banks.
const GAPS_PER_VALUE: u32 = 0x09e1_8000;
const GAPS_PER_SLOT: u32 = (GAPS_PER_VALUE as f64 / (1.0 + GAPS_PER_VALUE as f64 / 4_294_967_296.0) + 0.5) as u32;

/// The slot of a value's counter. That of `LEN` takes every value outside the slice, which is cheaper than a branch.
#[inline(always)]
pub fn slot_of(value: u32) -> u32 {
    value + mul_high(value, GAPS_PER_VALUE)
}

#[inline(always)]
pub fn value_of(slot: u32) -> u32 {
    slot - mul_high(slot, GAPS_PER_SLOT)
}

#[inline(always)]
pub fn slots() -> Shared<u32> {
    Shared::at_byte(FIRST_BYTE)
}

/// Room for 32 words that the slice leaves alone.
#[inline(always)]
pub fn notes() -> Shared<u32> {
    Shared::at_byte(128)
}

#[inline(always)]
pub fn clear() {
    unroll!(i < QUADS, { slots().cast().skip(thread()).set(i as u32 * THREADS, [0u32; 4]) });
}

/// Counts `value` if it lies in the slice that begins at `first`.
#[inline(always)]
pub fn tally(value: u32, first: u32) {
    slots().add(slot_of((value ^ first).min(LEN)), 1);
}

#[inline(always)]
pub fn count(value: u32, first: u32) -> u32 {
    if value ^ first < LEN { slots().get(slot_of(value ^ first)) } else { 0 }
}

/// Replaces every slot by the sum of `start` and those before it. Returns, after a barrier, where the slice ends.
#[inline(always)]
pub fn scan(start: u32) -> u32 {
    scan_counts::<THREADS, { QUADS as usize }>(slots(), start);
    sync_block();
    slots().get(slot_of(LEN))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_has_a_slot_that_leads_back_to_it() {
        assert!((0..=LEN).all(|value| value_of(slot_of(value)) == value));
        assert!(slot_of(LEN) < THREADS * QUADS * 4);
    }
}
