//! The sorts.

use std::ffi::c_int;

use lanewise_dynamic::{self as dynamic, Order};

use crate::array::{Array, rows};
use crate::device::{Device, run};
use crate::status::Status;

/// Zeros, or a null pointer, give the defaults.
#[repr(C)]
pub struct SortOptions {
    /// Unless zero, the greatest key comes first. Ties keep their input order in either direction.
    descending: c_int,
    /// Unless zero, only bits `begin_bit` up to `end_bit` of each key's rank are compared.
    has_bits: c_int,
    begin_bit: u32,
    end_bit: u32,
    /// Unless zero, each run of this many items is sorted by itself.
    row_len: usize,
}

pub fn order(options: Option<&SortOptions>) -> Order {
    options.map_or_else(Order::default, |options| Order {
        descending: options.descending != 0,
        bits: (options.has_bits != 0).then_some(options.begin_bit..options.end_bit),
        row_len: rows(options.row_len),
        segments: None,
    })
}

/// Writes the keys in order. NaNs are greatest, and -0.0 ties with +0.0. `keys_out` may be exactly `keys`.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_sort(
    device: Option<&Device>,
    keys: Array,
    keys_out: Array,
    options: Option<&SortOptions>,
) -> Status {
    run(device, |device| dynamic::sort(device, keys.get("keys")?, keys_out.get("keys_out")?, &order(options)))
}

/// Writes the keys in stable order, and each value beside its key. Each output may be exactly its input.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_sort_pairs(
    device: Option<&Device>,
    keys: Array,
    values: Array,
    keys_out: Array,
    values_out: Array,
    options: Option<&SortOptions>,
) -> Status {
    run(device, |device| {
        dynamic::sort_pairs(
            device,
            keys.get("keys")?,
            values.get("values")?,
            keys_out.get("keys_out")?,
            values_out.get("values_out")?,
            &order(options),
        )
    })
}

/// Writes the indices of the keys in stable order, counted from the start of their row, as 32- or 64-bit integers.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_argsort(
    device: Option<&Device>,
    keys: Array,
    indices: Array,
    options: Option<&SortOptions>,
) -> Status {
    run(device, |device| dynamic::argsort(device, keys.get("keys")?, indices.get("indices")?, &order(options)))
}
