//! CUB's passes, loaded from the library that `build-peer` makes of `cub_passes.cu` and `cub_histograms.cu`.

use std::ffi::{c_int, c_void};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use lanewise::{Buffer, Device};
use libloading::Library;

/// A segmented sort keeps a copy of its keys.
const SCRATCH_BYTES: usize = 2 << 30;

/// `Pass` in pass.cuh, up to its scratch.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Columns {
    pub input: u64,
    pub values: u64,
    pub out: u64,
    pub values_out: u64,
    pub count: u64,
}

#[repr(C)]
struct Pass {
    columns: Columns,
    scratch: u64,
    scratch_bytes: usize,
    len: i32,
    limit: u32,
}

pub struct Peer {
    pub name: String,
    library: Library,
    scratch: Buffer<u8>,
}

impl Peer {
    /// # Safety
    /// `build-peer` made the library, and the device is GPU 0.
    pub unsafe fn load(path: &Path, device: &Device) -> Result<Self> {
        // SAFETY: the caller vouches for the library.
        let library =
            unsafe { Library::new(std::path::absolute(path)?) }.context("bench/gpu/build-peer makes the peer")?;
        // SAFETY: this is its signature in cub.cu.
        let version = unsafe { library.get::<extern "C" fn() -> c_int>("peer_version")?() };
        let name = format!("CUB {}.{}", version / 100_000, version / 100 % 1000);
        Ok(Self { name, library, scratch: device.zeroed(SCRATCH_BYTES)? })
    }

    /// Returns a closure that queues the pass.
    ///
    /// # Safety
    /// The columns that it uses hold `len` items of its types for as long as the closure is called.
    pub unsafe fn pass(
        &self,
        name: &str,
        columns: Columns,
        len: usize,
        limit: u32,
    ) -> Result<impl FnMut() -> Result<()> + use<'_>> {
        let symbol = format!("peer_{}", name.replace([' ', '-', ','], "_"));
        // SAFETY: every pass is declared by pass.cuh with this signature.
        let function =
            unsafe { self.library.get::<unsafe extern "C" fn(*mut Pass, *mut c_void) -> c_int>(symbol.as_str())? };
        let stream = self.scratch.device().raw_stream().context("the peer needs a GPU")?;
        let mut pass = Pass {
            columns,
            scratch: self.scratch.address(),
            scratch_bytes: SCRATCH_BYTES,
            len: len.try_into()?,
            limit,
        };
        Ok(move || {
            // SAFETY: the caller's promise.
            let code = unsafe { function(&mut pass, stream.cast()) };
            ensure!(code == 0, "CUB failed with CUDA error {code}");
            Ok(())
        })
    }
}
