//! Sample inputs for tests and benchmarks. A shape, a length and a seed give the same keys on every device.

use lanewise_kernels::order::Encoding;
pub use lanewise_kernels::samples::Shape;
use lanewise_kernels::samples::{FillArgs, Sample, SampleFill};
use lanewise_simt::{Global, Kernel};

use crate::device::{Engine, Operand};
use crate::{Device, ItemsMut, Key, Result, bf16, f16};

/// Enough that blocks which finish early leave no multiprocessor idle for long.
const BLOCKS_PER_MULTIPROCESSOR: u32 = 8;

/// A key that is one number, which samples can be made of.
pub trait Number: Key + sealed::Number {}

pub(crate) mod sealed {
    pub trait Number {
        const ENCODING: super::Encoding;
    }
}

macro_rules! numbers {
    ($encoding:expr => $($number:ty),*) => {$(
        impl Number for $number {}

        impl sealed::Number for $number {
            const ENCODING: Encoding = $encoding;
        }
    )*};
}

numbers!(Encoding::Unsigned => u8, u16, u32, u64, u128);
numbers!(Encoding::Signed => i8, i16, i32, i64, i128);
numbers!(Encoding::Float { fraction_bits: f16::MANTISSA_DIGITS - 1 } => f16);
numbers!(Encoding::Float { fraction_bits: bf16::MANTISSA_DIGITS - 1 } => bf16);
numbers!(Encoding::Float { fraction_bits: f32::MANTISSA_DIGITS - 1 } => f32);
numbers!(Encoding::Float { fraction_bits: f64::MANTISSA_DIGITS - 1 } => f64);

/// A sample of `len` keys in host memory.
pub fn vector<T: Number>(len: usize, shape: Shape, seed: u64) -> Vec<T> {
    let mut keys = vec![T::zeroed(); len];
    write(&sample::<T>(len, shape, seed), bytemuck::cast_slice_mut(&mut keys), size_of::<T>());
    keys
}

/// Queues the writing of a sample over `keys`. A GPU makes the keys itself, with no copy from the host.
pub fn fill<T: Number>(device: &Device, keys: &mut (impl ItemsMut<T> + ?Sized), shape: Shape, seed: u64) -> Result<()> {
    let keys = Operand::write("keys", keys);
    keys.check_aligned()?;
    let (len, bytes) = (keys.len, keys.bytes());
    let sample = sample::<T>(len, shape, seed);
    device.submit([keys], move |engine, [address]| match engine {
        _ if len == 0 => Ok(()),
        Engine::Cpu(_) => {
            // SAFETY: `submit` lends the keys, which are initialised host memory, exclusively.
            write(&sample, unsafe { std::slice::from_raw_parts_mut(address as *mut u8, bytes) }, size_of::<T>());
            Ok(())
        }
        Engine::Gpu(gpu) => {
            let most = gpu.limits().multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
            let blocks = len.div_ceil(SampleFill::THREADS as usize).min(most as usize) as u32;
            // SAFETY: `submit` keeps the keys, which are aligned, valid until the kernel has run.
            unsafe {
                gpu.launch(SampleFill::ENTRY, blocks, 0, FillArgs { to: Global::new(address, bytes as u64), sample })
            }
        }
    })
}

fn sample<T: Number>(len: usize, shape: Shape, seed: u64) -> Sample {
    Sample::new(shape, T::ENCODING, size_of::<T>(), len as u64, seed)
}

/// Not generic, so that the generator is compiled once.
fn write(sample: &Sample, keys: &mut [u8], key_bytes: usize) {
    for (key, index) in keys.chunks_exact_mut(key_bytes).zip(0..) {
        key.copy_from_slice(&sample.key(index).to_le_bytes()[..key_bytes]);
    }
}
