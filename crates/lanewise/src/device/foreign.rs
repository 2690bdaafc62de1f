//! Working beside another library, whose streams, events and memory are known only by the driver's handles.

use cudarc::driver::sys::{CUevent, CUstream};

use super::{Device, DeviceBuilder, cuda};
use crate::Result;

impl DeviceBuilder {
    /// Queues work on a stream of a GPU's primary context, which the CUDA runtime and most libraries use. A null
    /// `stream` is the legacy default stream.
    ///
    /// # Safety
    /// `stream` belongs to that context, and outlives the device and every buffer, event and graph made from it.
    pub unsafe fn on_primary_stream(self, ordinal: usize, stream: CUstream) -> Result<Device> {
        // SAFETY: the caller's promise, and a primary context is kept for good.
        unsafe { self.on_raw_stream(cuda::Context::primary(ordinal)?.raw(), stream) }
    }
}

impl Device {
    /// The ordinal of the GPU whose memory `address` is in.
    pub fn ordinal_of(address: u64) -> Result<usize> {
        cuda::ordinal_of(address)
    }

    /// Whether the owner of this device's stream is capturing it through the driver.
    pub fn is_being_captured(&self) -> Result<bool> {
        self.stream().cuda().map_or(Ok(false), cuda::Stream::would_capture)
    }

    /// On a GPU, makes later work on this device and on `stream` wait for all that is queued on both so far.
    ///
    /// # Safety
    /// `stream` is a live stream of this device's context.
    pub unsafe fn meet_raw_stream(&self, stream: CUstream) -> Result<()> {
        self.stream().cuda().map_or(Ok(()), |ours| ours.detour([stream].into_iter()).map(drop))
    }

    /// On a GPU, makes later calls wait for `event`.
    ///
    /// # Safety
    /// `event` is alive.
    pub unsafe fn wait_for_raw_event(&self, event: CUevent) -> Result<()> {
        // SAFETY: the caller's promise.
        self.stream().cuda().map_or(Ok(()), |stream| unsafe { stream.wait_for(event) })
    }
}
