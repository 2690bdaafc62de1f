//! Sorting on NVIDIA GPUs and on CPUs.
//!
//! ```
//! let device = lanewise::Device::auto()?; // the first usable GPU, else the CPU
//! let mut keys = device.upload(&[3.5f32, -1.0, 2.0])?;
//! device.sort(&mut keys)?;
//! assert_eq!(keys.to_vec()?, [-1.0, 2.0, 3.5]);
//! # Ok::<(), lanewise::Error>(())
//! ```

mod device;
mod error;
pub mod samples;
mod sort;

pub use device::{
    Allocator, Bool, Buffer, Device, DeviceBuilder, DeviceKind, Event, Found, Graph, Items, ItemsMut, Memory,
    ScratchUsage, View, ViewMut,
};
pub use error::{Error, Result};
pub use half::{bf16, f16};
#[doc(hidden)]
pub use sort::SMALL_THRESHOLDS;
pub use sort::{DoubleBuffer, Fields, Index, Key, MAX_ITEM_BYTES, Sorter, Tuple2, Tuple3, Tuple4};
pub use {bytemuck, cudarc};

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/devices.md")]
#[doc = include_str!("../../../docs/sorting.md")]
struct Readme;
