//! Floats as the unsigned numbers that they are sorted by, and rounding them twice without error.

use lanewise_op::{bf16, f16};

use super::number::Ordered;
use crate::order::{Encoding, Ranks};

/// A float of at most 64 bits.
pub trait Float: Ordered {
    /// Its [rank](Ranks) in an ascending sort.
    fn rank(self) -> u64;
}

macro_rules! floats {
    ($($type:ty: $bits:ty),*) => {$(
        const _: () = {
            const ENCODING: Encoding = Encoding::Float { fraction_bits: <$type>::MANTISSA_DIGITS - 1 };

            impl Float for $type {
                #[inline(always)]
                fn rank(self) -> u64 {
                    Ranks::new(ENCODING, false, 0, <$bits>::BITS).rank(self.to_bits()).into()
                }
            }
        };
    )*};
}

floats!(f16: u16, bf16: u16, f32: u32, f64: u64);

/// Of the two `f32`s around `exact`, the odd one. Rounding that to 16 bits gives what rounding `exact` would.
#[inline(always)]
pub fn round_to_odd(exact: f64) -> f32 {
    let near = exact as f32;
    let (magnitude, wanted) = (f64::from(near).abs(), exact.abs());
    let towards_zero = near.to_bits() - u32::from(magnitude > wanted);
    f32::from_bits(towards_zero | u32::from(magnitude != wanted && !exact.is_nan()))
}
