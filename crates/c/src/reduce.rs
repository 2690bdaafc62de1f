//! Reductions and scans.

use std::ffi::c_int;

use lanewise_dynamic::{self as dynamic, Scan};

use crate::array::{Array, Value, rows};
use crate::device::{Device, run};
use crate::operator::{Operator, combiner};
use crate::status::Status;

/// Combines `initial`, unless it is null, and then the items in order. `out` has one item or, unless `row_len` is zero,
/// one for each run of that many items.
///
/// With a built-in operator, the items are converted to the dtype of `out` and accumulate there; sums and products
/// of 16-bit floats accumulate in `float`. With your own, they are converted to its dtype.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_reduce(
    device: Option<&Device>,
    items: Array,
    op: Option<&Operator>,
    initial: Value,
    row_len: usize,
    out: Array,
) -> Status {
    run(device, |device| {
        let out = out.get("out")?;
        dynamic::reduce(device, items.get("items")?, combiner(op)?, initial.bytes(out), rows(row_len), out)
    })
}

/// `lanewise_reduce` with `LANEWISE_SUM`.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_sum(device: Option<&Device>, items: Array, row_len: usize, out: Array) -> Status {
    run(device, |device| dynamic::sum(device, items.get("items")?, rows(row_len), out.get("out")?))
}

/// `lanewise_reduce` with `LANEWISE_PRODUCT`.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_product(device: Option<&Device>, items: Array, row_len: usize, out: Array) -> Status {
    run(device, |device| dynamic::product(device, items.get("items")?, rows(row_len), out.get("out")?))
}

/// The first least item, or the first NaN.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_min(device: Option<&Device>, items: Array, row_len: usize, out: Array) -> Status {
    run(device, |device| dynamic::min(device, items.get("items")?, rows(row_len), out.get("out")?))
}

/// The first greatest item, or the first NaN.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_max(device: Option<&Device>, items: Array, row_len: usize, out: Array) -> Status {
    run(device, |device| dynamic::max(device, items.get("items")?, rows(row_len), out.get("out")?))
}

/// The index of `lanewise_min` in its row, as a 32- or 64-bit integer.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_argmin(device: Option<&Device>, items: Array, row_len: usize, out: Array) -> Status {
    run(device, |device| dynamic::argmin(device, items.get("items")?, rows(row_len), out.get("out")?))
}

/// The index of `lanewise_max` in its row, as a 32- or 64-bit integer.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_argmax(device: Option<&Device>, items: Array, row_len: usize, out: Array) -> Status {
    run(device, |device| dynamic::argmax(device, items.get("items")?, rows(row_len), out.get("out")?))
}

/// Whether any item is not zero, as a `LANEWISE_BOOL`.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_any(device: Option<&Device>, items: Array, row_len: usize, out: Array) -> Status {
    run(device, |device| dynamic::any(device, items.get("items")?, rows(row_len), out.get("out")?))
}

/// Whether no item is zero, as a `LANEWISE_BOOL`.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_all(device: Option<&Device>, items: Array, row_len: usize, out: Array) -> Status {
    run(device, |device| dynamic::all(device, items.get("items")?, rows(row_len), out.get("out")?))
}

/// How many items are not zero, as a 32- or 64-bit integer.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_count(device: Option<&Device>, items: Array, row_len: usize, out: Array) -> Status {
    run(device, |device| dynamic::count(device, items.get("items")?, rows(row_len), out.get("out")?))
}

/// The sum of the products of two arrays of one dtype. `out` has that dtype too, or 64 bits for narrower integers.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_dot(device: Option<&Device>, a: Array, b: Array, out: Array) -> Status {
    run(device, |device| dynamic::dot(device, a.get("a")?, b.get("b")?, out.get("out")?))
}

/// A sum of floats, as a `LANEWISE_F64` with the same bits on every device and in any order.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_reproducible_sum(device: Option<&Device>, items: Array, out: Array) -> Status {
    run(device, |device| dynamic::reproducible_sum(device, items.get("items")?, out.get("out")?))
}

/// Zeros, or a null pointer, give an inclusive scan of all the items.
#[repr(C)]
pub struct ScanOptions {
    /// Unless zero, each result leaves out its own item. It then needs `initial`, unless it is a sum or a product.
    exclusive: c_int,
    /// Unless null, it comes before the items, and before those of each row or run.
    initial: Value,
    /// Unless zero, the scan starts afresh after this many items.
    row_len: usize,
}

pub fn scan(options: Option<&ScanOptions>, out: dynamic::Array) -> Scan<'_> {
    options.map_or_else(Scan::default, |options| Scan {
        exclusive: options.exclusive != 0,
        initial: options.initial.bytes(out),
        row_len: rows(options.row_len),
    })
}

/// Writes the total up to each item, accumulated as in `lanewise_reduce`. `out` may be exactly `items`.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_scan(
    device: Option<&Device>,
    items: Array,
    op: Option<&Operator>,
    out: Array,
    options: Option<&ScanOptions>,
) -> Status {
    run(device, |device| {
        let out = out.get("out")?;
        dynamic::scan(device, items.get("items")?, combiner(op)?, scan(options, out), out)
    })
}

/// A scan of the values that starts afresh with each run of neighbouring keys that tie.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_scan_by_key(
    device: Option<&Device>,
    keys: Array,
    values: Array,
    op: Option<&Operator>,
    out: Array,
    options: Option<&ScanOptions>,
) -> Status {
    run(device, |device| {
        let out = out.get("out")?;
        dynamic::scan_by_key(device, keys.get("keys")?, values.get("values")?, combiner(op)?, scan(options, out), out)
    })
}

/// Writes the first key of each run and the total of its values. `count` gets the number of runs.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_reduce_by_key(
    device: Option<&Device>,
    keys: Array,
    values: Array,
    op: Option<&Operator>,
    keys_out: Array,
    totals_out: Array,
    count: Array,
) -> Status {
    run(device, |device| {
        let (keys_out, totals_out) = (keys_out.get("keys_out")?, totals_out.get("totals_out")?);
        dynamic::reduce_by_key(
            device,
            keys.get("keys")?,
            values.get("values")?,
            combiner(op)?,
            keys_out,
            totals_out,
            count.get("count")?,
        )
    })
}
