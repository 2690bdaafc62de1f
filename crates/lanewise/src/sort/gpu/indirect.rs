//! Reducing any sort to sorts of aligned numbers with values of 4 or 8 bytes.
//!
//! Keys of several fields are packed into numbers, and short values are padded. Whatever is still too large stays
//! where it is while indices are sorted, and is gathered afterwards.

use std::ops::Range;

use lanewise_kernels::sort::indirect::{Bytes, MoveArgs, Order, THREADS};
use lanewise_kernels::sort::instances::{SortGather, SortResize};
use lanewise_simt::{Entry, Global, Kernel};

use super::numbers::{Numbers, Route};
use super::packed::sort_packed;
use super::planner::Planner;
use crate::Result;
use crate::sort::job::{Column, Job, Output};

pub(super) fn sort(planner: &mut Planner, job: &Job) -> Result<()> {
    let len = job.len as u64;
    let (keys, values) = match job.output {
        Output::Keys(keys) => (keys, None),
        Output::Pairs { keys, values } => (keys, Some(values)),
        Output::Indices { keys, key_size, to, index_size } => {
            let keys = Route { from: Some(keys), to: None, spare: None, size: key_size as u64 };
            let indices = Route { from: None, to: Some(to), spare: None, size: index_size as u64 };
            return match numbers(job, keys, Some(indices)) {
                Some(numbers) => numbers.sort(planner),
                None => sort_packed(planner, job, keys, indices),
            };
        }
    };
    if let Some(numbers) = numbers(job, route(keys), values.map(route)) {
        match values {
            Some(values) if values.size > 8 => {}
            Some(values) if !is_whole_words(values) => return sort_padded(planner, numbers, values),
            _ => return numbers.sort(planner),
        }
    }

    let size = if len > 1 << 32 || planner.tuned("wide_indices", 0) != 0 { 8 } else { 4 };
    let address = planner.take(len * size);
    let indices = Route { from: None, to: Some(address), spare: None, size };
    let order = Order { indices: planner.items(address, len * size), len: planner.len, size: size as u32 };
    if let Some(numbers) = numbers(job, route(keys), Some(indices)) {
        numbers.sort(planner)?;
    } else {
        sort_packed(planner, job, route(keys), indices)?;
        gather(planner, keys, order)?;
    }
    values.map_or(Ok(()), |values| gather(planner, values, order))
}

fn route(column: Column) -> Route {
    Route { from: Some(column.from), to: Some(column.to), spare: column.spare, size: column.size as u64 }
}

fn is_whole_words(column: Column) -> bool {
    let addresses = column.from | column.to | column.spare.unwrap_or(0);
    matches!(column.size, 4 | 8) && addresses.is_multiple_of(column.size as u64)
}

/// The sort of `keys` as they are, if each is one number.
fn numbers(job: &Job, keys: Route, values: Option<Route>) -> Option<Numbers> {
    let &[field] = job.fields else { return None };
    let addresses = [keys.from, keys.to, keys.spare].iter().flatten().fold(0, |all, address| all | address);
    (field.size as u64 == keys.size && addresses.is_multiple_of(keys.size)).then(|| Numbers {
        len: job.len as u64,
        encoding: field.encoding,
        descending: job.descending,
        bits: job.bits.clone(),
        keys,
        values,
    })
}

/// Bytes `part` of each of `len` items of `stride` bytes.
pub(super) fn bytes(planner: &Planner, address: u64, len: u64, stride: u64, part: Range<u64>) -> Bytes {
    let (first, size) = (address + part.start, part.end - part.start);
    let unit = 1 << (first | stride | size | 16).trailing_zeros();
    Bytes { first: planner.items(first, len * stride - part.start), stride: stride as u32, size: size as u32, unit }
}

pub(super) fn launch<A: Copy + 'static>(planner: &Planner, entry: Entry<A>, len: u64, args: A) -> Result<()> {
    planner.launch(entry, len.div_ceil(THREADS.into()).min(64 * u64::from(planner.limits.multiprocessors)), 0, args)
}

pub(super) fn unchanged(planner: &Planner) -> Order {
    Order { indices: Global::EMPTY, len: planner.len, size: 0 }
}

fn sort_padded(planner: &mut Planner, numbers: Numbers, values: Column) -> Result<()> {
    let (len, size) = (numbers.len, values.size as u64);
    let padded_size = size.next_multiple_of(4);
    let padded = planner.take(len * padded_size);
    let resize = |planner: &Planner, from, to| {
        let [from, to] = [from, to].map(|(address, size)| bytes(planner, address, len, size, 0..size));
        launch(planner, SortResize::ENTRY, len, MoveArgs { from, to, order: unchanged(planner) })
    };
    resize(planner, (values.from, size), (padded, padded_size))?;
    let route = Route { from: Some(padded), to: Some(padded), spare: None, size: padded_size };
    Numbers { values: Some(route), ..numbers }.sort(planner)?;
    resize(planner, (padded, padded_size), (values.to, size))
}

fn gather(planner: &mut Planner, column: Column, order: Order) -> Result<()> {
    planner.step(|planner| {
        let (size, mut from) = (column.size as u64, column.from);
        if from == column.to {
            from = column.spare.unwrap_or_else(|| planner.take(order.len.most * size));
            planner.copy(from, column.from, order.len.most * size)?;
        }
        let [from, to] = [from, column.to].map(|address| bytes(planner, address, order.len.most, size, 0..size));
        launch(planner, SortGather::ENTRY, order.len.most, MoveArgs { from, to, order })
    })
}
