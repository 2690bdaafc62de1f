//! A CUDA stream, ours or a caller's, and the memory ordered by it.

use std::ffi::c_void;
use std::sync::{Arc, Mutex};
use std::{mem, ptr};

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUcontext, CUevent, CUresult, CUstream};

use super::card::unavailable;
use super::context::{Current, RelaxedCapture};
use super::kernels::Function;
use super::{Context, Event};
use crate::device::{Memory, lock};
use crate::{Error, Result};

/// The handle that means a different stream on each thread.
const PER_THREAD_STREAM: usize = 2;

/// Device memory up to this size is a *cell*, such as a scalar's. Asking the driver for one costs a fifth of a short call.
const CELL_BYTES: usize = 256;
const MOST_IDLE_CELLS: usize = 64;

pub(crate) struct Stream {
    raw: CUstream,
    context: Arc<Context>,
    is_ours: bool,
    /// Memory dropped while the stream's owner was capturing it. The graph may name it, so it lasts as long as we do.
    orphans: Mutex<Vec<(u64, Memory)>>,
    idle_cells: Mutex<Vec<u64>>,
    _owner: Option<Arc<CudaStream>>,
}

// SAFETY: the driver's handles may be used from any thread, and by several at once.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn new(context: Arc<Context>) -> Result<Self> {
        let _current = context.enter()?;
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { driver!(cuStreamCreate(&mut raw, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
        Ok(Self { raw, context, is_ours: true, orphans: Mutex::default(), idle_cells: Mutex::default(), _owner: None })
    }

    /// # Safety
    /// `raw` is a stream of `context`, and both outlive the result, by `owner` or otherwise.
    pub unsafe fn borrow(context: CUcontext, raw: CUstream, owner: Option<Arc<CudaStream>>) -> Result<Self> {
        // SAFETY: the caller's promise.
        let context = unsafe { Context::borrow(context, owner.as_ref().map(|stream| stream.context().clone())) }?;
        if raw.addr() == PER_THREAD_STREAM {
            let reason = "the per-thread default stream cannot order buffers that move between threads";
            return Err(unavailable(context.card.ordinal, reason.to_owned()));
        }
        Ok(Self {
            raw,
            context,
            is_ours: false,
            orphans: Mutex::default(),
            idle_cells: Mutex::default(),
            _owner: owner,
        })
    }

    pub fn raw(&self) -> CUstream {
        self.raw
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn is_capturing(&self) -> Result<bool> {
        let _current = self.context.enter()?;
        // SAFETY: the stream is alive.
        unsafe { is_capturing(self.raw) }
    }

    /// [`is_capturing`](Self::is_capturing), for a caller that is about to queue work. The legacy default stream
    /// cannot be captured, and asking is a good part of a small call.
    pub fn would_capture(&self) -> Result<bool> {
        if self.raw.is_null() { super::refuse_forked().map(|()| false) } else { self.is_capturing() }
    }

    pub fn synchronize(&self) -> Result<()> {
        let _current = self.context.enter()?;
        let _relaxed = RelaxedCapture::begin()?;
        // SAFETY: the stream is alive.
        unsafe { driver!(cuStreamSynchronize(self.raw)) }
    }

    /// # Safety
    /// `event` is alive.
    pub unsafe fn wait_for(&self, event: CUevent) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: both handles are alive.
        unsafe { driver!(cuStreamWaitEvent(self.raw, event, 0)) }
    }

    /// Makes the context current and this stream wait for `owners`, which must be live streams of the context. When
    /// the result is dropped, they wait for this one.
    pub(in crate::device) fn detour(&self, owners: impl Iterator<Item = CUstream>) -> Result<Detour<'_>> {
        let mut detour = Detour { stream: self, owners: Vec::new(), _current: self.context.enter()? };
        for owner in owners {
            if owner != self.raw && !detour.owners.contains(&owner) {
                // SAFETY: both streams are alive, and their context is current.
                unsafe {
                    if is_capturing(self.raw)? || is_capturing(owner)? {
                        return Err(Error::Capture { what: "memory that belongs to another stream" });
                    }
                    Event::order(&self.context, owner, self.raw)?;
                }
                detour.owners.push(owner);
            }
        }
        Ok(detour)
    }

    /// # Safety
    /// `args` points to the function's one parameter, and the launch is one that the kernel is sound under.
    pub unsafe fn launch(
        &self,
        function: Function,
        blocks: u32,
        threads: u32,
        shared_bytes: u32,
        args: *const c_void,
    ) -> Result<()> {
        let _current = self.context.enter()?;
        let mut parameters = [args.cast_mut()];
        let (parameters, extra) = (parameters.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the caller's promise. The driver copies the parameter before it returns.
        unsafe {
            driver!(cuLaunchKernel(
                function.raw,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared_bytes,
                self.raw,
                parameters,
                extra
            ))
        }
    }

    /// # Safety
    /// The range is the caller's to write until the work has run.
    pub unsafe fn fill(&self, address: u64, byte: u8, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { driver!(cuMemsetD8Async(address, byte, bytes, self.raw)) }
    }

    /// # Safety
    /// The ranges are disjoint, and the caller's to write and read until the work has run.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller's promise. Host and device share one address space, so the driver knows the direction.
        unsafe { driver!(cuMemcpyAsync(to, from, bytes, self.raw)) }
    }

    pub fn allocate(&self, bytes: usize, memory: Memory) -> Result<u64> {
        let card = &self.context.card;
        if memory == Memory::Managed && !card.shares_managed_memory {
            let reason = "on this system the host cannot touch managed memory while a kernel runs";
            return Err(unavailable(card.ordinal, reason.to_owned()));
        }
        if bytes > if memory == Memory::Device { card.memory_bytes } else { isize::MAX as usize } {
            return Err(Error::OutOfMemory { requested: bytes });
        }
        if is_cell(bytes, memory)
            && !self.is_capturing()?
            && let Some(address) = lock(&self.idle_cells).pop()
        {
            return Ok(address);
        }
        let bytes = bytes.max(CELL_BYTES);
        match self.allocate_once(bytes, memory) {
            // The pool may be holding freed memory that it cannot reuse until the stream has caught up.
            Err(Error::OutOfMemory { .. }) if !self.is_capturing()? => {
                self.trim()?;
                self.allocate_once(bytes, memory)
            }
            outcome => outcome,
        }
    }

    fn allocate_once(&self, bytes: usize, memory: Memory) -> Result<u64> {
        let _current = self.context.enter()?;
        let _relaxed = RelaxedCapture::begin()?;
        let mut address = 0;
        // SAFETY: the handles are alive, and the pointers are to locals.
        let outcome = unsafe {
            match (memory, self.context.pool) {
                (Memory::Device, Some(pool)) => driver!(cuMemAllocFromPoolAsync(&mut address, bytes, pool, self.raw)),
                (Memory::Device, None) => driver!(cuMemAlloc_v2(&mut address, bytes)),
                (Memory::Managed, _) => {
                    driver!(cuMemAllocManaged(&mut address, bytes, sys::CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as u32))
                }
                (Memory::Pinned, _) => {
                    let mut start = ptr::null_mut();
                    let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
                    driver!(cuMemHostAlloc(&mut start, bytes, flags)).map(|()| address = start as u64)
                }
            }
        };
        match outcome {
            Err(Error::Driver { code, .. }) if code == CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32 => {
                Err(Error::OutOfMemory { requested: bytes })
            }
            other => other.map(|()| address),
        }
    }

    /// Frees memory once the work queued so far has run. If the driver has failed, the memory is leaked.
    ///
    /// # Safety
    /// `allocate` returned it outside a capture, and no later work uses it.
    pub unsafe fn free(&self, address: u64, bytes: usize, memory: Memory) {
        match self.is_capturing() {
            Ok(true) => lock(&self.orphans).push((address, memory)),
            Ok(false) if is_cell(bytes, memory) && lock(&self.idle_cells).len() < MOST_IDLE_CELLS => {
                lock(&self.idle_cells).push(address)
            }
            // SAFETY: the caller's promise.
            Ok(false) => unsafe { self.free_now(address, memory) },
            Err(_) => {}
        }
    }

    /// [`free`](Self::free) for memory that was allocated in the state of capture that the stream is in now.
    ///
    /// # Safety
    /// `allocate` returned it, and no later work uses it.
    pub unsafe fn free_now(&self, address: u64, memory: Memory) {
        let Ok(_current) = self.context.enter() else { return };
        let _relaxed = RelaxedCapture::begin();
        // SAFETY: the caller's promise. Memory that has no stream-ordered free is freed after a wait.
        unsafe {
            if memory == Memory::Device && self.context.pool.is_some() {
                sys::cuMemFreeAsync(address, self.raw);
            } else if self.is_capturing() != Ok(false) {
                lock(&self.orphans).push((address, memory));
            } else if self.synchronize().is_ok() {
                match memory {
                    Memory::Pinned => sys::cuMemFreeHost(address as *mut c_void),
                    Memory::Device | Memory::Managed => sys::cuMemFree_v2(address),
                };
            }
        }
    }

    /// Waits for the stream, then returns the pool's free memory to the system.
    pub fn trim(&self) -> Result<()> {
        self.synchronize()?;
        // SAFETY: they came from `allocate`, and nothing holds them.
        lock(&self.idle_cells).drain(..).for_each(|address| unsafe { self.free_now(address, Memory::Device) });
        self.synchronize()?;
        let _current = self.context.enter()?;
        let _relaxed = RelaxedCapture::begin()?;
        // SAFETY: the pool lives as long as the context.
        self.context.pool.map_or(Ok(()), |pool| unsafe { driver!(cuMemPoolTrimTo(pool, 0)) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let Ok(_current) = self.context.enter() else { return };
        if self.is_capturing() == Ok(false) {
            let orphans = mem::take(&mut *lock(&self.orphans));
            for (address, memory) in orphans {
                // SAFETY: it came from `allocate`, and its owner is gone.
                unsafe { self.free_now(address, memory) };
            }
            // A drop has nobody to report a failure to.
            let _ = self.trim();
        }
        if self.is_ours {
            // SAFETY: `new` made it, and nothing else holds it.
            unsafe { sys::cuStreamDestroy_v2(self.raw) };
        }
    }
}

/// A stream's use of memory that other streams own.
pub(crate) struct Detour<'a> {
    stream: &'a Stream,
    owners: Vec<CUstream>,
    _current: Current,
}

impl Drop for Detour<'_> {
    fn drop(&mut self) {
        for &owner in &self.owners {
            // SAFETY: the call still borrows the memory, which keeps its stream alive.
            if unsafe { Event::order(&self.stream.context, self.stream.raw, owner) }.is_err() {
                // If this fails too, the context is dead and runs nothing more.
                let _ = self.stream.synchronize();
            }
        }
    }
}

fn is_cell(bytes: usize, memory: Memory) -> bool {
    bytes <= CELL_BYTES && memory == Memory::Device
}

/// # Safety
/// `stream` is alive, and its context is current.
unsafe fn is_capturing(stream: CUstream) -> Result<bool> {
    let none = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    let mut status = none;
    // SAFETY: the caller's promise.
    unsafe { driver!(cuStreamIsCapturing(stream, &mut status)) }?;
    Ok(status != none)
}
