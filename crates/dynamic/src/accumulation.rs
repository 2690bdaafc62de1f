//! The steps of a reduction or a scan whose types are known only at run time.

use bytemuck::Pod;
use lanewise::erased::{Reading, Routine, Writing};
use lanewise::{Bool, Device, MAX_ITEM_BYTES, Number, Ordered, ops};
use lanewise_kernels::operators::Pair;

use crate::array::{Argument, value};
use crate::{DType, Operator, Result, conversion};

/// How items are combined.
///
/// They are converted to the output's type, or to a foreign operator's, and accumulate there. Sums and products that
/// are written as `F16` or `BF16` accumulate in `F32`. For `Bool`, a sum is *any* and a product is *all*.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "they are as in `lanewise::ops`")]
pub enum Combiner<'a> {
    Sum,
    Product,
    Min,
    Max,
    Foreign(&'a Operator),
}

type Bytes = [u8; MAX_ITEM_BYTES];

#[derive(Clone, Copy)]
pub(crate) struct Accumulation {
    /// Converts each item to the accumulator's type.
    pub widen: Option<Routine>,
    /// Whether each item is put after its index instead.
    pub is_indexed: bool,
    pub combine: Routine,
    pub commutes: bool,
    /// Converts each result to the output's type.
    pub narrow: Option<Routine>,
    initial: Option<Bytes>,
    /// The result of no items.
    identity: Option<Bytes>,
}

fn bytes_of<T: Pod>(item: T) -> Bytes {
    let mut bytes = [0; MAX_ITEM_BYTES];
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&item));
    bytes
}

fn carried<T: Pod>(bytes: Bytes) -> T {
    bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()])
}

/// The routine, whether it commutes, and its identity.
fn built_in(combiner: Combiner<'_>, dtype: DType) -> Option<(Routine, bool, Option<Bytes>)> {
    match (combiner, dtype) {
        (Combiner::Sum, DType::Bool) => Some((Routine::of::<(Bool, Bool), _>(ops::Max), true, Some(bytes_of(0u8)))),
        (Combiner::Product, DType::Bool) => Some((Routine::of::<(Bool, Bool), _>(ops::Min), true, Some(bytes_of(1u8)))),
        (Combiner::Product, DType::Time) | (Combiner::Foreign(_), _) => None,
        (Combiner::Sum, _) => with_type!(dtype.wrapping(), numbers, T => {
            (Routine::of::<(T, T), _>(ops::Add), true, Some(bytes_of(<T as Number>::ZERO)))
        }),
        (Combiner::Product, _) => with_type!(dtype.wrapping(), numbers, T => {
            (Routine::of::<(T, T), _>(ops::Multiply), true, Some(bytes_of(<T as Number>::ONE)))
        }),
        (Combiner::Min, _) => {
            with_type!(dtype, ordered, T => (Routine::of::<(T, T), _>(ops::Min), T::TIES_ARE_SAME, None))
        }
        (Combiner::Max, _) => {
            with_type!(dtype, ordered, T => (Routine::of::<(T, T), _>(ops::Max), T::TIES_ARE_SAME, None))
        }
    }
}

impl Accumulation {
    pub fn new(
        device: &Device,
        items: Argument,
        combiner: Combiner<'_>,
        initial: Option<&[u8]>,
        out: Argument,
    ) -> Result<Self> {
        let (dtype, needs) = match combiner {
            Combiner::Sum | Combiner::Product => (out.dtype().running(), "numbers"),
            Combiner::Min | Combiner::Max => (out.dtype(), "a type that has an order"),
            Combiner::Foreign(operator) => (operator.output, "the operator's type"),
        };
        let refusal = || if items.dtype() == out.dtype() { items } else { out }.wrong_type(needs);
        let (combine, commutes, identity) = match combiner {
            Combiner::Foreign(operator) => (operator.as_combiner(device)?, operator.commutes, None),
            _ => built_in(combiner, dtype).ok_or_else(refusal)?,
        };
        let widen = conversion::of(items, dtype)?;
        let narrow =
            if dtype == out.dtype() { None } else { conversion::between(dtype, out.dtype()).ok_or_else(refusal)? };
        let initial = initial.map(|initial| -> Result<Bytes> {
            let bytes = value("initial", initial, out.dtype())?;
            Ok(conversion::of(out, dtype)?.map_or(bytes, |routine| routine.apply(initial, &[])))
        });
        Ok(Self { widen, is_indexed: false, combine, commutes, narrow, initial: initial.transpose()?, identity })
    }

    /// Finds the first greatest, or else least, item. Its index comes first in the result.
    pub fn of_indices(items: Argument, greatest: bool) -> Result<Self> {
        let combine = with_type!(items.dtype(), ordered, T => {
            type Both = (Pair<u64, T>, Pair<u64, T>);
            if greatest { Routine::of::<Both, _>(ops::ArgMax) } else { Routine::of::<Both, _>(ops::ArgMin) }
        });
        let combine = combine.ok_or_else(|| items.wrong_type("a type that has an order"))?;
        Ok(Self { widen: None, is_indexed: true, combine, commutes: true, narrow: None, initial: None, identity: None })
    }

    /// The bytes of the accumulator.
    pub fn size(&self) -> usize {
        self.combine.signature().output
    }

    pub fn reading(&self, items: Argument) -> Reading {
        if self.is_indexed {
            Reading::indices(items.len()).zip(items.column())
        } else {
            items.reading().map(self.widen)
        }
    }

    pub fn writing(&self, out: Argument) -> Writing {
        out.writing().map(self.narrow)
    }

    pub fn initial<T: Pod>(&self) -> Option<T> {
        self.initial.map(carried)
    }

    /// What a reduction or an exclusive scan starts from.
    pub fn start<T: Pod>(&self) -> Option<T> {
        self.initial.or(self.identity).map(carried)
    }

    /// The result of no items, in the output's type.
    pub fn of_nothing(&self) -> Option<Bytes> {
        self.start().map(|start: Bytes| self.narrow.map_or(start, |narrow| narrow.apply(&start, &[])))
    }
}
