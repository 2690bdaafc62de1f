//! What can go wrong.

use std::fmt;
use std::ops::Range;

/// The result of a lanewise call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. After any error but [`Driver`](Self::Driver) and [`Kernel`](Self::Kernel), the arguments are
/// as they were before the call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's line describes its fields")]
pub enum Error {
    /// `argument` has `found` items where the call needs `expected`.
    Length { argument: &'static str, expected: usize, found: usize },
    /// `argument` is written and shares memory with `other`.
    Overlap { argument: &'static str, other: &'static str },
    /// `argument` does not start at a multiple of `alignment` bytes.
    Misaligned { argument: &'static str, alignment: usize },
    /// `argument` is in the memory of `found`, and the call was made on `expected`.
    WrongDevice { argument: &'static str, expected: String, found: String },
    /// `bits` runs backwards or past the `key_bits` that a key has.
    BitRange { bits: Range<u32>, key_bits: u32 },
    /// The items of `argument`, of type `index_type`, cannot number `len` keys.
    IndexOverflow { argument: &'static str, index_type: &'static str, len: usize },
    /// `requested` bytes are more than the device, the scratch cap or the caller's allocator has left.
    OutOfMemory { requested: usize },
    /// An argument cannot be used, for a reason that no other variant gives.
    Argument { argument: &'static str, reason: &'static str },
    /// A [`Scalar`](crate::Scalar) has no value, because it is a reduction of no items.
    Empty,
    /// The data of an earlier call was at fault. Its outputs are unspecified, and the device is still usable.
    Fault { what: &'static str },
    /// `name` is not the name of a device.
    UnknownDevice { name: String },
    /// `device` cannot be used, for this `reason`.
    Unavailable { device: String, reason: String },
    /// The host cannot borrow a buffer's memory, for this `reason`.
    HostAccess { reason: &'static str },
    /// `what` cannot be part of a graph.
    Capture { what: &'static str },
    /// The process was forked after its parent started the CUDA driver.
    Forked,
    /// The CUDA driver answered `call` with the error `code`.
    Driver { call: &'static str, code: u32, message: String },
    /// `kernel` could not be loaded or launched, or the emulator found a fault in it.
    Kernel { kernel: &'static str, message: String },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length { argument, expected, found } => {
                write!(f, "`{argument}` has {found} items, but the call needs {expected}")
            }
            Self::Overlap { argument, other } => write!(f, "`{argument}` is written, so it must not overlap `{other}`"),
            Self::Misaligned { argument, alignment } => {
                write!(f, "`{argument}` must start at a multiple of {alignment} bytes")
            }
            Self::WrongDevice { argument, expected, found } if expected == found => {
                write!(f, "`{argument}` belongs to another context of {found}")
            }
            Self::WrongDevice { argument, expected, found } => {
                write!(f, "`{argument}` is on {found}, but the call was made on {expected}")
            }
            Self::BitRange { bits, key_bits } => {
                write!(f, "`bits` is {bits:?}, which is not a range within the key's 0..{key_bits}")
            }
            Self::IndexOverflow { argument, index_type, len } => {
                write!(f, "`{argument}` holds {index_type}, which cannot number {len} items; use a 64-bit index")
            }
            Self::OutOfMemory { requested } => {
                write!(f, "out of memory: {requested} bytes are more than is free, or than the scratch cap allows")
            }
            Self::Argument { argument, reason } => write!(f, "`{argument}` cannot be used: {reason}"),
            Self::Empty => {
                f.write_str("the scalar has no value: it reduced no items, or its graph has not been replayed yet")
            }
            Self::Fault { what } => write!(f, "a call failed on its data: {what}"),
            Self::UnknownDevice { name } => {
                write!(f, "no device is called `{name}`; use auto, cpu, cuda, cuda:N or emulator")
            }
            Self::Unavailable { device, reason } => write!(f, "{device} cannot be used: {reason}"),
            Self::HostAccess { reason } => write!(f, "the host cannot borrow this buffer: {reason}"),
            Self::Capture { what } => write!(f, "{what} cannot be captured in a graph"),
            Self::Forked => f.write_str(
                "CUDA cannot be used in a process forked after its parent used it; spawn the child, or fork earlier",
            ),
            Self::Driver { call, code, message } => write!(f, "{call} failed with CUDA error {code}: {message}"),
            Self::Kernel { kernel, message } => write!(f, "kernel {kernel}: {message}"),
        }
    }
}

impl std::error::Error for Error {}
