//! CUB, loaded from the library that `build-peer` makes of `cub.cu`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;

use anyhow::{Context, Result, bail};
use libloading::Library;

use crate::rows::{Number, Row};

type Stream = *mut c_void;
type SortFunction = unsafe extern "C" fn(*mut SortArguments, Stream) -> c_int;
type CountUpFunction = unsafe extern "C" fn(u64, u64, Stream) -> c_int;
type CompareFunction = unsafe extern "C" fn(u64, u64, u64, u32, bool, *mut Difference, Stream) -> c_int;

/// The device addresses of keys, and of values if there are any.
#[derive(Clone, Copy, Debug, Default)]
pub struct Columns {
    pub keys: u64,
    pub values: u64,
}

/// `Sort` in cub.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct SortArguments {
    keys: u64,
    sorted_keys: u64,
    values: u64,
    sorted_values: u64,
    scratch: u64,
    scratch_bytes: usize,
    len: u32,
    begin_bit: u32,
    end_bit: u32,
}

/// Where two outputs differ; `Difference` in cub.cu.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Difference {
    pub first: u64,
    pub count: u64,
}

/// The library, and the stream that its work goes to.
pub struct Peer {
    /// Such as "CUB 3.6".
    pub name: String,
    library: Library,
    stream: Stream,
}

impl Peer {
    /// # Safety
    /// `path` was built from this folder's cub.cu, and `stream` is a stream of the primary context of GPU 0 that
    /// outlives the result.
    pub unsafe fn load(path: &Path, stream: Stream) -> Result<Self> {
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::new(std::path::absolute(path)?) }
            .with_context(|| format!("cannot load {}; bench/gpu/build-peer makes it", path.display()))?;
        // SAFETY: this is its signature in cub.cu.
        let version = unsafe { library.get::<extern "C" fn() -> c_int>("peer_version")?() };
        Ok(Self { name: format!("CUB {}.{}", version / 100_000, version / 100 % 1000), library, stream })
    }

    /// Finds CUB's sort for `row`, and asks it how much scratch it needs.
    pub fn plan(&self, row: &Row, from: Columns, to: Columns) -> Result<PeerSort<'_>> {
        let symbol = format!("peer_sort_{}", row.call.types().replace(',', "_"));
        let mut arguments = SortArguments {
            keys: from.keys,
            sorted_keys: to.keys,
            values: from.values,
            sorted_values: to.values,
            scratch: 0,
            scratch_bytes: 0,
            len: row.len.try_into()?,
            begin_bit: 0,
            end_bit: row.end_bit.unwrap_or(8 * row.call.key().bytes() as u32),
        };
        // SAFETY: this is the signature of every sort in cub.cu.
        let function = unsafe { *self.library.get::<SortFunction>(symbol.as_str())? };
        // SAFETY: with null scratch, CUB touches no device memory.
        self.check(unsafe { function(&mut arguments, self.stream) })?;
        Ok(PeerSort { peer: self, function, arguments })
    }

    /// Queues a write of `0..len` as u32.
    ///
    /// # Safety
    /// `indices` is device memory for that many.
    pub unsafe fn count_up(&self, indices: u64, len: usize) -> Result<()> {
        // SAFETY: this is its signature in cub.cu, and the caller vouches for the memory.
        self.check(unsafe { self.library.get::<CountUpFunction>("peer_count_up")?(indices, len as u64, self.stream) })
    }

    /// Compares every bit of two outputs on the device.
    ///
    /// # Safety
    /// Both addresses are device memory for `len` items.
    pub unsafe fn compare(&self, ours: u64, cubs: u64, len: usize, item: Number) -> Result<Option<Difference>> {
        let mut difference = Difference::default();
        // SAFETY: this is its signature in cub.cu, and the caller vouches for the memory.
        self.check(unsafe {
            let compare = self.library.get::<CompareFunction>("peer_compare")?;
            compare(ours, cubs, len as u64, item.bytes() as u32, item.is_float(), &mut difference, self.stream)
        })?;
        Ok((difference.count > 0).then_some(difference))
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: this is its signature in cub.cu, and CUDA's error strings are static.
        let text = unsafe {
            CStr::from_ptr(self.library.get::<extern "C" fn(c_int) -> *const c_char>("peer_error_text")?(status))
        };
        bail!("{}: {}", self.name, text.to_string_lossy())
    }
}

/// One of CUB's sorts, with every argument but its scratch.
pub struct PeerSort<'a> {
    peer: &'a Peer,
    function: SortFunction,
    arguments: SortArguments,
}

impl PeerSort<'_> {
    pub fn scratch_bytes(&self) -> usize {
        self.arguments.scratch_bytes
    }

    /// Queues the sort.
    ///
    /// # Safety
    /// The planned columns are device memory for the row, and `scratch` is for [`Self::scratch_bytes`].
    pub unsafe fn run(&self, scratch: u64) -> Result<()> {
        // SAFETY: the caller vouches for the memory.
        self.peer.check(unsafe { (self.function)(&mut SortArguments { scratch, ..self.arguments }, self.peer.stream) })
    }
}
