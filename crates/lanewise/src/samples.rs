//! Sample inputs for tests and benchmarks. A shape, a length and a seed give the same keys on every device.

use lanewise_kernels::order::Encoding;
use lanewise_kernels::samples::Sample;
pub use lanewise_kernels::samples::Shape;

/// A type that samples can be made of.
pub trait Number: bytemuck::Pod {
    /// How its bits are read.
    const ENCODING: Encoding;
}

macro_rules! numbers {
    ($encoding:expr => $($number:ty),*) => {$(
        impl Number for $number {
            const ENCODING: Encoding = $encoding;
        }
    )*};
}

numbers!(Encoding::Unsigned => u8, u16, u32, u64, u128);
numbers!(Encoding::Signed => i8, i16, i32, i64, i128);
numbers!(Encoding::Float { fraction_bits: 23 } => f32);
numbers!(Encoding::Float { fraction_bits: 52 } => f64);

/// A sample of `len` keys in host memory.
pub fn vector<T: Number>(len: usize, shape: Shape, seed: u64) -> Vec<T> {
    let sample = Sample::new(shape, T::ENCODING, size_of::<T>(), len as u64, seed);
    (0..len as u64)
        .map(|index| bytemuck::pod_read_unaligned(&sample.key(index).to_le_bytes()[..size_of::<T>()]))
        .collect()
}
