//! Scans.

use lanewise_dynamic::{self as dynamic, Scan};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::{Maybe, Object, Rows, check_1d, check_same_shape};
use crate::arrays::{Argument, Axes};
use crate::operator::Op;
use crate::output::Wanted;
use crate::site::Site;

/// The arguments that every scan has.
struct Totals<'a, 'py> {
    op: Op<'py>,
    dtype: Maybe<'a, 'py>,
    out: Maybe<'a, 'py>,
    exclusive: bool,
    initial: Maybe<'a, 'py>,
}

impl<'py> Totals<'_, 'py> {
    fn scan(
        self,
        site: &Site<'_, 'py>,
        keys: Option<&Argument<'py>>,
        items: &Argument<'py>,
        axis: Option<isize>,
    ) -> PyResult<Object<'py>> {
        let Self { op, dtype, out, exclusive, initial } = self;
        check_has_start(&op, exclusive, initial)?;
        let (rows, out) = (Rows::at_least_1d(items, axis)?, site.read_out(out)?);
        let (item, out) = (op.result(items, dtype, out.as_ref())?, out.as_ref());
        let accumulator = op.accumulator(items, dtype, out, &item)?;
        site.call(&[items].into_iter().chain(keys).collect::<Axes<_>>(), out, |call| {
            let combiner = op.prepare(call, &accumulator)?;
            let initial = initial.map(|initial| combiner.item.encode("initial", initial)).transpose()?;
            let wanted = Wanted::new(items, &rows.shape, &item);
            let totals = Wanted { out, last: &rows.last, may_be_input: keys.is_none(), ..wanted }.prepare(call)?;
            let keys = keys.map(|keys| call.plain(&keys.operand)).transpose()?;
            let (items, combine) = (call.plain(&rows.of(items))?, combiner.get());
            let options = Scan { exclusive, initial: initial.as_deref(), row_len: rows.len };
            totals.write_as(call, &combiner.item, |device, out| match keys {
                Some(keys) => dynamic::scan_by_key(device, keys, items, combine, options, out),
                None => dynamic::scan(device, items, combine, options, out),
            })?;
            totals.deliver(call)
        })
    }
}

/// Return the running sums of `x` along `axis`, or of the flattened `x`, in the same dtype as `sum`.
///
/// An exclusive sum leaves each item out of its own total. `initial` is added to every total. `out` may be `x`.
///
/// >>> lw.cumsum(np.array([90, 90, 90], dtype=np.int8))
/// array([ 90, 180, 270])
/// >>> lw.cumsum(np.array([3, 1, 4]), exclusive=True)
/// array([0, 3, 4])
#[pyfunction]
#[pyo3(signature = (x, axis=None, dtype=None, out=None, *, exclusive=false, initial=None, device=None, stream=None))]
pub fn cumsum<'py>(
    x: &Object<'py>,
    axis: Option<isize>,
    dtype: Maybe<'_, 'py>,
    out: Maybe<'_, 'py>,
    exclusive: bool,
    initial: Maybe<'_, 'py>,
    device: Maybe<'_, 'py>,
    stream: Maybe<'_, 'py>,
) -> PyResult<Object<'py>> {
    let site = Site::new(device, stream)?;
    Totals { op: Op::Sum, dtype, out, exclusive, initial }.scan(&site, None, &site.read("x", x)?, axis)
}

/// Return the running totals of `x` under `op`, along `axis` or of the flattened `x`.
///
/// `op` is as for `reduce`. An exclusive scan by "min", "max" or a function needs an `initial` value.
///
/// >>> lw.scan(np.array([3, 1, 4, 1]), "max")
/// array([3, 3, 4, 4])
/// >>> lw.scan(np.array([7, 0, 0, 2, 0]), lambda last, item: item if item else last)
/// array([7, 7, 7, 2, 2])
#[pyfunction]
#[pyo3(signature = (
    x, op, axis=None, *, dtype=None, out=None, exclusive=false, initial=None, device=None, stream=None
))]
pub fn scan<'py>(
    x: &Object<'py>,
    op: &Object<'py>,
    axis: Option<isize>,
    dtype: Maybe<'_, 'py>,
    out: Maybe<'_, 'py>,
    exclusive: bool,
    initial: Maybe<'_, 'py>,
    device: Maybe<'_, 'py>,
    stream: Maybe<'_, 'py>,
) -> PyResult<Object<'py>> {
    let site = Site::new(device, stream)?;
    Totals { op: Op::parse(op)?, dtype, out, exclusive, initial }.scan(&site, None, &site.read("x", x)?, axis)
}

/// Return a scan of `values` that starts afresh with each run of equal `keys`. Both are 1-D.
///
/// >>> lw.scan_by_key(np.array([1, 1, 2, 1]), np.array([10, 20, 30, 40]))
/// array([10, 30, 30, 40])
#[pyfunction]
#[pyo3(
    signature = (
        keys, values, op=None, *, dtype=None, out=None, exclusive=false, initial=None, device=None, stream=None
    ),
    text_signature = "(keys, values, op='sum', *, dtype=None, out=None, exclusive=False, initial=None, device=None, \
        stream=None)"
)]
pub fn scan_by_key<'py>(
    keys: &Object<'py>,
    values: &Object<'py>,
    op: Maybe<'_, 'py>,
    dtype: Maybe<'_, 'py>,
    out: Maybe<'_, 'py>,
    exclusive: bool,
    initial: Maybe<'_, 'py>,
    device: Maybe<'_, 'py>,
    stream: Maybe<'_, 'py>,
) -> PyResult<Object<'py>> {
    let site = Site::new(device, stream)?;
    let (keys, values) = (site.read("keys", keys)?, site.read("values", values)?);
    check_1d(&keys)?;
    check_same_shape(&keys, &values)?;
    let op = op.map_or(Ok(Op::Sum), Op::parse)?;
    Totals { op, dtype, out, exclusive, initial }.scan(&site, Some(&keys), &values, None)
}

pub(super) fn check_has_start(op: &Op<'_>, exclusive: bool, initial: Maybe<'_, '_>) -> PyResult<()> {
    if exclusive && initial.is_none() && matches!(op, Op::Min | Op::Max | Op::Function(_)) {
        return Err(PyValueError::new_err("an exclusive scan with this `op` needs an `initial` value"));
    }
    Ok(())
}
