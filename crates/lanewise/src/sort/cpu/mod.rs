//! The sort on the CPU.

use std::{ptr, slice};

use lanewise_kernels::order::{Images, Ranks};
use lanewise_kernels::word::Word;

use super::job::{Column, Field, Job, Output};
use crate::Result;
use crate::device::host_scratch::HostScratch;

macro_rules! by_width {
    ($size:expr, $function:ident $arguments:tt) => {
        match $size {
            1 => $function::<u8> $arguments,
            2 => $function::<u16> $arguments,
            4 => $function::<u32> $arguments,
            8 => $function::<u64> $arguments,
            _ => $function::<u128> $arguments,
        }
    };
}

/// Runs `job` to its end.
///
/// # Safety
/// The job's addresses are host memory that nothing else uses during the call.
pub(crate) unsafe fn sort(job: &Job, scratch: &HostScratch) -> Result<()> {
    let (keys, key_size, columns) = match job.output {
        Output::Keys(keys) if job.bits.is_none() && job.fields.len() == 1 && job.fields[0].size == keys.size => {
            // SAFETY: the caller's promise.
            unsafe { by_width!(keys.size, sort_bare(job, keys)) };
            return Ok(());
        }
        Output::Keys(keys) => (keys.from, keys.size, [Some(keys), None]),
        Output::Pairs { keys, values } => (keys.from, keys.size, [Some(keys), Some(values)]),
        Output::Indices { keys, key_size, .. } => (keys, key_size, [None, None]),
    };
    let widest = columns.iter().flatten().map(|column| column.size).max().unwrap_or(0);
    let loan = scratch.take(job.len * (8 + widest))?;
    // SAFETY: the loan holds the order and then one column; every index is below the job's length.
    unsafe {
        let order = loan.start().cast::<u64>();
        (0..job.len).for_each(|i| order.add(i).write(i as u64));
        let order = slice::from_raw_parts_mut(order, job.len);
        order.sort_unstable_by(|&a, &b| {
            let key = |i: u64| ranks(job, (keys + i * key_size as u64) as *const u8);
            key(a).cmp(key(b)).then(a.cmp(&b))
        });
        let moved = loan.start().add(job.len * 8);
        for Column { from, to, size, .. } in columns.into_iter().flatten() {
            for (place, &i) in order.iter().enumerate() {
                ptr::copy_nonoverlapping((from as *const u8).add(i as usize * size), moved.add(place * size), size);
            }
            ptr::copy_nonoverlapping(moved, to as *mut u8, job.len * size);
        }
        if let Output::Indices { to, index_size, .. } = job.output {
            for (place, &i) in order.iter().enumerate() {
                match index_size {
                    4 => (to as *mut u32).add(place).write_unaligned(i as u32),
                    _ => (to as *mut u64).add(place).write_unaligned(i),
                }
            }
        }
    }
    Ok(())
}

unsafe fn sort_bare<W: Word>(job: &Job, keys: Column) {
    let images = Images::<W>::new(job.fields[0].encoding, job.descending);
    // SAFETY: both addresses hold the job's aligned keys.
    unsafe {
        ptr::copy(keys.from as *const W, keys.to as *mut W, job.len);
        slice::from_raw_parts_mut(keys.to as *mut W, job.len).sort_unstable_by_key(|&key| images.image(key));
    }
}

unsafe fn ranks(job: &Job, key: *const u8) -> impl Iterator<Item = u128> {
    let mut below: u32 = job.fields.iter().map(|field| field.size as u32 * 8).sum();
    let bits = job.bits.clone().unwrap_or(0..below);
    job.fields.iter().map(move |field| {
        below -= field.size as u32 * 8;
        let (begin, end) = (bits.start.saturating_sub(below), bits.end.saturating_sub(below));
        // SAFETY: the field lies inside the key.
        unsafe { by_width!(field.size, rank(key, field, job.descending, begin, end)) }
    })
}

unsafe fn rank<W: Word>(key: *const u8, field: &Field, descending: bool, begin: u32, end: u32) -> u128 {
    // SAFETY: the field lies inside the key.
    let bits = unsafe { key.add(field.offset).cast::<W>().read_unaligned() };
    Ranks::<W>::new(field.encoding, descending, begin, end).rank(bits).widen()
}
