//! Calls on each of many rows of one length. Nothing else in the crate knows how they are done.
//!
//! Long rows take a call each. Short ones are done together, as runs of one length.

mod sorting;

use std::ops::Range;
use std::sync::OnceLock;

use lanewise::erased::{Reading, Routine};
use lanewise::{Device, DeviceKind, mapped, ops};
use lanewise_cpu::threads;
pub(crate) use sorting::sort;

use crate::accumulation::Accumulation;
use crate::array::{Argument, with_scratch};
use crate::scan::Plan;
use crate::{DType, Error, Result, by_key};

/// Launching a call for each of this many rows costs about as much as doing them together.
const FEW_ROWS: usize = 8;
/// A row that keeps a GPU busy for longer than its launch takes.
const LONG_ON_A_GPU: usize = 1 << 20;
/// A row that takes longer than its call's checks.
const LONG_ON_THE_CPU: usize = 24;
/// Enough items to be worth handing to a thread.
const ITEMS_A_TASK: usize = 1 << 14;

/// The call for one row's items and output.
type OnRow<'a> = &'a (dyn Fn(Argument, Argument) -> Result + Sync);

#[derive(Clone, Copy)]
pub(crate) struct Rows {
    count: usize,
    len: usize,
}

impl Rows {
    pub fn new(items: Argument, len: usize) -> Result<Self> {
        if !items.len().is_multiple_of(len) {
            return Err(Error::argument("row_len", "the items are not a whole number of such rows"));
        }
        Ok(Self { count: items.len() / len.max(1), len })
    }

    fn items(self, row: usize) -> Range<usize> {
        row * self.len..(row + 1) * self.len
    }

    fn take_a_call_each(self, device: &Device) -> bool {
        self.count <= FEW_ROWS
            || self.len >= if device.kind() == DeviceKind::Cpu { LONG_ON_THE_CPU } else { LONG_ON_A_GPU }
    }

    /// On the CPU, threads share the rows out, and those that run out of them help with the last.
    fn for_each(self, device: &Device, call: impl Fn(usize) -> Result + Sync) -> Result {
        let rows_a_task = ITEMS_A_TASK.div_ceil(self.len.max(1));
        if device.kind() != DeviceKind::Cpu || self.count <= rows_a_task {
            return (0..self.count).try_for_each(|row| call(row).map(|()| lanewise::checkpoint()));
        }
        let failure = OnceLock::new();
        threads::for_each(threads::available(), self.count.div_ceil(rows_a_task), &|task, _| {
            let mut rows = task * rows_a_task..self.count.min((task + 1) * rows_a_task);
            if failure.get().is_none()
                && let Err(error) = rows.try_for_each(&call)
            {
                failure.get_or_init(|| error);
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}

pub(crate) fn reduce(
    device: &Device,
    items: Argument,
    row_len: usize,
    accumulation: &Accumulation,
    out: Argument,
    on_row: OnRow<'_>,
) -> Result {
    let rows = Rows::new(items, row_len)?;
    if row_len == 0 && !out.is_empty() {
        let result = accumulation.of_nothing().ok_or(Error::Empty { argument: items.name })?;
        return crate::fill(device, &result[..out.size()], *out);
    }
    out.check_len(rows.count)?;
    out.check_apart_from(items)?;
    if rows.take_a_call_each(device) {
        return rows.for_each(device, |row| on_row(items.slice(rows.items(row)), out.slice(row..row + 1)));
    }
    let totals = match accumulation.is_indexed {
        true => out.writing().map(Routine::of(ops::PlaceInRow(row_len as u64))),
        false => accumulation.writing(out),
    };
    let (items, combine) = (accumulation.reading(items), accumulation.combine);
    with_scratch(device, 1, DType::U64, |count| {
        Ok(with_carrier!(accumulation.size(), indexed, T => {
            let (op, totals) = (combine.combiner::<T, false>(), mapped(combine.after(accumulation.start()), totals));
            device.reduce_rows(items.carried::<T>(), row_len, op, totals, &mut count.view_mut::<u64>())
        })?)
    })
}

pub(crate) fn scan(
    device: &Device,
    items: Argument,
    row_len: usize,
    plan: &Plan,
    out: Argument,
    on_row: OnRow<'_>,
) -> Result {
    let rows = Rows::new(items, row_len)?;
    out.check_is_or_is_apart_from(items)?;
    if rows.take_a_call_each(device) {
        return rows.for_each(device, |row| on_row(items.slice(rows.items(row)), out.slice(rows.items(row))));
    }
    let labels = Reading::indices(items.len()).map(Routine::of(ops::RowOf(row_len as u64)));
    Ok(by_key::scan_runs(device, labels, items, plan, out)?)
}
