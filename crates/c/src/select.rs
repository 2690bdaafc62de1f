//! Calls that keep some items and count them.

use lanewise_dynamic::{self as dynamic, Test};

use crate::array::Array;
use crate::device::{Device, run};
use crate::operator::{Operator, foreign};
use crate::status::Status;

/// Writes, in order, the items whose number in `mask` is not zero.
///
/// Here and elsewhere, `count` is one 64-bit integer, and an output that is too short for the results is a fault.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_select(
    device: Option<&Device>,
    items: Array,
    mask: Array,
    out: Array,
    count: Array,
) -> Status {
    run(device, |device| {
        let test = Test::Mask(mask.get("mask")?);
        dynamic::select(device, items.get("items")?, test, out.get("out")?, count.get("count")?)
    })
}

/// Writes, in order, the items that `predicate` accepts.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_select_if(
    device: Option<&Device>,
    items: Array,
    predicate: Option<&Operator>,
    out: Array,
    count: Array,
) -> Status {
    run(device, |device| {
        let test = Test::Predicate(foreign("predicate", predicate)?);
        dynamic::select(device, items.get("items")?, test, out.get("out")?, count.get("count")?)
    })
}

/// Writes the items whose number in `mask` is not zero and then the others, each in order. `count` gets the first.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_partition(
    device: Option<&Device>,
    items: Array,
    mask: Array,
    out: Array,
    count: Array,
) -> Status {
    run(device, |device| {
        let test = Test::Mask(mask.get("mask")?);
        dynamic::partition(device, items.get("items")?, test, out.get("out")?, count.get("count")?)
    })
}

/// `lanewise_partition`, with the items that `predicate` accepts first.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_partition_if(
    device: Option<&Device>,
    items: Array,
    predicate: Option<&Operator>,
    out: Array,
    count: Array,
) -> Status {
    run(device, |device| {
        let test = Test::Predicate(foreign("predicate", predicate)?);
        dynamic::partition(device, items.get("items")?, test, out.get("out")?, count.get("count")?)
    })
}

/// Writes the indices of the numbers that are not zero, as 32- or 64-bit integers.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_nonzero(device: Option<&Device>, mask: Array, out: Array, count: Array) -> Status {
    run(device, |device| dynamic::nonzero(device, mask.get("mask")?, out.get("out")?, count.get("count")?))
}

/// Writes the first of each run of neighbouring items that tie.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_dedup(device: Option<&Device>, items: Array, out: Array, count: Array) -> Status {
    run(device, |device| dynamic::dedup(device, items.get("items")?, out.get("out")?, count.get("count")?))
}

/// Writes the first item and the length of each run, as a 32- or 64-bit integer.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_run_length_encode(
    device: Option<&Device>,
    items: Array,
    values_out: Array,
    lengths_out: Array,
    count: Array,
) -> Status {
    run(device, |device| {
        dynamic::run_length_encode(
            device,
            items.get("items")?,
            values_out.get("values_out")?,
            lengths_out.get("lengths_out")?,
            count.get("count")?,
        )
    })
}

/// Writes each value as many times as its length says.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_run_length_decode(
    device: Option<&Device>,
    values: Array,
    lengths: Array,
    out: Array,
    count: Array,
) -> Status {
    run(device, |device| {
        dynamic::run_length_decode(
            device,
            values.get("values")?,
            lengths.get("lengths")?,
            out.get("out")?,
            count.get("count")?,
        )
    })
}
