//! Calls that combine all the items into one.

use lanewise_kernels::operators::number::{Cast, Number, Ordered, Summand};
use lanewise_kernels::operators::reproducible::Survey;

use crate::fused::keyed::Half;
use crate::fused::ops::{
    Add, ArgMax, ArgMin, FromUnits, IsSet, JoinSurveys, Max, Min, MinMax, Multiply, SurveyTerm, ToUnits, Twice, cast,
};
use crate::fused::readers::{Indexed, Map, Reader, Strided, Zip};
use crate::fused::runner::Runner;
use crate::fused::scalar::{Cell, Start};
use crate::fused::sink::{ENDLESS, Mapped, Room};
use crate::fused::source::Extent;
use crate::fused::{Bindings, Function, Part};
use crate::{Bool, Combiner, Device, Initial, Item, Result, Scalar, Source};

impl Device {
    /// Runs `work`, which writes the cell that it is given, and returns that as a scalar.
    pub(super) fn fuse_to_scalar<P: Part, T: Item>(
        &self,
        bindings: Bindings<'_>,
        parts: P,
        work: fn(Runner<'_>, (P, Cell<T>)) -> Result<()>,
    ) -> Result<Scalar<T>> {
        let mut scalar = Scalar::unwritten(self)?;
        let mut bindings: Bindings<'_> = bindings;
        let cell = scalar.write(&mut bindings);
        self.fuse(bindings, (parts, cell), work)?;
        Ok(scalar)
    }

    /// Combines the items in order. With none, the result has no value.
    pub fn reduce<'a, T: Item>(&self, items: impl Source<'a, (T,)>, op: impl Combiner<'a, T>) -> Result<Scalar<T>> {
        self.reduce_after(Bindings::default(), None, items, op)
    }

    /// Combines `initial` and then the items.
    pub fn reduce_from<'a, T: Item>(
        &self,
        items: impl Source<'a, (T,)>,
        op: impl Combiner<'a, T>,
        initial: impl Initial<'a, T>,
    ) -> Result<Scalar<T>> {
        let mut bindings = Bindings::default();
        let initial = initial.bind(&mut bindings);
        self.reduce_after(bindings, Some(initial), items, op)
    }

    fn reduce_after<'a, T: Item>(
        &self,
        mut bindings: Bindings<'a>,
        initial: Option<Start<T>>,
        items: impl Source<'a, (T,)>,
        op: impl Combiner<'a, T>,
    ) -> Result<Scalar<T>> {
        let parts = (bindings.source("items", items), op.bind(&mut bindings), initial);
        self.fuse_to_scalar(bindings, parts, |run, ((items, function, initial), cell)| {
            run.reduce(items, function, initial, cell, cell)
        })
    }

    /// The sum. Integers accumulate in at least 64 bits and wrap there; `f16` and `bf16` accumulate in `f32`.
    pub fn sum<'a, T: Summand>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<T::Total>> {
        self.accumulate::<T>(items.map(cast::<T::Sum>()), Add, Number::ZERO)
    }

    /// The product, accumulated as a sum is.
    pub fn product<'a, T: Summand>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<T::Total>> {
        self.accumulate::<T>(items.map(cast::<T::Sum>()), Multiply, Number::ONE)
    }

    /// The sum of the products, each made in the type that the sum accumulates in. Nothing is conjugated.
    pub fn dot<'a, T: Summand>(&self, a: impl Source<'a, (T,)>, b: impl Source<'a, (T,)>) -> Result<Scalar<T::Total>> {
        self.accumulate::<T>(a.map(cast::<T::Sum>()).zip(b.map(cast::<T::Sum>())).map(Multiply), Add, Number::ZERO)
    }

    fn accumulate<'a, T: Summand>(
        &self,
        terms: impl Source<'a, (T::Sum,)>,
        function: impl Function<(T::Sum, T::Sum), Output = T::Sum>,
        identity: T::Sum,
    ) -> Result<Scalar<T::Total>> {
        let mut bindings = Bindings::default();
        let parts = (bindings.source("items", terms), function, Start::value(identity));
        self.fuse_to_scalar(bindings, parts, |run, ((terms, function, identity), cell)| {
            run.reduce(terms, function, Some(identity), Mapped(cast::<T::Total>(), cell), cell)
        })
    }

    /// A float sum with the same bits on every device, whatever the order of the items. It reads them twice.
    ///
    /// Each term is cut to 86 bits below the top of the greatest, and those are added exactly and rounded to `f64`.
    pub fn reproducible_sum<'a, T: Ordered + Cast<f64>>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<f64>> {
        let (mut survey, mut units) = (Scalar::<Survey>::unwritten(self)?, Scalar::<i128>::unwritten(self)?);
        let mut bindings = Bindings::default();
        let parts = (
            bindings.source("items", items.map(cast::<f64>())),
            survey.write(&mut bindings),
            units.write(&mut bindings),
        );
        self.fuse_to_scalar(bindings, parts, |run, ((terms, survey, units), sum)| {
            run.reduce(
                terms.through(|terms| Map(terms, SurveyTerm)),
                JoinSurveys,
                Some(Start::value([1, 0])),
                survey,
                survey,
            )?;
            run.reduce(
                terms.through(|terms| Map(Zip(terms, survey), ToUnits)),
                Add,
                Some(Start::value(0)),
                units,
                units,
            )?;
            run.each(Extent::new(Map(Zip(survey, units), FromUnits), 1), Room { writer: sum, len: ENDLESS })
        })
    }

    /// How many flags are set.
    pub fn count<'a>(&self, flags: impl Source<'a, (Bool,)>) -> Result<Scalar<u64>> {
        self.sum(flags)
    }

    /// Whether any flag is set.
    pub fn any<'a>(&self, flags: impl Source<'a, (Bool,)>) -> Result<Scalar<Bool>> {
        self.reduce_from(flags.map(IsSet), Max, Bool::from(false))
    }

    /// Whether every flag is set.
    pub fn all<'a>(&self, flags: impl Source<'a, (Bool,)>) -> Result<Scalar<Bool>> {
        self.reduce_from(flags.map(IsSet), Min, Bool::from(true))
    }

    /// The first least item, or the first NaN. With no items, the result has no value.
    pub fn min<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<T>> {
        self.extreme::<T, false>(items, Min)
    }

    /// The first greatest item, or the first NaN. With no items, the result has no value.
    pub fn max<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<T>> {
        self.extreme::<T, true>(items, Max)
    }

    /// [`min`](Self::min) and [`max`](Self::max) in one pass.
    pub fn minmax<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<[T; 2]>> {
        self.reduce(items.map(Twice), MinMax)
    }

    /// The index of [`min`](Self::min).
    pub fn argmin<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<u64>> {
        self.index_of_extreme::<T, false>(items)
    }

    /// The index of [`max`](Self::max).
    pub fn argmax<'a, T: Ordered>(&self, items: impl Source<'a, (T,)>) -> Result<Scalar<u64>> {
        self.index_of_extreme::<T, true>(items)
    }

    fn extreme<'a, T: Ordered, const GREATEST: bool>(
        &self,
        items: impl Source<'a, (T,)>,
        function: impl Function<(T, T), Output = T>,
    ) -> Result<Scalar<T>> {
        let mut bindings = Bindings::default();
        let parts = (bindings.source("items", items), function);
        self.fuse_to_scalar(bindings, parts, |run, ((items, function), cell)| {
            match run.find_extreme::<T, GREATEST>(items) {
                Some(index) => run.each(only(items.reader, index), Room { writer: cell, len: 1 }),
                None => run.reduce(items, function, None, cell, cell),
            }
        })
    }

    fn index_of_extreme<'a, T: Ordered, const GREATEST: bool>(
        &self,
        items: impl Source<'a, (T,)>,
    ) -> Result<Scalar<u64>> {
        let mut bindings = Bindings::default();
        let items = bindings.source("items", items);
        self.fuse_to_scalar(bindings, items, |run, (items, cell)| {
            let (indexed, out) = (items.through(Indexed), Half::<_, true>(cell));
            match run.find_extreme::<T, GREATEST>(items) {
                Some(index) => run.each(only(indexed.reader, index), Room { writer: out, len: 1 }),
                None if GREATEST => run.reduce(indexed, ArgMax, None, out, cell),
                None => run.reduce(indexed, ArgMin, None, out, cell),
            }
        })
    }
}

fn only<R: Reader>(rows: R, index: u64) -> Extent<Strided<R>> {
    Extent::new(Strided { rows, first: index, step: 1 }, 1)
}
