//! The package's functions, and the arguments that several of them share. Their comments are the docstrings.

#![allow(clippy::too_many_arguments, reason = "these are Python's keywords")]

pub mod histogram;
pub mod reduce;
pub mod runs;
pub mod scan;
pub mod segmented;
pub mod select;
pub mod sort;
pub mod transform;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::{Argument, Axes, Operand};
use crate::error::shape_text;

pub type Object<'py> = Bound<'py, PyAny>;
/// An argument that may be left out or None.
pub type Maybe<'a, 'py> = Option<&'a Object<'py>>;

pub fn count_of(name: &str, count: Option<i64>) -> PyResult<Option<usize>> {
    let check = |count| usize::try_from(count).map_err(|_| PyValueError::new_err(format!("`{name}` is negative")));
    count.map(check).transpose()
}

/// An axis counted from the front.
fn axis_of(py: Python<'_>, axis: isize, ndim: usize) -> PyResult<usize> {
    match if axis < 0 { ndim.checked_add_signed(axis) } else { Some(axis as usize) } {
        Some(axis) if axis < ndim => Ok(axis),
        _ => Err(PyErr::from_value(python!(py, "numpy.exceptions", "AxisError").call1((axis, ndim))?)),
    }
}

/// The rows that a sort or a scan works along.
struct Rows {
    /// The axis, or none if all the items are one row.
    last: Axes<usize>,
    /// The shape of the result.
    shape: Axes<usize>,
    /// `None` if there is one row.
    len: Option<usize>,
}

impl Rows {
    fn new(items: &Argument<'_>, axis: Option<isize>) -> PyResult<Self> {
        let (shape, total) = (items.shape(), items.operand.len());
        let Some(axis) = axis else {
            return Ok(Self { last: Axes::new(), shape: Axes::from_slice(&[total]), len: None });
        };
        let axis = axis_of(items.object.py(), axis, shape.len())?;
        let len = Some(shape[axis]).filter(|&len| len < total);
        Ok(Self { last: [axis].into_iter().filter(|_| shape.len() > 1).collect(), shape: Axes::from_slice(shape), len })
    }

    /// As [`new`](Self::new), but an array with no axes is a row of one item.
    fn at_least_1d(items: &Argument<'_>, axis: Option<isize>) -> PyResult<Self> {
        Self::new(items, axis.filter(|axis| !(items.shape().is_empty() && matches!(axis, -1 | 0))))
    }

    /// The items, row by row.
    fn of<'py>(&self, items: &Argument<'py>) -> Operand<'py> {
        items.operand.with_last(&self.last)
    }
}

fn check_same_shape(first: &Argument<'_>, second: &Argument<'_>) -> PyResult<()> {
    if first.shape() == second.shape() {
        return Ok(());
    }
    let describe = |argument: &Argument<'_>| format!("`{}` has shape {}", argument.name, shape_text(argument.shape()));
    Err(PyValueError::new_err(format!("{}, but {}", describe(second), describe(first))))
}

fn check_1d(argument: &Argument<'_>) -> PyResult<()> {
    let message = || format!("`{}` has shape {}, but must be 1-D", argument.name, shape_text(argument.shape()));
    (argument.shape().len() == 1).then_some(()).ok_or_else(|| PyValueError::new_err(message()))
}

fn wrong_dtype(argument: &Argument<'_>, needs: &str) -> PyErr {
    PyTypeError::new_err(format!("`{}` has dtype {}, but the call needs {needs}", argument.name, argument.item()))
}

/// One result, or a tuple of several.
fn one_or_tuple<'py>(py: Python<'py>, mut results: Vec<Object<'py>>) -> PyResult<Object<'py>> {
    if results.len() == 1 { Ok(results.remove(0)) } else { Ok(pyo3::types::PyTuple::new(py, results)?.into_any()) }
}
