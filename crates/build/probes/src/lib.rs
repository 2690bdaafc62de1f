//! Kernels that show whether a compiler is fit to generate PTX. They are compiled and inspected, never launched.
#![no_std]

use lanewise_simt::Global;

pub mod convergence;
pub mod instructions;

/// The argument of every probe.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Args {
    data: Global<u32>,
    len: u32,
}
