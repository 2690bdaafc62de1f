//! Loads, stores, atomics and bulk copies in PTX.
//!
//! Rust has no pointers into one memory space, so each is an `asm!`. None is `pure`: LLVM keeps them in the order
//! written, and ptxas schedules them.

use core::arch::asm;

use bytemuck::Pod;

use crate::access::{Atomic, Load, Update, resize};

pub(crate) const HAS_BULK_COPY: bool = cfg!(lanewise_sm_90);

macro_rules! instruction {
    ([$($text:expr),+] $(, $($operand:tt)+)?) => {
        // SAFETY: whoever launches a kernel vouches for the addresses that it uses, and none is of a Rust value.
        unsafe { asm!(concat!($($text),+), $($($operand)+,)? options(nostack)) }
    };
}

/// Vectors are of the item's own words, so that LLVM need not split or join them.
macro_rules! load {
    ($op:literal, $class:ident $address:ident, $T:ty) => {
        if const { size_of::<$T>() <= 4 } {
            let x: u32;
            match size_of::<$T>() {
                1 => instruction!([$op, ".u8 {}, [{}];"], out(reg32) x, in($class) $address),
                2 => instruction!([$op, ".u16 {}, [{}];"], out(reg32) x, in($class) $address),
                _ => instruction!([$op, ".b32 {}, [{}];"], out(reg32) x, in($class) $address),
            }
            resize(x)
        } else if const { size_of::<$T>() == 8 && align_of::<$T>() == 8 } {
            let x: u64;
            instruction!([$op, ".b64 {}, [{}];"], out(reg64) x, in($class) $address);
            resize(x)
        } else if const { size_of::<$T>() == 8 } {
            let (x, y): (u32, u32);
            instruction!([$op, ".v2.b32 {{{}, {}}}, [{}];"], out(reg32) x, out(reg32) y, in($class) $address);
            resize([x, y])
        } else if const { align_of::<$T>() >= 8 } {
            let (x, y): (u64, u64);
            instruction!([$op, ".v2.b64 {{{}, {}}}, [{}];"], out(reg64) x, out(reg64) y, in($class) $address);
            resize([x, y])
        } else {
            let (x, y, z, w): (u32, u32, u32, u32);
            instruction!(
                [$op, ".v4.b32 {{{}, {}, {}, {}}}, [{}];"],
                out(reg32) x, out(reg32) y, out(reg32) z, out(reg32) w, in($class) $address
            );
            resize([x, y, z, w])
        }
    };
}

macro_rules! store {
    ($op:literal, $class:ident $address:ident, $item:ident: $T:ty) => {
        if const { size_of::<$T>() <= 4 } {
            let x: u32 = resize($item);
            match size_of::<$T>() {
                1 => instruction!([$op, ".u8 [{}], {};"], in($class) $address, in(reg32) x),
                2 => instruction!([$op, ".u16 [{}], {};"], in($class) $address, in(reg32) x),
                _ => instruction!([$op, ".b32 [{}], {};"], in($class) $address, in(reg32) x),
            }
        } else if const { size_of::<$T>() == 8 && align_of::<$T>() == 8 } {
            let x: u64 = resize($item);
            instruction!([$op, ".b64 [{}], {};"], in($class) $address, in(reg64) x)
        } else if const { size_of::<$T>() == 8 } {
            let [x, y]: [u32; 2] = resize($item);
            instruction!([$op, ".v2.b32 [{}], {{{}, {}}};"], in($class) $address, in(reg32) x, in(reg32) y)
        } else if const { align_of::<$T>() >= 8 } {
            let [x, y]: [u64; 2] = resize($item);
            instruction!([$op, ".v2.b64 [{}], {{{}, {}}};"], in($class) $address, in(reg64) x, in(reg64) y)
        } else {
            let [x, y, z, w]: [u32; 4] = resize($item);
            instruction!(
                [$op, ".v4.b32 [{}], {{{}, {}, {}, {}}};"],
                in($class) $address, in(reg32) x, in(reg32) y, in(reg32) z, in(reg32) w
            )
        }
    };
}

/// `$op` lacks only the width; `$operands` has a `{}` for the result, the address and each `$x`.
macro_rules! atomic {
    ($op:expr, $operands:literal, $class:ident $address:ident, $T:ty, $($x:ident),+) => {
        if const { size_of::<$T>() == 4 } {
            let old: u32;
            instruction!([$op, "32 ", $operands], out(reg32) old, in($class) $address $(, in(reg32) resize::<$T, u32>($x))+);
            resize(old)
        } else {
            let old: u64;
            instruction!([$op, "64 ", $operands], out(reg64) old, in($class) $address $(, in(reg64) resize::<$T, u64>($x))+);
            resize(old)
        }
    };
}

macro_rules! atomics {
    ($space:literal, $class:ident $Address:ty, $add:ident, $update:ident, $compare_and_swap:ident) => {
        #[inline(always)]
        pub(crate) fn $add<T: Atomic>(address: $Address, x: T) {
            if const { size_of::<T>() == 4 } {
                instruction!(["red", $space, ".add.u32 [{}], {};"], in($class) address, in(reg32) resize::<T, u32>(x))
            } else {
                instruction!(["red", $space, ".add.u64 [{}], {};"], in($class) address, in(reg64) resize::<T, u64>(x))
            }
        }

        #[inline(always)]
        pub(crate) fn $update<T: Atomic>(address: $Address, update: Update, x: T) -> T {
            match update {
                Update::Add => atomic!(concat!("atom", $space, ".add.u"), "{}, [{}], {};", $class address, T, x),
                Update::Or => atomic!(concat!("atom", $space, ".or.b"), "{}, [{}], {};", $class address, T, x),
                Update::Min => atomic!(concat!("atom", $space, ".min.u"), "{}, [{}], {};", $class address, T, x),
                Update::Max => atomic!(concat!("atom", $space, ".max.u"), "{}, [{}], {};", $class address, T, x),
            }
        }

        #[inline(always)]
        pub(crate) fn $compare_and_swap<T: Atomic>(address: $Address, old: T, new: T) -> T {
            atomic!(concat!("atom", $space, ".cas.b"), "{}, [{}], {}, {};", $class address, T, old, new)
        }
    };
}

atomics!(".shared", reg32 u32, add_shared, update_shared, compare_and_swap_shared);
atomics!(".relaxed.gpu.global", reg64 u64, add_global, update_global, compare_and_swap_global);

/// The generator declares `lanewise_shared` in each module.
#[inline(always)]
pub(crate) fn shared_base() -> u32 {
    let base;
    // SAFETY: takes an address and reads nothing.
    unsafe { asm!("mov.u32 {}, lanewise_shared;", out(reg32) base, options(pure, nomem, nostack)) };
    base
}

#[inline(always)]
pub(crate) fn load_shared<T: Pod>(address: u32, _: Load) -> T {
    load!("ld.shared", reg32 address, T)
}

#[inline(always)]
pub(crate) fn load_relaxed_shared<T: Atomic>(address: u32) -> T {
    load!("ld.relaxed.cta.shared", reg32 address, T)
}

#[inline(always)]
pub(crate) fn store_shared<T: Pod>(address: u32, item: T) {
    store!("st.shared", reg32 address, item: T)
}

#[inline(always)]
pub(crate) fn check_index(_address: u64, _len: u64, _item_bytes: u64, _index: u64) {}

#[inline(always)]
pub(crate) fn load_global<T: Pod>(address: u64, kind: Load) -> T {
    match kind {
        Load::Once => load!("ld.global.cs", reg64 address, T),
        Load::Plain | Load::Unspecified => load!("ld.global", reg64 address, T),
    }
}

#[inline(always)]
pub(crate) fn store_global<T: Pod>(address: u64, item: T) {
    store!("st.global", reg64 address, item: T)
}

#[inline(always)]
pub(crate) fn load_relaxed<T: Atomic>(address: u64) -> T {
    load!("ld.relaxed.gpu.global", reg64 address, T)
}

#[inline(always)]
pub(crate) fn store_relaxed<T: Atomic>(address: u64, item: T) {
    store!("st.relaxed.gpu.global", reg64 address, item: T)
}

#[inline(always)]
pub(crate) fn fence() {
    instruction!(["fence.acq_rel.gpu;"])
}

#[inline(always)]
pub(crate) fn prefetch(address: u64) {
    instruction!(["prefetch.global.L2 [{}];"], in(reg64) address)
}

#[inline(always)]
pub(crate) fn bulk_store(to: u64, from: u32, bytes: u32) {
    instruction!(
        ["cp.async.bulk.global.shared::cta.bulk_group [{}], [{}], {};"],
        in(reg64) to, in(reg32) from, in(reg32) bytes
    )
}

#[inline(always)]
pub(crate) fn bulk_publish() {
    instruction!(["fence.proxy.async.shared::cta;"])
}

#[inline(always)]
pub(crate) fn bulk_commit() {
    instruction!(["cp.async.bulk.commit_group;"])
}

#[inline(always)]
pub(crate) fn bulk_wait_until_read() {
    instruction!(["cp.async.bulk.wait_group.read 0;"])
}

#[inline(always)]
pub(crate) fn bulk_load(to: u32, from: u64, bytes: u32, barrier: u32) {
    instruction!(
        [
            "mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [{3}], {2};\n",
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [{0}], [{1}], {2}, [{3}];"
        ],
        in(reg32) to, in(reg64) from, in(reg32) bytes, in(reg32) barrier
    )
}

#[inline(always)]
pub(crate) fn bulk_prefetch(from: u64, bytes: u32) {
    instruction!(["cp.async.bulk.prefetch.L2.global [{}], {};"], in(reg64) from, in(reg32) bytes)
}

#[inline(always)]
pub(crate) fn phase_begin(barrier: u32, arrivals: u32) {
    instruction!(["mbarrier.init.shared::cta.b64 [{}], {};"], in(reg32) barrier, in(reg32) arrivals)
}

#[inline(always)]
pub(crate) fn phase_arrive(barrier: u32) {
    instruction!(["mbarrier.arrive.shared::cta.b64 _, [{}];"], in(reg32) barrier)
}

#[inline(always)]
pub(crate) fn phase_wait(barrier: u32, phase: u32) {
    let mut has_ended = 0u32;
    while has_ended == 0 {
        instruction!(
            [
                "{{ .reg .pred %has_ended; ",
                "mbarrier.try_wait.parity.shared::cta.b64 %has_ended, [{1}], {2}; ",
                "selp.b32 {0}, 1, 0, %has_ended; }}"
            ],
            out(reg32) has_ended, in(reg32) barrier, in(reg32) phase & 1
        )
    }
}
