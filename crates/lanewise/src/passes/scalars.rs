//! The forms of the calls that return their one value, or their count, as a new [`Scalar`].

use lanewise_kernels::operators::number::{Cast, Named, Number, Ordered, Summand};

use crate::fused::scalar::WholeCell;
use crate::{Bool, Combiner, Device, Index, Initial, Item, Predicate, Result, Scalar, Sink, Source};

impl Device {
    /// Combines the items in order. With none, the result has no value.
    pub fn reduce<'a, T: Item>(&self, items: impl Source<'a, (T,)>, op: impl Combiner<'a, T>) -> Result<Scalar<T>> {
        Scalar::written_by(self, |out| self.reduce_into(items, op, out))
    }

    /// Combines `initial` and then the items.
    pub fn reduce_from<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        op: impl Combiner<'a, T>,
        initial: impl Initial<'a, T>,
    ) -> Result<Scalar<T>> {
        Scalar::written_by(self, |out| self.reduce_from_into(items, op, initial, out))
    }

    /// The sum. Integers accumulate in at least 64 bits and wrap there; `f16` and `bf16` accumulate in `f32`.
    pub fn sum<'a, T: Summand>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<T::Total>> {
        Scalar::written_by(self, |out| self.sum_into(items, out))
    }

    /// The product, accumulated as a sum is.
    pub fn product<'a, T: Summand>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<T::Total>> {
        Scalar::written_by(self, |out| self.product_into(items, out))
    }

    /// The sum of the products, each made in the type that the sum accumulates in. Nothing is conjugated.
    pub fn dot<'a, T: Summand>(&self, a: impl Source<'a, (T,)>, b: impl Source<'a, (T,)>) -> Result<Scalar<T::Total>> {
        Scalar::written_by(self, |out| self.dot_into(a, b, out))
    }

    /// A float sum with the same bits on every device, whatever the order of the items. It reads them twice.
    ///
    /// Each term is cut to 86 bits below the top of the greatest, and those are added exactly and rounded to `f64`.
    pub fn reproducible_sum<'a, T: Ordered + Cast<f64>>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<f64>> {
        Scalar::written_by(self, |out| self.reproducible_sum_into(items, out))
    }

    /// How many flags are set.
    pub fn count<'a>(&self, flags: impl Source<'a, (Bool,)>) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |out| self.count_into(flags, out))
    }

    /// Whether any flag is set.
    pub fn any<'a>(&self, flags: impl Source<'a, (Bool,)>) -> Result<Scalar<Bool>> {
        Scalar::written_by(self, |out| self.any_into(flags, out))
    }

    /// Whether every flag is set.
    pub fn all<'a>(&self, flags: impl Source<'a, (Bool,)>) -> Result<Scalar<Bool>> {
        Scalar::written_by(self, |out| self.all_into(flags, out))
    }

    /// The first least item, or the first NaN. With no items, the result has no value.
    pub fn min<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<T>> {
        Scalar::written_by(self, |out| self.min_into(items, out))
    }

    /// The first greatest item, or the first NaN. With no items, the result has no value.
    pub fn max<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<T>> {
        Scalar::written_by(self, |out| self.max_into(items, out))
    }

    /// [`min`](Self::min) and [`max`](Self::max) in one pass.
    pub fn minmax<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<[T; 2]>> {
        Scalar::written_by(self, |out| self.minmax_into(items, out))
    }

    /// The index of [`min`](Self::min).
    pub fn argmin<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |out| self.argmin_into(items, out))
    }

    /// The index of [`max`](Self::max).
    pub fn argmax<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |out| self.argmax_into(items, out))
    }

    /// Writes the items whose flag is set, and returns how many. An `out` that cannot hold them is a fault.
    pub fn select<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        mask: impl Source<'a, (Bool,)>,
        out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |count| self.select_into(items, mask, out, count))
    }

    /// [`select`](Self::select), for the items that `predicate` accepts.
    pub fn select_if<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        predicate: impl Predicate<'a, (T,)>,
        out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |count| self.select_if_into(items, predicate, out, count))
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
        Scalar::written_by(self, |count| self.nonzero_into(mask, out, count))
    }

    /// Writes the first of each run of items that tie, and returns how many.
    pub fn dedup<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>, out: impl Sink<'a, T>) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |count| self.dedup_into(items, out, count))
    }

    /// [`dedup`](Self::dedup), where `same(earlier, later)` says whether neighbours are in one run.
    pub fn dedup_by<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        same: impl Predicate<'a, (T, T)>,
        out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |count| self.dedup_by_into(items, same, out, count))
    }

    /// Writes the first key and value of each run of keys that tie, and returns how many.
    pub fn dedup_by_key<'a, K: Ordered, V: Item>(
        &self,
        keys: impl Source<'a, (K,)>,
        values: impl Source<'a, (V,)>,
        keys_out: impl Sink<'a, K>,
        values_out: impl Sink<'a, V>,
    ) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |count| self.dedup_by_key_into(keys, values, keys_out, values_out, count))
    }

    /// Writes the items that `predicate` accepts and then the others, each in order. Returns where the others start.
    pub fn partition<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        predicate: impl Predicate<'a, (T,)>,
        out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |count| self.partition_into(items, predicate, out, count))
    }

    /// [`partition`](Self::partition), with the items whose flag is set first.
    pub fn partition_by_mask<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        mask: impl Source<'a, (Bool,)>,
        out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |count| self.partition_by_mask_into(items, mask, out, count))
    }

    /// Writes the first key of each run and the total of its values, and returns how many runs there are.
    pub fn reduce_by_key<'a, K: Ordered, T: Item>(
        &self,
        keys: impl Source<'a, (K,)>,
        values: impl Source<'a, (T,)>,
        op: impl Combiner<'a, T>,
        keys_out: impl Sink<'a, K>,
        totals_out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |count| self.reduce_by_key_into(keys, values, op, keys_out, totals_out, count))
    }

    /// Writes the first item and the length of each run, and returns how many runs there are.
    pub fn run_length_encode<'a, T: Ordered, L: Index + Number>(
        &self,
        items: impl Source<'a, (T,)>,
        values_out: impl Sink<'a, T>,
        lengths_out: impl Sink<'a, L>,
    ) -> Result<Scalar<u64>>
    where
        u32: Cast<L>,
    {
        Scalar::written_by(self, |count| self.run_length_encode_into(items, values_out, lengths_out, count))
    }

    /// Writes each value as many times as its length says, and returns how many that makes. Too little room is a fault.
    pub fn run_length_decode<'a, T: Item, L: Index + Named + Cast<u64>>(
        &self,
        values: impl Source<'a, (T,)>,
        lengths: impl Source<'a, (L,)>,
        out: impl Sink<'a, T>,
    ) -> Result<Scalar<u64>> {
        Scalar::written_by(self, |count| self.run_length_decode_into(values, lengths, out, count))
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
        let mut second_end = None;
        let first_end = Scalar::written_by(self, |first_end| {
            let write = |end: WholeCell<'_>| self.partition_three_ways_into(items, first, second, out, first_end, end);
            Scalar::written_by(self, write).map(|end| second_end = Some(end))
        })?;
        Ok([first_end, second_end.expect("the call succeeded")])
    }
}
