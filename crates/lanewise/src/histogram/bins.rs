//! How a caller describes bins, weights and the layout of pixels.

use std::marker::PhantomData;

use lanewise_kernels::histogram::edges::decode;
use lanewise_kernels::histogram::format::Format;

use super::request::{Cuts, Values};
use crate::device::Operand;
use crate::samples::Number;
use crate::{Item, Items, ItemsMut, Scalar, bf16, f16};

/// A type of edge that samples of type `T` can be compared with: `T` itself, or `f64`.
///
/// Against `f64` edges, an integer counts as the nearest `f64`, as in NumPy.
pub trait Edge<T>: Number {}

impl<T: Number> Edge<T> for T {}

macro_rules! compared_as_f64 {
    ($($sample:ty),*) => {$(impl Edge<$sample> for f64 {})*};
}

compared_as_f64!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128, f16, bf16, f32);

/// A type of weight: a float, or an integer of up to 64 bits.
pub trait Weight: Number {
    /// What a bin's weights add up to.
    type Sum: Number;
}

macro_rules! weights {
    ($($($weight:ty),* => $sum:ty;)*) => {$($(
        impl Weight for $weight {
            type Sum = $sum;
        }
    )*)*};
}

weights! {
    u8, u16, u32, u64 => u64;
    i8, i16, i32, i64 => i64;
    f16, bf16, f32, f64 => f64;
}

pub(super) fn format_of<T: Number>() -> Format {
    Format::new(T::ENCODING, size_of::<T>())
}

pub(super) fn read<'a, T: Number>(name: &'static str, items: &'a (impl Items<T> + ?Sized)) -> Values<'a> {
    Values { operand: Operand::read(name, items), format: format_of::<T>() }
}

/// The edge that these bytes make.
pub(super) fn edge_from(format: Format, bytes: &[u8]) -> u128 {
    let mut bits = [0; 16];
    bits[..bytes.len()].copy_from_slice(bytes);
    decode(format, u128::from_le_bytes(bits))
}

/// Where a histogram's bins lie, by edges of type `E`. There are as many as its output has items.
///
/// A bin holds the samples from its own edge up to the next. The last also holds those equal to the last edge.
#[must_use]
pub struct Bins<'a, E> {
    pub(super) cuts: Cuts<'a>,
    pub(super) edges_out: Option<Operand<'a>>,
    edge: PhantomData<E>,
}

impl<'a, E: Number> Bins<'a, E> {
    fn new(cuts: Cuts<'a>) -> Self {
        Self { cuts, edges_out: None, edge: PhantomData }
    }

    /// Bins of one width from `low` to `high`.
    ///
    /// Integer edges are the exact fractions, rounded up. Float edges are computed in `f64` and rounded to `E`; if
    /// `low` equals `high`, they start a half below it and end a half above.
    pub fn even(low: E, high: E) -> Self {
        Self::new(Cuts::Even([low, high].map(|edge| edge_from(format_of::<E>(), bytemuck::bytes_of(&edge)))))
    }

    /// [`even`](Self::even), over a range that is still on the device, such as [`minmax`](crate::Device::minmax) gives.
    pub fn spanning(range: &'a Scalar<[E; 2]>) -> Self
    where
        E: Item,
    {
        Self::new(Cuts::Spanning(Operand::read("bins", range.words())))
    }

    /// Bins between these edges, which are one more than the bins. They may repeat or be infinite, but never fall.
    pub fn edges(edges: &'a (impl Items<E> + ?Sized)) -> Self {
        Self::new(Cuts::Given(Operand::read("edges", edges)))
    }

    /// Also writes the edges, which are one more than the bins.
    pub fn edges_into(self, edges_out: &'a mut (impl ItemsMut<E> + ?Sized)) -> Self {
        Self { edges_out: Some(Operand::write("edges_out", edges_out)), ..self }
    }
}

/// Rows of pixels, each of which is some neighbouring samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pixels {
    /// The samples in a pixel.
    pub channels: usize,
    /// The pixels in a row.
    pub width: usize,
    /// The rows.
    pub height: usize,
    /// The samples from the start of one row to the start of the next.
    pub row_stride: usize,
}

impl Pixels {
    /// One row of `width` pixels.
    pub fn row(channels: usize, width: usize) -> Self {
        Self { channels, width, height: 1, row_stride: channels.saturating_mul(width) }
    }
}
