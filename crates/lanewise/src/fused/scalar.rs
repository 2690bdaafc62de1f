//! Results that stay on the device.

use std::fmt;
use std::marker::PhantomData;

use lanewise_kernels::fused::{CELL_WORDS, Fault, PRESENCE};

use super::bindings::part;
use super::function::Item;
use super::ptx::{new, put};
use super::readers::reader;
use super::sink::writer;
use super::source::{Extent, Lazy};
use super::{Bindings, Part, Places};
use crate::{Buffer, Device, Error, Memory, Result};

/// One value on a device, which later calls can take without the host waiting for it.
pub struct Scalar<T> {
    cell: Buffer<u32>,
    item: PhantomData<T>,
}

impl<T: Item> Scalar<T> {
    /// The call that is given it must write it.
    pub(crate) fn unwritten(device: &Device) -> Result<Self> {
        const { assert!(size_of::<T>() <= 4 * PRESENCE as usize, "a scalar may have at most 64 bytes") };
        Ok(Self { cell: device.unwritten(CELL_WORDS as usize, Memory::Device)?, item: PhantomData })
    }

    /// Waits for the value. A reduction of no items with no initial value has none, which is [`Error::Empty`].
    pub fn get(&self) -> Result<T> {
        self.get_option()?.ok_or(Error::Empty)
    }

    /// Waits for the value, if there is one.
    pub fn get_option(&self) -> Result<Option<T>> {
        let mut words = [0; CELL_WORDS as usize];
        self.cell.device().copy(&self.cell, &mut words)?;
        let value = || bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&words)[..size_of::<T>()]);
        Ok((words[PRESENCE as usize] != 0).then(value))
    }

    /// A source of `len` copies of the value.
    pub fn repeat(&self, len: usize) -> Lazy<'_, Cell<T>> {
        let mut bindings = Bindings::default();
        Lazy { extent: Extent::new(self.read("", &mut bindings), len as u64), bindings }
    }

    pub(crate) fn read<'a>(&'a self, name: &'static str, bindings: &mut Bindings<'a>) -> Cell<T> {
        Cell { address: bindings.table(name, &self.cell).address, item: PhantomData }
    }

    pub(crate) fn write<'a>(&'a mut self, bindings: &mut Bindings<'a>) -> Cell<T> {
        Cell { address: bindings.counters("result", &mut self.cell).address, item: PhantomData }
    }

    pub(crate) fn words(&self) -> &Buffer<u32> {
        &self.cell
    }
}

impl<T> fmt::Debug for Scalar<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scalar<{}>", std::any::type_name::<T>())
    }
}

/// A scalar's memory, whatever the index. One with no value holds zeros, and reading it is a fault.
#[derive(Clone, Copy)]
pub struct Cell<T> {
    pub(crate) address: u64,
    item: PhantomData<T>,
}

part!([T: Item] Cell<T>; addresses: address);
reader!([T: Item] Cell<T> => (T,),
    |this, memory, _| {
        if memory.read::<u32>(this.address, PRESENCE.into()) == 0 {
            memory.fault(Fault::Empty);
        }
        (memory.read(this.address, 0),)
    },
    |this, ptx, _| {
        let address = ptx.number(&this.address);
        let presence = ptx.load::<u32>("global.nc", &address, 4 * PRESENCE as usize);
        let is_empty = new!(ptx, pred = "setp.eq.u32", "{}, 0", presence[0]);
        ptx.when(&is_empty, |ptx| ptx.fault(Fault::Empty));
        ptx.load::<T>("global.nc", &address, 0)
    }
);
writer!([T: Item] Cell<T> => T,
    |this, memory, _, item| {
        memory.write(this.address, 0, item);
        memory.write(this.address, PRESENCE.into(), 1u32)
    },
    |this, ptx, _, item| {
        let address = ptx.number(&this.address);
        ptx.store::<T>(&address, &item);
        put!(ptx, "st.global.b32 [{address}+{}], 1;", 4 * PRESENCE)
    }
);

/// An initial value: a `T`, or a `&Scalar<T>`.
pub trait Initial<'a, T> {
    #[doc(hidden)]
    fn bind(self, bindings: &mut Bindings<'a>) -> Start<T>;
}

impl<'a, T: Item> Initial<'a, T> for T {
    fn bind(self, _: &mut Bindings<'a>) -> Start<T> {
        Start::value(self)
    }
}

impl<'a, T: Item> Initial<'a, T> for &'a Scalar<T> {
    fn bind(self, bindings: &mut Bindings<'a>) -> Start<T> {
        Start::cell(self.read("initial", bindings))
    }
}

/// Either kind of initial value, as one type, so that both share a compiled kernel.
#[derive(Clone, Copy)]
pub struct Start<T> {
    value: T,
    cell: Cell<T>,
    is_in_cell: u32,
}

impl<T: Item> Start<T> {
    pub(crate) fn value(value: T) -> Self {
        Self { value, cell: Cell { address: 0, item: PhantomData }, is_in_cell: 0 }
    }

    pub(crate) fn cell(cell: Cell<T>) -> Self {
        Self { value: T::zeroed(), cell, is_in_cell: 1 }
    }
}

impl<T: Item> Part for Start<T> {
    fn place(&mut self, places: &mut Places<'_>) {
        if self.is_in_cell != 0 {
            self.cell.place(places);
        }
    }
}

impl<P: Part> Part for Option<P> {
    fn place(&mut self, places: &mut Places<'_>) {
        self.iter_mut().for_each(|part| part.place(places));
    }
}

reader!([T: Item] Start<T> => (T,),
    |this, memory, index| { if this.is_in_cell != 0 { this.cell.get(memory, index) } else { (this.value,) } },
    |this, ptx, index| {
        let (is_in_cell, value) = (ptx.parameter(&this.is_in_cell), ptx.parameter(&this.value));
        let is_in_cell = new!(ptx, pred = "setp.ne.u32", "{}, 0", is_in_cell[0]);
        ptx.choose(&is_in_cell, |ptx| super::readers::Reader::emit(&this.cell, ptx, index), value)
    }
);
