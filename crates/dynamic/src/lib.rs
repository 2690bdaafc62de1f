//! The calls of lanewise on raw addresses and run-time types, which its C and Python fronts share.
//!
//! Every output is the caller's memory. No call allocates a buffer, and none waits unless it is given host memory, so
//! all can be made while the caller captures its stream.
//!
//! The commonest cases go to the typed calls. The others are [`lanewise::erased`], which keeps the build short: they
//! are as fast on a GPU, and cost a function call an item on the CPU.
//!
//! ```
//! use lanewise_dynamic::{Array, DType};
//!
//! let (items, mut total) = ([90i8, 90, 90], 0i64);
//! // SAFETY: both outlive the call, and only `total` is written.
//! let (items, out) = unsafe {
//!     (Array::on_host(items.as_ptr() as u64, 3, DType::I8), Array::on_host(&raw mut total as u64, 1, DType::I64))
//! };
//! lanewise_dynamic::sum(&lanewise::Device::auto()?, items, None, out)?;
//! assert_eq!(total, 270);
//! # Ok::<(), lanewise_dynamic::Error>(())
//! ```

#[macro_use]
mod dispatch;

mod accumulation;
mod array;
mod by_key;
mod conversion;
mod dtype;
mod error;
mod histogram;
mod operator;
mod reduce;
mod rows;
mod scan;
mod segmented;
mod select;
mod sort;
mod strided;
mod transform;

pub use accumulation::Combiner;
pub use array::Array;
pub use by_key::{reduce_by_key, run_length_decode, run_length_encode, scan_by_key};
pub use dtype::DType;
pub use error::{Error, Result};
pub use histogram::{Bins, bincount, histograms};
pub use lanewise::erased::HostFunction;
pub use operator::{Definition, Operator};
pub use reduce::{all, any, argmax, argmin, count, dot, max, min, product, reduce, reproducible_sum, sum};
pub use scan::{Scan, scan};
pub use segmented::{Bounds, segmented_argmax, segmented_argmin, segmented_reduce, segmented_scan};
pub use select::{Test, dedup, nonzero, partition, select};
pub use sort::{Order, argsort, sort, sort_pairs};
pub use strided::{Strided, copy_strided};
pub use transform::{adjacent_difference, cast, coordinate, fill, gather, sequence, transform};
