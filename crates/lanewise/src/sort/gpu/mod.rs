//! The GPU sort.

use super::job::Job;
use crate::device::Gpu;
use crate::{Error, Result};

/// Sets of overrides that reach every GPU path on small inputs.
#[doc(hidden)]
pub const SMALL_THRESHOLDS: &[&[(&str, u64)]] = &[];

/// # Safety
/// The job's addresses are valid on `gpu` until the queued work has run.
pub(super) unsafe fn sort(_job: &Job, _gpu: &Gpu) -> Result<()> {
    Err(Error::Kernel { kernel: "sort", message: "it is not written yet".to_owned() })
}
