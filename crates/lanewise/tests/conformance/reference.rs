//! The order of keys, written plainly and apart from the library's own definition.

use std::ops::Range;

use lanewise::samples::{self, Shape};
use lanewise::{Bool, Key, Tuple2, Tuple3, bf16, f16};

pub trait Modelled: Key {
    /// The rank and the width in bits of each number in the key, most significant first.
    fn ranks(self) -> Vec<(u128, u32)>;

    /// Orders the tied keys of a whole-key sort with no values. `None` leaves them in input order.
    fn tie_break(self) -> Option<i128> {
        None
    }

    fn sample(len: usize, shape: Shape, seed: u64) -> Vec<Self>;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Modelled for $integer {
            fn ranks(self) -> Vec<(u128, u32)> {
                vec![(self.abs_diff(Self::MIN) as u128, Self::BITS)]
            }

            fn sample(len: usize, shape: Shape, seed: u64) -> Vec<Self> {
                samples::vector(len, shape, seed)
            }
        }
    )*};
}

integers!(u8, i8, u16, i16, u32, i32, u64, i64, u128, i128);

macro_rules! floats {
    ($($float:ty, $drawn_as:ty;)*) => {$(
        impl Modelled for $float {
            fn ranks(self) -> Vec<(u128, u32)> {
                let width = 8 * size_of::<Self>() as u32;
                let middle = 1 << (width - 1);
                let magnitude = u128::from(self.to_bits()) % middle;
                let rank = match f64::from(self) {
                    value if value.is_nan() => 2 * middle - 1,
                    value if value < 0.0 => middle - 1 - magnitude,
                    _ => middle + magnitude,
                };
                vec![(rank, width)]
            }

            fn tie_break(self) -> Option<i128> {
                let bits = i128::from(self.to_bits());
                Some(if self.is_nan() && self.is_sign_negative() { i128::MAX - bits } else if self.is_nan() { bits } else { -bits })
            }

            fn sample(len: usize, shape: Shape, seed: u64) -> Vec<Self> {
                bytemuck::cast_vec(samples::vector::<$drawn_as>(len, shape, seed))
            }
        }
    )*};
}

floats!(f16, u16; bf16, u16; f32, f32; f64, f64;);

impl Modelled for Bool {
    fn ranks(self) -> Vec<(u128, u32)> {
        vec![(bool::from(self).into(), 8)]
    }

    fn sample(len: usize, shape: Shape, seed: u64) -> Vec<Self> {
        u8::sample(len, shape, seed).into_iter().map(|byte| (byte % 2 == 1).into()).collect()
    }
}

impl<A: Modelled, B: Modelled> Modelled for Tuple2<A, B> {
    fn ranks(self) -> Vec<(u128, u32)> {
        [self.0.ranks(), self.1.ranks()].concat()
    }

    fn sample(len: usize, shape: Shape, seed: u64) -> Vec<Self> {
        let leading = A::sample(len, Shape::SixteenDistinct, !seed);
        leading.into_iter().zip(B::sample(len, shape, seed)).map(Self::from).collect()
    }
}

impl<A: Modelled, B: Modelled, C: Modelled> Modelled for Tuple3<A, B, C> {
    fn ranks(self) -> Vec<(u128, u32)> {
        Tuple2(self.0, Tuple2(self.1, self.2)).ranks()
    }

    fn sample(len: usize, shape: Shape, seed: u64) -> Vec<Self> {
        let nested = Tuple2::<A, Tuple2<B, C>>::sample(len, shape, seed);
        nested.into_iter().map(|Tuple2(a, Tuple2(b, c))| Self(a, b, c)).collect()
    }
}

impl<K: Modelled, const N: usize> Modelled for [K; N] {
    fn ranks(self) -> Vec<(u128, u32)> {
        self.into_iter().flat_map(K::ranks).collect()
    }

    fn sample(len: usize, shape: Shape, seed: u64) -> Vec<Self> {
        K::sample(len * N, shape, seed).as_chunks().0.to_vec()
    }
}

/// A struct that is compared by some of its fields, and not in the order of memory.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Hit {
    id: u32,
    score: f32,
    cell: i32,
}
lanewise::key!(Hit { cell, score });

impl Modelled for Hit {
    fn ranks(self) -> Vec<(u128, u32)> {
        Tuple2(self.cell, self.score).ranks()
    }

    fn sample(len: usize, shape: Shape, seed: u64) -> Vec<Self> {
        (0..).zip(Tuple2::sample(len, shape, seed)).map(|(id, Tuple2(cell, score))| Self { id, score, cell }).collect()
    }
}

pub fn key_bits<K: Modelled>() -> u32 {
    K::zeroed().ranks().iter().map(|&(_, width)| width).sum()
}

/// The indices of `keys` in order. `is_bare` is a whole-key sort with no values.
pub fn order<K: Modelled>(keys: &[K], descending: bool, bits: Option<Range<u32>>, is_bare: bool) -> Vec<usize> {
    let bits = bits.unwrap_or(0..u32::MAX);
    let all_bits = key_bits::<K>();
    let compared = |key: &K| {
        let mut below = all_bits;
        let cut = |(rank, width): (u128, u32)| {
            below -= width;
            let kept = 1u128.checked_shl(bits.end.saturating_sub(below)).map_or(rank, |limit| rank % limit);
            kept.checked_shr(bits.start.saturating_sub(below)).unwrap_or(0)
        };
        (key.ranks().into_iter().map(cut).collect::<Vec<_>>(), key.tie_break().filter(|_| is_bare))
    };
    let compared: Vec<_> = keys.iter().map(compared).collect();
    let mut order: Vec<_> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| if descending { compared[b].cmp(&compared[a]) } else { compared[a].cmp(&compared[b]) });
    order
}

/// A float, often a zero or a NaN, whose ties an integer breaks.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Neighbour {
    distance: f32,
    id: i16,
    note: u16,
}
lanewise::key!(Neighbour { distance, id });

impl Modelled for Neighbour {
    fn ranks(self) -> Vec<(u128, u32)> {
        Tuple2(self.distance, self.id).ranks()
    }

    fn sample(len: usize, shape: Shape, seed: u64) -> Vec<Self> {
        let fields = f32::sample(len, Shape::SpecialValues, !seed).into_iter().zip(i16::sample(len, shape, seed));
        (0..=u16::MAX).cycle().zip(fields).map(|(note, (distance, id))| Self { distance, id, note }).collect()
    }
}
