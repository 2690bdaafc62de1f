//! What the emulator reports.

use core::fmt;
use core::panic::Location;
use std::boxed::Box;
use std::string::{String, ToString};

/// A place in a kernel's source.
pub type Site = &'static Location<'static>;

/// The rule that a kernel broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside an array, its allocation or the block's shared memory.
    OutOfBounds,
    /// An access at an address that is not a multiple of its width.
    Misaligned,
    /// A read of bytes that nothing wrote.
    Uninitialised,
    /// Two threads used the same shared bytes with no barrier between them, and one wrote. Atomics do not race with
    /// each other, nor do writes of the same value. A bulk copy reads from its start until it is waited for.
    Race,
    /// Threads wait at different barriers, or part of a warp returned and the rest reached a barrier.
    DivergentBarrier,
    /// Only some lanes of a warp reached a warp collective.
    DivergentWarp,
    /// Every resident block waits for a write that none makes.
    Deadlock,
    /// The kernel panicked, which on a GPU is a trap.
    Panic,
    /// The host had no memory for the threads' stacks.
    NoStacks,
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfBounds => "out-of-bounds access",
            Self::Misaligned => "misaligned access",
            Self::Uninitialised => "uninitialised read",
            Self::Race => "shared-memory race",
            Self::DivergentBarrier => "divergent barrier",
            Self::DivergentWarp => "divergent warp collective",
            Self::Deadlock => "deadlock",
            Self::Panic => "panic",
            Self::NoStacks => "no memory for stacks",
        })
    }
}

/// What stopped a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The kernel instance.
    pub kernel: &'static str,
    /// The block in which the fault showed.
    pub block: u32,
    /// The thread in which the fault showed.
    pub thread: u32,
    /// The rule that was broken.
    pub kind: FaultKind,
    /// The address, the other thread, or whatever else helps to find the cause.
    pub detail: String,
    /// The call in the kernel's source, where there is one.
    pub site: Option<Site>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, block, thread, kind, detail, site } = self;
        write!(f, "{kind} in kernel {kernel}, block {block}, thread {thread}")?;
        if let Some(site) = site {
            write!(f, ", at {site}")?;
        }
        write!(f, ": {detail}")
    }
}

impl core::error::Error for Fault {}

/// A fault whose thread is not yet known. Boxed, so that a check that passes returns in a register.
pub struct Violation(Box<(FaultKind, String)>);

/// The result of a check.
pub type Checked<T = ()> = Result<T, Violation>;

impl FaultKind {
    #[cold]
    pub(super) fn because(self, detail: fmt::Arguments<'_>) -> Violation {
        Violation(Box::new((self, detail.to_string())))
    }
}

impl Violation {
    pub fn of_thread(self, kernel: &'static str, block: u32, thread: u32, site: Option<Site>) -> Fault {
        let (kind, detail) = *self.0;
        Fault { kernel, block, thread, kind, detail, site }
    }
}

/// `width` is a power of two.
#[inline(always)]
pub fn check_alignment(space: &str, address: u64, width: u64) -> Checked {
    #[cold]
    fn misaligned(space: &str, address: u64, width: u64) -> Violation {
        FaultKind::Misaligned.because(format_args!("{space} {address:#x} is not a multiple of {width}"))
    }
    if address & (width - 1) == 0 { Ok(()) } else { Err(misaligned(space, address, width)) }
}
