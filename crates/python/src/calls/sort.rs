//! Sorts.

use std::ops::Range;

use lanewise_dynamic::{self as dynamic, Order};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyRange, PyRangeMethods};

use super::{Maybe, Object, Rows, check_same_shape};
use crate::arrays::Item;
use crate::output::Wanted;
use crate::site::Site;

fn order(rows: &Rows, descending: bool, bits: Maybe<'_, '_>) -> PyResult<Order> {
    Ok(Order { descending, bits: bits.map(bit_range).transpose()?, row_len: rows.len, segments: None })
}

pub(super) fn bit_range(bits: &Object<'_>) -> PyResult<Range<u32>> {
    let ends = match bits.cast::<PyRange>() {
        Ok(range) if range.step()? == 1 => Some([range.start()?, range.stop()?]),
        Ok(_) => None,
        Err(_) => bits.extract().ok(),
    };
    ends.and_then(|[begin, end]| Some(begin.try_into().ok()?..end.try_into().ok()?))
        .ok_or_else(|| PyValueError::new_err(format!("`bits` is {bits:?}, but must be (begin, end), neither negative")))
}

/// Every sort is stable, which is right for any kind that NumPy knows.
fn check_kind(kind: Option<&str>) -> PyResult<()> {
    match kind {
        None | Some("quicksort" | "mergesort" | "heapsort" | "stable") => Ok(()),
        Some(other) => Err(PyValueError::new_err(format!("`kind` is {other:?}, which is not one of NumPy's sorts"))),
    }
}

/// Return `x` sorted along `axis`, or flattened and sorted if that is None.
///
/// NaN and NaT are greatest. `bits=(begin, end)` compares only those bits of each key. `out` may be `x`.
/// `kind` and `stable` are accepted for NumPy's sake, and change nothing.
///
/// >>> lw.sort(np.array([2.5, np.nan, -1.0]))
/// array([-1. ,  2.5,  nan])
/// >>> lw.sort(np.array([[3, 1], [2, 4]]), axis=0, descending=True)
/// array([[3, 4],
///        [2, 1]])
#[pyfunction]
#[pyo3(
    signature = (
        x, axis=Some(-1), descending=false, *, bits=None, kind=None, stable=None, out=None, device=None, stream=None
    ),
    text_signature = "(x, axis=-1, descending=False, *, bits=None, kind=None, stable=None, out=None, device=None, \
        stream=None)"
)]
pub fn sort<'py>(
    x: &Object<'py>,
    axis: Option<isize>,
    descending: bool,
    bits: Maybe<'_, 'py>,
    kind: Option<&str>,
    #[expect(unused_variables)] stable: Option<bool>,
    out: Maybe<'_, 'py>,
    device: Maybe<'_, 'py>,
    stream: Maybe<'_, 'py>,
) -> PyResult<Object<'py>> {
    check_kind(kind)?;
    let site = Site::new(device, stream)?;
    let (x, out) = (site.read("x", x)?, site.read_out(out)?);
    let (rows, out) = (Rows::new(&x, axis)?, out.as_ref());
    let order = order(&rows, descending, bits)?;
    site.call(&[&x], out, |call| {
        let wanted = Wanted { out, last: &rows.last, may_be_input: true, ..Wanted::new(&x, &rows.shape, x.item()) };
        let sorted = wanted.prepare(call)?;
        let (keys, keys_out) = (call.plain(&rows.of(&x))?, sorted.array());
        call.run(|device| dynamic::sort(device, keys, keys_out, &order))?;
        sorted.deliver(call)
    })
}

/// Return the indices that sort `x` along `axis`. Ties keep their order, in either direction.
///
/// >>> lw.argsort(np.array([5, 9, 5, 1]), descending=True)
/// array([1, 0, 2, 3])
#[pyfunction]
#[pyo3(
    signature = (
        x, axis=Some(-1), descending=false, *, bits=None, kind=None, stable=None, index_dtype=None, out=None,
        device=None, stream=None
    ),
    text_signature = "(x, axis=-1, descending=False, *, bits=None, kind=None, stable=None, index_dtype=None, out=None, \
        device=None, stream=None)"
)]
pub fn argsort<'py>(
    x: &Object<'py>,
    axis: Option<isize>,
    descending: bool,
    bits: Maybe<'_, 'py>,
    kind: Option<&str>,
    #[expect(unused_variables)] stable: Option<bool>,
    index_dtype: Maybe<'_, 'py>,
    out: Maybe<'_, 'py>,
    device: Maybe<'_, 'py>,
    stream: Maybe<'_, 'py>,
) -> PyResult<Object<'py>> {
    check_kind(kind)?;
    let site = Site::new(device, stream)?;
    let (x, out) = (site.read("x", x)?, site.read_out(out)?);
    let (rows, out) = (Rows::at_least_1d(&x, axis)?, out.as_ref());
    let (order, item) = (order(&rows, descending, bits)?, Item::index(index_dtype, out)?);
    site.call(&[&x], out, |call| {
        let result = Wanted { out, last: &rows.last, ..Wanted::new(&x, &rows.shape, &item) }.prepare(call)?;
        let (keys, indices) = (call.plain(&rows.of(&x))?, result.array());
        call.run(|device| dynamic::argsort(device, keys, indices, &order))?;
        result.deliver(call)
    })
}

/// Return `keys` stably sorted along `axis`, and `values` in the same order.
///
/// Values may be of any dtype of up to 64 bytes, structured ones too.
///
/// >>> lw.sort_pairs(np.array([3, 1, 2]), np.array([0.3, 0.1, 0.2]))
/// (array([1, 2, 3]), array([0.1, 0.2, 0.3]))
#[pyfunction]
#[pyo3(
    signature = (keys, values, descending=false, bits=None, *, axis=Some(-1), device=None, stream=None),
    text_signature = "(keys, values, descending=False, bits=None, *, axis=-1, device=None, stream=None)"
)]
pub fn sort_pairs<'py>(
    keys: &Object<'py>,
    values: &Object<'py>,
    descending: bool,
    bits: Maybe<'_, 'py>,
    axis: Option<isize>,
    device: Maybe<'_, 'py>,
    stream: Maybe<'_, 'py>,
) -> PyResult<(Object<'py>, Object<'py>)> {
    let site = Site::new(device, stream)?;
    let (keys, values) = (site.read("keys", keys)?, site.read("values", values)?);
    check_same_shape(&keys, &values)?;
    let rows = Rows::new(&keys, axis)?;
    let order = order(&rows, descending, bits)?;
    site.call(&[&keys, &values], None, |call| {
        let [sorted, moved] = [&keys, &values]
            .map(|like| Wanted { last: &rows.last, ..Wanted::new(like, &rows.shape, like.item()) }.prepare(call));
        let (sorted, moved) = (sorted?, moved?);
        let (keys, values) = (call.plain(&rows.of(&keys))?, call.plain(&rows.of(&values))?);
        let (keys_out, values_out) = (sorted.array(), moved.array());
        call.run(|device| dynamic::sort_pairs(device, keys, values, keys_out, values_out, &order))?;
        Ok((sorted.deliver(call)?, moved.deliver(call)?))
    })
}
