//! Calls that keep some items, in order, and count them.

use lanewise_kernels::operators::number::{Cast, Named, Ordered};

use crate::fused::Bindings;
use crate::fused::keyed::Edges;
use crate::fused::ops::{Ties, Unless, cast};
use crate::fused::readers::{Counting, Map, Reader, Reused, Zip};
use crate::fused::runner::not;
use crate::fused::source::Extent;
use crate::sort::check_index_type;
use crate::{Bool, Device, Index, Item, Predicate, Result, Scalar, Sink, Source};

impl Device {
    /// Writes the items whose flag is set, and returns how many. `out` may be shorter than `items`; too short is a fault.
    pub fn select<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        mask: impl Source<'a, (Bool,)>,
        out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        let mut bindings = Bindings::default();
        let mut items = bindings.source("items", items);
        let mask = bindings.beside("mask", mask, &mut items);
        self.keep(bindings, items, mask, out)
    }

    /// [`select`](Self::select), for the items that `predicate` accepts.
    pub fn select_if<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        predicate: impl Predicate<'a, (T,)>,
        out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        let mut bindings = Bindings::default();
        let (items, function) = (bindings.source("items", items).through(Reused), predicate.bind(&mut bindings));
        self.keep(bindings, items, Map(items.reader, function), out)
    }

    /// Writes the indices of the flags that are set, and returns how many.
    pub fn nonzero<'a, I: Index + Named>(
        &self,
        mask: impl Source<'a, (Bool,)>,
        out: impl Sink<'a, I>,
    ) -> Result<Scalar<u64>>
    where
        u64: Cast<I>,
    {
        let mut bindings = Bindings::default();
        let mask = bindings.source("mask", mask);
        check_index_type::<I>("out", mask.len as usize)?;
        self.keep(bindings, mask.through(|_| Map(Counting, cast::<I>())), mask.reader, out)
    }

    /// Writes the first of each run of items that tie, and returns how many.
    pub fn dedup<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>, out: impl Sink<'a, T>) -> Result<Scalar<u64>> {
        self.dedup_by(items, Ties, out)
    }

    /// [`dedup`](Self::dedup), where `same(earlier, later)` says whether neighbours are in one run.
    pub fn dedup_by<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        same: impl Predicate<'a, (T, T)>,
        out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        let mut bindings = Bindings::default();
        let (items, same) = (bindings.source("items", items).through(Reused), same.bind(&mut bindings));
        self.keep(bindings, items, Edges::<_, _, false>(items.reader, same), out)
    }

    /// Writes the first key and value of each run of keys that tie, and returns how many.
    pub fn dedup_by_key<'a, K: Ordered, V: Item>(
        &self,
        keys: impl Source<'a, (K,)>,
        values: impl Source<'a, (V,)>,
        keys_out: impl Sink<'a, K>,
        values_out: impl Sink<'a, V>,
    ) -> Result<Scalar<u64>> {
        let mut bindings = Bindings::default();
        let mut keys = bindings.source("keys", keys).through(Reused);
        let values = bindings.beside("values", values, &mut keys);
        let parts =
            (keys, values, keys_out.bind("keys_out", &mut bindings), values_out.bind("values_out", &mut bindings));
        self.fuse_to_scalar(bindings, parts, |run, ((keys, values, keys_out, values_out), count)| {
            let begins = Edges::<_, _, false>(keys.reader, Ties);
            run.select(keys, begins, None, keys_out, None)?;
            run.select(keys.through(|_| values), begins, None, values_out, Some(count))
        })
    }

    fn keep<'a, T: Item>(
        &self,
        mut bindings: Bindings<'a>,
        items: Extent<impl Reader<Row = (T,)>>,
        flags: impl Reader<Row = (Bool,)>,
        out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        let parts = (items, flags, out.bind("out", &mut bindings));
        self.fuse_to_scalar(bindings, parts, |run, ((items, flags, out), count)| {
            run.select(items, flags, None, out, Some(count))
        })
    }

    /// Writes the items that `predicate` accepts and then the others, each in order. Returns where the others start.
    pub fn partition<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        predicate: impl Predicate<'a, (T,)>,
        out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        let mut bindings = Bindings::default();
        let (items, function) = (bindings.source("items", items).through(Reused), predicate.bind(&mut bindings));
        let parts = (items, Map(items.reader, function), bindings.output("out", out, items.len));
        self.fuse_to_scalar(bindings, parts, |run, ((items, accepted, out), middle)| {
            run.partition(items, accepted, out, middle)
        })
    }

    /// Writes the items that `first` accepts, then those of the rest that `second` accepts, then the others, each in
    /// order. Returns where the second and the third part start.
    pub fn partition_three_ways<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        first: impl Predicate<'a, (T,)>,
        second: impl Predicate<'a, (T,)>,
        out: impl Sink<'a, T>,
    ) -> Result<[Scalar<u64>; 2]> {
        let mut first_end = Scalar::unwritten(self)?;
        let mut bindings = Bindings::default();
        let items = bindings.source("items", items).through(Reused);
        let flags = (Map(items.reader, first.bind(&mut bindings)), Map(items.reader, second.bind(&mut bindings)));
        let out = bindings.output("out", out, items.len);
        let mut bindings: Bindings<'_> = bindings;
        let parts = (items, flags, out, first_end.write(&mut bindings));
        let second_end =
            self.fuse_to_scalar(bindings, parts, |run, ((items, (first, second), out, first_end), second_end)| {
                run.select(items, first, None, out, Some(first_end))?;
                run.select(items, Map(Zip(second, first), Unless), Some(first_end), out, Some(second_end))?;
                run.select(items, Map(Zip(not(second), first), Unless), Some(second_end), out, None)
            })?;
        Ok([first_end, second_end])
    }
}
