//! The named registers through which a kernel and the code pasted into it pass words.

use core::arch::asm;

/// Must come first in a kernel.
#[inline(always)]
pub fn declare() {
    // SAFETY: it declares registers.
    unsafe { asm!(".reg .b32 %in<96>, %out<25>, %hole;", ".reg .b64 %index, %offset, %len;", options(nomem, nostack)) }
}

/// Each function takes a register's number, which must be a constant once it is inlined.
macro_rules! numbered {
    ($get:ident, $set:ident, $name:literal, $($number:literal)*) => {
        #[inline]
        pub(crate) fn $get(number: usize) -> u32 {
            let mut word = 0;
            match number {
                // SAFETY: a move between registers.
                $($number => unsafe { asm!(concat!("mov.b32 {}, ", $name, $number, ";"), out(reg32) word, options(nomem, nostack)) },)*
                _ => {}
            }
            word
        }

        #[inline]
        pub(crate) fn $set(number: usize, word: u32) {
            match number {
                // SAFETY: a move between registers.
                $($number => unsafe { asm!(concat!("mov.b32 ", $name, $number, ", {};"), in(reg32) word, options(nomem, nostack)) },)*
                _ => {}
            }
        }
    };
}

numbered!(input, set_input, "%in",
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
    32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63
    64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95);
numbered!(output, set_output, "%out", 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24);

/// The line that the linker replaces.
#[inline(always)]
pub(crate) fn mark<const HOLE: u32>(index: u64, offset: u32) {
    // SAFETY: whoever launches the kernel vouches for what is pasted here.
    unsafe {
        asm!("mov.b64 %index, {};", "cvt.u64.u32 %offset, {};", "mov.b32 %hole, {};", in(reg64) index, in(reg32) offset, const HOLE, options(nostack))
    }
}

#[inline(always)]
pub(crate) fn set_len(len: u64) {
    // SAFETY: a move between registers.
    unsafe { asm!("mov.b64 %len, {};", in(reg64) len, options(nomem, nostack)) }
}

/// Leaves a number in an operator's text, for the linker to check.
#[inline(always)]
pub fn note_layout<const LAYOUT: u32>() {
    // SAFETY: a move to a register that only marks places.
    unsafe { asm!("mov.u32 %hole, {};", const LAYOUT, options(nomem, nostack)) }
}
