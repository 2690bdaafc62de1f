//! Device memory, for callers that have no CUDA runtime to get it from.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use crate::device::Device;
use crate::status::{Status, create, destroy, required};

/// Bytes in a device's memory.
pub struct Buffer {
    bytes: lanewise::Buffer<u8>,
}

/// Makes a buffer of zeros, aligned to 256 bytes, for calls on this device.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_buffer_create(
    device: Option<&Device>,
    bytes: usize,
    buffer: Option<&mut MaybeUninit<*mut Buffer>>,
) -> Status {
    create("buffer", buffer, || Ok(Buffer { bytes: required("device", device)?.inner.zeroed(bytes)? }))
}

/// Its address, for `lanewise_on_device`, or null for a null buffer.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_buffer_data(buffer: Option<&Buffer>) -> *mut c_void {
    buffer.map_or(ptr::null_mut(), |buffer| buffer.bytes.address() as *mut c_void)
}

/// Frees it once its device's calls so far have run. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn lanewise_buffer_destroy(buffer: Option<Box<Buffer>>) {
    destroy(buffer);
}
