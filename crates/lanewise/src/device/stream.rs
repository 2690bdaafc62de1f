//! One ordered queue of work, with the operations that every back end has.

use std::ptr;
use std::sync::{Arc, Mutex};

#[cfg(feature = "emulator")]
use lanewise_simt::emulator::Emulator;

use super::{Allocator, DeviceKind, cuda};
use crate::{Error, Result};

/// What runs the work. On the CPU and the emulator, work is done by the time it has been queued.
pub(super) enum Queue {
    Cpu,
    Cuda(cuda::Stream),
    #[cfg(feature = "emulator")]
    Emulator(Arc<Emulator>),
}

impl Queue {
    /// Another queue over the same memory.
    pub fn sibling(&self) -> Result<Self> {
        Ok(match self {
            Self::Cpu => Self::Cpu,
            Self::Cuda(stream) => Self::Cuda(cuda::Stream::new(stream.context().clone())?),
            #[cfg(feature = "emulator")]
            Self::Emulator(emulator) => Self::Emulator(emulator.clone()),
        })
    }

    pub fn description(&self) -> String {
        match self {
            Self::Cpu => {
                let threads = std::thread::available_parallelism().map_or(1, usize::from);
                format!("{}, {threads} thread{}", std::env::consts::ARCH, if threads == 1 { "" } else { "s" })
            }
            Self::Cuda(stream) => stream.context().card.to_string(),
            #[cfg(feature = "emulator")]
            Self::Emulator(_) => "the GPU kernels on the host, for tests".to_owned(),
        }
    }
}

pub(super) struct Stream {
    pub queue: Queue,
    pub allocator: Option<Arc<dyn Allocator>>,
    /// Held while a call queues its work. A graph rewrites buffers without borrowing them, so a replay between two
    /// launches of a call could change the keys that the call has counted.
    pub turn: Mutex<()>,
}

impl Stream {
    pub fn new(queue: Queue, allocator: Option<Arc<dyn Allocator>>) -> Self {
        Self { queue, allocator, turn: Mutex::new(()) }
    }

    pub fn kind(&self) -> DeviceKind {
        match &self.queue {
            Queue::Cpu => DeviceKind::Cpu,
            Queue::Cuda(stream) => DeviceKind::Cuda(stream.context().card.ordinal),
            #[cfg(feature = "emulator")]
            Queue::Emulator(_) => DeviceKind::Emulator,
        }
    }

    pub fn cuda(&self) -> Option<&cuda::Stream> {
        if let Queue::Cuda(stream) = &self.queue { Some(stream) } else { None }
    }

    /// Whether addresses mean the same to both streams.
    pub fn shares_memory_with(&self, other: &Self) -> bool {
        match (&self.queue, &other.queue) {
            (Queue::Cpu, Queue::Cpu) => true,
            (Queue::Cuda(ours), Queue::Cuda(theirs)) => ours.context().raw() == theirs.context().raw(),
            #[cfg(feature = "emulator")]
            (Queue::Emulator(ours), Queue::Emulator(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }

    /// Fails if the stream's owner is capturing it through the driver, a capture that `what` would ruin.
    pub fn refuse_capture(&self, what: &'static str) -> Result<()> {
        match self.cuda() {
            Some(stream) if stream.is_capturing()? => Err(Error::Capture { what }),
            _ => Ok(()),
        }
    }

    pub fn synchronize(&self) -> Result<()> {
        self.cuda().map_or(Ok(()), cuda::Stream::synchronize)
    }

    /// Sets every byte of a range.
    ///
    /// # Safety
    /// The range is the caller's to write until the work has run.
    pub unsafe fn fill(&self, address: u64, byte: u8, bytes: usize) -> Result<()> {
        match self.cuda() {
            _ if bytes == 0 => {}
            // SAFETY: the caller's promise.
            Some(stream) => unsafe { stream.fill(address, byte, bytes) }?,
            None => {
                // SAFETY: the caller's promise; these back ends use host memory.
                unsafe { ptr::write_bytes(address as *mut u8, byte, bytes) };
                self.mark_written(address, bytes);
            }
        }
        Ok(())
    }

    /// Copies between any two of the device's and the host's memory.
    ///
    /// # Safety
    /// The ranges are disjoint, and the caller's to write and read until the work has run.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        match self.cuda() {
            _ if bytes == 0 => {}
            // SAFETY: the caller's promise.
            Some(stream) => unsafe { stream.copy(to, from, bytes) }?,
            None => {
                // SAFETY: the caller's promise; these back ends use host memory.
                unsafe { ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, bytes) };
                self.mark_written(to, bytes);
            }
        }
        Ok(())
    }

    #[cfg_attr(not(feature = "emulator"), expect(unused_variables))]
    fn mark_written(&self, address: u64, bytes: usize) {
        #[cfg(feature = "emulator")]
        if let Queue::Emulator(emulator) = &self.queue {
            emulator.mark_written(address, bytes);
        }
    }
}
