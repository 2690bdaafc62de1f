//! A Python function of each item.

use lanewise_dynamic::{self as dynamic, DType};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::{Maybe, Object};
use crate::arrays::{Argument, Axes, Item, Operand};
use crate::error::shape_text;
use crate::operator::{Operator, seen_as};
use crate::output::Wanted;
use crate::site::Site;

/// The inputs in the one shape that NumPy would broadcast them to.
fn broadcast<'py>(inputs: &[&Argument<'py>]) -> PyResult<Vec<Operand<'py>>> {
    let ndim = inputs.iter().map(|input| input.shape().len()).max().unwrap_or(0);
    let lengths = |back| inputs.iter().filter_map(move |input| input.shape().iter().nth_back(back).copied());
    let shape: Axes<_> = (0..ndim).rev().map(|back| lengths(back).find(|&len| len != 1).unwrap_or(1)).collect();
    inputs.iter().map(|input| input.operand.broadcast(&shape)).collect::<Option<_>>().ok_or_else(|| {
        let [x, y] = [0, 1].map(|input| shape_text(inputs[input].shape()));
        PyValueError::new_err(format!("`y` has shape {y}, which cannot be broadcast with the shape {x} of `x`"))
    })
}

/// Return `op` of each item of `x`, or of each pair of items of `x` and `y`, which are broadcast. It needs Numba.
///
/// The result has the type that Numba infers, unless `dtype` or `out` says otherwise. `out` may be an input.
///
/// >>> lw.transform(np.array([1, 2, 3]), lambda item: item * item)
/// array([1, 4, 9])
/// >>> lw.transform(np.array([3.0, 5.0]), lambda a, b: (a * a + b * b) ** 0.5, np.array([4.0, 12.0]))
/// array([ 5., 13.])
#[pyfunction]
#[pyo3(signature = (x, op, y=None, *, dtype=None, out=None, device=None, stream=None))]
pub fn transform<'py>(
    x: &Object<'py>,
    op: &Object<'py>,
    y: Maybe<'_, 'py>,
    dtype: Maybe<'_, 'py>,
    out: Maybe<'_, 'py>,
    device: Maybe<'_, 'py>,
    stream: Maybe<'_, 'py>,
) -> PyResult<Object<'py>> {
    let site = Site::new(device, stream)?;
    let (x, y, out) = (site.read("x", x)?, y.map(|y| site.read("y", y)).transpose()?, site.read_out(out)?);
    let (inputs, out) = ([&x].into_iter().chain(&y).collect::<Axes<_>>(), out.as_ref());
    let operands = broadcast(&inputs)?;
    let asked = dtype.map(|dtype| Item::asked("dtype", dtype)).transpose()?.or(out.map(|out| out.item().clone()));
    let seen: Vec<_> = inputs.iter().map(|input| seen_as(input.item())).collect::<PyResult<_>>()?;
    site.call(&inputs, out, |call| {
        let operator = Operator::compile(call, "op", op, &seen, asked.as_ref().map(seen_as).transpose()?.as_ref())?;
        let (computed, operator) = (operator.get().output(call.py)?, &operator.get().compiled);
        // What was widened for Numba's sake is narrowed again.
        let was_widened =
            inputs.iter().all(|input| input.item().dtype == x.item().dtype && seen[0].dtype != x.item().dtype);
        let natural = if was_widened && computed.dtype == DType::F32 { x.item() } else { &computed };
        let wanted = Wanted::new(&x, &operands[0].shape, asked.as_ref().unwrap_or(natural));
        let result = Wanted { out, may_be_input: true, ..wanted }.prepare(call)?;
        let arrays = operands.iter().zip(&seen).map(|(operand, item)| call.plain_as(operand, item));
        let arrays: Axes<_> = arrays.collect::<PyResult<_>>()?;
        result.write_as(call, &computed, |device, out| dynamic::transform(device, &arrays, operator, out))?;
        result.deliver(call)
    })
}
