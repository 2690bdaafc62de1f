//! The back end that a kernel calls in the emulator.
//!
//! No check is inlined into a kernel: there would be a copy for each access of each instance.

use core::panic::Location;
use core::ptr;

use bytemuck::Pod;

use super::fault::check_alignment;
use super::shadow::Access;
use super::thread::{Stop, checked, stop, with_context};
use super::warp::Collective;
use crate::WARP_SIZE;
use crate::access::{Atomic, Load, Update, resize};
use crate::backend::{Reduction, Shuffle};

#[inline(never)]
pub(crate) fn thread() -> u32 {
    with_context(|context| context.thread)
}

pub(crate) fn block() -> u32 {
    with_context(|context| context.block)
}

pub(crate) fn blocks() -> u32 {
    with_context(|context| context.blocks)
}

#[track_caller]
pub(crate) fn sync_block() {
    sync_block_count(false);
}

#[track_caller]
pub(crate) fn sync_block_any(vote: bool) -> bool {
    sync_block_count(vote) != 0
}

#[track_caller]
pub(crate) fn sync_block_count(vote: bool) -> u32 {
    stop(Stop::Barrier { vote, site: Location::caller() })
}

#[track_caller]
fn collective(kind: Collective, value: u32, from: u32) -> u32 {
    stop(Stop::Collective { kind, value, from, site: Location::caller() })
}

#[track_caller]
fn poll() {
    stop(Stop::Polled(Location::caller()));
}

#[track_caller]
pub(crate) fn sync_warp() {
    collective(Collective::Sync, 0, 0);
}

#[track_caller]
pub(crate) fn shuffle(kind: Shuffle, x: u32, operand: u32) -> u32 {
    let (lane, operand) = (crate::lane(), operand % WARP_SIZE);
    let from = match kind {
        Shuffle::From => operand,
        Shuffle::Up => lane.wrapping_sub(operand),
        Shuffle::Down => lane + operand,
        Shuffle::Xor => lane ^ operand,
    };
    collective(Collective::Shuffle, x, if from < WARP_SIZE { from } else { lane })
}

#[track_caller]
pub(crate) fn ballot(vote: bool) -> u32 {
    reduce(Reduction::Or, (vote as u32) << crate::lane())
}

#[track_caller]
pub(crate) fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

#[track_caller]
pub(crate) fn reduce(reduction: Reduction, x: u32) -> u32 {
    collective(Collective::Reduce(reduction), x, 0)
}

#[track_caller]
pub(crate) fn inclusive_sum(x: u32) -> u32 {
    collective(Collective::InclusiveSum, x, 0)
}

#[inline(always)]
fn apply<T: Atomic>(update: Update, old: T, x: T) -> T {
    let (old, x): (u64, u64) = (old.into(), x.into());
    resize(match update {
        Update::Add => old.wrapping_add(x),
        Update::Or => old | x,
        Update::Min => old.min(x),
        Update::Max => old.max(x),
    })
}

#[inline(never)]
#[track_caller]
pub(crate) fn load_shared<T: Pod>(address: u32, kind: Load) -> T {
    checked(|context| match kind {
        Load::Unspecified => context.shared.load(context.thread, address, Access::ReadUnspecified),
        Load::Plain | Load::Once => context.shared.load(context.thread, address, Access::Read),
    })
}

#[inline(never)]
#[track_caller]
pub(crate) fn store_shared<T: Pod>(address: u32, item: T) {
    checked(|context| context.shared.store(context.thread, address, item))
}

#[inline(always)]
#[track_caller]
pub(crate) fn add_shared<T: Atomic>(address: u32, x: T) {
    update_shared(address, Update::Add, x);
}

#[inline(always)]
#[track_caller]
pub(crate) fn load_relaxed_shared<T: Atomic>(address: u32) -> T {
    update_shared(address, Update::Or, T::zeroed())
}

#[inline(never)]
#[track_caller]
pub(crate) fn update_shared<T: Atomic>(address: u32, update: Update, x: T) -> T {
    checked(|context| context.shared.update(context.thread, address, |old| apply(update, old, x)))
}

/// A failure counts as a poll, since the thread may be waiting for a lock.
#[inline(never)]
#[track_caller]
pub(crate) fn compare_and_swap_shared<T: Atomic>(address: u32, old: T, new: T) -> T {
    let swap = |found| if found == old { new } else { found };
    let found = checked(|context| context.shared.update(context.thread, address, swap));
    if found != old {
        poll();
    }
    found
}

#[inline(never)]
#[track_caller]
pub(crate) fn check_index(address: u64, len: u64, item_bytes: u64, index: u64) {
    checked(|context| context.global.check_index(address, len, item_bytes, index))
}

#[inline(never)]
#[track_caller]
pub(crate) fn load_global<T: Pod>(address: u64, kind: Load) -> T {
    checked(|context| context.global.read(address, size_of::<T>() as u64, kind != Load::Unspecified));
    // SAFETY: the address is aligned and inside a `Global`, for whose memory the launcher vouches. The read is
    // volatile because an unspecified one may see bytes that were never written.
    unsafe { ptr::with_exposed_provenance::<T>(address as usize).read_volatile() }
}

#[inline(never)]
#[track_caller]
pub(crate) fn store_global<T: Pod>(address: u64, item: T) {
    checked(|context| context.global.write(address, size_of::<T>() as u64));
    // SAFETY: the address is aligned and inside a `Global`, for whose memory the launcher vouches.
    unsafe { ptr::with_exposed_provenance_mut::<T>(address as usize).write(item) }
}

/// An atomic that changes nothing counts as a poll, since the thread may be waiting for the word to change.
#[inline(always)]
#[track_caller]
fn change_global<T: Atomic>(address: u64, change: impl FnOnce(T) -> T) -> T {
    let old = load_global(address, Load::Plain);
    match change(old) {
        new if new == old => poll(),
        new => store_global(address, new),
    }
    old
}

#[inline(never)]
#[track_caller]
pub(crate) fn add_global<T: Atomic>(address: u64, x: T) {
    store_global(address, apply(Update::Add, load_global(address, Load::Plain), x));
}

#[inline(never)]
#[track_caller]
pub(crate) fn update_global<T: Atomic>(address: u64, update: Update, x: T) -> T {
    change_global(address, |old| apply(update, old, x))
}

#[inline(never)]
#[track_caller]
pub(crate) fn compare_and_swap_global<T: Atomic>(address: u64, old: T, new: T) -> T {
    change_global(address, |found| if found == old { new } else { found })
}

#[inline(never)]
#[track_caller]
pub(crate) fn load_relaxed<T: Atomic>(address: u64) -> T {
    change_global(address, |found| found)
}

/// The others run next, so they can see the word before whatever this thread writes after it.
#[inline(never)]
#[track_caller]
pub(crate) fn store_relaxed<T: Atomic>(address: u64, item: T) {
    store_global(address, item);
    poll();
}

#[track_caller]
pub(crate) fn bulk_store(to: u64, from: u32, bytes: u32) {
    checked(|context| {
        check_alignment("global address", to, 16)?;
        let source = context.shared.start_copy(context.thread, from, bytes)?;
        context.global.mark_written(to, bytes.into());
        // SAFETY: the bytes are inside a `Global`, for whose memory the launcher vouches, and the source is ours.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(to as usize).copy_from(source.as_ptr(), source.len()) };
        Ok(())
    })
}

#[track_caller]
pub(crate) fn bulk_load(to: u32, from: u64, bytes: u32, barrier: u32) {
    checked(|context| {
        check_alignment("global address", from, 16)?;
        // SAFETY: the bytes are inside a `Global`, for whose memory the launcher vouches.
        let source =
            unsafe { core::slice::from_raw_parts(ptr::with_exposed_provenance(from as usize), bytes as usize) };
        context.shared.start_load(context.thread, to, source, barrier)
    })
}

#[track_caller]
pub(crate) fn phase_begin(barrier: u32, arrivals: u32) {
    checked(|context| context.shared.begin_phases(context.thread, barrier, arrivals))
}

#[track_caller]
pub(crate) fn phase_arrive(barrier: u32) {
    checked(|context| context.shared.arrive(context.thread, barrier))
}

/// One lane waits for all, since a `sync_warp` follows.
#[track_caller]
pub(crate) fn phase_wait(barrier: u32, phase: u32) {
    while crate::lane() == 0 && !checked(|context| context.shared.has_ended(context.thread, barrier, phase)) {
        poll();
    }
}

pub(crate) fn bulk_publish() {
    with_context(|context| context.shared.publish(context.thread))
}

pub(crate) fn bulk_commit() {
    with_context(|context| context.shared.commit_copies(context.thread))
}

#[track_caller]
pub(crate) fn bulk_wait_until_read() {
    checked(|context| context.shared.finish_copies(context.thread))
}

#[track_caller]
pub(crate) fn lanes_with_byte(byte: u32) -> u32 {
    let mut lanes = u32::MAX;
    for bit in 0..8 {
        let is_set = byte >> bit & 1 != 0;
        lanes &= if is_set { ballot(true) } else { !ballot(false) };
    }
    lanes
}
