//! The public calls that are made of fused passes.

mod by_key;
mod reduce;
mod scalars;
mod scan;
mod segmented;
mod select;
mod transform;

use std::marker::PhantomData;

use crate::fused::Bindings;
use crate::fused::function::Item;
use crate::fused::readers::Stored;
use crate::fused::sink::Room;
use crate::fused::source::Extent;
use crate::{ItemsMut, Sink, Source};

/// The source and the output of a pass that writes one result for each item.
fn ends<'a, T, S: Source<'a, (T,)>, O: Sink<'a, T>>(
    bindings: &mut Bindings<'a>,
    items: S,
    out: O,
) -> (Extent<S::Reader>, Room<O::Writer>) {
    let items = bindings.source("items", items);
    let out = bindings.output("out", out, items.len);
    (items, out)
}

/// Items as both the source and the output of a pass that reads each only at its own index.
fn in_place<'a, T: Item>(
    bindings: &mut Bindings<'a>,
    items: &'a mut (impl ItemsMut<T> + ?Sized),
) -> (Extent<Stored<T, true>>, Room<Stored<T, true>>) {
    let table = bindings.counters("items", items);
    let stored = Stored { address: table.address, item: PhantomData };
    (Extent::new(stored, table.len), Room { writer: stored, len: table.len })
}
