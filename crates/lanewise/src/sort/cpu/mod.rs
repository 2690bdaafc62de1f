//! Hands a job to the sorts of `lanewise-cpu`.

mod segmented;

use std::ptr;

use lanewise_cpu::sort::{self as cpu, Order, OutOfMemory, Sorter};
use lanewise_kernels::order::Encoding;

pub(super) use segmented::sort_segments;

use super::job::{Column, Field, Job, Output};
use crate::device::host_scratch::HostScratch;
use crate::{Error, Result};

/// Runs `job` to its end.
///
/// # Safety
/// The job's addresses are host memory that nothing else uses during the call.
pub(crate) unsafe fn sort(job: &Job, scratch: &HostScratch) -> Result<()> {
    match (job.output, job.fields, &job.bits) {
        // SAFETY: the caller's promise, and a key that is one number is aligned.
        (Output::Keys(keys), [field], None) if field.size == keys.size => unsafe {
            sort_numbers(job.len, keys, field.encoding, job.descending, scratch)
        },
        // SAFETY: the caller's promise.
        _ => lending(scratch, |lend| unsafe { sort_stably(job, lend) }),
    }
}

/// # Safety
/// As for [`sort`], and the keys are aligned.
#[inline(always)]
pub(crate) unsafe fn sort_numbers(
    len: usize,
    keys: Column,
    encoding: Encoding,
    descending: bool,
    scratch: &HostScratch,
) -> Result<()> {
    // SAFETY: the caller's promise.
    lending(
        scratch,
        #[inline(always)]
        |lend| unsafe { Sorter::new().keys(len, &column(keys), encoding, descending, lend) },
    )
}

#[inline(always)]
fn lending(
    scratch: &HostScratch,
    sort: impl FnOnce(cpu::Scratch) -> std::result::Result<(), OutOfMemory>,
) -> Result<()> {
    let mut loan = None;
    let lend = &mut |requested| match scratch.take(requested) {
        Ok(taken) => Ok(loan.insert(taken).start()),
        Err(_) => Err(OutOfMemory { requested }),
    };
    sort(lend).map_err(|OutOfMemory { requested }| Error::OutOfMemory { requested })
}

unsafe fn sort_stably(job: &Job, scratch: cpu::Scratch) -> std::result::Result<(), OutOfMemory> {
    let fields = job.fields.iter().map(|&Field { offset, size, encoding }| cpu::Field { offset, size, encoding });
    let order = Order::new(fields, job.descending, job.bits.clone());
    let output = match job.output {
        Output::Keys(keys) => cpu::Output::Keys(column(keys)),
        Output::Pairs { keys, values } => cpu::Output::Pairs(column(keys), column(values)),
        Output::Indices { keys, key_size, to, index_size } => {
            cpu::Output::Indices { keys: pointer(keys), key_size, to: pointer(to), index_size }
        }
    };
    // SAFETY: the caller's promise, and the job has passed every check.
    unsafe { Sorter::new().stable(job.len, &order, output, scratch) }
}

#[inline]
fn column(Column { from, to, spare, size }: Column) -> cpu::Column {
    cpu::Column { from: pointer(from), to: pointer(to), spare: spare.map(pointer), size }
}

#[inline]
fn pointer(address: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}
