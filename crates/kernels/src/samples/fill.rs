//! Writes a sample into device memory.

use lanewise_simt::{Global, block, blocks, kernels, thread};

use super::Sample;

const THREADS: u32 = 256;

/// The arguments of [`SampleFill`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FillArgs {
    /// Room for the whole sample, aligned to the size of a key.
    pub to: Global<u8>,
    /// What to write.
    pub sample: Sample,
}

kernels! {
    /// Writes a sample of any shape and key width, with any number of blocks.
    pub struct SampleFill = fill(FillArgs), threads = THREADS;
}

#[inline(always)]
fn fill(FillArgs { to, sample }: FillArgs) {
    let mut index = u64::from(block() * THREADS + thread());
    while index < sample.len {
        let key = sample.key(index);
        match sample.format.bits {
            8 => to.set(index, key as u8),
            16 => to.cast().set(index, key as u16),
            32 => to.cast().set(index, key as u32),
            64 => to.cast().set(index, key as u64),
            _ => to.cast().set(index, key),
        }
        index += u64::from(blocks() * THREADS);
    }
}
