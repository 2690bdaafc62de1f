//! Operators, built in or made by `#[op]`.

use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};
use std::{ptr, slice};

use bytemuck::Pod;

use super::bindings::part;
use super::{Bindings, Part, Ptx, Words};
use crate::Bool;

/// Plain data that a pass can carry.
pub trait Item: Pod + Send + Sync {}
impl<T: Pod + Send + Sync> Item for T {}

/// An operator on a tuple of inputs, with its parameters.
///
/// # Safety
/// The PTX does what `call` does, and touches no memory but the operator's tables.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operator on these inputs",
    note = "use `lanewise::ops` or a function marked `#[op]`"
)]
pub unsafe trait Function<Inputs>: Part {
    /// What it returns.
    type Output: Item;
    /// Whether its two inputs may be swapped.
    const COMMUTES: bool = false;

    /// # Safety
    /// It has been placed, and its tables are alive.
    unsafe fn call(&self, inputs: Inputs) -> Self::Output;

    /// Writes the PTX of a call.
    fn emit(&self, ptx: &mut Ptx, inputs: Words) -> Words;
}

/// An operator from a tuple of `Inputs` to an `Output`: one of [`ops`](crate::ops), or a function marked
/// [`#[op]`](macro@crate::op).
#[diagnostic::on_unimplemented(
    note = "an operator is one of `lanewise::ops`, or a function marked `#[op]`; a closure cannot run on a GPU"
)]
pub trait Op<'a, Inputs> {
    /// What it returns.
    type Output: Item;
    #[doc(hidden)]
    type Function: Function<Inputs, Output = Self::Output>;

    #[doc(hidden)]
    fn bind(self, bindings: &mut Bindings<'a>) -> Self::Function;
}

/// An associative operator on two `T`s. It need not commute.
pub trait Combiner<'a, T>: Op<'a, (T, T), Output = T> {}
impl<'a, T, O: Op<'a, (T, T), Output = T>> Combiner<'a, T> for O {}

/// An operator that returns a `bool`.
pub trait Predicate<'a, Inputs>: Op<'a, Inputs, Output = Bool> {}
impl<'a, Inputs, O: Op<'a, Inputs, Output = Bool>> Predicate<'a, Inputs> for O {}

/// # Safety
/// The operator names no argument, so it is whole without bindings.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operator on these inputs",
    note = "use `lanewise::ops` or a function marked `#[op]`"
)]
pub unsafe trait FreeOfTables {}

impl<'a, Inputs, F: Function<Inputs> + FreeOfTables> Op<'a, Inputs> for F {
    type Output = F::Output;
    type Function = F;

    fn bind(self, _: &mut Bindings<'a>) -> F {
        self
    }
}

/// An operator that borrows tables.
pub struct WithTables<'a, F>(F, Bindings<'a>);

impl<'a, F> WithTables<'a, F> {
    /// # Safety
    /// The function's tables came from these bindings.
    pub unsafe fn new(function: F, bindings: Bindings<'a>) -> Self {
        Self(function, bindings)
    }
}

impl<'a, Inputs, F: Function<Inputs>> Op<'a, Inputs> for WithTables<'a, F> {
    type Output = F::Output;
    type Function = F;

    fn bind(self, bindings: &mut Bindings<'a>) -> F {
        bindings.absorb(self.1, self.0)
    }
}

/// A slice that an operator takes as a parameter.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Table {
    pub(crate) address: u64,
    pub(crate) len: u64,
}

part!([] Table; addresses: address);

impl Table {
    /// # Safety
    /// It has been placed, and was bound with items of the layout of `T`.
    #[inline(always)]
    pub unsafe fn as_slice<T>(&self) -> &[T] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(self.address as usize), self.len as usize) }
    }
}

/// An atomic that an operator can take a table of.
pub trait Counter {
    /// The plain type with its layout.
    type Item: Pod;
}

macro_rules! counters {
    ($($atomic:ty: $item:ty),*) => {$(
        impl Counter for $atomic {
            type Item = $item;
        }
    )*};
}

counters!(AtomicU32: u32, AtomicI32: i32, AtomicU64: u64, AtomicI64: i64);
