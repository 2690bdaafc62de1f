//! Makes lanewise's public calls on untyped memory, with the types that a row names.

use lanewise::samples::{self, Shape};
use lanewise::{Device, Result, View, ViewMut};

use crate::peer::Columns;
use crate::rows::{Call, Number, Row};

/// Evaluates `$body` with `$alias` as the Rust type of a [`Number`].
macro_rules! with_type {
    ($number:expr, $alias:ident => $body:expr) => {
        with_type!($number, $alias => $body;
            U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, F32 f32, F64 f64)
    };
    ($number:expr, $alias:ident => $body:expr; $($name:ident $type:ty),*) => {
        match $number {
            $(Number::$name => {
                type $alias = $type;
                $body
            })*
        }
    };
}

/// Queues a fill with a sample.
///
/// # Safety
/// `address` is the device's memory for `len` such numbers, and no other stream is using it.
pub unsafe fn fill(device: &Device, address: u64, number: Number, len: usize, shape: Shape, seed: u64) -> Result<()> {
    // SAFETY: the caller's promise.
    with_type!(number, T => samples::fill(device, &mut unsafe { ViewMut::<T>::from_raw(address, len) }, shape, seed))
}

/// Queues the row's sort.
///
/// # Safety
/// The columns are the device's memory for the row, and no other stream is using them.
pub unsafe fn sort(device: &Device, row: &Row, from: Columns, to: Columns) -> Result<()> {
    let sorter = row.end_bit.map_or_else(|| device.sorter(), |end| device.sorter().bits(0..end));
    let len = row.len;
    // SAFETY: the caller's promise.
    unsafe {
        with_type!(row.call.key(), K => {
            let (keys, mut sorted) = (View::<K>::from_raw(from.keys, len), ViewMut::<K>::from_raw(to.keys, len));
            match row.call {
                Call::Keys(_) => sorter.sort_into(&keys, &mut sorted),
                Call::Argsort(_) => sorter.argsort_into(&keys, &mut ViewMut::<u32>::from_raw(to.values, len)),
                Call::Pairs(_, value) => with_type!(value, V => {
                    let values = View::<V>::from_raw(from.values, len);
                    sorter.sort_pairs_into(&keys, &values, &mut sorted, &mut ViewMut::<V>::from_raw(to.values, len))
                }),
            }
        })
    }
}
