//! Reducing any sort to sorts of aligned numbers with aligned values of 1, 2, 4 or 8 bytes.
//!
//! Keys of several fields are made into numbers, and short values are padded. Whatever is still too large stays
//! where it is while indices are sorted, and is gathered afterwards.

use std::ops::Range;

use lanewise_kernels::sort::indirect::{Bytes, GatherArgs, Order, RearrangeArgs, THREADS};
use lanewise_kernels::sort::instances::{SortGather, SortRearrange};
use lanewise_simt::{Entry, Kernel};

use super::numbers::{Numbers, Route};
use super::packed::sort_packed;
use super::rearranged::Rearranged;
use crate::Result;
use crate::device::Planner;
use crate::sort::job::{Column, Job, Output};

/// The sources of a [`rearrange`] that moves no byte.
pub(super) const IN_ORDER: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// Keys of several fields are sorted `round_bits` at a time at most, unless they need no scratch for more.
pub(super) fn sort(planner: &mut Planner, job: &Job, round_bits: u32) -> Result<()> {
    let (keys, values) = match job.output {
        Output::Keys(keys) => (keys, None),
        Output::Pairs { keys, values } => (keys, Some(values)),
        Output::Indices { keys, key_size, to, index_size } => {
            let keys = Route { from: Some(keys), to: None, spare: None, size: key_size as u64 };
            let indices = Route { from: None, to: Some(to), spare: None, size: index_size as u64 };
            return match numbers(job, keys) {
                Some(numbers) => Numbers { values: Some(indices), ..numbers }.sort(planner),
                None => sort_packed(planner, job, keys, indices, round_bits),
            };
        }
    };
    if let Some(numbers) = numbers(job, route(keys)) {
        return carry(planner, values, |planner, values| Numbers { values, ..numbers.clone() }.sort(planner));
    }
    if let Some(rearranged) = Rearranged::new(job, keys, 8 * keys.size as u32 <= round_bits) {
        return carry(planner, values, |planner, values| rearranged.sort(planner, values));
    }
    let (indices, order) = indices(planner);
    sort_packed(planner, job, route(keys), indices, round_bits)?;
    [keys].into_iter().chain(values).try_for_each(|column| gather(planner, column, order))
}

/// Moves `values` with the keys that `sort` puts in order.
fn carry(
    planner: &mut Planner,
    values: Option<Column>,
    sort: impl Fn(&mut Planner, Option<Route>) -> Result<()>,
) -> Result<()> {
    let Some(values) = values.filter(|&values| !is_number(values)) else { return sort(planner, values.map(route)) };
    let size = values.size as u64;
    if size > 4 {
        let (indices, order) = indices(planner);
        sort(planner, Some(indices))?;
        return gather(planner, values, order);
    }
    let padded = (planner.take(planner.len.most * size.next_power_of_two()), size.next_power_of_two());
    rearrange(planner, (values.from, size), padded, (IN_ORDER, 0))?;
    planner.idle_bytes = Some(values.to);
    sort(planner, Some(Route { from: Some(padded.0), to: Some(padded.0), spare: None, size: padded.1 }))?;
    rearrange(planner, padded, (values.to, size), (IN_ORDER, 0))
}

/// Scratch for the indices in sorted order, as a column to sort and as the order to gather by.
fn indices(planner: &mut Planner) -> (Route, Order) {
    let size = if planner.len.most > 1 << 32 || planner.tuned("wide_indices", 0) != 0 { 8 } else { 4 };
    let indices = planner.take_items(planner.len.most * size);
    (
        Route { from: None, to: Some(indices.address()), spare: None, size },
        Order { indices, len: planner.len, size: size as u32 },
    )
}

fn route(column: Column) -> Route {
    Route { from: Some(column.from), to: Some(column.to), spare: column.spare, size: column.size as u64 }
}

fn is_number(column: Column) -> bool {
    let addresses = column.from | column.to | column.spare.unwrap_or(0);
    matches!(column.size, 1 | 2 | 4 | 8) && addresses.is_multiple_of(column.size as u64)
}

/// The sort of `keys` as they are, if each is one number.
fn numbers(job: &Job, keys: Route) -> Option<Numbers> {
    let &[field] = job.fields else { return None };
    let addresses = [keys.from, keys.to, keys.spare].iter().flatten().fold(0, |all, address| all | address);
    (field.size as u64 == keys.size && addresses.is_multiple_of(keys.size)).then(|| Numbers {
        encoding: field.encoding,
        trailing_bits: 0,
        descending: job.descending,
        bits: job.bits.clone(),
        keys,
        values: None,
    })
}

/// Bytes `part` of each item of `stride` bytes.
pub(super) fn bytes(planner: &Planner, address: u64, stride: u64, part: Range<u64>) -> Bytes {
    let (first, size) = (address + part.start, part.end - part.start);
    let unit = 1 << (first | stride | size | 16).trailing_zeros();
    Bytes {
        first: planner.items(first, planner.len.most * stride - part.start),
        stride: stride as u32,
        size: size as u32,
        unit,
    }
}

pub(super) fn launch<A: Copy + 'static>(planner: &Planner, entry: Entry<A>, args: A) -> Result<()> {
    planner.launch(
        entry,
        planner.len.most.div_ceil(THREADS.into()).min(64 * u64::from(planner.limits.multiprocessors)),
        0,
        args,
    )
}

/// Copies a column into another, each given by its address and item size, as [`RearrangeArgs`] describes.
pub(super) fn rearrange(
    planner: &Planner,
    from: (u64, u64),
    to: (u64, u64),
    (sources, flip): ([u32; 16], u128),
) -> Result<()> {
    if from == to && (sources, flip) == (IN_ORDER, 0) {
        return Ok(());
    }
    let [from, to] = [from, to].map(|(address, size)| bytes(planner, address, size, 0..size));
    launch(planner, SortRearrange::ENTRY, RearrangeArgs { flip, from, to, len: planner.len, sources })
}

fn gather(planner: &mut Planner, column: Column, order: Order) -> Result<()> {
    planner.step(|planner| {
        let (size, mut from) = (column.size as u64, column.from);
        if from == column.to {
            from = column.spare.unwrap_or_else(|| planner.take(order.len.most * size));
            planner.copy(from, column.from, order.len.most * size)?;
        }
        let [from, to] = [from, column.to].map(|address| bytes(planner, address, size, 0..size));
        launch(planner, SortGather::ENTRY, GatherArgs { from, to, order })
    })
}
