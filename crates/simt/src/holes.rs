//! Kernels with *holes*, into which operators are pasted when the module loads, and the operators' own entry points.
//!
//! Values pass as 32-bit words in named registers: `%in0`.., `%index` and `%offset` in, and `%out0`.. out. In the emulator a hole
//! is a call to a host function.

use core::mem::MaybeUninit;

#[cfg(target_arch = "nvptx64")]
use crate::backend::ptx_holes as registers;

/// The most words in a value. A hole's second input starts at this register, and its flag comes back in it.
pub const MOST_WORDS: usize = 24;
/// The most words that an operator takes, its parameters included.
pub const MOST_INPUT_WORDS: usize = 96;

/// What a hole does in the emulator: from the program's state, the hole's number, the index and the inputs.
pub type HostHole = unsafe fn(*const u8, u32, u64, [&[u32]; 2], &mut [u32; MOST_WORDS + 1]);

/// The run-time state of the code in a kernel's holes. It must be the first field of the kernel's argument.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Program {
    state: [MaybeUninit<u8>; Self::STATE_BYTES],
    host: HostHole,
}

impl Program {
    const STATE_BYTES: usize = 760;

    /// # Safety
    /// `host` is sound to call on a copy of `state`, as the kernel will.
    pub unsafe fn new<T: Copy>(state: T, host: HostHole) -> Self {
        const {
            assert!(size_of::<T>() <= Self::STATE_BYTES, "the operators' parameters are too large; use a table");
            assert!(align_of::<T>() <= 16, "an operator's parameter may be aligned to at most 16 bytes");
        };
        let mut program = Self { state: [MaybeUninit::uninit(); Self::STATE_BYTES], host };
        // SAFETY: there is room, and it is aligned.
        unsafe { program.state.as_mut_ptr().cast::<T>().write(state) };
        program
    }

    /// Must come first in a kernel with holes. It returns what `len` does, and leaves that in `%len` for them.
    #[inline(always)]
    pub fn begin(&self, len: impl FnOnce() -> u64) -> u64 {
        #[cfg(target_arch = "nvptx64")]
        registers::declare();
        let len = len();
        #[cfg(target_arch = "nvptx64")]
        registers::set_len(len);
        len
    }

    /// Runs hole number `HOLE`, and returns its value and its flag. Its index is given as a sum, so that a constant
    /// part can become an instruction's offset.
    #[inline(always)]
    pub fn hole<const HOLE: u32, const A: usize, const B: usize, const OUT: usize>(
        &self,
        (index, offset): (u64, u32),
        a: [u32; A],
        b: [u32; B],
    ) -> ([u32; OUT], bool) {
        #[cfg(target_arch = "nvptx64")]
        {
            crate::unroll!(i < A, { registers::set_input(i, a[i]) });
            crate::unroll!(i < B, { registers::set_input(MOST_WORDS + i, b[i]) });
            registers::mark::<HOLE>(index, offset);
            let mut value = [0; OUT];
            crate::unroll!(i < OUT, { value[i] = registers::output(i) });
            (value, OUT != 0 && registers::output(MOST_WORDS) != 0)
        }
        #[cfg(not(target_arch = "nvptx64"))]
        {
            let mut out = [0; MOST_WORDS + 1];
            // SAFETY: the promise made to `new`.
            unsafe { (self.host)(self.state.as_ptr().cast(), HOLE, index + u64::from(offset), [&a, &b], &mut out) };
            (core::array::from_fn(|i| out[i]), out[MOST_WORDS] != 0)
        }
    }
}

/// Declares an operator's entry point. Each input starts a new word.
#[cfg(not(target_arch = "nvptx64"))]
#[macro_export]
macro_rules! operator {
    ($name:expr, |$($input:ident: $type:ty),*| $body:expr) => {};
}

/// A block of no threads marks an operator for the generator.
#[cfg(target_arch = "nvptx64")]
#[macro_export]
macro_rules! operator {
    ($name:expr, |$($input:ident: $type:ty),*| $body:expr) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            extern "gpu-kernel" fn entry_point() {
                if const {
                    option_env!("CARGO_PRIMARY_PACKAGE").is_some()
                        && $crate::selection::matches("Operators", env!("LANEWISE_KERNEL_FILTER"))
                        && $crate::selection::TIER == $crate::selection::sm_75
                } {
                    $crate::selection::describe::<0, 1, { $crate::selection::sm_75 }>();
                    let mut next = $crate::holes::operands::begin();
                    $(let $input: $type = $crate::holes::operands::read(&mut next);)*
                    $crate::holes::operands::write($body);
                }
            }
        };
    };
}

#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
pub mod operands {
    use bytemuck::Pod;

    pub use super::registers::note_layout;
    use super::{MOST_WORDS, registers};
    use crate::access::resize;

    #[inline(always)]
    pub fn begin() -> usize {
        registers::declare();
        0
    }

    #[inline]
    pub fn read<T: Pod>(next: &mut usize) -> T {
        const { assert!(size_of::<T>() <= 4 * MOST_WORDS, "an operator's argument is too large; use a table") };
        let mut words = [0; MOST_WORDS];
        crate::unroll!(i < size_of::<T>().div_ceil(4), { words[i] = registers::input(*next + i) });
        *next += size_of::<T>().div_ceil(4);
        resize(words)
    }

    #[inline]
    pub fn write<T: Pod>(value: T) {
        const { assert!(size_of::<T>() <= 4 * MOST_WORDS, "an operator's result is too large") };
        let words: [u32; MOST_WORDS] = resize(value);
        crate::unroll!(i < size_of::<T>().div_ceil(4), { registers::set_output(i, words[i]) });
    }
}
