//! Runs kernels on the host, under checks.

use crate::Entry;

/// What stopped a launch.
#[derive(Clone, Debug)]
pub struct Fault;

impl core::fmt::Display for Fault {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str("the emulator cannot run kernels yet")
    }
}

impl core::error::Error for Fault {}

/// An emulated GPU.
pub struct Emulator;

impl Emulator {
    /// The seed decides how threads interleave.
    pub fn new(_seed: u64) -> Self {
        Self
    }
    /// Starts tracking host memory that stands for device memory.
    pub fn register(&self, _address: u64, _bytes: usize, _initialised: bool) {}
    /// Stops tracking it.
    pub fn unregister(&self, _address: u64) {}
    /// Notes a write by the host.
    pub fn mark_written(&self, _address: u64, _bytes: usize) {}
    /// Runs a kernel.
    ///
    /// # Safety
    /// Every `Global` in `args` must be live host memory.
    pub unsafe fn launch<A: Copy>(&self, entry: Entry<A>, _blocks: u32, _shared: u32, _args: A) -> Result<(), Fault> {
        let _ = entry.function;
        Err(Fault)
    }
}
