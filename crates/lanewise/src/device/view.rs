//! Borrowed runs of items in a device's memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;

use super::allocation::Allocation;
use super::operand::{Origin, Typed};
use super::{Items, ItemsMut};

/// Part of a [`Buffer`](crate::Buffer), or memory behind a foreign pointer, for calls to read.
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    address: u64,
    len: usize,
    /// `None` for a foreign pointer.
    owner: Option<&'a Arc<Allocation>>,
    items: PhantomData<&'a [T]>,
}

impl<'a, T: Pod> View<'a, T> {
    pub(super) fn of(owner: &'a Arc<Allocation>, len: usize) -> Self {
        Self { address: owner.address, len, owner: Some(owner), items: PhantomData }
    }

    /// Wraps a foreign pointer: to device, managed or pinned memory for a GPU, else to host memory.
    ///
    /// # Safety
    /// Every device that the view is given to can read `len` initialised items at `address`. In the order of that
    /// device's stream, nothing frees or writes them while a call, or the replay of a graph, uses them.
    pub unsafe fn from_raw(address: u64, len: usize) -> Self {
        Self { address, len, owner: None, items: PhantomData }
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where the first item is in the device's memory.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// A run of the items.
    ///
    /// # Panics
    /// If `range` is out of bounds, as indexing a slice does.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => Some(start),
            Bound::Excluded(&before) => before.checked_add(1),
            Bound::Unbounded => Some(0),
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.checked_add(1),
            Bound::Excluded(&end) => Some(end),
            Bound::Unbounded => Some(self.len),
        };
        let Some((start, end)) = start.zip(end).filter(|&(start, end)| start <= end && end <= self.len) else {
            panic!("range {:?} is out of bounds for {} items", (range.start_bound(), range.end_bound()), self.len)
        };
        Self { address: self.address + (start * size_of::<T>()) as u64, len: end - start, ..*self }
    }

    pub(super) fn typed<const MUTABLE: bool>(self) -> Typed<'a, T, MUTABLE> {
        Typed::new(self.address, self.len, self.owner.map_or(Origin::Foreign, Origin::Buffer))
    }
}

/// Part of a [`Buffer`](crate::Buffer), or memory behind a foreign pointer, for calls to read and write.
#[derive(Debug)]
pub struct ViewMut<'a, T>(pub(super) View<'a, T>);

impl<'a, T: Pod> ViewMut<'a, T> {
    /// Wraps a foreign pointer: to device, managed or pinned memory for a GPU, else to host memory.
    ///
    /// # Safety
    /// As for [`View::from_raw`], and the items can be written, and nothing else reads them meanwhile. Arguments of
    /// one call may overlap: the call checks.
    pub unsafe fn from_raw(address: u64, len: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { View::from_raw(address, len) })
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where the first item is in the device's memory.
    pub fn address(&self) -> u64 {
        self.0.address
    }

    /// A run of the items, to read. Panics if `range` is out of bounds.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        self.0.slice(range)
    }

    /// A run of the items, to write. Panics if `range` is out of bounds.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        ViewMut(self.0.slice(range))
    }

    /// The items before `middle`, and the rest. Panics if `middle` is out of bounds.
    #[track_caller]
    pub fn split_at(self, middle: usize) -> (Self, Self) {
        (Self(self.0.slice(..middle)), Self(self.0.slice(middle..)))
    }
}

impl<T: Pod> Items<T> for View<'_, T> {
    fn locate(&self) -> Typed<'_, T, false> {
        self.typed()
    }
}

impl<T: Pod> Items<T> for ViewMut<'_, T> {
    fn locate(&self) -> Typed<'_, T, false> {
        self.0.typed()
    }
}

impl<T: Pod> ItemsMut<T> for ViewMut<'_, T> {
    fn locate_mut(&mut self) -> Typed<'_, T, true> {
        self.0.typed()
    }
}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View({} items at {:#x})", self.len, self.address)
    }
}
