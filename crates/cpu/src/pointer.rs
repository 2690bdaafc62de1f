//! Raw memory that several threads work on.

use std::ops::Deref;

/// Bytes in a cache line.
pub const LINE: usize = 64;

/// A pointer that may cross threads. Whoever reads or writes through it answers for there being no race.
#[derive(Clone, Copy)]
pub struct Shared<T>(pub *mut T);

// SAFETY: it is only an address; every use of it is unsafe.
unsafe impl<T> Send for Shared<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Shared<T> {}

impl<T> Deref for Shared<T> {
    type Target = *mut T;

    #[inline(always)]
    fn deref(&self) -> &*mut T {
        &self.0
    }
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Asks for the cache lines of `bytes` from `start`, which need not be valid.
#[inline(always)]
pub fn prefetch_bytes<T>(start: *const T, bytes: usize) {
    for line in 0..bytes.div_ceil(LINE) {
        prefetch(start.wrapping_byte_add(line * LINE));
    }
}
