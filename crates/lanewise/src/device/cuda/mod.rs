//! The CUDA driver: loading it, its errors, and owners for its handles.
//!
//! Only cudarc's raw bindings are used, since its safe layer changes the calling thread's current context.

/// Calls a driver function and names it in the error.
macro_rules! driver {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::device::cuda::check(stringify!($function), cudarc::driver::sys::$function($($argument),*))
    };
}

mod card;
mod context;
mod event;
mod graph;
mod kernels;
mod stream;

#[cfg(feature = "emulator")]
pub(crate) use kernels::write_linked;
pub(crate) use kernels::{LinkId, Linker, built_in_operators};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUresult};

pub(super) use card::Card;
pub(super) use context::Context;
pub(super) use event::Event;
pub(super) use graph::Executable;
pub(super) use stream::{Detour, Stream};

use crate::{Error, Result};

const OLDEST_DRIVER: i32 = 12_000;

/// Set in a child forked after the driver was started, where its threads and handles no longer exist.
static FORKED: AtomicBool = AtomicBool::new(false);

pub(super) fn refuse_forked() -> Result<()> {
    if FORKED.load(Ordering::Relaxed) { Err(Error::Forked) } else { Ok(()) }
}

/// The number of GPUs, which is at least one. The first call starts the driver.
pub(super) fn count() -> Result<usize> {
    static COUNT: OnceLock<Result<usize, String>> = OnceLock::new();
    refuse_forked()?;
    COUNT.get_or_init(start).clone().map_err(|reason| Error::Unavailable { device: "cuda".to_owned(), reason })
}

pub(super) fn ordinal_of(address: u64) -> Result<usize> {
    count()?;
    let (attribute, mut ordinal) = (sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 0i32);
    // SAFETY: the driver has started, and writes this attribute as an int. It only looks the address up.
    unsafe { driver!(cuPointerGetAttribute((&raw mut ordinal).cast(), attribute, address)) }?;
    Ok(ordinal as usize)
}

fn start() -> Result<usize, String> {
    const NO_GPU: &str = "the NVIDIA driver is installed, but shows no GPU";
    if !is_driver_installed() {
        return Err("no NVIDIA driver is installed (its library, libcuda or nvcuda, was not found)".to_owned());
    }
    let (mut version, mut count) = (0, 0);
    // SAFETY: the library is there, and the pointer is to a local.
    unsafe { driver!(cuDriverGetVersion(&mut version)) }.map_err(|error| error.to_string())?;
    if version < OLDEST_DRIVER {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        return Err(format!("the NVIDIA driver is for CUDA {major}.{minor}, and 12.0 or later is needed"));
    }
    // SAFETY: the library is there.
    match unsafe { sys::cuInit(0) } {
        CUresult::CUDA_ERROR_NO_DEVICE => return Err(NO_GPU.to_owned()),
        CUresult::CUDA_ERROR_NOT_INITIALIZED => {
            return Err("the driver did not start, as happens when a process forks after using CUDA".to_owned());
        }
        other => check("cuInit", other).map_err(|error| error.to_string())?,
    }
    watch_for_forks();
    // SAFETY: the driver has started, and the pointer is to a local.
    unsafe { driver!(cuDeviceGetCount(&mut count)) }.map_err(|error| error.to_string())?;
    if count > 0 { Ok(count as usize) } else { Err(NO_GPU.to_owned()) }
}

/// cudarc panics if it is not. Its own check disappears when another crate makes it link the driver.
fn is_driver_installed() -> bool {
    let mut names = ["cuda", "nvcuda"].into_iter().flat_map(cudarc::get_lib_name_candidates);
    // SAFETY: these are the libraries that cudarc would load. It stays loaded, so its set-up runs once.
    names.any(|name| unsafe { libloading::Library::new(name) }.map(std::mem::forget).is_ok())
}

fn watch_for_forks() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKED.store(true, Ordering::Relaxed);
        }
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

fn check(call: &'static str, result: CUresult) -> Result<()> {
    if result == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let error = DriverError(result);
    let message = error.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
    Err(Error::Driver { call, code: result as u32, message: message.into_owned() })
}
