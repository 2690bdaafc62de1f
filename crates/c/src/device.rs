//! Opening devices, on the caller's stream and with the caller's allocator.

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;

use lanewise::DeviceBuilder;
use lanewise::cudarc::driver::sys::CUstream;
use lanewise_dynamic::{Error, Result};

use crate::status::{Status, create, destroy, guard, required, text};

/// What lanewise needs of its memory, and what the driver and frameworks give.
const ALIGNMENT: usize = 256;

/// The CPU, one stream of a GPU, or the emulator, with a pool of scratch memory.
pub struct Device {
    pub inner: lanewise::Device,
    name: CString,
}

/// Runs the body of an exported function that takes a device.
pub fn run(device: Option<&Device>, call: impl FnOnce(&lanewise::Device) -> Result) -> Status {
    guard(|| call(&required("device", device)?.inner))
}

/// The caller's source of a GPU's scratch and buffers. The CPU does not use it.
///
/// It is copied, and must work on any thread until the device and its buffers are destroyed. `stream` is the device's,
/// or null on the emulator, whose memory is the host's. Neither function may call lanewise on that device.
#[repr(C)]
pub struct Allocator {
    /// Returns memory for work queued on `stream` from now on, or null. Any not aligned to 256 bytes counts as null.
    allocate: Option<unsafe extern "C" fn(context: *mut c_void, bytes: usize, stream: *mut c_void) -> *mut c_void>,
    /// Takes memory back. Work already queued on `stream` may still use it.
    release: Option<unsafe extern "C" fn(context: *mut c_void, data: *mut c_void, bytes: usize, stream: *mut c_void)>,
    context: *mut c_void,
}

/// An [`Allocator`] that has both functions.
struct Callbacks {
    allocate: unsafe extern "C" fn(*mut c_void, usize, *mut c_void) -> *mut c_void,
    release: unsafe extern "C" fn(*mut c_void, *mut c_void, usize, *mut c_void),
    context: usize,
}

// SAFETY: the header asks the same of the functions, and the alignment is checked.
unsafe impl lanewise::Allocator for Callbacks {
    fn allocate(&self, bytes: usize, stream: CUstream) -> Option<u64> {
        // SAFETY: the function may be called until the device and its buffers are gone.
        let data = unsafe { (self.allocate)(self.context as *mut c_void, bytes, stream.cast()) };
        if !data.addr().is_multiple_of(ALIGNMENT) {
            // SAFETY: it has just been allocated.
            unsafe { self.free(data as u64, bytes, stream) };
            return None;
        }
        (!data.is_null()).then_some(data as u64)
    }

    unsafe fn free(&self, address: u64, bytes: usize, stream: CUstream) {
        // SAFETY: as above, and the caller's promise.
        unsafe { (self.release)(self.context as *mut c_void, address as *mut c_void, bytes, stream.cast()) }
    }
}

fn open(
    allocator: Option<&Allocator>,
    finish: impl FnOnce(DeviceBuilder) -> lanewise::Result<lanewise::Device>,
) -> Result<Device> {
    let mut builder = lanewise::Device::builder();
    if let Some(&Allocator { allocate, release, context }) = allocator {
        let (allocate, release) = (required("allocator.allocate", allocate)?, required("allocator.release", release)?);
        builder = builder.allocator(Arc::new(Callbacks { allocate, release, context: context as usize }));
    }
    let inner = finish(builder)?;
    Ok(Device { name: CString::new(inner.name()).unwrap_or_default(), inner })
}

/// Opens "cpu", "cuda", "cuda:N" or "emulator"; a GPU gets a new stream. A null name, or "auto", is the one that the
/// environment's `LANEWISE_DEVICE` names, else the first usable GPU, else the CPU. `allocator` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanewise_device_open(
    name: *const c_char,
    allocator: Option<&Allocator>,
    device: Option<&mut MaybeUninit<*mut Device>>,
) -> Status {
    create("device", device, || {
        // SAFETY: it is a C string.
        let name = unsafe { text("name", name) }?.unwrap_or("auto");
        open(allocator, |builder| builder.named(name))
    })
}

/// Opens a device that queues its work on a `cudaStream_t` of GPU `ordinal`, which must outlive it and its buffers. A
/// null stream is the legacy default one; the per-thread default stream is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanewise_device_on_stream(
    ordinal: c_int,
    stream: *mut c_void,
    allocator: Option<&Allocator>,
    device: Option<&mut MaybeUninit<*mut Device>>,
) -> Status {
    create("device", device, || {
        let ordinal = ordinal.try_into().map_err(|_| Error::argument("ordinal", "it is negative"))?;
        // SAFETY: the header asks this of the stream.
        open(allocator, |builder| unsafe { builder.on_primary_stream(ordinal, stream.cast()) })
    })
}

/// `lanewise_device_on_stream`, for a `CUstream` of any `CUcontext`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanewise_device_in_context(
    context: *mut c_void,
    stream: *mut c_void,
    allocator: Option<&Allocator>,
    device: Option<&mut MaybeUninit<*mut Device>>,
) -> Status {
    create("device", device, || {
        let context = required("context", ptr::NonNull::new(context))?.as_ptr();
        // SAFETY: the header asks this of the handles.
        open(allocator, |builder| unsafe { builder.on_raw_stream(context.cast(), stream.cast()) })
    })
}

/// Closes it, with a wait, once its buffers are gone too. It must outlive any graph that captured its calls. Null is
/// ignored.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_device_destroy(device: Option<Box<Device>>) {
    destroy(device);
}

/// The name that `lanewise_device_open` takes, which lasts as long as the device, or null for a null device.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_device_name(device: Option<&Device>) -> *const c_char {
    device.map_or(ptr::null(), |device| device.name.as_ptr())
}

/// The `cudaStream_t` of a GPU, or else null.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_device_stream(device: Option<&Device>) -> *mut c_void {
    device.and_then(|device| device.inner.raw_stream()).map_or(ptr::null_mut(), <*mut _>::cast)
}

/// Waits for every call so far, and reports a fault in any of them, once.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_synchronize(device: Option<&Device>) -> Status {
    run(device, |device| Ok(device.synchronize()?))
}

/// Limits the scratch that the device holds at once. `SIZE_MAX` lifts the limit.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_set_scratch_cap(device: Option<&Device>, bytes: usize) -> Status {
    run(device, |device| {
        device.set_scratch_cap((bytes != usize::MAX).then_some(bytes));
        Ok(())
    })
}

/// Waits for the device, then gives back its idle memory.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_trim(device: Option<&Device>) -> Status {
    run(device, |device| Ok(device.trim()?))
}
